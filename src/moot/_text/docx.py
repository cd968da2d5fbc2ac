"""A Word document as it reads with all tracked changes accepted.

The XML is walked directly, because the usual library skips tables, content controls and
tracked insertions, and leaves out automatic numbers.
"""

import io
import re
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterator
from pathlib import PurePosixPath
from xml.etree.ElementTree import Element, ParseError, fromstring

from moot._text.content import PAGE_TURN, Content, Unreadable, normalise
from moot._text.docx_lists import Lists, W
from moot._text.lines import is_page_number

MOST_XML = 50_000_000
DEEPEST = 100
_FALLBACK = "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback"
_SKIPPED = {f"{W}del", f"{W}moveFrom", f"{W}pPr", f"{W}rPr", f"{W}sdtPr", _FALLBACK}
_PART = re.compile(r"word/(?:document|numbering|styles|(?:foot|end)notes|(?:head|foot)er\d*)\.xml")
_MARGIN = re.compile("header|footer")
_CHANGES = {f"{W}ins", f"{W}del", f"{W}moveTo"}
_STYLES = {f"{W}pStyle", f"{W}rStyle", f"{W}tblStyle"}
_LARGE_PICTURE = 150 * 360_000**2  # 150 square centimetres, a quarter of a page
_SUPERSCRIPTS = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")
_HIDING = {f"{W}vanish", f"{W}strike", f"{W}dstrike"}
_RAISED = f"{W}rPr/{W}vertAlign[@{W}val='superscript']"
_TICKS = ("FE", "52")  # a ticked box in Wingdings, and in Wingdings 2
# A program that fills a control may leave it marked as showing its prompt.
_PROMPT = re.compile(r"(?i)click|choose|enter|select|type|insert|单击|点击|选择|按一下")
_CHARACTERS = {
    f"{W}tab": " ",
    f"{W}br": "\n",
    f"{W}cr": "\n",
    f"{W}noBreakHyphen": "-",
    f"{W}sym": "□",
    f"{W}lastRenderedPageBreak": "\0",
}


def read_docx(data: bytes) -> Content:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if "word/document.xml" not in archive.namelist():
                raise Unreadable("This is not a Word document. Save it as DOCX, PDF or text.")
            wanted = sorted(filter(_PART.fullmatch, archive.namelist()))
            parts = _parse(archive, wanted)
        body = parts["document"]
        if not body.tag.startswith(W):
            raise Unreadable("This is a Strict Open XML file. Save it as an ordinary DOCX.")
        if body.find(f".//{W}altChunk") is not None:
            raise Unreadable(
                "Part of this DOCX is in a file embedded in it. Open it in Word and save it again."
            )
        reader = _Reader(parts["numbering"], parts["styles"])
        text = "".join(reader.text(parts[name]) for name in ("document", "footnotes", "endnotes"))
        margins = [reader.text(part) for name, part in parts.items() if _MARGIN.match(name)]
        pictures = sum(
            int(size.get("cx", 0)) * int(size.get("cy", 0)) >= _LARGE_PICTURE
            for drawing in body.iter(f"{W}drawing")
            if drawing.find(".//{*}blip") is not None
            for size in drawing.findall("./*/{*}extent")
        )
    except Unreadable:
        raise
    except (
        zipfile.BadZipFile,
        zlib.error,
        ParseError,
        EOFError,
        RuntimeError,
        ValueError,
    ) as error:
        raise Unreadable("This DOCX is damaged. Get a fresh copy, or save it again.") from error
    lines = (line.replace(PAGE_TURN, "") for margin in margins for line in _paragraphs(margin))
    return Content(
        _paragraphs(text),
        paged="\0" in text,  # Only Word's record of where it last broke the pages gives them.
        unread_pictures=pictures,
        tracked_changes=sum(map(_count_changes, parts.values())),
        hidden_text=reader.met_hidden_text,
        margins=tuple(dict.fromkeys(line for line in lines if not is_page_number(line))),
    )


def _paragraphs(text: str) -> list[str]:
    paragraphs, turns = [], ""
    for line in text.split("\n"):
        line = turns + " ".join(line.split()).replace("\0", PAGE_TURN)
        turns = "" if line.strip() else line.replace(" ", "")
        if line.strip():
            paragraphs.append(line)
    return paragraphs


def _count_changes(part: Element) -> int:
    """Count insertions, deletions and moves. One of a paragraph's end alone has no children."""
    return sum(node.tag in _CHANGES and len(node) > 0 for node in part.iter())


def _parse(archive: zipfile.ZipFile, paths: list[str]) -> dict[str, Element]:
    """Give the parts by name. One that the document lacks is empty."""
    parts: dict[str, Element] = defaultdict(lambda: Element("absent"))
    room = MOST_XML
    for path in paths:
        with archive.open(path) as part:
            xml = part.read(room + 1)
        if (room := room - len(xml)) < 0:
            raise Unreadable(f"This DOCX unpacks to over {MOST_XML // 10**6} MB of text. Split it.")
        parts[PurePosixPath(path).stem] = fromstring(xml)
    return parts


class _Reader:
    """Gives the text of a document's parts, in order. A page turn is written as NUL."""

    def __init__(self, numbering: Element, styles: Element) -> None:
        self._lists = Lists(numbering, styles)
        self._hidden_styles = {
            style.get(f"{W}styleId")
            for style in styles.iter(f"{W}style")
            if _is_on(style.find(f"{W}rPr/{W}vanish"))
        }
        self._shaded_styles = {
            style.get(f"{W}styleId")
            for style in styles.iter(f"{W}style")
            if any(map(_is_shading, style.iter(f"{W}shd")))
        }
        self.met_hidden_text = False

    def text(self, part: Element) -> str:
        return "".join(self._walk(part, 0, part.find(f"{W}background") is not None))

    def _walk(self, parent: Element, depth: int, shaded: bool) -> Iterator[str]:
        """`shaded` says that there is a background, on which white text can be seen."""
        if depth > DEEPEST:
            raise Unreadable(f"This DOCX nests more than {DEEPEST} deep. Export it as a PDF.")
        shaded = shaded or self._has_background(parent)
        for node in parent:
            if node.tag in _SKIPPED or node.find(f"{W}trPr/{W}del") is not None:
                continue
            if self._is_hidden(node, shaded):
                self.met_hidden_text |= bool("".join(node.itertext()).strip())
            elif node.find(_RAISED) is not None and "".join(node.itertext()).isdigit():
                # A note's number is no digit of the figure before it.
                yield "".join(node.itertext()).translate(_SUPERSCRIPTS)
            elif node.tag == f"{W}sdt" and _shows_a_prompt(node):
                yield "____\n" if node.find(f".//{W}p") is not None else "____"
            elif node.tag == f"{W}sym" and node.get(f"{W}char", "").upper()[-2:] in _TICKS:
                yield "☑"
            elif node.tag == f"{W}ffData":
                yield _legacy_field(node)
            elif node.tag == f"{W}t":
                yield normalise(node.text or "").replace("\xad", "")
            elif node.tag in _CHARACTERS:
                yield _CHARACTERS[node.tag]
            elif node.tag == f"{W}p":
                yield self._paragraph(node, depth, shaded)
            elif node.tag == f"{W}tr":
                yield self._row(node, depth, shaded)
            else:
                yield from self._walk(node, depth + 1, shaded)

    def _has_background(self, node: Element) -> bool:
        if node.tag == f"{W}txbxContent":
            return True
        return any(
            one.tag == f"{W}highlight"
            or (one.tag == f"{W}shd" and _is_shading(one))
            or (one.tag in _STYLES and one.get(f"{W}val") in self._shaded_styles)
            for properties in node
            if properties.tag.endswith("Pr")
            for one in properties
        )

    def _is_hidden(self, node: Element, shaded: bool) -> bool:
        """Tell text that is not printed, is too faint or small to see, or is struck out by hand."""
        if node.tag != f"{W}r":
            return False
        for style in node.iterfind(f"{W}rPr/*"):
            value = style.get(f"{W}val", "")
            white = style.tag == f"{W}color" and value.upper() == "FFFFFF"
            if (
                (style.tag in _HIDING and _is_on(style))
                or (style.tag == f"{W}rStyle" and value in self._hidden_styles)
                or (style.tag == f"{W}sz" and value in ("1", "2"))
                or (white and not shaded and not self._has_background(node))
            ):
                return True
        return False

    def _paragraph(self, node: Element, depth: int, shaded: bool) -> str:
        text = "".join(self._walk(node, depth + 1, shaded))
        style = node.find(f"{W}pPr/{W}pStyle")
        if style is not None and style.get(f"{W}val") in self._hidden_styles:
            self.met_hidden_text |= bool(text.strip())
            return ""
        mark = f"{W}pPr/{W}rPr/{W}"
        if node.find(f"{mark}del") is not None or node.find(f"{mark}moveFrom") is not None:
            return text  # Its end was deleted, so what is left runs into the next paragraph.
        if not text.strip("\0") and node.find(f"{W}pPr/{W}sectPr") is not None:
            return text  # Word gives no number to a paragraph that only holds a section break.
        body = text.lstrip("\0")
        return f"{text.removesuffix(body)}{self._lists.next_label(node)}{body}\n"

    def _row(self, node: Element, depth: int, shaded: bool) -> str:
        """Keep a row of short cells on one line, so that a label stays beside its value."""
        cells = ["".join(self._walk(cell, depth + 1, shaded)).strip() for cell in node]
        cells = [cell for cell in cells if cell]
        if any("\n" in cell for cell in cells):
            return "\n".join(cells) + "\n"
        # A cell that ends in a colon is the label of the next, as on a typed line.
        bars = (f"{cell} " if cell.endswith(":") else f"{cell} | " for cell in cells[:-1])
        return "".join([*bars, *cells[-1:]]) + "\n"


def _shows_a_prompt(control: Element) -> bool:
    """A content control that was not filled in holds words such as "Click to enter a date"."""
    prompting = _is_on(control.find(f"{W}sdtPr/{W}showingPlcHdr"))
    return prompting and bool(_PROMPT.match("".join(control.itertext()).strip()))


def _legacy_field(field: Element) -> str:
    """Give the state of an old-style list or tick box. A text field's value follows as text."""
    if (box := field.find(f"{W}checkBox")) is not None:
        state = box.find(f"{W}checked")
        return "☑" if _is_on(box.find(f"{W}default") if state is None else state) else "□"
    entries = [one.get(f"{W}val", "") for one in field.iterfind(f"{W}ddList/{W}listEntry")]
    chosen = [*field.iterfind(f"{W}ddList/{W}result"), *field.iterfind(f"{W}ddList/{W}default")]
    at = int(chosen[0].get(f"{W}val", 0)) if chosen else 0
    return normalise("".join(entries[at : at + 1]))


def _is_on(switch: Element | None) -> bool:
    return switch is not None and switch.get(f"{W}val") not in ("0", "false", "off")


def _is_shading(shading: Element) -> bool:
    filled = shading.get(f"{W}fill", "auto").upper() not in ("AUTO", "FFFFFF")
    return filled or shading.get(f"{W}val", "clear") not in ("clear", "nil")
