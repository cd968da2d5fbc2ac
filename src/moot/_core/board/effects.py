"""The part of a turn that deals with the world outside: costs, and calls that must happen once.

Results of `once` are stored under a *scope*, which names the source and the trigger, and which the
idempotency key is made from. Every retry and redo of a trigger has the same scope. Triggers that
are handled together are bound to their scope in the log before the first call, so that the scope
stays the same when the group later loses a member.
"""

import asyncio
import math
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, TypeVar

from moot._core.board import looks, once
from moot._core.board.tracking import TrackedView
from moot._core.model import trigger_ids
from moot._core.model.canonical import fingerprint
from moot._core.model.fact import Rules
from moot._core.model.records import Bind, Ending, Keep, Reserve, Spend
from moot._core.state.draft import Draft
from moot._core.state.graph import HELD
from moot._core.state.state import State
from moot._core.state.validation import changed_read

T = TypeVar("T")


class Effects(TrackedView):
    _scope = ""
    """Names the source and its triggers."""
    _grouped = False
    """Its triggers could be grouped in another way on another try."""
    _effect_scope = ""
    _adopted_key = _given_key = ""
    _borrowed: Reserve | None = None
    """What one member of a group has inherited, from its look until its lasting fact is posted."""
    _announced = False
    """The log says that it is about to act."""
    _looked: dict[looks.Subject, Callable[[State], bool]] | None = None
    _found: dict[looks.Subject, Callable[[State], bool]] | None = None
    """Its last look, if that found something. Most turns stop there, and need not reserve it."""
    _last_look: looks.Subject | None = None
    _to_reserve: Draft | None = None
    _holds_subjects = False
    _unreserved: Sequence[looks.Subject] = ()
    """What a transaction has to reserve before it runs again."""
    _calls_running = 0
    _has_named = False
    """It has used its key, or a result that is kept for its trigger."""
    _has_acted = False
    """It may have had an effect that another try, on other reads, would not get as far as."""
    _cancelled = False
    _gave_up = False
    """Its source has been told of the cancellation, so its work may be incomplete."""
    _calls: dict[str, asyncio.Lock] | None = None
    _open_ = True
    _spent: Spend | None = None
    _cost: tuple[int, float] = (0, 0.0)

    @property
    def idempotency_key(self) -> str:
        """A key for outside services. It is the same on every retry and redo of this trigger."""
        self._before_acting()
        if self._looked and self._draft.fence and not self._has_named:
            self._reserve_before_key()
        self._has_named = self._has_acted = True
        if self._grouped and not self._announced:
            self._session.record_later(self._writer.author, [self._binding()])
        self._given_key = self._key()
        return self._given_key

    @property
    def cancelled(self) -> bool:
        """Whether the trigger has fallen or the turn is over. Start no further calls then."""
        self._gave_up |= self._cancelled
        return self._cancelled or not self._open_

    def spend(self, *, tokens: int = 0, usd: float = 0.0) -> None:
        """Count a cost against the budgets. It is recorded even if the turn fails."""
        if not (0 <= tokens < 2**53 and usd >= 0 and math.isfinite(usd)):
            raise ValueError(f"A cost is finite and not negative: tokens={tokens}, usd={usd}.")
        tokens, usd, spent = int(tokens), float(usd), self._spent or Spend()
        root = self._input() if self._writer.counts_by_input else None
        self._spent = Spend(spent.tokens + tokens, spent.usd + usd, root[0] if root else 0)
        self._cost = (self._cost[0] + tokens, self._cost[1] + usd)
        if self._writer.meter:
            self._writer.meter(tokens, usd)
        if not self._open_:  # A thread that outlived its timeout has still spent this.
            self._session.record_later(self._writer.author, self._take_spent())

    async def once(
        self, key: str, fn: Callable[[], Awaitable[T]], *, returns: type[T] | None = None
    ) -> T:
        """Await `fn()` and keep its result, or return the result that an earlier try kept.

        The key belongs to this source and trigger, and must name whatever else the result depends
        on. The result is plain JSON, a fact, or of the type in `returns` or `fn`'s annotation.
        """
        name, kind = self._name(key), returns or once.annotated(fn)
        lock = await self._enter_call(name)
        try:
            if not (keep := self._stored(name)):
                await self._announce()
                self._calls_running += 1
                try:
                    keep = await self._store(once.pack(name, await fn(), kind, self._classes))
                finally:
                    self._calls_running -= 1
        finally:
            lock.release()
        result: T = once.unpack(keep, kind, self._classes)
        return result

    def once_blocking(self, key: str, fn: Callable[[], T], *, returns: type[T] | None = None) -> T:
        """Do as `once` does, in a plain `def` source."""
        if self._session.on_loop():
            raise RuntimeError("In an async source, use `await turn.once(...)`.")
        name, kind, loop = self._name(key), returns or once.annotated(fn), self._session.loop
        lock = asyncio.run_coroutine_threadsafe(self._enter_call(name), loop).result()
        try:
            if not (keep := self._stored(name)):
                asyncio.run_coroutine_threadsafe(self._announce(), loop).result()
                storing = self._store(once.pack(name, fn(), kind, self._classes))
                keep = asyncio.run_coroutine_threadsafe(storing, loop).result()
        finally:
            self._session.soon(lock.release)
        result: T = once.unpack(keep, kind, self._classes)
        return result

    def kept(self, key: str, *, returns: type[T] | None = None) -> T | None:
        """Return what `once` or `keep` has stored under a key for this trigger, or None."""
        keep = self._stored(self._name(key))
        result: T | None = once.unpack(keep, returns, self._classes) if keep else None
        return result

    async def keep(self, key: str, value: object, *, returns: Any = None) -> None:
        """Store a value for later tries at this trigger, in place of any under the same key."""
        keep = once.pack(self._name(key), value, returns, self._classes)
        await self._store(keep)

    async def _enter_call(self, name: str) -> asyncio.Lock:
        """Take the lock of a `once` key, which parallel tools or threads may share."""
        draft = self._draft
        # A call that comes before every checked read is reached by the next try too.
        self._has_acted |= bool(draft.keys or draft.regions or draft.checks or self._searches)
        self._calls = self._calls or {}
        lock = self._calls.setdefault(name, asyncio.Lock())
        await lock.acquire()
        return lock

    def _check_open(self) -> None:
        if not self._open_:
            raise RuntimeError("This turn is over: it has committed, failed or timed out.")

    def _take_spent(self) -> list[Spend]:
        spent, self._spent = self._spent, None
        return [spent] if spent else []

    def _input(self) -> tuple[int, int] | None:
        """Return the `seq` and time of the outside input that led to this turn."""
        shown = trigger_ids.shown(self._triggers[-1]) if self._triggers else ()
        node = self._state.nodes.get(shown[-1]) if shown else None
        return node.root() if node else None

    def _own_scope(self) -> str:
        if not self._effect_scope:
            state = self._state
            bound = state.history(self._writer.author).scopes
            scope = next((bound[one] for one in self._triggers if one in bound), None)
            scope = scope or self._format_1_scope()
            shown = [state.node(id) for one in self._triggers for id in trigger_ids.shown(one)]
            if scope is None and any(0 < state.format_2 <= node.position for node in shown):
                # After a restore from a backup, an equal order could get the same id again.
                scope = f"{self._scope}\n{max(node.root() for node in shown)[1]}"
            self._effect_scope = scope or self._scope
        return self._effect_scope

    def _format_1_scope(self) -> str | None:
        """Format 1 bound no batch to its scope, so work that out for one that has lost members."""
        author = self._writer.author
        old = self._state.history(author).handled.get(self._triggers[0]) if self._triggers else None
        if old and not old.redoable and set(self._triggers) < set(old.triggers):
            return f"{author}\n{fingerprint(' '.join(old.triggers))}"
        return None

    def _call_scope(self) -> str:
        return self._borrowed.scope if self._borrowed else self._own_scope()

    def _key(self) -> str:
        writer, state = self._writer, self._state
        if reserve := writer.reserve or self._borrowed:
            return reserve.idempotency_key
        alone = self._triggers and not self._grouped
        if not self._adopted_key and alone and (state.reserved or writer.adopted):
            earlier = looks.held_by(state, writer.author, self._triggers[0])
            waiting = writer.adopted.get(self._triggers[0], "")
            self._adopted_key = earlier.idempotency_key if earlier else waiting
        return self._adopted_key or fingerprint(
            f"{self._session.name}\n{state.origin}\n{self._own_scope()}"
        )

    def _binding(self) -> Bind:
        return Bind(self._own_scope(), self._triggers)

    def _name(self, key: str) -> str:
        self._check_open()
        self._has_named = True
        return fingerprint(f"{self._call_scope()}\n{key!r}")

    def _stored(self, name: str) -> Keep | None:
        return self._writer.kept.get(name) or self._session.replica.state.kept.get(name)

    async def _store(self, keep: Keep) -> Keep:
        writer = self._writer
        writer.kept[keep.key] = keep
        if self._triggers:  # Nothing resumes a transaction, so its results stay in memory.
            keep.trigger = self._triggers[0]
            draft = Draft(writer.author, costs=[keep, *self._take_spent()])
            if self._grouped and not self._announced:
                draft.costs.append(self._binding())
            await self._session.commit(draft)
            if writer.kept.get(keep.key) is keep:
                del writer.kept[keep.key]
        return keep

    async def _announce(self) -> None:
        """Before a call, commit what a retry or another worker has to know of it."""
        self._before_acting()
        if self._cancelled and not (self._writer.has_effects and self._announced):
            raise asyncio.CancelledError
        if self._writer.has_effects and not self._announced and self._is_out_of_date():
            raise self._wait((self._writer.author, self._triggers), lambda _: True)
        if self._looked or (self._grouped and not self._announced):
            if (await self._session.commit(self._announcement())).ending is not Ending.DONE:
                raise self._wait((self._writer.author, self._triggers), self._is_free())
            self._reserved()
        self._announced = True

    def _is_out_of_date(self) -> bool:
        """Say whether a trigger, or a read that the commit will check, has changed already."""
        state = self._session.replica.state
        held = all(state.trigger_is(one, HELD) for one in self._triggers)
        return not held or changed_read(state, self._draft) is not None

    def _announcement(self) -> Draft:
        fence = self._draft.fence
        draft = Draft(self._writer.author, fence=fence, alone=True)
        if self._grouped:
            draft.ops.append(self._binding())
        if looked := self._looked:
            trigger, scope = self._triggers[0], self._call_scope()
            draft.ops.append(Reserve(tuple(looked), trigger, scope, self._key(), fence))
            draft.checks += [("reserved", check) for check in (self._is_free(), *looked.values())]
        return draft

    def _is_free(self) -> Callable[[State], bool]:
        looked, author, triggers = tuple(self._looked or ()), self._writer.author, self._triggers
        return lambda state: (
            not any(looks.is_reserved(state, one, author, triggers) for one in looked)
        )

    def _reserved(self) -> None:
        self._draft.reserved += tuple(self._looked or ())
        if self._looked:
            self._writer.adopted.pop(self._triggers[0], None)
        self._looked = None

    def _reserve_before_key(self) -> None:
        """A worker that pays without `once` has nothing to await. So it reserves, and restarts."""
        state, author = self._session.replica.state, self._writer.author
        if not all(looks.is_own(state, one, author, self._triggers) for one in self._looked or ()):
            self._to_reserve = self._announcement()
            raise self._wait((author, self._triggers), self._is_free())
        self._reserved()

    def _before_acting(self) -> None:
        """Settle what has to be reserved, and stop a transaction that has yet to reserve it."""
        if self._found:
            self._looked, self._found = self._found | (self._looked or {}), None
        if self._writer.is_source or not self._looked:
            return
        held = self._writer.reserve.subjects if self._writer.reserve else ()
        self._unreserved = [
            one for one in self._looked if one not in held and (one[0], "") not in held
        ]
        if self._unreserved:
            raise self._wait(self._scope)
        self._looked = None

    def _look(
        self, rules: Rules, subject: str, unchanged: Callable[[State], bool], *, found: bool = False
    ) -> None:
        writer, session, sought = self._writer, self._session, (looks.region_of(rules), subject)
        if writer.is_source and not (self._open_ and writer.may_write(rules)):
            return
        self._found = {sought: unchanged} if found else None
        if found:
            return
        if not writer.is_source:
            self._looked = self._looked or {}
            self._looked[sought] = unchanged
            return
        # Two turns that each look for several subjects could each get one that the other needs.
        writer.looks_widely |= self._grouped or self._last_look not in (None, sought)
        self._last_look, self._holds_subjects = sought, True
        held = (sought[0], "") if writer.looks_widely else sought
        if not session.looks.take(held, self):
            raise self._wait(held, lambda _: session.looks.is_free(held))
        state, author, triggers = session.replica.state, writer.author, self._triggers
        if not unchanged(state) or looks.is_reserved(state, sought, author, triggers):
            raise self._wait(
                (sought, triggers), lambda now: not looks.is_reserved(now, sought, author, triggers)
            )
        left = None if self._looked else looks.inherited(state, sought)
        if self._grouped:
            if set(self._looked or ()) != {sought}:  # The same look again keeps what it borrowed.
                self._borrowed = left
        elif left:
            if self._given_key not in ("", left.idempotency_key):
                # It already holds another key, so it has to start again with this one.
                writer.adopted[triggers[0]] = left.idempotency_key
                raise self._wait((sought, triggers), lambda _: True)
            self._effect_scope, self._adopted_key = left.scope, left.idempotency_key
        self._looked = {**(self._looked or {}), sought: unchanged}
