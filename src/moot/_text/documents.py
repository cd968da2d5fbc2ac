"""Opening a document by what it holds, whatever its name says."""

import re
from pathlib import Path

from moot._text.content import PAGE_TURN, Content, Progress, Unreadable
from moot._text.decoding import decode
from moot._text.docx import read_docx
from moot._text.lines import reflow
from moot._text.pictures import SIGNATURES, read_pictures

MOST_CHARACTERS = 3_000_000
# Heading marks, a table's rule and edges, and bold type, whose text is kept.
_MARKUP = re.compile(
    r"(?m)^#{1,6} +|^\|[-:| ]+\|\r?\n|^\| | \|(?=\r?$)|(?<![*\[])\*\*([^\s*\]][^*\n]{0,300})\*\*"
)
_COMPOUND_FILE = b"\xd0\xcf\x11\xe0"


def read_content(data: bytes, path: str, progress: Progress = lambda *_: None) -> Content:
    """Read a PDF, DOCX, picture or text file, or raise `Unreadable` with the cause."""
    content = _read(data, Path(path).suffix.lower(), progress)
    if not content.paragraphs and not content.garbled_pages:
        raise Unreadable(
            "This file holds no text. If it holds pictures of pages, save it as a PDF for OCR."
        )
    _check_length(sum(map(len, content.paragraphs)))
    return content


def _read(data: bytes, suffix: str, progress: Progress) -> Content:
    if not data:
        raise Unreadable("This file is empty. Get a fresh copy.")
    if data.startswith(_COMPOUND_FILE):
        if "EncryptedPackage".encode("utf-16-le") in data:
            raise Unreadable("This DOCX is encrypted. Open it and save a copy with no password.")
        raise Unreadable("This is a legacy Word .doc file. Open it and save it as DOCX or PDF.")
    if data.startswith(b"PK\x03\x04"):
        return read_docx(data)
    if data.startswith(SIGNATURES):
        return read_pictures(data, progress)
    if data.startswith(b"%PDF-") or suffix == ".pdf":
        from moot._text.pdf import read_pdf

        return read_pdf(data, progress)
    if suffix == ".docx":
        return read_docx(data)
    if data.startswith(b"{\\rtf") or suffix in (".doc", ".htm", ".html"):
        raise Unreadable("RTF, HTML and legacy .doc files are not read. Save it as DOCX or PDF.")
    return _read_text(data, markdown=suffix == ".md")


def _read_text(data: bytes, markdown: bool) -> Content:
    _check_length(len(data) // 4)
    text = decode(data, extra="contracts")
    if text is None:
        raise Unreadable("This is not a PDF, DOCX or text file. Save it as one of those.")
    _check_length(len(text))
    if markdown:
        text = _MARKUP.sub(r"\1", text)
    return Content(reflow(text.split(PAGE_TURN)), paged=PAGE_TURN in text)


def _check_length(characters: int) -> None:
    if characters > MOST_CHARACTERS:
        raise Unreadable(
            f"This text is over the limit of {MOST_CHARACTERS:,} characters. Split it."
        )
