"""Making one board's copies agree with another's conclusions.

A link keeps no position. It compares what should be on the target with the dispatches that are, so
it can be stopped anywhere, and run by several processes at once.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from hashlib import sha256
from typing import Any

from moot import (
    Arbiter,
    BadInput,
    Board,
    Conclusion,
    Entry,
    Evidence,
    Turn,
    View,
    outcome,
    outcomes,
)
from moot.federation._facts import Dispatch, SharedConclusion, SharedSupport, summary
from moot.federation._provenance import independent
from moot.types import Resolution, Status

Key = tuple[str, str]
"""An author, and a subject."""


@dataclass(frozen=True, slots=True)
class _Parcel:
    entry: str
    conclusion: SharedConclusion
    """Its supports are those that the target has found for itself."""
    others: tuple[SharedSupport, ...]

    @property
    def digest(self) -> str:
        parts = (fact.model_dump_json() for fact in (self.conclusion, *self.others))
        return sha256("".join(parts).encode()).hexdigest()[:32]


class _Distrusted(Exception):
    """The target has retracted these supports, and would refuse them."""


@dataclass(frozen=True, slots=True)
class Link:
    origin: str
    source: Board
    destination: str
    target: Board
    where: Callable[[Conclusion], object] | None
    derived: bool

    async def sync(self) -> int:
        """Say how many conclusions were sent, changed or withdrawn."""
        there = await self.target.refresh()
        here = await self.source.refresh()
        sent = {
            (entry.value.author, entry.value.about): entry.value.digest
            for entry in there.find(Dispatch, origin=self.origin)
        }
        wanted = {key: await self._pack(e, here, there) for key, e in _current(here).items()}
        changes = 0
        for key in {**wanted, **sent}:
            parcel = wanted.get(key)
            if sent.get(key) != (parcel and parcel.digest):
                changes += await self._deliver(key, parcel)
        return changes

    async def _pack(self, entry: Entry[Conclusion], here: View, there: View) -> _Parcel | None:
        value = entry.value
        if isinstance(value, SharedConclusion) or (self.where and not self.where(value)):
            return None
        supports = [id for id in dict.fromkeys(value.supports) if here.stands(id)]
        if here.count(Dispatch):
            own = independent(await self.source.why(entry.id), self._barred)
            if entry.id not in own:
                return None
            supports = [id for id in supports if id in own]
        known, others = [], {}
        for entry_id in supports:
            found = here.why(entry_id).entry or (await self.source.why(entry_id)).entry
            assert found is not None
            support = summary(self.origin, found)
            if await self._found_there(support.entry, there):
                known.append(support.entry)
            else:
                others[support.entry] = support
        fields = {name: getattr(value, name) for name in Conclusion.model_fields}
        shared = SharedConclusion.model_validate(
            fields | {"supports": known, "origin": self.origin}
        )
        return _Parcel(entry.id, shared, tuple(others.values()))

    def _barred(self, origin: str) -> bool:
        return not self.derived or origin == self.destination

    async def _found_there(self, entry_id: str, there: View) -> bool:
        """Evidence that both boards have found must be counted once."""
        entry = there.why(entry_id).entry if there.stands(entry_id) else None
        if entry is None or not isinstance(entry.value, Evidence):
            return False
        return entry_id in independent(await self.target.why(entry_id), lambda _: True)

    async def _deliver(self, key: Key, parcel: _Parcel | None) -> bool:
        distrusted: set[str] = set()
        person = await self._closed_by_person(key)
        while True:
            try:
                write = partial(self._write, key, parcel, distrusted)
                return await self.target.transact(
                    write, author=f"{self.origin}/{key[0]}", person=person
                )
            except _Distrusted as refusal:
                distrusted.update(refusal.args)

    async def _closed_by_person(self, key: Key) -> bool:
        """Say whether the copy that is about to go is a red line that its origin has closed.

        Only a person can have done that, so withdrawing it closes the target's escalation too.
        """
        old, here = self.target.view().get(Dispatch, (self.origin, *key)), self.source.view()
        found = outcome(here, key[1])
        if old is None or found.reason is Resolution.ESCALATED:
            return False
        policy, shared = here.get(Arbiter), (await self.source.why(old.value.entry)).entry
        red_lines = (policy.value if policy else Arbiter()).red_lines
        was_red = shared is not None and shared.data["verdict"] in red_lines
        return was_red or found.reason is Resolution.DECIDED

    def _write(
        self, key: Key, parcel: _Parcel | None, distrusted: set[str], turn: Turn[Any]
    ) -> bool:
        """Swap the old copy for the new in one commit, so that no conflict closes in between."""
        old = turn.get(Dispatch, (self.origin, *key))
        if (old and old.value.digest) == (parcel and parcel.digest):
            return False
        if old:
            change = "changed" if parcel else "withdrawn"
            turn.retract(old.id, reason=f"{change} on the board {self.origin}")
        if parcel is None:
            return True
        dispatch = Dispatch(
            origin=self.origin,
            author=key[0],
            about=key[1],
            entry=parcel.entry,
            digest=parcel.digest,
        )
        because = [turn.post(dispatch)]
        trusted = (one for one in parcel.others if one.entry not in distrusted)
        posted = {turn.post(one, because=because): one.entry for one in trusted}
        if refused := [name for id, name in posted.items() if _rejected(turn.peek(), id)]:
            raise _Distrusted(*refused)
        supports = (*filter(turn.stands, parcel.conclusion.supports), *posted)
        if supports or not (parcel.others or parcel.conclusion.supports):
            turn.post(parcel.conclusion.model_copy(update={"supports": supports}), because=because)
        return True


def _current(view: View) -> dict[Key, Entry[Conclusion]]:
    """Give each author's verdicts. A red line that has gone holds until a human closes it."""
    alarms = (
        entry
        for found in outcomes(view)
        for side in found.sides
        for entry in side.conclusions
        if entry.status is not Status.LIVE and found.reason is Resolution.ESCALATED
    )
    return {(entry.author, entry.value.about): entry for entry in (*view.all(Conclusion), *alarms)}


def _rejected(view: View, entry_id: str) -> bool:
    try:
        return view.why(entry_id).status is Status.REJECTED
    except BadInput:
        return False
