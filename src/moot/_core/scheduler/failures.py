"""What an error means for a trigger: another attempt, and when, or parking."""

import math
import traceback

from moot._core.errors import SchemaMismatch
from moot._core.model.records import Ending, Fault, Finish, StoredError
from moot._core.sources.team import Member
from moot._core.state.draft import storable
from moot._outages import is_outage

BACKOFF, MAX_BACKOFF = 0.1, 60.0


def describe(
    member: Member,
    triggers: tuple[str, ...],
    error: BaseException,
    attempt: int,
    worker: str | None,
    fault: Fault = Fault.SOURCE,
) -> Finish:
    """Return the finish that records an error, which says whether its triggers are parked.

    An error may say that trying again is of no use, with `retryable = False`. Or it may say that a
    service is away, with `transient = True`, and a worker then tries until that is back. An outage
    without that mark may or may not pass, so it is parked, and a worker retries it now and then.
    """
    declared = getattr(error, "transient", None)
    transient = declared is True
    if isinstance(error, SchemaMismatch):
        fault = Fault.UNREADABLE
    elif isinstance(error, PermissionError) and error.errno is None and fault is Fault.SOURCE:
        fault = Fault.PERMISSION
    elif fault is Fault.SOURCE and (transient or (declared is None and is_outage(error))):
        fault = Fault.OUTAGE
    hopeless = (
        fault not in (Fault.SOURCE, Fault.OUTAGE) or getattr(error, "retryable", True) is False
    )
    endless = transient and worker is not None
    asked = getattr(error, "retry_after", None)
    too_long = fault is Fault.OUTAGE and isinstance(asked, int | float) and asked > MAX_BACKOFF
    parked = hopeless or ((too_long or attempt >= member.source.attempts) and not endless)
    if hopeless and fault is Fault.OUTAGE:
        fault = Fault.SOURCE
    classes = member.classes if fault is Fault.UNREADABLE else ""
    return Finish(
        triggers,
        Ending.PARKED if parked else Ending.FAILED,
        note=storable("".join(traceback.format_exception(error))),
        worker=worker,
        error=StoredError(
            type(error).__name__, storable(_text(error), 500), fault, attempt, classes, endless
        ),
    )


def backoff(error: BaseException, failures: int) -> float:
    """An error may ask for a longer wait, with `retry_after` in seconds."""
    asked = getattr(error, "retry_after", None)
    asked = asked if isinstance(asked, int | float) and math.isfinite(asked) else 0
    return float(min(max(asked, BACKOFF * 4 ** min(failures - 1, 10)), MAX_BACKOFF))


def _text(error: BaseException) -> str:
    try:
        return str(error)
    except Exception:
        return "(its message could not be shown)"
