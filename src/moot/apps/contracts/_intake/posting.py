"""Putting a contract or an amendment on its board, once."""

from typing import Any

from moot import BadInput, Board, Turn
from moot._text import ocr
from moot._text.content import Content
from moot.apps.contracts._amend.conform import first_index
from moot.apps.contracts._extract.key_dates import date_made
from moot.apps.contracts._facts import Amendment, Clause, Contract, Retyping, Written
from moot.apps.contracts._intake.clauses import find_title, split_clauses
from moot.apps.contracts._intake.files import File
from moot.apps.contracts._intake.language import understand

# Raise this when the rules change what they read, so that stored contracts are read again.
EDITION = 3


async def post_contract(board: Board, file: File) -> None:
    stored = board.view().get(Contract)
    if stored and not _is_outdated(stored.value):
        return
    content = await file.content()
    clauses, originals = split_clauses(content)
    contract = Contract(**_described(file, content, clauses), edition=EDITION)

    def post_once(turn: Turn) -> None:
        current = turn.get(Contract)
        if current and not _is_outdated(current.value):
            return  # Another process has opened the same file.
        if current:
            _withdraw_text(turn, clauses)
        for fact in (*clauses, *originals, contract):
            turn.post(fact, because=())

    await board.transact(post_once)


def _is_outdated(stored: Contract) -> bool:
    """Tell whether newer rules, or OCR that has since been installed, would read more."""
    unread = stored.scanned_pages or stored.garbled_pages
    return stored.edition < EDITION or (bool(unread) and not stored.had_ocr and ocr.is_installed())


def _withdraw_text(turn: Turn, new: list[Clause]) -> None:
    """Make way for a new reading. A person's types move to the clause with the same opening."""
    old = {entry.value.index: entry for entry in turn.all(Clause) if not entry.value.amendment}
    indexes = {_opening(clause): clause.index for clause in reversed(new)}
    retypings = [entry for entry in turn.all(Retyping) if entry.value.clause in old]
    spellings = [entry for entry in turn.all(Written) if entry.value.clause in old]
    # Retracting only a key's live version would bring back the one before it.
    versions = [e for e in turn.page(Retyping, limit=None, history=True) if e.value.clause in old]
    for entry in (*old.values(), *spellings, *(e for e in versions if e.status != "rejected")):
        turn.retract(entry.id, reason="read again")
    for said in (entry.value for entry in retypings):
        if (index := indexes.get(_opening(old[said.clause].value))) is not None:
            turn.post(said.model_copy(update={"clause": index}), because=())


def _opening(clause: Clause) -> str:
    return "".join(filter(str.isalnum, clause.text))[:40]


async def post_amendment(board: Board, file: File, restore: bool) -> None:
    view = board.view()
    if file.sha256 == view.all(Contract)[0].value.sha256:
        raise BadInput(f"{file.path!r} is the contract itself, and cannot amend it.")
    for entry in view.page(Amendment, limit=None, history=True):
        if entry.value.sha256 == file.sha256:
            if restore and entry.status == "rejected":
                await board.restore(entry.id)
            return
    content = await file.content()
    clauses, originals = split_clauses(content, first_index(file.sha256), file.sha256)
    amendment = Amendment(
        **_described(file, content, clauses), path=file.path, made=date_made(clauses)
    )

    def post_once(turn: Turn) -> None:
        if not turn.get(Amendment, file.sha256):
            id = turn.post(amendment, because=())
            for fact in (*clauses, *originals):
                turn.post(fact, because=[id])

    await board.transact(post_once)


def _described(file: File, content: Content, clauses: list[Clause]) -> dict[str, Any]:
    language, obstacle = understand(content.paragraphs)
    return {
        "sha256": file.sha256,
        "title": find_title(clauses),
        "language": language,
        "obstacle": obstacle,
        "scanned_pages": content.scanned_pages,
        "garbled_pages": content.garbled_pages,
        "ocr_pages": content.ocr_pages,
        "had_ocr": ocr.is_installed(),
        "unread_pictures": content.unread_pictures,
        "tracked_changes": content.tracked_changes,
        "hidden_text": content.hidden_text,
    }
