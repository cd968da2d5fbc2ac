"""The sentences of an English contract that speak of its term.

A sentence counts only from where the contract or its term is the subject, and only as far as
it goes on speaking of that. So "any action under this Agreement must begin within five years"
gives nothing, and neither does a renewal.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from moot.apps.contracts._extract.dates import MAY
from moot.apps.contracts._extract.papers import PAPER
from moot.apps.contracts._extract.sentences import sentence_at

THIS = (
    rf"(?:this (?:(?!(?:shall|will|is|this|the) )[\w&/-]+,? ){{0,5}}?{PAPER}(?: {PAPER})?"
    r"|the (?:agreement|contract|lease))\b"
)
_KIND = (
    r"(?:initial|original|primary|first|base|basic|fixed|effective|valid|contract|agreement|lease"
    r"|licen[cs]e|employment|cooperation|subscription|consulting|engagement|services?|contractual"
    r"|tenancy|rental)"
)
_OF_A_KIND = rf"(?:(?:{_KIND}|[\w-]+(?: \(\d+\))?[ -](?:year|month)) ){{0,2}}"
_WHOLE = (
    rf"{THIS}|(?:lease|agreement|contract)(?= ?[:|])|"
    r"(?:(?:the|this|such|your|\w+['’]s|the \w+['’]s) )?(?:employment|engagement"
    r"|appointment"
    r"|cooperation|licen[cs]e|franchise|tenancy|sponsorship|services|project|partnership"
    r"|(?:joint )?venture|relationship|parties)\b"
)
SUBJECT = re.compile(
    r"(?<![a-z])(?=[a-z\"“])(?:"
    rf"""(?:(?:the|this|its|all) )?["“]?{_OF_A_KIND}(?:terms?|duration|period"""
    r"""|validity(?: period)?|period of performance)["”]?"""
    rf" (?:of|for|under) (?:{_WHOLE})"
    rf"""|(?:(?:the|this|its) ["“]?|["“]){_OF_A_KIND}term\b["”]?"""
    r"""(?! (?:of|for|loan|sheet)\b| ["“])(?: hereof)?"""
    r"|(?:the (?:tenancy|employment|engagement|appointment)"
    r"|(?:the )?\w+['’]s (?:occupancy|tenancy))"
    r"(?= (?:shall|will|is|[a-z]+s (?:on|from)))"
    rf"|the parties (?:hereby )?(?:enter into|conclude) {THIS}(?= for )"
    r"|(?P<it>it)(?= (?:shall|will|is|[a-z]+s)\b)"
    r"""|(?:the )?["“]?(?:contract|agreement|cooperation|employment|initial|lease|tenancy)"""
    r""" period\b["”]?"""
    r"""(?! of)"""
    rf"|(?:{_KIND} )?(?:term|duration)(?= ?[:|])"
    rf"|{THIS}|(?:your|(?:the )?\w+['’]s) (?:employment|engagement|appointment)\b"
    r"|(?:you|(?:the )?(?:employee|executive))"
    r"(?= (?:shall|will) (?:commence|start|begin) (?:\w+ )?(?:employment|work) )"
    rf"|this is an? (?:fixed[ -]term )?(?:employment )?{PAPER}\b"
    r"|(?P<hire>(?:(?:leases|lets|rents|demises|(?:to|shall|will) (?:lease|let|rent|hold))"
    r"(?: (?:to|from) \w+)? the (?:premises|property|apartment|flat|house|unit)"
    r"|(?:employs|(?:to|shall|will) employ) (?:the )?"
    r"(?:employee|executive))(?: (?!for |from )[a-z]+| from (?:the )?[a-z]+(?= f)){0,8}?"
    r"(?= from (?:[a-z]+ )?\d| for [\w() -]{1,20} (?:year|month)s? (?:comm|beg|start|from)))"
    r"|(?P<grant>(?:appoints|leases|lets|employs|engages|retains|hires|rents|demises"
    r"|(?:is|are|be) (?:hereby )?(?:employed|engaged|appointed|let|leased)|to have and to hold"
    r"|(?:to|shall|will) (?:employ|lease|rent|let))"
    r"\b[^.;]{0,160}?(?= for (?:an?|the) (?:initial |fixed )?(?:term\b|period (?:comm|beg))))"
    r"|(?P<duties>(?:(?:the|all(?: of)?|your|our|its|their"
    r"|(?:each|either|the) (?:\w+ )?\w+['’]s?) ){1,2}"
    r"(?:respective |confidentiality |rights and )?(?:obligations|provisions|restrictions"
    r"|undertakings|agreements|covenants"
    r"|duties)(?: (?!under|in |of this)[\w'’-]+){0,6} (?:hereunder|herein"
    rf"|(?:under|in|of) {THIS})))"
)
OPENS = re.compile(
    r"(?:^|[\n.:;,)\]–—-] ?|\b(?:that|and|then|but|herein|hereof|hereunder|below|terminated|earlier"
    r"|sooner|parties|foregoing|(?:\d|[ivx]+\.)|term|termination|duration) )$"
)
_OPTIONAL = re.compile(rf"\b(?:option|right|elects?|offers?|not|{MAY})\b[^.;,]*$")
# "The term of this Agreement and for two years after" is how long something else lasts.
_AND_LONGER = re.compile(r",? (?:and|plus),? (?:for|thereafter|during|an? (?:\w+ )?period)\b")
_HINT = re.compile(
    r"\bterm\b|terms of|duration|period|commenc|begin|start|effect|force|expir|terminat|\bend|valid"
    r"|continu|extend|\bceas|\blaps|\bruns?\b|binding|\blasts?\b|operati(?:ve|on on)"
    r"|appl(?:y|ies) from|void after"
)
# A clause with none of these says nothing of the term. They are quicker to look for than `_HINT`.
_STEMS = str.split(
    "term duration period commenc begin start effect force expir end valid continu ceas laps run "
    "binding last operati premises property apartment flat house employ "
    "applies void prolong renew"
)
# Names and provisos, which may stand anywhere in the sentence.
_ASIDE = re.compile(
    r""" ?\((?![a-z]\)|[ivx]+\)|\d+ ?[a-z ]{0,3}\)|s\))(?:[^()]|\([^()]*\)){2,200}\)"""
    r"|(?:,|(?<=\band)|(?<=\bshall)|(?<=\bwill)) (?:unless|subject to|except|if not|save"
    r"|other than|excluding"
    r"|to the extent)\b"
    r".{0,220}?(?:,|(?<!which)(?<!that) (?=shall|will))"
    r"(?= ?(?:shall|will|continu|remain|end|expir|terminat|until|for "
    r"|be |and (?:shall |will )?(?:continu|end|expir|remain)))"
)
_TURNS_AWAY = re.compile(
    rf"\b(?:{MAY}|if|notice|renew\w*|surviv(?!e for)\w*|unless|"
    r"provided,? (?:that|however)|except"
    r"|supersed\w+|replac\w+|amends"
    r"|within|whereas|option|in the event|probation\w*|trial|warrant\w+|claims?|actions?|not"
    r"|additional"
    r"|successive|automatically (?:be )?extend\w*|be (?:automatically )?extended|amended)\b"
    r"|(?:[,;]| and| but) (?:the|any|each|all|such|either|no|neither) [^,;]{0,60}?\b"
    r"(?:shall|will|must)\b"
    r"|\bwhere\b|\bwhen (?!(?:\w+ ){0,6}(?:sign|execut|countersign))"
    r"|\band (?:you|we|he|she|they|the (?!term|agreement)\w+ (?:expires|ends|lasts|is))\b"
    r"|\b(?:grants|requires|covers|obliges|gives|entitles|permits|allows|prohibits|applies to"
    r"|incorporates|cannot)\b"
    rf"|(?<!this ){PAPER}(?:, which| that)\b"
)
_AN_OFFER = re.compile(r"this (?:\w+ )?(?:offer|quot\w+|proposal|tender|bid)\b")
_ENDING = (
    r"\b(?:(?:expir|terminat|conclud|ceas|laps)(?:e|es|ing)|end(?:s|ing)?"
    r"|no further force(?: (?:and|or) effect)?|void(?= after))"
    r"(?: (?:automatically|without (?:further )?notice|in (?:its|their) entirety|by its terms"
    r"|to have effect),?)*"
)
_UNTIL = r"\b(?:until|till|through|thru|up to)(?:,? and including,?)?"
ENDS_AT = re.compile(
    rf"(?:{_ENDING}(?: +(?:on,? and including|on|upon|at|as of|after|in|effective"
    rf"|not? later than))?|{_UNTIL}|\bdate +to),? +"
)
EARLIER = re.compile(
    rf"(?:{ENDS_AT.pattern}|\bbe )(?:the )?(?:date (?:that|which) is the )?(?:earl(?:ier|iest)"
    r"|first|sooner)\b"
)
# Under one of these, "the term" and "Duration:" are not the contract's.
_ANOTHER_PERIOD = re.compile(
    r"probation|trial period|warrant(?:y|ies|ed)|non-?(?:compet|solicit)|guarantee|insurance"
    r"|\bloan\b"
)
_WEAK = 0.8


class Statement(NamedTuple):
    """Where a sentence speaks of the term. `weight` is lower if it speaks only of the duties."""

    sentence_start: int
    start: int
    body: int
    end: int
    sentence_end: int
    weight: float


def may_speak_of_the_term(text: str) -> bool:
    return any(map(text.__contains__, _STEMS))


def without_asides(text: str) -> str:
    return _ASIDE.sub(lambda aside: " " * len(aside[0]), text)


def statements(written: str, text: str) -> Iterator[Statement]:
    reached, sentence_end = 0, -2
    for subject in SUBJECT.finditer(text):
        # "It" is the contract only straight after a sentence about the term.
        if (subject["it"] and subject.start() != sentence_end + 1) or _AN_OFFER.match(subject[0]):
            continue
        if subject.lastgroup in ("grant", "hire"):
            opens = not _OPTIONAL.search(text, max(subject.start() - 60, 0), subject.start())
        else:
            opens = bool(OPENS.search(text, max(subject.start() - 14, 0), subject.start()))
        if not opens or _AND_LONGER.match(text, subject.end()):
            continue
        first, last = sentence_at(written, *subject.span())
        while text[last - 1 : last + 1] in (":\n", ";\n") or text.endswith(
            ("; or", "; and"), 0, last
        ):
            following = (
                sentence_at(written, last + 2, last + 2)[1] if last + 2 < len(text) else last
            )
            if following <= last:
                break
            last = following
        if subject.start() < reached or _is_conditional(text[first : subject.start()]):
            continue
        if _is_another_period(written, text, subject):
            continue
        body = without_asides(text[subject.end() : last])
        options = EARLIER.search(body)
        # In "this Agreement and the licence shall begin", the subject is still ours.
        floor = 1 if body.startswith(" and ") else 0
        turn = _TURNS_AWAY.search(body, floor, options.start() if options else len(body))
        end = subject.end() + (turn.start() if turn else len(body))
        if subject["hire"] or _HINT.search(text, subject.start(), end):
            reached, sentence_end = end, last
            weight = _WEAK if subject["duties"] else 1
            yield Statement(first, subject.start(), subject.end(), end, last, weight)


def _is_another_period(written: str, text: str, subject: re.Match[str]) -> bool:
    """Look for another period in the clause's first words, unless this is the defined "Term"."""
    if (
        subject[0] not in ("the term", "term", "duration")
        or "he Term" in written[slice(*subject.span())]
    ):
        return False
    heading = text[: min(subject.start(), 40)].partition(":")[0]
    return bool(_ANOTHER_PERIOD.search(heading)) and not re.search("term|agreement", heading)


def _is_conditional(lead: str) -> bool:
    """Tell "If the goods are late, this Agreement ends on…" and a recital of an older term."""
    return bool(
        re.search(
            r"(?:^|[.;:)] )(?:if(?! not)|in the event|should|in case|where|whereas|thereafter"
            r"|upon(?! (?:its )?(?:execution|sign))"
            r"|with respect to|as to|for each|on (?:renewal|extension|termination|expiry)"
            r"|(?:after|following|at the end of) (?:the |any |its )?(?:expir\w+ of the )?"
            r"(?:(?:initial|first|original) (?:term|period)|renewal))\b",
            lead,
        )
    )
