"""Who may write which regions and fields."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from moot._core.model.fact import ROOT, Fact, loaded, rules_of
from moot._core.sources.triggers import label
from moot._core.state.draft import Write
from moot._core.state.entry import Entry
from moot._core.state.graph import Node


@dataclass(frozen=True, slots=True)
class Grant:
    """A region with its subtypes, or only some of their fields."""

    kind: type[Fact]
    fields: frozenset[str] | None = None

    @property
    def region(self) -> str:
        return self.kind.__rules__.name

    def overlaps(self, other: "Grant") -> bool:
        if not related(self.kind, other.kind):
            return False
        return self.fields is None or other.fields is None or bool(self.fields & other.fields)

    def __str__(self) -> str:
        region = label(self.region)
        return ", ".join(f"{region}.{name}" for name in sorted(self.fields or ())) or region


def related(a: type[Fact], b: type[Fact]) -> bool:
    """Say whether one region holds the other."""
    one, other = a.__rules__, b.__rules__
    return one.name == other.name or one.name in other.bases or other.name in one.bases


def grants(declared: Iterable[type[Fact] | str], known: Iterable[type[Fact]]) -> list[Grant]:
    """Resolve classes and globs. A glob's type is sought among `known`, then among all classes."""
    found = []
    for one in declared:
        if isinstance(one, str):
            found += _expand(one, {**loaded, **{k.__rules__.name: k for k in known}})
        elif rules_of(one).reserved:
            raise ValueError(f"only the runtime writes {one.__name__}. Take it out of its writes.")
        else:
            found.append(Grant(one))
    return found


def _expand(glob: str, classes: Mapping[str, type[Fact]]) -> list[Grant]:
    if glob in ("*", "*.*"):
        return [Grant(Fact)]
    region, _, field = (glob, "", "") if glob in classes else glob.rpartition(".")
    if not region:
        region, field = field, ""
    kinds = [
        kind
        for name, kind in classes.items()
        if not kind.__rules__.reserved
        and (fnmatchcase(name, region) or fnmatchcase(kind.__name__, region))
    ]
    if not kinds:
        raise ValueError(f"{glob!r} matches no fact class. Check the name, or import the class.")
    if field in ("", "*"):
        return [Grant(kind) for kind in kinds]
    matches = {k: frozenset(f for f in k.model_fields if fnmatchcase(f, field)) for k in kinds}
    if not any(matches.values()):
        fields = ", ".join(kinds[0].model_fields)
        raise ValueError(f"{glob!r} matches no field. {kinds[0].__name__} has {fields}.")
    return [Grant(kind, names) for kind, names in matches.items() if names]


class Permit:
    """Raises `PermissionError` for a write or a retraction that a source may not make."""

    __slots__ = ("_grants", "_name", "_owned", "unrestricted")

    def __init__(self, name: str, mine: Sequence[Grant], owned: Mapping[Grant, str]) -> None:
        self._name, self._grants, self._owned = name, mine, owned
        self.unrestricted: set[str] = set()
        """Regions that have been found to need no check of their fields."""

    def __call__(self, target: Write | Node, replaced: Callable[[], Entry[Fact] | None]) -> None:
        kind = target.kind
        if kind.name in self.unrestricted:
            return
        regions, shown = (kind.name, *kind.bases), label(kind.name)
        if kind.reserved:
            raise PermissionError(f"Only the runtime writes {shown}.")
        mine = [grant.fields for grant in self._grants if grant.region in regions]
        if not mine:
            raise PermissionError(
                f"{self._name} did not declare that it writes {shown}. "
                f"Add {shown} to its return annotation, or to writes=."
            )
        theirs = [(g, o) for g, o in self._owned.items() if o != self._name and g.region in regions]
        if None in mine and not theirs:
            self.unrestricted.add(kind.name)
            return
        if isinstance(target, Node):
            if target.commit.author != self._name:
                raise PermissionError(
                    f"{self._name} may write only part of a {shown}, so it cannot retract "
                    "one that another posted."
                )
            return
        current = replaced()
        changed = _changed(target.fact, current.value if current else None)
        for grant, owner in theirs:
            if grant.fields is None or grant.fields & changed:
                raise PermissionError(f"{self._name} wrote {grant}, which {owner} owns.")
        if None not in mine and (extra := changed.difference(*filter(None, mine))):
            raise PermissionError(
                f"{self._name} did not declare that it writes {shown}.{min(extra)}. Leave that "
                "field as it is in the live version, or add it to writes=."
            )


def _changed(fact: Fact, before: Fact | None) -> set[str]:
    """Give the fields that differ from the live version or, without one, from their defaults."""
    fields, key = type(fact).model_fields, fact.__rules__.key or ()

    def old(name: str) -> object:
        if before is not None and name in type(before).model_fields:
            return getattr(before, name)
        return fields[name].get_default(call_default_factory=True, validated_data=vars(fact))

    return {name for name in fields if name not in key and getattr(fact, name) != old(name)}


def covers(owned: Grant, wanted: Grant) -> bool:
    """Say whether an owner leaves nothing of what another source wants to write."""
    rules = wanted.kind.__rules__
    if owned.region not in (rules.name, *rules.bases) or wanted.region == ROOT:
        return False
    return owned.fields is None or (wanted.fields is not None and wanted.fields <= owned.fields)
