"""What was not read or not understood, and what a reader should know of how the rest was read."""

from collections.abc import Iterator, Sequence

from moot._text import ocr
from moot.apps.contracts._case import Case
from moot.apps.contracts._facts import Amendment, Document
from moot.apps.contracts._report.places import NOWHERE, Report, file_name


def unread(case: Case) -> list[str]:
    """Say what text no check has seen."""
    return [
        _about(document, message)
        for document in (case.contract, *case.amendments)
        for message in _unread(document)
    ]


def _unread(document: Document) -> Iterator[str]:
    advice = "Get a clearer copy" if document.had_ocr else f"For OCR, {ocr.INSTALL}"
    if document.scanned_pages:
        yield (
            f"These pages are pictures or are empty, and were not read: "
            f"{_pages(document.scanned_pages)}. {advice}, unless they are meant to be blank."
        )
    if document.garbled_pages:
        pages = _pages(document.garbled_pages)
        yield f"The text layer of these pages is garbled: {pages}. {advice}."
    if document.obstacle and not (document.garbled_pages and "garbled" in document.obstacle):
        yield document.obstacle
    if document.unread_pictures:
        yield (
            f"Large pictures were not read: {document.unread_pictures}. "
            "If they show text, save the document as a PDF for OCR."
        )


def notes(case: Case) -> Iterator[Report]:
    for document in (case.contract, *case.amendments):
        for kind, count, message in (
            (
                "tracked_changes",
                document.tracked_changes,
                f"Tracked changes are pending ({document.tracked_changes}), and were read as "
                "accepted.",
            ),
            ("hidden_text", int(document.hidden_text), "Hidden or struck-out text was left out."),
            (
                "ocr",
                len(document.ocr_pages),
                f"These pages were read by OCR, which can misread: {_pages(document.ocr_pages)}.",
            ),
        ):
            if count:
                yield note(kind, _about(document, message), count)


def note(kind: str, message: str, count: int = 1) -> Report:
    return {"kind": kind, "count": count, "message": message, "spans": [], **NOWHERE}


def _about(document: Document, message: str) -> str:
    return f"{file_name(document)}: {message}" if isinstance(document, Amendment) else message


def _pages(numbers: Sequence[int]) -> str:
    """Write 1, 2, 3 and 5 as "1-3, 5"."""
    runs: list[list[int]] = []
    for number in numbers:
        if runs and runs[-1][-1] == number - 1:
            runs[-1][1:] = [number]
        else:
            runs.append([number])
    return ", ".join("-".join(map(str, run)) for run in runs)
