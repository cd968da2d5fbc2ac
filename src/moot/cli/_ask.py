"""`moot ask`."""

import asyncio
import sys
from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from moot import BadInput, Board, Budget, Limits
from moot._example_model import EXAMPLE_MODEL
from moot._terminal import printable
from moot.cli._shared import BoardUrl, Format, FormatOption, console, print_json

MOST_QUESTION = 2000


def register(app: typer.Typer) -> None:
    app.command()(ask)


def ask(
    question: Annotated[str, typer.Argument(metavar="QUESTION")],
    model: Annotated[
        str, typer.Option(envvar="MOOT_MODEL", metavar="NAME", help=f"Such as {EXAMPLE_MODEL}.")
    ],
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Text, PDF or DOCX.")],
    option: Annotated[
        list[str] | None, typer.Option(metavar="VERDICT", help="A verdict to choose from.")
    ] = None,
    specialist: Annotated[
        list[str] | None, typer.Option(metavar="NAME=BRIEF", help="In place of the usual three.")
    ] = None,
    rounds: Annotated[int, typer.Option(min=1, max=10, help="Most turns to speak.")] = 2,
    context: Annotated[int, typer.Option(min=500, help="Tokens of passages to read.")] = 16_000,
    tokens: Annotated[int, typer.Option(min=1, help="The budget of the whole run.")] = 300_000,
    timeout: Annotated[int, typer.Option(min=1, help="Seconds for each answer.")] = 300,
    mode: Annotated[
        Literal["tool", "native", "prompted"] | None,
        typer.Option(case_sensitive=False, help="Small local models need native."),
    ] = None,
    board: BoardUrl = "memory://",
    format: FormatOption = Format.TEXT,
) -> None:
    """Have specialists and a critic deliberate a question about some files."""
    from moot import llm
    from moot.llm._asking import load, report
    from moot.llm._passages import passages

    question = printable(" ".join(question.split()))
    if not 0 < len(question) <= MOST_QUESTION:
        raise BadInput(f"Ask a question of 1 to {MOST_QUESTION} characters.")
    found = passages((_lines(path, data) for path, data in load(files).items()), question)
    chosen: dict[str, Any] = {"options": _options(option), "rounds": rounds, "context": context}
    chosen |= _specialists(specialist)
    llm.check_model(model)
    team = llm.panel(model, **chosen, mode=mode, timeout=timeout, budget=Budget(tokens=tokens))
    name = f"ask-{sha256(ascii((question, model, chosen, found)).encode()).hexdigest()[:12]}"

    async def deliberate() -> dict[str, Any]:
        async with Board(board, name) as opened:
            await opened.post_many([*found, llm.Inquiry(question=question)])
            result = await opened.run(*team, limits=Limits(tokens=tokens))
            return {**report(opened.view(), question, result, context), "board": name}

    with console(stderr=True).status("Deliberating"):
        answer = asyncio.run(deliberate())
    _show(answer, format)


def _options(given: list[str] | None) -> list[str]:
    options = list(dict.fromkeys(option.strip() for option in given or ()))
    if len(options) == 1 or "" in options:
        raise BadInput("Give two or more verdicts, as in --option yes --option no.")
    return options


def _specialists(given: list[str] | None) -> dict[str, Any]:
    parts = [one.partition("=") for one in given or ()]
    briefs = {name.strip(): brief.strip() for name, _, brief in parts}
    if len(briefs) < len(parts) or not all((*briefs, *briefs.values())):
        raise BadInput("Name each specialist once, as in --specialist 'lawyer=Mind the terms.'")
    return {"specialists": briefs} if briefs else {}


def _lines(path: Path, data: bytes) -> Any:
    from moot.llm._asking import text_lines

    shown = Path(printable(path))
    if path.suffix.lower() not in (".pdf", ".docx", ".doc", ".rtf"):
        return text_lines(shown, data)
    from moot._text.documents import read_content

    try:
        content = read_content(data, str(path))
    except BadInput as error:
        raise BadInput(f"{shown}: {error}") from None
    if unread := sorted({*content.scanned_pages, *content.garbled_pages}):
        pages = ", ".join(map(str, unread))
        print(f"moot: {shown}: These pages could not be read: {pages}.", file=sys.stderr)
    paragraphs = enumerate([*content.paragraphs, *content.margins], 1)
    return [(f"{shown} ¶{n}", line) for n, text in paragraphs for line in (text, "")]


def _show(answer: dict[str, Any], format: Format) -> None:
    for failure in answer["failures"]:
        print(printable(f"moot: {failure['source']}: {failure['error']}"), file=sys.stderr)
    if format is Format.JSON:
        print_json(answer)
    else:
        screen = console()
        for line in map(printable, _text(answer)):
            encodable = line.encode(screen.encoding, "backslashreplace").decode(screen.encoding)
            screen.print(encodable, soft_wrap=True)
    if answer["failures"] and not answer["opinions"]:
        raise typer.Exit(2)


def _text(answer: dict[str, Any]) -> Iterator[str]:
    labels = {passage["id"]: passage["label"] for passage in answer["cited"]}

    def cites(said: dict[str, Any]) -> str:
        return "".join(f" [{labels[id]}]" for id in said["supports"] if id in labels)

    yield f"Verdict: {answer['verdict'] or 'none'} ({answer['reason']}). {answer['explanation']}"
    first = {opinion["by"]: opinion["verdict"] for opinion in reversed(answer["opinions"])}
    for said in answer["positions"]:
        earlier = first.get(said["by"], said["verdict"])
        was = f", at first {earlier}" * (earlier != said["verdict"])
        dissent = " (dissenting)" * (answer["verdict"] not in (None, said["verdict"]))
        yield from ("", f"{said['by']}: {said['verdict']}{was}{dissent}")
        yield f"  {said['rationale']}{cites(said)}"
    for said in answer["objections"]:
        yield from ("", f"critic, to {said['to']}: {said['text']}{cites(said)}")
    for passage in answer["cited"]:
        words = " ".join(passage["text"].split())
        yield from ("", f"[{passage['label']}] {passage['origin']}")
        yield f"  {words[:300]}{'...' * (len(words) > 300)}"
    read, total = answer["passages"]["read"], answer["passages"]["total"]
    more = ", those closest to the question; raise --context for more" * (read < total)
    cost = f" (${answer['usd']:.4f})" * bool(answer["usd"])
    yield from ("", f"Read {read} of {total} passages{more}.")
    used = f"Used {answer['tokens']:,} tokens{cost}."
    yield f"{used} Board {answer['board']}: {answer['stop_reason']}."
