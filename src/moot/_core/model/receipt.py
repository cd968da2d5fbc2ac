"""What a writer is told."""

from dataclasses import dataclass
from enum import StrEnum


class WriteReason(StrEnum):
    """Why a write was accepted or refused."""

    OK = "ok"
    DUPLICATE = "duplicate"
    DUPLICATE_IDEMPOTENCY_KEY = "duplicate_idempotency_key"
    STALE_VERSION = "stale_version"
    REJECTED = "rejected"
    LOW_WEIGHT = "low_weight"
    LOW_NOVELTY = "low_novelty"
    OUTDATED_SOURCE = "outdated_source"


@dataclass(frozen=True, slots=True)
class Receipt:
    """A duplicate is accepted and has the id of the existing entry. A refusal has no id."""

    id: str | None
    accepted: bool
    reason: WriteReason


def refusal(reason: WriteReason) -> Receipt:
    return Receipt(None, False, reason)
