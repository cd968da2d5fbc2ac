"""The client: it places, corrects and approves orders, and repeats a call until it is answered."""

import asyncio
from contextlib import suppress
from random import Random

from faults.campaign import patiently
from faults.payments.bank import Charge
from faults.payments.team import SOURCES, Order, Payment, Receipt
from moot import Board, StoreUnavailable, View, questions


class Shop:
    def __init__(self, board: Board, orders: dict[str, list[int]], random: Random) -> None:
        self.board, self.orders, self._random = board, orders, random
        self.open = True

    def new_order(self, route: str) -> Order:
        # Few amounts, so that different orders often differ in nothing but their number.
        order = Order(
            number=f"{route}-{len(self.orders)}", amount=self._random.randint(1, 3), route=route
        )
        self.orders[order.number] = [order.amount]
        return order

    def corrected(self, order: Order) -> Order:
        amounts = self.orders[order.number]
        amounts.append(amounts[-1] + 10)
        return order.model_copy(update={"amount": amounts[-1]})

    @patiently
    async def post(self, order: Order) -> None:
        await self.board.transact(lambda turn: (turn.get(Order, order.number), turn.post(order)))

    @patiently
    async def withdraw(self, order: Order) -> None:
        await self.board.refresh()
        if entry := self.board.view().get(Order, order.number):
            await self.board.retract(entry.id)

    @patiently
    async def redo(self, route: str) -> None:
        for source in SOURCES[route]:
            await self.board.redo(source)

    def is_paid(self, order: Order) -> bool:
        view = self.board.view()
        return bool(view.get(Receipt, order.number) or view.find(Payment, order=order.number))

    async def keep_ordering(self) -> None:
        """Place orders that no fault is aimed at, so that each fault has bystanders."""
        routes = Random(self._random.random())
        while self.open:
            await self.post(self.new_order(routes.choice(list(SOURCES))))
            await asyncio.sleep(routes.uniform(0, 3))

    async def keep_approving(self) -> None:
        while True:
            with suppress(StoreUnavailable):
                await self.approve()
            await asyncio.sleep(0.2)

    async def approve(self) -> None:
        for question in questions(self.board.view()):
            await self.board.answer(question.id, "yes")


def recorded(view: View) -> list[Charge]:
    return [
        Charge(**entry.value.model_dump()) for entry in (*view.all(Payment), *view.all(Receipt))
    ]
