"""How a contract renews, and how long before its end notice must be given."""

import re
from collections.abc import Iterator, Sequence

from moot.apps.contracts._extract.dates import MAY, find_dates
from moot.apps.contracts._extract.lengths import Length, find_lengths
from moot.apps.contracts._extract.sentences import lowered, sentence_at
from moot.apps.contracts._facts import Clause, Notice, Renewal, place

_ABOUT_RENEWAL = re.compile(
    r"renew|\bexten(?:d|sion)|prolong|successive|(?:year|month)[ -]to[ -](?:year|month)"
    r"|end of the (?:initial |then.current )?term|expir\w+ of the then.current term"
    r"|\brolls? over|续[签约期租展延]|顺延|延[长续展]"
)
_THE_TERM = re.compile(
    r"\b(?:agreement|contract|term|lease|it|thereafter|employment|option to (?:extend|renew))\b"
    r"|合同|协议|期满|到期|届满|租期"
)
_ANOTHER_THING = re.compile(
    r"insur|polic(?:y|ies)|letters? of credit|warranty|registration|permits?\b|patent|force majeure"
    r"|\bcure\b|保险|保函|不可抗力|工期|质保|保修|交[货付]"
)
_AUTOMATIC = re.compile(
    r"automatic(?:ally)?,? (?:be |and \w+ )?(?:renew|exten|continu|roll)|auto-? ?renew"
    r"|(?:renew|extend|prolong|continu)\w*,? (?:\w+ ){0,2}automatically"
    r"|tacitly (?:renew|extend|prolong)|tacit renewal"
    r"|(?<=, )(?:it|this \w+|the term) (?:is|shall|will) (?:be )?(?:renew|extend)(?:ed)? "
    r"(?:for|by)\b"
    r"(?![^.;]*\b(?:agree|consent|option|request))"
    r"|\b(?:shall|will) (?:thereafter |then )?(?:be (?:deemed (?:to be )?)?)?(?:renew|extend)"
    r"(?:ed)? "
    r"(?:thereafter |annually |each year )?(?:for|from|on)\b(?=[^.;]*\b(?:unless|until|successive))"
    r"|\b(?:(?:shall|will) roll|rolls) over\b"
    r"|\brenewal(?: term| period)?(?=(?::| \|)[^\n]{0,30}\bautomatic)"
    r"|\brenews\b|\b(?:continue|remain)\w* [^.;]{0,50}?(?=for successive|from (?:year|month)[ -]to"
    r"|on a (?:year|month)[ -]to)"
    r"|自动(?:续|顺延|延)|视为[^，。；]{0,8}(?:续[签约期租]|顺延)"
)
_IF_ASKED = re.compile("it |this |the term ")
_BY_DEFAULT = re.compile(r"\bunless\b|\bif (?:neither|no)\b|\bin the absence of\b")
_DENIED = re.compile(
    r"\b(?:not|no|never)\b(?! less| later| more| earlier| fewer)[^,.;]{0,16}$|不[再会得]?$"
)
_OPTIONAL = re.compile(
    rf"\b(?:{MAY}|option|right|elect|choose|wish\w*|desires?|renewable)\b[^.;]{{0,120}}?\b"
    r"(?:renew|extend)"
    r"|(?:[可需要有如若拟欲]|优先)[^。；]{0,12}续[签约期租展]"
)
_PERIODIC = re.compile(
    r"(year)[ -]to[ -]year|month[ -]to[ -]month|\b(annual)(?:ly)?\b|(yearly|逐年)|monthly"
)
_REPEATS = re.compile(
    r"successive|consecutive|\beach\b|\b(?:terms|periods)\b(?! and cond| of this| set| herein)"
    r"|[ -]to[ -](?:year|month)"
    r"|annual|yearly|每次|逐年|[以依]此类推|次数不限|不限次数|以后亦同"
)
_COUNT = re.compile(
    r"\b(?:(one|two|three|four|five)|(?<!\()(\d))(?: \(\d\))? "
    r"(?:(?:additional|successive|consecutive|further"
    r"|renewal|more),? )+(?!years?|months?)"
)
_OF_ANOTHER_MATTER = re.compile(
    r"(?:noti\w+|inform\w*) (?:\w+ ){0,2}of (?:any |a |the |such )?(?:\w+ )?"
    r"(?:price|fee|rate|increase|change)"
)
_NOTICE = re.compile(
    r"noti[cf]|\belect|\bobject|inform|in writing|terminat|cancel|通知|提出|告知|异议|申请"
)
_BEFORE_THE_END = re.compile(
    r"(?:\(s\))?['’]?s?,? (?:[\w-]+ ){0,12}?(?:prior to|before|in advance of|preceding|ahead of) "
    r"(?:the |its |any |each |such |an? )?(?:[\w-]+ ){0,3}?"
    r"(?:end|expir|anniversary|renewal|last day|conclusion|close|termination date"
    r"|(?:commencement|start|beginning) of [\w ]{0,20}(?:renewal|term|period))"
)
_BEFOREHAND = re.compile(r"(?:\(s\))? (?:beforehand|in advance(?! of)|earlier|before(?=[.,;]))")
_OF_NOTICE = re.compile(r"['’]?s?['’]? (?:(?:prior|advance|written|of) )*notice")
_NOTICE_OF = re.compile(r"notice (?:period )?of (?:at least |not less than )?$")
_ZH_BEFORE = re.compile(
    r"(?:(?:期满|到期|届满|终止|结束)(?:之?日)?之?前(?:至少|的)?|提前(?:至少)?)$"
)
_ZH_AFTER_END = re.compile(r"(?:期满|到期|届满)(?:之?日)?的?$")
_EARLIEST = re.compile(
    r"(?:\b(?:not?|nor) (?:more|earlier|sooner|greater) than|\bwithin(?: the)?|at most|between) $"
)
_BY_A_DATE = re.compile(r"(?:on or before|no later than|not later than|\bby|before|prior to) $")
_NUMBERS = {"one": 1, "two": 2, "three": 3, "four": 4, "five": 5}


def find_renewal(clause: Clause) -> Iterator[Renewal | Notice]:
    text = lowered(clause.text)
    spans = {sentence_at(clause.text, *cue.span()) for cue in _ABOUT_RENEWAL.finditer(text)}
    spans = {
        span
        for span in spans
        if _THE_TERM.search(text, *span) and not _ANOTHER_THING.search(text, *span)
    }
    lengths = find_lengths(clause) if spans else []
    renews = False
    for first, last in sorted(spans):
        inside = [one for one in lengths if first <= one.start < last]
        automatic = _AUTOMATIC.search(text, first, last)
        # "If the Tenant gives notice, the term shall be extended" is an option.
        asked = (
            automatic and text.endswith(", ", 0, automatic.start()) and "auto" not in automatic[0]
        )
        if automatic and (
            _DENIED.search(text, first, automatic.start())
            or (
                asked
                and _IF_ASKED.match(automatic[0])
                and not _BY_DEFAULT.search(text, first, last)
            )
        ):
            automatic = None
        notices = [one for one in inside if _is_notice(text, one, first, last, bool(automatic))]
        if cue := automatic or _OPTIONAL.search(text, first, last):
            periods = [one for one in inside if one not in notices and one.start >= cue.start()]
            if automatic or periods or notices:
                renews = True
                yield _renewal(clause, text, (first, last), cue.start(), periods, bool(automatic))
        # The notice may be in the next sentence, which need not speak of renewal again.
        after = (
            sentence_at(clause.text, last + 2, last + 2)
            if renews and last + 2 < len(text)
            else None
        )
        if after and after not in spans:
            notices += [
                one
                for one in lengths
                if after[0] <= one.start < after[1] and _is_notice(text, one, *after, False)
            ]
        for length in notices:
            yield _notice(clause, text, length, notices)
        if renews and not notices and _NOTICE.search(text, first, last):
            for dated in (
                one for one in find_dates(text) if first <= one.start < last and one.value
            ):
                if _BY_A_DATE.search(text, first, dated.start):
                    yield Notice(**place(clause, first, last), day=dated.value)


def _is_notice(text: str, length: Length, first: int, last: int, automatic: bool) -> bool:
    if not _NOTICE.search(text, first, last) or _OF_ANOTHER_MATTER.search(
        text, first, length.start
    ):
        return False
    if _ZH_BEFORE.search(text, first, length.start):
        return True
    if _ZH_AFTER_END.search(text, first, length.start) and text.startswith(
        ("前", "之前", "以前"), length.end
    ):
        return True
    if automatic and _BEFOREHAND.match(text, length.end) and "at any time" not in text[first:last]:
        return True
    before_the_end = _BEFORE_THE_END.match(text, length.end, last)
    if before_the_end and not re.search(
        r"\b(?:unless|terms?|periods?|each|provided|by|upon)\b",
        before_the_end[0].split("prior to")[0].split("before")[0],
    ):
        return True
    bare = _OF_NOTICE.match(text, length.end) or _NOTICE_OF.search(text, first, length.start)
    at_any_time = "at any time" in text[first:last]
    return bool(
        bare and not at_any_time and (automatic or re.search("renew|end of the", text[first:last]))
    )


def _renewal(
    clause: Clause,
    text: str,
    span: tuple[int, int],
    cue: int,
    periods: list[Length],
    automatic: bool,
) -> Renewal:
    proviso = re.search(r"\b(?:unless|provided|until)\b", text[cue : span[1]])
    end = cue + proviso.start() if proviso else span[1]
    period = next((one for one in periods if one.start < end), None)
    months, days = (period.months, period.days) if period else (0, 0)
    if not period and (periodic := _PERIODIC.search(text, cue, end)):
        months = 12 if periodic.lastindex else 1
    count = _COUNT.search(text, cue, end)
    times = (_NUMBERS.get(count[1]) or int(count[2])) if count else None
    if not count and not _REPEATS.search(text, span[0] if cue < span[0] + 30 else cue, end):
        times = 1
    return Renewal(
        **place(clause, *span), automatic=automatic, months=months, days=days, times=times
    )


def _notice(clause: Clause, text: str, length: Length, others: Sequence[Length]) -> Notice:
    def size(one: Length) -> int:
        return one.months * 30 + one.days

    limit = _EARLIEST.search(text, max(length.start - 30, 0), length.start)
    # "Between 90 and 60 days before" opens with the longer, whichever is written first.
    opens = bool(limit) and size(length) == max(map(size, others))
    # Alone, "within 60 days of the end" is often meant as a deadline, so the early day is kept.
    opens = opens and len(others) > 1
    return Notice(
        **place(clause, *sentence_at(clause.text, length.start, length.end)),
        months=length.months,
        days=length.days,
        business_days=length.business_days,
        earliest=opens,
    )
