"""The work of `moot ask`: reading the files, and reporting what the panel made of them."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from moot import BadInput, Conclusion, Result, View, outcome
from moot._text.decoding import decode
from moot.llm._panel import Critique, Opinion, Passage, reading
from moot.llm._passages import Lines

MOST_BYTES = 20_000_000


def load(paths: Sequence[Path]) -> dict[Path, bytes]:
    loaded, room = {}, MOST_BYTES
    for path in dict.fromkeys(paths):
        try:
            with path.open("rb") as file:
                loaded[path] = file.read(room + 1)
        except OSError as error:
            raise BadInput(f"Cannot read {str(path)!r}: {error.strerror}.") from None
        if (room := room - len(loaded[path])) < 0:
            raise BadInput(f"The files are over the limit of {MOST_BYTES // 10**6} MB in all.")
    return loaded


def text_lines(path: Path, data: bytes) -> Lines:
    text = decode(data, extra="llm")
    if text is None:
        raise BadInput(f"{str(path)!r} is not text, PDF or DOCX. Save it as one of those.")
    if not text.strip():
        raise BadInput(f"{str(path)!r} is empty.")
    lines = text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
    return [(f"{path}:{number}", line) for number, line in enumerate(lines, 1)]


def report(view: View, question: str, result: Result, context: int) -> dict[str, Any]:
    """Give the outcome with every side, the objections, and the passages that were cited."""
    found = outcome(view, question)
    opinions = [
        {"by": entry.author, **entry.value.model_dump(mode="json", exclude={"question"})}
        for entry in view.find(Opinion, question=question)
    ]
    opinions.sort(key=lambda opinion: (opinion["round"], opinion["by"]))
    positions = [
        {"by": entry.author, **entry.value.model_dump(mode="json", exclude={"about"})}
        for entry in sorted(view.find(Conclusion, about=question), key=lambda entry: entry.author)
    ]
    objections = [
        {"round": entry.value.round, **objection.model_dump(mode="json")}
        for entry in view.find(Critique, question=question)
        for objection in entry.value.objections
    ]
    cited = {id for said in (*positions, *opinions, *objections) for id in said["supports"]}
    return {
        "question": question,
        "status": found.status,
        "verdict": found.verdict,
        "reason": found.reason,
        "explanation": found.explanation,
        "rivals": found.rivals,
        "needs_human": found.needs_human,
        "positions": positions,
        "opinions": opinions,
        "objections": objections,
        "cited": [
            {"id": e.id, "label": f"e{e.seq}", "origin": e.value.origin, "text": e.value.text}
            for e in view.all(Passage)
            if e.id in cited
        ],
        "passages": {"read": len(reading(view, context)), "total": view.count(Passage)},
        "stop_reason": result.reason,
        "tokens": result.tokens,
        "usd": round(result.usd, 6),
        "failures": [{"source": f.source, "error": f.error} for f in result.failures if f.parked],
    }
