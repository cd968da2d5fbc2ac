"""Whether a schedule of payments adds up."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from itertools import accumulate, pairwise

from moot._text.numbers import chinese_number, english_number
from moot.apps.contracts._checks.consistency import Doubted, doubt
from moot.apps.contracts._checks.shares import (
    check_shares_against_sums,
    check_siblings,
    sibling_schedules,
    stated_totals,
)
from moot.apps.contracts._extract.currencies import same_currency
from moot.apps.contracts._extract.figures import shown
from moot.apps.contracts._extract.sentences import lowered
from moot.apps.contracts._facts import Clause, Doubt, Quantity, Term, place

_LEAD_IN = re.compile(
    r"(?:pa(?:y|id|yable)|invoiced|billed|due)\b[^\n]{0,200}?"
    r"(?:as follows|(?<!and )the following|instal?lments?|tranches|schedule:|(?:two|three|four"
    r"|five) (?:parts|payments|stages))"
    r"|(?:payable|paid)(?::|(?=,? (?:\(\w\) )?(?:us)?[$€£]))|payment (?:terms|schedule):?"
    r"|of which|consist(?:s|ing) of"
    r"|(?<=[\d)]\. )(?:the )?\w+ (?:shall|will) pay(?: \w+)?:?(?= (?:us)?[$€£])"
    r"|分期|(?:付款|支付)(?:方式|进度|安排)"
    r"|[按以]照?[如以]?下|其中|如下|分[一二两三四五六\d]+[期笔次]|结算方式"
    r"|(?<=[，。；])(?=[^，。；]{0,24}支付(?:预付款)?(?:人民币)?¥?\d)"
)
_PAID = re.compile(r"pa(?:y|id)|invoic|\bdue\b|deposit|付")
_TOTAL_BEFORE = re.compile(
    r"(?:total|aggregate|price|\bfees?\b|\bsum\b|amount|consideration|bonus|\bpay\b"
    r"|[总合共][价额金计费])[^.;。；]{0,70}$"
)
_TOTAL_TERM = re.compile(r"price|total|fee|consideration|总|合同价|合同金额")
_TOTAL_NAMED = re.compile(
    r"(?:\btotal ([a-z ]{3,25}) (?:is|are|shall be) |(?:合计|总价|总金额)[^\d。；]{0,12})$"
)
_FOOT = re.compile(r"\n(?:total|合计)(?: ?\| ?100%)?(?::| ?\|) ?$")
_DUE = re.compile(r" (?:up)?on ")
_RATE = re.compile(
    r"[ ,]*(?:per |each |a (?:month|year)|monthly|annually|quarterly|/|for each|元?/)"
)
_PER = re.compile(r" per (?!cent)")  # between a figure and its words
_ASIDE = re.compile(
    r"(?:\b(?:interest|late|penalty|discount|royalt\w+|tax\w*|exceeds?|excess of"
    r"|up to|than|at least)\b"
    r"|违约金|滞纳金|税|利[率息]|每(?!期)|另|履约保证金|押金)[^.;,。；，\n]{0,40}$"
)
# What is owed only on a default, or if something happens.
_CONDITIONAL = re.compile(
    r"(?:(?:^|[。；，\n])[如若](?![下期])|逾期|违约|取消|解除|解约|退[订租团])[^。；\n]{0,30}$"
)
_ASIDE_AFTER = re.compile(
    r"[^,;.，。；]{0,12}(?:discount|interest|royalt|tax|vat\b|违约金|增值税|滞纳金)"
)
_WHEN = re.compile(
    r"[^;%\n]{0,90}?\b(?:upon|on|within|due|at|prior|before|after|when"
    r"|in advance|down|deposit|by)\b"
)
_REST = re.compile(
    r"(?:balance|remainder|remaining|\brest\b|余款|剩余|尾款|其余)(?![^;.。；\n]{0,50}\d ?%"
    r"|[^;.。；\n]{0,50}[$¥€£元])|\*|__|\{"
    r"|\bon each\b|\d per (?:month|quarter|year) for\b|\d shares\b"
)
_EQUAL = re.compile(
    r"(?:\b([a-z-]+)|\(?(\d{1,3})\)?) (?:(?:equal|consecutive|monthly|quarterly|annual),? ){0,3}"
    r"(?:instal?lments|payments)(?: each)? of $"
)
_EQUAL_ZH = re.compile(r"分([一二两三四五六七八九十\d]{1,3})期[^。；]{0,12}每期[^\d。；，]{0,6}$")
_SCHEDULE_ENDS = re.compile(
    r"\. (?!the (?:balance|rem|rest))|\n(?!\(?\w{1,4}[.)）]|[（•]|the (?:balance"
    r"|rem|rest)|[^\n]* \| )"
)
_PARAGRAPH_ENDS = re.compile(r"\.\n(?!.{0,40}(?:balance|remain|\brest\b))")
_SPREAD = re.compile(
    r"\)?,? (?:payable|(?:to|shall|will) be paid|in) (?:(?! and )[^;\n]){0,70}ments of "
)
_IN_A_ROW = re.compile(r"(?: \||\w:| [-–—]) $")
# "25% if cancelled in May, 50% if in June" offers a choice, and is no schedule.
_CHOICE = re.compile(r"^[^,;]{0,30}\bif\b|[,;] or $")
_CARRIES_ON = re.compile(
    r"[^.。\n]{0,100}(?:,? and |, |[，；、][^，；。]{0,30})|[^\n]{0,100}\n[(（]\w[)）] ?"
)
# Shares of a salary or of costs are rates, which need not come to a whole.
_OF_A_RUNNING_SUM = re.compile(
    r" of (?:(?:the|all|any|its|his|her|your|their|such|\w+['’]s|annual|base|basic) )*"
    r"(?:salary|wages|pay|earnings|costs|expenses|premiums?|losses)\b"
)
# In 支付至合同价的80%, the share includes the payments before it.
_CUMULATIVE = re.compile(r"(?:付至|付到|累计)[^，。；%]{0,20}$|\bcumulative(?:ly)?\b[^.;%]{0,20}$")
_NO_PRICE = re.compile(r"\b(?:service|level|sla) credits?\b|社保|社会保险|公积金")
_LARGEST_GAP = 450  # characters between two instalments of one schedule


def check_instalments(
    order: Sequence[Clause], quantities: Iterable[Quantity], terms: Sequence[Term]
) -> Iterator[Doubted]:
    clauses = {clause.index: clause for clause in order}
    above = {
        clause.index: before for before, clause in zip([*order[:1], *order], order, strict=False)
    }
    by_clause: dict[int, list[Quantity]] = defaultdict(list)
    for amount in sorted(quantities, key=lambda amount: (amount.clause, amount.start)):
        if amount.kind in ("money", "percent") and amount.value:
            by_clause[amount.clause].append(amount)
    texts = {index: lowered(clauses[index].text) for index in by_clause}
    payments = {
        index: [amount for amount in amounts if not _is_aside(texts[index], amount)]
        for index, amounts in by_clause.items()
    }
    yield from check_shares_against_sums(clauses, payments)
    spread: set[Quantity] = set()
    for parts in sibling_schedules(order, payments):
        spread.update(parts if parts[0].kind == "percent" else ())
        yield from check_siblings(parts, stated_totals(clauses, payments))
    for index, amounts in payments.items():
        text = texts[index]
        if not _PAID.search(text) or (len(by_clause[index]) < 2 and "lments of" not in text):
            continue
        shares = [one for one in amounts if one.kind == "percent" and one not in spread]
        yield from _check_shares(clauses[index], shares, announced=bool(_LEAD_IN.search(text)))
        money = [amount for amount in amounts if amount.kind == "money"]
        reached = 0
        for lead in _LEAD_IN.finditer(text):
            rest = [amount for amount in money if amount.start >= reached]
            feet = (m for m in rest[2:] if _FOOT.search(text, max(m.start - 20, 0), m.start))
            foot = next(feet, None)
            total = _total(text, rest, lead.end()) or foot
            if not reached and not total:
                total = _total_elsewhere(text, index, terms, by_clause) or _total_above(
                    text[: lead.end()], above[index], by_clause.get(above[index].index, [])
                )
            if total and lead.end() > reached:
                precedes = total.clause == index and total is not foot
                after = max(lead.start(), total.end if precedes else 0)
                parts = _run(
                    [m for m in money if m.start >= after and same_currency(m.unit, total.unit)]
                )
                yield from _check_sum(text, total, parts)
                reached = parts[-1].end if parts else reached


def _is_aside(text: str, amount: Quantity) -> bool:
    """Tell a rate, a tax or a threshold from a payment."""
    before = _ASIDE.search(text, max(amount.start - 55, 0), amount.start)
    included = (
        before
        and text.endswith(("含税", "价税"), 0, before.start() + 1)
        and not text.endswith(("其中不含税", "，不含税", "（不含税"), 0, before.start() + 1)
        and amount.kind == "money"
    )
    after = _RATE.match(text, amount.end) or (
        amount.kind == "percent" and _ASIDE_AFTER.match(text, amount.end)
    )
    conditional = _CONDITIONAL.search(text, max(amount.start - 35, 0), amount.start)
    return bool((before and not included) or after or conditional or _PER.search(amount.quote))


def _run(amounts: list[Quantity]) -> list[Quantity]:
    for count in range(1, len(amounts)):
        if amounts[count].start - amounts[count - 1].end > _LARGEST_GAP:
            return amounts[:count]
    return amounts


def _is_open_ended(text: str, parts: Sequence[Quantity]) -> bool:
    """A schedule cannot be added up if it leaves "the balance" or a blank, or is not all cash."""
    first, last = parts[0].start, parts[-1].end
    start = max(first - 60, text.rfind(".\n", 0, first) + 1, text.rfind(". ", 0, first) + 1)
    # A schedule that is all in one paragraph ends with it, whatever list comes next.
    inline = "\n" not in text[first:last] and _PARAGRAPH_ENDS.search(text, last, last + 200)
    over = _SCHEDULE_ENDS.search(text, last, inline.end() if inline else last + 200) or inline
    rest = _REST.search(text, start)
    return bool(rest and rest.start() < (over.start() if over else last + 200))


def _total(text: str, money: Sequence[Quantity], lead_end: int) -> Quantity | None:
    stated = [m for m in money if _TOTAL_BEFORE.search(text, max(m.start - 90, 0), m.start)]
    before = [m for m in stated if lead_end - _LARGEST_GAP < m.start < lead_end]
    if before:
        return max(before, key=lambda amount: amount.value or 0)
    named = (
        m
        for m in stated
        if re.search(
            "total|[总合共][价额金计][^，。；%]{0,8}$", text[max(m.start - 30, 0) : m.start]
        )
    )
    return next((m for m in named if m is money[0]), None)


def _total_elsewhere(
    text: str, index: int, terms: Sequence[Term], by_clause: dict[int, list[Quantity]]
) -> Quantity | None:
    """Follow "the Purchase Price is payable as follows" back to the price."""
    for term in terms:
        named = term.name in text or not term.name.isascii()
        if (
            term.kind == "money"
            and term.clause != index
            and named
            and _TOTAL_TERM.search(term.name)
        ):
            inside = (m for m in by_clause.get(term.clause, ()) if term.start <= m.start < term.end)
            return next(inside, None)
    return None


def _total_above(lead: str, above: Clause, amounts: Sequence[Quantity]) -> Quantity | None:
    """Follow "pay the Charges in instalments" to "the total Charges" in the clause before."""
    text = lowered(above.text)
    totals = [
        amount
        for amount in amounts
        if amount.kind == "money"
        and (named := _TOTAL_NAMED.search(text, max(amount.start - 50, 0), amount.start))
        and (not named[1] or f"the {named[1]} " in lead)
    ]
    return totals[0] if len(totals) == 1 else None


def _adds_up(
    text: str, parts: Sequence[Quantity], sums: Sequence[Decimal], whole: Decimal, slack: Decimal
) -> bool:
    """A clause may go on to other sums, but in the same list only to a second schedule."""
    twice = abs(sums[-1] - 2 * whole) <= slack
    return any(
        abs(so_far - whole) <= slack and (twice or not (later and _is_next(text, part, later)))
        for so_far, part, later in zip(sums, parts, [*parts[1:], None], strict=True)
    )


def _is_next(text: str, part: Quantity, following: Quantity) -> bool:
    listed = _CARRIES_ON.fullmatch(text, part.end, following.start)
    due = _DUE.match(text, following.end) or text.endswith("支付", 0, following.start)
    return bool(listed and due)


def _is_choice(text: str, parts: Sequence[Quantity]) -> bool:
    return all(_CHOICE.search(text[a.end : b.start]) for a, b in pairwise(parts))


def _check_sum(text: str, total: Quantity, parts: list[Quantity]) -> Iterator[Doubted]:
    whole = total.value or Decimal(0)
    # A sum above the total is another matter, unless it is listed as an instalment.
    listed = {b.start for a, b in pairwise(parts) if _is_next(text, a, b)}
    oversized = any(part.start in listed and (part.value or 0) > whole for part in parts)
    parts = [
        part for part in parts if (part.value or 0) < whole or (oversized and part.start in listed)
    ]
    # In "the balance of $40,000 in eight instalments of $5,000", the balance is a subtotal.
    spread = {a.start for a, b in pairwise(parts) if _SPREAD.fullmatch(text, a.end, b.start)}
    parts = [part for part in parts if part.start not in spread]
    times = [_times(text, part) for part in parts]
    sums = list(
        accumulate((part.value or Decimal(0)) * n for part, n in zip(parts, times, strict=True))
    )
    if sum(times) < 2 or _is_open_ended(text, parts) or (parts[1:] and _is_choice(text, parts)):
        return
    # Equal instalments are rounded.
    slack = Decimal(max(times)) if max(times) > 1 else Decimal("0.02")
    near = oversized or whole / 3 <= sums[-1] <= whole * 2
    if near and not _adds_up(text, parts, sums, whole, slack):
        message = (
            f"The {sum(times)} instalments come to {shown(sums[-1], total.unit)}, "
            f"and the total is {shown(whole, total.unit)}."
        )
        yield doubt("instalments_total", message, total, *parts)


def _times(text: str, part: Quantity) -> int:
    """Count "four equal instalments of $500" four times."""
    if each := _EQUAL_ZH.search(text, max(part.start - 40, 0), part.start):
        return int(chinese_number(each[1]) or 1)
    equal = _EQUAL.search(text, max(part.start - 70, 0), part.start)
    return int((equal and (equal[2] or english_number(equal[1]))) or 1)


def _check_shares(clause: Clause, shares: list[Quantity], announced: bool) -> Iterator[Doubted]:
    text = lowered(clause.text)

    def is_payment(share: Quantity) -> bool:
        before = text[max(share.start - 60, 0) : share.start]
        if _OF_A_RUNNING_SUM.match(text, share.end):
            return False
        if re.search("[付款金]", before) or (announced and _IN_A_ROW.search(before)):
            return True
        timed = _WHEN.match(text, share.end) or re.search(
            r"\b(?:upon|on|within) [^.;]*[,:] [^.;]*$", before
        )
        return bool(
            timed
            and not re.match(
                r" of (?:the |all |any |its )?(?:net|gross|revenue|profit|sales)",
                text[share.end : share.end + 20],
            )
        )

    parts = _run([share for share in shares if is_payment(share) and (share.value or 0) < 100])
    if len(parts) < 2 or _is_open_ended(text, parts) or _is_choice(text, parts):
        return
    if _NO_PRICE.search(text, max(parts[0].start - 80, 0), parts[-1].start):
        return
    if any(_CUMULATIVE.search(text, max(one.start - 30, 0), one.start) for one in parts):
        return
    sums = list(accumulate(part.value or Decimal(0) for part in parts))
    # With no words that announce a schedule, only a near miss is taken for one.
    near = 50 if announced else 25
    if abs(sums[-1] - 100) <= near and not _adds_up(
        text, parts, sums, Decimal(100), Decimal("0.1")
    ):
        listed = " + ".join(shown(part.value or Decimal(0), "%") for part in parts)
        message = f"The instalments come to {shown(sums[-1], '%')}: {listed}."
        schedule = place(clause, parts[0].start, parts[-1].end)
        yield Doubt(**schedule, check="instalments_percent", message=message), parts
