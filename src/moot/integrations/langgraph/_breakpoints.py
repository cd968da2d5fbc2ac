"""Telling from its checkpoints whether a graph stands at a breakpoint.

LangGraph resumes a graph that failed and one at `interrupt_before` by the same call, and a
checkpoint does not say which it is.
"""

from collections.abc import AsyncIterator
from typing import Any

from langgraph.pregel import Pregel
from langgraph.types import StateSnapshot

Graph = Pregel[Any, Any, Any, Any]


async def breakpoints(graph: Graph, state: StateSnapshot) -> list[str]:
    """Describe each breakpoint that resuming would pass. `state` includes the subgraphs'."""
    return [one async for one in _find(graph, graph, state)]


async def _find(root: Graph, graph: Any, state: StateSnapshot) -> AsyncIterator[str]:
    inner = {task.name: task.state for task in state.tasks if isinstance(task.state, StateSnapshot)}
    begun = {name: found for name, found in inner.items() if found.created_at}
    for name in state.next:
        if name not in begun and _among(name, graph.interrupt_before_nodes):
            yield f"before {name}"
    if state.next and not begun and state.parent_config and graph.interrupt_after_nodes:
        for task in (await root.aget_state(state.parent_config)).tasks:
            if _among(task.name, graph.interrupt_after_nodes):
                yield f"after {task.name}"
    subgraphs = dict(graph.get_subgraphs())
    for task in state.tasks:
        if isinstance(task.state, StateSnapshot) and isinstance(subgraphs.get(task.name), Pregel):
            async for one in _find(root, subgraphs[task.name], task.state):
                yield one


def _among(name: str, nodes: Any) -> bool:
    return not name.startswith("__") and (nodes == "*" or name in nodes)
