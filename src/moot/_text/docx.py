"""A Word document as it reads with all tracked changes accepted.

The XML is walked directly, because the usual library skips tables, content controls and
tracked insertions, and leaves out automatic numbers.
"""

import io
import zipfile
import zlib
from collections.abc import Iterator
from xml.etree.ElementTree import Element, ParseError, fromstring

from moot._text.content import PAGE_TURN, Content, Unreadable, normalise
from moot._text.docx_lists import Lists, W

MOST_XML = 50_000_000
DEEPEST = 100
_FALLBACK = "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback"
_SKIPPED = {f"{W}del", f"{W}moveFrom", f"{W}pPr", f"{W}rPr", f"{W}sdtPr", _FALLBACK}
_SUPERSCRIPTS = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")
_HIDING = {f"{W}vanish", f"{W}strike", f"{W}dstrike"}
_RAISED = f"{W}rPr/{W}vertAlign[@{W}val='superscript']"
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
            body, numbering, styles, footnotes = (
                _part(archive, name) for name in ("document", "numbering", "styles", "footnotes")
            )
        if not body.tag.startswith(W):
            raise Unreadable("This is a Strict Open XML file. Save it as an ordinary DOCX.")
        lists = Lists(numbering, styles)
        text = "".join(_walk(body, lists, 0)) + "".join(_walk(footnotes, lists, 0))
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
    paragraphs, turns = [], ""
    for line in text.split("\n"):
        line = turns + " ".join(line.split()).replace("\0", PAGE_TURN)
        turns = "" if line.strip() else line.replace(" ", "")
        if line.strip():
            paragraphs.append(line)
    # Only Word's record of where it last broke the pages gives page numbers.
    return Content(paragraphs, paged="\0" in text)


def _part(archive: zipfile.ZipFile, name: str) -> Element:
    path = f"word/{name}.xml"
    if path not in archive.namelist():
        return Element(name)
    with archive.open(path) as part:
        xml = part.read(MOST_XML + 1)
    if len(xml) > MOST_XML:
        raise Unreadable(f"This DOCX unpacks to over {MOST_XML // 10**6} MB of text. Split it.")
    return fromstring(xml)


def _walk(parent: Element, lists: Lists, depth: int) -> Iterator[str]:
    if depth > DEEPEST:
        raise Unreadable(f"This DOCX nests more than {DEEPEST} deep. Export it as a PDF.")
    for node in parent:
        if node.tag in _SKIPPED or node.find(f"{W}trPr/{W}del") is not None or _is_hidden(node):
            continue
        if node.find(_RAISED) is not None and "".join(node.itertext()).isdigit():
            # A note's number is no digit of the figure before it.
            yield "".join(node.itertext()).translate(_SUPERSCRIPTS)
        elif node.tag == f"{W}t":
            yield normalise(node.text or "").replace("\xad", "")
        elif node.tag in _CHARACTERS:
            yield _CHARACTERS[node.tag]
        elif node.tag == f"{W}p":
            yield _paragraph(node, lists, depth)
        elif node.tag == f"{W}tr":
            yield _row(node, lists, depth)
        else:
            yield from _walk(node, lists, depth + 1)


def _is_hidden(node: Element) -> bool:
    """Tell text that is not printed, or is struck out by hand."""
    return node.tag == f"{W}r" and any(
        style.tag in _HIDING and style.get(f"{W}val") not in ("0", "false", "off")
        for style in node.iterfind(f"{W}rPr/*")
    )


def _paragraph(node: Element, lists: Lists, depth: int) -> str:
    text = "".join(_walk(node, lists, depth + 1))
    mark = f"{W}pPr/{W}rPr/{W}"
    if node.find(f"{mark}del") is not None or node.find(f"{mark}moveFrom") is not None:
        return text  # Its end was deleted, so what is left runs into the next paragraph.
    if not text.strip("\0") and node.find(f"{W}pPr/{W}sectPr") is not None:
        return text  # Word gives no number to a paragraph that only holds a section break.
    body = text.lstrip("\0")
    return f"{text.removesuffix(body)}{lists.next_label(node)}{body}\n"


def _row(node: Element, lists: Lists, depth: int) -> str:
    """Keep a row of short cells on one line, so that a label stays beside its value."""
    cells = ["".join(_walk(cell, lists, depth + 1)).strip() for cell in node]
    cells = [cell for cell in cells if cell]
    return ("\n" if any("\n" in cell for cell in cells) else " | ").join(cells) + "\n"
