"""Cutting paragraphs into the clauses that a lawyer would cite."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate

from moot._text.content import PAGE_TURN, Content, close_gaps, is_chinese
from moot._text.numbering import ATTACHMENT, Marker, is_item
from moot.apps.contracts._facts import Clause, Written
from moot.apps.contracts._intake.forms import typed_out
from moot.apps.contracts._intake.outline import clause_markers
from moot.apps.contracts._intake.script import simplified

LONGEST = 3_600  # characters; a longer clause is carried on in another with the same number
MARGINS = "Header or footer"
_COVER = 800  # characters within which "Exhibit 10.1" names the contract, not an attachment
_SIGNING = re.compile(
    r"(?i)in witness (?:where|there)of|[（(]?以下无正文|甲方 ?[（(][^）)]{0,8}(?:章|签[字名])"
)
_LISTED = re.compile(r"[;,；，](?: and| or)?$")
_RUN_IN_HEADING = re.compile(r"(.{2,90}?)(?:[.:：] |[.:：]?$| [-–—] )")
_MINOR = frozenset(
    str.split("a an and as at by for from in not of on or the to upon with under etc no & / - –")
)
_TITLE = re.compile(
    r"(?i)\b(?:agreement|contract|amendment|addendum|licen[cs]e|lease|deed|memorandum|order form"
    r"|change order)\b"
    r"|(?:合 ?[同约]|契 ?约|协 ?议) ?书?(?:$|[（(])"
)
_NO_TITLE = re.compile(r"(?i)this |.*[:：]|contract (?:no\b|number|date|effective)|agreement no\b")


@dataclass
class _Draft:
    number: str = ""
    heading: str = ""
    section: str = ""
    part: str = ""
    article: str = ""
    paragraphs: list[str] = field(default_factory=list)
    has_body: bool = False
    length: int = 0


def split_clauses(
    content: Content, first: int = 0, amendment: str = ""
) -> tuple[list[Clause], list[Written]]:
    """Give the clauses, indexed from `first`, and the spelling of those that were simplified."""
    chinese = is_chinese("".join(content.paragraphs[:200]))

    def tidy(texts: Sequence[str]) -> list[str]:
        return [close_gaps(typed_out(text)) if chinese else typed_out(text) for text in texts]

    drafts = list(_drafts(tidy(content.paragraphs), chinese))
    if content.margins:
        drafts.append(_Draft(part=MARGINS, paragraphs=tidy(content.margins)))
    clauses: list[Clause] = []
    originals: list[Written] = []
    page = 1
    for draft in drafts:
        for piece, text in enumerate(_pieces(draft.paragraphs)):
            page += len(text) - len(text := text.lstrip(PAGE_TURN))
            on_pages = text.split(PAGE_TURN)
            written = "".join(on_pages)
            index = first + len(clauses)
            if (read := simplified(written)) != written:
                originals.append(Written(clause=index, text=written))
            clauses.append(
                Clause(
                    index=index,
                    number=draft.number,
                    heading=draft.heading,
                    section=draft.section,
                    part=draft.part,
                    text=read,
                    page=page if content.paged and draft.part != MARGINS else None,
                    page_turns=tuple(accumulate(map(len, on_pages[:-1]))),
                    amendment=amendment,
                    continued=piece > 0,
                )
            )
            page += len(on_pages) - 1
    return clauses, originals


def find_title(clauses: Sequence[Clause]) -> str | None:
    lines = [line for clause in clauses[:4] for line in clause.text.split("\n")][:40]
    lines = [re.sub(r"(?i) (?:(?:by and )?between|by|dated(?: as of)?)$", "", x) for x in lines]
    lines += [line for one in clauses[-1:] if one.part == MARGINS for line in one.text.split("\n")]
    for before, line in zip(["", *lines], lines, strict=False):
        headed = _is_heading(re.sub(r"(?i)\b(no|inc|ltd|corp|co)\. ", r"\1 ", line))
        if _TITLE.search(line) and headed and not _NO_TITLE.match(line):
            alone = line.lower() in ("agreement", "contract") and _is_heading(before)
            return f"{before} {line}" if alone and not ATTACHMENT.match(before) else line
    named = re.search(
        r"(?i:this) ((?:[A-Z][\w-]*,? (?:and )?){1,8}(?i:agreement))", " ".join(lines)
    )
    return named[1] if named else None


def _drafts(paragraphs: Sequence[str], chinese: bool) -> Iterator[_Draft]:
    plain = [simplified(text.replace(PAGE_TURN, "").strip()) for text in paragraphs]
    markers = clause_markers(plain, chinese, _heading)
    draft, seen = _Draft(), 0
    for paragraph, text, mark in zip(paragraphs, plain, markers, strict=True):
        rest = text[mark.end :] if mark else text
        opened = _opened(draft, rest, mark, past_the_cover=seen > _COVER)
        if opened and draft.paragraphs and not _leads_in(draft, opened, chinese):
            yield draft
        elif opened:
            opened.paragraphs = draft.paragraphs
        elif draft.number and not draft.heading and not draft.has_body:
            # The heading stands on the line below its number.
            draft.heading = _heading(rest)
            draft.section = draft.section or draft.heading
        draft = opened or draft
        draft.paragraphs.append(paragraph)
        draft.has_body |= bool(rest) and not _is_heading(rest)
        draft.length += len(text)
        seen += len(text)
    yield draft


def _opened(draft: _Draft, text: str, mark: Marker | None, past_the_cover: bool) -> _Draft | None:
    """Give the clause that this paragraph opens, or None if it carries on `draft`."""
    if mark:
        heading = _heading(text)
        article = str(mark.path[0])
        inherited = draft.section if draft.article == article else ""
        section = heading if len(mark.path) == 1 else inherited
        if mark.style in ("letter", "item"):
            section = inherited or draft.heading
        return _Draft(mark.label, heading, section, draft.part, article)
    # "Schedule B (records);" is an item of a list.
    in_the_body = past_the_cover or (draft.number and draft.has_body)
    may_head = in_the_body and len(text) < 100 and not _LISTED.search(text)
    if may_head and (attached := ATTACHMENT.match(text)):
        return _Draft(heading=text, part=attached[0])
    if _SIGNING.match(text) and (draft.number or past_the_cover):
        return _Draft(part=draft.part)
    if draft.number or draft.length < 300 or is_item(text) or is_chinese(text):
        return None
    heading = _heading(text)
    if (heading and (_is_heading(text) or len(text) > 150)) or len(draft.paragraphs[-1]) > 400:
        return _Draft(heading=heading, part=draft.part)
    return None


def _leads_in(draft: _Draft, following: _Draft, chinese: bool) -> bool:
    """Tell whether a bare heading belongs with the clause that follows it."""
    # "5. Reserved." is a clause of its own, and no heading of clause 6.
    alike = "." in draft.number or (draft.number + following.number).isdecimal()
    if draft.has_body or (draft.number and alike and draft.article != following.article):
        return False
    if chinese:
        return draft.number.endswith(("章", "节", "部分"))
    return bool(draft.number or draft.heading)


def _heading(text: str) -> str:
    match = _RUN_IN_HEADING.match(text)
    return match[1].strip() if match and _is_heading(match[1]) else ""


def _is_heading(text: str) -> bool:
    if not 2 <= len(text) <= 100:
        return False
    if is_chinese(text):
        return len(text) <= 24 and not re.search("[，。；：]", text)
    words = [word for word in text.split() if word.lower().strip(".,;") not in _MINOR]
    lower = sum(word[0].islower() for word in words)
    if not words or not text[0].isupper() or ". " in text or " | " in text:
        return False
    return (lower == 0 and len(words) <= 10) or (len(words) <= 3 and text[-1] not in ".,;:")


def _pieces(paragraphs: Sequence[str]) -> Iterator[str]:
    """Join paragraphs, cutting between them, or else between sentences, to stay short."""
    piece = ""
    for paragraph in paragraphs:
        if piece and len(piece) + len(paragraph) > LONGEST:
            yield piece
            piece = ""
        start = 0
        while len(paragraph) - start > LONGEST:
            window = paragraph[start : start + LONGEST]
            cuts = (window.rfind(stop, LONGEST // 3) + 1 for stop in ("。", ". ", "; ", " "))
            cut = next(filter(None, cuts), LONGEST)
            yield window[:cut].strip(" ")
            start += cut
        rest = paragraph[start:].strip(" ")
        piece = f"{piece}\n{rest}" if piece else rest
    if piece:
        yield piece
