"""Facts and small helpers that the core's tests share."""

from datetime import UTC, datetime, timedelta

from moot import Board, Conclusion, Evidence, Fact

NOON = datetime(2025, 3, 1, 12, tzinfo=UTC)


class Note(Fact):
    text: str


class Echo(Fact):
    text: str


class Order(Fact):
    number: int


class Payment(Fact):
    number: int


class Counter(Fact, key="name"):
    name: str = "n"
    value: int


class Ping(Fact):
    n: int


class Pong(Fact):
    n: int


def values(board, kind, field=None):
    found = [entry.value for entry in board.view().all(kind)]
    return [getattr(value, field) for value in found] if field else found


def increment(turn):
    current = turn.get(Counter, "n")
    turn.post(Counter(value=current.value.value + 1 if current else 1))


def evidence(number, weight=1.0):
    at = NOON + timedelta(minutes=number)
    return Evidence(kind="log", summary=f"finding {number}", at=at, weight=weight)


async def argue(board, about="origin", weight=1.0, **supports):
    """Post a conclusion for each verdict, resting on so much evidence of its own."""
    ids = {}
    for verdict, count in supports.items():
        first = board.view().seq
        receipts = await board.post_many(evidence(first + n, weight) for n in range(count))
        ids[verdict] = [receipt.id for receipt in receipts]
        fact = Conclusion(about=about, verdict=verdict, rationale="why", supports=ids[verdict])
        assert (await board.post(fact, author=f"for {verdict}")).accepted
    return ids


async def add_fifty(url):
    async with Board(url) as board:
        for _ in range(50):
            await board.transact(increment)
