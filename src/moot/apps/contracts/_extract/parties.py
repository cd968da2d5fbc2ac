"""Who the parties are, what the contract calls them, and in what role they sign."""

import re
from collections.abc import Iterator, Sequence

from moot._text.content import HAN
from moot.apps.contracts._extract.names import has_legal_form, name_at, name_key, without_legal_form
from moot.apps.contracts._extract.parties_zh import chinese_parties
from moot.apps.contracts._extract.preamble import (
    DESCRIBED,
    NOT_A_PARTY,
    ROLES,
    distinct,
    from_preamble,
    is_no_party,
    party_at,
)
from moot.apps.contracts._extract.sentences import opening
from moot.apps.contracts._facts import Clause, Party, place

_SHORT_NAME_SOON = re.compile(
    r""",? (?:with|having|whose|located|of|an?) [^()\n]{0,200}\([a-z ]{0,35}["“]"""
)
_ADDRESS_AND_SHORT_NAME = re.compile(r""",? (?i:of) \d[^()\n]{10,120}\((?:the )?["“A-Z]""")
_APPOSITION = re.compile(r", (?:an?\s|hereinafter)")
_STOPPED = re.compile(r"[.:]\n")
_ROLE = "|".join(sorted(ROLES))
_LABELLED = re.compile(
    r"(?im)(?:^|(?<=\. ))(?:the )?(party [a-f12]|(?:disclosing|receiving|first|second) party"
    rf"|{_ROLE})"
    rf"(?: ?\([\"“]?([\w -]{{3,30}})[\"”]?\)| ?[{HAN}]{{2,4}})?(?: ?[:：]| \|)\s*"
)
_SIGNER = re.compile(r"(?m)^(?=[A-Z])")


def find_parties(clauses: Sequence[Clause]) -> list[Party]:
    start = opening(clauses)
    partial: list[Party] = []
    listed = from_preamble(start)
    # "Between" deep in the numbered clauses is the last thing to trust.
    in_the_body = any(one.number and one.index == listed[0].clause for one in start if listed)
    for parties in (
        chinese_parties(start),
        [] if in_the_body else listed,
        _labelled(start),
        _introduced(start),
        listed,
        _signing(clauses),
    ):
        found = distinct(list(parties))
        if len(found) >= 2:
            return found + _other_signers(found, clauses)
        partial = distinct(partial + found)
        if len(partial) >= 2:
            break
    return partial


def _other_signers(found: list[Party], clauses: Sequence[Clause]) -> list[Party]:
    """A company that signs, and that the opening names too, is a party however it was listed."""
    keys = [name_key(without_legal_form(party.name)) for party in found]
    named = name_key("".join(clause.text for clause in opening(clauses))[:3_000])
    return [
        signer
        for signer in distinct(list(_signing(clauses)))
        if (key := name_key(without_legal_form(signer.name)))
        and name_key(signer.name) in named
        and not any(key.rstrip("s") in other or other in key for other in keys)
    ]


def _labelled(clauses: Sequence[Clause]) -> Iterator[Party]:
    """Read "Party A: Acme Ltd". A cover page may come first, so the last of each label wins."""
    found: dict[str, Party] = {}
    for clause in clauses:
        for label in _LABELLED.finditer(clause.text):
            end = name_at(clause.text, label.end())
            name = clause.text[label.end() : end]
            if end and " " in name and not NOT_A_PARTY.match(name):
                role = (label[2] or label[1]).lower()
                found[label[1].lower()] = Party(
                    **place(clause, label.start(), end),
                    name=name,
                    role=role if role.split()[-1] in ROLES else None,
                    short_names=(label[1],),
                    confidence=0.85,
                )
    yield from found.values()


def _introduced(clauses: Sequence[Clause]) -> Iterator[Party]:
    """Read companies that the opening words describe or name, as a letter's do."""
    text = "\n".join(clause.text for clause in clauses)[:5_000]
    at, count = 0, 0
    for word in re.finditer(r"(?<![\w.&-])[A-Z]", text):
        start = word.start()
        end = name_at(text, start) if start >= at else None
        if not end:
            continue
        if count >= 2 and "\n" in text[at:start] and _STOPPED.search(text, at, start):
            return
        name = text[start:end]
        formal = has_legal_form(name) or bool(_APPOSITION.match(text, end))
        formal |= (
            " " in name
            and text.startswith((" (hereinafter", " (“", ' ("'), end)
            and _opens(text, start)
        )
        described = DESCRIBED.match(text, end) or (
            has_legal_form(name) and _SHORT_NAME_SOON.match(text, end)
        )
        addressed = " " in name and _ADDRESS_AND_SHORT_NAME.match(text, end)
        if (addressed or (formal and described)) and not is_no_party(text, start, end):
            count += 1
            yield party_at(clauses, text, start, end, end + 250, confidence=0.6)
        at = end


def _opens(text: str, start: int) -> bool:
    return not start or text.endswith(("\n", ". ", ") and ", "), and "), 0, start)


def _signing(clauses: Sequence[Clause]) -> Iterator[Party]:
    for clause in clauses:
        if not re.search(r"/s/|B(?<!\wB)(?:[yY] ?:|y_)", clause.text):
            continue
        for line in _SIGNER.finditer(clause.text):
            at = line.start()
            while (end := name_at(clause.text, at)) and has_legal_form(clause.text[at:end]):
                runs_on = re.match(r" [a-z]", clause.text[end : end + 2])
                if not runs_on and not is_no_party(clause.text, at, end):
                    yield Party(**place(clause, at, end), name=clause.text[at:end], confidence=0.5)
                at = end + 1
