"""Refusals, each with an HTTP status and a code."""

from moot import BadInput, BoardGone, Contended, Fenced, MootError, SchemaMismatch, StoreError
from moot._wire.facts import InvalidValue
from moot._wire.names import UnknownType
from moot.coordination import Cycle, Deadlock, LockConflict, NotHolder, NotOwner
from moot.sparql import OverLimit

_LONGEST_DETAIL = 2000
_KNOWN: dict[type[MootError], tuple[int, str]] = {
    Cycle: (422, "cycle"),
    OverLimit: (422, "over_limit"),
    Deadlock: (409, "deadlock"),
    LockConflict: (409, "locked"),
    NotHolder: (409, "not_holder"),
    NotOwner: (403, "forbidden"),
    BoardGone: (404, "not_found"),
    UnknownType: (404, "not_found"),
    BadInput: (422, "bad_input"),
    Contended: (409, "contended"),
    Fenced: (409, "fenced"),
    SchemaMismatch: (409, "schema_mismatch"),
    StoreError: (503, "store_unavailable"),
}


class Refused(MootError):
    """A request that was not carried out. `code` is for programs, and the message for people."""

    def __init__(self, status: int, code: str, detail: str, **more: object) -> None:
        super().__init__(detail[:_LONGEST_DETAIL].encode(errors="backslashreplace").decode())
        self.status, self.code, self.more = status, code, more


def forbidden(detail: str) -> Refused:
    return Refused(403, "forbidden", detail)


def not_found(detail: str) -> Refused:
    return Refused(404, "not_found", detail)


def invalid(what: str, error: InvalidValue) -> Refused:
    errors = [{"at": path, "message": message} for path, message in error.located("value")]
    return Refused(422, "invalid", f"That is not a valid {what}. {error}", errors=errors)


def refusal(error: MootError) -> Refused:
    """Attach an HTTP status and a code to one of the runtime's errors."""
    if isinstance(error, Refused):
        return error
    known = (found for kind, found in _KNOWN.items() if isinstance(error, kind))
    status, code = next(known, (409, "conflict"))
    more = {"holder": error.holder} if isinstance(error, LockConflict) else {}
    return Refused(status, code, str(error), **more)
