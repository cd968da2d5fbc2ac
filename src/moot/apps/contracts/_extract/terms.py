"""Defined terms that stand for a date or a quantity."""

import re
from collections.abc import Iterator, Sequence

from moot._text.content import HAN
from moot.apps.contracts._extract.dates import Dated
from moot.apps.contracts._extract.figures import shown
from moot.apps.contracts._facts import Clause, Place, Quantity, Term, place

AGREEMENT_DATE = "agreement date"
_NAME = r"[A-Z][\w-]*(?: [A-Z][\w-]*){0,4}"
_ZH_NAME = (
    "合同总?(?:价款|金额|价格?|额)|总价款|履约保证金|保证金|押金|定金|月租金"
    "|借款金额|年利率|质保期|保修期"
    "|租赁期限|合同期限|生效日期?|起租日|到期日|签[订署约](?:日期|时间|日)"
)
# 投标保证金 and 质量保证金 are two terms. In 支付保证金, the verb is no part of the name.
_ZH_OF_SEVERAL_KINDS = ("保证金", "押金", "月租金", "质保期", "保修期")
_ZH_KIND = re.compile(rf"第?[{HAN}\d]{{2}}(?<![的付纳取还定认方同议])$")
_NAMED_AFTER = re.compile(
    r",? ?(?:the )?[(（](?:hereinafter,? |hereafter )?(?:referred to as |called )?(?:the |this )?"
    rf"""(?:(?:以下简称|以下称|下称)?["“‘'] ?([^"“”‘’'()]{{2,40}}?)[,.]? ?["”’']|({_NAME}))[)）]"""
)
_MEANS = r"(?:shall mean|means|will mean|shall be|will be|is|equals|shall equal)"
_NAMED_BEFORE = re.compile(
    rf"""(?:["“]([^"“”]{{2,40}})["”](?: of this \w+)?:? {_MEANS}:?"""
    rf"|\b[Tt]he ({_NAME}|effective date)(?: of this \w+)? (?:{_MEANS}|of)"
    rf"|(?:^|\n|(?<=\. ))((?:[A-Z][\w-]* ){{1,3}}(?:Date|DATE|date|Price|Fee))(?::| \|))"
    r" (?:the sum of |an amount of |a period of |as of |on |the )?$"
    rf"""|["“]?({_ZH_NAME})["”]?[（(]?(?:含税)?[）)]?(?:为|是指|指|是|：|:|共计| \| )+$"""
)
_QUALIFIED = re.compile(
    r" (?:per|for|in the|if|plus|multiplied|times|each|of|after|before|prior|during|thereafter"
    r"|in \d{4})\b|/"
)
THE_DATE_HEREOF = (
    r"the (?:day and year|date(?: and year)?) (?:hereof|of this \w+|(?:first )?(?:above )?"
    r"(?:written|set forth|set out|stated|indicated|noted|listed|shown|specified)"
    r"(?: above| in the (?:preamble|first|introductory|opening))?(?! in| on| below))"
    r"|(?:the (?:date|day) of )?(?:its |the )?(?:full )?(?:execution|signing|signature)(?! Date)"
    r"|the date (?:on which |that )?(?:it|this \w+) is (?:fully )?(?:signed|executed)"
    r"|the (?:date|day) (?:of )?(?:the )?last (?:sign|execut)|the last date (?:of )?(?:sign|execut)"
)
_SAME_AS = re.compile(
    rf"""["“]({_NAME} Date)["”]:? {_MEANS} (?:(?i:{THE_DATE_HEREOF})|the ({_NAME} Date)(?=[.;]))"""
    rf"""|(?i:{THE_DATE_HEREOF})[^.()]{{0,50}}\((?:the )?["“]({_NAME} Date)["”]\)"""
)
_SYNONYMS = {
    "生效日": "effective date",
    "生效日期": "effective date",
    "execution date": AGREEMENT_DATE,
    "signing date": AGREEMENT_DATE,
    "signature date": AGREEMENT_DATE,
    "合同总价": "合同总价款",
    "合同总金额": "合同总价款",
    "合同总额": "合同总价款",
    "总价款": "合同总价款",
}


def term_name(text: str) -> str:
    name = text.strip().lower().removeprefix("the ")
    return AGREEMENT_DATE if name.startswith("签") else _SYNONYMS.get(name, name)


def quantity_terms(clause: Clause, amount: Quantity) -> Iterator[Term]:
    if amount.value is not None and amount.kind != "count":
        value = shown(amount.value, amount.unit)
        for name, where in _named(clause, amount.start, amount.end):
            # In `30 days after notice (the "Cure Date")`, the name is not the duration's.
            if not name.endswith("date"):
                yield Term(**where, name=name, kind=amount.kind, value=value)


def _named(clause: Clause, start: int, end: int) -> Iterator[tuple[str, Place]]:
    """Give the name, if any, that the contract gives to the value between these offsets."""
    text = clause.text
    if match := _NAMED_AFTER.match(text, end):
        end = match.end()
    elif _QUALIFIED.match(text, end):
        return
    elif match := _NAMED_BEFORE.search(text, max(start - 80, 0), start):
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
        for name, where in _named(clause, dated.start, dated.end) if dated.value else ():
            yield Term(**where, name=name, kind="date", value=str(dated.value))
    if "Date”" in text or 'Date"' in text:
        for match in _SAME_AS.finditer(text):
            name, other = term_name(match[1] or match[3]), term_name(match[2] or AGREEMENT_DATE)
            if name != other:
                yield Term(**place(clause, *match.span()), name=name, kind="term", value=other)
