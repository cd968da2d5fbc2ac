"""Sources that are language models. `project` works on the base install; the rest needs `[llm]`."""

from moot.llm._facts import ToolRequest, ToolResult
from moot.llm._failure import Fault, ModelFailure
from moot.llm._panel import Critique, Inquiry, Opinion, Passage, panel
from moot.llm._projection import Projection, estimate_tokens, project
from moot.llm._source import check_model, model_source
from moot.llm._tool_turn import current_turn

__all__ = [
    "Critique",
    "Fault",
    "Inquiry",
    "ModelFailure",
    "Opinion",
    "Passage",
    "Projection",
    "ToolRequest",
    "ToolResult",
    "check_model",
    "current_turn",
    "estimate_tokens",
    "model_source",
    "panel",
    "project",
]
