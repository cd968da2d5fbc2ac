"""Quoted wording in an amendment, and where it stands in the contract."""

import re
from difflib import SequenceMatcher

_THEN = re.compile(
    r"\b(?:(?:previously|formerly|currently|presently|which) reads?(?: as follows)?[:,]?"
    r"|whereas [^:.\n]{3,80}:)\s"
)
_NOW = re.compile(
    r"[\s,.]*(?:it )?(?:(?:is |shall |will )?now [a-z ]{3,24}?|shall read"
    r"|(?:is|shall be) (?:hereby )?(?:amended|changed|revised) to read)(?: as follows)?"
    r"(?::\s?|\s(?=[\"“]))"
)
_WORD = re.compile(r"\w+")
_LONG = 8  # words, from which a quotation may be a little off and still be known
_ALIKE = 0.85

Offsets = tuple[int, int]


def closing_quote(text: str, start: int) -> int | None:
    """Find the quotation mark that ends some wording, which may have others within it."""
    depth = 1
    for mark in re.finditer('["“”]', text[start:]):
        at = start + mark.start()
        if text[at - 1] == "\n":  # Each paragraph of a quotation opens with a mark.
            continue
        opens = mark[0] == "“" or (mark[0] == '"' and text[at - 1] in ' ("[')
        depth += 1 if opens else -1
        if not depth:
            return at
    return None


def then_and_now(text: str, start: int, end: int) -> tuple[Offsets, Offsets] | None:
    """Give the old wording and the new in `it previously read: "…" and now reads: "…"`."""
    then = _THEN.search(text, start, end + 1)
    if not then:
        return None
    old = _quoted(text, then.end())
    if old:
        now = _NOW.match(text, old[1] + 1 + 4 * text.startswith(" and", old[1] + 1))
    else:
        now = _NOW.search(text, then.end(), _line_end(text, then.end()) + 20)
    if not now:
        return None
    new = _quoted(text, now.end()) or (now.end(), _line_end(text, now.end()))
    return old or (then.end(), now.start()), new


def _quoted(text: str, at: int) -> Offsets | None:
    end = text.startswith(('"', "“"), at) and closing_quote(text, at + 1)
    return (at + 1, end) if end else None


def _line_end(text: str, at: int) -> int:
    return text.find("\n", at) % (len(text) + 1)


def nearly(quotation: str, text: str, start: int, end: int) -> Offsets | None:
    """Find a long quotation that was copied with a slip, by its first and last words."""
    wanted = _WORD.findall(quotation.lower())
    found = list(_WORD.finditer(text, start, end))
    words = [word[0].lower() for word in found]
    if len(wanted) < _LONG:
        return None
    firsts = [at for at in range(len(words)) if words[at : at + 3] == wanted[:3]]
    ratio, first, last = max(
        (
            (SequenceMatcher(None, words[first:last], wanted, autojunk=False).ratio(), first, last)
            for first in firsts[:20]
            for last in range(first + _LONG, min(first + len(wanted) * 2, len(words)) + 1)
            if words[last - 1] == wanted[-1] and abs(last - first - len(wanted)) < _LONG
        ),
        default=(0, 0, 0),
    )
    if ratio < _ALIKE:
        return None
    # The marks after the last word go too, as far as they are the quotation's.
    stop = found[last - 1].end()
    for mark in quotation[list(_WORD.finditer(quotation))[-1].end() :]:
        if not text.startswith(mark, stop):
            break
        stop += 1
    return found[first].start(), stop
