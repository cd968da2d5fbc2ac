"""An agent's output types, and its output as JSON."""

from collections.abc import Iterator
from typing import Any, get_args

from pydantic import BaseModel
from pydantic_ai import NativeOutput, PromptedOutput, ToolOutput


def in_mode(output: Any, mode: str | None) -> Any:
    choices = list(output) if isinstance(output, list | tuple) else [output]
    match mode:
        case None:
            return output
        case "tool":
            return [ToolOutput(choice) for choice in choices]
        case "native":
            return NativeOutput(choices)
        case "prompted":
            return PromptedOutput(choices)
    raise ValueError(f"mode is 'tool', 'native' or 'prompted', not {mode!r}.")


def classes_in(output: Any) -> Iterator[type[BaseModel]]:
    if isinstance(output, NativeOutput | PromptedOutput):
        yield from classes_in(output.outputs)
    elif isinstance(output, ToolOutput):
        yield from classes_in(output.output)
    elif parts := output if isinstance(output, list | tuple) else get_args(output):
        for part in parts:
            yield from classes_in(part)
    elif isinstance(output, type) and issubclass(output, BaseModel):
        yield output


def pack(output: Any, classes: list[type[BaseModel]]) -> Any:
    """Return an output as JSON. One that could not be read back is a TypeError."""
    if type(output) in classes:
        value = output.model_dump_json(by_alias=False, round_trip=True)
        return {"class": classes.index(type(output)), "value": value}
    if type(output) is list:
        return [pack(one, classes) for one in output]
    if output is None or type(output) in (str, int, bool):
        return output
    raise TypeError(f"A {type(output).__name__} cannot be kept.")


def unpack(packed: Any, classes: list[type[BaseModel]]) -> Any:
    if isinstance(packed, dict):
        kind = classes[packed["class"]]
        return kind.model_validate_json(packed["value"], by_alias=False, by_name=True)
    return [unpack(one, classes) for one in packed] if isinstance(packed, list) else packed
