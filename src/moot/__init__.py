"""Moot: independent agents on a shared, typed, durable board."""

from moot._core.board.turn import Turn
from moot._core.catalog.catalog import Catalog
from moot._core.errors import (
    BadInput,
    BoardGone,
    Contended,
    DataLoss,
    Fenced,
    MootError,
    NoSuchBoard,
    SchemaMismatch,
    StoreError,
    StoreUnavailable,
)
from moot._core.explain.diff import diff
from moot._core.facade import Board
from moot._core.fleet.work_all import work_all
from moot._core.model.builtin import Alias, Setting
from moot._core.model.fact import Fact
from moot._core.model.receipt import Receipt
from moot._core.reasoning.arbiter import Arbiter, Outcome, Ruling, outcome, outcomes
from moot._core.reasoning.convergence import Convergence
from moot._core.reasoning.hypotheses import hypotheses
from moot._core.reasoning.questions import Answer, Question, questions
from moot._core.reasoning.vocabulary import (
    Conclusion,
    Confidence,
    Evidence,
    Hypothesis,
    TimelineEvent,
)
from moot._core.scheduler.drivers import Eager, RoundRobin, Rounds
from moot._core.scheduler.gate import Gate
from moot._core.scheduler.result import Failure, Result, StopReason
from moot._core.sources.function import on
from moot._core.sources.limits import Budget, Limits
from moot._core.sources.source import Source
from moot._core.sources.triggers import (
    After,
    Batch,
    Each,
    Every,
    Failed,
    Gather,
    Join,
    Revived,
    Settled,
    When,
    Withdrawn,
)
from moot._core.state.entry import Entry
from moot._core.state.view import View
from moot._core.stores.port import Store
from moot._sync.blocking import BlockingBoard

__all__ = [
    "After",
    "Alias",
    "Answer",
    "Arbiter",
    "BadInput",
    "Batch",
    "BlockingBoard",
    "Board",
    "BoardGone",
    "Budget",
    "Catalog",
    "Conclusion",
    "Confidence",
    "Contended",
    "Convergence",
    "DataLoss",
    "Each",
    "Eager",
    "Entry",
    "Every",
    "Evidence",
    "Fact",
    "Failed",
    "Failure",
    "Fenced",
    "Gate",
    "Gather",
    "Hypothesis",
    "Join",
    "Limits",
    "MootError",
    "NoSuchBoard",
    "Outcome",
    "Question",
    "Receipt",
    "Result",
    "Revived",
    "RoundRobin",
    "Rounds",
    "Ruling",
    "SchemaMismatch",
    "Setting",
    "Settled",
    "Source",
    "StopReason",
    "Store",
    "StoreError",
    "StoreUnavailable",
    "TimelineEvent",
    "Turn",
    "View",
    "When",
    "Withdrawn",
    "diff",
    "hypotheses",
    "on",
    "outcome",
    "outcomes",
    "questions",
    "work_all",
]
