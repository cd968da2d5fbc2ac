"""The layout of a checkpoint. Objects refer to each other by their number in a table."""

from msgspec import Raw, Struct

from moot._core.model.records import Declare, Keep, Read, Reserve
from moot._core.state.graph import (
    Rejection,
    Status,
)
from moot._core.state.source_history import Trace
from moot._core.state.state import Run

NO_VALUE = b"null"
"""Stands for the value of an archived entry that a live one cites."""


class _Row(Struct, array_like=True):
    """One object. Fields that name no other object are kept in the order of its class."""


class CommitRow(_Row):
    plain: tuple[int, str, int, int, int]
    activation: int | None
    by_person: bool


class ActivationRow(_Row):
    commit: int
    triggers: tuple[str, ...]
    reads: int | None
    cause: int | None
    flags: tuple[bool, bool, bool, bool, bool]
    times: int
    effects: tuple[tuple[str, str], ...]
    cost: tuple[int, float]


class ReadSetRow(_Row):
    reads: tuple[Read, ...]
    snapshot: int
    commit: int
    activation: int | None
    watches: list[tuple[Read, int, dict[str, bool]]]
    flags: tuple[bool, bool, bool, bool, bool, bool]


class JustificationRow(_Row):
    commit: int
    because: list[str]
    activation: int | None
    plain: tuple[tuple[str, ...], int, bool, int, int, int, bool]
    superseded: list[str]
    reads: int | None


class FindingsRow(_Row):
    links: list[tuple[int, bytes]]
    variants: dict[int, tuple[str, bytes]]
    values: list[tuple[int, str, bytes]]
    shown: int


class NodeRow(_Row):
    id: str
    seq: int
    kind: str
    value: Raw
    commit: int
    plain: tuple[tuple[int, int] | None, str | None, int | float | str | None, str | None, int]
    justifications: list[int]
    key: str | None
    versions: list[tuple[tuple[int, int, int], list[int], bool, bool, bool]]
    changes: list[tuple[int, Status, str]]
    merged: FindingsRow | None
    witness: int
    rejected: Rejection | None
    flags: tuple[bool, bool, bool, bool, bool]


class HistoryRow(_Row):
    trace: Trace
    handled: dict[str, int]
    reopened: list[str]
    orphans: dict[str, str]
    waiting: list[int]
    scopes: dict[str, str]


class Checkpoint(Struct):
    position: int
    seq: int
    origin: int
    format_2: int
    versions: int
    revised: int
    horizon: int
    journal_after: int
    kinds: dict[str, Declare]
    regions: dict[str, tuple[str | None, int, int, int]]
    commits: list[CommitRow]
    activations: list[ActivationRow]
    read_sets: list[ReadSetRow]
    justifications: list[JustificationRow]
    nodes: list[NodeRow]
    partial_slots: list[tuple[str, str]]
    guards: dict[str, list[int]]
    archived_watches: list[tuple[int, str]]
    sources: dict[str, HistoryRow]
    kept: list[Keep]
    reserved: dict[str, dict[str, tuple[str, Reserve]]]
    idempotent: dict[str, tuple[str, str]]
    runs: dict[str, Run]
    fingerprints: dict[str, bytes]
    ids: dict[str, bytes]
    keys: dict[str, bytes]
    resident: list[str]
