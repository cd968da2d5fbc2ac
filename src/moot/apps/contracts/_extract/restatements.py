"""A sum in words and a sum in figures that labels or a table's row tie together."""

import re

_FORM = re.compile(r"[大小]写|in (?:words|figures|numbers|numerals|digits)|\bsay\b")
_NO_LABEL = re.compile(rf"{_FORM.pattern}|人民币|[整即为是]|\bonly\b|[\W_]")
_ANY_SUM = re.compile(r"(?:[合共总]计?)?(?:金额)?|(?:total)?(?:amount|sum)?")
_TOTAL_ROW = re.compile(r"\d{0,2}[ |、.]*(?:[^\W\d]{0,4}[合总共] ?计|(?:合同)?总(?:价款?|金?额))")
_ENGLISH_TOTAL = re.compile(r"\n(?:grand )?total[a-z ]{0,15} \| $")
_PROSE = re.compile(r"[，；。].|其中|支付")
_FARTHEST = 50  # characters


def labelled_pair(text: str, start: int, end: int, next_start: int) -> bool:
    """Tell whether the next sum restates this one, as 合同金额（小写） does 合同金额（大写）."""
    gap = text[end:next_start]
    if gap == " | " and _ENGLISH_TOTAL.search(text, max(start - 30, 0), start):
        return True
    if len(gap) > _FARTHEST or gap.count("\n") > 2 or not _FORM.search(gap):
        return False
    if "\n" in gap and _TOTAL_ROW.match(gap.rpartition("\n")[2]) and _is_an_item(text, start):
        return False
    before = text[max(start - _FARTHEST, 0) : start].rpartition("\n")[2]
    if _FORM.findall(before)[-1:] == _FORM.findall(gap)[-1:]:
        return False
    label = _NO_LABEL.sub("", gap)
    return bool(_ANY_SUM.fullmatch(label)) or _NO_LABEL.sub("", before).endswith(label)


def _is_an_item(text: str, at: int) -> bool:
    """A sum in a table's row of goods is not the total that the next row spells out."""
    row = text[text.rfind("\n", 0, at) + 1 : at]
    return "|" in row and not _TOTAL_ROW.match(row) and not _FORM.search(row)


def is_total_row(line: str) -> bool:
    return bool(_TOTAL_ROW.match(line)) and not _PROSE.search(line)
