"""Defined terms that stand for a date or a quantity."""

import re
from collections.abc import Iterator, Sequence

from moot._text.content import HAN
from moot.apps.contracts._extract.dates import Dated
from moot.apps.contracts._extract.figures import shown
from moot.apps.contracts._extract.papers import of_another_paper
from moot.apps.contracts._extract.sentences import lowered, sentence_at
from moot.apps.contracts._extract.starts import start_at
from moot.apps.contracts._extract.tables import headed_cells
from moot.apps.contracts._facts import (
    AGREEMENT_DATE,
    EFFECTIVE_DATE,
    END_DATE,
    Clause,
    Place,
    Quantity,
    Quoted,
    Term,
    place,
)

_NAME = r"[A-Z][\w-]*(?: [A-Z][\w-]*){0,4}"
_ZH_NAME = (
    "合同总?(?:价款|金额|价格?|额)|总价款|履约保证金|保证金|押金|定金|月租金"
    "|借款金额|年利率|质保期|保修期"
    "|租赁期限|合同期限|生效日期?|起租日|到期日|[开竣]工日期|签[订署约](?:日期|时间|日)"
)
# 投标保证金 and 质量保证金 are two terms. In 支付保证金, the verb is no part of the name.
_ZH_OF_SEVERAL_KINDS = ("保证金", "押金", "月租金", "质保期", "保修期")
_ZH_KIND = re.compile(rf"第?[{HAN}\d]{{2}}(?<![的付纳取还定认方同议])$")
_NAMED_AFTER = re.compile(
    r"[,.]? ?(?:the )?[(（](?:hereinafter,? |hereafter,? |herein,? |such date,? "
    r"|which (?:date )?(?:is|shall be) )?"
    r"(?:referred to (?:herein )?as |called |being |known as )?(?:the |The |this )?"
    rf"""(?:(?:以下简称|以下称|下称)?["“‘'] ?([^"“”‘’'()]{{2,40}}?)[,.]? ?["”’']|({_NAME}))[)）]"""
)
_IS_CALLED = re.compile(
    r""",? (?:shall be|will be|is) the ["“]?((?:[A-Z]\w+ ){1,3}Date)\b(?! of)"""
)
_MEANS = r"(?:shall mean|means|will mean|shall be|will be|is|equals|shall equal)"
_NAMED_BEFORE = re.compile(
    rf"""(?:["“]([^"“”]{{2,40}})["”](?: of this \w+)?:? {_MEANS}:?"""
    rf"|\b(?:[Tt]he|THE|an|[Yy]our) "
    rf"(?:new |revised )?({_NAME}|(?:effective|commencement|start|expiration|expiry|end) date"
    r"|(?:first|last) day of the (?:Initial )?[Tt]erm)"
    r"(?: (?:of|for) (?:this|the) (?:\w+ )?(?:[Aa]greement|[Cc]ontract|[Ll]ease|[Aa]mendment)"
    rf"| of this \w+| hereof)? (?:{_MEANS}|of)"
    rf"|(?:^|\n|(?<=[.\d] ))({_NAME} Date) (?:shall mean|means|is|shall be)"
    r"|(?:^|\n|(?<=[.|\d] ))((?:[A-Z][\w-]* ){1,3}(?:Date|DATE|date|Price|Fee)|Date of [A-Za-z]+)"
    r"(?: of this \w+)?(?: ?:| \||(?=\n[^|\n]*$)))"
    r"[ \n](?:the sum of |an amount of |a period of |as of |on |the |[A-Z][a-z]{2,5}day,? )?$"
    rf"""|["“]?({_ZH_NAME})["”]?[（(]?(?:含税)?[）)]?(?:为|是指|指|是|：|:|共计| \| )+$"""
)
# How an amendment gives a term its new value.
_CHANGED_TO = re.compile(
    r"""(?:["“]([^"“”]{2,40})["”]"""
    rf"""|\b[Tt]he ({_NAME}|(?:effective|expiration|expiry|end|termination) date))"""
    r"[^.;\n]{0,90}? (?:is|are|shall be|will be) (?:hereby )?(?:further )?"
    r"(?:amended|changed|extended|increased|decreased|reduced|revised|adjusted|modified|moved"
    r"|postponed)"
    r"(?: from [^;\n]{1,50}?)? (?:to|until|through)(?: be| read| mean| equal)?:? [\"“]?$"
    rf"|({_ZH_NAME})(?:由[^，。；]{{1,30}})?(?:变更|调整|修改|更改|增加|减少|提高|降低|延长"
    r"|改)[为至到]：?$"
)
_ENDS = (END_DATE, "expiration date", "expiry date", "到期日")
# An offer, a card or a policy has an expiry date of its own.
_EXPIRES_TOO = re.compile(
    r"(?i)(?:\b(?:quot(?:e|ation)|card|policy|passport|visa|permit|certificate)"
    r" (?:number|no\b|#|date|type)"
    r"|(?:^|\. |\n)(?:the|this) (?:offer|option|quot\w+|warrant|proposal)\b(?! letter| agreement)"
    r"(?![^.]*\b(?:term|agreement)\b)(?=[^.]*$))"
)
_LABELLED = re.compile(r"[A-Z][\w -]+(?::| \|)")
_QUALIFIED = re.compile(
    r" (?:per|for|in the|if|plus|multiplied|times|each|of|after|before|prior|during|thereafter"
    r"|in \d{4})\b|/"
)
_DATE_NAME = rf"(?:{_NAME} (?:Date|DATE)|(?i:effective date))"
# A date that is defined in words: "Effective Date" means the date of the last signature.
_DEFINED_AS = re.compile(
    rf"""(?:["“] ?({_DATE_NAME})[,.]? ?["”](?: of this \w+)?[:,]? (?:{_MEANS}:? |(?<=: ))"""
    rf"|(?:^|(?<=[\n.)] )|(?<=\n)|\b[Tt]he )({_DATE_NAME})(?: of this \w+)?(?: {_MEANS}|:| \|) )"
)
_MAY_BE_DEFINED = re.compile(  # quicker to look for than `_DEFINED_AS`
    rf"""(?:ate|ATE)(?:[,.]? ?["”]|(?: of this \w+)?(?: {_MEANS}|:| \|) )"""
)
_CALLED = re.compile(rf"""\((?:[a-z, ]{{0,40}} )?["“]? ?({_DATE_NAME})[,.]? ?["”]?\)""")
_INTRODUCES_A_DAY = re.compile(r"\b(?:as of|as at|on|upon|from|effective|when|once)\b,? ")
_MOVED = re.compile(r",? (?:or|plus|as defined in|unless|if|provided)\b")
_IS_A_DATE = re.compile(r"date|day|time|deadline|日|期")
_SYNONYMS = {
    "生效日": EFFECTIVE_DATE,
    "生效日期": EFFECTIVE_DATE,
    "execution date": AGREEMENT_DATE,
    "signing date": AGREEMENT_DATE,
    "signature date": AGREEMENT_DATE,
    "contract date": AGREEMENT_DATE,
    "contract execution date": AGREEMENT_DATE,
    "agreement effective date": EFFECTIVE_DATE,
    "contract effective date": EFFECTIVE_DATE,
    "contract end date": END_DATE,
    "contract start date": "start date",
    **{f"first day of the {one}": "start date" for one in ("term", "initial term")},
    **{f"last day of the {one}": END_DATE for one in ("term", "initial term")},
    "date of commencement": "commencement date",
    "date of expiry": "expiry date",
    "date of expiration": "expiration date",
    "date of agreement": AGREEMENT_DATE,
    "合同总价": "合同总价款",
    "合同总金额": "合同总价款",
    "合同总额": "合同总价款",
    "总价款": "合同总价款",
}


def term_name(text: str) -> str:
    name = text.strip().lower().removeprefix("the ")
    return AGREEMENT_DATE if name.startswith("签") else _SYNONYMS.get(name, name)


def is_repeated_label(first: Quoted, other: Quoted) -> bool:
    """A form has "Unit Price:" or "End Date:" once for each item or stage."""
    labelled = all(isinstance(one, Term) and _LABELLED.match(one.quote) for one in (first, other))
    return labelled and not re.match(r"(?i)effective|total|contract|agreement|lease", first.quote)


def quantity_terms(clause: Clause, amount: Quantity) -> Iterator[Term]:
    if amount.value is not None and amount.kind != "count":
        value = shown(amount.value, amount.unit)
        for name, where in named(clause, amount.start, amount.end):
            # In `30 days after notice (the "Cure Date")`, the name is not the duration's.
            if not name.endswith("date"):
                yield Term(
                    **where,
                    name=name,
                    kind=amount.kind,
                    value=value,
                    shared_sign=amount.shared_sign,
                )


def named(clause: Clause, start: int, end: int) -> Iterator[tuple[str, Place]]:
    """Give the name, if any, that the contract gives to the value between these offsets."""
    text = clause.text
    if match := _NAMED_AFTER.match(text, end) or _IS_CALLED.match(text, end):
        end = match.end()
    elif _QUALIFIED.match(text, end):
        return
    elif match := _NAMED_BEFORE.search(text, max(start - 80, 0), start) or (
        _CHANGED_TO.search(text, max(start - 200, 0), start) if clause.amendment else None
    ):
        if "\n" in match[0][1:] and text.endswith("| ", 0, match.start()):
            return  # It heads the last column, and this is the first.
        start = match.start() + text.startswith("\n", match.start())
    else:
        return
    name = match[match.lastindex or 0]
    if name in _ZH_OF_SEVERAL_KINDS and (kind := _ZH_KIND.search(text, max(start - 3, 0), start)):
        start, name = kind.start(), kind[0] + name
    yield term_name(name), place(clause, start, end)


def date_terms(clause: Clause, dates: Sequence[Dated]) -> Iterator[Term]:
    text = clause.text
    for dated in dates:
        for name, where in named(clause, dated.start, dated.end) if dated.value else ():
            # In `the lease dated 9 May (the "Lease")`, the name is not the date's.
            if _IS_A_DATE.search(name) and not _is_anothers(clause, name, dated):
                yield Term(**where, name=name, kind="date", value=str(dated.value))
    for heading, cell in headed_cells(text) if dates else ():
        name = term_name(text[slice(*heading)])
        for dated in dates if name.endswith("date") else ():
            if dated.value and (dated.start, dated.end) == cell:
                yield Term(**place(clause, *cell), name=name, kind="date", value=str(dated.value))
    if "date" in text.lower():
        yield from _dates_in_words(clause, dates)


def _is_anothers(clause: Clause, name: str, dated: Dated) -> bool:
    """An older agreement has an effective date too. An amendment may change that one."""
    usual = name in (AGREEMENT_DATE, EFFECTIVE_DATE, END_DATE, "expiration date", "到期日")
    if name in _ENDS and _EXPIRES_TOO.search(clause.text, max(dated.start - 110, 0), dated.start):
        return True
    named_after = _NAMED_AFTER.match(clause.text, dated.end)
    return (
        usual
        and not named_after
        and not clause.amendment
        and of_another_paper(clause.text, dated.start, dated.end)
    )


def _dates_in_words(clause: Clause, dates: Sequence[Dated]) -> Iterator[Term]:
    """Give the terms that equal another term. One that names an event has an empty value."""
    text, lower = clause.text, lowered(clause.text)
    for match in _DEFINED_AS.finditer(text) if _MAY_BE_DEFINED.search(text) else ():
        name = term_name(match[1] or match[2])
        day = start_at(lower, match.end(), dates)
        moved = _MOVED.match(lower, day.end)
        if not day.day and name != day.term and (day.term or match[1]):
            where = place(clause, match.start(), max(day.end, match.end() - 1))
            yield Term(**where, name=name, kind="term", value="" if moved else day.term)
    for match in _CALLED.finditer(text):
        name, first = term_name(match[1]), sentence_at(text, *match.span())[0]
        if any(0 <= match.start() - one.end <= 2 for one in dates):
            continue
        cues = list(
            _INTRODUCES_A_DAY.finditer(lower, max(first, match.start() - 200), match.start())
        )
        days = [(cue, start_at(lower, cue.end(), dates)) for cue in cues]
        known = [(cue, day) for cue, day in days if (day.day or day.term) and day.term != name]
        if not known or re.search(
            r"\b(?:later|earlier|after|following) (?!of the (?:dates|signature))",
            lower[cues[0].start() : match.start()],
        ):
            yield Term(**place(clause, *match.span()), name=name, kind="term", value="")
            continue
        cue, day = known[-1]
        where = place(clause, cue.end(), match.end())
        between = lower[day.end : match.start()]
        if (
            day.day
            and not re.search(r"\b(?:until|through|or|end|expir|terminat)", between)
            and name == EFFECTIVE_DATE
        ):
            yield Term(**where, name=name, kind="date", value=str(day.day))
        else:
            close = len(between) < 90 and not re.search(
                r"\b(?:until|through|continu|end|expir|terminat)", between
            )
            yield Term(**where, name=name, kind="term", value=day.term if close else "")
