"""The turn as a tool sees it.

A finished tool call is not run again, but its turn may be: after a failure, say. So what the call
read and wrote through the turn is recorded with its result, and repeated on the next turn.
"""

from collections.abc import Callable, Iterable
from contextlib import suppress
from contextvars import ContextVar
from functools import partial
from typing import Any, cast

from pydantic_core import to_jsonable_python

from moot import Answer, Entry, Fact, Question, Turn
from moot.llm._kept import digest
from moot.types import Status

_READS = ("all", "canonical", "count", "entry", "find", "get", "latest", "page", "setting")

Step = dict[str, Any]
"""One read or write, as JSON."""

current: ContextVar["ToolTurn"] = ContextVar("moot_tool_turn")


class Waiting(Exception):
    """The run stops until a question is answered or a result is posted."""


def current_turn() -> Turn[Any]:
    """Return the turn, inside a tool of an agent that runs as a source.

    Its `idempotency_key` and its `once` keys belong to this one tool call, and are the same on
    every attempt. What the tool posts commits with the agent's output.
    """
    try:
        return cast(Turn[Any], current.get())
    except LookupError:
        raise RuntimeError("current_turn() works in the tools of a model_source only.") from None


class ToolTurn:
    """Passes everything on to the turn, and records the reads and writes of one tool call."""

    def __init__(self, turn: Turn[Any], call: str) -> None:
        self._turn, self._call = turn, call
        self.reads: list[Step] = []
        self.writes: list[Step] = []
        self.returned = False
        """The tool itself has finished, though the agent's hooks may not have."""

    def __getattr__(self, name: str) -> Any:
        return partial(self._read, name) if name in _READS else getattr(self._turn, name)

    @property
    def idempotency_key(self) -> str:
        return digest([self._turn.idempotency_key, self._call])

    async def once(self, key: str, fn: Callable[[], Any], *, returns: Any = None) -> Any:
        return await self._turn.once(f"{self._call} {key}", fn, returns=returns)

    def once_blocking(self, key: str, fn: Callable[[], Any], *, returns: Any = None) -> Any:
        return self._turn.once_blocking(f"{self._call} {key}", fn, returns=returns)

    def kept(self, key: str, *, returns: Any = None) -> Any:
        return self._turn.kept(f"{self._call} {key}", returns=returns)

    async def keep(self, key: str, value: object) -> None:
        await self._turn.keep(f"{self._call} {key}", value)

    def post(
        self, fact: Fact, *, because: Iterable[str] | None = None, replaces: str | None = None
    ) -> str:
        grounds = because if because is None or isinstance(because, str) else list(because)
        id = self._turn.post(fact, because=grounds, replaces=replaces)
        value = fact.model_dump_json(by_alias=False, round_trip=True)
        self.writes.append({"id": id, "type": name_of(fact), "value": value, "because": grounds})
        return id

    def ask(self, question: Question) -> Answer:
        """Post a question and return its answer, or raise `Waiting`."""
        answer = self._turn.expect(Answer, self.post(question))
        if answer is None:
            raise Waiting
        self.writes[-1]["answered"] = True
        return answer.value

    def retract(self, entry_id: str, *, reason: str = "") -> None:
        self._turn.retract(entry_id, reason=reason)
        self.writes.append({"id": entry_id, "reason": reason})

    def _read(self, method: str, *arguments: Any, **keywords: Any) -> Any:
        answer = getattr(self._turn, method)(*arguments, **keywords)
        if self.writes:  # It may have read its own write, which a check beforehand would miss.
            return answer
        kind = name_of(arguments[0]) if arguments and isinstance(arguments[0], type) else None
        read = {"method": method, "type": kind, "seen": _seen(answer)}
        with suppress(ValueError, TypeError, KeyError):
            read["given"] = to_jsonable_python([arguments[bool(kind) :], keywords])
            if not has_changed(self._turn, read):
                self.reads.append(read)
                return answer
        if kind:  # The arguments do not survive as JSON, so follow the whole region.
            seen = _seen(self._turn.all(arguments[0]))
            self.reads.append({"method": "all", "type": kind, "given": [[], {}], "seen": seen})
        return answer


def name_of(fact: Any) -> str:
    return str(fact.__rules__.name)


def ask_again(turn: Turn[Any], read: Step) -> Any:
    """Return the present answer to a recorded read, as JSON."""
    return _plain(_answer(turn, read))


def has_changed(turn: Turn[Any], read: Step) -> bool:
    return bool(_seen(_answer(turn, read)) != read["seen"])


def answer_to(turn: Turn[Any], question: str) -> Answer | None:
    """Return a question's answer, even if it is outdated until this redo has asked again."""
    view = turn.peek()
    if entry := view.get(Answer, question):
        return entry.value
    past = view.page(Answer, history=True, limit=None)
    outdated = (entry.value for entry in past if entry.status is Status.OUTDATED)
    return next((answer for answer in outdated if answer.question == question), None)


def write_again(turn: Turn[Any], write: Step, ids: dict[str, str]) -> None:
    """Repeat a write. `ids` maps the ids that earlier posts had to those that they have now."""
    if "type" not in write:
        turn.retract(ids.get(write["id"]) or write["id"], reason=write["reason"])
        return
    if write.get("answered") and not answer_to(turn, write["id"]):
        return  # The call has been made, so there is no use in asking again.
    value, because = write["value"], write["because"]
    for old, new in ids.items():
        value = value.replace(old, new)
    fact = turn.types()[write["type"]].cls.model_validate_json(value, by_alias=False, by_name=True)
    ids[write["id"]] = turn.post(fact, because=because and [ids.get(id, id) for id in because])
    if write.get("answered"):
        turn.expect(Answer, ids[write["id"]])


def _answer(turn: Turn[Any], read: Step) -> Any:
    arguments, keywords = read["given"]
    kind = [turn.types()[read["type"]].cls] if read["type"] else []
    if read["method"] == "get":
        arguments = [tuple(key) if isinstance(key, list) else key for key in arguments]
    return getattr(turn, read["method"])(*kind, *arguments, **keywords)


def _plain(answer: Any) -> Any:
    if isinstance(answer, list):
        return [*map(_plain, answer)]
    return answer.data if isinstance(answer, Entry) else answer


def _seen(answer: Any) -> str:
    return digest(_plain(answer))
