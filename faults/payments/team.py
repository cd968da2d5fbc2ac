"""Five ways in which users charge for an order. None puts the order's number in its key."""

from functools import partial

from faults.payments.bank import Charge, Client
from moot import Answer, Fact, Question, Turn, on

TIMEOUT = 2.0
"""Seconds that a source may wait for the bank."""
_LIMITS = {"timeout": TIMEOUT, "attempts": 1000}


class Order(Fact, key="number"):
    number: str
    amount: int
    route: str


class Invoice(Fact, key="number"):
    number: str
    amount: int


class Payment(Fact, lasting=True):
    order: str
    amount: int
    reference: int


class Receipt(Fact, key="order"):
    """Not lasting, so its source does run again in a redo."""

    order: str
    amount: int
    reference: int


def _fields(order: Order | Invoice, charge: Charge) -> dict:
    return {"order": order.number, "amount": charge.amount, "reference": charge.reference}


async def _charge(turn: Turn[Client], order: Order | Invoice) -> dict:
    call = partial(turn.deps.charge, order.number, order.amount, turn.idempotency_key)
    return _fields(order, await turn.once("charge", call, returns=Charge))


async def _pay_unless_paid(turn: Turn[Client], order: Order | Invoice) -> Payment | None:
    if turn.find(Payment, order=order.number):
        return None
    return Payment(**await _charge(turn, order))


@on(Order, where=lambda order: order.route == "invoiced", **_LIMITS)
async def invoice(order: Order) -> Invoice:
    return Invoice(number=order.number, amount=order.amount)


@on(Invoice, **_LIMITS)
async def pay_invoice(invoice: Invoice, turn: Turn[Client]) -> Payment | None:
    return await _pay_unless_paid(turn, invoice)


@on(Order, where=lambda order: order.route == "approved", **_LIMITS)
async def ask(order: Order) -> Question:
    return Question(text=f"Charge {order.amount} for {order.number}?", options=["yes", "no"])


@on(Answer, reads=Order, **_LIMITS)
async def pay_approved(answer: Answer, turn: Turn[Client]) -> Payment | None:
    return await _pay_unless_paid(turn, turn.entry(answer.rests_on[0]).value)


@on(Order, where=lambda order: order.route == "threaded", **_LIMITS)
def pay_in_thread(order: Order, turn: Turn[Client]) -> Payment | None:
    """It reads its key before it looks, where the others read theirs after."""
    call = partial(turn.deps.charge_blocking, order.number, order.amount, turn.idempotency_key)
    if turn.find(Payment, order=order.number):
        return None
    return Payment(**_fields(order, turn.once_blocking("charge", call, returns=Charge)))


@on(Order, where=lambda order: order.route == "tiered" and order.amount < 10, **_LIMITS)
async def pay_small(order: Order, turn: Turn[Client]) -> Payment | None:
    return await _pay_unless_paid(turn, order)


@on(Order, where=lambda order: order.route == "tiered" and order.amount >= 10, **_LIMITS)
async def pay_large(order: Order, turn: Turn[Client]) -> Payment | None:
    """A correction moves an order here from `pay_small`."""
    return await _pay_unless_paid(turn, order)


@on(Order, where=lambda order: order.route == "final", **_LIMITS)
async def pay_final(order: Order, turn: Turn[Client]) -> Receipt:
    """It looks for no earlier payment, so its orders may be redone but never corrected."""
    return Receipt(**await _charge(turn, order))


SOURCES = {
    "invoiced": (invoice, pay_invoice),
    "approved": (ask, pay_approved),
    "threaded": (pay_in_thread,),
    "tiered": (pay_small, pay_large),
    "final": (pay_final,),
}
"""The sources on each route."""
TEAM = [source for route in SOURCES.values() for source in route]
CORRECTABLE = [route for route in SOURCES if route != "final"]
