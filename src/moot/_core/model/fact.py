"""Facts, and the rules that their class keywords set."""

from collections.abc import Sequence, Set
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self
from weakref import WeakValueDictionary

from pydantic import BaseModel, ConfigDict

from moot._core.model.records import Declare

ROOT = "Fact"
"""The region that holds every entry."""

PUBLIC: set[str] = set()
"""The regions that every source may read without declaring them."""

Fields = str | Sequence[str]


@dataclass(slots=True)
class Rules:
    """How a type behaves on a board. `Declare` documents the fields."""

    name: str = ROOT
    version: int = 1
    bases: tuple[str, ...] = ()
    space: str = ""
    key: tuple[str, ...] | None = None
    per_author: bool = False
    merge: tuple[str, ...] | bool = False
    order_by: str | None = None
    lasting: bool = False
    blind: bool = False
    pinned: bool = False
    reserved: bool = False
    supported: bool = False
    """It has a `supports` field."""
    declared: Declare | None = field(default=None, repr=False)

    # The rest is not stored. It lets Moot's own types say what is special about them, so that the
    # layers below need not know them by name.

    effect: bool = False
    """It records something that happened, so a trigger gives at most one set of them."""
    personal: bool = False
    """It is put to a person or comes from one. It holds only while all that it read does."""
    weighed: bool = False
    """The write gate refuses one whose `weight` is low."""
    read_with: tuple[str, ...] = ()
    """Regions that a source may read if it may read this one."""
    derived_from: tuple[str, ...] = ()
    """Regions whose entries lead to this one's through the runtime or a person."""


loaded: WeakValueDictionary[str, type["Fact"]] = WeakValueDictionary()
"""The class last defined or used under each name. Nothing that a log names is ever imported."""


class Fact(BaseModel):
    """An immutable value on a board. Its type is its region, and each post is a new entry.

    Class keywords change that:

    - `key="field"`, several fields, or `()` for one of a kind: a new version replaces the old.
    - `merge=True`, or some fields: equal values are one entry, and every finder is credited.
    - `order_by="field"`: the order in which the region is read.
    - `lasting=True`: something that happened, which is never withdrawn automatically.
    - `name="Old"`: the stored name, which lets the class be renamed.
    - `version=2`: values stored by an earlier version pass through `upgrade`.
    """

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        defer_build=True,
        ser_json_bytes="base64",
        val_json_bytes="base64",
        ser_json_inf_nan="strings",
    )
    __rules__: ClassVar[Rules] = Rules()

    def __init_subclass__(
        cls,
        *,
        key: Fields | None = None,
        merge: Fields | bool | None = None,
        order_by: str | None = None,
        lasting: bool | None = None,
        name: str | None = None,
        version: int = 1,
        **unknown: Any,
    ) -> None:
        if unknown:
            raise TypeError(
                f"{cls.__name__} has the unknown class keyword {next(iter(unknown))!r}. "
                "A fact takes key, merge, order_by, lasting, name and version."
            )
        super().__init_subclass__()
        ancestors = [base.__rules__ for base in cls.__mro__[1:] if issubclass(base, Fact)]
        parent = next((rules for rules in ancestors if rules.space), ancestors[0])
        rules = replace(parent, name=name or cls.__name__, version=version, declared=None)
        rules.bases = tuple(dict.fromkeys(a.name for a in ancestors if a.name != rules.name))
        if key is not None or merge is not None:
            if parent.key is not None or (key is not None and merge):
                raise TypeError(
                    f"{cls.__name__} has two rules of identity. Give it one key or one merge "
                    "rule; a subclass of a keyed fact keeps its parent's key."
                )
            rules.space = rules.name
            rules.key = None if key is None else _names(key)
            rules.merge = bool(merge) if merge is None or isinstance(merge, bool) else _names(merge)
        rules.order_by = order_by or parent.order_by
        rules.lasting = parent.lasting if lasting is None else lasting
        rules.effect = parent.effect if lasting is None else lasting
        cls.__rules__ = rules

    @classmethod
    def __pydantic_init_subclass__(cls, **keywords: Any) -> None:
        rules, fields = cls.__rules__, cls.model_fields
        merged = () if isinstance(rules.merge, bool) else rules.merge
        for name in (*(rules.key or ()), *merged, *filter(None, [rules.order_by])):
            if name not in fields:
                raise TypeError(
                    f"A class keyword of {cls.__name__} names {name!r}, which is not one of its "
                    f"fields: {', '.join(fields) or 'it has none'}."
                )
        rules.supported = "supports" in fields and fields["supports"].annotation is not bool
        if rules.name == ROOT:
            raise TypeError(f'The name "{ROOT}" is taken. Rename the class, or give it name=.')
        loaded[rules.name] = cls

    @classmethod
    def upgrade(cls, data: dict[str, Any], version: int) -> dict[str, Any]:
        """Turn the JSON of `version` into that of the next version. Called once for each step."""
        return data

    def _topic(self) -> str | None:
        """Name what this is about. A change to a subject cancels format 1's decisions on it."""
        return None

    def _mentions(self) -> Sequence[str]:
        """Give ids that must exist, though the fact does not rest on them."""
        return ()

    def _without(self, ids: Set[str]) -> Self:
        """Return this fact with some ids taken out of its links."""
        supports = vars(self)["supports"]
        return self.model_copy(
            update={"supports": type(supports)(i for i in supports if i not in ids)}
        )

    @classmethod
    def _combined(cls, findings: Sequence[Self]) -> Self:
        """Make one value of merged duplicates that have `supports`."""
        supports = dict.fromkeys(id for finding in findings for id in vars(finding)["supports"])
        kind = type(vars(findings[0])["supports"])
        return findings[0].model_copy(update={"supports": kind(supports)})


def _names(fields: Fields) -> tuple[str, ...]:
    return (fields,) if isinstance(fields, str) else tuple(fields)


def rules_of(kind: object) -> Rules:
    """Give the rules of a fact class, or say what was passed in its place."""
    if isinstance(kind, type) and issubclass(kind, Fact):
        return kind.__rules__
    if isinstance(kind, Fact):
        raise TypeError(f"Pass the class {type(kind).__name__}, not an instance of it.")
    raise TypeError(f"Expected a subclass of moot.Fact, not {kind!r}.")
