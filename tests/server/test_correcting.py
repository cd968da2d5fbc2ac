"""Reads, outdated results, redo and diff, and questions with a quorum or a form."""

from decimal import Decimal

from pydantic import BaseModel

from moot import Answer, Question
from tests.reads.shop import Bill, Order, pricing, reprice
from tests.server.serving import B


class Cap(BaseModel):
    amount: Decimal


async def test_a_result_is_linked_to_what_it_read_and_a_dry_run_prices_its_redo(call, board):
    hana, price, order = call("hana"), await reprice(board, 300), await board.post(Order(n=1))
    await board.run(pricing(Bill))
    (bill,) = board.view().all(Bill)

    async def links():
        nodes = (await hana.get(f"{B}/entries/{bill.id}/why")).json()["nodes"]
        return [tuple(link.values()) for link in nodes[0]["grounds"]]

    assert await links() == [(order.id, "because", True), (price.id, "read", True)]
    work = [{"source": "price_Bill", "certain": 1, "possible": 0, "tokens": 10, "usd": 0.5}]
    for path, body in (
        (f"entries/{price.id}/retract", {}),
        ("sources/redo", {"source": bill.author}),
    ):
        found = (await hana.post(f"{B}/{path}", json=body | {"dry_run": True})).json()
        assert (found["work"], found["entries"][-1]["status"]) == (work, "outdated")
    await reprice(board, 400)
    assert (await hana.get(f"{B}/entries/{bill.id}")).json()["status"] == "outdated"
    assert (await links())[1] == (price.id, "read", False)


async def test_a_form_keeps_every_digit_and_its_answer_is_counted_in_a_dry_run(call, board):
    hana, asked = call("hana"), await board.post(Question(text="How much?", form=Cap))
    sent = await hana.post(
        f"{B}/questions/{asked.id}/answer",
        content='{"values": {"amount": 12345678901234567.89}}',
        headers={"content-type": "application/json"},
    )
    assert sent.status_code == 201
    (answer,) = (await board.refresh()).all(Answer)
    assert answer.value.values == {"amount": "12345678901234567.89"}
    found = (await hana.post(f"{B}/entries/{asked.id}/retract", json={"dry_run": True})).json()
    assert (found["answers"], found["decisions"]) == (1, 0)
