"""When an English contract's term starts and ends.

A sentence counts only from where the contract or its term is the subject, and only as far as
it goes on speaking of that. So "any action under this Agreement must begin within five years"
gives nothing, and neither does a renewal.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from moot.apps.contracts._extract.dates import MAY, ORDINALS, Dated, runs_until, shifted
from moot.apps.contracts._extract.lengths import Length, find_lengths
from moot.apps.contracts._extract.papers import PAPER
from moot.apps.contracts._extract.sentences import lowered, quoted_around, sentence_at
from moot.apps.contracts._extract.starts import Start, date_at, start_at
from moot.apps.contracts._facts import (
    AGREEMENT_DATE,
    EFFECTIVE_DATE,
    END_DATE,
    START_OF_THE_TERM,
    Candidate,
    Clause,
    Field,
    Lookup,
)

_THIS = (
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
    rf"{_THIS}|(?:lease|agreement|contract)(?= ?[:|])|"
    r"(?:(?:the|this|such|your|\w+['’]s|the \w+['’]s) )?(?:employment|engagement"
    r"|appointment"
    r"|cooperation|licen[cs]e|franchise|tenancy|sponsorship|services|project|partnership"
    r"|(?:joint )?venture|relationship|parties)\b"
)
_SUBJECT = re.compile(
    r"(?<![a-z])(?=[a-z\"“])(?:"
    rf"""(?:(?:the|this|its|all) )?["“]?{_OF_A_KIND}(?:terms?|duration|period"""
    r"""|validity(?: period)?|period of performance)["”]?"""
    rf" (?:of|for|under) (?:{_WHOLE})"
    rf"""|(?:(?:the|this|its) ["“]?|["“]){_OF_A_KIND}term\b["”]?"""
    r"""(?! (?:of|for|loan|sheet)\b| ["“])(?: hereof)?"""
    r"|the (?:tenancy|employment|engagement|appointment)(?= (?:shall|will|is|[a-z]+s (?:on|from)))"
    r"|(?P<it>it)(?= (?:shall|will|is|[a-z]+s)\b)"
    r"""|(?:the )?["“]?(?:contract|agreement|cooperation|employment|initial|lease|tenancy)"""
    r""" period\b["”]?"""
    r"""(?! of)"""
    rf"|(?:{_KIND} )?(?:term|duration)(?= ?[:|])"
    rf"|{_THIS}|(?:your|(?:the )?\w+['’]s) (?:employment|engagement|appointment)\b"
    r"|(?:you|(?:the )?(?:employee|executive))"
    r"(?= (?:shall|will) (?:commence|start|begin) (?:\w+ )?(?:employment|work) )"
    r"|(?P<grant>(?:appoints|leases|lets|employs|engages|retains|hires|rents|demises"
    r"|(?:is|are|be) (?:hereby )?(?:employed|engaged|appointed|let|leased)|to have and to hold"
    r"|(?:to|shall|will) (?:employ|lease|rent|let))"
    r"\b[^.;]{0,160}?(?= for (?:an?|the) (?:initial |fixed )?(?:term\b|period (?:comm|beg))))"
    r"|(?P<duties>(?:(?:the|all(?: of)?|your|our|its|their"
    r"|(?:each|either|the) (?:\w+ )?\w+['’]s?) ){1,2}"
    r"(?:respective |confidentiality |rights and )?(?:obligations|provisions|restrictions"
    r"|undertakings|agreements|covenants"
    r"|duties)(?: (?!under|in |of this)[\w'’-]+){0,6} (?:hereunder|herein"
    rf"|(?:under|in|of) {_THIS})))"
)
_OPENS = re.compile(
    r"(?:^|[\n.:;,)\]–—-] ?|\b(?:that|and|then|but|herein|hereof|hereunder|below|terminated|earlier"
    r"|sooner|parties|foregoing|(?:\d|[ivx]+\.)|term|termination|duration) )$"
)
# "The term of this Agreement and for two years after" is how long something else lasts.
_AND_LONGER = re.compile(r",? (?:and|plus),? (?:for|thereafter|during|an? (?:\w+ )?period)\b")
_HINT = re.compile(
    r"\bterm\b|terms of|duration|period|commenc|begin|start|effect|force|expir|terminat|\bend|valid"
    r"|continu|extend|\bceas|\blaps|\bruns?\b|binding|\blasts?\b|operati(?:ve|on on)"
)
# A clause with none of these says nothing of the term. They are quicker to look for than `_HINT`.
_STEMS = str.split(
    "term duration period commenc begin start effect force expir end valid continu ceas laps run "
    "binding last operati"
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
    r"|\b(?:grants|requires|covers|obliges|gives|entitles|permits|allows|prohibits|applies to)\b"
)
_ON_A_CONDITION = re.compile(r",? (?:only )?(?:if(?! not)|in the event|should)\b")
_AN_OFFER = re.compile(r"this (?:\w+ )?(?:offer|quot\w+|proposal|tender|bid)\b")
_BEGINS = re.compile(
    r"\b(?:(?:commenc|begin|start)(?:e|es|s|ing|ning)?(?: effective| with effect"
    r"| (?:\w+ )?(?:employment|work)(?: with (?:us|the \w+))?)?"
    r"|(?:deemed to )?have commenced|into operation"
    r"|effective(?: and binding| immediately| retroactively)?|operative"
    r"|(?:into|in|take[sn]?|ha(?:ve|s)) (?:full |legal )?(?:force|effect)(?: and effect)?"
    r"(?: immediately)?"
    r"|binding(?: (?:up)?on (?:the|both) parties)?)"
    r"(?: and (?:shall |will )?(?:be(?:come)? |be deemed )?(?:effective|binding))?,? +"
    r"(?:(?:on,? and (?:from|including)|on|upon|as of|as from|as at|from and after|from|with|at"
    r"|after|w\.e\.f)\b[,.]? +"
    r"|(?=when |once |the date|\d|[a-z]{3,9}\.? \d))"
    r"|(?:\b(?:be|is|run|runs|extend|valid|period|term|means|continue)|:) +from +"
    r"|\bis +(?=the effective date)"
)
_BEGINS_LATER = re.compile(
    r"\b(?:effective|takes? effect|into (?:force|effect)|commences?|begins?|starts?) "
    r"(?:on the (?:date|day) (?:that is|which is|falling) )?$"
)
_CALLED_THE_TERM = re.compile(r""",? \((?:the )?["“](?:initial |contract |lease )?term["”]\)""")
_AT_ONCE = re.compile(r"\b(?:effective|takes? effect|into (?:force|effect)) immediately(?:\.| and)")
_NO_START = re.compile(
    r"(?:the )?(?:part(?:y|ies)|each|both|all|any|and|its|their|respect|regard|accordance)\b"
    r"(?![^.]{0,25}(?:sign|execut))"
)
_ENDING = (
    r"\b(?:(?:expir|terminat|conclud|ceas|laps)(?:e|es|ing)|end(?:s|ing)?"
    r"|no further force(?: (?:and|or) effect)?)"
    r"(?: (?:automatically|without (?:further )?notice|in (?:its|their) entirety|by its terms"
    r"|to have effect),?)*"
)
_UNTIL = r"\b(?:until|till|through|thru|up to)(?:,? and including,?)?"
_EXTENDED = r"\b(?:is|are|shall be|will be|be) (?:hereby )?(?:further )?(?:extended|renewed)\b"
_EXTENDS = re.compile(
    rf"{_EXTENDED}|\b(?:hereby|agree to|wish to) (?:extends?|renews?) "
    rf"(?:the (?:\w+ )?term(?: of {_THIS})?|{_THIS})"
)
_TERMINATED = re.compile(
    r"\b(?:the (?:\w+ )?(?:agreement|contract|lease) (?:is|shall be) (?:hereby )?terminated"
    r"|hereby terminate the (?:\w+ )?(?:agreement|contract|lease)),? "
    r"(?:with effect from|effective(?: as of| on)?|as of|on) "
)
_ENDS_AT = re.compile(
    rf"(?:{_ENDING}(?: +(?:on,? and including|on|upon|at|as of|after|in|effective"
    rf"|not? later than))?|{_UNTIL}|\bdate +to),? +"
)
_EARLIER = re.compile(
    rf"(?:{_ENDS_AT.pattern}|\bbe )(?:the )?(?:date (?:that|which) is the )?(?:earl(?:ier|iest)"
    r"|first|sooner)\b"
)
_LATER = re.compile(
    r"\bthe (?:lat(?:er|est|ter)|last to|longer|greater)\b|whichever (?:is|occurs|comes) "
    r"(?:later|last|longer)"
)
_AN_OPTION = re.compile(r"(?:\(\w{1,3}\)|\b(?:of|or|and|occur):?),?\s+(?:on |upon )?")
_THE_DAY = re.compile(
    r"(?:the (?:date|day) (?:that is |which is |falling |occurring )?"
    r"|(?P<eve>the day (?:immediately )?(?:before|preceding|prior to) )"
    r"|the (?:end|expiration|expiry) of )?"
    r"(?:an? |the |its )?(?:(?:period|term) of )?"
)
_LASTS = re.compile(
    r"(?:\b(?:for|be|is|means?|last|lasts|have|has|continue|run|fixed at)|[:|]) +"
    r"(?:for )?(?:an? |the )?"
    r"(?:(?:initial|original|primary|fixed|minimum|total|full|entire|consecutive) )*"
    r"(?:(?:term|period|duration)(?: of time)? +(?:of )?)?$"
)
# What may stand before "for two years", if those are the term's.
_IN_FORCE = re.compile(
    r"(?:\b(?:force|effect(?:ive)?|continu\w+|remains?|valid|binding|operative|be|is|are|runs?"
    r"|lasts?|extends?|endure|subsist|apply|survive|"
    r"thereafter|initially|into|concluded|made|granted|and"
    r"|parties|term|terminated|date|hereof|herein|hereunder|above|below|agreement|contract)"
    r"|[\d,:)]) *$"
)
_BINDS = re.compile(
    r"\b(?:binding (?:up)?on|(?:force|effect) (?:with respect to|as to|between)|bind|govern)"
    r"(?: (?!and )[\w'’]+){1,5} $"
)
# In "until the work is done and for two years after", the years do not count from the start.
_AFTER_SOMETHING = re.compile(
    r"\b(?:until|(?:as|so) long as|during|while|throughout|(?:duration|life|term) of the)\b"
    r".*\b(?:and|plus|thereafter),? (?:\w+ ){0,6}$"
)
_LENGTH_FIRST = re.compile(
    r"[^.;]{0,60}?\b(?:for|being|i\.e\.,?) (?:an? (?:total|term|period) of )?"
    r"|,? ?\((?:an? (?:term|period) of )?|, (?:an? (?:total|term|period) of )?"
)
_COUNTED_FROM = re.compile(
    r"(?:\(s\))?(?:[ -](?:period|term))?(?:,? plus [a-z ]{3,40},)?[ ,]*"
    r"(?:(?:to |which (?:shall |will )?|and (?:shall |will )?)?"
    r"(?:commenc|beginn?|start|count|calculat|runn?|effective)(?:e|es|s|ed|ing)?"
    r"(?: +(?:on|upon|as of|from|with|at))?|(?:immediately )?(?:from and (?:after|including)|from"
    r"|after|following|of|as of|beyond|past|post|subsequent to)|(?:starting|beginning) with)[ -]+"
)
_THAT_DAY = re.compile(
    r"(?:such|that|said) (?:date|time)|its commencement|(?:the )?commencement(?! date| of (?!th))"
)
_NO_LIMIT = re.compile(
    r"[ ,]*(?:\(s\) )?(?:prior|before|in advance|['’]s? |notice|written|each|per )"
)
_ANNIVERSARY = re.compile(
    rf"\b(?:({'|'.join(ORDINALS)})|(\d\d?) ?(?:s ?t|n ?d|r ?d|t ?h))(?: \(\d\d? ?[a-z ]{{0,3}}\))?"
    r"(?:[ -](?:year|annual|yearly))? anniversary(?: date)?"
)
_SURE, _COUNTED, _START, _WEAK = 0.85, 0.7, 0.8, 0.8


class _Statement(NamedTuple):
    """Where a sentence speaks of the term. `weight` is lower if it speaks only of the duties."""

    start: int
    body: int
    end: int
    sentence_end: int
    weight: float


def find_duration(clause: Clause, dates: Sequence[Dated]) -> Iterator[Candidate | Lookup]:
    text = lowered(clause.text)
    if not any(map(text.__contains__, _STEMS)):
        return
    reader = None
    for statement in _statements(clause.text, text):
        reader = reader or _Reader(clause, text, dates)
        yield from reader.read(statement)
    for first, last in pairwise(dates):
        if _CALLED_THE_TERM.match(text, last.end) and runs_until(text, first, last):
            yield from _stated(clause, first, "effective_date", _START - 0.05)
            yield from _stated(clause, last, "end_date", _SURE - 0.05)
    if clause.amendment and (extension := _EXTENDS.search(text)):
        yield from _Reader(clause, text, dates).extension(extension)
    for cue in _TERMINATED.finditer(text) if clause.amendment else ():
        if dated := date_at(text, cue.end(), dates):
            yield from _stated(clause, dated, "end_date", 0.87)


def _stated(clause: Clause, dated: Dated, field: Field, confidence: float) -> Iterator[Candidate]:
    if dated.value:
        where, confidence = quoted_around(clause, dated.start, dated.end), round(confidence, 2)
        yield Candidate(**where, field=field, value=str(dated.value), confidence=confidence)


def _without_asides(text: str) -> str:
    return _ASIDE.sub(lambda aside: " " * len(aside[0]), text)


def _statements(written: str, text: str) -> Iterator[_Statement]:
    reached, sentence_end = 0, -2
    for subject in _SUBJECT.finditer(text):
        # "It" is the contract only straight after a sentence about the term.
        if (subject["it"] and subject.start() != sentence_end + 1) or _AN_OFFER.match(subject[0]):
            continue
        opens = _OPENS.search(text, max(subject.start() - 14, 0), subject.start())
        if not (opens or subject["grant"]) or _AND_LONGER.match(text, subject.end()):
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
        body = _without_asides(text[subject.end() : last])
        options = _EARLIER.search(body)
        # In "this Agreement and the licence shall begin", the subject is still ours.
        floor = 1 if body.startswith(" and ") else 0
        turn = _TURNS_AWAY.search(body, floor, options.start() if options else len(body))
        end = subject.end() + (turn.start() if turn else len(body))
        if _HINT.search(text, subject.start(), end):
            reached, sentence_end = end, last
            yield _Statement(
                subject.start(), subject.end(), end, last, _WEAK if subject["duties"] else 1
            )


def _is_conditional(lead: str) -> bool:
    """Tell "If the goods are late, this Agreement ends on…" and a recital of an older term."""
    return bool(
        re.search(
            r"(?:^|[.;:)] )(?:if(?! not)|in the event|should|upon|in case|where|whereas|thereafter"
            r"|with respect to|as to|for each)\b",
            lead,
        )
    )


class _Reader:
    """Reads one clause. A start that one sentence gives holds for the sentences after it."""

    def __init__(self, clause: Clause, text: str, dates: Sequence[Dated]) -> None:
        self._clause, self._dates, self._whole = clause, dates, text
        self._text = text
        self._lengths = find_lengths(clause)
        self._start = Start(0, term=START_OF_THE_TERM)

    def read(self, said: _Statement) -> Iterator[Candidate | Lookup]:
        whole = self._whole
        # Asides are blanked out, so that every offset stays the same.
        self._text = (
            whole[: said.body]
            + _without_asides(whole[said.body : said.sentence_end])
            + whole[said.sentence_end :]
        )
        if said.weight == 1:
            yield from [*self._delayed_start(said)] or self._starts(said)
        # "The later of" after the start leaves the end open.
        if _LATER.search(self._text, max(self._start.end + 5, said.body), said.end):
            return
        ends = [*self._stated_ends(said), *self._counted_ends(said)]
        ends = ends or [*self._length_in_the_subject(said)]
        if len(ends) == 1 or not _EARLIER.search(self._text, said.body, said.end):
            yield from ends

    def _delayed_start(self, said: _Statement) -> Iterator[Candidate | Lookup]:
        """Read "takes effect thirty days after signing"."""
        for length in (one for one in self._lengths if said.body <= one.start < said.end):
            cue = _BEGINS_LATER.search(self._text, said.body, length.start)
            if not cue or _ENDS_AT.search(self._text, said.body, length.start):
                continue
            if re.match(" (?:after|following) ", self._text[length.end : length.end + 11]):
                since = self._since(length)
                if length.business_days or not (since.day or since.term):
                    yield from self._start_on(Start(since.end), _START, 0.75)
                else:
                    yield from self._count(length, since, 0, 0.75, "effective_date")
                self._start = Start(since.end, term=EFFECTIVE_DATE)
                return

    def _starts(self, said: _Statement) -> Iterator[Candidate | Lookup]:
        text = self._text
        starts = [
            start_at(text, cue.end(), self._dates)
            for cue in _BEGINS.finditer(text, said.body - 1, said.end)
            if not _NO_START.match(text, cue.end())
            and not _ENDS_AT.search(text, said.body, cue.end())
            and (
                not cue[0].startswith("binding") or any(start_at(text, cue.end(), self._dates)[1:])
            )
        ]
        dated = [one for one in self._dates if said.body <= one.start < said.end]
        if not starts and dated[1:] and runs_until(text, dated[0], dated[1]):
            starts = [Start(dated[0].end, day=dated[0].value)]
        if not starts:
            if _AT_ONCE.search(text, said.body, said.end):
                self._start = Start(said.end, term=AGREEMENT_DATE)
                yield from self._start_on(self._start, _START, 0.75)
            elif dated and not _ENDS_AT.search(text, said.body, dated[0].start):
                self._start = Start(0)  # That day may be the start, so no other may stand in.
            return
        start = next((one for one in starts if one.day or one.term), starts[0])
        if re.match(r",? or [^.;]*whichever", text[start.end : said.end]):
            start = Start(start.end)
        self._start = start
        yield from self._start_on(start, _START, 0.75)

    def _start_on(
        self, start: Start, if_dated: float, if_named: float
    ) -> Iterator[Candidate | Lookup]:
        where = quoted_around(self._clause, start.end - 1, start.end)
        if start.day:
            value = start.day.isoformat()
            yield Candidate(**where, field="effective_date", value=value, confidence=if_dated)
        else:
            yield Lookup(**where, field="effective_date", term=start.term, confidence=if_named)

    def _ends_on(self, said: _Statement, at: int) -> re.Match[str] | None:
        """Match the words before `at`, if they say that the term ends on what follows."""
        text = self._text
        cues = list(_ENDS_AT.finditer(text, said.body, at))
        if options := _EARLIER.search(text, said.body, at):
            cues = list(_AN_OPTION.finditer(text, options.end(), at))
        days = (_THE_DAY.fullmatch(text, cue.end(), at) for cue in cues[-3:])
        return next(filter(None, days), None)

    def _lasts(self, said: _Statement, at: int) -> bool:
        """Tell whether the words before `at` say that the term lasts for what follows."""
        text = self._text
        cue = _LASTS.search(text, max(said.body - 1, at - 90), at)
        if not cue or _AFTER_SOMETHING.search(text, said.body, at):
            return False
        return (
            not cue[0].startswith("for")
            or not text[max(said.body, self._start.end) : cue.start()].strip()
            or bool(_IN_FORCE.search(text, max(cue.start() - 220, 0), cue.start()))
            or bool(_BINDS.search(text, said.body, cue.start()))
        )

    def _stated_ends(self, said: _Statement) -> Iterator[Candidate | Lookup]:
        text, before = self._text, None
        for dated in (one for one in self._dates if said.body <= one.start < said.end):
            cues = (
                _AN_OPTION if _EARLIER.search(text, said.body, dated.start) else _ENDS_AT
            ).finditer(text, said.body, dated.start)
            ends = any(date_at(text, cue.end(), [dated]) for cue in cues)
            runs = before and before.end == self._start.end and runs_until(text, before, dated)
            if (
                dated.value
                and dated.end != self._start.end
                and (ends or runs)
                and text[dated.start] != " "
                and not _ON_A_CONDITION.match(text, dated.end)
            ):
                yield from _stated(self._clause, dated, "end_date", _SURE * said.weight)
                yield from self._length_beside(dated)
            before = dated

    def _length_beside(self, dated: Dated) -> Iterator[Candidate | Lookup]:
        """In "from 1 May to 30 April (two years)", the length is a second reading of the end."""
        for length in self._lengths:
            if (
                0 < length.start - dated.end < 30
                and _LENGTH_FIRST.fullmatch(self._whole, dated.end, length.start)
                and self._whole[length.end : length.end + 1] in ").,"
            ):
                yield from self._count(length, self._start, -1, _COUNTED)

    def _length_in_the_subject(self, said: _Statement) -> Iterator[Candidate | Lookup]:
        """Read "the one-year term begins on 1 May"."""
        for length in self._lengths:
            if said.start <= length.start < said.body < self._start.end:
                yield from self._count(length, self._start, -1, _COUNTED * said.weight)

    def _counted_ends(self, said: _Statement) -> Iterator[Candidate | Lookup]:
        text = self._text
        anniversaries = [
            Length(*match.span(), 12 * (ORDINALS.get(match[1]) or int(match[2])), 0)
            for match in _ANNIVERSARY.finditer(text, said.body, said.end)
        ]
        for length in sorted([*anniversaries, *self._lengths]):
            if not said.body <= length.start < said.end or text[length.start] == " ":
                continue
            if suffix := re.match(r"[ -]anniversary(?: date)?", text[length.end : length.end + 20]):
                length = length._replace(end=length.end + suffix.end())
            ends = self._ends_on(said, length.start)
            lasts = not ends and self._lasts(said, length.start)
            if (ends or lasts) and not _NO_LIMIT.match(text, length.end):
                since = self._since(length)
                # A term that lasts a year includes its first day, and ends before the anniversary.
                days = 0 if ends and not ends["eve"] else -1
                yield from self._count(length, since, days, _COUNTED * said.weight)
                named = since.end > length.end and since.term != EFFECTIVE_DATE
                if lasts and named and said.weight == 1 and self._start.end < said.body:
                    yield from self._start_on(since, 0.6, 0.6)
                if not _EARLIER.search(text, said.body, said.end):
                    return

    def _since(self, length: Length) -> Start:
        text = self._text
        since = _COUNTED_FROM.match(text, length.end)
        if not since and "survive for" in text[max(length.start - 40, 0) : length.start]:
            return Start(length.end)  # It survives the end, whenever that is.
        if not since or _THAT_DAY.match(text, since.end()):
            return self._start._replace(end=length.end)
        if itself := re.match(_THIS, text[since.end() : since.end() + 80]):
            owns = text.startswith(
                ("'s", "’s", " is", " ends", " term", " exp"), since.end() + itself.end()
            )
            return Start(since.end() + itself.end(), term="" if owns else AGREEMENT_DATE)
        return start_at(text, since.end(), self._dates)

    def _count(
        self, length: Length, since: Start, days: int, confidence: float, field: Field = "end_date"
    ) -> Iterator[Candidate | Lookup]:
        where = quoted_around(self._clause, length.start, max(since.end, length.end))
        confidence, days = round(confidence, 2), length.days + days
        if since.day:
            value = shifted(since.day, length.months, days).isoformat()
            yield Candidate(**where, field=field, value=value, how="counted", confidence=confidence)
        elif since.term:
            yield Lookup(
                **where,
                field=field,
                term=since.term,
                months=length.months,
                days=days,
                confidence=confidence,
            )

    def extension(self, extends: re.Match[str]) -> Iterator[Candidate | Lookup]:
        """Read an amendment's "the term is extended to 31 March 2027", or "by twelve months"."""
        text = self._text
        first, last = sentence_at(self._clause.text, *extends.span())
        subject = _SUBJECT.search(text, first, extends.end())
        if not subject or re.search(
            rf"\b(?:{MAY}|if|automatic\w+|successive|option)\b", text[first:last]
        ):
            return
        if not (
            _OPENS.search(text, first, subject.start())
            or subject.start() in (first, *range(*extends.span()))
        ):
            return
        for dated in reversed([one for one in self._dates if extends.end() <= one.start < last]):
            cues = re.finditer(rf"{_ENDS_AT.pattern}|\bto +", text[: dated.start][-80:])
            floor = max(dated.start - 80, 0)
            if dated.value and any(date_at(text, floor + cue.end(), [dated]) for cue in cues):
                yield from _stated(self._clause, dated, "end_date", _SURE + 0.02)
                return
        for length in (one for one in self._lengths if extends.end() <= one.start < last):
            since = self._since(length)
            if since.day and not re.match(r"[ ,]*from", text[length.end : length.end + 7]):
                yield from self._count(length, since, -1, _COUNTED)
            else:
                yield from self._count(length, Start(length.end, term=END_DATE), 0, _COUNTED)
            return
