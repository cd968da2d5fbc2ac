"""Which of a contract's dates it was made on, starts on and ends on."""

import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from itertools import takewhile

from moot._text.content import has_han
from moot.apps.contracts._extract.dates import Dated, dates_in
from moot.apps.contracts._extract.duration import find_duration
from moot.apps.contracts._extract.duration_zh import find_chinese_duration
from moot.apps.contracts._extract.papers import PAPER, of_another_paper
from moot.apps.contracts._extract.sentences import opening, quoted_around, sentence_at
from moot.apps.contracts._extract.terms import term_name
from moot.apps.contracts._facts import Candidate, Clause, Field, How, Lookup, Recited

_THIS = re.compile(
    rf"(?i)\bthis [^.;]{{0,90}}?{PAPER}|^[^a-z]{{0,80}}{PAPER}|\b(?:between|among)\b"
)
_LEAD = (
    r"[,:]? ?(?:(?:on|as of|as at|as from|from|this|the|and|with effect|in all respects"
    r"|for all purposes),?:? )*_*$"
)
_MADE = re.compile(
    rf"(?i)\b(?:made|entered(?: into)?|dated|executed|signed|concluded|date|as of|on this){_LEAD}"
)
_EFFECTIVE = re.compile(rf"(?i)\b(?:effective(?: date)?|with effect|takes? effect){_LEAD}")
_A_THING_IN_EFFECT = re.compile(
    rf"\b(?:list|prices?|rates?|fees?|tariff|policy|terms and conditions) effective{_LEAD}"
)
_THIS_IS_MADE = re.compile(
    rf"(?i)\bthis (?:\w+ ){{0,3}}{PAPER} is (?:made|entered into|dated)(?: and effective)?{_LEAD}"
)
_ANOTHER_DATE = re.compile(
    r"(?i)\b(?:end|expiry|expiration|termination|renewal|delivery|due|payment|maturity|birth|start"
    r"|commencement|completion|closing|quot\w+|invoice|revision|print|filing) date(?::| \|) $"
    r"|\b(?:until|through|before|by|expires?(?: on)?|ending(?: on)?|ended|since|revised"
    r"|updated|(?:originally|first) (?:dated|made|entered into|effective)(?: as of| on)?):? $"
    r"|(?:出生|交[货付]|[开竣完]工|付款|报价|到期|截止|成立|入职|开始|结束|起始)(?:日期|时间)[：:]$"
)
_PLACE_AND_DAY = re.compile(r"(?:(?:In|At) )?[A-Z][a-z]+(?: [A-Z][a-z]+)?, on (?:the )?")
_AGREE = re.compile(r", .*\bagreed? as follows")
_SIGNATURE = re.compile(r"/s/|\bBy ?:|\n(?i:signed (?:by|for))\b")
_RECITALS = re.compile(r"(?im)\bwhereas\b|^(?:recitals?|background|w ?i ?t ?n ?e ?s ?s ?e ?t ?h)\b")
_SIGNED = re.compile(
    r"(?i)(?:\bdated?|date of (?:sign|execut)\w+|(?:sign|execut)\w+ (?:date|on)"
    rf"|in witness [^.]{{0,200}}|executed [^.]{{0,60}}|/s/ [^\n]{{0,40}}){_LEAD}|日期[：:]$"
    rf"|(?:^|\n)(?:[\w/ ]{{3,25}}, )?$|\n\d{{4}}年\d\d?月\d\d?日[ |]*$"
    r"|[签盖][字章名][）)][^\n]{0,30}(?<![自至从到于])$"
)
_ZH_MADE = re.compile(
    r"(?:(?:签[订署约字]|订立|立约)(?:日期|时间|日)[：:为是 |]*|本(?:合同|协议)[^。，]{0,120}于)$"
)
_ZH_DOES = re.compile(r"[^。；，]{0,30}(?:签[订署]|订立|达成)")
_ZH_LAST_LINE = re.compile(r"\n(?:\w{4}年\w{1,2}月\w{1,3}日[ |]*){1,2}$")
_AS_OF_A_TERM = re.compile(
    r"(?:made|entered into|dated)(?: and effective)? (?:as of|on) the ((?:[A-Z]\w+ )+Date)"
)


def find_key_dates(
    clauses: Sequence[Clause], dates: Mapping[int, Sequence[Dated]]
) -> Iterator[Candidate | Lookup]:
    yield from _from_preamble(clauses, dates)
    yield from _from_the_body(clauses, dates)
    yield from _from_signatures(clauses, dates)
    yield from find_starts_and_ends(clauses, dates)


def date_made(clauses: Sequence[Clause]) -> date | None:
    """Give the day on which an amendment was made, by which it takes its turn."""
    dates = dates_in(clauses)
    found = [
        (one.confidence, one.value)
        for one in (*_from_preamble(clauses, dates), *_from_signatures(clauses, dates))
        if isinstance(one, Candidate)
    ]
    return date.fromisoformat(max(found)[1]) if found else None


def find_recited(
    clauses: Sequence[Clause], dates: Mapping[int, Sequence[Dated]]
) -> Iterator[Recited]:
    """Give the dates of the earlier documents that an amendment's opening names."""
    for clause in takewhile(lambda clause: not clause.number, clauses):
        for dated in dates[clause.index]:
            dating = re.search(
                r"(?i)\b(?:dated|made|entered|effective|as of|of|on)\b[^.]{0,30}$|于$",
                clause.text[: dated.start][-60:],
            )
            if dated.value and dating and of_another_paper(clause.text, dated.start, dated.end):
                yield Recited(**quoted_around(clause, dated.start, dated.end), day=dated.value)


def find_starts_and_ends(
    clauses: Sequence[Clause], dates: Mapping[int, Sequence[Dated]]
) -> Iterator[Candidate | Lookup]:
    for clause in clauses:
        found = [*find_duration(clause, dates[clause.index])]
        if has_han(clause.text):
            found += find_chinese_duration(clause, dates[clause.index])
        for fact in found:
            weight = 0.6 if clause.part else 1
            yield fact.model_copy(update={"confidence": round(fact.confidence * weight, 2)})


def _candidate(
    clause: Clause, dated: Dated, field: Field, confidence: float, how: How = "stated"
) -> Iterator[Candidate]:
    if dated.value:
        where, value = quoted_around(clause, dated.start, dated.end), dated.value.isoformat()
        yield Candidate(**where, field=field, value=value, how=how, confidence=confidence)


def _from_preamble(
    clauses: Sequence[Clause], dates: Mapping[int, Sequence[Dated]]
) -> Iterator[Candidate | Lookup]:
    read = 0  # characters of prose so far: a cover and a list of contents have none
    for clause in opening(clauses):
        text = clause.text
        recitals = _RECITALS.search(text)
        for dated in dates[clause.index]:
            if recitals and dated.start > recitals.start():
                break
            if _SIGNATURE.search(text, 0, dated.start):
                return
            first, last = sentence_at(text, dated.start, dated.end)
            before = text[first : dated.start]
            if _ANOTHER_DATE.search(before[-40:]) or of_another_paper(text, dated.start, dated.end):
                continue
            agree = before == "On " and _AGREE.match(text, dated.end, last)
            sure = bool(agree or _THIS.search(text, first, last))
            alone = last - first < dated.end - dated.start + 12
            if not sure and dated.start - first > 250:
                continue
            if re.match(r",? or [^.;]*whichever", text[dated.end : last]):
                continue
            if _EFFECTIVE.search(before) and (not clause.number or _is_ours(before)):
                yield from _candidate(clause, dated, "effective_date", 0.88 if sure else 0.6)
                made = re.search(r"(?i)\b(?:made|entered|dated|executed)\b", before)
                yield from _candidate(clause, dated, "agreement_date", 0.7 if made else 0.45)
            elif _MADE.search(before) or _made_in_chinese(before, text[dated.end :]):
                confidence = 0.72 if clause.number else 0.9 if sure else 0.75
                yield from _candidate(clause, dated, "agreement_date", confidence)
                if re.search(r"(?i)\bas (?:of|at) (?:the |this )?$", before):
                    yield from _candidate(clause, dated, "effective_date", 0.5, "implied")
            elif not clause.number and (sure or alone or _PLACE_AND_DAY.fullmatch(before)):
                yield from _candidate(clause, dated, "agreement_date", 0.55)
        if match := _AS_OF_A_TERM.search(text):
            where = quoted_around(clause, *match.span())
            yield Lookup(**where, field="agreement_date", term=term_name(match[1]), confidence=0.8)
        read += sum(len(line) for line in text.split("\n") if len(line) > 200 and ".." not in line)
        if recitals or read > 1_500:
            return


def _from_the_body(
    clauses: Sequence[Clause], dates: Mapping[int, Sequence[Dated]]
) -> Iterator[Candidate]:
    """A numbered clause may say when the contract is made, where the preamble does not."""
    for clause in (one for one in clauses if one.number and not one.part):
        for dated in dates[clause.index]:
            if _THIS_IS_MADE.search(clause.text, max(dated.start - 120, 0), dated.start):
                yield from _candidate(clause, dated, "agreement_date", 0.58)


def _is_ours(before: str) -> bool:
    """In a numbered clause, a price or a resignation may be what takes effect."""
    if _A_THING_IN_EFFECT.search(before):
        return False
    return bool(
        re.search(rf"(?i)(?:^|, )(?:this|the) (?:[\w-]+ ){{0,4}}{PAPER}\b|^effective date", before)
    )


def _made_in_chinese(before: str, after: str) -> bool:
    made = _ZH_MADE.search(before)
    return bool(made and (not made[0].endswith("于") or _ZH_DOES.match(after)))


def _from_signatures(
    clauses: Sequence[Clause], dates: Mapping[int, Sequence[Dated]]
) -> Iterator[Candidate]:
    """A contract is made when the last party signs."""
    signing = re.compile(
        r"(?i)in witness|/s/|\bby ?:|signature|sign(?:ed|ing)\b|[盖签公]章|签字|签名"
    )
    for before, clause in zip([None, *clauses], clauses, strict=False):
        found = dates[clause.index]
        # A Chinese document may close with a date alone, on a line of its own.
        closes = clause is clauses[-1] and _ZH_LAST_LINE.search(clause.text[-40:])
        near = (before.text[-300:] if before else "") + clause.text
        if not found or not (closes or signing.search(near)):
            continue
        leads = ((dated, clause.text[max(dated.start - 220, 0) : dated.start]) for dated in found)
        signed = [
            dated
            for dated, lead in leads
            if dated.value
            and (_SIGNED.search(lead) or _ZH_MADE.search(lead))
            and not of_another_paper(clause.text, dated.start, dated.end)
            and not _ANOTHER_DATE.search(lead[-40:])
            and not re.match(r",? [a-z]", clause.text[dated.end : dated.end + 3])
        ]
        if signed:
            latest = max(signed, key=lambda dated: dated.readings)
            confidence = 0.4 if clause.part else 0.6
            yield from _candidate(clause, latest, "agreement_date", confidence, "signed")
            return
