"""Judges a history. It shares no code with the board that it judges."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise

from faults.history import ACCOUNTS, OPENING_BALANCE, Contents, History, Operation


@dataclass(frozen=True)
class Violation:
    rule: str
    evidence: str


def check(history: History) -> list[Violation]:
    """Give every breach of the promises that Moot makes."""
    found = [Violation("keeps working", mishap) for mishap in history.mishaps]
    if history.final is None:
        return [*found, Violation("keeps working", "the final board could not be read")]
    rules = {
        "nothing acknowledged is lost": _lost,
        "nothing commits twice": _twice,
        "nothing commits unasked": _unasked,
        "every process ends with the same board": _diverged,
        "the counter is linearizable": _counter,
        "money is conserved": _money,
        "the lock excludes": _lock,
        "nothing is stranded": _stranded,
        "a fork or a drop is all or nothing": _partial,
    }
    for rule, breaches in rules.items():
        found += [Violation(rule, evidence) for evidence in breaches(history, history.final)]
    return found


def _committed(history: History, board: Contents) -> list[str]:
    requests = [id for case in history.cases.values() for id in case.requests]
    return [row[0] for row in (*board.increments, *board.visits)] + board.transfers + requests


def _repeated(items: Iterable[object]) -> list[object]:
    return [item for item, count in Counter(items).items() if count > 1]


def _acknowledged(history: History, kind: str) -> list[Operation]:
    return [op for op in history.operations.values() if op.kind == kind and op.ended is not None]


def _lost(history: History, board: Contents) -> Iterator[str]:
    committed, settled = set(_committed(history, board)), {row[0] for row in board.settlements}
    for op in history.operations.values():
        if op.ended is not None and op.id not in committed:
            yield f"{op.kind} {op.id} is not on the board"
    yield from (f"transfer {id} was never settled" for id in board.transfers if id not in settled)


def _twice(history: History, board: Contents) -> Iterator[str]:
    yield from (f"{id} is on the board twice" for id in _repeated(_committed(history, board)))
    yield from (f"{id} was settled twice" for id in _repeated(row[0] for row in board.settlements))
    for case in history.cases.values():
        yield from (f"{id} has two replies" for id in _repeated(case.replies))


def _unasked(history: History, board: Contents) -> Iterator[str]:
    yield from (
        f"no client began {id}" for id in _committed(history, board) if id not in history.operations
    )


def _stranded(history: History, board: Contents) -> Iterator[str]:
    for name, case in history.cases.items():
        yield from (
            f"{id} on {name} has no reply" for id in case.requests if id not in case.replies
        )


def _partial(history: History, board: Contents) -> Iterator[str]:
    for copy in history.copies:
        if copy.exists and not copy.whole:
            yield f"a {copy.job} left part of a board"
        if not copy.exists and copy.values:
            yield f"a {copy.job} left {copy.values} values with no board"


def _diverged(history: History, board: Contents) -> Iterator[str]:
    for worker, seen in history.endings.items():
        if seen != board:
            yield f"{worker} ended with {seen.digest}, and the store holds {board.digest}"


def _counter(history: History, board: Contents) -> Iterator[str]:
    values = [value for _, value in board.increments]
    if values != list(range(1, board.counter + 1)):
        yield f"{len(values)} increments left it at {board.counter}"
    stored, increments = dict(board.increments), _acknowledged(history, "increment")
    for op in increments:
        if stored.get(op.id, op.result) != op.result:
            yield f"{op.id} was told {op.result}, and the board has {stored[op.id]}"
    yield from _out_of_order(increments)


def _money(history: History, board: Contents) -> Iterator[str]:
    balances = dict.fromkeys(ACCOUNTS, OPENING_BALANCE)
    for id, payer, payee, amount in board.settlements:
        balances[payer] -= amount
        balances[payee] += amount
        if balances[payer] < 0:
            yield f"{id} overdrew {payer}"
    if balances != board.balances:
        yield f"the settlements give {balances}, and the accounts hold {board.balances}"


def _lock(history: History, board: Contents) -> Iterator[str]:
    for (_, old_fence, old_number), (id, fence, number) in pairwise([("", 0, 0), *board.visits]):
        if fence <= old_fence:
            yield f"{id} wrote with fence {fence} after a write with fence {old_fence}"
        if number != old_number + 1:
            yield f"{id} took number {number} after {old_number}"
    yield from _out_of_order(_acknowledged(history, "visit"))


def _out_of_order(operations: list[Operation]) -> Iterator[str]:
    """Find a call with a lower result than one that had ended before it began."""
    latest: Operation | None = None
    for op in sorted(operations, key=lambda op: op.result or 0):
        if latest and op.ended is not None and op.ended < latest.began:
            yield f"{latest.id} got {latest.result} after {op.id} had got {op.result}"
        if latest is None or op.began > latest.began:
            latest = op
