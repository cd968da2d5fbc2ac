"""Putting what was typed onto a PDF page where a reader sees it.

A form field or a typed note is not in the page's text at all. Once a form has been flattened,
as signing services do, its values are there, but after everything else.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from ctypes import POINTER, cast, create_string_buffer
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import pypdfium2.raw as pdfium

from moot._text.pdf_objects import Box

_TICKED = (pdfium.FPDF_FORMFIELD_CHECKBOX, pdfium.FPDF_FORMFIELD_RADIOBUTTON)
_HIDDEN = pdfium.FPDF_ANNOT_FLAG_HIDDEN | pdfium.FPDF_ANNOT_FLAG_NOVIEW
_LINE = re.compile(r"[^\r\n]+")
_GAP = re.compile(r"__|[:：] *\r")
_MOST_VALUES = 300  # on a page; any more go at its end


class Value(NamedTuple):
    text: str
    box: Box


def filled_text(page: Any, form: Any, rules: Sequence[Box]) -> str:
    """Give a page's text with the typed values in place.

    `form` is the document's, or None. `rules` are the level lines drawn on the page.
    """
    textpage = page.get_textpage()
    text: str = textpage.get_text_range()
    values = list(_annotations(page, form))
    if not values and not ((rules or _GAP.search(text)) and _jumps_back(textpage, text)):
        return text
    boxes = [_box_at(textpage, at) if not one.isspace() else None for at, one in enumerate(text)]
    characters = list(text)
    for line in _flattened_values(text, boxes, rules):
        values += _values_on(line, boxes)
        for at in range(*line.span()):
            characters[at], boxes[at] = "", None
        characters[line.end() : line.end() + 2] = [""] * len(text[line.end() : line.end() + 2])
    placed = [(at, box) for at, box in enumerate(boxes) if box]
    inserted: dict[int, str] = defaultdict(str)
    values.sort(key=lambda value: (-round(value.box.bottom / 4), value.box.left))
    for count, value in enumerate(values):
        at, words = _place(value, placed if count < _MOST_VALUES else [], len(text), characters)
        inserted[at] += words
    return "".join(inserted[at] + one for at, one in enumerate([*characters, ""]))


def _annotations(page: Any, form: Any) -> Iterator[Value]:
    for index in range(pdfium.FPDFPage_GetAnnotCount(page.raw)):
        annotation = pdfium.FPDFPage_GetAnnot(page.raw, index)
        kind, text = pdfium.FPDFAnnot_GetSubtype(annotation), ""
        if kind == pdfium.FPDF_ANNOT_FREETEXT:
            text = _string(partial(pdfium.FPDFAnnot_GetStringValue, annotation, b"Contents"))
        elif kind == pdfium.FPDF_ANNOT_WIDGET:
            text = _field(annotation, form)
        rect = pdfium.FS_RECTF()
        pdfium.FPDFAnnot_GetRect(annotation, rect)
        hidden = pdfium.FPDFAnnot_GetFlags(annotation) & _HIDDEN
        pdfium.FPDFPage_CloseAnnot(annotation)
        if text.strip() and not hidden:
            (left, right), (bottom, top) = (
                sorted((rect.left, rect.right)),
                sorted((rect.bottom, rect.top)),
            )
            yield Value(" ".join(text.split()), Box(left, bottom, right, top))


def _field(annotation: Any, form: Any) -> str:
    """An empty text field reads as a blank."""
    if form is None:
        return _string(partial(pdfium.FPDFAnnot_GetStringValue, annotation, b"V"))
    kind = pdfium.FPDFAnnot_GetFormFieldType(form, annotation)
    if kind in _TICKED:
        return "☑" if pdfium.FPDFAnnot_IsChecked(form, annotation) else "□"
    if kind in (pdfium.FPDF_FORMFIELD_PUSHBUTTON, pdfium.FPDF_FORMFIELD_SIGNATURE):
        return ""
    return _string(partial(pdfium.FPDFAnnot_GetFormFieldValue, form, annotation)).strip() or "____"


def _string(fetch: Callable[[Any, int], int]) -> str:
    buffer = create_string_buffer(fetch(None, 0) or 2)
    fetch(cast(buffer, POINTER(pdfium.FPDF_WCHAR)), len(buffer))
    return buffer.raw.decode("utf-16-le", "replace").rstrip("\0")


def _box_at(textpage: Any, at: int) -> Box | None:
    index = pdfium.FPDFText_GetCharIndexFromTextIndex(textpage.raw, at)
    rect = pdfium.FS_RECTF()
    found = index >= 0 and pdfium.FPDFText_GetLooseCharBox(textpage.raw, index, rect)
    return Box(rect.left, rect.bottom, rect.right, rect.top) if found else None


def _jumps_back(textpage: Any, text: str) -> bool:
    """Tell whether any line starts well above the one before it."""
    boxes = filter(None, (_box_at(textpage, line.start()) for line in _LINE.finditer(text)))
    lowest = float("inf")
    for box in boxes:
        if box.bottom > lowest:
            return True
        lowest = min(lowest, box.top)
    return False


def _flattened_values(
    text: str, boxes: Sequence[Box | None], rules: Sequence[Box]
) -> list[re.Match[str]]:
    """Find the lines that start on an earlier line's blank, or just after its colon."""
    gaps: list[Box] = []
    found = []
    for line in _LINE.finditer(text):
        own = [box for box in boxes[line.start() : line.end()] if box]
        if own and any(_starts_in(own[0], gap) for gap in gaps):
            found.append(line)
            continue
        for gap in re.finditer(r"_{2,}|[:：](?= *$)", line[0]):
            box = _union(boxes[line.start() + gap.start() : line.start() + gap.end()])
            gaps.append(box if gap[0][0] == "_" else box._replace(right=box.right + 100))
        gaps += [rule for rule in rules if _is_a_blank(rule, own)]
    return found


def _is_a_blank(rule: Box, line: Sequence[Box]) -> bool:
    """Tell a rule that carries a line of text on, with none of that text above it."""
    level = [box for box in line if abs(box.bottom - rule.bottom) < 3]
    if any(rule.left < (box.left + box.right) / 2 < rule.right for box in level):
        return False
    return any(-2 < rule.left - box.right < box.top - box.bottom for box in level)


def _values_on(line: re.Match[str], boxes: Sequence[Box | None]) -> list[Value]:
    """The values of one line's blanks come as one line, with wide spaces between them."""
    placed = [(at, box) for at in range(*line.span()) if (box := boxes[at])]
    cuts = [
        at
        for (_, before), (at, box) in pairwise(placed)
        if box.left - before.right > (box.top - box.bottom) * 0.8
    ]
    return [
        Value(line.string[start:end].strip(), _union(boxes[start:end]))
        for start, end in pairwise([line.start(), *cuts, line.end()])
    ]


def _starts_in(first: Box, gap: Box) -> bool:
    level = abs(first.bottom - gap.bottom) < min(first.top - first.bottom, 12) / 2
    return level and gap.left < first.right and first.left < gap.right


def _union(boxes: Sequence[Box | None]) -> Box:
    known = [box for box in boxes if box] or [Box(0, 0, 0, 0)]
    lefts, bottoms, rights, tops = zip(*known, strict=True)
    return Box(min(lefts), min(bottoms), max(rights), max(tops))


def _same_line(one: Box, other: Box) -> bool:
    shared = min(one.top, other.top) - max(one.bottom, other.bottom)
    return shared > min(one.top - one.bottom, other.top - other.bottom) * 0.4


def _spaced(value: str, before: Sequence[str], after: Sequence[str]) -> str:
    """Set a value apart from the words around it, but not from a sign or a stop."""
    left = "" if "".join(before) in tuple("$€£¥￥(") else " "
    right = "" if "".join(after) in tuple(",.;)%") else " "
    return f"{left}{value}{right}"


def _place(
    value: Value, placed: Sequence[tuple[int, Box]], end: int, characters: list[str]
) -> tuple[int, str]:
    """Give the offset at which a value goes and its text there, and rub out the blank under it."""
    beside = [(at, box) for at, box in placed if _same_line(box, value.box)]
    if beside:
        # A tall field is beside several lines. Its label is on the first.
        first = max(beside, key=lambda one: one[1].top)[1]
        beside = [(at, box) for at, box in beside if _same_line(box, first)]
    for at, box in beside:
        if characters[at] == "_" and box.overlap(value.box):
            start = stop = at
            while start and characters[start - 1] == "_":
                start -= 1
            while characters[stop : stop + 1] == ["_"]:
                stop += 1
            characters[start:stop] = [""] * (stop - start)
            return start, _spaced(
                value.text, characters[start - 1 : start], characters[stop : stop + 1]
            )
    if before := [(box.right, at) for at, box in beside if box.left < value.box.left]:
        at = max(before)[1] + 1
        return at, _spaced(value.text, characters[at - 1 : at], characters[at : at + 1])
    if beside:
        return min((box.left, at) for at, box in beside)[1], f"{value.text} "
    if above := [(round(box.bottom), -at) for at, box in placed if box.bottom >= value.box.bottom]:
        return 1 - min(above)[1], f"\n{value.text}"
    return (0, f"{value.text}\n") if placed else (end, f"\n{value.text}")
