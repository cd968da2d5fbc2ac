"""Undoing part of a board, or having it done again. A plan is made on the state it changes."""

from collections.abc import Callable, Iterable
from difflib import get_close_matches

from moot._core.errors import BadInput
from moot._core.model.builtin import RUNTIME, Presence
from moot._core.model.records import AnyOp, Redo, Restore, Retract, Retry, Revoke
from moot._core.state.graph import CURRENT, RETRACTION, ActivationRecord, NeedsArchive, Node
from moot._core.state.source_history import SourceHistory
from moot._core.state.state import State

Plan = Callable[[State], list[AnyOp]]

PRESENCE = Presence.__rules__.name

USER = "user"
"""The default author, who is always a person."""


def is_person(state: State, author: str, nodes: Iterable[Node]) -> bool:
    """Guess, for a caller that does not say.

    A source is no person, and nor is whoever posted one of these entries or what rests on them.
    """
    if author == USER:
        return True
    if author == RUNTIME or state.history(author).trace.enlisted:
        return False
    seen = set(stack := list(nodes))
    while stack:
        node = stack.pop()
        if not node.kind.reserved and _is_finder(node, author):
            return False
        fresh = {result for use in node.uses if use.holds() for result in use.results} - seen
        seen |= fresh
        stack += fresh
    return True


def _is_finder(node: Node, author: str) -> bool:
    return any(one.commit.author == author for one in node.justifications)


def retraction(entry_id: str, reason: str, author: str, person: bool | None) -> Plan:
    def plan(state: State) -> list[AnyOp]:
        node = state.node(entry_id)
        by_person = is_person(state, author, [node]) if person is None else person
        protected = node.kind.reserved and node.kind.name != PRESENCE
        if protected and not by_person and not _is_finder(node, author):
            raise PermissionError(
                f"Only a person can retract a {node.kind.name.removeprefix('moot.')}."
            )
        # Taking back one's own finding does not stop another from finding it.
        alone = all(one.commit.author == author for one in node.justifications)
        return [Retract(node.id, reason, not by_person, by_person or not alone)]

    return plan


def restoration(entry_id: str, author: str) -> Plan:
    def plan(state: State) -> list[AnyOp]:
        node = state.node(entry_id)
        if not node.raw:
            raise NeedsArchive
        if node.kind.reserved and (node.commit.author == RUNTIME or node.kind.name == PRESENCE):
            raise BadInput(f"{entry_id} was written by the runtime, and cannot be restored.")
        if node.kind.reserved and node.commit.author != author:
            raise BadInput(
                f"{entry_id} is the word of {node.commit.author}, who alone can restore it."
            )
        return [Restore(entry_id)]

    return plan


def rollback(
    source: str | None, region: str | None, position: int | None, reason: str, author: str
) -> Plan:
    """Reject the entries that match. One that others found too only loses these finders."""
    if source is None and region is None and position is None:
        raise BadInput("Say what to roll back: a source, a region, a commit's position, or a mix.")

    def plan(state: State) -> list[AnyOp]:
        if state.horizon:
            raise NeedsArchive
        name = region and _region(state, region)
        if position is not None and not 1 <= position <= state.position:
            raise BadInput(f"The board has commits 1 to {state.position}, not {position}.")
        if source is not None:
            _check_author(state, source)
        by_agent = not is_person(state, author, state.nodes.values())
        ops: list[AnyOp] = []
        for node in state.nodes.values():
            if node.rejected or node.kind.reserved or (name and not node.is_a(name)):
                continue
            commits = {one.commit for one in node.justifications if not one.cancelled} or {
                node.commit
            }
            chosen = {
                c.position
                for c in commits
                if source in (None, c.author) and position in (None, c.position)
            }
            if len(chosen) == len(commits):
                ops.append(Retract(node.id, reason, by_agent, bans=False))
            elif chosen:
                ops.append(Revoke(node.id, tuple(sorted(chosen))))
        return ops

    return plan


def redo(source: str) -> Plan:
    def plan(state: State) -> list[AnyOp]:
        history = history_of(state, source)
        if state.horizon:
            raise NeedsArchive

        def is_wanted(trigger: str, old: ActivationRecord) -> bool:
            if any(kind == RETRACTION for kind, _ in old.effects):
                return False  # It would now find another entry to retract.
            # A trigger that has fallen may come back, and bring the old code's results with it.
            dormant = not any(one.holds() for one in old.justifications)
            return state.trigger_is(trigger, CURRENT) or (
                dormant and trigger not in history.reopened
            )

        triggers = tuple(one for one, old in history.handled.items() if is_wanted(one, old))
        return [Redo(source, triggers), *retry(source)(state)]

    return plan


def retry(source: str) -> Plan:
    def plan(state: State) -> list[AnyOp]:
        parked = tuple(history_of(state, source).trace.parked)
        return [Retry(source, parked)] if parked else []

    return plan


def history_of(state: State, source: str) -> SourceHistory:
    """Return what the log says of a source, or raise if it has never run on this board."""
    if state.history(source).trace.enlisted is None:
        names = [name for name, history in state.sources.items() if history.trace.enlisted]
        known = dict.fromkeys([*get_close_matches(source, names), *names[:20]])
        hint = f"It has: {', '.join(known)}." if known else "No team has run on it yet."
        raise BadInput(f"No source called {source!r} has run on this board. {hint}")
    return state.history(source)


def _check_author(state: State, name: str) -> None:
    known = {one.commit.author for node in state.nodes.values() for one in node.justifications}
    known.update(state.sources)
    if name not in known:
        names = ", ".join(sorted(known)[:20]) or "none"
        raise BadInput(f"This board has no source or author {name!r}. It has: {names}.")


def _region(state: State, name: str) -> str:
    for stored in (name, f"moot.{name}"):
        if stored in state.regions:
            return stored
    raise BadInput(
        f"This board has no region {name!r}. It has: {', '.join(sorted(state.regions))}."
    )
