"""Forms and quorums, reads, redoing a source and comparing positions."""

import re

from playwright.async_api import expect
from pydantic import BaseModel

from moot import Answer, Fact, Question, Turn, on
from tests.dashboard.browsing import click, confirm, visit


class Refund(BaseModel):
    amount: int = 400
    urgent: bool


class Price(Fact, key="item", name="dashboard.Price"):
    item: str
    cents: int


class Order(Fact, name="dashboard.Order"):
    item: str


class Bill(Fact, key="item", name="dashboard.Bill"):
    item: str
    total: int


@on(Order, reads=[Price])
def billing(order: Order, turn: Turn) -> Bill:
    turn.spend(tokens=12)
    return Bill(item=order.item, total=turn.get(Price, order.item).value.cents)


async def test_a_form_is_filled_in_and_makes_a_quorum(page, main, board, dialog):
    asked = await board.post(Question(text="Refund?", form=Refund, quorum=2, to=["hana", "ivan"]))
    await board.answer(asked.id, by="ivan", values={"amount": 250, "urgent": False})
    await visit(page, "default/questions")
    await expect(main).to_contain_text("2 people must choose the same")
    await expect(main.locator(".vote")).to_contain_text(re.compile("ivan answered.*amount250"))
    await click(page, "Fill in")
    await expect(dialog.get_by_label("Amount")).to_have_value("400")
    await dialog.get_by_label("Amount").fill("2,50")
    await dialog.get_by_label("Urgent").select_option("false")
    await dialog.get_by_label("Note").fill("agreed")
    await confirm(page, "Answer")
    await expect(dialog).to_contain_text("Amount must be a whole number")
    await dialog.get_by_label("Amount").fill("250")
    await confirm(page, "Answer")
    await expect(main).to_contain_text("Nothing awaits a human")
    answer = (await board.refresh()).latest(Answer).value
    assert (answer.values, answer.note) == ({"amount": 250, "urgent": False}, "agreed")


async def test_reads_an_outdated_result_a_difference_and_a_redo(page, main, board, dialog):
    price = await board.post(Price(item="tea", cents=400))
    await board.post(Order(item="tea"))
    await board.run(billing)
    then, bill = board.view().position, board.view().latest(Bill)
    await visit(page, f"default/entries/{bill.id}")
    await expect(main.locator(".reads")).to_contain_text("Price")
    await expect(main.locator(f'path[data-to="{price.id}"]')).to_have_class("read ")
    await expect(main.locator(".node.root .beyond")).to_have_count(0)
    await board.post(Price(item="tea", cents=900), replaces=price.id)
    await expect(main.locator(".node.root .pill")).to_have_text("Outdated")
    for view in ("questions", "overview"):
        await visit(page, f"default/{view}")
        await expect(main.locator(".banner")).to_contain_text("1 result is outdated")
    await board.run(billing)
    await expect(main.locator(".banner")).to_have_count(0)

    await visit(page, f"default/history?since={then}")
    row = main.locator(".row", has_text="total: 900")
    await expect(row).to_contain_text("Was: item: tea · total: 400")
    await expect(row).to_contain_text("Because of: item: tea · cents: 900")

    await visit(page, "default/sources/billing")
    await click(page, "Redo")
    await expect(dialog).to_contain_text("Last time that took 12 tokens")
    assert (await board.refresh()).count(Bill) == 1
    await confirm(page, "Redo")
    await expect(dialog).to_have_count(0)
    assert (await board.run(billing)).activations == 1
