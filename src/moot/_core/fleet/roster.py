"""Which of a team's workers are alive, and which of them serves each board.

The roster only spreads the load. Claims in each board's log keep two workers from doing the same
work, so it does no harm when workers disagree for a moment. That is why it can be one plain value
that all of them overwrite: an entry that is lost in a race is back at its owner's next beat.
"""

import asyncio
import os
import random
import time
from contextlib import suppress
from fnmatch import fnmatchcase
from hashlib import blake2b

from msgspec import MsgspecError, Struct, json

from moot._core.stores.port import Store

_NOT_A_BOARD = "\nworkers"
"""A board's name is printable, so no board has this one."""
_LONGEST_SILENCE = 5.0
_BEATS_PER_SILENCE = 5
_READS_OF_ALLOWANCE = 4


class _Member(Struct):
    glob: str | None
    """The boards that it accepts, or None if a function decides, which others cannot know."""
    silence: float
    """The seconds without a beat after which it counts as dead."""
    beat: float


class Roster:
    def __init__(self, store: Store, team: str, glob: str | None, timeout: float) -> None:
        self._store, self._team, self._glob = store, team, glob
        self._id, self._silence = os.urandom(8).hex(), min(timeout, _LONGEST_SILENCE)
        self._heard: dict[str, tuple[float, float]] = {}
        """Each member's last beat, and when this process first saw it."""
        self._others: dict[str, str] = {}

    def interval(self) -> float:
        """It varies, or workers that start together could overwrite each other at every beat."""
        return random.uniform(0.5, 1.5) * self._silence / _BEATS_PER_SILENCE

    def is_mine(self, board: str) -> bool:
        """Rendezvous hashing: when a worker comes or goes, only its own share of boards moves."""
        if not self._others:
            return True
        rivals = (id for id, glob in self._others.items() if fnmatchcase(board, glob))
        name = board.encode(errors="surrogatepass")
        best = max([self._id, *rivals], key=lambda id: blake2b(id.encode() + name).digest())
        return best == self._id

    async def beat(self) -> bool:
        """Tell the others that this worker is alive. Say whether they have changed."""
        clock = asyncio.get_running_loop().time
        asked, members = clock(), await self._read()
        now, heard, alive = clock(), {}, {}
        # A slow store delays everyone's beats, and moving boards would only add to its load.
        allowance = _READS_OF_ALLOWANCE * (now - asked)
        for id, member in members.items():
            if id not in self._heard:
                # Clocks are compared only here, so that a restart need not wait for its old self.
                since = now - max(time.time() - member.beat, 0)
            else:
                beat, since = self._heard[id]
                since = since if beat == member.beat else now
            heard[id] = member.beat, since
            if now - since <= member.silence + allowance:
                alive[id] = member
        # One that only seems dead, by a wrong clock, is known to be alive when it next beats.
        self._heard = dict([*self._heard.items(), *heard.items()][-2 * len(heard) - 64 :])
        others = {id: member.glob for id, member in alive.items() if member.glob is not None}
        await self._write(alive | {self._id: _Member(self._glob, self._silence, time.time())})
        changed, self._others = others != self._others, others
        return changed

    async def leave(self) -> None:
        await self._write(await self._read())

    async def _read(self) -> dict[str, _Member]:
        members: dict[str, _Member] = {}
        data = await self._store.get(_NOT_A_BOARD, self._team)
        with suppress(MsgspecError, UnicodeError):
            members = json.decode(data or b"{}", type=dict[str, _Member])
        members.pop(self._id, None)
        return members

    async def _write(self, members: dict[str, _Member]) -> None:
        await self._store.put(_NOT_A_BOARD, self._team, json.encode(members) if members else None)
