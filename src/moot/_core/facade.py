"""The board, as its users hold it."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Mapping
from contextlib import AbstractAsyncContextManager, AsyncExitStack, suppress
from datetime import datetime
from os import PathLike
from pathlib import Path
from typing import Any, Self, TypeVar, cast, overload

from moot._core.board import copies, corrections, history, presence, standby, writing
from moot._core.board.feed import Closed, Progress
from moot._core.board.log import Log
from moot._core.board.replica import TRUSTED_FOR, Replica
from moot._core.board.session import Session, Tracer
from moot._core.board.turn import Turn
from moot._core.board.writer import Writer
from moot._core.catalog.catalog import no_such_board
from moot._core.catalog.summary import Summarizer
from moot._core.errors import NoSuchBoard, StoreError
from moot._core.explain import diagnosis
from moot._core.explain.diff import Difference, diff
from moot._core.explain.impact import Impact, correct
from moot._core.model import codec
from moot._core.model.builtin import RUNTIME
from moot._core.model.fact import Fact, rules_of
from moot._core.model.receipt import Receipt
from moot._core.reasoning import answers, decisions
from moot._core.reasoning.arbiter import CONFLICT
from moot._core.reasoning.duties import ReasoningDuties
from moot._core.scheduler import worker
from moot._core.scheduler.archive import archive
from moot._core.scheduler.drivers import Control, Eager
from moot._core.scheduler.duties import Until
from moot._core.scheduler.result import Result
from moot._core.scheduler.runner import Plan
from moot._core.sources.limits import Limits
from moot._core.sources.source import Source
from moot._core.sources.team import assemble
from moot._core.state.change import Change
from moot._core.state.draft import Draft, check_text, ids_of, storable
from moot._core.state.view import View
from moot._core.state.why import Why
from moot._core.stores.registry import PRIVATE_MEMORY, Location, opened, resolve

F = TypeVar("F", bound=Fact)
T = TypeVar("T")


class Board:
    """One ordered, durable log of facts, and this process's live view of it.

    `url` is a SQLite file's path, a store's URL, or a `Store`. With `create=False` the board must
    exist. With `keep`, runs and workers archive inactive entries beyond about that many. `clock`
    gives seconds since 1970, and `tracer` wraps each run, activation and commit.
    """

    def __init__(
        self,
        url: Location = PRIVATE_MEMORY,
        name: str = "default",
        *,
        create: bool = True,
        keep: int | None = None,
        clock: Callable[[], float] = time.time,
        tracer: Tracer | None = None,
    ) -> None:
        self._target, self._private = resolve(url), url == PRIVATE_MEMORY
        self._name = check_text(name, "A board's name")
        if keep is not None and keep < 1:
            raise ValueError(f"keep is a number of entries, 1 or more, not {keep!r}.")
        self._create, self._keep, self._clock, self._tracer = create, keep, clock, tracer
        self._resumes = False
        """Set by `work_all` when it wakes this board."""
        self._opened: Session | None = None
        self._exits: AsyncExitStack | None = None

    @property
    def name(self) -> str:
        """Its name within its store."""
        return self._name

    @property
    def location(self) -> Location:
        """Where the board is kept, in a form that `Board` and `Catalog` take."""
        return self._target

    def __repr__(self) -> str:
        return f"<Board {self._name!r}, {'open' if self._exits else 'closed'}>"

    async def __aenter__(self) -> Self:
        if self._exits:
            raise RuntimeError("This board is open already. Share it, or make another Board.")
        async with AsyncExitStack() as stack:
            store = await stack.enter_async_context(opened(self._target, create=self._create))
            replica = Replica(Log(store, self._name), self._clock)
            earlier = self._opened and self._opened.replica
            await replica.load(earlier if earlier and isinstance(earlier.failure, Closed) else None)
            if not self._create and not replica.head:
                raise await no_such_board(store, self._name)
            address = self._target if isinstance(self._target, str | Path) else None
            session = self._opened = Session(replica, self._tracer, self._keep, address)
            stack.push_async_callback(_close, session)
            if not self._private:
                stack.push_async_callback(session.feeds.share().close)
                stack.push_async_callback(Summarizer(replica).close)
                stack.push_async_callback(_stop, asyncio.create_task(replica.follow()))
            stack.push_async_callback(presence.Lookout(session).close)
            self._exits = stack.pop_all()
        return self

    async def __aexit__(self, *_: object) -> None:
        exits, self._exits = self._exits, None
        if exits:
            await exits.aclose()

    def __enter__(self) -> None:
        raise TypeError("Write `async with Board(...)`, or use moot.BlockingBoard in plain code.")

    def __exit__(self, *_: object) -> None: ...

    @property
    def _replica(self) -> Replica:
        """What has been read stays readable after the board closes."""
        if self._opened is None:
            raise Closed("The board is not open. Write `async with Board(...) as board:`.")
        replica = self._opened.replica
        if replica.failure and not isinstance(replica.failure, Closed):
            raise replica.failure
        return replica

    @property
    def _session(self) -> Session:
        if failure := self._replica.failure:
            raise Closed(*failure.args)
        session = cast(Session, self._opened)
        if not session.on_loop():
            raise RuntimeError("A Board belongs to one thread. Use moot.BlockingBoard in threads.")
        return session

    # Writing.

    async def post(
        self,
        fact: Fact,
        *,
        author: str = "user",
        because: Iterable[str] = (),
        replaces: str | None = None,
        idempotency_key: str | None = None,
    ) -> Receipt:
        """Commit a fact. To replace a keyed entry, pass the id of the version that you read."""
        receipts = await writing.post(
            self._session,
            [fact],
            author,
            because,
            replaces=replaces,
            idempotency_key=idempotency_key,
        )
        return receipts[0]

    async def post_many(
        self, facts: Iterable[Fact], *, author: str = "user", because: Iterable[str] = ()
    ) -> list[Receipt]:
        """Commit facts together. Each is accepted or refused by itself."""
        if isinstance(facts, Fact):
            raise TypeError("post_many takes several facts. For one, use post.")
        return await writing.post(self._session, facts, author, because)

    async def transact(
        self,
        fn: Callable[[Turn[Any]], Awaitable[T] | T],
        *,
        author: str = "user",
        strict: bool = False,
        person: bool | None = None,
    ) -> T:
        """Run `fn(turn)` and commit its writes, running it again if what it read has changed.

        Its retractions are a person's if `person` is set, or by default if the author is "user".
        """
        writer = Writer(check_text(author, "An author"), strict=strict, permit=writing.Unreserved())
        writer.is_person = author == corrections.USER if person is None else person
        writer.check_retraction = ReasoningDuties.check_retraction
        return await writing.transact(self._session, fn, writer)

    async def declare(self, *kinds: type[Fact]) -> None:
        """Record types before any is posted, so that programs without the classes can post them."""
        session = self._session
        for kind in kinds:
            rules_of(kind)
            session.replica.classes.use(kind)
        await session.commit(Draft(RUNTIME, ops=[codec.declaration(kind) for kind in kinds]))

    async def retract(
        self,
        id: str,
        reason: str = "",
        *,
        author: str = "user",
        person: bool | None = None,
        dry_run: bool = False,
    ) -> Impact:
        """Reject an entry, and withdraw or outdate what rested on it.

        Only a person's retraction can close an escalation. Unless `person` says, any author counts
        as one except a source, and whoever posted the entry or what rests on it.
        """
        plan = corrections.retraction(_id(id), storable(reason), author, person)
        return await correct(self._session, plan, author, dry_run=dry_run)

    async def restore(self, id: str, *, author: str = "user", dry_run: bool = False) -> Impact:
        """Undo a retraction. An answer or a decision can be restored by whoever gave it."""
        plan = corrections.restoration(_id(id), author)
        return await correct(self._session, plan, author, dry_run=dry_run)

    async def rollback(
        self,
        *,
        source: str | None = None,
        region: type[Fact] | str | None = None,
        position: int | None = None,
        reason: str = "rolled back",
        author: str = "user",
        dry_run: bool = False,
    ) -> Impact:
        """Retract the entries of a source, a region or a commit: those that match all given."""
        name = region if region is None or isinstance(region, str) else rules_of(region).name
        plan = corrections.rollback(source, name, position, storable(reason), author)
        return await correct(self._session, plan, author, dry_run=dry_run)

    async def redo(
        self, source: str | Source, *, author: str = "user", dry_run: bool = False
    ) -> Impact:
        """Mark all that a source has handled to be done again at the next run, by its code then.

        A result that comes out equal changes nothing. No `once` call, lasting fact or retraction
        is repeated.
        """
        return await correct(
            self._session, corrections.redo(_name(source)), author, dry_run=dry_run
        )

    async def retry(self, source: str | Source, *, author: str = "user") -> int:
        """Give a source's parked triggers new attempts, and return how many there were."""
        await self.refresh()
        parked = len(corrections.history_of(self._replica.state, _name(source)).trace.parked)
        await correct(self._session, corrections.retry(_name(source)), author, dry_run=False)
        return parked

    async def answer(
        self,
        question: str,
        choice: str = "",
        *,
        by: str = "user",
        note: str = "",
        values: Mapping[str, Any] | None = None,
    ) -> Receipt:
        """Answer one of `questions(view)`. Refused if it is answered, or its grounds changed.

        `values` fill in the question's form. Short of a quorum, this records a vote.
        """
        check_text(by, "The name of whoever answers")
        if _id(question).startswith(CONFLICT):
            return await decisions.settle_conflict(self._session, question, choice, by, note)
        return await answers.answer(self._session, question, choice, by, note, values)

    async def decide(
        self, about: str, verdict: str, *, by: str = "user", note: str = "", seen: int | None = None
    ) -> Receipt:
        """Settle a subject as a human. If its grounds change later, it goes back to a human.

        `seen` is the position of the view that the person looked at. The decision is then refused
        if the subject has changed since.
        """
        check_text(by, "The name of whoever decides")
        return await decisions.decide(self._session, about, verdict, by, note, seen)

    # Reading.

    def view(self) -> View:
        """Take a snapshot of all that this process has read or written."""
        return self._replica.view()

    async def refresh(self) -> View:
        """Take a snapshot that holds every commit acknowledged so far, by any process."""
        await self._session.replica.catch_up()
        return self.view()

    async def view_at(self, position: int) -> View:
        """Give the board as it was after a number of commits."""
        return await history.view_at(self._session.replica, position)

    async def why(self, id: str) -> Why:
        """Give the tree of an entry's grounds, reaching into the archive where it must."""
        return await history.why(self._session.replica, _id(id))

    async def diff(
        self, before: "int | Board", after: "int | Board | None" = None
    ) -> list[Difference]:
        """Do as `moot.diff` does for two positions of this board, or boards such as its forks.

        `after` is this board as it is now, unless given. It reads the archive where it must.
        """
        views = []
        for one in (before, self if after is None else after):
            board, at = (
                (one, (await one.refresh()).position) if isinstance(one, Board) else (self, one)
            )
            views.append(await history.whole_view_at(board._session.replica, at))
        return diff(*views)

    async def log(self, after: int = 0, limit: int = 100) -> list[history.LogEntry]:
        """Give the commits that follow a position."""
        return await history.read(self._session.replica, after, limit)

    @overload
    def watch(self, *, after: int | None = None) -> AsyncIterator[Change[Fact] | Progress]: ...
    @overload
    def watch(self, *kinds: type[F], after: int | None = None) -> AsyncIterator[Change[F]]: ...
    def watch(self, *kinds: type[Fact], after: int | None = None) -> AsyncIterator[Any]:
        """Stream the changes after a position, by default the present one, until the board closes.

        With no types it streams all of them, and what sources `emit` in any process.
        """
        session = self._session
        start = session.replica.state.position if after is None else max(after, 0)
        return session.feeds.open(kinds, start)

    def diagnose(self) -> diagnosis.Diagnosis:
        """Say how the sources have fared on this board, and what is likely wrong."""
        return diagnosis.diagnose(self._replica.state)

    def why_not(self, source: str | Source) -> diagnosis.WhyNot:
        """Say why a source is not acting."""
        return diagnosis.why_not(self._replica.state, _name(source))

    # Running.

    async def run(
        self,
        *sources: Source,
        control: Control | None = None,
        limits: Limits | None = None,
        deps: Any = None,
        until: Until | None = None,
        stop: asyncio.Event | None = None,
    ) -> Result:
        """Let sources act until none has work, a limit is reached, or `until` is met.

        Setting `stop` lets the activations that are under way finish, and starts no more.
        """
        _expect(control, Control, "control is Eager(), Rounds() or RoundRobin()")
        plan = Plan(
            assemble(sources), _limits(limits, Limits()), ReasoningDuties, deps, until, stop
        )
        return await worker.run(self._session, plan, control or Eager())

    async def work(
        self,
        *sources: Source,
        control: Eager | None = None,
        limits: Limits | None = None,
        deps: Any = None,
        stop: asyncio.Event | None = None,
        timeout: float = 30.0,
        slots: asyncio.Semaphore | None = None,
    ) -> Result:
        """Share the sources' triggers with other workers, until cancelled or `stop` is set.

        A worker that is silent for `timeout` seconds loses its claims. Budgets and limits count
        what all workers have used in the life of the board. Each activation holds one of `slots`,
        which bounds the work on several boards together.
        """
        _expect(control, Eager, "Workers share no rounds, so their control is Eager()")
        limits = _limits(limits, Limits(activations=None))
        plan = Plan(
            assemble(sources), limits, ReasoningDuties, deps, None, stop, slots, self._resumes
        )
        return await worker.work(self._session, plan, control or Eager(), timeout)

    async def quiet(self, timeout: float | None = None) -> None:
        """Wait until the workers have dealt with all on the board, or raise TimeoutError."""
        async with asyncio.timeout(timeout):
            await worker.quiet(self._session)

    def presence(
        self, name: str, timeout: float = 30.0
    ) -> AbstractAsyncContextManager[presence.Lease]:
        """Keep a `Presence` alive with heartbeats. Once it expires, `name` can commit nothing."""
        return standby.attend(self._session, name, timeout)

    async def last_beat(self, presence_id: str) -> datetime | None:
        """Give the time of a presence's last heartbeat, by its holder's clock."""
        return await presence.last_beat(self._session, presence_id)

    # Keeping.

    async def archive(self, keep: int = 0) -> int:
        """Move inactive entries, but for the newest `keep`, out of memory. Says how many moved."""
        return await archive(self._session, keep, ReasoningDuties.needed)

    async def compact(self) -> None:
        """Archive what is no longer live, write a checkpoint, and compress the older log."""
        session = self._session
        await archive(session, None, ReasoningDuties.needed)
        await session.replica.save(fresh=True)
        await session.replica.log.trim(session.replica.head)

    async def fork(
        self, name: str, *, at: int | None = None, url: Location | None = None
    ) -> "Board":
        """Copy the history up to a position into a new board, and give that, not yet opened."""
        fork = Board(self._target if url is None else url, name, clock=self._clock)
        await copies.fork(self._session.replica, at, fork._target, name)
        return fork

    async def export(self, path: str | PathLike[str]) -> None:
        """Write the whole history as JSON Lines. The file appears only once it is complete."""
        await copies.export(self._session.replica, Path(path))

    async def load(self, path: str | PathLike[str]) -> None:
        """Fill this board, which must be empty, from an export: all of it, or none."""
        await copies.load(self._session.replica, Path(path))

    @staticmethod
    async def names(url: Location) -> list[str]:
        """List the boards in a store."""
        async with opened(resolve(url), create=False) as store:
            return await store.boards()

    @staticmethod
    async def drop(url: Location, name: str) -> None:
        """Delete a board with its history, for good."""
        async with opened(resolve(url), create=False) as store:
            existed = await store.head(check_text(name, "A board's name"))
            await store.drop(name)  # Even with no records, an interrupted job may have left values.
            if not existed:
                raise NoSuchBoard(f"The store has no board called {name!r}.")
        # Until then, a process that has it open could append to a new board of the same name.
        await asyncio.sleep(TRUSTED_FOR)


def _id(value: str) -> str:
    return ids_of([value], "id")[0]


def _name(source: str | Source) -> str:
    return source if isinstance(source, str) else source.name or type(source).__name__


def _expect(value: object, kind: type, message: str) -> None:
    if value is not None and not isinstance(value, kind):
        raise TypeError(f"{message}, not {value!r}.")


def _limits(limits: Limits | None, default: Limits) -> Limits:
    _expect(limits, Limits, "limits is Limits(rounds=, activations=, seconds=, tokens=, usd=)")
    return limits or default


async def _stop(task: asyncio.Task[None]) -> None:
    task.cancel()
    await asyncio.wait([task])


async def _close(session: Session) -> None:
    try:
        if session.committer.deferred and not session.replica.failure:
            with suppress(StoreError):
                await session.commit(Draft(RUNTIME))
        await session.committer.close()
    finally:
        session.replica.fail(Closed("The board has been closed."), quietly=True)
