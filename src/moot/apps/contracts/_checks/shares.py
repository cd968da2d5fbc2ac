"""Payments that are spread over sibling clauses, and shares that are also given as sums."""

import re
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from itertools import groupby, pairwise

from moot.apps.contracts._checks.consistency import Doubted, doubt
from moot.apps.contracts._extract.currencies import same_currency
from moot.apps.contracts._extract.figures import shown
from moot.apps.contracts._extract.sentences import lowered, sentence_at
from moot.apps.contracts._facts import Clause, Quantity

Amounts = Mapping[int, Sequence[Quantity]]  # the payments in each clause, in order

_WHOLE = (
    r"(?:(?:total|contract|purchase|project|licen[cs]e) )*(?:price|fees?|charges|sum|amount"
    r"|consideration|value)"
)
_OF_THE_WHOLE = rf"(?: of the {_WHOLE})?"
_ZH_WHOLE = r"(?:合同|费用|货款|工程)?(?:总?(?:价款?|金?额|费用|货款))"
_IS_THE_TOTAL = re.compile(
    rf"(?:\b(?:the|a) [\"“]?{_WHOLE}[\"”]?(?: (?:for|of|under|payable) [^.;\d]{{0,50}})? "
    r"(?:is|are|of|shall be|means|will be)"
    rf"|(?:\n|\. ){_WHOLE} ?[:|]|\bpay (?:\w+ ){{0,2}}a total (?:sum )?of) $"
    r"|(?:合同(?:含税)?(?:总?价[款格]?|总?金额|总额)|总(?:价款?|金额|费用)"
    r"|费用?(?:总额|共计|合计|总计))[^，。；%\d]{0,12}$"
)
_SHARE_THEN_SUM = re.compile(
    rf"{_OF_THE_WHOLE}(?: ?\((?:being |i\.e\.,? |or )?|,? (?:being|i\.e\.,?|that is,?|namely"
    r"|equal to|amounting to|which is|or) | \| |: )"
    r"(?:the sum of )?|(?:的?[^\W\d]{0,6}款)?[，,（(：: |]*(?:即|计|合计|共计|金额为?|为"
    r"|[（(|])[为：: ]*"
)
_SUM_THEN_SHARE = re.compile(
    r" ?\((?:being |i\.e\.,? )?|,? (?:being|representing|equal to|which is) | \| "
    rf"|整?[，,（(]+(?:即|占|为)?(?:{_ZH_WHOLE}的?)?"
)
_OF_SOMETHING_ELSE = re.compile(rf" (?:of (?!the {_WHOLE})|per |a year)")
_OF_ANOTHER_SUM = re.compile("(?:结算|决算|审[定计]|剩余|当[期月批]|该批)[^，。；]{0,6}的$")
_WITH_TAX = re.compile(r"[ ,(（]*(?:incl\w*\.? (?:of )?(?:vat|gst|tax)|含税)")
_PAYS = re.compile(
    r"\b(?:pa(?:y|id|yable|yments?)|invoiced?|due|milestone|instal?lment)\b|支付|付款"
)
_ON_AN_EVENT = re.compile(
    r"\b(?:upon|on|within|before|after|prior to|at|when|in advance)\b|[后前时内]"
)
_NO_INSTALMENT = re.compile(
    r"\b(?:if|terminat|cancel|refund|royalt|revenue|commission|late|each|per|bonus|annual|monthly"
    r"|reimburs)|[如若退每]|违约|解除"
)
_REST = re.compile(r"\b(?:balance|remainder|remaining|rest)\b|余款|剩余|尾款|其余|\*|__")
_THIRDS = {
    Decimal(share)
    for share in ("33", "34", "66", "67", "16", "17", "33.3", "66.7", "33.33", "66.67", "33.34")
}


def stated_totals(clauses: Mapping[int, Clause], amounts: Amounts) -> list[Quantity]:
    """Give the sums that are called the price, one of each value."""
    found: dict[Decimal | None, Quantity] = {}
    for index, inside in amounts.items():
        text = lowered(clauses[index].text)
        for one in inside:
            if one.kind == "money" and _IS_THE_TOTAL.search(
                text, max(one.start - 100, 0), one.start
            ):
                found.setdefault(one.value, one)
    return list(found.values())


def check_shares_against_sums(clauses: Mapping[int, Clause], amounts: Amounts) -> Iterator[Doubted]:
    totals = stated_totals(clauses, amounts)
    money = {one.value for inside in amounts.values() for one in inside if one.kind == "money"}
    for index, inside in amounts.items():
        text = lowered(clauses[index].text)
        near = [one for one in totals if one.clause == index] or totals
        if len(near) != 1 or not _PAYS.search(f"{clauses[index].section.lower()} {text}"):
            continue
        total, whole = near[0], near[0].value or Decimal(0)
        for share, part in _pairs(text, inside):
            percent, value = share.value or Decimal(0), part.value or Decimal(0)
            slack = whole / 100 if percent in _THIRDS else Decimal(1)
            # It may be a share of some other sum, such as the price before tax.
            fits = any(abs(base * percent / 100 - value) <= slack for base in money if base)
            taxed = _WITH_TAX.match(text, part.end) and value > whole * percent / 100
            if (
                not (fits or taxed)
                and part is not total
                and percent < 100
                and same_currency(part.unit, total.unit)
            ):
                message = (
                    f"{shown(percent, '%')} of {shown(whole, total.unit)} is "
                    f"{shown(round(whole * percent / 100, 2), total.unit)}, and the sum beside it "
                    f"is {shown(value, part.unit)}."
                )
                yield doubt("share_vs_sum", message, part, share, total)


def _pairs(text: str, amounts: Sequence[Quantity]) -> Iterator[tuple[Quantity, Quantity]]:
    used = None
    for first, second in pairwise(amounts):
        if first is used or {first.kind, second.kind} != {"money", "percent"}:
            continue
        link = _SHARE_THEN_SUM if first.kind == "percent" else _SUM_THEN_SHARE
        share, part = (first, second) if first.kind == "percent" else (second, first)
        is_choice = re.search(
            r"\b(?:greater|lesser|higher|lower|whichever)\b",
            text[slice(*sentence_at(text, first.start, second.end))],
        )
        if (
            link.fullmatch(text, first.end, second.start)
            and not _OF_SOMETHING_ELSE.match(text, share.end)
            and not _OF_ANOTHER_SUM.search(text, max(share.start - 12, 0), share.start)
            and not is_choice
        ):
            used = second
            yield share, part


def sibling_schedules(order: Sequence[Clause], amounts: Amounts) -> Iterator[list[Quantity]]:
    """Give each run of sibling clauses, such as 2.1 to 2.3, that are one payment each."""
    for (parent, _), group in groupby(order, lambda one: (one.number.rpartition(".")[0], one.part)):
        siblings = list(group)
        for kind in ("percent", "money") if parent and len(siblings) > 1 else ():
            paid = [
                _instalments(clause, amounts.get(clause.index, ()), kind) for clause in siblings
            ]
            paying = [at for at, found in enumerate(paid) if found]
            if len(paying) < 2 or paying[-1] - paying[0] >= len(paying):
                continue
            rest = [one for one, found in zip(siblings, paid, strict=True) if not found]
            if not any(_REST.search(lowered(clause.text)) for clause in rest):
                yield [one for found in paid for one in found]


def _instalments(clause: Clause, amounts: Sequence[Quantity], kind: str) -> list[Quantity]:
    text, found = lowered(clause.text), []
    for one in (one for one in amounts if one.kind == kind):
        sentence = text[slice(*sentence_at(clause.text, one.start, one.end))]
        heading = f"{clause.section} {clause.heading}".lower()
        is_total = _IS_THE_TOTAL.search(text, max(one.start - 100, 0), one.start)
        if (
            (_PAYS.search(sentence) or "payment" in heading or "付款" in heading)
            and _ON_AN_EVENT.search(sentence)
            and not _NO_INSTALMENT.search(sentence)
            and not (is_total or _OF_SOMETHING_ELSE.match(text, one.end))
            and (kind == "percent" or not re.match(r" for\b", text[one.end : one.end + 5]))
        ):
            found.append(one)
    return found


def check_siblings(parts: Sequence[Quantity], totals: Sequence[Quantity]) -> Iterator[Doubted]:
    added = sum((part.value or Decimal(0) for part in parts), Decimal(0))
    if parts[0].kind == "percent":
        if Decimal("0.1") < abs(added - 100) <= 40 and all((one.value or 0) < 100 for one in parts):
            listed = " + ".join(shown(part.value or Decimal(0), "%") for part in parts)
            message = f"The instalments come to {shown(added, '%')}: {listed}."
            yield doubt("instalments_percent", message, *parts)
    elif len(totals) == 1 and all(same_currency(part.unit, totals[0].unit) for part in parts):
        whole, unit = totals[0].value or Decimal(0), totals[0].unit
        if 1 < abs(added - whole) <= whole * Decimal("0.4") and all(
            (one.value or 0) < whole for one in parts
        ):
            message = (
                f"The {len(parts)} instalments come to {shown(added, unit)}, "
                f"and the total is {shown(whole, unit)}."
            )
            yield doubt("instalments_total", message, totals[0], *parts)
