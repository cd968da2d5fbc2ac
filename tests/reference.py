"""Write docs/api from the docstrings: `python -m tests.reference`."""

import re
from functools import cache
from pathlib import Path

import griffe

ROOT = Path(__file__).resolve().parents[1]
FOLDER = ROOT / "docs" / "api"
MODULES = (
    "moot",
    "moot.types",
    "moot.coordination",
    "moot.federation",
    "moot.llm",
    "moot.sparql",
    "moot.testing",
    "moot.server",
    "moot.integrations.langgraph",
    "moot.integrations.otel",
    "moot.apps.contracts",
    "moot.apps.intrusion",
)
HEADER = "<!-- Generated from the docstrings by `python -m tests.reference`. Do not edit. -->"
WIDTH = 96
Kind = griffe.ParameterKind


@cache
def package():
    return griffe.load("moot", search_paths=[ROOT / "src"], try_relative_path=False)


def load(module):
    return package() if module == "moot" else package()[module.removeprefix("moot.")]


def target(member):
    return member.final_target if member.is_alias else member


def exported(module):
    found = load(module)
    return {str(name): target(found[str(name)]) for name in sorted(found.exports, key=str)}


@cache
def public_paths():
    return {one.path for module in MODULES for one in exported(module).values()}


def members(kind):
    """Return a class's public members, with those of any base that has no page entry."""
    hidden_bases = [base for base in kind.mro() if base.path not in public_paths()]
    found = {}
    for owner in (*reversed(hidden_bases), kind):
        found |= {name: target(one) for name, one in owner.members.items()}
    return {name: one for name, one in found.items() if name[0] != "_" and name != "model_config"}


def is_call(member):
    return member.is_function or "property" in member.labels


def text(member):
    """Return a docstring. A method that has none takes that of the one it overrides."""
    if member.docstring:
        return member.docstring.value
    bases = member.parent.mro() if member.parent.is_class else ()
    overridden = (base.members[member.name] for base in bases if member.name in base.members)
    return next((one.docstring.value for one in overridden if one.docstring), "")


def undocumented(module):
    """Return the exported names, methods and properties that have no docstring."""
    missing = []
    for name, one in exported(module).items():
        calls = members(one) if one.is_class else {}
        named = {name: one} | {f"{name}.{key}": m for key, m in calls.items() if is_call(m)}
        missing += [label for label, member in named.items() if not text(member)]
    return missing


def parameters(function):
    spelled, starred = [], False
    for one in function.parameters:
        if one.name in ("self", "cls") or one.name.startswith("_"):
            continue
        stars = {Kind.var_positional: "*", Kind.var_keyword: "**"}.get(one.kind, "")
        if one.kind is Kind.keyword_only and not starred:
            spelled.append("*")
        starred = starred or bool(stars) or one.kind is Kind.keyword_only
        annotation = f": {one.annotation}" if one.annotation else ""
        default = f" = {one.default}" if one.default is not None and not stars else ""
        spelled.append(f"{stars}{one.name}{annotation}{default}")
    return spelled


def signature(name, function, *, constructor=False):
    start = f"{'async ' if 'async' in function.labels else ''}{name}("
    end = ")" if constructor or function.returns is None else f") -> {function.returns}"
    line = start + ", ".join(listed := parameters(function)) + end
    if len(line) > WIDTH and listed:
        line = "\n".join([start, *(f"    {one}," for one in listed), end])
    return f"```py\n{line}\n```"


def field(name, member):
    """Return a list item for a field, a property or a member of an enum."""
    annotation = f": {member.annotation}" if member.annotation else ""
    declared = "class-attribute" in member.labels and member.value is not None
    value = f" = {member.value}" if declared else ""
    if re.match(r" = _\w+\((\w+\.\w+)\)", value):  # A blocking wrapper of an async method.
        return f"- `{name}`: as `{value.partition('(')[2][:-1]}`, without `await`."
    about = " ".join(text(member).split())
    return f"- `{name}{annotation}{value}`" + (f": {about}" if about else "")


def describe_class(name, kind):
    hidden = {base.name for base in kind.mro() if base.path not in public_paths()} | {"Generic"}
    bases = [base for base in map(str, kind.bases) if base.partition("[")[0] not in hidden]
    if bases:
        yield f"Extends {', '.join(f'`{base}`' for base in bases)}."
    made_by_users = kind.path not in {one.path for one in exported("moot.types").values()}
    init = kind.members.get("__init__")
    if made_by_users and init and "dataclass" not in kind.labels and is_constructible(init):
        yield signature(name, init, constructor=True)
    yield text(kind)
    own = members(kind)
    yield "\n".join(field(key, one) for key, one in own.items() if one.is_attribute)
    for key, one in own.items():
        if one.is_function:
            yield from (f"### {name}.{key}", signature(key, one), text(one))


def is_constructible(init):
    """Only Moot can call a constructor that requires an object of a private class."""
    for one in init.parameters:
        if one.default is None and isinstance(one.annotation, griffe.ExprName):
            path = one.annotation.canonical_path
            if path.startswith("moot."):
                found = target(package()[path.removeprefix("moot.")])
                if found.is_class and found.path not in public_paths():
                    return False
    return True


def page(module):
    parts = [HEADER, f"# `{module}`", text(load(module))]
    names = exported(module)
    parts.append(" · ".join(f"`{name}`" for name in names))
    for name, one in names.items():
        parts.append(f"## {name}")
        if one.is_class:
            parts += describe_class(name, one)
        else:
            parts += [signature(name, one) if one.is_function else "", text(one)]
    return "\n\n".join(filter(None, parts)) + "\n"


def pages():
    """Return the text of each file in docs/api, by its name."""
    rows = [f"| [`{one}`]({one}.md) | {text(load(one)).splitlines()[0]} |" for one in MODULES]
    index = [
        HEADER,
        "# API reference",
        "Every exported name, with its signature and docstring. "
        "[The overview](../reference.md) is shorter, and says which names are stable.",
        "\n".join(["| Module | Contents |", "|---|---|", *rows]),
    ]
    return {"README.md": "\n\n".join(index) + "\n"} | {f"{one}.md": page(one) for one in MODULES}


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for file, content in pages().items():
        (FOLDER / file).write_text(content, encoding="utf-8")
