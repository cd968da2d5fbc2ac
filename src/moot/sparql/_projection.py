"""The board as N-Triples, kept current at the cost of what has changed."""

import asyncio
import json
from collections.abc import Iterator, Sequence
from datetime import datetime

from moot import BadInput, Board, Entry, Fact, View
from moot.coordination import AgentInfo, TaskGraph, TaskInfo, agents
from moot.sparql._terms import A, fields, iri, literal, type_iri
from moot.sparql._triple import Triple, line
from moot.types import FactType, Lookup, Status

_STEP = 200
_TRIPLE = "moot.sparql.Triple"
_LOCK = "moot.coordination.Lock"
_SHOWN_OTHERWISE = {"moot.Presence", "moot.coordination.AgentStatus", "moot.coordination.Task"}
_UNANNOUNCED = ("again", "revoke", "archive")
"""Operations that alter an entry's finders, grounds or presence without being a `Change`."""

_DERIVED, _ATTRIBUTED = iri("prov", "wasDerivedFrom"), iri("prov", "wasAttributedTo")
_GENERATED = iri("prov", "generatedAtTime")

Subject = tuple[str, str]
"""A prefix, and an id."""


class Projection:
    def __init__(self, board: Board) -> None:
        self._board, self._view = board, board.view()
        self._tasks = TaskGraph(self._view)
        self._agents: set[str] = set()
        self._with_reads = False
        self._stale = self._everything(self._view)
        self.text: dict[Subject, bytes] = {}
        self.before: dict[Subject, bytes] = {}
        """What has been superseded since the reader last cleared this."""

    def add_reads(self) -> None:
        """From now on, show what was read. Working that out repeats each source's scans."""
        if not self._with_reads:
            self._with_reads = True
            self._stale |= self._everything(self._view)

    async def advance(self) -> None:
        """Catch up with this process's view. If it is cancelled, the next call carries on."""
        board, view = self._board, self._board.view()
        present = agents(view)
        beats = await asyncio.gather(*(board.last_beat(agent.presence) for agent in present))
        self._stale |= await self._changed(view)
        self._stale.update(("task", id) for id in self._tasks.update(view))
        self._view = view
        for id in self._agents.difference(agent.id for agent in present):
            self._set(("agent", id), "")
        self._agents = {agent.id for agent in present}
        for agent, beat in zip(present, beats, strict=True):
            self._set(("agent", agent.id), "".join(_agent(agent, beat)))
        types = view.types() if self._stale else {}
        while self._stale:
            subject = self._stale.pop()
            self._set(subject, self._render(subject, types))
            if self._with_reads or not len(self._stale) % _STEP:
                await asyncio.sleep(0)  # Let heartbeats through.

    def _everything(self, view: View) -> set[Subject]:
        every = view.page(Fact, limit=None, history=True)
        entries = {
            ("entry", one.id) for one in every if one.status in (Status.LIVE, Status.OUTDATED)
        }
        return entries.union(("task", id) for id in self._tasks)

    async def _changed(self, view: View) -> set[Subject]:
        after = self._view.position
        changes = view.changes(after)
        if changes is None:
            return self._everything(view).union(one for one in self.text if one[0] == "entry")
        ids = {change.entry.id for change in changes}
        commits = (
            await self._board.log(after, view.position - after) if view.position > after else []
        )
        for op in (op for commit in commits for op in commit.ops if op["op"] in _UNANNOUNCED):
            ids.update(op.get("ids") or [op["id"]])
        return {("entry", id) for id in ids}

    def _set(self, subject: Subject, text: str) -> None:
        old, new = self.text.pop(subject, b""), text.encode()
        if new:
            self.text[subject] = new
        if old != new:
            self.before.setdefault(subject, old)

    def _render(self, subject: Subject, types: dict[str, FactType]) -> str:
        prefix, id = subject
        if prefix == "task":
            return "".join(_task(self._tasks[id])) if id in self._tasks else ""
        entry = self._view.entry(id)
        if entry is None:
            return "".join(_outdated(self._view, id))
        kind = types[entry.type]
        if entry.type == _TRIPLE:
            return line(Triple.model_validate(entry.data))
        if not _SHOWN_OTHERWISE.isdisjoint((kind.name, *kind.bases)):
            return ""
        reads = self._view.why(id).reads if self._with_reads else ()
        return "".join([*_entry(self._view, entry, kind), *_reads(id, reads)])


def _entry(view: View, entry: Entry[Fact], kind: FactType) -> Iterator[str]:
    subject, ways = iri("entry", entry.id), view.why(entry.id).justifications
    supports = [iri("entry", id) for way in ways for id in way.supports]
    statements = [
        *((A, type_iri(name)) for name in (kind.name, *kind.bases)),
        (iri("meta", "id"), literal(entry.id)),
        (iri("meta", "seq"), literal(entry.seq)),
        (iri("meta", "author"), literal(entry.author)),
        (_GENERATED, _time(entry.posted_at)),
        *((_ATTRIBUTED, iri("agent", finder)) for finder in entry.finders),
        *((_DERIVED, iri("entry", id)) for way in ways for id in way.because),
        *((link, one) for one in supports for link in (_DERIVED, iri("meta", "supportedBy"))),
    ]
    yield from _lines(subject, statements)
    extra = {"fence": entry.position} if entry.type == _LOCK else {}
    yield from fields(subject, entry.data | extra, kind.schema)


def _outdated(view: View, id: str) -> Iterator[str]:
    """An outdated result has neither its type nor its fields, so no query takes it for live."""
    try:
        entry = view.why(id).entry
    except BadInput:  # It has gone to the archive.
        return
    if entry and entry.status is Status.OUTDATED:
        statements = [
            (A, iri("meta", "Outdated")),
            (iri("meta", "type"), type_iri(entry.type)),
            (iri("meta", "id"), literal(id)),
            (iri("meta", "author"), literal(entry.author)),
        ]
        yield from _lines(iri("entry", id), statements)


def _reads(id: str, reads: Sequence[Lookup]) -> Iterator[str]:
    for number, read in enumerate(reads):
        subject = iri("entry", f"{id}-read-{number}")
        statements = [
            (iri("meta", "call"), literal(read.call)),
            (iri("meta", "type"), type_iri(read.type)),
            (iri("meta", "arguments"), literal(json.dumps(read.arguments, ensure_ascii=False))),
            (iri("meta", "position"), literal(read.position)),
            (iri("meta", "absent"), literal(read.absent)),
            *((iri("meta", "gave"), iri("entry", one)) for one in read.entries),
        ]
        yield from _lines(iri("entry", id), [(iri("meta", "read"), subject)])
        yield from _lines(subject, statements)


def _agent(agent: AgentInfo, beat: datetime | None) -> Iterator[str]:
    subject = iri("agent", agent.id)
    statements = [
        (A, type_iri("AgentStatus")),
        (iri("meta", "entry"), iri("entry", agent.entry)),
        (iri("prop", "started_at"), _time(agent.started_at)),
        (iri("prop", "last_heartbeat"), _time(beat or agent.started_at)),
        *((iri("prop", "task"), iri("task", id)) for id in [agent.task] if id),
        *((iri("prop", "holds"), iri("entry", lock.entry)) for lock in agent.locks),
        *((iri("prop", "waits_for"), iri("entry", one.entry)) for one in agent.waiting_for),
    ]
    yield from _lines(subject, statements)
    yield from _plain(subject, agent, "id", "role", "status", "current_operation")


def _task(task: TaskInfo) -> Iterator[str]:
    subject = iri("task", task.id)
    statements = [
        (A, type_iri("Task")),
        (iri("meta", "entry"), iri("entry", task.entry)),
        *((iri("prop", "agent"), iri("agent", id)) for id in [task.agent] if id),
        *((iri("prop", "parent"), iri("task", id)) for id in [task.parent] if id),
        *((iri("prop", "depends_on"), iri("task", id)) for id in task.depends_on),
    ]
    yield from _lines(subject, statements)
    names = ("id", "title", "status", "role", "priority", "payload", "result", "reason")
    yield from _plain(subject, task, *names)


def _plain(subject: str, info: object, *names: str) -> Iterator[str]:
    values = {name: getattr(info, name) for name in names}
    return fields(subject, {name: value for name, value in values.items() if value != ""}, {})


def _lines(subject: str, statements: list[tuple[str, str]]) -> Iterator[str]:
    return (f"{subject} {predicate} {value} .\n" for predicate, value in statements)


def _time(moment: datetime) -> str:
    return literal(moment.isoformat(), "dateTime")
