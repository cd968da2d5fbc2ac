"""One board for each contract: post its clauses and its amendments', run the team, report."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from os import PathLike, fspath
from typing import Any, Literal

from moot import Board, Result, Source
from moot._text.content import Unreadable
from moot.apps.contracts._corrections import correct
from moot.apps.contracts._intake.files import File
from moot.apps.contracts._intake.posting import post_amendment, post_contract
from moot.apps.contracts._rejections import reject_again
from moot.apps.contracts._report.build import Report, reviewed, unreadable
from moot.apps.contracts._sources import team


async def review(
    path: str | PathLike[str],
    *,
    amendments: Sequence[str | PathLike[str]] = (),
    board: str = "memory://",
    sources: Sequence[Source] = (),
    model: Any = None,
    model_mode: Literal["tool", "native", "prompted"] | None = None,
    corrections: Mapping[str, str] | None = None,
    reject: Sequence[str] = (),
    by: str = "user",
    progress: Callable[[str, int, int], None] | None = None,
) -> Report:
    """Review one contract, and return the report that `moot review --format json` prints for it.

    Its board is named after the file's content, so a stored review is resumed, not repeated.
    `amendments` are added to it, and the report covers the contract as amended. `sources` join
    the team, and so do two rivals backed by `model`, which is whatever `moot.llm.model_source`
    takes. `progress` is called before each page that needs OCR, with the file's path, the page's
    count and the number of such pages. For an unreadable file, the report says why.
    """
    contract, *later = (File(fspath(one), progress) for one in (path, *amendments))
    return await review_files(
        contract,
        later,
        board=board,
        sources=sources,
        model=model,
        model_mode=model_mode,
        corrections=corrections,
        reject=reject,
        by=by,
    )


async def review_files(
    contract: File,
    amendments: Sequence[File] = (),
    *,
    board: str = "memory://",
    sources: Sequence[Source] = (),
    model: Any = None,
    model_mode: Literal["tool", "native", "prompted"] | None = None,
    corrections: Mapping[str, str] | None = None,
    reject: Sequence[str] = (),
    by: str = "user",
    restore: bool = True,
) -> Report:
    """As `review`. Without `restore`, an amendment that a person has rejected stays out."""
    if model is not None:
        from moot.apps.contracts._sources.models import model_rivals

        sources = [*sources, *model_rivals(model, model_mode)]
    digest = None
    try:
        digest = contract.sha256
        name = f"contract-{digest[:16]}"
        async with Board(board, name=name) as opened:
            await post_contract(opened, contract)
            left_out = []
            for file in amendments:
                try:
                    await post_amendment(opened, file, restore)
                except Unreadable as error:
                    left_out.append(f"The amendment {file.path} was not applied. {error}")
            result = await _run(opened, sources)
            if await reject_again(opened):
                result = await _run(opened, sources)
            if corrections or reject:
                await correct(opened, corrections or {}, reject, by)
                result = await _run(opened, sources)
            return reviewed(opened.view(), result, contract.path, name, left_out)
    except Unreadable as error:
        return unreadable(contract.path, digest, str(error))


async def _run(board: Board, rivals: Sequence[Source]) -> Result:
    """The checks wait for a rival whose work is parked, so they are then run without it."""
    result = await board.run(*team(), *rivals)
    failed = {one.source for one in result.failures if one.parked}
    rest = [one for one in rivals if one.name not in failed]
    if len(rest) < len(rivals):
        again = await _run(board, rest)
        return replace(
            again,
            reason=result.reason,
            failures=[*result.failures, *again.failures],
            activations=result.activations + again.activations,
            tokens=result.tokens + again.tokens,
        )
    return result
