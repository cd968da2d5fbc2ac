"""Following a graph's run: what it spends, and whether it may go on."""

from typing import Any
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.outputs import LLMResult
from langgraph.pregel import Pregel

from moot import Turn


class TriggerFell(RuntimeError):
    """A node's default retry policy does not retry a RuntimeError."""


class Meter(BaseCallbackHandler):
    """Spends as each model answers, so that a graph that fails later has still paid."""

    run_inline = True

    def __init__(self, turn: Turn[Any], price: tuple[float, float] | None) -> None:
        self._turn, self._price = turn, price or (0.0, 0.0)
        self.finished_a_node = False

    def on_llm_end(self, response: LLMResult, **_: Any) -> None:
        # Where a call has several candidates, each repeats the usage of the whole call.
        for first in (choices[0] for choices in response.generations if choices):
            if usage := getattr(getattr(first, "message", None), "usage_metadata", None):
                usd = (
                    usage["input_tokens"] * self._price[0] + usage["output_tokens"] * self._price[1]
                )
                self._turn.spend(tokens=usage["total_tokens"], usd=usd / 1e6)

    def on_chain_end(self, outputs: Any, *, tags: list[str] | None = None, **_: Any) -> None:
        if any(tag.startswith("graph:step:") and tag != "graph:step:0" for tag in tags or ()):
            self.finished_a_node = True


class Guard(BaseCallbackHandler):
    """Lets no node, tool or model call start once the trigger has fallen.

    Cancelling the task is not enough: it misses threads, and sources that write lasting facts.
    """

    run_inline = raise_error = True

    def __init__(self, turn: Turn[Any], graph: Pregel[Any, Any, Any, Any]) -> None:
        self._turn, self._left = turn, False
        graphs = [graph, *(one for _, one in graph.get_subgraphs(recurse=True))]
        nodes = (item for one in graphs for item in getattr(one, "nodes", {}).items())
        self._plain = {name for name, node in nodes if getattr(node.bound, "func", None)}
        """The nodes that are plain functions, and so run in a thread."""
        self._threads: set[UUID] = set()

    def leave(self) -> bool:
        """Let no further node start, and say whether one is still running in a thread."""
        self._left = not self._turn.cancelled  # Then it timed out, and that node may finish.
        return bool(self._threads)

    def _check(self, *_: Any, **__: Any) -> None:
        if self._turn.cancelled and not self._left:
            raise TriggerFell

    def on_chain_start(self, *_: Any, run_id: UUID, **details: Any) -> None:
        self._check()
        if any(tag.startswith("graph:step:") for tag in details.get("tags") or ()):
            if self._left:
                raise TriggerFell
            if details.get("name") in self._plain:
                self._threads.add(run_id)

    def on_chain_end(self, *_: Any, run_id: UUID, **__: Any) -> None:
        self._threads.discard(run_id)

    on_chain_error = on_chain_end
    on_tool_start = on_llm_start = on_chat_model_start = _check
