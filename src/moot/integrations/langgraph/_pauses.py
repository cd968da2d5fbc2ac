"""A graph's interrupts and breakpoints as questions."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal

from langgraph.types import Interrupt, StateSnapshot
from pydantic_core import to_json

from moot import Answer, Question, Turn

Pause = dict[str, Any]
"""Where a graph stopped and what it asked, as JSON. A breakpoint's question has the key ""."""

Kind = Literal["answer", "boolean", "value"]
"""What resumes it: the form's values or else the choice, a bool, or the form's only value."""
Asked = tuple[Question, Kind]
Replies = dict[str, Any]
"""What each of a pause's questions resumes it with."""

_SHOWN_STATE = 2000
_YES_NO = ("yes", "no")


class Pauses:
    """The pauses of one run of a graph, kept in order for later tries at its trigger."""

    def __init__(self, turn: Turn[Any], prefix: str) -> None:
        self._turn, self._prefix = turn, prefix
        self._all: list[Pause] = []
        self.replies: list[Replies | None] = []
        """What resumes each pause, once it has all its answers."""
        while pause := turn.kept(f"{prefix} {len(self._all)}"):
            self._ask(pause)  # Earlier questions are posted again, so that their answers stay.

    @property
    def last(self) -> Pause:
        return self._all[-1] if self._all else {}

    async def add(self, place: object, step: int, questions: Mapping[str, Asked]) -> None:
        asked = {key: question.model_dump_json() for key, (question, _) in questions.items()}
        kinds = {key: kind for key, (_, kind) in questions.items()}
        pause = {"place": place, "step": step, "questions": asked, "kinds": kinds}
        await self._turn.keep(f"{self._prefix} {len(self._all)}", pause)
        self._ask(pause)

    def _ask(self, pause: Pause) -> None:
        self._all.append(pause)
        entries = {
            key: self._turn.expect(Answer, self._turn.post(Question.model_validate_json(question)))
            for key, question in pause["questions"].items()
        }
        kinds = pause["kinds"]
        given = {key: _resume_value(one.value, kinds[key]) for key, one in entries.items() if one}
        self.replies.append(given if len(given) == len(entries) else None)

    async def use(self) -> None:
        """Record the replies to the last pause, before the graph goes on with them."""
        await self._turn.keep(f"{self._prefix} {len(self._all) - 1} used", self.replies[-1])

    def used(self, place: object) -> Iterator[tuple[Replies, Replies | None]]:
        """Give the replies that the graph went on with, each beside what the answers say now.

        If it still stands at the `place` of a pause, it has not taken that one's replies yet.
        """
        for number, (pause, now) in enumerate(zip(self._all, self.replies, strict=True)):
            used: Replies | None = self._turn.kept(f"{self._prefix} {number} used")
            if used and pause["place"] != place:
                yield used, now


def at_breakpoints(name: str, breakpoints: Sequence[str], state: StateSnapshot) -> Asked:
    values = _json(state.values)
    shown = values if len(values) <= _SHOWN_STATE else f"{values[:_SHOWN_STATE]} and more"
    text = f"{name} has stopped {' and '.join(breakpoints)}. Go on? Its state is {shown}"
    return Question(text=text, options=_YES_NO), "answer"


def at_interrupt(interrupt: Interrupt) -> Asked:
    value = interrupt.value
    if isinstance(value, Question):
        return value, "answer"
    text = value if isinstance(value, str) and value.strip() else _json(value)
    schema = dict(getattr(interrupt, "response_schema", None) or {})  # Older versions have none.
    if schema.get("type") == "boolean":
        return Question(text=text, options=_YES_NO), "boolean"
    if not schema or schema.get("properties"):
        return Question(text=text, form=schema or None), "answer"
    form = {
        "$defs": schema.pop("$defs", {}),
        "properties": {"value": schema},
        "required": ["value"],
    }
    return Question(text=text, form=form), "value"


def _resume_value(answer: Answer, kind: Kind) -> Any:
    if answer.values is None:
        return answer.choice == "yes" if kind == "boolean" else answer.choice
    return answer.values["value"] if kind == "value" else answer.values


async def place_of(saver: Any, state: StateSnapshot) -> list[Any]:
    """Say exactly where a graph is: a node may interrupt twice within one checkpoint."""
    place = []
    for one in _states(state):
        saved = await saver.aget_tuple(one.config)
        writes = saved.pending_writes if saved else ()
        resumes = (value for _, channel, value in writes if channel == "__resume__")
        taken = sum(len(value) for value in resumes if isinstance(value, list))
        place.append([one.config["configurable"].get("checkpoint_id"), taken])
    return place


def _states(state: StateSnapshot) -> Iterator[StateSnapshot]:
    yield state
    for task in state.tasks:
        if isinstance(task.state, StateSnapshot):
            yield from _states(task.state)


def _json(value: object) -> str:
    return to_json(value, fallback=repr, bytes_mode="base64").decode()
