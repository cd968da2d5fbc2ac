"""Recognising an agent whose own code may mask or reject a reply."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from inspect import isroutine
from typing import Any

from pydantic_ai import Agent, NativeOutput, PromptedOutput, TextOutput, ToolOutput, capabilities
from pydantic_ai.agent import AbstractAgent
from pydantic_ai.capabilities import AbstractCapability
from pydantic_ai.messages import ModelMessage

_HOOKS = [
    name
    for name in vars(AbstractCapability)
    if name.endswith(("_output_validate", "_output_process"))
    or name in ("for_run", "get_wrapper_model")
    or name in ("after_run", "wrap_run", "after_node_run", "wrap_node_run")
    or name in ("after_model_request", "wrap_model_request")
]
"""The hooks that see a reply, or can add others that do."""
_HARMLESS = ("Instrumentation", "ReinjectSystemPrompt", "UseThreadExecutor")
"""Capabilities of pydantic-ai that have such a hook and leave the reply alone."""


def has_guardrails(agent: AbstractAgent[Any, Any], output: Any) -> bool:
    """Return whether the agent has validators, output functions or hooks. If unsure, it has."""
    # pydantic-ai has no public list of an agent's validators.
    if type(agent) is not Agent or getattr(agent, "_output_validators", True):
        return True
    found: list[AbstractCapability[Any]] = []
    agent.root_capability.apply(found.append)
    return _has_function(output) or any(map(_sees_replies, found))


def _sees_replies(capability: AbstractCapability[Any]) -> bool:
    kind = type(capability)
    if any(kind is getattr(capabilities, name, None) for name in _HARMLESS):
        return False
    return any(getattr(kind, hook) is not getattr(AbstractCapability, hook) for hook in _HOOKS)


def _has_function(output: Any) -> bool:
    if isinstance(output, NativeOutput | PromptedOutput):
        return _has_function(output.outputs)
    if isinstance(output, ToolOutput):
        return _has_function(output.output)
    if isinstance(output, list | tuple):
        return any(map(_has_function, output))
    return isinstance(output, TextOutput) or isroutine(output)


def without_calls(messages: Iterable[ModelMessage], tools: Collection[str]) -> list[Any]:
    """Return the messages without the calls of these tools, and without their results."""
    return [
        replace(one, parts=[p for p in one.parts if getattr(p, "tool_name", None) not in tools])  # type: ignore[arg-type]
        for one in messages
    ]
