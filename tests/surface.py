"""Describe the names, signatures, commands, routes and MCP tools that the manual shows.

`python -m tests.surface` adds what is new to surface.txt. It never removes a line.
A name counts as shown if it occurs in code in a user's page or in an example. The generated API
reference does not count, because it lists everything.

A line is a name, then perhaps its parameters: `post(fact, *, author=)`. One that ends in `=` may
be left out, and one after `*` cannot be given by position.
"""

import dataclasses
import inspect
import re
from enum import Enum, EnumType
from importlib import import_module
from pathlib import Path
from typing import get_args
from unittest.mock import Mock

from pydantic import BaseModel
from typer.main import get_command

import moot
from moot.cli import _application
from moot.server import Credential, Server
from moot.server._mcp.app import _Server
from tests.reference import MODULES, ROOT

RECORD = Path(__file__).with_name("surface.txt")
GIVEN_BACK = re.compile(
    r"^moot\.types\.|(Info|Entry|Turn|View|Result|Results|Outcome|Failure|Projection|Updated|"
    r"HeldLock|Blocker|Explanation|Exploration|Trial)$"
)
"""Only Moot makes these, so their constructors are not promised."""
PROTOCOLS = ("__aenter__", "__aiter__", "__await__", "__call__", "__enter__", "__iter__")


def spelled(name, positional, keywords):
    return f"{name}({', '.join([*positional, *['*'] * bool(keywords), *keywords])})"


def function(name, target):
    positional, keywords = [], []
    for one in inspect.signature(target).parameters.values():
        if one.name in ("self", "cls") or one.name.startswith("_"):
            continue
        many = one.kind in (one.VAR_POSITIONAL, one.VAR_KEYWORD)
        text = one.name + "..." * many + "=" * (many or one.default is not one.empty)
        (keywords if one.kind >= one.KEYWORD_ONLY else positional).append(text)
    return spelled(name + " async" * inspect.iscoroutinefunction(target), positional, keywords)


def members(name, kind):
    if issubclass(kind, Enum):
        yield from (f"{name}.{member.name} is {member.value!r}" for member in kind)
        return
    ours = [base for base in kind.__mro__ if base.__module__.startswith("moot")]
    bases = (
        base for base in kind.__mro__[1:] if base in kind.__bases__ or base.__name__ in moot.__all__
    )
    yield from (f"{name} is a {base.__name__}" for base in bases if base is not object)
    if issubclass(kind, BaseModel):
        given = [key + "=" * (not one.is_required()) for key, one in kind.model_fields.items()]
        yield spelled(name, [], given)
    elif not GIVEN_BACK.search(name) and any("__init__" in vars(base) for base in ours):
        yield function(name, kind if dataclasses.is_dataclass(kind) else kind.__init__)
    for member in sorted({one for b in ours for one in (*vars(b), *inspect.get_annotations(b))}):
        if (member.startswith("_") and member not in PROTOCOLS) or member == "model_config":
            continue
        if member == "upgrade" and name != "moot.Fact":
            continue
        value = getattr(kind, member, None)
        label = f"{name}.{member}"
        yield function(label, value) if inspect.isroutine(value) else label


def names():
    for module in map(import_module, MODULES):
        for one in module.__all__:
            name, value = f"{module.__name__}.{one}", getattr(module, one)
            yield function(name, value) if inspect.isfunction(value) else name
            if inspect.isclass(value):
                yield from members(name, value)


def commands():
    for name, command in get_command(_application()).commands.items():
        arguments, flags = [], []
        for one in command.params:
            optional = "=" * (not one.required)
            if one.param_type_name == "argument":
                arguments.append(one.name + optional)
            else:
                flags += [one.opts[0] + optional, *(f"{flag}=" for flag in one.opts[1:])]
            kind = one.type_descriptor.annotation
            choices = [c.value for c in kind] if isinstance(kind, EnumType) else get_args(kind)
            yield from (f"moot {name} {one.opts[0]} {c}" for c in choices if isinstance(c, str))
        yield spelled(f"moot {name}", arguments, flags)


def fields(schema):
    needed = schema.get("required", ())
    return [name + "=" * (name not in needed) for name in schema.get("properties", ())]


def routes():
    api = Server("memory://", {"t" * 16: Credential("user", "human")})._app.openapi()
    schemas = api["components"]["schemas"]
    for path, methods in api["paths"].items():
        for method, route in methods.items():
            given = [
                one["name"] + "=" * (not one["required"]) for one in route.get("parameters", ())
            ]
            body = route.get("requestBody", {}).get("content", {}).get("application/json", {})
            schema = schemas.get(body.get("schema", {}).get("$ref", "").rpartition("/")[2], {})
            given += [f"body.{field}" for field in fields(schema)]
            yield spelled(f"{method.upper()} {path}", [], given)
    for name, schema in schemas.items():
        yield from (f"JSON {name}.{field}" for field in schema.get("properties", ()))


def tools():
    for tool in _Server(Mock())._tool_manager.list_tools():
        yield spelled(f"MCP {tool.name}", [], fields(tool.parameters))


def surface():
    return list(dict.fromkeys([*names(), *commands(), *routes(), *tools()]))


def manual(root=ROOT):
    """Return the code that users are shown: blocks and spans in the pages, and the examples."""
    pages = [*root.glob("README*.md"), *root.glob("docs/*.md")]
    texts = [page.read_text(encoding="utf-8") for page in pages if page.name != "architecture.md"]
    code = [found for text in texts for found in re.findall(r"(?s)```.*?```|`[^`\n]+`", text)]
    examples = [file.read_text(encoding="utf-8") for file in root.glob("examples/*.py")]
    return "\n".join([*code, *examples])


def shown(lines, code):
    """Keep the lines whose name the code shows, less the optional keywords that it does not."""
    words = set(re.findall(r"\w+", code)) | set(re.findall(r"[\w-]+", code))
    attributes = set(re.findall(r"(?:\.|^`)(\w+)", code, re.MULTILINE))

    def is_shown(name):
        name = name.removesuffix(" async")
        if name.startswith("moot "):
            return words.issuperset(name.split()[1:])
        if route := re.fullmatch(r"[A-Z]+ (/.*)", name):
            return re.sub(r"/\{.*?\}", "", route[1]).rpartition("/")[2] in words
        path, _, value = name.removeprefix("MCP ").removeprefix("JSON ").partition(" is ")
        *_, owner, leaf = ["", *path.split(".")]
        if value.startswith("a "):
            return leaf in words and value[2:].partition("[")[0] in words
        if leaf in PROTOCOLS or owner == "Store":  # Users implement all of a Store.
            return owner in words
        if value:  # A member of an enum, by its name or its value.
            return leaf in words or value.strip("'") in words
        return leaf in (attributes if owner[:1].isupper() and owner not in words else words)

    def is_kept(parameter):
        name = parameter.removeprefix("body.").rstrip("=")
        return not parameter.endswith("=") or name.endswith("...") or name in words

    for line in lines:
        name, bracket, rest = line.partition("(")
        if is_shown(name):
            listed = [one for one in rest.removesuffix(")").split(", ") if one]
            star = [*listed, "*"].index("*")
            keywords = list(filter(is_kept, listed[star + 1 :]))
            yield spelled(name, listed[:star], keywords) if bracket else line


def parsed(line):
    """Give a line's name, its positional parameters, all of them, and those that are needed."""
    name, bracket, rest = line.partition("(")
    listed = [one for one in rest.removesuffix(")").split(", ") if one]
    ordered = [one.rstrip("=") for one in listed[: [*listed, "*"].index("*")]]
    every = {one.rstrip("=") for one in listed} - {"*"}
    return name + bracket, ordered, every, every.intersection(listed)


def broken(promised, present):
    """Give the promised lines by which a program may be written that no longer works."""
    now = {name: rest for name, *rest in map(parsed, present)}

    def kept(name, ordered, every, needed):
        if name not in now:
            return False
        ordered_now, every_now, needed_now = now[name]
        in_place = ordered_now[: len(ordered)] == ordered
        return in_place and every <= every_now and needed_now <= needed

    return [line for line in promised if not kept(*parsed(line))]


if __name__ == "__main__":
    lines = {*RECORD.read_text().splitlines(), *shown(surface(), manual())}
    RECORD.write_text("".join(f"{line}\n" for line in sorted(lines)))
