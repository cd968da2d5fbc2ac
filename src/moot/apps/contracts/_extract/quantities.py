"""Money, percentages and durations, in figures, in words, or in both."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from decimal import Decimal

from moot._text.content import HAN
from moot._text.numbers import (
    NUMBER_WORDS,
    PART_WORDS,
    SCALES,
    ZH_NUMBER,
    chinese_money,
    chinese_number,
    english_number,
)
from moot.apps.contracts._extract.currencies import Meaning, could_be, is_money
from moot.apps.contracts._extract.dates import ORDINALS, find_dates
from moot.apps.contracts._extract.figures import FIGURE, figure_readings
from moot.apps.contracts._extract.restatements import is_total_row, labelled_pair
from moot.apps.contracts._extract.sentences import lowered
from moot.apps.contracts._extract.units import (
    CURRENCY_BEFORE,
    CURRENCY_IN_BRACKETS,
    NAMES_AFTER_A_SIGN,
    UNIT_AFTER,
    UNITS,
    VAGUE,
)
from moot.apps.contracts._facts import Clause, Flaw, Kind, Quantity, place


def _words(words: frozenset[str]) -> str:
    """Group the alternatives by first letter, which the regex engine will not do itself."""
    groups = (
        f"{letter}(?:{'|'.join(word[1:] for word in sorted(words) if word[0] == letter)})"
        for letter in sorted({word[0] for word in words})
    )
    return rf"(?:{'|'.join(groups)})\b"


_JOIN = (
    r"(?:[ ,-]{1,3}(?:and[ -](?:a[ -])?|point )?|(?<=half) of |(?<=quarter) of "
    r"|(?<=th) of |(?<=ths) of )"
)
_PHRASE = (
    rf"{_words(NUMBER_WORDS)}(?:{_JOIN}{_words(NUMBER_WORDS | PART_WORDS)}){{0,24}}"
    r"(?: (?:and|&) (?:\d\d?|no|xx)/100(?:ths)?)?"
)
_ENGLISH = re.compile(
    rf"(?<![a-z\d])(?=[\d.½¼¾zotfsenhmb])(?:(?P<figure>{FIGURE})|(?P<words>{_PHRASE}))"
    rf"|(?<=[a-z])(?P<tight>\d[\d,.]{{0,24}}\d)"
)
_LIKELY = re.compile(rf"[^a-z](?:(?<=[\d½¼¾])|(?=\d|{_words(NUMBER_WORDS)}))")
_CHINESE = re.compile(
    r"(?P<mixed>(?:\d{1,4}[亿万千百]{1,2}){1,3}\d{1,4}(?![\d.,])[万千百]{0,2})"
    rf"|(?P<figure>{FIGURE})|(?P<share>[百千万])分之"
    rf"(?P<of>[{ZH_NUMBER}点]{{1,12}}|\d{{1,3}}(?:\.\d+)?)"
    rf"|(?P<han>[{ZH_NUMBER}][{ZH_NUMBER}点]{{0,40}}"
    rf"(?:[元圆角分](?:[{ZH_NUMBER}]{{1,2}}[角分]){{0,2}})?[整正]?)"
    rf"|(?<![a-z\d])(?P<words>{_PHRASE})"  # A bilingual contract has both in one clause.
)
_HAN = re.compile(f"[{HAN}]")
_MORE_GROUPS = re.compile(r"(?:,? \d{3}(?!\d)){1,4}(?:[.,]\d\d(?!\d))?")
_WORDS_FOLLOW = re.compile(rf" ?\({_PHRASE}")
_SCALE = re.compile(
    rf"[ -]?({'|'.join(SCALES)}|[十百千]?万亿?|[十百千]?亿|[千百仟](?=[元美港欧])"
    r"|(?:thousand|[mb]illion)s|mill?|mio|mm|ml?n|bl?n|bil|mrd|tr?n|crs?|m|k|(?<=\d)[bw])(?![a-z])"
)
_SCALES = SCALES | {"k": 10**3, "m": 10**6, "mm": 10**6, "bn": 10**9, "b": 10**9}
_SCALES |= dict.fromkeys(["mn", "mln", "mil", "mill", "mio", "millions"], 10**6)
_SCALES |= dict.fromkeys(["bln", "bil", "mrd", "billions"], 10**9)
_SCALES |= {"thousands": 10**3, "cr": 10**7, "crs": 10**7, "tn": 10**12, "trn": 10**12, "w": 10**4}
_SCALES |= {"百": 100, "千": 10**3, "仟": 10**3}
_SCALES |= {
    lead + group: times * size
    for lead, times in (("", 1), ("十", 10), ("百", 100), ("千", 1000))
    for group, size in (("万", 10**4), ("亿", 10**8), ("万亿", 10**12))
}
_SMALLER_PART = re.compile(r",? (?:and )?(\d{1,3}) (lakhs?|lacs?|thousand|million)\b")
_RANGE = re.compile(r"(?: ?[-–] ?| to | and )[$€£]?(\d{1,3}(?:\.\d{1,3})?)(?![\d,])")
_SHARE_OF = re.compile(r"\b(?:(half)|(?:a |one[ -])?quarter)(?:[ -]of)?[ -](?:an?[ -])?$")
# Alone, "pounds" may be a weight, so it is money only beside a figure that is.
_ONLY = r"(?: pounds?| pesos| francs)?(?: and (?:no cents|(?:no|00)/100))?(?:[.,/]-| only)?"
_OPENS = re.compile(rf"{_ONLY}['’]? ?[(\[] ?(?:in words:? |say:? )?")
_BEFORE_THE_BRACKET = re.compile(r"^(?:\n| per (?:month|annum|year|week|quarter) )(?=\()")
_CLOSES = re.compile(rf"{_ONLY} ?[)\]]")
_ZH_LINK = re.compile(
    r"整?(?:[/每][年月日季天]度?)?"
    r"(?:[ （(，,；：:）)]|即|[大小][写寫]|金额|合?计|为|人民币|不?含税(?=.*[写寫])){1,14}"
)
_ORDINAL_FIGURE = re.compile(r"\((\d\d?)(?:st|nd|rd|th)\)")
_ORDINAL_WORD = re.compile(rf"\b([a-z]+) ({'|'.join(ORDINALS)}) $")
_PREFIX = re.compile(r"(?<![a-z])(?:b|bz|bds|e|ec|fj|g|j|ky|ci|l|n|rd|tt|z|ar|cl|col)$")
_UNIT_IN_A_LABEL = re.compile("[（(](?:单位[：:])?(?:人民币)?(万)?元[）)][：:] ?$")
_YEAR = re.compile(r"\d{4}")
_LOST_DIGIT = re.compile(r"\d{1,3},\d\d")
_NOT_YUAN = re.compile("[一二三]元(?:化|催化|材料|锂|组|论)")
_CAPITAL = re.compile("[壹贰叁肆伍陆柒捌玖拾佰仟]")


@dataclass(slots=True)
class _Number:
    """One number as it was written, with the unit that stands beside it."""

    start: int
    end: int
    readings: list[Decimal]
    in_words: bool
    unit: str = ""
    vague: bool = False
    in_total: bool = False


def find_quantities(clause: Clause, stated: Mapping[str, Meaning] = {}) -> list[Quantity]:
    """`stated` gives the currencies that this contract means by a shared sign."""
    text = lowered(clause.text)
    chinese = not text.isascii() and bool(_HAN.search(text))
    numbers = list(_numbers(text, chinese))
    if chinese and ("计" in text or "总" in text):
        numbers = _with_totals_paired(text, numbers)
    found = []
    at = 0
    while at < len(numbers):
        parts = [numbers[at]]
        end = numbers[at].end
        if closed := _pair_end(text, numbers[at : at + 3], chinese):
            parts.append(numbers[at + 1])
            end = closed
        at += len(parts)
        if len(parts) == 2 and not any(part.unit for part in parts):
            # In "three (3) million dollars", the scale and the unit belong to both.
            parts = [_with_unit(text, replace(part, end=end)) for part in parts]
            end = parts[0].end
            while at < len(numbers) and numbers[at].start < end:
                at += 1
            if at < len(numbers) and (closed := _restated(text, parts[0], numbers[at], chinese)):
                parts[1], end, at = numbers[at], closed, at + 1
        if len(parts) == 2 or (parts[0].unit and not _is_date(text, parts[0])):
            yen = Meaning("CNY" if chinese else "JPY")
            found.append(_quantity(clause, parts, end, {"¥": yen, **stated}))
    return found + list(_ordinals_that_differ(clause, text))


def _ordinals_that_differ(clause: Clause, text: str) -> Iterator[Quantity]:
    """An ordinal is no amount, so "the fifth (10th) day" is given only to be checked."""
    for figure in _ORDINAL_FIGURE.finditer(text):
        word = _ORDINAL_WORD.search(text, max(figure.start() - 30, 0), figure.start())
        if word and word[1] not in NUMBER_WORDS | {"and"} and ORDINALS[word[2]] != int(figure[1]):
            yield Quantity(
                **place(clause, word.start(2), figure.end()),
                kind="count",
                unit="",
                figure=Decimal(figure[1]),
                words=Decimal(ORDINALS[word[2]]),
                confidence=0.5,
            )


def _pair_end(text: str, numbers: list[_Number], chinese: bool) -> int | None:
    """Give the end of the pair that the first two numbers make, if they make one."""
    if len(numbers) < 2:
        return None
    first, second, *third = numbers
    if first.in_total and second.in_total and "\n" not in text[first.end : second.start]:
        return second.end
    if end := _restated(text, first, second, chinese):
        return end
    if first.in_words == second.in_words or not (is_money(first.unit) or is_money(second.unit)):
        return None
    if any(one.unit and not is_money(one.unit) for one in (first, second)):
        return None
    if third and _restated(text, second, third[0], chinese):
        return None
    return second.end if labelled_pair(text, first.start, first.end, second.start) else None


def _with_totals_paired(text: str, numbers: list[_Number]) -> list[_Number]:
    """In a table's 合计 row, the sum in words restates the last figure, which may have no unit."""
    for words in [one for one in numbers if one.in_words and is_money(one.unit)]:
        start = text.rfind("\n", 0, words.start) + 1
        end = text.find("\n", words.end) % (len(text) + 1)
        if not _CAPITAL.search(text, words.start, words.end) or not is_total_row(text[start:end]):
            continue
        row = [one for one in numbers if start <= one.start < end and one is not words]
        figures = [one for one in row if not one.in_words and (not one.unit or is_money(one.unit))]
        if not figures or len(figures) < len(row):
            continue
        for one in figures if re.search("[（(：]万元[）)\n]", text[:start]) else ():
            if not one.unit and one.readings != words.readings:
                one.readings = [value * 10_000 for value in one.readings[:1]]
        figure = next((one for one in figures if one.readings == words.readings), figures[-1])
        # The one figure in the row may be the count of the goods.
        if (
            figure.unit
            or figure.readings == words.readings
            or not re.fullmatch(r"\d{1,3}", text[figure.start : figure.end])
        ):
            words.in_total = figure.in_total = True
            low, high = sorted((words.start, figure.start))
            numbers = [one for one in numbers if not low < one.start < high]
    return numbers


def _numbers(text: str, chinese: bool) -> Iterator[_Number]:
    pattern = _CHINESE if chinese else _ENGLISH
    at = 0
    while match := pattern.search(text, at) if chinese else _next_in_english(text, at):
        number = _read(text, match, at)
        at = max(number.end if number else 0, match.end())
        in_words = number and number.in_words and number.unit.isupper()
        if number and in_words and number.readings and text.startswith(" and ", at):
            more = pattern.match(text, at + 5)
            cents = _read(text, more, at + 5) if more else None
            if cents and cents.unit == "cent" and cents.readings:
                number.readings = [number.readings[0] + cents.readings[0] / 100]
                at = number.end = cents.end
        if number:
            yield number


def _next_in_english(text: str, at: int) -> re.Match[str] | None:
    """Do as `_ENGLISH.search`, but faster, by letting the engine skip to likely places."""
    if match := _ENGLISH.match(text, at):
        return match
    while likely := _LIKELY.search(text, at):
        at = likely.start() + 1
        if match := _ENGLISH.match(text, at - 1) or _ENGLISH.match(text, at):
            return match
    return None


def _read(text: str, match: re.Match[str], floor: int) -> _Number | None:
    start, end = match.span()
    sign = CURRENCY_BEFORE.search(text, max(start - 22, floor), start)
    if sign and sign[1] == "rm" and not re.search(r"[,.]\d\d", match[0]):
        sign = None  # "Rm 1204" is a room.
    if match.lastgroup in ("figure", "tight"):
        if match.lastgroup == "tight" and not sign:
            return None
        if not sign and match[0].count(".") > 1 and text[start - 1 : start] in ("", "\n"):
            return None  # a clause's number
        grouped = len(match[0]) <= 3 and _MORE_GROUPS.match(text, end)
        # In "$100 200 days later", the unit takes the second number away from the sign.
        if grouped and (
            not sign or _kind(UNITS[after[1]]) == "money"
            if (after := UNIT_AFTER.match(text, grouped.end()))
            else sign or _WORDS_FOLLOW.match(text, grouped.end())
        ):
            end = grouped.end()
        number = _Number(start, end, figure_readings(text[start:end]), in_words=False)
    elif match.lastgroup == "mixed":
        value = chinese_number(match[0])
        number = _Number(start, end, [] if value is None else [value], in_words=False)
    elif match.lastgroup == "of":
        share = (
            chinese_number(match["of"]) if not match["of"][0].isdigit() else Decimal(match["of"])
        )
        per = {"百": 1, "千": 10, "万": 100}[match["share"]]
        return None if share is None else _Number(start, end, [share / per], True, "%")
    elif spelled := (_in_english if match.lastgroup == "words" else _in_chinese)(match):
        number = spelled
    else:
        return None
    if sign and number.start == start:
        number.start, number.unit, number.vague = sign.start(), UNITS[sign[1]], sign[1] in VAGUE
    number = _with_unit(text, number)
    if not number.unit and (label := _UNIT_IN_A_LABEL.search(text, max(start - 10, 0), start)):
        number.readings = [value * (10_000 if label[1] else 1) for value in number.readings[:1]]
        number.unit, number.vague = "CNY", True
    if number.unit in ("USD", "GBP") and _is_another_countrys(text, number):
        number.unit, number.vague = text[number.start], False
    # These currencies are not written with a decimal comma, so "$50,00" has lost a digit.
    if (
        number.unit in ("USD", "GBP", "CNY", "¥")
        and _LOST_DIGIT.fullmatch(text, start, end)
        and not _SCALE.match(text, end)
    ):
        number.readings = []
    return number


def _is_another_countrys(text: str, number: _Number) -> bool:
    """TT$5, E£5 and $5 pesos name a currency, though none that is known here."""
    if text[number.start] not in "$£" or (number.unit == "USD" and not number.vague):
        return False
    prefixed = _PREFIX.search(text, max(number.start - 4, 0), number.start)
    return bool(prefixed or text.startswith(" pesos", number.end))


def _in_english(match: re.Match[str]) -> _Number | None:
    """Read the longest tail that is one number: in "between one and five" that is "five"."""
    for word in re.finditer(r"[a-z]+", match[0]):
        if (
            word[0] in NUMBER_WORDS
            and (value := english_number(match[0][word.start() :])) is not None
        ):
            start = match.start() + word.start()
            if word[0] in SCALES and (
                share := _SHARE_OF.search(match.string, max(start - 20, 0), start)
            ):
                start, value = share.start(), value / (2 if share[1] else 4)
            return _Number(start, match.end(), [value], in_words=True)
    return None


def _in_chinese(match: re.Match[str]) -> _Number | None:
    text = match[0]
    money = re.search("[元圆]", text) or (_CAPITAL.search(text) and text[-1] in "角分整")
    value = chinese_money(text) if money else chinese_number(text)
    if value is None and money and re.match("[壹贰叁肆伍陆柒捌玖].{2}", text):
        return _Number(*match.span(), [], True, "CNY", vague=True)
    if value is None or _NOT_YUAN.match(match.string, match.start()):
        return None
    return _Number(*match.span(), [value], True, "CNY" if money else "", vague=bool(money))


def _with_unit(text: str, number: _Number) -> _Number:
    scale = _SCALE.match(text, number.end)
    if scale and (
        number.unit
        or len(scale[1]) > 2
        or not scale[1].isascii()
        or _money_follows(text, scale.end())
    ):
        number.readings = [value * _SCALES[scale[1]] for value in number.readings[:1]]
        number.end = scale.end()
        size = _SCALES[scale[1]]
        # As in "2 crore 50 lakh", or "1.5 lakh crore".
        while (part := _SMALLER_PART.match(text, number.end)) and _SCALES[part[2]] < size:
            size, number.end = _SCALES[part[2]], part.end()
            number.readings = [value + int(part[1]) * size for value in number.readings]
        if (again := _SCALE.match(text, number.end)) and SCALES.get(again[1], 0) > size:
            number.readings = [value * SCALES[again[1]] for value in number.readings]
            number.end = again.end()
    elif number.unit and (scale := _scale_of_range(text, number)):
        number.readings = [number.readings[0] * _SCALES[scale[1]]]
    if after := UNIT_AFTER.match(text, number.end):
        unit = UNITS[after[1]]
        if not number.unit or (number.vague and unit.isupper()):
            number.unit, number.vague, number.end = unit, after[1] in VAGUE, after.end()
        elif unit == number.unit or after[1] in VAGUE:
            number.end = after.end()
    # In 5万元美金 and $5,000 (HKD), the name that follows the shared sign decides.
    named = (number.vague or (scale and not number.unit)) and (
        CURRENCY_IN_BRACKETS.match(text, number.end) or UNIT_AFTER.match(text, number.end)
    )
    if named and (code := NAMES_AFTER_A_SIGN.get(named[named.lastindex or 0])):
        number.unit, number.vague, number.end = code, False, named.end()
    if number.unit == "year" and text.startswith("半", number.end):
        number.readings = [value + Decimal("0.5") for value in number.readings]
        number.end += 1
    if number.unit == "‰":
        number.readings, number.unit = [value / 10 for value in number.readings[:1]], "%"
    # "$1.125 per share" has one reading, and so has any figure that is not money.
    if not number.unit.isupper() or text.startswith((" per ", "/"), number.end):
        del number.readings[1:]
    return number


def _money_follows(text: str, at: int) -> bool:
    after = UNIT_AFTER.match(text, at)
    return bool(after and is_money(UNITS[after[1]]))


def _scale_of_range(text: str, low: _Number) -> re.Match[str] | None:
    """In "$2-3 million", the scale belongs to both ends."""
    high = _RANGE.match(text, low.end)
    if not high or not low.readings or low.readings[0] >= Decimal(high[1]):
        return None
    is_range = " and " not in high[0] or text.endswith("between ", 0, low.start)
    return _SCALE.match(text, high.end()) if is_range else None


def _two_currencies(parts: list[_Number]) -> bool:
    money = sorted((part for part in parts if _kind(part.unit) == "money"), key=lambda p: p.vague)
    if len(money) < 2 or "cent" in (money[0].unit, money[1].unit) or money[0].vague:
        return False
    exact, other = money
    return not could_be(other.unit, exact.unit) if other.vague else exact.unit != other.unit


def _restated(text: str, first: _Number, second: _Number, chinese: bool) -> int | None:
    """If `second` says `first` again, in words or in figures, give the end of the pair."""
    if first.in_words == second.in_words or second.start - first.end > 24:
        return None
    kinds = {_kind(part.unit) == "money" or part.unit for part in (first, second) if part.unit}
    # Another sum in another currency is a conversion.
    if len(kinds) > 1 or (_two_currencies([first, second]) and first.readings != second.readings):
        return None
    if _YEAR.fullmatch(text, first.start, first.end):
        lead = text[max(first.start - 30, 0) : first.end]
        if any(dated.end == len(lead) for dated in find_dates(lead)):
            return None  # as in "to 30 April 2026 (three years)"
    gap = text[first.end : second.start]
    words = first if first.in_words else second
    if chinese and _HAN.search(text, words.start, words.end):
        linked = _ZH_LINK.fullmatch(gap) and re.search("[（(写即]", gap)
        if not linked or not (kinds or gap in ("（", "(")):
            return None
        return second.end + text.startswith(("）", ")"), second.end)
    if is_money(first.unit) and is_money(second.unit):
        gap = _BEFORE_THE_BRACKET.sub(" ", gap, count=1)
    closes = _OPENS.fullmatch(gap) and _CLOSES.match(text, second.end)
    return closes.end() if closes else None


def _is_date(text: str, number: _Number) -> bool:
    """Tell 2023年 and 5月1日 from lengths of time, and 一日 in 每逾期一日 stays one."""
    if number.unit == "year":
        if text.endswith("民国", 0, number.start):
            return True
        return not number.readings or number.readings[0] > (
            99 if text[number.end - 1] == "年" else 1900
        )
    return text[number.end - 1] == "日" and text[number.start - 1 : number.start] == "月"


def _kind(unit: str) -> Kind:
    if is_money(unit):
        return "money"
    return "percent" if unit == "%" else "duration" if unit else "count"


def _flaw(parts: list[_Number], figures: list[Decimal] | None) -> Flaw:
    if figures is not None and len(figures) != 1:
        return "ambiguous" if figures else "malformed"
    if not all(part.readings for part in parts):
        return "garbled_words"
    return "two_currencies" if _two_currencies(parts) else None


def _quantity(
    clause: Clause, parts: list[_Number], end: int, stated: Mapping[str, Meaning]
) -> Quantity:
    vague, unit = min(((part.vague, part.unit) for part in parts if part.unit), default=(False, ""))
    words, figures = None, None
    for part in parts:
        cents = part.unit == "cent" or (
            unit == "cent" and not part.unit and part.readings >= [Decimal(1)]
        )
        values = [value / 100 if cents else value for value in part.readings]
        if part.in_words:
            words = values[0] if values else None
        else:
            figures = values
    if figures and words in figures:
        figures = [words]
    flaw = _flaw(parts, figures)
    shared = vague or unit == "cent"
    usual = "USD" if unit == "cent" else unit
    meaning = (shared and (stated.get(unit) or stated.get(usual))) or Meaning(usual)
    return Quantity(
        **place(clause, parts[0].start, end),
        kind=_kind(unit),
        unit=meaning.unit,
        shared_sign=usual if shared else "",
        assumed=meaning.assumed,
        figure=figures[0] if figures and len(figures) == 1 else None,
        words=words,
        flaw=flaw,
        confidence=0.5 if flaw else 0.9 if len(parts) == 1 else 0.99 if figures == [words] else 0.5,
    )
