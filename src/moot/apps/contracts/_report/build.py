"""The report as plain JSON, with its verdict. Every other form is made from this."""

from collections.abc import Collection, Iterator, Mapping, Sequence

from moot import Result, View
from moot.apps.contracts._case import Case
from moot.apps.contracts._checks.consistency import CHECKS
from moot.apps.contracts._facts import FIELDS, Field, PartyCorrection
from moot.apps.contracts._report import coverage
from moot.apps.contracts._report.places import NOWHERE
from moot.apps.contracts._report.places import Report as Report
from moot.apps.contracts._report.sections import QUANTITIES, Sections
from moot.apps.contracts._sources import team


def unreadable(path: str, digest: str | None, message: str) -> Report:
    """A file that was not read fails a check, so that it never looks like a clean contract."""
    return {
        "path": path,
        "status": "unreadable",
        "problems": [message],
        "title": None,
        "sha256": digest,
        "language": None,
        "board": None,
        "checks": [{"check": "readable", "passed": False}],
        "parties": [],
        **dict.fromkeys(FIELDS),
        "key_terms": dict.fromkeys(FIELDS),
        "defined_terms": [],
        "deadlines": [],
        **{name: [] for name in QUANTITIES.values()},
        "findings": [_unread(message)],
        "notes": [],
        "amendments": [],
        "amends": None,
        "part_of": None,
        "rejected": [],
        "clauses": [],
        "run": None,
    }


def _unread(message: str) -> Report:
    return {"check": "readable", "message": message, **NOWHERE, "see_also": [], "id": None}


def reviewed(view: View, result: Result, path: str, board: str, left_out: Sequence[str]) -> Report:
    """`left_out` says why any amendments could not be read."""
    case = Case(view)
    contract, read = case.contract, Sections(view, case)
    unread = [*coverage.unread(case), *left_out]
    unapplied = list(read.unapplied())
    findings = [*map(_unread, unread), *read.findings()]
    parties, terms = read.parties(), {field: read.key_term(field) for field in FIELDS}
    notes, amends = [*coverage.notes(case), *read.gaps()], read.amends()
    said = bool(view.all(PartyCorrection))
    missing = dict(_missing(parties, terms, notes, said)) if contract.language != "other" else {}
    failures = [f"{one.source} failed: {one.error}" for one in result.failures if one.parked]
    if not result.finished and not failures:
        failures = [f"The review stopped early: {result.reason}."]
    # A rival's failure leaves the checks whole. That of the application's own sources does not.
    parked = {one.source for one in result.failures if one.parked}
    broken = bool(failures) and (not parked or not parked.isdisjoint(one.name for one in team()))
    failed = {finding["check"] for finding in findings} | ({"completed"} if failures else set())
    unable = set(CHECKS) - {"readable", "completed"} if unread or unapplied or broken else missing
    not_understood = [*unread, *unapplied, *missing.values()]
    if amends is not None:
        notes.append(
            coverage.note(
                "amends", "This amends another document, against which it was not checked."
            )
        )
    return {
        "path": path,
        "status": "incomplete" if failures else "not_understood" if not_understood else "reviewed",
        "problems": [*failures, *not_understood],
        "title": contract.title and read.places.spelt(contract.title, *range(4)),
        "sha256": contract.sha256,
        "language": None if contract.language == "other" else contract.language,
        "board": board,
        "checks": list(_checks(failed, unable, bool(case.amendments))),
        "parties": parties,
        **{field: term and term["value"] for field, term in terms.items()},
        "key_terms": terms,
        "defined_terms": list(read.defined_terms()),
        "deadlines": read.deadlines(),
        **read.quantities(),
        "findings": findings,
        "notes": notes,
        "amendments": list(read.amendments()),
        "amends": amends,
        "part_of": None,
        "rejected": list(read.rejected()),
        "clauses": list(read.clauses()),
        "run": {
            "reason": result.reason,
            "activations": result.activations,
            "tokens": result.tokens,
        },
    }


def _missing(
    parties: list[Report],
    terms: Mapping[Field, Report | None],
    notes: list[Report],
    parties_said: bool,
) -> Iterator[tuple[str, str]]:
    """Give each check that has nothing to go on, with the cause."""
    blank = " It has blanks, so it may be a form that is not filled in."
    hint = blank if any(note["kind"] == "blank" for note in notes) else ""
    if not parties:
        yield "party_name", f"No party was found.{hint}"
    elif len(parties) == 1 and not parties_said:
        yield "party_name", f"Only one party was found.{hint}"
    if not any(term for field, term in terms.items() if field.endswith("date")):
        yield "date_order", f"No date of signing, start or end was found.{hint if parties else ''}"


def _checks(failed: Collection[str], unable: Collection[str], amended: bool) -> Iterator[Report]:
    """A check that could not run on all of the text has neither passed nor failed."""
    for check in CHECKS:
        if amended or check != "amendment_match":
            yield {
                "check": check,
                "passed": False if check in failed else None if check in unable else True,
            }
