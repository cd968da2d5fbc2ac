"""What is drawn on a PDF page: which of its text can be seen, and whether it is a scan."""

from collections.abc import Iterator, Sequence
from ctypes import c_float, c_int, c_uint
from typing import Any, NamedTuple

import pypdfium2.raw as pdfium
from pypdfium2 import PdfMatrix

_LEAST_COVER = 0.25  # of the page: a smaller picture is a logo or a signature
_WHOLE_PAGE = 0.7
_OWN_LAYER = 0.04  # of a scan's area, which its own text covers and a stamp does not
_DARK = bytes(level < 160 for level in range(256))
_WHITE = 245
_MOST_RULES = 150
_TOO_SMALL = 1.5  # points


class Box(NamedTuple):
    left: float
    bottom: float
    right: float
    top: float

    @property
    def area(self) -> float:
        return abs((self.right - self.left) * (self.top - self.bottom))

    def overlap(self, other: "Box") -> float:
        width = min(self.right, other.right) - max(self.left, other.left)
        height = min(self.top, other.top) - max(self.bottom, other.bottom)
        return max(width, 0) * max(height, 0)


class Drawn(NamedTuple):
    """An object on the page, with the transforms of the forms that it is nested in."""

    handle: Any
    kind: int
    transforms: tuple[Any, ...]

    def box(self) -> Box:
        left, bottom, right, top = c_float(), c_float(), c_float(), c_float()
        pdfium.FPDFPageObj_GetBounds(self.handle, left, bottom, right, top)
        box = left.value, bottom.value, right.value, top.value
        for transform in self.transforms:
            box = transform.on_rect(*box)
        return Box(*box)

    def fill(self) -> tuple[int, int]:
        """Give the darkest channel of its colour, and its opacity."""
        red, green, blue, alpha = c_uint(), c_uint(), c_uint(), c_uint(255)
        pdfium.FPDFPageObj_GetFillColor(self.handle, red, green, blue, alpha)
        return min(red.value, green.value, blue.value), alpha.value

    def is_unpainted(self) -> bool:
        return self.is_in_invisible_mode() or not self.fill()[1]

    def is_in_invisible_mode(self) -> bool:
        mode = pdfium.FPDFTextObj_GetTextRenderMode(self.handle)
        return bool(mode == pdfium.FPDF_TEXTRENDERMODE_INVISIBLE)


class Drawing:
    """One page's objects, in the order in which they are painted."""

    def __init__(self, page: Any) -> None:
        self._page = page
        self._sheet = Box(*page.get_bbox())
        count = pdfium.FPDFPage_CountObjects(page.raw)
        self._objects = list(
            _flattened([pdfium.FPDFPage_GetObject(page.raw, at) for at in range(count)], ())
        )
        self._text = self._of_kind(pdfium.FPDF_PAGEOBJ_TEXT)
        self._visible: list[Box] = []
        self._pictures = [one.box() for one in self._of_kind(pdfium.FPDF_PAGEOBJ_IMAGE)]
        self.cover = sum(map(self._sheet.overlap, self._pictures)) / (self._sheet.area or 1)

    def _of_kind(self, kind: int) -> list[Drawn]:
        return [one for one in self._objects if one.kind == kind]

    def rules(self) -> list[Box]:
        """Give the thin level lines that have writing on a part of their length.

        Call `hide_invisible_text` first. A page with very many lines is a table or a drawing.
        """
        paths = self._of_kind(pdfium.FPDF_PAGEOBJ_PATH)
        boxes = (one.box() for one in (paths if len(paths) <= _MOST_RULES else ()))
        level = (box for box in boxes if box.top - box.bottom < 3 and box.right - box.left > 8)
        return [rule for rule in level if any(_stands_on(box, rule) for box in self._visible)]

    def has_only_rules(self) -> bool:
        """Tell a page that was parsed, and holds just a few lines or a background."""
        parsed = pdfium.FPDFPage_CountObjects(self._page.raw) > 0
        return parsed and len(self._objects) == len(self._of_kind(pdfium.FPDF_PAGEOBJ_PATH)) <= 8

    def has_own_text_layer(self) -> bool:
        """Tell a scan that was read before: its text is unpainted, or lies under the picture."""
        if self.cover < _LEAST_COVER:
            return False
        last = max(
            at for at, one in enumerate(self._objects) if one.kind == pdfium.FPDF_PAGEOBJ_IMAGE
        )
        layer = [
            one.box()
            for at, one in enumerate(self._objects)
            if one.kind == pdfium.FPDF_PAGEOBJ_TEXT and (at < last or one.is_unpainted())
        ]
        large = sorted(self._pictures, key=lambda box: -box.area)[:20]
        covered = sum(box.overlap(picture) for box in layer for picture in large)
        unpainted = any(one.is_unpainted() for one in self._text)
        least = 0.001 if unpainted else _OWN_LAYER
        return covered >= least * self.cover * self._sheet.area and self.shows_writing()

    def is_scan(self) -> bool:
        """Tell a picture of writing from a logo, a watermark or a letterhead behind real text."""
        if self.cover < _LEAST_COVER:
            return False
        left, bottom, right, top = self._sheet
        across, up = (right - left) * 0.1, (top - bottom) * 0.1
        body = Box(left + across, bottom + up, right - across, top - up)
        only_stamped = not any(body.overlap(one.box()) for one in self._text)
        return (self.cover >= _WHOLE_PAGE and only_stamped) or self.shows_writing()

    def shows_writing(self) -> bool:
        """Draw the page without its text. Writing is bands of broken ink with space between."""
        _show(self._text, False)
        rows = self._pixels()
        _show(self._text, True)
        margin = len(rows) // 10
        inked = bytes(
            row.translate(_DARK).count(b"\0\1") >= 12 for row in rows[margin : len(rows) - margin]
        )
        return inked.count(b"\0\1") >= 3

    def _pixels(self) -> list[bytes]:
        """Give the rows of the page in grey, 1,200 pixels on its longer side."""
        bitmap = self._page.render(
            scale=1_200 / max(*self._page.get_size(), 1),
            rotation=-self._page.get_rotation() % 360,
            grayscale=True,
            draw_annots=False,
            may_draw_forms=False,
        )
        data = bytes(bitmap.buffer)
        return [data[at : at + bitmap.width] for at in range(0, len(data), bitmap.stride)]

    def hide_invisible_text(self) -> bool:
        """Take out text that is unpainted, minute, off the page, covered, or white on white."""
        hidden, white = [], []
        covers: list[Box] = []
        for one in reversed(self._objects):
            if one.kind == pdfium.FPDF_PAGEOBJ_PATH and len(covers) < 200:
                covers += _as_cover(one)
            if one.kind != pdfium.FPDF_PAGEOBJ_TEXT:
                continue
            box = one.box()
            if not box.area:  # a space
                continue
            height, (darkest, opacity) = box.top - box.bottom, one.fill()
            if (
                not opacity
                or one.is_in_invisible_mode()
                or not self._sheet.overlap(box)
                or (height < _TOO_SMALL and _font_size(one) < _TOO_SMALL)
                or (covers and any(cover.overlap(box) > box.area * 0.95 for cover in covers))
            ):
                hidden.append(one)
            elif darkest >= _WHITE:
                white.append((one, box))
            else:
                self._visible.append(box)
        if white:
            rows = self._pixels()
            hidden += [one for one, box in white if self._is_blank(box, rows)]
        _show(hidden, False)
        return bool(hidden)

    def _is_blank(self, box: Box, rows: Sequence[bytes]) -> bool:
        sheet = self._sheet
        scale = len(rows) / (sheet.top - sheet.bottom)
        first, last = (max(int((sheet.top - y) * scale), 0) for y in (box.top, box.bottom))
        left, right = (max(int((x - sheet.left) * scale), 0) for x in (box.left, box.right))
        area = b"".join(row[left : right + 1] for row in rows[first : last + 1])
        return sum(level >= _WHITE - 10 for level in area) >= len(area) * 0.9


def _stands_on(text: Box, rule: Box) -> bool:
    """Tell a value on its blank from underlined words, which fill their rule."""
    if not -3 < text.bottom - rule.bottom < 6 or not rule.left - 2 < text.left < rule.right:
        return False
    return abs(text.left - rule.left) + abs(text.right - rule.right) > 6


def _flattened(handles: Sequence[Any], transforms: tuple[Any, ...]) -> Iterator[Drawn]:
    for handle in handles:
        kind = pdfium.FPDFPageObj_GetType(handle)
        if kind != pdfium.FPDF_PAGEOBJ_FORM:
            yield Drawn(handle, kind, transforms)
            continue
        count = pdfium.FPDFFormObj_CountObjects(handle)
        inside = [pdfium.FPDFFormObj_GetObject(handle, at) for at in range(count)]
        yield from _flattened(inside, (_matrix(handle), *transforms))


def _matrix(handle: Any) -> Any:
    matrix = pdfium.FS_MATRIX()
    pdfium.FPDFPageObj_GetMatrix(handle, matrix)
    return PdfMatrix.from_raw(matrix)


def _font_size(text: Drawn) -> float:
    """Give the size as printed. An underscore is under a point high in any size."""
    size = c_float()
    pdfium.FPDFTextObj_GetFontSize(text.handle, size)
    printed = abs(size.value)
    for matrix in (_matrix(text.handle), *text.transforms):
        printed *= abs(complex(matrix.c, matrix.d))
    return printed


def _as_cover(path: Drawn) -> list[Box]:
    """Give the box of an opaque rectangle, which hides what was painted before it."""
    filled, stroked = c_int(), c_int()
    pdfium.FPDFPath_GetDrawMode(path.handle, filled, stroked)
    if not filled.value or pdfium.FPDFPath_CountSegments(path.handle) > 5:
        return []
    box = path.box()
    clipped = pdfium.FPDFClipPath_CountPaths(pdfium.FPDFPageObj_GetClipPath(path.handle)) > 0
    if box.top - box.bottom < 4 or clipped or pdfium.FPDFPageObj_HasTransparency(path.handle):
        return []
    return [box]


def _show(objects: Sequence[Drawn], shown: bool) -> None:
    for one in objects:
        pdfium.FPDFPageObj_SetIsActive(one.handle, shown)
