"""Which numbers open clauses, and how each clause is cited.

A number means little alone. "I." after "H." is a letter, and a "4." in a list under 16.C is
clause 16.C.4.
"""

import re
from collections.abc import Callable, Sequence
from itertools import pairwise

from moot._text.numbering import ATTACHMENT, Marker, marker

_CONTENTS = re.compile(r"(?:\.{5}|……) ?\d{1,3}$")
_LETTER = re.compile(r"""([A-Z0])\.(?: (?![A-Z]\.)(?=["“A-Z])|$)""")


def clause_markers(
    paragraphs: Sequence[str], chinese: bool, has_heading: Callable[[str], object]
) -> list[Marker | None]:
    """Give each paragraph's marker if it opens a clause, and None if it is within one."""
    marks = [None if _CONTENTS.search(text[-20:]) else marker(text) for text in paragraphs]
    styles = {mark.style for mark in marks if mark}
    if chinese and (top := next((s for s in ("article", "point") if s in styles), None)):
        return [mark if mark and mark.style in (top, "chapter") else None for mark in marks]
    marks = [mark if mark and len(mark.path) <= 2 else None for mark in marks]
    headed = [bool(m and has_heading(t[m.end :])) for t, m in zip(paragraphs, marks, strict=True)]
    starts = [
        at for at, text in enumerate(paragraphs) if len(text) < 100 and ATTACHMENT.match(text)
    ]
    for start, end in zip([0, *starts], [*starts, len(marks)], strict=True):
        marks[start:end] = _nested(paragraphs[start:end], marks[start:end], headed[start:end])
    return marks


def _nested(
    paragraphs: Sequence[str], marks: Sequence[Marker | None], headed: Sequence[bool]
) -> list[Marker | None]:
    """Put lettered paragraphs, and lists that count from 1 again, under their clause."""
    marks = list(marks)
    numbered = [at for at, mark in enumerate(marks) if mark and mark.style != "roman"]
    places = {at: place for place, at in enumerate(numbered)}
    clause: Marker | None = None  # the last clause with a number of its own
    parent: Marker | None = None  # that clause, or its last lettered paragraph
    letter, clause_headed, in_list = 0, False, range(0)
    for at, text in enumerate(paragraphs):
        mark = marks[at]
        if clause and (found := _letter(text, letter)):
            letter, end = found
            label = f"{clause.label}.{chr(ord('A') + letter - 1)}"
            marks[at] = parent = Marker("letter", label, (*clause.path, letter), end)
            continue
        if not mark:
            continue
        if clause and mark.style == "plain" and mark.path == (1,):
            following = numbered[places[at] :][:200]
            later = [(marks[one], headed[one]) for one in following]
            count = _items_before_next_letter(paragraphs, marks, following, letter)
            count = count or _list_length(clause, clause_headed, later)
            in_list = range(at, following[count - 1] + 1) if count else range(0)
        if parent and at in in_list and mark.style == "plain":
            label = f"{parent.label}.{mark.label}"
            marks[at] = Marker("item", label, (*parent.path, *mark.path), mark.end)
        elif mark.path == (0,) or (mark.style == "roman" and mark.label == "L"):
            marks[at] = None
        else:
            clause = parent = mark
            letter, clause_headed = 0, headed[at]
    return marks


def _letter(text: str, last: int) -> tuple[int, int] | None:
    """Give the place in the alphabet of a letter that comes next, and the end of its marker."""
    match = _LETTER.match(text)
    if not match:
        return None
    # Scans have 0 for O, and drafters skip a letter now and then.
    place = ord(match[1].replace("0", "O")) - ord("A") + 1
    return (place, match.end()) if place == last + 1 or (last and place == last + 2) else None


def _items_before_next_letter(
    paragraphs: Sequence[str], marks: Sequence[Marker | None], numbered: Sequence[int], letter: int
) -> int:
    """Count the items of a list under "A." that runs up to "B.", or give 0."""
    for count, (at, following) in enumerate(pairwise([*numbered, len(paragraphs)]), 1):
        mark = marks[at]
        if not letter or not mark or mark.style != "plain" or mark.path != (count,):
            break
        if any(_letter(text, letter) for text in paragraphs[at + 1 : following]):
            return count
    return 0


def _list_length(
    clause: Marker, clause_headed: bool, later: Sequence[tuple[Marker | None, bool]]
) -> int:
    """Count the items of a list that starts at 1, or give 0 if the clauses start again there."""
    run = 0
    for mark, _ in later:
        if not mark or mark.style != "plain" or mark.path != (run + 1,):
            break
        run += 1
    number = clause.path[0]
    rest = [mark for mark, _ in later[run:] if mark]
    if clause.style != "plain":
        # "1." under "ARTICLE I" may begin a count that runs through the whole contract.
        after = next((mark for mark in rest if mark.style == "plain"), None)
        counts_on = after and after.path == (run + 1,)
        subdivided = rest and rest[0].style == "dotted" and rest[0].path[0] == run != number
        starts_again = rest and rest[0].path == (1, 1) and clause.path != (1,)
        resumes = rest or clause.style == "roman" or run <= 5
        return 0 if counts_on or subdivided or starts_again or not resumes else run
    # The clauses resume after the list, and any later lists.
    expected = 1
    for mark in rest:
        if mark.path[0] == number + 1 and (expected != number + 1 or run <= number):
            return run
        if mark.style != "plain" or mark.path[0] not in (1, expected):
            break
        expected = mark.path[0] + 1
    # Or the run has carried on into them, which shows in their headings.
    if run > number and clause_headed and later[number][1] and not later[0][1]:
        return number
    return (
        run
        if clause_headed
        and not any(headed for _, headed in later[:run])
        and not rest
        and run < number
        else 0
    )
