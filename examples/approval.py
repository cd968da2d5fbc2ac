"""A large refund waits for a human, whose "yes" holds for that amount. No order is paid twice.

python examples/approval.py
"""

import asyncio

from moot import Answer, Board, Fact, Question, Turn, on, questions


class Refund(Fact, key="order"):
    order: str
    amount: int


class Approved(Fact):
    order: str
    amount: int


class Payout(Fact, lasting=True):
    """Money that has left stays on the board, whatever is withdrawn later."""

    order: str
    amount: int


TRANSFERS: dict[str, int] = {}


async def transfer(amount: int, key: str) -> int:
    """Your bank. For a key that it has seen, it pays nothing and says what it paid before."""
    return TRANSFERS.setdefault(key, amount)


@on(Refund, reads=Payout)
async def clerk(refund: Refund, turn: Turn) -> Approved | Question | None:
    if turn.find(Payout, order=refund.order):
        return None  # Don't ask about a refund that has been paid.
    if refund.amount <= 100:
        return Approved(order=refund.order, amount=refund.amount)
    return Question(text=f"Refund {refund.amount} on {refund.order}?", options=["yes", "no"])


@on(Answer, where=lambda answer: answer.choice == "yes", reads=Refund)
async def approve(answer: Answer, turn: Turn) -> Approved:
    refund = turn.entry(answer.rests_on[0]).value
    return Approved(order=refund.order, amount=refund.amount)


@on(Approved)
async def cashier(refund: Approved, turn: Turn) -> Payout | None:
    """Look for the payout, pay inside `once` with the turn's key, and return the payout."""
    if turn.find(Payout, order=refund.order):
        return None
    paid = await turn.once("pay", lambda: transfer(refund.amount, turn.idempotency_key))
    return Payout(order=refund.order, amount=paid)


TEAM = [clerk, approve, cashier]


async def seed(board: Board) -> None:
    await board.post_many([Refund(order="A-1", amount=20), Refund(order="B-2", amount=400)])


async def correct(board: Board, order: str, amount: int) -> None:
    old = board.view().get(Refund, order)
    await board.post(Refund(order=order, amount=amount), replaces=old.id)


async def main() -> None:
    async with Board() as board:
        await seed(board)
        result = await board.run(*TEAM)
        (first,) = questions(board.view())
        print(f"{result.reason}: {first.text}")

        await correct(board, "B-2", 900)
        receipt = await board.answer(first.id, "yes", by="manager")
        print(f"yes, after the amount changed: {receipt.reason}")

        result = await board.run(*TEAM)
        (second,) = questions(board.view())
        print(f"{result.reason}: {second.text}")
        await board.answer(second.id, "yes", by="manager")
        result = await board.run(*TEAM)
        print(f"{result.reason}: paid", [entry.value.amount for entry in board.view().all(Payout)])

        await correct(board, "A-1", 25)
        await board.run(*TEAM)
        print("after a paid amount changed, the bank has paid", list(TRANSFERS.values()))


if __name__ == "__main__":
    asyncio.run(main())
