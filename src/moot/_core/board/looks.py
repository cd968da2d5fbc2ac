"""Making "look whether it has been paid, and if not, pay" safe.

A check at the commit would find out that two turns both saw no payment, but only after both had
paid. So a turn that looks for a lasting fact which its source may write holds that subject until it
has committed, and another that looks for the same has to wait. Within a process the hold is an
entry in `Looks`. Other workers learn of it from a `Reserve` in the log, which `turn.once` commits
before it makes its call, and which outlives a crash. `reserving` does the same for transactions.

A subject is the fields that were searched, a line break, and their values. "" is a whole region.
"""

from threading import Lock

from moot._core.model.fact import ROOT, Rules
from moot._core.model.records import Reserve
from moot._core.state.graph import CURRENT
from moot._core.state.state import State

Subject = tuple[str, str]
"""A region with those of its base classes, one to a line, and what was looked for in it."""


def region_of(rules: Rules) -> str:
    names = [name for name in (rules.name, *rules.bases) if name != ROOT]
    return "\n".join(names[names.index(rules.space) :] if rules.space else names)


def overlap(one: Subject, other: Subject) -> bool:
    """Say whether two searches might be after the same entry."""
    mine, theirs = one[0].split("\n"), other[0].split("\n")
    if mine[0] not in theirs and theirs[0] not in mine:
        return False
    return one[1] == other[1] or _fields(one) != _fields(other)


def _fields(subject: Subject) -> str:
    return subject[1].partition("\n")[0]


class Looks:
    """The subjects that this process's running turns hold. Any thread may use it."""

    def __init__(self) -> None:
        self._held: dict[Subject, set[object]] = {}
        self._lock = Lock()

    def take(self, subject: Subject, holder: object) -> bool:
        with self._lock:
            if not self._is_free(subject, holder):
                return False
            self._held.setdefault(subject, set()).add(holder)
            return True

    def is_free(self, subject: Subject) -> bool:
        with self._lock:
            return self._is_free(subject, None)

    def _is_free(self, subject: Subject, holder: object) -> bool:
        return not any(
            overlap(held, subject) and holders != {holder} for held, holders in self._held.items()
        )

    def release(self, holder: object) -> None:
        with self._lock:
            self._held = {
                subject: held for subject, held in self._held.items() if holder not in held
            }


def is_reserved(state: State, subject: Subject, source: str, triggers: tuple[str, ...]) -> bool:
    """Say whether a trigger other than these has reserved a subject, and may still act on it."""
    return any(
        overlap((region, sought), subject)
        and not _is_about_another(reserve, sought, subject)
        and not (holder == source and reserve.trigger in triggers)
        and (state.trigger_is(reserve.trigger, CURRENT) or state.holds(reserve.worker or ""))
        for region, reserved in list(state.reserved.items())
        for sought, (holder, reserve) in list(reserved.items())
    )


def _is_about_another(reserve: Reserve, sought: str, subject: Subject) -> bool:
    """A holder that also searched by the same fields, for other values, is after another entry."""
    same_region = (one for one in reserve.subjects if one[0] == subject[0])
    alike = [one for one in same_region if _fields(one) == _fields(subject)]
    return bool(sought and alike) and subject not in alike


def is_own(state: State, subject: Subject, source: str, triggers: tuple[str, ...]) -> bool:
    holder, reserve = state.reserved.get(subject[0], {}).get(subject[1], (None, None))
    return reserve is not None and holder == source and reserve.trigger in triggers


def inherited(state: State, subject: Subject) -> Reserve | None:
    """Return the reservation that is left on a free subject by a call that was never recorded.

    That call may have gone through, so whoever acts next has to use the same idempotency key.
    """
    _, reserve = state.reserved.get(subject[0], {}).get(subject[1], (None, None))
    return reserve if subject[1] else None


def held_by(state: State, source: str, trigger: str) -> Reserve | None:
    """Return the reservation that an earlier try at a trigger made."""
    every = (one for subjects in list(state.reserved.values()) for one in list(subjects.values()))
    return next((one for holder, one in every if (holder, one.trigger) == (source, trigger)), None)
