import pytest

from moot import BadInput, Board, Conclusion, Question, Turn, diff, on, questions
from tests.reads.shop import Bill, Hold, Order, Paid, Price, Quote, Total, cents, pricing, reprice


@on(Bill)
async def copy(bill: Bill, turn: Turn) -> Quote:
    turn.spend(tokens=1)
    return Quote(**dict(bill))


async def test_a_redo_uses_the_present_code_and_passes_on_only_what_differs(board):
    def capped(most):
        return on(Order, name="bill", writes=Bill)(lambda o: Bill(n=o.n, cents=min(o.n, most)))

    await board.post_many(Order(n=n) for n in (1, 2, 3))
    await board.run(capped(9), copy)
    assert len(await board.redo("bill")) == 6
    assert (await board.run(capped(2), copy)).activations == 3 + 1
    assert cents(board, Quote) == [1, 2, 2]


async def test_a_redo_repeats_no_effect(board):
    calls, keys = [], set()

    @on(Order)
    async def pay(order: Order, turn: Turn) -> Paid:
        async def call():
            calls.append(order.n)

        await turn.once("pay", call)
        keys.add(turn.idempotency_key)
        return Paid(n=order.n, cents=board.view().position)

    await board.post(Order(n=1))
    for _ in range(3):
        assert (await board.run(pay)).activations == 1
        await board.redo(pay)
    assert (calls, len(keys), board.view().count(Paid)) == ([1], 1, 1)


async def test_a_redo_of_an_unknown_source_changes_nothing(board):
    await board.run(copy)
    position = board.view().position
    with pytest.raises(BadInput, match=r"No source called 'cpy'.*copy"):
        await board.redo("cpy")
    assert board.view().position == position


async def test_a_dry_run_says_what_it_touches_and_what_that_cost(board):
    @on(Bill)
    async def ask(bill: Bill) -> Question:
        return Question(text=f"Pay {bill.cents}?")

    price, _ = await board.post_many([Price(cents=5), Order(n=1)])
    await board.run(pricing(Bill), copy, ask)
    await board.answer(questions(board.view())[0].id, "yes", by="ada")
    await board.post(Conclusion(about="n1", verdict="fair", rationale="r", supports=[price.id]))
    await board.decide("n1", "fair", by="ada")
    position = board.view().position
    impact = await board.retract(price.id, dry_run=True)
    assert board.view().position == position
    redone = {one.source: one.certain for one in impact.redone}
    assert redone == {"price_Bill": True, "copy": False, "ask": False}
    assert (impact.tokens, impact.usd, len(impact.answers), len(impact.decisions)) == (
        11,
        0.5,
        1,
        1,
    )
    assert [(one.before.verdict, one.after.verdict) for one in impact.verdicts] == [("fair", None)]
    assert [entry.id for entry in await board.retract(price.id)] == [entry.id for entry in impact]


async def test_retry_gives_parked_triggers_new_attempts(board):
    @on(Order, attempts=1)
    async def broken(_) -> Bill:
        raise ValueError("two\nlines")

    await board.post(Order(n=1))
    await board.run(broken)
    assert board.why_not(broken).error == "ValueError: two\nlines"
    assert (await board.retry(broken), await board.retry(broken)) == (1, 0)
    assert board.why_not(broken).reason == "pending"


async def test_a_diff_names_the_first_cause_of_each_difference(board):
    @on(Order, reads=Hold)
    async def ship(order: Order, turn: Turn) -> Total | None:
        return None if turn.find(Hold, item=order.item) else Total(cents=1)

    team = pricing(Bill), copy, ship
    await board.post_many([Price(cents=5), Price(item="b", cents=1), Order(n=1)])
    await board.run(*team)
    before = board.view()
    price, hold = await reprice(board, 6), await board.post(Hold())
    await board.run(*team)
    found = diff(before, board.view())
    assert sorted((one.kind, (one.after or one.before).type, one.cause.id) for one in found) == [
        ("added", "shop.Hold", hold.id),
        ("added", "shop.Quote", price.id),
        ("changed", "shop.Bill", price.id),
        ("changed", "shop.Price", price.id),
        ("removed", "shop.Quote", price.id),
        ("removed", "shop.Total", hold.id),
    ]
    await board.compact()
    assert len(await board.diff(before.position)) == 6


async def test_a_diff_compares_forks_and_refuses_strangers(board):
    await board.post_many([Price(cents=5), Order(n=1)])
    async with await board.fork("other") as fork, Board() as stranger:
        for one in (board, fork):
            await one.run(pricing(Bill))
        assert await board.diff(fork) == []
        await reprice(fork, 6)
        assert {one.kind for one in await board.diff(board, fork)} == {"changed", "removed"}
        await stranger.post(Order(n=1))
        with pytest.raises(BadInput, match="share no history"):
            await board.diff(stranger)


async def test_doctor_names_a_quadratic_read_and_outdated_results(board):
    @on(Order)
    async def rank(order: Order, turn: Turn) -> Bill:
        return Bill(n=order.n, cents=turn.count(Order))

    first, *_ = await board.post_many(Order(n=n) for n in range(30))
    await board.run(rank)
    assert [one.kind for one in board.diagnose().symptoms] == ["quadratic"]
    await board.retract(first.id)
    assert "outdated_results" in [one.kind for one in board.diagnose().symptoms]
