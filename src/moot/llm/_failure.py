"""The ways in which asking a model can fail, each with a name."""

from enum import StrEnum

from moot import MootError


class Fault(StrEnum):
    """Why a model call failed."""

    MISSING_KEY = "missing_key"
    """The provider's key is not set, or was not accepted."""
    UNKNOWN_MODEL = "unknown_model"
    REFUSED = "refused"
    INVALID_OUTPUT = "invalid_output"
    TRUNCATED = "truncated"
    PROMPT_TOO_LONG = "prompt_too_long"
    TOO_MANY_REQUESTS = "too_many_requests"
    """One trigger took more requests than the source allows."""
    REJECTED = "rejected"
    """The provider rejected the request, for lack of credit or another reason."""
    TOOL_RESULT = "tool_result"
    """A tool ran, and its result cannot be stored or used."""
    RATE_LIMITED = "rate_limited"
    TIMEOUT = "timeout"
    UNAVAILABLE = "unavailable"


_PASSING = (Fault.RATE_LIMITED, Fault.TIMEOUT, Fault.UNAVAILABLE)
PAUSE = 2.0
"""Seconds to wait for a busy provider that does not say how long."""
LONGEST_WAIT = 60.0
"""Seconds. A call does not wait out a longer pause: it fails, and a worker tries again later."""


class ModelFailure(MootError):
    """A model returned no usable answer. The message begins with the name of the fault."""

    def __init__(self, fault: Fault, detail: str, retry_after: float = 0.0) -> None:
        super().__init__(fault, detail, retry_after)
        self.fault, self.detail, self.retry_after = fault, detail, retry_after
        self.retryable = self.transient = fault in _PASSING

    def __str__(self) -> str:
        return f"{self.fault}: {self.detail}"
