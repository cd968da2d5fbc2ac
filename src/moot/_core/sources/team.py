"""Checking a team before anything runs, and working out what each source may do."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from inspect import iscoroutine, iscoroutinefunction, signature, unwrap
from itertools import combinations
from types import SimpleNamespace
from typing import Any, get_args, get_type_hints

from moot._core.errors import BadInput
from moot._core.model import codec
from moot._core.model.canonical import make_id
from moot._core.model.fact import PUBLIC, Fact, loaded, rules_of
from moot._core.model.records import Enlist
from moot._core.sources import permissions
from moot._core.sources.function import Decorator, FunctionSource
from moot._core.sources.limits import Budget, check_positive
from moot._core.sources.permissions import Grant
from moot._core.sources.source import Source
from moot._core.sources.triggers import Every, Failed, Gather, Grouping, Join, Trigger, as_triggers
from moot._core.state.draft import check_text

_RESERVED_NAMES = ("user", "moot")


@dataclass(frozen=True, eq=False)
class Member:
    """A source, with its declarations resolved."""

    source: Source
    name: str
    triggers: tuple[Trigger, ...]
    grants: tuple[Grant, ...]
    owns: tuple[Grant, ...]
    kinds: frozenset[type[Fact]]
    readable: frozenset[str]
    enlist: Enlist
    identity: tuple[object, ...]
    """Equal for two members that the same entries would wake."""

    @cached_property
    def acts(self) -> bool:
        """Whether it is likely to do something outside, which running it twice would repeat."""
        return not self.grants or any(grant.kind.__rules__.effect for grant in self.grants)

    @cached_property
    def classes(self) -> str:
        """A digest that changes whenever one of its fact classes does."""
        return make_id(" ".join(sorted(codec.declaration(kind).digest for kind in self.kinds)))


@dataclass(frozen=True, slots=True)
class Team:
    members: tuple[Member, ...]
    owners: dict[Grant, str]


def assemble(sources: Sequence[object]) -> Team:
    members: dict[str, Member] = {}
    for source in sources:
        member = _member(source)
        if members.setdefault(member.name, member) is not member or member.name in _RESERVED_NAMES:
            raise BadInput(
                f"The name {member.name!r} is taken. What a source has handled is stored under "
                'its name, so give each its own: name="...".'
            )
    if len(members) != len(sources):
        raise BadInput("The same source is in the team twice. Pass it once.")
    claims = [(grant, member.name) for member in members.values() for grant in member.owns]
    for (grant, name), (other, rival) in combinations(claims, 2):
        if name != rival and grant.overlaps(other):
            raise BadInput(f"{name} and {rival} both own {other}. Take it out of one's owns=.")
    for owned, owner in claims:
        for member in members.values():
            if member.name != owner and any(permissions.covers(owned, g) for g in member.grants):
                raise BadInput(
                    f"{member.name} writes {owned}, which {owner} owns. Take it out of "
                    f"{member.name}'s writes, or out of {owner}'s owns=."
                )
    return Team(tuple(members.values()), dict(claims))


def _member(source: object) -> Member:
    if not isinstance(source, Source):
        raise TypeError(_not_a_source(source))
    if known := vars(source).get("_member"):
        return known  # type: ignore[no-any-return]
    function = isinstance(source, FunctionSource)
    name = check_text(source.name if function else source.name or type(source).__name__, "A name")
    try:
        member = _resolve(source, name)
    except (TypeError, ValueError) as error:
        kind = TypeError if isinstance(error, TypeError) else BadInput
        raise kind(f"The source {name} cannot work: {error}") from None
    if function:
        vars(source)["_member"] = member
    return member


def _not_a_source(thing: object) -> str:
    if iscoroutine(thing):
        thing.close()
        return f"Pass the source itself, run({thing.__name__}), and not a call of it."
    if isinstance(thing, type) and issubclass(thing, Source):
        return f"Pass an instance, {thing.__name__}(), and not the class itself."
    if isinstance(thing, list | tuple | set):
        return "Pass the sources one by one, or unpack them: run(*team)."
    if callable(thing) and not isinstance(thing, Decorator):
        name = getattr(thing, "__name__", "it")
        return f"{name} is not a source yet. Put @on(SomeFact) above its definition."
    return f"A source is a function with @on(...), or an instance of Source, not {thing!r:.80}."


def _resolve(source: Source, name: str) -> Member:
    triggers = as_triggers(source.watches)
    _check(source, triggers)
    watched = [kind for trigger in triggers for kind in trigger._kinds]
    reads, requires = _listed(source.reads), _listed(source.requires)
    named = [*watched, *reads, *requires]
    readable = {rules_of(kind).name for kind in named}
    fn = source._fn if isinstance(source, FunctionSource) else source.act
    writes = _returned(fn) if source.writes is None else _listed(source.writes)
    owns = permissions.grants(_listed(source.owns), named)
    grants = [*permissions.grants(writes, named), *owns]
    readable |= {grant.region for grant in grants}
    enlist = Enlist(
        name,
        ", ".join(map(repr, triggers)),
        source.version,
        source.priority,
        _regions(watched),
        _regions(reads),
        _regions(grant.kind for grant in grants),
        _regions(requires),
        tuple(trigger._stored() for trigger in triggers),
        (source.budget and source.budget.seconds) or 0.0,
    )
    kinds = frozenset([*named, *(grant.kind for grant in grants)]) - {Fact}
    readable.update(region for kind in kinds for region in kind.__rules__.read_with)
    readable.update(PUBLIC)
    identity = (enlist, source.wakes_self, *(trigger._where for trigger in triggers))
    rights = (tuple(grants), tuple(owns), kinds, frozenset(readable))
    return Member(source, name, triggers, *rights, enlist, identity)


def _check(source: Source, triggers: tuple[Trigger, ...]) -> None:
    if not triggers:
        raise ValueError("it watches nothing. Set watches = SomeFact.")
    if not isinstance(source, FunctionSource) and type(source).act is Source.act:
        raise TypeError("it has no method act(self, percept, turn).")
    if sum(isinstance(trigger, Every) for trigger in triggers) > 1:
        raise ValueError("it has two timers. Give each a source of its own.")
    if sum(isinstance(trigger, Gather) for trigger in triggers) > 1:
        raise ValueError("it gathers twice. Name both classes in one Gather, or write two sources.")
    if source.serial_by is not None:
        if not callable(source.serial_by) or iscoroutinefunction(source.serial_by):
            raise TypeError("serial_by is a plain function, such as lambda message: message.chat.")
        if any(isinstance(trigger, Grouping | Every | Failed) for trigger in triggers):
            raise TypeError("serial_by needs one fact at a time, which this trigger does not give.")
    for trigger in triggers:
        if isinstance(trigger, Join) and (fault := trigger._fault()):
            raise ValueError(fault)
        if iscoroutinefunction(trigger._where) or iscoroutinefunction(vars(trigger).get("test")):
            raise TypeError("a predicate is a plain function, not an async one.")
    if not isinstance(source.budget, Budget | None):
        raise TypeError("its budget is a moot.Budget(activations=, tokens=, usd=).")
    if not all(isinstance(n, int) for n in (source.priority, source.version, source.attempts)):
        raise TypeError("its priority, version and attempts are whole numbers.")
    check_positive(source, "timeout", "attempts", "version")


def _listed(things: Any) -> list[Any]:
    return list(things) if isinstance(things, list | tuple | set | frozenset) else [things]


def _regions(kinds: Iterable[type[Fact]]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(kind.__rules__.name for kind in kinds))


def _returned(fn: Callable[..., Any]) -> list[type[Fact]]:
    """Give the fact classes in a return annotation, however they are wrapped."""
    holder = SimpleNamespace(__annotations__={"return": signature(fn).return_annotation})
    scope = getattr(unwrap(fn.func if isinstance(fn, partial) else fn), "__globals__", {})
    try:
        try:
            hints = get_type_hints(holder, scope)
        except NameError:  # A class that is local to a function is not among its globals.
            hints = get_type_hints(holder, {k.__name__: k for k in loaded.values()} | scope)
    except NameError as error:
        raise TypeError(f"its return annotation cannot be read ({error}). Use writes=.") from None
    return list(_facts_in(hints["return"]))


def _facts_in(annotation: Any) -> Iterator[type[Fact]]:
    if parts := get_args(getattr(annotation, "__value__", annotation)):
        for part in parts:
            yield from _facts_in(part)
    elif isinstance(annotation, type) and issubclass(annotation, Fact):
        yield annotation
