"""A compiled graph, as one source of a board."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Unpack

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.outputs import LLMResult
from langchain_core.runnables import RunnableConfig
from langgraph.errors import GraphRecursionError
from langgraph.pregel import Pregel
from langgraph.types import StateSnapshot
from langgraph.utils.config import ensure_config  # type: ignore[attr-defined]

from moot import Fact, MootError, Source, Turn, on
from moot.integrations.langgraph._breakpoints import Graph, breakpoints
from moot.llm._declaring import Watch, finite, listed
from moot.types import Options

_EXTRA_STEPS = 2
"""A graph that is resumed takes this many steps more than the recursion_limit that it is given."""


class GraphInterrupted(MootError):
    retryable = False


class GraphOutOfSteps(MootError):
    retryable = False


def graph_source(
    graph: Graph,
    *,
    watches: Watch | Sequence[Watch],
    inputs: Callable[..., Any],
    outputs: Callable[[Any], Fact | Iterable[Fact] | None],
    **options: Unpack[Options],
) -> Source:
    """Make a source that runs `graph` on `inputs(fact)`, and posts `outputs(final_state)`.

    The options are those of `@on`, and `writes` must name each class that `outputs` gives. The
    run's `deps` are the graph's runtime context, and its models' tokens count against budgets. A
    finished result is kept, and a graph with a checkpointer also resumes from its last step.
    """
    if not isinstance(graph, Pregel):
        raise TypeError(f"Pass a compiled graph, builder.compile(), and not {graph!r:.80}.")
    kinds = listed(options.get("writes") or ())
    if not kinds or not all(isinstance(kind, type) and issubclass(kind, Fact) for kind in kinds):
        raise TypeError("Name the classes that the graph writes: writes=SomeFact.")
    options.setdefault("name", graph.get_name())
    options["budget"] = finite(options.get("budget"))
    by_name = {kind.__qualname__: kind for kind in kinds}
    runner = _Runner(graph, inputs, outputs, by_name, options.get("version", 1))
    return on(*listed(watches), **options)(runner.act)


@dataclass(frozen=True, slots=True)
class _Runner:
    graph: Graph
    inputs: Callable[..., Any]
    outputs: Callable[[Any], Fact | Iterable[Fact] | None]
    kinds: dict[str, type[Fact]]
    version: int

    async def act(self, *facts: object, turn: Turn[Any]) -> None:
        for name, raw in await turn.once(f"graph {self.version}", partial(self._run, facts, turn)):
            turn.post(self.kinds[name].model_validate_json(raw, by_alias=False, by_name=True))

    async def _run(self, facts: Sequence[object], turn: Turn[Any]) -> list[tuple[str, str]]:
        """Give facts to keep, since a graph's state need not be JSON."""
        thread = f"{turn.idempotency_key}-{self.version}"
        config: RunnableConfig = {
            "configurable": {"thread_id": thread},
            "callbacks": [_Meter(turn)],
        }
        try:
            made = self.outputs(await self._finish(facts, config, turn))
        except GraphRecursionError as error:
            raise GraphOutOfSteps(str(error)) from error
        return [*map(self._packed, [made] if isinstance(made, Fact) else made or ())]

    async def _finish(
        self, facts: Sequence[object], config: RunnableConfig, turn: Turn[Any]
    ) -> Any:
        """Run the graph from its last checkpoint, and return its output."""
        graph = self.graph
        invoke = partial(graph.ainvoke, context=turn.deps, version="v2")
        if not graph.checkpointer:
            if graph.interrupt_before_nodes or graph.interrupt_after_nodes:
                raise GraphInterrupted("It has a breakpoint, and no checkpointer to resume from.")
            if (ended := await invoke(self.inputs(*facts), config)).interrupts:
                raise GraphInterrupted("It has no checkpointer to resume from.")
            return ended.value
        advice = f"Resume its thread {config['configurable']['thread_id']!r}, and run again."
        state = await graph.aget_state(config, subgraphs=True)
        while True:
            if state.created_at is None:
                ended = await invoke(self.inputs(*facts), config)
            elif await breakpoints(graph, state):
                raise GraphInterrupted(advice)
            else:
                ended = await invoke(None, **_within_limit(graph, config, state))
            if ended.interrupts:
                raise GraphInterrupted(advice)
            if not (state := await graph.aget_state(config, subgraphs=True)).next:
                return ended.value

    def _packed(self, fact: Fact) -> tuple[str, str]:
        name = type(fact).__qualname__
        if self.kinds.get(name) is not type(fact):
            raise PermissionError(f"outputs gave a {name}, which is not a class in writes=.")
        return name, fact.model_dump_json(by_alias=False, round_trip=True)


def _within_limit(graph: Graph, config: RunnableConfig, state: StateSnapshot) -> dict[str, Any]:
    """Return the arguments that resume a graph with only the steps that it has left."""
    limit = ensure_config(graph.config)["recursion_limit"]
    left = limit - (state.metadata or {}).get("step", 0)
    if left <= 0 and state.next:
        raise GraphRecursionError(f"It has used its recursion_limit of {limit} steps.")
    if left <= _EXTRA_STEPS:
        return {"config": config, "interrupt_after": "*"}
    return {"config": {**config, "recursion_limit": left - _EXTRA_STEPS}}


class _Meter(BaseCallbackHandler):
    """Spends as each model answers, so that a graph that fails later has still paid."""

    run_inline = True

    def __init__(self, turn: Turn[Any]) -> None:
        self._turn = turn

    def on_llm_end(self, response: LLMResult, **_: Any) -> None:
        # Where a call has several candidates, each repeats the usage of the whole call.
        for first in (choices[0] for choices in response.generations if choices):
            if usage := getattr(getattr(first, "message", None), "usage_metadata", None):
                self._turn.spend(tokens=usage["total_tokens"])
