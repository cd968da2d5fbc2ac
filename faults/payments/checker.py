"""Judges the bank's ledger against what was ordered. It shares no code with the board."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from faults.checker import Violation
from faults.payments.bank import Charge, Ledger


@dataclass
class History:
    orders: dict[str, list[int]] = field(default_factory=dict)
    """Each order, with every amount that it has had."""
    ledger: Ledger = field(default_factory=Ledger)
    recorded: list[Charge] = field(default_factory=list)
    """The payments that a new process finds on the board at the end."""
    faults: list[tuple[float, str]] = field(default_factory=list)
    mishaps: list[str] = field(default_factory=list)


def check(history: History) -> list[Violation]:
    rules = {
        "keeps working": history.mishaps,
        "each order is charged once": _not_once(history),
        "no key serves two orders": _shared_keys(history),
        "nothing is charged unasked": _unasked(history),
        "the board agrees with the bank": _disagreements(history),
    }
    return [Violation(rule, evidence) for rule, found in rules.items() for evidence in found]


def _by_order(charges: Iterable[Charge]) -> defaultdict[str, list[Charge]]:
    grouped = defaultdict(list)
    for charge in charges:
        grouped[charge.order].append(charge)
    return grouped


def _not_once(history: History) -> Iterator[str]:
    charges = _by_order(history.ledger.charges)
    for order in history.orders:
        if len(charges[order]) != 1:
            yield f"{order} was charged {[charge.amount for charge in charges[order]]}"


def _shared_keys(history: History) -> Iterator[str]:
    orders = defaultdict(set)
    for request in history.ledger.requests:
        orders[request.key].add(request.order)
    yield from (f"{key} was sent for {sorted(of)}" for key, of in orders.items() if len(of) > 1)


def _unasked(history: History) -> Iterator[str]:
    for charge in history.ledger.charges:
        if charge.amount not in history.orders.get(charge.order, ()):
            yield f"{charge.order} was never for {charge.amount}"


def _disagreements(history: History) -> Iterator[str]:
    bank, board = _by_order(history.ledger.charges), _by_order(history.recorded)
    for order in sorted({*bank, *board}):
        if bank[order] != board[order]:
            yield f"the bank has {bank[order]}, and the board {board[order]}"
