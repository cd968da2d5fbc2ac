"""This process's copy of a board, kept in step with the log."""

import asyncio
import logging
import time
from collections.abc import Callable, Sequence
from contextlib import suppress

from msgspec import MsgspecError, Raw, Struct, json

from moot._core.board.log import Log
from moot._core.errors import BadInput, BoardGone, DataLoss, MootError, StoreUnavailable
from moot._core.model.classes import Classes
from moot._core.model.records import Record
from moot._core.state import checkpoint
from moot._core.state.fold import fold
from moot._core.state.graph import Event, NeedsArchive
from moot._core.state.state import State
from moot._core.state.view import View

logger = logging.getLogger("moot.board")

_CHECKPOINT = "checkpoint/2"
"""The number is the checkpoint's own format. One that is not found is rebuilt from the log."""

TRUSTED_FOR = 0.1

_IDLE_POLL = 5.0
_BUSY_STREAK, _BUSY_NAP = 3, 0.01


class _Saved(Struct):
    head: int
    record: str
    state: Raw
    first: str = ""


class Replica:
    def __init__(self, log: Log, clock: Callable[[], float]) -> None:
        self.log, self._clock = log, clock
        self.classes = Classes()
        self.state = State()
        self.head = 0
        """The store position of the last record folded."""
        self.last_id = ""
        self.checkpointed = 0
        """The head at the last checkpoint that this process read or wrote."""
        self._first_id = ""
        """Tells this board from a later one of the same name."""
        self._replacements = log.store._replacements
        self.failure: BaseException | None = None
        self.listeners: list[Callable[[Sequence[Event]], None]] = []
        """Called after each record, and with no events when the board fails or closes."""
        self.folding = asyncio.Lock()
        """Held while the state may be half rebuilt."""
        self.rebuilding = False
        """A commit is half folded, and the log is being read again. Nobody may use the state."""
        self.own_streak = 0
        """How many records in a row this process has written."""
        self.committing = False
        self.racing = 0
        """For so many more naps the follower polls, as the committer reads after each lost race."""
        self._confirmed = 0.0
        self._unsaved: bytes | None = None

    def now(self) -> int:
        return int(self._clock() * 1_000_000)

    def view(self) -> View:
        return View(self.state, self.state.position, self.classes, self.now())

    async def load(self, earlier: "Replica | None" = None) -> None:
        """Start from a closed replica of the board, or else its checkpoint, and fold the rest."""
        if earlier and earlier.head and await self.log.id_at(earlier.head) == earlier.last_id:
            self.state, self.classes = earlier.state, earlier.classes
            self.head, self.last_id = earlier.head, earlier.last_id
            self.checkpointed, self._first_id = earlier.checkpointed, earlier._first_id
        elif data := await self.log.get_large(_CHECKPOINT):
            try:
                saved = json.decode(data, type=_Saved)
                if await self.log.id_at(saved.head) == saved.record:
                    self.state = checkpoint.load(saved.state)
                    self.head, self.last_id = saved.head, saved.record
                    self.checkpointed = saved.head
                    self._first_id = saved.first or await self.log.id_at(1) or ""
            except (MsgspecError, LookupError):
                logger.warning("The checkpoint of %r is damaged; reading the log.", self.log.name)
        await self._fold_the_rest()

    async def catch_up(self) -> None:
        """Fold all that the store holds, and make sure that it is still the same board."""
        head = self.head
        await self._fold_the_rest()
        if self.head == head:
            await self.verify()

    async def _fold_the_rest(self) -> None:
        async with self.folding:
            async for position, record in self.log.records(self.head):
                await self._fold(position, record)
            self._evict()

    async def absorb(self, records: Sequence[tuple[int, Record]]) -> None:
        """Fold those of some records that are new."""
        await self.folding.acquire()
        try:
            for position, record in records:
                if position > self.head:
                    await self._fold(position, record)
            if self.state.evictable:
                self._evict()
        finally:
            self.folding.release()

    async def _fold(self, position: int, record: Record) -> None:
        if self.failure:
            raise self.failure
        if record.parent != self.last_id or record.after != self.state.position:
            await self.verify()
            raise self.fail(self.log.broken(position, self.state.position))
        events: list[Event] = []
        try:
            for commit in record.commits:
                try:
                    events += fold(self.state, commit)
                except NeedsArchive:
                    self.rebuilding = True
                    self.state = await self._replay_patiently()
                    events += fold(self.state, commit)
        except (BadInput, LookupError, ValueError) as error:
            raise self.fail(self.log.damaged(position, error, record.after)) from error
        except BaseException as error:
            self.fail(MootError(f"The board was interrupted while rebuilding ({error!r}). Reopen."))
            raise
        self.head, self.last_id, self.rebuilding = position, record.id, False
        if position == 1:
            self._first_id = record.id
        self.own_streak, self._confirmed = 0, time.monotonic()
        for listener in self.listeners:
            listener(events)

    async def _replay_patiently(self) -> State:
        """The state is unusable until this succeeds, so wait out an outage."""
        while True:
            with suppress(StoreUnavailable):
                return await self.replay(self.state.position)
            await asyncio.sleep(1)

    async def replay(self, position: int) -> State:
        """Fold the log afresh up to a position, keeping archived entries in memory."""
        state = State()
        if position:
            async for _, commit in self.log.commits():
                fold(state, commit)
                if state.position == position:
                    break
                if not state.position % 1000:
                    await asyncio.sleep(0)  # Let heartbeats through.
        if state.position < position:
            await self.verify()
            raise self.lost(f"it holds {state.position} commits, and {position} were read")
        state.evictable, state.resident = False, self.state.resident
        return state

    async def thaw(self) -> None:
        """Bring the archive back into memory, where it stays until more is archived."""
        async with self.folding:
            if self.state.horizon:
                self.state = await self.replay(self.state.position)

    def _evict(self) -> None:
        if self.state.evictable:
            saved = self._saved()
            self.state, self._unsaved = checkpoint.load(saved.state), json.encode(saved)

    def _saved(self) -> _Saved:
        state = checkpoint.save(self.state)
        self.checkpointed = self.head
        return _Saved(self.head, self.last_id, state, self._first_id)

    async def save(self, *, fresh: bool = False) -> None:
        """Store the checkpoint made when entries were last archived, or else a fresh one."""
        if fresh and self.head:
            async with self.folding:
                self._unsaved = json.encode(self._saved())
        if data := self._unsaved:
            self._unsaved = None
            await self.log.put_large(_CHECKPOINT, data)

    async def verify(self) -> None:
        """Check that the store still holds the last record that was read from it."""
        head, last_id = self.head, self.last_id
        asked, replacements = time.monotonic(), self.log.store._replacements
        if head and await self.log.id_at(head) != last_id:
            replaced = self.log.store._replacements != self._replacements
            if replaced or await self.log.id_at(1) != self._first_id:
                gone = BoardGone(
                    f"The board {self.log.name!r} is gone: it was dropped or replaced while it was "
                    "open. If nobody did that, the store has lost it: check its persistence."
                )
                raise self.fail(gone, quietly=True)
            raise self.lost(f"record {head} has gone or changed")
        self._confirmed, self._replacements = asked, replacements

    def in_doubt(self) -> bool:
        """Say whether the store has had time to lose its tail and grow another as long.

        An append names only a position, so it would then land on a parent that is gone.
        """
        replaced = self.log.store._replacements != self._replacements
        return replaced or time.monotonic() - self._confirmed > TRUSTED_FOR

    async def follow(self) -> None:
        """Fold other processes' records as they come, until cancelled or the board fails."""
        pause, doubtful = 0.05, False
        while not self.failure:
            try:
                if self.racing:
                    self.racing, head = self.racing - 1, self.head
                    await asyncio.sleep(_BUSY_NAP)
                    if self.head == head and not self.committing:
                        await self.absorb(await self.log.read(head))
                    continue
                if self.own_streak >= _BUSY_STREAK:
                    # A busy writer hears of others by losing a race. Spare it its own echoes.
                    self.own_streak = _BUSY_STREAK - 1
                    await asyncio.sleep(_BUSY_NAP)
                    continue
                head = self.head
                if not doubtful:
                    await self.log.store.wait(self.log.name, head, _IDLE_POLL)
                    if self.head != head:
                        continue
                if not doubtful and (records := await self.log.read(head)):
                    await self.absorb(records)
                else:
                    await self.verify()
                pause, doubtful = 0.05, False
            except StoreUnavailable as error:
                logger.log(logging.DEBUG if doubtful else logging.WARNING, "%s Retrying.", error)
                await asyncio.sleep(pause)
                pause, doubtful = min(pause * 2, 2.0), True
            except Exception as error:
                self.fail(error)

    def lost(self, sign: str) -> BaseException:
        return self.fail(
            DataLoss(
                f"The store has lost acknowledged data of the board {self.log.name!r}: {sign}. "
                "Check its persistence settings. Reopen the board to go on from what remains."
            )
        )

    def fail(self, error: BaseException, *, quietly: bool = False) -> BaseException:
        """Stop for good: every later use raises this."""
        if self.failure is None:
            self.failure = error
            if not quietly and self.listeners:
                logger.error("%s", error)
            for listener in list(self.listeners):
                listener(())
        return error
