"""`moot questions`, `moot answer` and `moot decide`."""

from typing import Annotated, Any

import typer

import moot
from moot import Answer, BadInput, Board, Entry, Fact, Receipt, View, outcome
from moot._wire.entries import of_entry, of_outcome, shallow, votes_on
from moot._wire.facts import form_values, parse
from moot.cli import _options as options
from moot.cli._boards import Place, entry_id, only
from moot.cli._catalog import After, Limit, all_questions
from moot.cli._shared import BoardName, BoardUrl, Format, FormatOption, print_json
from moot.cli._text import (
    AUTHOR,
    FAINT,
    GOOD,
    STRONG,
    WARNING,
    Page,
    Part,
    entry_row,
    fields,
    moment,
    spell,
    write_outcome,
)
from moot.types import OpenQuestion, Vote, WriteReason

_CONFLICT = "conflict-"
_SHORTEST_PREFIX, _GROUNDS_SHOWN = 4, 10
_CHANGED = "What the question rested on has changed. `moot questions` lists the open ones."

Note = Annotated[str, typer.Option(metavar="TEXT", help="Your reason, for the record.")]


def register(app: typer.Typer) -> None:
    for command in (questions, answer, decide):
        app.command()(command)


def questions(
    board: BoardUrl,
    name: Annotated[
        str | None, typer.Option(help="The board's name. With --all, a glob such as 'case-*'.")
    ] = None,
    every: Annotated[bool, typer.Option("--all", help="Those of every board.")] = False,
    limit: Limit = None,
    after: After = "",
    format: FormatOption = Format.TEXT,
) -> None:
    """List what the board is waiting for a human to answer or decide."""
    if every:
        all_questions(board, name or "*", after, limit, format)
        return
    if limit or after:
        raise BadInput("--limit and --after go with --all.")
    place = Place(board, name or "default")
    view = place.visit(Board.refresh)
    found = moot.questions(view)
    if format is Format.JSON:
        print_json([_of_question(one, view) for one in found])
        return
    page = Page()
    for question in found:
        _write_question(page, question, view)
        page.say()
    if found:
        page.hint("To answer", place.command("answer", "ID", "CHOICE", "--by", "NAME"))
    else:
        page.say("No question is open.")


def _of_question(question: OpenQuestion, view: View) -> dict[str, Any]:
    grounds, votes = map(of_entry, _grounds(question, view)), map(dict, votes_on(view, question))
    return shallow(question) | {"grounds": list(grounds), "votes": list(votes)}


def _grounds(question: OpenQuestion, view: View) -> list[Entry[Fact]]:
    return [entry for id in question.rests_on if (entry := view.why(id).entry)]


def _write_question(page: Page, question: OpenQuestion, view: View) -> None:
    when = (f" at {moment(question.asked_at)}", FAINT)
    page.say((question.id, WARNING), ("  asked by ", FAINT), (question.asked_by, AUTHOR), when)
    if question.about is None:
        page.block(question.text, style=STRONG)
        grounds = _grounds(question, view)
        page.table(map(entry_row, grounds[:_GROUNDS_SHOWN]), indent="    ")
        if len(grounds) > _GROUNDS_SHOWN:
            page.say((f"    … and {len(grounds) - _GROUNDS_SHOWN:,} more", FAINT))
    else:
        page.say(("  Which verdict holds?", STRONG))
        write_outcome(page, outcome(view, question.about), sides=True)
    if question.options or question.form is None:
        page.say(("  Choices: ", FAINT), " | ".join(question.options) or "any text")
    if question.form is not None:
        _write_form(page, question.form)
    if question.to:
        page.say(("  Asked of: ", FAINT), ", ".join(question.to))
    if question.quorum > 1:
        votes = ", ".join(f"{by}: {choice or 'the form'}" for by, choice in question.votes)
        page.say(
            ("  Quorum: ", FAINT), f"{question.quorum} must agree. So far: {votes or 'nobody'}"
        )
        for vote in votes_on(view, question):
            if vote.values is not None:
                page.say(f"    {vote.by}", (" gave the values ", FAINT), spell(vote.values))
            if vote.note:
                page.say(f"    {vote.by}", (" noted ", FAINT), vote.note)
    if question.deadline:
        fallback = f", and then {question.fallback}" if question.fallback is not None else ""
        page.say(("  Deadline: ", FAINT), moment(question.deadline), fallback)


def _write_form(page: Page, form: dict[str, Any]) -> None:
    """List a form's fields, each with the rest of its schema."""
    page.say(("  Form, for --values:", FAINT))
    rows: list[list[Part]] = []
    for name, schema in form.get("properties", {}).items():
        rules = dict(schema) if isinstance(schema, dict) else {}
        rules.pop("title", None)
        rows.append([name, "required" * (name in form.get("required", ())), fields(rules)])
    page.table(rows or [[fields(form)]], indent="    ")


def answer(
    id: Annotated[str, typer.Argument(metavar="ID", help="A question's id, or its beginning.")],
    board: BoardUrl,
    choice: Annotated[
        str, typer.Argument(metavar="[CHOICE]", help="One of its choices. A form needs none.")
    ] = "",
    name: BoardName = "default",
    by: options.By = "user",
    note: Note = "",
    values: Annotated[
        str | None, typer.Option(metavar="JSON", help="The fields of its form, as an object.")
    ] = None,
    format: FormatOption = Format.TEXT,
) -> None:
    """Answer a question. It is refused if what the question rested on has changed."""
    typed = None if values is None else parse(values)
    if values is not None and not isinstance(typed, dict):
        raise BadInput("""--values takes a JSON object, such as '{"amount": 75}'.""")

    async def job(opened: Board) -> tuple[Receipt, Entry[Fact]]:
        question = await _question_id(opened, id)
        filled = None if typed is None else form_values(opened.view(), question, typed)
        receipt = await opened.answer(question, choice, by=by, note=note, values=filled)
        if receipt.reason is WriteReason.STALE_VERSION:
            raise BadInput(f"Not answered. {_CHANGED}")
        if given := not receipt.accepted and opened.view().get(Answer, question):
            raise BadInput(f"It is answered already: {given.value.choice}, by {given.value.by}.")
        return receipt, _recorded(opened, receipt)

    _report(*Place(board, name).visit(job), format)


async def _question_id(board: Board, typed: str) -> str:
    prefix = typed.strip().lower()
    digits = prefix.removeprefix(_CONFLICT)
    ids = (question.id for question in moot.questions(board.view()))
    found = [id for id in ids if id.removeprefix(_CONFLICT).startswith(digits)]
    if found and len(digits) >= _SHORTEST_PREFIX:
        return only(prefix, found)
    if prefix.startswith(_CONFLICT):
        raise BadInput(
            "That conflict is settled, or its grounds have changed. See `moot questions`."
        )
    try:
        return await entry_id(board, typed)
    except BadInput as error:
        raise BadInput(
            f"{typed[:80]!r} names no open question. Give an id that `moot questions` lists, or "
            f"at least its first {_SHORTEST_PREFIX} characters. For a subject, use `moot decide`."
        ) from error


def decide(
    about: Annotated[str, typer.Argument(metavar="SUBJECT", help="What the verdicts are about.")],
    verdict: Annotated[str, typer.Argument(metavar="VERDICT", help="One of them, or unknown.")],
    board: BoardUrl,
    name: BoardName = "default",
    by: options.By = "user",
    note: Note = "",
    seen: Annotated[
        int | None,
        typer.Option(min=0, metavar="N", help="Refuse if the subject changed after this position."),
    ] = None,
    format: FormatOption = Format.TEXT,
) -> None:
    """Settle a conflict. The decision holds until the conclusions or their supports change."""

    async def job(opened: Board) -> tuple[Receipt, Entry[Fact], dict[str, Any]]:
        receipt = await opened.decide(about, verdict, by=by, note=note, seen=seen)
        found = outcome(opened.view(), about)
        if receipt.reason is WriteReason.STALE_VERSION:
            raise BadInput("Not decided: the subject has changed, or is being worked out again.")
        if receipt.reason is WriteReason.REJECTED:
            raise BadInput(
                f"It is decided already: {found.verdict}. {found.explanation} To change that, "
                "retract the entry that `moot show Decision` lists."
            )
        return receipt, _recorded(opened, receipt), {"outcome": of_outcome(found)}

    receipt, entry, more = Place(board, name).visit(job)
    _report(receipt, entry, format, **more)


def _recorded(board: Board, receipt: Receipt) -> Entry[Fact]:
    entry = board.view().why(receipt.id).entry if receipt.id else None
    if entry is None:
        raise BadInput("Not recorded: the board changed meanwhile. See `moot questions`.")
    return entry


def _report(receipt: Receipt, entry: Entry[Fact], format: Format, **more: Any) -> None:
    if format is Format.JSON:
        print_json(shallow(receipt) | {"entry": of_entry(entry)} | more)
        return
    page = Page()
    then = "A worker, or the next run, takes it from here."
    if isinstance(entry.value, Vote):
        then = "The question stays open until enough people agree."
    page.say(("Recorded. ", f"{STRONG} {GOOD}"), then)
    page.table([entry_row(entry)], indent="  ")
