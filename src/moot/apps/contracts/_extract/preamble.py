"""The list of parties that follows "between", and what is said of each."""

import re
from collections.abc import Iterator, Sequence

from moot.apps.contracts._extract.law import PLACES
from moot.apps.contracts._extract.names import (
    LEGAL_FORM,
    has_legal_form,
    name_at,
    name_key,
    without_legal_form,
)
from moot.apps.contracts._facts import Clause, Party, place

ROLES = frozenset(
    str.split(
        "administrator adviser advisor agent bank borrower buyer carrier charterer client "
        "company consultant contractor customer developer distributor employee employer "
        "executive franchisee franchisor grantee grantor guarantor landlord lender lessee "
        "lessor licensee licensor manufacturer owner partner provider purchaser recipient "
        "reseller seller servicer shipper sponsor supplier tenant trustee underwriter vendor"
    )
)
_BETWEEN = re.compile(
    r"(?i)\b(?:between|b e t w e e n|among(?:st)?)\b"
    r"(?: the (?:following|undersigned)[\w ]{0,20})?[:,]?\s*"
    r"(?:on the one hand, )?|\b(?:made|into|(?<![©)] )\d{4},?|date[\"”]?\),?) by (?!and)"
    r"|(?m:^(?:the )?parties:?\n)"
)
_PREAMBLE_ENDS = re.compile(
    r"(?i:\bwhereas\b|\brecitals?\b|w ?i ?t ?n ?e ?s ?s ?e ?t ?h|\nbackground"
    r"|now,? therefore|table of contents)"
    r"|\n(?i:this) |\n(?i:article|section) "
)
_ANOTHER_LIST = re.compile(r"(?i)that certain|by and (?:between|among)")
# "R. C. Boyd" opens with an initial, and only a line can open with the item "A.".
_ITEM = r"(?:\(?(?:\d|[a-z]|i+|[A-Z](?=\))|(?<=\n)[A-F](?!\. [A-Z]\.))[.)] )?"
_STYLE = r"(?:(?:M/[sS]|Messrs|Mr|Mrs|Ms|Miss|Shri|Smt)\.? )?"
# What the contract is about comes after the last party, and may name other companies.
_SUBJECT_MATTER = re.compile(
    r" (?:in connection with|regarding|concerning|relating to|in relation to"
    r"|for the purposes? of(?= [a-z]+ing ))"
    r" (?![^()]{0,200}[,)] and [^()]{3,100}, an? )"
)
_RELATED = re.compile(
    r"\b(?:subsidiaries|affiliates|companies),? (?:including|such as|namely),? [^()]{0,200}?(?= \()"
)
_SENTENCE_ENDS = re.compile(r"(?:\)|[a-z]{5}|\d)\.(?=\s(?!and\b|AND\b|And\b|\(?\d)[A-Z])")
_NEXT = re.compile(
    r"(?:[,;]?[\s-]+(?P<and>(?i:and)),?:?[\s-]+|[,;]\s|\n|(?<=\)) )"
    rf"{_ITEM}(?:on the other hand, )?(?:the )?{_STYLE}"
    r"(?:[\"“](?=[^\"”]{4,60}[\"”], an? ))?"
)
_BEFORE_THE_FIRST = re.compile(
    rf"{_ITEM}(?:(?:each|the) [a-z ]{{3,40}} of )?(?:the )?{_STYLE}[\"“]?"
)
_BRACKETS = re.compile(r"\((?:[^()]|\([^()]{0,80}\)){0,300}\)")
DESCRIBED = re.compile(
    r""",? ?(?:\((?:the |here|["“‘]|an? )|hereinafter|an?\s(?:[\w.-]+ ){0,6}?(?i:company"""
    r"""|corporation|partnership|individual|trust|bank|association|institution"""
    r"""|entity|organi[sz]ation)\b)"""
)
_ENDS_THE_LIST = re.compile(r"\.(?:\n|$)")
_LOCATED = re.compile(
    r",? (?:with|having|whose|located|resid(?:ing|ent)|aged|[SDWsdw]/o|(?:son|daughter|wife) of"
    r"|of \d|an? )|,? ?\(|, \d+ [A-Z]"
)
_IN_A_PLACE = re.compile(r"\b(?:in|on|at) (?:the )?[A-Z]\w+(?: [A-Z]\w+){0,3}$")
_AND_THE_NEXT = re.compile(r" \([^()]*\),? and ")
_THIS_AGREEMENT = re.compile(
    r"(?i)\b(?:agreement|contract) (?:is |was )?(?:made|entered|dated)[^.]*$"
)
_COMMON_FORMS = ("Company", "Corporation")
# What marks a company as one that is spoken of, and not one that signs.
_BYSTANDER = re.compile(
    r"(?i)\b(?:(?:subsidiary|affiliate|division|unit|stock|shares|securities"
    r"|member|partner|founder|portfolio company) of|known as"
    r"|formerly|[fda]/?[kb]/?a|business as|c/o|care of|successor(?: in interest)? to"
    r"|(?:insured|owned) by|its (?:general partner|managing member|agent|attorney|parent)"
    r"|(?:[\s(]©|copyright)[^.]{0,30} by"
    r"|(?:officer|president|director|ceo|cfo|coo|manager|counsel|secretary|treasurer|chair(?:man)?)"
    r"(?:,| of| at| for))"
    r",? (?:the )?$"
)
_OFFICER = re.compile(
    r"(?i),? (?:(?:as |the )?(?:director|president|ceo|owner) of|(?:acting )?on behalf of) "
)
_QUOTED = re.compile(r"""["“‘] ?(?:the )?([^"“”‘()]{1,40}?)[,.]? ?["”’](?![a-z])""")
_CALLED = re.compile(
    r"""(?:referred to as|called|hereinafter) (?:the )?["“]([^"”]{1,40}?)[,.]?["”]"""
)
_COLLECTIVE = re.compile(r"(?i)together|collectively|individually|\beach\b|jointly|singularly")
NOT_A_PARTY = re.compile(
    r"(?i)(?:the |this )?(?:(?:(?:disclosing|receiving|first|second|other) )?part(?:y|ies)(?: \w)?"
    r"|confidential information|agreement|effective date|affiliates?|exhibit .*"
    r"|undersigned.*|dated.*|u\.?s\.?a?\.?|suite.*)$"
    r"|.*\b(?:agreement|street|road|avenue|floor|act|name|stock exchange)$"
)


def distinct(parties: list[Party]) -> list[Party]:
    kept: dict[str, Party] = {}
    called: set[str] = set()
    for party in parties:
        if name_key(party.name) not in called:
            kept.setdefault(name_key(party.name), party)
            called.update(map(name_key, party.short_names))
    return list(kept.values())


def from_preamble(clauses: Sequence[Clause]) -> list[Party]:
    """Read the list after "between". A cover page has one too, but without the short names."""
    text = "\n".join(clause.text for clause in clauses)
    best: list[Party] = []
    for count, between in enumerate(_BETWEEN.finditer(text)):
        ends = _PREAMBLE_ENDS.search(text, between.end(), between.end() + 2_500)
        spans = list(_listed(text, between.end(), ends.start() if ends else between.end() + 2_500))
        parties = distinct([party_at(clauses, text, *span, confidence=0.9) for span in spans])
        named = sum(bool(party.short_names) for party in parties)
        formal = sum(has_legal_form(party.name) for party in parties)
        recited = re.search(r"(?i)\bwhereas\b", text[: between.start()])
        if any(_is_short_name(party.name, text[: between.start()]) for party in parties):
            continue
        if len(parties) >= 2 and named and not (best and recited):
            return parties
        ours = _THIS_AGREEMENT.search(text, max(between.start() - 200, 0), between.start())
        if len(parties) > len(best) and (formal or named or ours) and not recited:
            best = parties
        if count > 5 or (recited and best):
            break
    return best


def _is_short_name(name: str, earlier: str) -> bool:
    """Tell "between the Bank and the Agent" from the list that introduces the parties."""
    quoted = f"“{name}”" in earlier or f'"{name}"' in earlier
    return name.lower() in ROLES or (
        quoted and not (has_legal_form(name) and name.split()[-1] not in _COMMON_FORMS)
    )


def _listed(text: str, start: int, limit: int) -> Iterator[tuple[int, int, int]]:
    """Give the start and end of each name in a list, and where its description ends."""
    names: list[tuple[int, int]] = []
    lead = _BEFORE_THE_FIRST.match(text, start)
    at = lead.end() if lead else start
    if (end := name_at(text, at)) and not _is_no_name(text[at:end]):
        names.append(_principal(text, at, end))
        at = names[-1][1]
        # In "between Acme and Brook Inc.", the "and" is the list's own.
        joint = text.find(" and ", *names[0])
        if (
            joint > 0
            and text[at - 1 : at + 1] in (".\n", ".", ". ")
            and not re.match(r" (?:[a-z(]|AND)", text[at : at + 4])
        ):
            names[0], at = (names[0][0], joint), joint
    while at < min(limit, len(text)):
        if brackets := _BRACKETS.match(text, at):
            at = brackets.end() - 1
        if len(names) >= 2 and (_SENTENCE_ENDS.match(text, at) or _ANOTHER_LIST.match(text, at)):
            break
        if names and _SUBJECT_MATTER.match(text, at) and " and " in text[names[0][1] : at]:
            break
        if related := _RELATED.match(text, at):
            at = related.end()
        step = _NEXT.match(text, at)
        end = name_at(text, step.end()) if step else None
        if step and end and end <= limit and _is_party(text, step, end):
            names.append(_principal(text, step.end(), end))
            at = names[-1][1]
        else:
            at += 1
    for (first, end), (following, _) in zip(names, [*names[1:], (at, at)], strict=False):
        yield first, end, following


def _principal(text: str, start: int, end: int) -> tuple[int, int]:
    """In "Ada Roe, director of Acme Ltd", the party is the company."""
    officer = _OFFICER.match(text, end)
    company_end = officer and not has_legal_form(text[start:end]) and name_at(text, officer.end())
    return (officer.end(), company_end) if officer and company_end else (start, end)


def is_no_party(text: str, start: int, end: int) -> bool:
    """Tell a place, "a Delaware Corporation" or a party's parent from a party."""
    name = text[start:end]
    place_name = re.sub(
        r"^an? |(?: (?:limited|liability|company|corporation))*\.?$", "", name.lower()
    )
    return bool(
        place_name in PLACES
        or _is_no_name(name)
        or LEGAL_FORM.fullmatch(without_legal_form(name))
        or _BYSTANDER.search(text, max(start - 40, 0), start)
    )


def _is_no_name(name: str) -> bool:
    role = name.lower().removeprefix("the ").removesuffix("s")
    return bool(NOT_A_PARTY.match(name)) or role in ROLES


def _is_party(text: str, step: re.Match[str], end: int) -> bool:
    name = text[step.end() : end]
    if is_no_party(text, step.end(), end):
        return False
    if has_legal_form(name):
        return True
    if re.search(rf"""["“](?:the )?{re.escape(name)}[,.]?["”]""", text[: step.end()]):
        return False  # It is a defined term.
    after_definition = text[step.start() - 1] == ")"
    if step[0] == " and " and _IN_A_PLACE.search(text, max(step.start() - 40, 0), step.start()):
        # In `with offices in Leeds and York ("Acme"), and Brook`, York is still Acme's.
        earlier = text[max(step.start() - 150, 0) : step.start()]
        if _AND_THE_NEXT.match(text, end) or re.search(r"\),? and [^()]*$", earlier):
            return False
    if step["and"]:
        several_words = " " in name and (
            after_definition or _LOCATED.match(text, end) or _ENDS_THE_LIST.match(text, end)
        )
        return bool(DESCRIBED.match(text, end) or _OFFICER.match(text, end) or several_words)
    return after_definition and bool(DESCRIBED.match(text, end))


def party_at(
    clauses: Sequence[Clause], text: str, start: int, end: int, limit: int, confidence: float
) -> Party:
    """Make a party of a span in the clauses' joined text."""
    short_names: list[str] = []
    quoted_to = end
    for brackets in _BRACKETS.finditer(text, end, limit + 2):
        own = _COLLECTIVE.split(brackets[0])[0]
        found = _QUOTED.findall(own) or re.findall(
            r"^\((?:the |hereinafter )?([A-Z][\w&-]*(?: [A-Z]\w*)?)\)", own
        )
        if found := [
            name
            for name in found
            if not NOT_A_PARTY.match(name) or re.search(r"Party \w|\w Party", name)
        ]:
            short_names, quoted_to = found, brackets.end()
            break
    if not short_names and (called := _CALLED.search(text, end, limit)):
        short_names, quoted_to = [called[1]], called.end()
    roles = [name.lower() for name in short_names if name.lower().split()[-1] in ROLES]
    offset = 0
    for clause in clauses:
        if start <= offset + len(clause.text):
            break
        offset += len(clause.text) + 1
    return Party(
        **place(clause, start - offset, quoted_to - offset),
        name=text[start:end],
        role=roles[0] if roles else None,
        short_names=tuple(short_names),
        confidence=confidence,
    )
