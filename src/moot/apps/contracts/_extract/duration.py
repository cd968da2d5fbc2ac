"""When an English contract's term starts and ends."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from moot.apps.contracts._extract.dates import MAY, ORDINALS, Dated, find_dates, runs_until, shifted
from moot.apps.contracts._extract.lengths import Length, find_lengths
from moot.apps.contracts._extract.sentences import lowered, quoted_around, sentence_at
from moot.apps.contracts._extract.starts import Start, date_at, start_at
from moot.apps.contracts._extract.statements import (
    EARLIER,
    ENDS_AT,
    OPENS,
    SUBJECT,
    THIS,
    Statement,
    may_speak_of_the_term,
    statements,
    without_asides,
)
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

_ON_A_CONDITION = re.compile(r",? (?:only )?(?:if(?! not)|in the event|should)\b")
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
    r"|(?:\b(?:be|is|runs?|extend|valid|period|term|means|continue|appl(?:y|ies))|:) +from +"
    r"|\bis +(?=the effective date)"
)
_BEGINS_LATER = re.compile(
    r"\b(?:effective|takes? effect|into (?:force|effect)|commences?|begins?|starts?) "
    r"(?:on the (?:date|day) (?:that is|which is|falling) )?$"
)
# What may open the sentence, as in "With effect from 1 May, this Agreement runs for a year".
_LEADS = re.compile(
    r"(?:^|(?<=[.:)] ))(?:(?P<starts>with effect from|(?:effective|commencing|beginning|starting)"
    r"(?: (?:as of|on|upon|from))?|upon|(?:as )?from)|after|following|once|when) "
)
_CALLED_THE_TERM = re.compile(
    r""",? \((?:the )?["“](?:(?:initial |contract |lease )?term"""
    r"""|(?:contract|service|lease|rental|employment) period)["”]\)"""
)
_END_OF_A_MONTH = re.compile(
    r"the (?:end|last day) of (?:(?:the )?(?:calendar )?(?:year )?|(?P<month>[a-z]{3,9}),? )"
    r"(?P<year>(?:19|20)\d\d)(?=[.,;]|$| unless| and)"
)
_AT_ONCE = re.compile(r"\b(?:effective|takes? effect|into (?:force|effect)) immediately(?:\.| and)")
_TAKES_EFFECT = re.compile(r"\b(?:effective|takes? effect|into (?:force|effect))\b")
_NO_START = re.compile(
    r"(?:the )?(?:part(?:y|ies)|each|both|all|any|and|its|their|respect|regard|accordance)\b"
    r"(?![^.]{0,25}(?:sign|execut))"
)
_EXTENDED = (
    r"\b(?:is|are|shall be|will be|be) (?:hereby )?(?:further )?(?:extended|renewed|prolonged)\b"
)
_EXTENDS = re.compile(
    rf"{_EXTENDED}|\b(?:hereby|agree to|wish to) (?:extends?|renews?|prolongs?) "
    rf"(?:the (?:\w+ )?term(?: of {THIS})?|{THIS})"
)
_TERMINATED = re.compile(
    r"\b(?:the (?:\w+ )?(?:agreement|contract|lease) (?:is|shall be) (?:hereby )?terminated"
    r"|hereby terminate the (?:\w+ )?(?:agreement|contract|lease)),? "
    r"(?:with effect from|effective(?: as of| on)?|as of|on) "
)
_OPEN_ENDED = re.compile(
    r"\b(?:indefinite(?:ly)?|perpetu\w+|until (?:it is )?terminated"
    r"|until (?:the )?(?:completion|further notice))\b"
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
    r"(?:(?:initial|original|primary|fixed|minimum|total|full|entire|consecutive|definite) )*"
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
    r"|after|following|of|as of|beyond|past|post|subsequent to|once|when)"
    r"|(?:starting|beginning) with)[ -]+"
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
_SURE, _COUNTED, _START = 0.85, 0.7, 0.8


def find_duration(clause: Clause, dates: Sequence[Dated]) -> Iterator[Candidate | Lookup]:
    text = lowered(clause.text)
    if not may_speak_of_the_term(text):
        return
    reader = None
    for statement in statements(clause.text, text):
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


class _Reader:
    """Reads one clause. A start that one sentence gives holds for the sentences after it."""

    def __init__(self, clause: Clause, text: str, dates: Sequence[Dated]) -> None:
        self._clause, self._dates, self._whole = clause, dates, text
        self._text = text
        self._lengths = find_lengths(clause)
        self._start = Start(0, term=START_OF_THE_TERM)

    def read(self, said: Statement) -> Iterator[Candidate | Lookup]:
        whole = self._whole
        # Asides are blanked out, so that every offset stays the same.
        self._text = (
            whole[: said.body]
            + without_asides(whole[said.body : said.sentence_end])
            + whole[said.sentence_end :]
        )
        yield from self._leading_start(said)
        if said.weight == 1:
            yield from [*self._delayed_start(said)] or self._starts(said)
        # "The later of" after the start leaves the end open.
        if _LATER.search(self._text, max(self._start.end + 5, said.body), said.end):
            return
        ends = [*self._stated_ends(said), *self._counted_ends(said), *self._month_ends(said)]
        ends = ends or [*self._length_in_the_subject(said)]
        if not ends and said.weight == 1:
            yield from self._open_end(said)
        if len(ends) == 1 or not EARLIER.search(self._text, said.body, said.end):
            yield from ends

    def _open_end(self, said: Statement) -> Iterator[Lookup]:
        """An amendment may take the end date away, and give no other."""
        values: list[Dated | Length] = [*self._dates, *self._lengths]
        dated = any(said.body <= one.start < said.end for one in values)
        cue = _OPEN_ENDED.search(self._text, said.body, said.end)
        own = self._clause.amendment and not self._clause.conformed
        if own and cue and not dated and "thereafter" not in self._text[: cue.start()]:
            where = quoted_around(self._clause, *cue.span())
            yield Lookup(**where, field="end_date", term="", confidence=_COUNTED)

    def _leading_start(self, said: Statement) -> Iterator[Candidate | Lookup]:
        """Read a start before the subject. After "Once it is built," no other may stand in."""
        text = self._text
        lead = _LEADS.search(text[said.sentence_start : said.start])
        if not lead or not text.endswith(", ", 0, said.start):
            return
        start = start_at(text, said.sentence_start + lead.end(), self._dates)
        self._start = start
        lasts = any(said.body <= one.start < said.end for one in self._lengths)
        begins = lasts or _TAKES_EFFECT.search(text, said.body, said.end)
        if lead["starts"] and begins and said.weight == 1 and (start.day or start.term):
            yield from self._start_on(start, _START - 0.05, 0.7)

    def _delayed_start(self, said: Statement) -> Iterator[Candidate | Lookup]:
        """Read "takes effect thirty days after signing"."""
        for length in (one for one in self._lengths if said.body <= one.start < said.end):
            cue = _BEGINS_LATER.search(self._text, said.body, length.start)
            if not cue or ENDS_AT.search(self._text, said.body, length.start):
                continue
            if re.match(" (?:after|following) ", self._text[length.end : length.end + 11]):
                since = self._since(length)
                if length.business_days or not (since.day or since.term):
                    yield from self._start_on(Start(since.end), _START, 0.75)
                else:
                    yield from self._count(length, since, 0, 0.75, "effective_date")
                self._start = Start(since.end, term=EFFECTIVE_DATE)
                return

    def _starts(self, said: Statement) -> Iterator[Candidate | Lookup]:
        text = self._text
        end = said.end + len("when ") if text.startswith("when ", said.end) else said.end
        starts = [
            start_at(text, cue.end(), self._dates)
            for cue in _BEGINS.finditer(text, said.body - 1, end)
            if not _NO_START.match(text, cue.end())
            and not ENDS_AT.search(text, said.body, cue.end())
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
            elif dated and not ENDS_AT.search(text, said.body, dated[0].start):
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

    def _ends_on(self, said: Statement, at: int) -> re.Match[str] | None:
        """Match the words before `at`, if they say that the term ends on what follows."""
        text = self._text
        cues = list(ENDS_AT.finditer(text, said.body, at))
        if options := EARLIER.search(text, said.body, at):
            cues = list(_AN_OPTION.finditer(text, options.end(), at))
        days = (_THE_DAY.fullmatch(text, cue.end(), at) for cue in cues[-3:])
        return next(filter(None, days), None)

    def _lasts(self, said: Statement, at: int) -> bool:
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

    def _stated_ends(self, said: Statement) -> Iterator[Candidate | Lookup]:
        text, before = self._text, None
        for dated in (one for one in self._dates if said.body <= one.start < said.end):
            cues = (
                _AN_OPTION if EARLIER.search(text, said.body, dated.start) else ENDS_AT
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

    def _month_ends(self, said: Statement) -> Iterator[Candidate]:
        """Read "until the end of June 2026", and "of 2026"."""
        for cue in ENDS_AT.finditer(self._text, said.body, said.end):
            if named := _END_OF_A_MONTH.match(self._text, cue.end(), said.end):
                for first in find_dates(
                    f"1 {(named['month'] or 'december').title()} {named['year']}"
                ):
                    if first.value:
                        where, day = (
                            quoted_around(self._clause, *named.span()),
                            shifted(first.value, 1, -1),
                        )
                        yield Candidate(
                            **where,
                            field="end_date",
                            value=str(day),
                            confidence=_COUNTED * said.weight,
                        )

    def _length_beside(self, dated: Dated) -> Iterator[Candidate | Lookup]:
        """In "from 1 May to 30 April (two years)", the length is a second reading of the end."""
        for length in self._lengths:
            if (
                0 < length.start - dated.end < 30
                and _LENGTH_FIRST.fullmatch(self._whole, dated.end, length.start)
                and self._whole[length.end : length.end + 1] in ").,"
            ):
                yield from self._count(length, self._start, -1, _COUNTED)

    def _length_in_the_subject(self, said: Statement) -> Iterator[Candidate | Lookup]:
        """Read "the one-year term begins on 1 May"."""
        for length in self._lengths:
            if said.start <= length.start < said.body < self._start.end:
                yield from self._count(length, self._start, -1, _COUNTED * said.weight)

    def _counted_ends(self, said: Statement) -> Iterator[Candidate | Lookup]:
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
                if not EARLIER.search(text, said.body, said.end):
                    return

    def _since(self, length: Length) -> Start:
        text = self._text
        since = _COUNTED_FROM.match(text, length.end)
        if not since and "survive for" in text[max(length.start - 40, 0) : length.start]:
            return Start(length.end)  # It survives the end, whenever that is.
        if not since or _THAT_DAY.match(text, since.end()):
            return self._start._replace(end=length.end)
        if itself := re.match(THIS, text[since.end() : since.end() + 80]):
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
        subject = SUBJECT.search(text, first, extends.end())
        if not subject or re.search(
            rf"\b(?:{MAY}|if|automatic\w+|successive|option)\b", text[first:last]
        ):
            return
        if not (
            OPENS.search(text, first, subject.start())
            or subject.start() in (first, *range(*extends.span()))
        ):
            return
        for dated in reversed([one for one in self._dates if extends.end() <= one.start < last]):
            cues = re.finditer(rf"{ENDS_AT.pattern}|\bto +", text[: dated.start][-80:])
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
        if cue := _OPEN_ENDED.search(text, extends.end(), last):
            where = quoted_around(self._clause, *cue.span())
            yield Lookup(**where, field="end_date", term="", confidence=_COUNTED)
