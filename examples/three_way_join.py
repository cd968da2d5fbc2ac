"""An invoice is paid once its order and its delivery are there too, in whatever order they came.

python examples/three_way_join.py
"""

import asyncio

from moot import Board, Fact, Join, Turn, on


class Order(Fact):
    order: str
    units: int


class Delivery(Fact):
    order: str
    units: int


class Invoice(Fact):
    order: str
    units: int


class Payment(Fact, lasting=True):
    order: str
    units: int


TRANSFERS: dict[str, int] = {}


async def transfer(units: int, key: str) -> int:
    """Your bank. For a key that it has seen, it pays nothing and says what it paid before."""
    return TRANSFERS.setdefault(key, units)


@on(Join(Order, Delivery, Invoice, key="order"))
async def pay(order: Order, delivery: Delivery, invoice: Invoice, turn: Turn) -> Payment | None:
    if turn.find(Payment, order=order.order):  # A repeated or corrected invoice joins again.
        return None
    units = min(order.units, delivery.units, invoice.units)
    paid = await turn.once("pay", lambda: transfer(units, turn.idempotency_key))
    return Payment(order=order.order, units=paid)


TEAM = [pay]


async def seed(board: Board) -> None:
    await board.post(Invoice(order="A-1", units=10))
    await board.post(Order(order="B-2", units=5))
    await board.post(Order(order="A-1", units=10))
    await board.post(Invoice(order="B-2", units=5))
    await board.post(Delivery(order="A-1", units=8))


async def main() -> None:
    async with Board() as board:
        await seed(board)
        await board.run(*TEAM)
        print("paid:", [entry.value.order for entry in board.view().all(Payment)])
        print("waiting:", board.why_not(pay).detail)

        await board.post(Delivery(order="B-2", units=5))
        await board.run(*TEAM)
        print("paid:", [entry.value.order for entry in board.view().all(Payment)])


if __name__ == "__main__":
    asyncio.run(main())
