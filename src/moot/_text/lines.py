"""From lines on pages to paragraphs: running headers, hyphenation and wrapping undone."""

import re
from collections import Counter
from collections.abc import Sequence

from moot._text.content import HAN, PAGE_TURN, is_chinese, normalise
from moot._text.numbering import ATTACHMENT, is_item, marker
from moot._text.numbers import NUMBER_WORDS

_MARGIN = 3  # lines at the top and at the foot of a page where furniture is looked for
_UNWRAPPED = 220  # no page is this many characters wide
_PAGE_NUMBER = re.compile(
    r"(?i)[-–—(\[ ]*(?:page )?(?:[A-Z] ?- ?)?(?:\d{1,3}|[ivx]{1,4})"
    r"(?: ?(?:of|/) ?\d{1,3})?[-–—)\] ]*"
    r"|第 ?\d+ ?[页頁][ ，,/]*(?:共 ?\d+ ?[页頁])?"
)
_STRAY = re.compile(
    r"(?i)<page>(?: \d+)?|- ?\d{1,3} ?-|page \d+(?: of \d+)?(?: confidential)?"
    r"|[-=*]{5,}(?: [-=*]+)*"
)
# Copies of SEC filings are stamped with their source, sometimes on a line of the text.
_STAMP = re.compile(r"Source: .{3,120}, \d\d?/\d\d?/\d{4}$", re.MULTILINE)
_DIGITS = re.compile(r"\d+")
# A soft hyphen, PDFium's mark for a hyphen at the end of a line, or such a hyphen itself.
_BREAK = re.compile(r"[\xad\ufffe-](?:(?<!-)\n?|\n(?=[a-z]))")
_WORD_BEFORE = re.compile(r"[^\W\d]{0,30}")
_STOP = re.compile(r"""(?:[.:;。：；！？]["”’)）]?|; (?:and|or),?)$""")
_RUNS_ON = re.compile(
    r"(?:[,&]|\b(?i:sections?|articles?|clauses?|paragraphs?|and|or|of|to|in|the"
    r"|under|with|by)|, an?)$"
)
_FIELD = re.compile(
    rf"[A-Z][A-Za-z ]{{1,14}}[{HAN}]{{0,4}}:|[{HAN}（）/ ]{{2,12}}："
    r"|WHEREAS|NOW,? THEREFORE|IN WITNESS"
)
_SIGNED_BY = re.compile(r"[甲乙丙]方 ?[（(][^）)]{0,8}[章签簽]")
_CAPITAL_NUMERALS = re.compile("[零壹贰叁肆伍陆柒捌玖拾佰仟万亿元角分整]{2}")
_DATE_SO_FAR = re.compile(r"\d[_ 】]*[年月][_ ]*$")
_REST_OF_A_DATE = re.compile(r"[_ 【]*\d\d?[_ 】]*[月日]")
_WIDE = re.compile(f"[{HAN}，。；：、（）“”《》]")


def reflow(pages: Sequence[str]) -> list[str]:
    """Join wrapped lines into paragraphs, marking each turn of the page within them."""
    squeezed = [
        "\n".join(" ".join(line.split()) for line in normalise(page).splitlines()) for page in pages
    ]
    lines = [page.split("\n") for page in _mend_words([_STAMP.sub("", page) for page in squeezed])]
    _drop_furniture(lines)
    chinese = is_chinese("".join(squeezed[:5]))
    length = _chinese_length if chinese else len
    usual = _width([length(line) for page in lines for line in page])
    paragraphs: list[list[str]] = []
    previous, turns = "", ""
    for page in lines:
        width = _width(list(map(length, page))) if len(page) > 25 else usual
        spaced = page.count("") * 2 >= len(page) - 1
        gap = False
        for line in page:
            if not line or (len(line) < 200 and _STRAY.fullmatch(line)):
                gap = not line
                continue
            if previous and _continues(previous, line, width, gap, spaced, chinese):
                tight = previous[-1] == "-" or (chinese and _WIDE.search(previous[-1] + line[0]))
                paragraphs[-1].append(("" if tight else " ") + turns + line)
            else:
                paragraphs.append([turns + line])
            previous, turns, gap = line, "", False
        turns += PAGE_TURN
    return ["".join(parts) for parts in paragraphs]


def is_page_number(line: str) -> bool:
    return bool(_PAGE_NUMBER.fullmatch(line))


def _chinese_length(line: str) -> int:
    """A digit or a Latin letter is half as wide as a Chinese character."""
    return len(line) - len(line.encode("ascii", "ignore")) // 2


def _width(lengths: Sequence[int]) -> int:
    lengths = sorted(filter(None, lengths))
    return lengths[len(lengths) * 9 // 10] if lengths else 0


def _continues(previous: str, line: str, width: int, gap: bool, spaced: bool, zh: bool) -> bool:
    """Judge whether `line` carries on the paragraph that `previous` is in."""
    stopped = _STOP.search(previous[-8:])
    if line[0].islower() and not stopped and not is_item(line):
        return True
    if len(previous) > 30 and _splits_a_number(previous, line):
        return True
    if zh and _DATE_SO_FAR.search(previous[-16:]) and _REST_OF_A_DATE.match(line):
        return True
    runs_on = not stopped and _RUNS_ON.search(previous[-12:])
    if (gap and not (spaced and runs_on)) or len(previous) > _UNWRAPPED:
        return False
    full = (_chinese_length if zh else len)(previous) >= width * 0.75
    if marker(line) or ATTACHMENT.match(line):
        return bool(runs_on and full)
    if is_item(line):
        return full and not stopped and not zh
    if zh:
        return _continues_chinese(previous, line, full and not stopped)
    if _FIELD.match(line) and not runs_on:
        return False
    return full or bool(runs_on and len(previous) > width * 0.4)


def _splits_a_number(previous: str, line: str) -> bool:
    """Tell a line that ends inside a sum, as in "One Hundred Twelve" and "Thousand Dollars"."""
    last, first = (
        previous[-14:].lower().replace("-", " ").split()[-1:],
        line[:12].lower().split()[0],
    )
    if last and last[0].rstrip(",") in NUMBER_WORDS | {"dollars"}:
        follows = first.rstrip(",").split("-")[0] in NUMBER_WORDS | {"dollars", "percent", "and"}
        return follows or bool(re.match(r"\((?:[$€£]|\d+\) [a-z])", line))
    return bool(_CAPITAL_NUMERALS.fullmatch(previous[-1] + line[0]))


def _continues_chinese(previous: str, line: str, wrapped: bool) -> bool:
    if _SIGNED_BY.match(previous) or (
        previous.startswith("第") and marker(previous) and not wrapped
    ):
        return False
    # A blank to fill in is read as one space, so a full line that has one looks short.
    has_blank = is_item(previous) and " " in previous[4:] and not previous.endswith("。")
    fields = _FIELD.match(line) and _FIELD.match(previous)
    return line[0] in "，。；）" or has_blank or (wrapped and not fields)


def _mend_words(pages: list[str]) -> list[str]:
    """Close up "termi-nation" and keep "non-exclusive", going by the document's own words."""
    words: set[str] = set()

    def mend(match: re.Match[str]) -> str:
        if not words:
            words.update(word.strip('.,;:()"“”') for word in set(" ".join(pages).lower().split()))
        before = match.string[max(match.start() - 30, 0) : match.start()][::-1]
        after = match.string[match.end() : match.end() + 30]
        head = "".join(_WORD_BEFORE.findall(before)[:1])[::-1].lower()
        tail = "".join(_WORD_BEFORE.findall(after)[:1]).lower()
        if head and tail and head + tail in words:
            return ""
        whole = f"{head}-{tail}" in words or head in words or head in ("non", "co", "sub")
        return (
            "-" if whole or not (head and tail and after[0].islower()) or head[-2:] == "ty" else ""
        )

    return [_BREAK.sub(mend, page) for page in pages]


def _drop_furniture(pages: list[list[str]]) -> None:
    """Remove page numbers, and lines that recur in the margins of many pages."""
    if len(pages) < 2:
        return
    margins = []
    for page in pages:
        filled = [at for at, line in enumerate(page) if line]
        margins.append((filled[:_MARGIN], filled[: -_MARGIN - 1 : -1]))
    shapes = Counter(
        shape
        for page, (top, foot) in zip(pages, margins, strict=True)
        for shape in {_DIGITS.sub("#", page[at]) for at in top + foot}
    )
    often = max(min(len(pages), 3), len(pages) * 0.3)

    def is_furniture(line: str) -> bool:
        if is_page_number(line):
            return True
        numbered = marker(line) and not line.rstrip(".").isdigit()
        return shapes[_DIGITS.sub("#", line)] >= often and not numbered

    for number, (page, (top, foot)) in enumerate(zip(pages, margins, strict=True)):
        dropped = set()
        # The first page's header may be the only place that gives the title.
        for margin in (top, foot) if number else (foot,):
            for at in margin:
                if not is_furniture(page[at]):
                    break
                dropped.add(at)
        page[:] = "\n".join(x for at, x in enumerate(page) if at not in dropped).strip().split("\n")
