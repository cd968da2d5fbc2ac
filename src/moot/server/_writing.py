"""Writing to a board on behalf of a credential, which is always the author."""

from collections.abc import Sequence
from typing import Any

from moot import BadInput, Board, Entry, Fact, Receipt, View
from moot._wire.facts import InvalidValue, fact_from
from moot._wire.names import type_named
from moot.coordination import Operator
from moot.sparql import Triple
from moot.types import FactType, Impact, Why

from . import _limits
from ._access import Credential, Role
from ._problems import forbidden, invalid, not_found

POLICY = frozenset({"moot.Arbiter", "moot.Setting", "moot.Alias"})
"""Whoever can write these can change what escalates, or how every source behaves."""

_OWN_CALLS = "moot.Coordination"


def may_post(who: Credential, kind: FactType) -> bool:
    return not _objection(who, kind)


def _objection(who: Credential, kind: FactType) -> str:
    regions = (kind.name, *kind.bases)
    if kind.reserved:
        return f"Only the runtime writes {kind.name}."
    if _OWN_CALLS in regions:
        return f"{kind.name} is written through the calls for agents, locks, tasks and messages."
    if who.role is not Role.HUMAN and not POLICY.isdisjoint(regions):
        return f"{kind.name} is the board's policy, which only a human may change."
    if not who.may_write(regions):
        return f"{who.name} may not write {kind.name}. It may: {', '.join(who.writes) or 'none'}."
    return ""


def _permit(who: Credential, kind: FactType) -> None:
    if objection := _objection(who, kind):
        raise forbidden(objection)


def _permit_correction(who: Credential, kind: FactType) -> None:
    """A person may retract and restore answers and decisions, which nobody may post."""
    if who.role is not Role.HUMAN or kind.name == "moot.Ruling" or _OWN_CALLS in kind.bases:
        _permit(who, kind)


def permit_class(who: Credential, kind: type[Fact]) -> None:
    """Check the regions of an agent for a call that writes a lock, a task, a triple or the like."""
    group, region = ("sparql", "sparql.*") if kind is Triple else ("coordination", "Coordination")
    name = f"moot.{group}.{kind.__name__}"
    if not who.may_write((name,) if kind is Triple else (name, _OWN_CALLS)):
        raise forbidden(f"{who.name} may not write {name}. Its `writes` would need {region!r}.")


def operator(board: Board, who: Credential) -> Operator:
    """Return an operator in the caller's name. Only a person may undo others' work."""
    return Operator(board, who.name, restricted=who.role is not Role.HUMAN)


def own_key(who: Credential, route: str, idempotency_key: str | None) -> str | None:
    """An idempotency key belongs to its author and its route, and can spoil no other's."""
    return idempotency_key and f"{who.name!r} {route} {idempotency_key}"


async def post(
    board: Board,
    who: Credential,
    type: str,
    value: dict[str, Any],
    *,
    because: Sequence[str] = (),
    replaces: str | None = None,
    idempotency_key: str | None = None,
) -> Receipt:
    """Post JSON as a fact."""
    who.require(Role.AGENT, "post")
    view = await board.refresh()
    kind = type_named(view, type)
    _permit(who, kind)
    _limits.check_json(value)
    try:
        fact = fact_from(kind, value)
    except InvalidValue as error:
        raise invalid(kind.name, error) from None
    if replaces is not None:
        if kind.key is None:
            raise BadInput(f"{kind.name} has no key, so a post cannot replace another.")
        _permit(who, type_named(view, (await find(board, replaces)).type))
    return await board.post(
        fact,
        author=who.name,
        because=because,
        replaces=replaces,
        idempotency_key=own_key(who, "entries", idempotency_key),
    )


async def retract(
    board: Board, who: Credential, entry_id: str, reason: str = "", *, dry_run: bool = False
) -> Impact:
    """A human may retract what anyone posted, and an agent only what it alone found."""
    who.require(Role.AGENT, "retract")
    entry, view = await find(board, entry_id), await board.refresh()
    kind = type_named(view, entry.type)
    _permit_correction(who, kind)
    _check_own(who, entry)
    return await board.retract(
        entry_id, reason, author=who.name, person=who.role is Role.HUMAN, dry_run=dry_run
    )


def permit_deletion(view: View, who: Credential, entry_ids: list[str]) -> None:
    """Check the triples that a SPARQL update would delete, as `retract` would check each."""
    for entry in filter(None, map(view.entry, entry_ids)):
        _check_own(who, entry)


def _check_own(who: Credential, entry: Entry[Fact]) -> None:
    if who.role is not Role.HUMAN and entry.finders != (who.name,):
        finders = ", ".join(entry.finders)
        raise forbidden(f"An agent may retract only its own entries. {entry.id} is by {finders}.")


async def restore(board: Board, who: Credential, entry_id: str, *, dry_run: bool = False) -> Impact:
    who.require(Role.HUMAN, "restore")
    _permit_correction(who, type_named(board.view(), (await find(board, entry_id)).type))
    return await board.restore(entry_id, author=who.name, dry_run=dry_run)


async def grounds(board: Board, entry_id: str) -> Why:
    """Return `board.why`, with an unknown id as a 404."""
    try:
        return await board.why(entry_id)
    except BadInput:
        raise not_found(f"This board has no entry with the id {entry_id[:200]!r}.") from None


async def find(board: Board, entry_id: str) -> Entry[Fact]:
    """Return an entry, whatever its status."""
    entry = board.view().entry(entry_id) or (await grounds(board, entry_id)).entry
    assert entry is not None  # `board.why` reaches into the archive.
    return entry
