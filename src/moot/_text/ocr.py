"""Reading pictures of pages, with RapidOCR from the `ocr` extra."""

import os
import re
from collections.abc import Sequence
from functools import cache
from importlib.util import find_spec
from statistics import fmean, median
from typing import Any, NamedTuple

from moot._extras import needs_extra
from moot._text.content import is_chinese

INSTALL = 'install the ocr extra (pip install ".[ocr]" in a clone of Moot)'
LONGEST_SIDE = 2_000  # pixels; RapidOCR shrinks anything larger
_LATIN_MARK = re.compile(r"[();]|[:,](?![\d/])|(?<![\da-zA-Z])[:,]")
_LEGIBLE = 0.85  # mean confidence, below which a page is upside down, handwritten or blurred


class Piece(NamedTuple):
    """A run of text. `y` is the height of its middle, and `slope` is that of its top edge."""

    text: str
    confidence: float
    left: float
    right: float
    y: float
    height: float
    slope: float


def is_installed() -> bool:
    return bool(find_spec("rapidocr") and find_spec("onnxruntime"))


def is_blank(picture: Any) -> bool:
    """Tell a white page, such as the back of a sheet. One word is more ink than this allows."""
    levels = picture.convert("L").histogram()
    return bool(sum(levels[:235]) < sum(levels) * 0.00005)


def read_picture(picture: Any) -> str:
    """Give the lines on a Pillow image, whichever way up it is, or "" if it is not legible."""
    for angle in (0, 180, 90, 270):
        pieces = recognise(picture.rotate(angle, expand=True))
        if not pieces:
            break
        upright = sum(p.right - p.left >= p.height for p in pieces) * 2 > len(pieces)
        weights = [len(piece.text) or 1 for piece in pieces]
        if upright and fmean([piece.confidence for piece in pieces], weights) >= _LEGIBLE:
            return _as_lines([piece for piece in pieces if piece.confidence >= 0.5])
    return ""


@cache
def _engine() -> Any:
    with needs_extra("ocr"):
        from rapidocr import RapidOCR

    threads = os.environ.get("OMP_NUM_THREADS", "")
    return RapidOCR(
        params={
            "Global.log_level": "critical",
            # Its guess at each line's direction turns some good lines over, so whole pages
            # are turned instead.
            "Global.use_cls": False,
            "Global.text_score": 0.0,
            "EngineConfig.onnxruntime.intra_op_num_threads": (
                int(threads) if threads.isdecimal() else -1
            ),
        }
    )


def recognise(picture: Any) -> list[Piece]:
    result = _engine()(picture.convert("RGB"))
    if not getattr(result, "txts", None):
        return []
    pieces = []
    for corners, text, score in zip(result.boxes.tolist(), result.txts, result.scores, strict=True):
        (left, top), (right, top_right), _, (_, bottom) = corners
        middle = fmean(y for _, y in corners)
        slope = (top_right - top) / max(right - left, 1)
        pieces.append(Piece(text.strip(), float(score), left, right, middle, bottom - top, slope))
    return pieces


def _as_lines(pieces: Sequence[Piece]) -> str:
    """Put pieces in reading order, allowing for a page that was scanned askew."""
    skew = median([p.slope for p in pieces if p.right - p.left > 8 * p.height] or [0])
    level = [p._replace(y=p.y - skew * (p.left + p.right) / 2) for p in pieces if p.text]
    rows: list[list[Piece]] = []
    for piece in sorted(level, key=lambda piece: piece.y):
        if rows and piece.y - rows[-1][0].y < min(piece.height, rows[-1][0].height) / 2:
            rows[-1].append(piece)
        else:
            rows.append([piece])
    lines = (" ".join(p.text for p in sorted(row, key=lambda p: p.left)) for row in rows)
    # The recogniser often gives a Latin bracket or colon for a Chinese one.
    return "\n".join(_LATIN_MARK.sub(_widened, x) if is_chinese(x) else x for x in lines)


def _widened(mark: re.Match[str]) -> str:
    return chr(ord(mark[0]) + 0xFEE0)
