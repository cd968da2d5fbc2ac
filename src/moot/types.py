"""What Moot's calls give back, for annotations and comparisons."""

from moot._core.board.feed import Progress
from moot._core.board.history import LogEntry
from moot._core.board.presence import Lease
from moot._core.board.session import Tracer
from moot._core.catalog.catalog import BoardQuestion, BoardSummary, Listing
from moot._core.explain.diagnosis import Activity, Diagnosis, SourceReport, Symptom, WhyNot
from moot._core.explain.diff import Difference
from moot._core.explain.impact import Impact, Rework, VerdictChange
from moot._core.model.builtin import Presence
from moot._core.model.receipt import WriteReason
from moot._core.model.records import Ending
from moot._core.reasoning.arbiter import Decision, OutcomeStatus, Resolution, Side
from moot._core.reasoning.hypotheses import Assessment, HypothesisState
from moot._core.reasoning.questions import OpenQuestion, Vote
from moot._core.scheduler.drivers import Control
from moot._core.scheduler.result import Hold, Undone
from moot._core.sources.function import FunctionSource, Options
from moot._core.sources.triggers import Trigger
from moot._core.state.change import Change, ChangeKind
from moot._core.state.graph import Status
from moot._core.state.view import FactType
from moot._core.state.why import Justification, Lookup, Why
from moot._core.stores.port import SummaryRow
from moot._core.stores.registry import Location

__all__ = [
    "Activity",
    "Assessment",
    "BoardQuestion",
    "BoardSummary",
    "Change",
    "ChangeKind",
    "Control",
    "Decision",
    "Diagnosis",
    "Difference",
    "Ending",
    "FactType",
    "FunctionSource",
    "Hold",
    "HypothesisState",
    "Impact",
    "Justification",
    "Lease",
    "Listing",
    "Location",
    "LogEntry",
    "Lookup",
    "OpenQuestion",
    "Options",
    "OutcomeStatus",
    "Presence",
    "Progress",
    "Resolution",
    "Rework",
    "Side",
    "SourceReport",
    "Status",
    "SummaryRow",
    "Symptom",
    "Tracer",
    "Trigger",
    "Undone",
    "VerdictChange",
    "Vote",
    "Why",
    "WhyNot",
    "WriteReason",
]
