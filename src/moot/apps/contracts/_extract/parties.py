"""Who the parties are, what the contract calls them, and in what role they sign."""

import re
from collections.abc import Iterator, Sequence

from moot._text.content import HAN
from moot.apps.contracts._extract.dates import find_dates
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
from moot.apps.contracts._extract.tables import headed_cells
from moot.apps.contracts._facts import Clause, Party, place

_SHORT_NAME_SOON = re.compile(
    r""",? (?:with|having|whose|located|of|an?) [^()\n]{0,200}\([a-z ]{0,35}["“]"""
)
_ADDRESS_AND_SHORT_NAME = re.compile(r""",? (?i:of) \d[^()\n]{10,120}\((?:the )?["“A-Z]""")
_ONLY_MENTIONED = re.compile(
    r"""(?i)[^()]{0,80}\((?:the )?["“](?:financial advis[eo]r|targets?|broker|banker)["”]"""
)
_APPOSITION = re.compile(r", (?:an?\s|hereinafter)")
_STOPPED = re.compile(r"[.:]\n")
_ROLE = "|".join(sorted(ROLES))
_LABELLED = re.compile(
    r"(?im)(?:^|(?<=[.|] )|(?<=Ltd |LLC )|(?<=Limited ))(?:(?:full )?name of )?(?:the )?"
    rf"(party [a-f12]|(?:disclosing|receiving|first|second) party|sold (?:by|to)|{_ROLE})"
    r"(?:s|\(s\))?(?:(?:['’]s?)? (?:full |legal )?name)?"
    rf"(?: ?\([\"“]?([\w -]{{3,30}})[\"”]?\)| ?[{HAN}]{{2,4}})?(?: ?[:：]| \|)\s*"
)
_A_FIELD = re.compile(rf"(?i)name|address|signature|date|title|none|yes|no|tb[cd]|by|{_ROLE}")
_GREETING = re.compile(r"(?m)^(?:Dear ([^,:\n]{2,40})|(?:Ladies and )?Gentlemen)[,:]")
_ADDRESS_LINE = re.compile(r"\n(?:(?:Mrs?|Ms|Dr)\.? )?(?=[A-Z])")
_SIGNATURES = re.compile(r"(?i:in witness)|\n.*\n(?:By ?:|/s/)")
_NEXT_LABEL = re.compile(rf"(?i) (?:address|date|phone|tel|e-?mail|title|contact|{_ROLE})\b")
_DECLARES = re.compile(r"(?m)^I, (?=[A-Z])")
_SIGNS_IN_PERSON = re.compile(
    r"(?im)^(?:the )?(employee|executive|consultant|contractor|recipient|tenant):?\n"
    r"(?:(?:signature:? ?)?_+\n)?(?:/s/ ?|(?:print(?:ed)? )?name: ?)(?-i:(?=[A-Z]))"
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
        _addressee(start),
        _letterhead(start),
        _declaring(start),
        _signing_in_person(clauses),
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
    start = "\n".join(clause.text for clause in opening(clauses))[:3_000]
    named = name_key(_SIGNATURES.split(start)[0])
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
            end = _up_to_a_label(clause.text, label.end())
            name = clause.text[label.end() : end]
            # One word is a name only where it is all that the line holds.
            alone = clause.text[end : (end or 0) + 1] in ("", "\n") and name.istitle()
            alone = alone and "\n" not in label[0] and not _A_FIELD.fullmatch(name)
            if end and (" " in name or alone) and not NOT_A_PARTY.match(name):
                role = (label[2] or label[1]).lower()
                found[label[1].lower()] = Party(
                    **place(clause, label.start(), end),
                    name=name,
                    role=role if role.split()[-1] in ROLES else None,
                    short_names=(label[1],),
                    confidence=0.85,
                )
        for heading, (start, end) in headed_cells(clause.text):
            role, name = clause.text[slice(*heading)], clause.text[start:end]
            if _LABELLED.fullmatch(f"{role}:") and has_legal_form(name):
                found[role.lower()] = Party(
                    **place(clause, start, end),
                    name=name,
                    role=role.lower() if role.lower() in ROLES else None,
                    short_names=(role,),
                    confidence=0.85,
                )
    yield from found.values()


def _up_to_a_label(text: str, start: int) -> int | None:
    """Give the end of a name that the form's next label may follow, or may stand in place of."""
    end = name_at(text, start)
    if not end or not text.startswith(":", end):
        return end
    label = _NEXT_LABEL.search(text, start, end)
    return label.start() if label and text[start : label.start()].count(" ") else None


def _introduced(clauses: Sequence[Clause]) -> Iterator[Party]:
    """Read companies that the opening words describe or name, as a letter's do."""
    text = "\n".join(clause.text for clause in clauses)[:5_000]
    at, count = 0, 0
    for word in re.finditer(r"(?<![\w.&/-])(?!M/[sS])[A-Z]", text):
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
        if described and _ONLY_MENTIONED.match(text, end):
            described = None
        addressed = " " in name and _ADDRESS_AND_SHORT_NAME.match(text, end)
        if (addressed or (formal and described)) and not is_no_party(text, start, end):
            count += 1
            yield party_at(clauses, text, start, end, end + 250, confidence=0.6)
        at = end


def _addressee(clauses: Sequence[Clause]) -> Iterator[Party]:
    """A letter is to the company in its address, or else to the person whom it greets."""
    text = "\n".join(clause.text for clause in clauses)[:1_500]
    greeting = _GREETING.search(text)
    day = greeting and next(iter(find_dates(text[: greeting.start()])), None)
    if not greeting or not day:
        return
    names = [
        (line.end(), end)
        for line in _ADDRESS_LINE.finditer(text, day.end, greeting.start())
        if (end := name_at(text, line.end())) and not is_no_party(text, line.end(), end)
    ]
    greeted = set(greeting[1].split()[-1:]) if greeting[1] else set()
    companies = [span for span in names if has_legal_form(text[slice(*span)])]
    people = [span for span in names if greeted & set(text[slice(*span)].split())]
    for start, end in (companies or people)[:1]:
        yield party_at(clauses, text, start, end, end, confidence=0.6)


def _letterhead(clauses: Sequence[Clause]) -> Iterator[Party]:
    """A letter is from the company at its head, above the date."""
    text = "\n".join(clause.text for clause in clauses)[:1_500]
    greeting, end = _GREETING.search(text), name_at(text, 0)
    headed = end and text.startswith("\n", end) and has_legal_form(text[:end])
    if greeting and end and headed and find_dates(text[end : greeting.start()]):
        yield party_at(clauses, text, 0, end, end, confidence=0.6)


def _declaring(clauses: Sequence[Clause]) -> Iterator[Party]:
    """Read "I, Ada Roe, agree"."""
    for clause in clauses[:3]:
        if (opens := _DECLARES.search(clause.text)) and (end := name_at(clause.text, opens.end())):
            where = place(clause, opens.end(), end)
            if not NOT_A_PARTY.match(where["quote"]):
                yield Party(**where, name=where["quote"], confidence=0.6)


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


def _signing_in_person(clauses: Sequence[Clause]) -> Iterator[Party]:
    """Read "the undersigned employee", who is named only under that word at the signatures."""
    text = "\n".join(clause.text for clause in clauses)
    for heading in _SIGNS_IN_PERSON.finditer(text):
        end = _up_to_a_label(text, heading.end())
        # One who gives a title signs for a company.
        if not end or re.match(r"(?i).*\n(?:.*\n)?(?:title|its)\b", text[end : end + 120]):
            continue
        if " " in text[heading.end() : end] and not is_no_party(text, heading.end(), end):
            party = party_at(clauses, text, heading.end(), end, end, confidence=0.6)
            yield party.model_copy(update={"role": heading[1].lower()})
