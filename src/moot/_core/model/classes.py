"""Finding a class for a stored type, or standing in for one that this program lacks."""

from dataclasses import replace
from datetime import datetime
from decimal import Decimal
from types import new_class
from typing import Any

from pydantic import Field

from moot._core.model.codec import declaration
from moot._core.model.fact import Fact, Rules, loaded
from moot._core.model.records import Declare


class Classes:
    """The fact classes that one open board has met."""

    def __init__(self) -> None:
        self.used: dict[str, type[Fact]] = {}
        self._stand_ins: dict[str, type[Fact]] = {}

    def use(self, kind: type[Fact]) -> None:
        """Note a class that writes or watches, and refuse a namesake from elsewhere."""
        name = kind.__rules__.name
        known = self.used.get(name)
        if known is kind or kind in self._stand_ins.values():
            return
        if known and known.__module__ != kind.__module__:
            raise TypeError(
                f"{known.__module__}.{known.__qualname__} and {kind.__module__}."
                f"{kind.__qualname__} would share the region {name!r}. Give one of them "
                f'another stored name: class {kind.__name__}(Fact, name="...").'
            )
        self.used[name] = kind
        if kind.__module__ != __name__:
            loaded[name] = kind  # Another board that only reads the type should prefer it too.

    def named(self, name: str) -> type[Fact] | None:
        return self.used.get(name) or loaded.get(name)

    def find(self, stored: Declare, wanted: type[Fact] = Fact) -> type[Fact]:
        """Give the most exact class at hand that is a `wanted`."""
        if stored.name == wanted.__rules__.name:
            return wanted
        kind = self.used.get(stored.name)
        if kind is None and (kind := loaded.get(stored.name)) and wanted is Fact:
            # Nobody asked for this class, and it may be a stranger with the same name.
            kind = kind if declaration(kind).digest == stored.digest else None
        if kind is not None and issubclass(kind, wanted):
            return kind
        if wanted is not Fact:
            return wanted
        if stored.digest not in self._stand_ins:
            self._stand_ins[stored.digest] = _stand_in(stored)
        return self._stand_ins[stored.digest]


def _stand_in(stored: Declare) -> type[Fact]:
    """Build a class from a declaration. It keeps the type's rules, but checks few of its values."""
    parent = next(
        (loaded[name] for name in stored.bases if name.startswith("moot.") and name in loaded), Fact
    )
    namespace: dict[str, Any] = {"__module__": __name__, "__annotations__": {}}
    namespace["model_config"] = {"extra": "allow"}
    for name, schema in _properties(stored.schema).items():
        if name.isidentifier() and not name.startswith("_") and not hasattr(parent, name):
            if name in parent.model_fields:
                continue
            kind = _annotation(schema)
            namespace["__annotations__"][name] = kind | None
            empty: object = {"array": [], "object": {}}.get(schema.get("type", ""))
            namespace[name] = Field(schema.get("default", empty), validate_default=True)
    previous = loaded.get(stored.name)
    made: type[Fact] = new_class(
        stored.name, (parent,), {"name": stored.name}, lambda body: body.update(namespace)
    )
    if previous is None:
        del loaded[stored.name]
    else:
        loaded[stored.name] = previous
    settings = {name: getattr(stored, name) for name in Rules.__slots__ if hasattr(stored, name)}
    made.__rules__ = replace(made.__rules__, **settings, declared=stored)
    return made


def _properties(schema: dict[str, Any]) -> dict[str, dict[str, Any]]:
    if "$ref" in schema:
        schema = schema["$defs"][schema["$ref"].rpartition("/")[2]]
    return dict(schema.get("properties", {}))


def _annotation(schema: dict[str, Any]) -> Any:
    """Pick out the types whose equal values have several spellings in JSON."""
    options = [one for one in schema.get("anyOf", [schema]) if one.get("type") != "null"]
    if [one.get("type") for one in options] == ["number", "string"]:
        return Decimal
    if len(options) == 1 and options[0].get("format") == "date-time":
        return datetime
    if len(options) == 1 and options[0].get("uniqueItems"):
        scalars = options[0].get("items", {}).get("type") in ("string", "integer")
        return frozenset[str | int] if scalars else Any
    return Any
