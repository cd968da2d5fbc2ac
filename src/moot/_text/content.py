"""Paragraphs, and the clean-up that makes every format read alike."""

import re
import unicodedata
from collections.abc import Callable
from typing import NamedTuple

from moot import BadInput

HAN = "\u3400-\u9fff"
# Where a page turns, kept inside a paragraph until the clauses are cut.
PAGE_TURN = "\f"
# Called before each page that needs OCR, with its count and the number of such pages.
Progress = Callable[[int, int], None]

_INVISIBLE = re.compile(
    "[\x00-\x08\x0e-\x1f\x7f-\x9f\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufeff\ud800-\udfff\uffff]"
)
# Ligatures, radicals that stand for whole characters, and full-width letters, digits and signs.
_COMPATIBLE = re.compile("[\ufb00-\ufb06\u2f00-\u2fd5０-９Ａ-Ｚａ-ｚ％＄￥．－／]")
_SYMBOL_FONT = re.compile("[\uf020-\uf0ff]")
_HAN = re.compile(f"[{HAN}]")
# A gap between two Chinese characters may be a blank to fill in. Any other is typesetting.
_TYPESET_GAP = re.compile(
    rf" (?:(?=[，。；：、（）□])|(?<=[，。；：、（）□] )|(?<=[{HAN}] )(?=\d)|(?<=\d )(?=[{HAN}]))"
)


def has_han(text: str) -> bool:
    return not text.isascii() and bool(_HAN.search(text))


class Unreadable(BadInput):
    """A file that cannot be read. The message gives the cause and the way out."""


class Content(NamedTuple):
    """A document's text, and what a reader of it should know about how it was read."""

    paragraphs: list[str]
    paged: bool
    scanned_pages: tuple[int, ...] = ()  # pictures or empty, and not read
    garbled_pages: tuple[int, ...] = ()
    ocr_pages: tuple[int, ...] = ()
    unread_pictures: int = 0  # large pictures in a DOCX
    tracked_changes: int = 0
    hidden_text: bool = False
    margins: tuple[str, ...] = ()  # a DOCX's headers and footers


def normalise(text: str) -> str:
    """Drop what cannot be seen, and give look-alike characters one spelling."""
    text = _INVISIBLE.sub("", text)
    if text.isascii():
        return text
    text = _COMPATIBLE.sub(lambda match: unicodedata.normalize("NFKC", match[0]), text)
    text = _SYMBOL_FONT.sub(lambda match: "•" if match[0] in "\uf0b7\uf0a7" else "□", text)
    return unicodedata.normalize("NFC", text.replace("\u2010", "-").replace("\u2011", "-"))


def is_chinese(text: str) -> bool:
    sample = text[:8_000]
    return not sample.isascii() and len(_HAN.findall(sample)) * 8 > len(sample)


def close_gaps(text: str) -> str:
    """Remove the spaces that PDF writers put around digits and punctuation in Chinese."""
    return _TYPESET_GAP.sub("", text)
