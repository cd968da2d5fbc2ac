"""Facts and helpers for the tests of overlapping work."""

from moot import Fact


def values(board, kind):
    return [entry.value for entry in board.view().all(kind)]


async def put(board, fact, key):
    old = board.view().get(type(fact), key)
    return await board.post(fact, replaces=old and old.id)


class Order(Fact, name="overlap.Order"):
    n: int


class Hold(Fact, name="overlap.Hold"):
    n: int


class Paid(Fact, lasting=True, name="overlap.Paid"):
    n: int


class Rate(Fact, key="k", name="overlap.Rate"):
    k: str
    v: int


class Item(Fact, key="n", name="overlap.Item"):
    n: int
    v: int = 0


class Out(Fact, key="n", name="overlap.Out"):
    n: int
    v: int


class Total(Fact, key=(), name="overlap.Total"):
    v: int


class Topic(Fact, name="overlap.Topic"):
    n: int


class Note(Fact, name="overlap.Note"):
    n: int
    v: int = 0


class Said(Fact, name="overlap.Said"):
    v: int
