"""A compiled graph, as one source of a board."""

import asyncio
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, Unpack

from langchain_core.runnables import RunnableConfig
from langgraph.errors import GraphRecursionError
from langgraph.pregel import Pregel
from langgraph.types import Command, StateSnapshot
from langgraph.utils.config import ensure_config  # type: ignore[attr-defined]

from moot import BadInput, Fact, MootError, Question, Source, Turn, on
from moot._outages import is_outage
from moot.integrations.langgraph._breakpoints import Graph, breakpoints
from moot.integrations.langgraph._callbacks import Guard, Meter
from moot.integrations.langgraph._pauses import (
    Pauses,
    at_breakpoints,
    at_interrupt,
    place_of,
)
from moot.llm._declaring import Watch, check_price, finite, listed
from moot.llm._kept import digest
from moot.llm._threads import left_running, outlasting
from moot.types import Options

_EXTRA_STEPS = 2
"""A graph that is resumed takes this many steps more than the recursion_limit that it is given."""


class GraphInterrupted(MootError):
    retryable = False


class GraphOutOfSteps(MootError):
    retryable = False


class _Stopped(Exception):
    """The graph waits for an answer, or was told not to go on."""


def graph_source(
    graph: Graph,
    *,
    watches: Watch | Sequence[Watch],
    inputs: Callable[..., Any],
    outputs: Callable[[Any], Fact | Iterable[Fact] | None],
    price: tuple[float, float] | None = None,
    **options: Unpack[Options],
) -> Source:
    """Make a source that runs `graph` on `inputs(fact)`, and posts `outputs(final_state)`.

    The options are those of `@on`, and `writes` must name each class that `outputs` returns. The
    run's `deps` are the graph's runtime context, and its models' tokens count against budgets. A
    finished result is kept, and a graph with a checkpointer also resumes from its last step. Its
    interrupts and breakpoints become questions, and only their answers resume it.

    `price` is in dollars for a million tokens of input and of output. A limit in dollars needs it.
    """
    if not isinstance(graph, Pregel):
        raise TypeError(f"Pass a compiled graph, builder.compile(), and not {graph!r:.80}.")
    kinds = listed(options.get("writes") or ())
    if not kinds or not all(isinstance(kind, type) and issubclass(kind, Fact) for kind in kinds):
        raise TypeError("Name the classes that the graph writes: writes=SomeFact.")
    name = options.setdefault("name", graph.get_name())
    if graph.checkpointer:
        options["writes"] = [*kinds, Question]
    options["budget"] = finite(options.get("budget"))
    by_name = {kind.__qualname__: kind for kind in kinds}
    check_price(price)
    runner = _Runner(graph, name, inputs, outputs, by_name, options.get("version", 1), price)
    runner.check_limits(options["budget"])
    source = on(*listed(watches), **options)(runner.act)
    vars(source)["check_limits"] = runner.check_limits
    return source


@dataclass(frozen=True, slots=True)
class _Runner:
    graph: Graph
    name: str
    inputs: Callable[..., Any]
    outputs: Callable[[Any], Fact | Iterable[Fact] | None]
    kinds: dict[str, type[Fact]]
    version: int
    price: tuple[float, float] | None

    def check_limits(self, limits: object) -> None:
        if getattr(limits, "usd", None) is not None and self.price is None:
            raise BadInput(
                f"{self.name} has a limit in dollars, and a graph's prices are not known. Give "
                "price=(input, output), in dollars for a million tokens, or limit its tokens."
            )

    async def act(self, *facts: object, turn: Turn[Any]) -> None:
        run = str(self.version)
        if facts and isinstance(facts[-1], list):
            # A batch or a gathered group keeps its kept values when its members change.
            run += "-" + digest(sorted(entry.id for entry in turn.new))
        pauses = Pauses(turn, f"pause {run}")
        with suppress(_Stopped):
            # Not `once`, which would let the whole graph run on after its trigger had fallen.
            if (made := turn.kept(key := f"graph {run}")) is None:
                made = await self._run(facts, turn, pauses, f"{turn.idempotency_key}-{run}")
                await asyncio.shield(turn.keep(key, made))
            _check_answers(pauses)
            for name, raw in made:
                turn.post(self.kinds[name].model_validate_json(raw, by_alias=False, by_name=True))

    async def _run(
        self, facts: Sequence[object], turn: Turn[Any], pauses: Pauses, thread: str
    ) -> list[list[str]]:
        """Return facts to keep, since a graph's state need not be JSON."""
        meter, guard = Meter(turn, self.price), Guard(turn, self.graph)
        config: RunnableConfig = {
            "configurable": {"thread_id": thread},
            "callbacks": [guard, meter],
        }
        ainvoke = partial(self.graph.ainvoke, config=config, context=turn.deps, version="v2")

        async def invoke(given: Any, **options: Any) -> Any:
            return await outlasting(turn, ainvoke(given, **options), guard.leave)

        async for _ in left_running(turn):
            pass  # What it did is in the checkpoint.
        try:
            if self.graph.checkpointer:
                made = self.outputs(await self._resume(facts, config, invoke, pauses))
            else:
                made = self.outputs(await self._run_whole(facts, invoke))
        except GraphRecursionError as error:
            raise GraphOutOfSteps(str(error)) from error
        except Exception as error:
            if turn.cancelled:
                raise asyncio.CancelledError from None
            # Without checkpoints, each retry would run the finished nodes again.
            if is_outage(error):
                vars(error)["transient"] = (
                    bool(self.graph.checkpointer) or not meter.finished_a_node
                )
            raise
        return [*map(self._packed, [made] if isinstance(made, Fact) else made or ())]

    async def _run_whole(self, facts: Sequence[object], invoke: Callable[..., Any]) -> Any:
        stops = self.graph.interrupt_before_nodes or self.graph.interrupt_after_nodes
        if stops or (ended := await invoke(self.inputs(*facts))).interrupts:
            raise GraphInterrupted("It interrupts, so compile it with a checkpointer.")
        return ended.value

    async def _resume(
        self,
        facts: Sequence[object],
        config: RunnableConfig,
        invoke: Callable[..., Any],
        pauses: Pauses,
    ) -> Any:
        """Run the graph from its last checkpoint, as far as the answers let it."""
        graph, ended = self.graph, None
        while True:
            state = await graph.aget_state(config, subgraphs=True)
            if state.created_at is None:
                if pauses.last:
                    raise GraphInterrupted(
                        "Its checkpoints are gone. Use a checkpointer that lasts."
                    )
                ended = await invoke(self.inputs(*facts))
                continue
            if ended and not ended.interrupts and not state.next:
                return ended.value
            place, step = await place_of(graph.checkpointer, state), _step(state)
            _check_answers(pauses, place)
            if pauses.last.get("place") != place:
                if ended and ended.interrupts:
                    await pauses.add(place, step, {i.id: at_interrupt(i) for i in ended.interrupts})
                elif stops := await breakpoints(graph, state):
                    await pauses.add(place, step, {"": at_breakpoints(self.name, stops, state)})
            given = await _reply(pauses) if pauses.last.get("place") == place else None
            used = step - pauses.last.get("step", 0)
            ended = await invoke(given, **_within_limit(graph, config, used if state.next else 0))

    def _packed(self, fact: Fact) -> list[str]:
        name = type(fact).__qualname__
        if self.kinds.get(name) is not type(fact):
            raise PermissionError(f"outputs gave a {name}, which is not a class in writes=.")
        return [name, fact.model_dump_json(by_alias=False, round_trip=True)]


def _step(state: StateSnapshot) -> int:
    return (state.metadata or {}).get("step", 0)


def _check_answers(pauses: Pauses, place: object = None) -> None:
    """Go on only while every answer that the graph has acted on still stands."""
    for used, now in pauses.used(place):
        if now is None or now.get("", "yes") != "yes":
            raise _Stopped
        if now != used:
            raise GraphInterrupted(
                "An answer was changed after the graph had gone on with it. Give the first answer "
                "again, or post the trigger anew to run the graph from the start."
            )


async def _reply(pauses: Pauses) -> Command[Any] | None:
    """Return the input that resumes the last pause."""
    replies = pauses.replies[-1]
    if replies is None or replies.get("", "yes") != "yes":
        raise _Stopped
    await pauses.use()
    return None if "" in replies else Command(resume=replies)


def _within_limit(graph: Graph, config: RunnableConfig, used: int) -> dict[str, Any]:
    """Return the arguments that resume a graph with only the steps that it has left."""
    limit = ensure_config(graph.config)["recursion_limit"]
    if (left := limit - used) <= 0:
        raise GraphRecursionError(f"It has used its recursion_limit of {limit} steps.")
    if left <= _EXTRA_STEPS:
        return {"interrupt_after": "*"}
    return {"config": {**config, "recursion_limit": left - _EXTRA_STEPS}}
