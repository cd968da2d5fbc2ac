"""SPARQL on a board."""

import asyncio
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Self

from moot import BadInput, Board, Turn
from moot._extras import needs_extra
from moot.sparql._child import Caps, Child, OverLimit
from moot.sparql._projection import Projection
from moot.sparql._results import Results
from moot.sparql._triple import Triple, is_own

MAX_TEXT = 1_000_000

_NAMES_READS = re.compile(r"meta[:/](read|gave|call|arguments|position|absent)\b|:read\b")
_BATCH = 5000
_SLACK = 16 * 2**20

Check = Callable[[list[str]], None]
"""Is given the ids of the entries that an update would retract, and raises to refuse it."""


@dataclass(frozen=True, slots=True)
class Updated:
    """How many triples an update changed."""

    added: int
    removed: int


class Graph:
    """A board as RDF: built at the first query, and brought up to date before each one.

    An async context manager. Queries run one at a time in a child process, which is killed when
    one takes over `timeout` seconds or is cancelled. A result over `max_rows` is an error.
    """

    def __init__(self, board: Board, *, timeout: float = 30.0, max_rows: int = 1_000_000) -> None:
        with needs_extra("sparql"):
            import pyoxigraph  # noqa: F401
        if not (0 < timeout <= 1_000_000 and 0 < max_rows < 2**40):
            raise BadInput(f"The limits must be above 0 and finite: {timeout=}, {max_rows=}.")
        self._board, self._caps = board, Caps(timeout, max_rows)
        self._projection: Projection | None = None
        self._child: Child | None = None
        self._held = self._garbage = 0
        self._busy = asyncio.Lock()
        self._open = False

    async def __aenter__(self) -> Self:
        self._open = True
        return self

    async def __aexit__(self, *_: object) -> None:
        self._open = False
        if self._child:
            await self._child.close()

    async def query(self, text: str) -> Results:
        """Run SELECT, ASK, CONSTRUCT or DESCRIBE on all that has been committed so far."""
        await self._board.refresh()
        return Results(*await self._run("query", text))

    async def update(self, text: str, *, author: str = "user") -> Updated:
        """Run a SPARQL Update as one commit, or refuse it if it would change Moot's own triples."""
        return await self._update(text, author, lambda _: None)

    async def _update(
        self, text: str, author: str, check: Check, person: bool | None = None
    ) -> Updated:

        async def apply(turn: Turn[Any]) -> Updated:
            *found, reads = await self._run("update", text)
            if reads:
                turn.count(Triple)  # It runs again if another update gets in first.
            added, removed = (
                [Triple(subject=s, predicate=p, object=o) for s, p, o in terms] for terms in found
            )
            return _write(turn, added, removed, check)

        await self._board.refresh()
        return await self._board.transact(apply, author=author, person=person)

    async def _run(self, call: str, text: str) -> Any:
        if len(text) > MAX_TEXT:
            raise OverLimit(f"SPARQL may have {MAX_TEXT:,} characters, and this has {len(text):,}.")
        try:
            text.encode()
        except UnicodeEncodeError as error:
            raise BadInput(f"Character {error.start + 1} is not valid Unicode.") from error
        async with self._busy:
            if not self._open:
                raise RuntimeError("Write `async with Graph(board) as graph:` before using it.")
            return await (await self._current(text)).call(call, text=text)

    async def _current(self, text: str) -> Child:
        projection = self._projection = self._projection or Projection(self._board)
        if _NAMES_READS.search(text):
            projection.add_reads()
        await projection.advance()
        # Oxigraph keeps in memory what has been removed, so a busy board needs a fresh start.
        if not (self._child and self._child.alive) or self._garbage > self._held + _SLACK:
            if self._child:
                await self._child.close()
            self._child = await Child.start(self._caps)
            self._held = self._garbage = 0
            projection.before = dict.fromkeys(projection.text, b"")
        before, projection.before = list(projection.before.items()), {}
        # All removals go first, since a triple that was deleted may be back under a new entry.
        for old in _batches([old for _, old in before if old]):
            await self._child.call("change", remove=b"".join(old), add=b"", add_blank=b"")
            self._garbage += (size := sum(map(len, old)))
            self._held -= size
        for new in _batches([projection.text.get(subject, b"") for subject, _ in before]):
            plain = b"".join(text for text in new if b"_:" not in text)
            blank = b"".join(text for text in new if b"_:" in text)
            await self._child.call("change", remove=b"", add=plain, add_blank=blank)
            self._held += len(plain) + len(blank)
        return self._child


def _batches(texts: list[bytes]) -> Iterable[list[bytes]]:
    return (texts[start : start + _BATCH] for start in range(0, len(texts), _BATCH))


def _write(turn: Turn[Any], added: list[Triple], removed: list[Triple], check: Check) -> Updated:
    for triple in filter(is_own, [*added, *removed]):
        raise BadInput(
            f"Nothing was changed: the update touches one of Moot's own triples, {triple.subject} "
            f"{triple.predicate} {triple.object:.100}. Change the entry that it comes from, or "
            "use a subject or a property of your own."
        )
    kept = set(added)
    held = (turn.get(Triple, tuple(dict(one).values())) for one in removed if one not in kept)
    gone = [entry.id for entry in held if entry]
    new = [one for one in added if not turn.get(Triple, tuple(dict(one).values()))]
    check(gone)
    for entry_id in gone:
        turn.retract(entry_id, reason="deleted by SPARQL Update")
    for triple in new:
        turn.post(triple, because=())
    return Updated(len(new), len(gone))
