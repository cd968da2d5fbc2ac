"""One board for each contract: post its clauses, run the team, report."""

from collections.abc import Mapping, Sequence
from hashlib import sha256
from os import PathLike, fspath
from typing import Any, Literal

from moot import Board, Source, Turn
from moot._text.content import Unreadable, is_chinese
from moot._text.documents import read_content
from moot.apps.contracts._corrections import correct
from moot.apps.contracts._facts import Contract
from moot.apps.contracts._intake.clauses import find_title, split_clauses
from moot.apps.contracts._intake.files import load
from moot.apps.contracts._report.build import Report, reviewed, unreadable
from moot.apps.contracts._sources import team


async def review(
    path: str | PathLike[str],
    *,
    board: str = "memory://",
    sources: Sequence[Source] = (),
    model: Any = None,
    model_mode: Literal["tool", "native", "prompted"] | None = None,
    corrections: Mapping[str, str] | None = None,
    reject: Sequence[str] = (),
    by: str = "user",
) -> Report:
    """Review one contract, and give the report that `moot review --format json` prints for it.

    Its board is named after the file's content, so a stored review is resumed and not repeated.
    `sources` join the team, and so do two rivals backed by `model`, which is whatever
    `moot.llm.model_source` takes. A file that cannot be read gives a report that says why.
    """
    if model is not None:
        from moot.apps.contracts._sources.models import model_rivals

        sources = [*sources, *model_rivals(model, model_mode)]
    given, digest = fspath(path), None
    try:
        data = load(given)
        digest = sha256(data).hexdigest()
        name = f"contract-{digest[:16]}"
        async with Board(board, name=name) as opened:
            if not opened.view().count(Contract):
                await _post(opened, data, given, digest)
            result = await opened.run(*team(), *sources)
            if corrections or reject:
                await correct(opened, corrections or {}, reject, by)
                result = await opened.run(*team(), *sources)
            return reviewed(opened.view(), result, given, name)
    except Unreadable as error:
        return unreadable(given, digest, str(error))


async def _post(board: Board, data: bytes, path: str, digest: str) -> None:
    content = read_content(data, path)
    clauses, originals = split_clauses(content)
    contract = Contract(
        sha256=digest,
        title=find_title(clauses),
        language="zh" if is_chinese("".join(content.paragraphs[:200])) else "en",
        scanned_pages=content.scanned_pages,
    )

    def post_once(turn: Turn) -> None:
        if not turn.get(Contract):  # Another process may have opened the same file.
            for fact in (*clauses, *originals, contract):
                turn.post(fact, because=())

    await board.transact(post_once)
