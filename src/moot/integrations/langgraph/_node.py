"""A board with its team, as one node of a graph."""

import asyncio
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from hashlib import sha256
from typing import Any

from langchain_core.runnables import Runnable, RunnableConfig, RunnableLambda
from langchain_core.runnables.config import ContextThreadPoolExecutor
from langgraph.runtime import get_runtime
from langgraph.types import interrupt

from moot import (
    BadInput,
    Board,
    Fact,
    Limits,
    MootError,
    Result,
    Source,
    StopReason,
    View,
    questions,
)
from moot.types import Control, Location, Tracer


def board_node(
    team: Sequence[Source],
    *,
    inputs: Callable[[Any], Fact | Iterable[Fact]],
    outputs: Callable[[View], Any],
    url: Location | None = None,
    interrupts: bool = False,
    control: Control | None = None,
    limits: Limits | None = None,
    tracer: Tracer | None = None,
) -> Runnable[Any, Any]:
    """Make a node that posts `inputs(state)` to a new board, runs `team`, returns `outputs(view)`.

    The graph's runtime context is the team's `deps`. A run that fails or hits a limit raises
    `MootError`. With a `url` the board is stored, and a node that is retried resumes from where
    it stopped. With `interrupts`, questions for a human interrupt the graph, to be answered by
    `Command(resume={question_id: choice})`.
    """
    if isinstance(team, Source):
        raise TypeError("A team is a list of sources: board_node([source], ...).")
    if interrupts and url is None:
        raise TypeError('A board that interrupts must outlast the pause: give url="boards.db".')
    node = _Node(tuple(team), inputs, outputs, url, interrupts, control, limits, tracer)
    return RunnableLambda(node.run_blocking, node.run, name="board")


@dataclass(frozen=True, slots=True)
class _Node:
    team: tuple[Source, ...]
    inputs: Callable[[Any], Fact | Iterable[Fact]]
    outputs: Callable[[View], Any]
    url: Location | None
    interrupts: bool
    control: Control | None
    limits: Limits | None
    tracer: Tracer | None

    def run_blocking(self, state: Any, config: RunnableConfig) -> Any:
        try:
            asyncio.get_running_loop()
        except RuntimeError:
            pass
        else:  # As in a notebook.
            with ContextThreadPoolExecutor(1) as thread:
                return thread.submit(self.run_blocking, state, config).result()
        return asyncio.run(self.run(state, config))

    async def run(self, state: Any, config: RunnableConfig) -> Any:
        url = "memory://" if self.url is None else self.url
        async with Board(url, _name(config), tracer=self.tracer) as board:
            if not board.view().position:
                given = self.inputs(state)
                await board.post_many([given] if isinstance(given, Fact) else given)
            while True:
                result = await board.run(
                    *self.team, control=self.control, limits=self.limits, deps=get_runtime().context
                )
                if not result.finished and result.reason is not StopReason.NEEDS_HUMAN:
                    raise MootError(_account(board, result))
                if result.finished or not self.interrupts:
                    return self.outputs(board.view())
                await _ask(board)


def _name(config: RunnableConfig) -> str:
    """The namespace ends in the task's id, which is the same on a retry and after a resume."""
    place = config.get("configurable", {})
    if "checkpoint_ns" not in place:
        raise TypeError("A board's node runs within a graph. Pass it to add_node, and invoke that.")
    task = repr((place.get("thread_id"), place["checkpoint_ns"]))
    return f"graph-{sha256(task.encode()).hexdigest()[:16]}"


async def _ask(board: Board) -> None:
    """LangGraph replays every earlier reply on a resume, so each must name what it answers."""
    found = questions(board.view())
    asked = [{"id": one.id, "text": one.text, "options": list(one.options)} for one in found]
    waiting, problem = [one.id for one in found], None
    while True:
        reply = interrupt({"board": board.name, "questions": asked, "problem": problem})
        choices = reply if isinstance(reply, Mapping) else {}
        problem = None if choices else "Answer with Command(resume={id: choice})."
        for id in filter(choices.__contains__, waiting):
            try:
                await board.answer(id, choices[id])
            except BadInput as error:
                problem = str(error)
        if waiting != [question.id for question in questions(board.view())]:
            return


def _account(board: Board, result: Result) -> str:
    lines = [f"The board {board.name!r} ended {result.reason}."]
    lines += (f"{one.source} has {one.count} left: {one.detail}" for one in result.undone)
    lines += [failure.traceback for failure in result.failures if failure.parked][:1]
    return "\n".join(lines)
