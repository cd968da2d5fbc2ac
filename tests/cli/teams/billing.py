"""Bills that look a price up, and two questions about each."""

import os
from decimal import Decimal

from pydantic import BaseModel

from moot import Fact, Question, Turn, on


class Order(Fact):
    item: str


class Price(Fact, key="item"):
    item: str
    cents: int


class Hold(Fact):
    item: str


class Bill(Fact, key="item"):
    item: str
    cents: int


class Discount(BaseModel):
    percent: float
    cap: Decimal = Decimal(0)


@on(Order, reads=(Price, Hold), attempts=1)
async def bill(order: Order, turn: Turn) -> Bill | None:
    if os.getenv("BROKEN"):
        raise ValueError("the till is down\nsince noon")
    turn.spend(tokens=10, usd=0.25)
    price = turn.get(Price, order.item)
    if price is None or turn.find(Hold, item=order.item):
        return None
    return Bill(item=order.item, cents=price.value.cents + int(os.getenv("FEE", "0")))


@on(Bill)
async def ask(bill: Bill) -> list[Question]:
    return [
        Question(
            text=f"Send {bill.cents}?", options=["yes", "no"], quorum=2, to=["ann", "bo", "cy"]
        ),
        Question(text="Which discount?", form=Discount),
    ]


TEAM = [bill, ask]


async def seed(board):
    await board.post_many([Price(item="tea", cents=300), Order(item="tea")])
