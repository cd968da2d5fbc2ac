"""A conversation with a model, kept in the log as it goes, so that no reply is paid for twice."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from itertools import count, takewhile
from typing import Any, Self, cast

from pydantic_ai import RequestUsage
from pydantic_ai.messages import ModelMessage, ModelMessagesTypeAdapter, ModelResponse

from moot import Turn
from moot.llm import _kept
from moot.llm._prompts import Ids

Holds = Callable[[Ids, bool], bool]
"""Says whether a conversation that was shown these entries, finished or not, is still of use."""


class Transcript:
    """One conversation about a turn's trigger.

    A trigger can have several, numbered from 0: the next begins when the last one came to
    nothing, or was about entries that have since changed.
    """

    def __init__(self, turn: Turn[Any], key: str, ids: Ids, changes: Mapping[str, str]) -> None:
        self._turn, self._key, self._changes = turn, key, _kept.digest(changes) if changes else None
        self.steps = 0
        """How many replies are kept."""
        self.ids = ids
        """What the model was shown."""
        self.history: list[ModelMessage] = []
        """What earlier tries have kept, up to the last request."""
        self.last: dict[str, Any] = {}
        """The details that were kept with the last reply."""
        self._reply: ModelResponse | None = None

    @classmethod
    def open(
        cls, turn: Turn[Any], key: str, ids: Ids, changes: Mapping[str, str], holds: Holds
    ) -> Self:
        """Take up the first conversation whose view of the board `holds`, or begin one.

        `changes` are those to what finished tool calls read, which the model has to be told of.
        """
        for number in count():
            transcript = cls(turn, f"{key} {number}", ids, changes)
            if not (steps := _kept.read_series(turn, transcript._key)):
                break
            same = steps[0].get("changes") == transcript._changes
            usable = same and holds(steps[0]["ids"], steps[-1].get("final", False))
            if usable and not _kept.read(turn, f"{transcript._key} spoiled"):
                transcript._load(steps)
                break
        return transcript

    def _load(self, steps: list[Any]) -> None:
        self.ids, self.last, self.steps = steps[0]["ids"], steps[-1], len(steps)
        for step in steps:
            self.history += ModelMessagesTypeAdapter.validate_json(step["messages"])
        self._reply = replace(cast(ModelResponse, self.history.pop()), usage=RequestUsage())

    def replay(self) -> ModelResponse | None:
        """Return the kept reply to the last request of `history`, once and free of charge."""
        reply, self._reply = self._reply, None
        return reply

    async def add(
        self, history: list[ModelMessage], response: ModelResponse, details: dict[str, Any]
    ) -> None:
        """Keep a reply, with what was sent since the last one."""
        if self.steps:
            unsent = takewhile(lambda one: not isinstance(one, ModelResponse), history[::-1])
            history = list(unsent)[::-1]
        else:
            details = {**details, "ids": dict(self.ids), "changes": self._changes}
        # An address or another attempt's error may hold a key.
        reply = replace(response, provider_url=None, failed_attempts=None)
        messages = ModelMessagesTypeAdapter.dump_json([*history, reply]).decode()
        step = {"messages": messages, **details}
        await _kept.write(self._turn, f"{self._key} {self.steps}", step)
        self.steps += 1

    async def spoil(self) -> None:
        """Let the next try begin afresh."""
        if self.steps:
            await _kept.write(self._turn, f"{self._key} spoiled", {"spoiled": True})
