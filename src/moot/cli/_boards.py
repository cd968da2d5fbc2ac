"""Reaching the board that a command names, and the entries on it."""

import asyncio
import re
import shlex
from collections.abc import AsyncIterator, Awaitable, Callable, Collection
from dataclasses import dataclass
from typing import TypeVar

from moot import BadInput, Board, Fact, View
from moot.types import LogEntry, Status

T = TypeVar("T")

MEMORY = "memory://"

_ID_LENGTH, _SHORTEST_PREFIX = 16, 4
_PAGE = 5000


@dataclass(frozen=True)
class Place:
    """The values of `--board` and `--name`."""

    url: str
    name: str

    @property
    def lasting(self) -> bool:
        return not self.url.lower().startswith(MEMORY)

    def must_last(self) -> None:
        if not self.lasting:
            raise BadInput("A board in memory ends with its process. Use a file: --board case.db")

    def visit(self, job: Callable[[Board], Awaitable[T]], *, create: bool = False) -> T:
        """Do a job on the board, which must exist unless `create` is set."""
        self.must_last()

        async def main() -> T:
            async with Board(self.url, self.name, create=create) as board:
                return await job(board)

        return asyncio.run(main())

    def command(self, *words: str) -> str:
        """Spell a command on this board for the user to copy. A server's URL is left out."""
        server = "://" in self.url and not self.url.lower().startswith("sqlite:")
        named = ("--name", self.name) if self.name != "default" else ()
        return shlex.join(("moot", *words, "--board", "URL" if server else self.url, *named))


async def commits(board: Board, after: int = 0) -> AsyncIterator[LogEntry]:
    while page := await board.log(after, _PAGE):
        for commit in page:
            yield commit
        after = page[-1].position


async def entry_id(board: Board, typed: str) -> str:
    """Complete an id from its beginning, looking in the archive if no entry in memory has it."""
    prefix = typed.strip().lower()
    if not re.fullmatch(f"[0-9a-f]{{{_SHORTEST_PREFIX},{_ID_LENGTH}}}", prefix):
        raise BadInput(
            f"{typed[:80]!r} is not an entry's id. Give at least its first {_SHORTEST_PREFIX} "
            "characters, as `moot show` lists them."
        )
    if board.view().stands(prefix):
        return prefix
    entries = board.view().page(Fact, limit=None, history=True)
    found = {entry.id for entry in entries if entry.id.startswith(prefix)} or {
        op["id"]
        async for commit in commits(board)
        for op in commit.ops
        if op["op"] == "post" and op["id"].startswith(prefix)
    }
    if not found:
        raise BadInput(f"No entry's id begins with {prefix}. `moot show --history` lists them.")
    return only(prefix, found)


def outdated(view: View) -> int:
    """Count the results that are hidden until their sources have redone them."""
    return sum(one.status is Status.OUTDATED for one in view.page(Fact, limit=None, history=True))


def only(prefix: str, ids: Collection[str]) -> str:
    if len(ids) > 1:
        some = ", ".join(sorted(ids)[:5])
        raise BadInput(f"{len(ids)} ids begin with {prefix}, such as {some}. Give more of it.")
    return next(iter(ids))
