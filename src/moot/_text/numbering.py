"""The ways a contract numbers its parts."""

import re
from typing import NamedTuple

from moot._text.numbers import chinese_number, english_number

ZH_NUMERAL = r"[\d零〇一二三四五六七八九十百两]{1,6}"
ROMAN = r"(?=[IVXL])(?:XL|L?X{0,3})(?:IX|IV|V?I{0,3})"
_DOTTED = r"\d{1,3}(?:\.\d{1,3}){0,4}"
_WORD = (
    "(?i:one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|(?:thir|four|fif|six"
    "|seven|eigh|nine)teen|twenty(?:-[a-z]{3,5})?)"
)
_OPENS = r"""(?=[A-Z"“‘'(\[\u3400-\u9fff]|[a-z][A-Z-]|$)"""
_MARKER = re.compile(
    rf"第 ?(?P<article>{ZH_NUMERAL}) ?[条條](?![第的之中所]|[约规]定(?!事项|内容))[ ：:、.]*"
    rf"|第 ?(?P<chapter>{ZH_NUMERAL}) ?(?:章|节|部分)[ ：:、.]*"
    r"|(?P<point>[一二三四五六七八九十]{1,3})[、.] ?"
    rf"|(?:(?i:article|section|clause|item)|§) ?(?P<named>{_DOTTED}|{ROMAN}|{_WORD})\b"
    rf"[ .:,–—-]*{_OPENS}"
    rf"|(?P<dotted>\d{{1,2}}(?:\.\d{{1,2}}){{1,4}})(?!\d)[ .:)–—-]*{_OPENS}"
    rf"|(?P<plain>\d{{1,2}})(?: ?[.)、][ –—-]*| (?=[A-Z]{{4}})){_OPENS}"
    rf"|(?P<roman>{ROMAN})(?:\.| [-–—]) {_OPENS}"
)
_ITEM = re.compile(
    r"□?(?:[(（]?(?:[a-zA-Z]|[ivx]{1,5}|\d{1,2}|[一二三四五六七八九十]+)[)）]"
    r"|[A-Za-z]\. |\d\.\D)|[•●▪·]"
)
ATTACHMENT = re.compile(
    r"""(?i:exhibit|schedule|annex(?:ure)?|appendix|attachment|addendum) ["“]?"""
    r"""(?:[A-Z]|\d{1,2}|[IVX]{1,4})(?:[-.]\d{1,2})?["”]?(?=$|[ .:–—-]+(?:[A-Z(]|to |$))"""
    rf"|附[件录表] ?(?:{ZH_NUMERAL}|(?=[：:]|$))"
)


class Marker(NamedTuple):
    style: str
    label: str
    path: tuple[int, ...]
    end: int


def marker(paragraph: str) -> Marker | None:
    """Read the number that opens a paragraph, such as "12.3", "ARTICLE IV" or "第三条"."""
    match = _MARKER.match(paragraph)
    if not match or not match.lastgroup:
        return None
    style, label = match.lastgroup, match[match.lastgroup]
    path = number_path(label)
    if style in ("article", "chapter"):
        label = match[0].rstrip(" ：:、.").replace(" ", "")
    return Marker(style, label, path, match.end()) if path else None


def is_item(paragraph: str) -> bool:
    """Tell whether a paragraph opens like "(a)", "（二）" or a bullet."""
    return bool(_ITEM.match(paragraph))


def number_path(label: str) -> tuple[int, ...]:
    """Give "4.02", "IV" and "四" a form in which they compare. "4.0" is article 4."""
    if re.fullmatch(_DOTTED, label):
        path = tuple(map(int, label.split(".")))
        return path[:-1] if len(path) > 1 and path[-1] == 0 else path
    if re.fullmatch(ROMAN, label):
        values = [{"I": 1, "V": 5, "X": 10, "L": 50}[letter] for letter in label]
        return (sum(-a if a < b else a for a, b in zip(values, [*values[1:], 0], strict=True)),)
    value = english_number(label) if label.isascii() else chinese_number(label)
    return (int(value),) if value else ()
