"""Numbers written in English or Chinese words, read exactly or not at all."""

import re
from decimal import Decimal

_SMALL = {
    word: value
    for value, word in enumerate(
        str.split(
            "zero one two three four five six seven eight nine ten eleven twelve thirteen "
            "fourteen fifteen sixteen seventeen eighteen nineteen"
        )
    )
} | {
    word: value * 10
    for value, word in enumerate(
        ["twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"], 2
    )
}
_SMALL |= {"fourty": 40, "ninty": 90}
SCALES = {"thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12}
SCALES |= dict.fromkeys(["lakh", "lakhs", "lac", "lacs"], 10**5)
SCALES |= dict.fromkeys(["crore", "crores"], 10**7)
# The words for parts, each with the number word that it is made from.
_PARTS = {"half": "two", "quarter": "four", "third": "three", "fifth": "five", "eighth": "eight"}
_PARTS |= {"ninth": "nine", "twelfth": "twelve", "hundredth": "hundred", "thousandth": "thousand"}
_PARTS |= {
    f"{word[:-1]}ieth" if word.endswith("y") else f"{word}th": word
    for word, value in _SMALL.items()
    if value > 3 and value not in (5, 8, 9, 12)
}
NUMBER_WORDS = frozenset([*_SMALL, *SCALES, "hundred"])
PART_WORDS = frozenset([*_PARTS, *(f"{part}s" for part in _PARTS)])

_ZH_DIGITS = {
    character: value
    for value, characters in enumerate(
        str.split("零〇○ 一壹 二贰两 三叁 四肆 五伍 六陆 七柒 八捌 九玖")
    )
    for character in characters
}
_SPOKEN = "零一二三四五六七八九两"
_ZH_UNITS = {"十": 10, "拾": 10, "百": 100, "佰": 100, "千": 1000, "仟": 1000}
_ZH_GROUPS = (("亿", 10**8), ("万", 10**4))
ZH_NUMBER = "".join([*_ZH_DIGITS, *_ZH_UNITS, "万亿"])


def english_number(text: str) -> Decimal | None:
    """Read "two hundred and five", "one and one-half", "two point five", "ten and 50/100"."""
    words = re.findall(r"[a-z]+/100|[a-z]+|[\d/]+", text.lower())
    if "of" in words:
        at = words.index("of")
        share, whole = (english_number(" ".join(part)) for part in (words[:at], words[at + 1 :]))
        return share * whole if share and whole and share < 1 else None
    scale = 1
    if len(words) > 1 and words[-1] in SCALES and (words[-2] in PART_WORDS or "point" in words):
        scale = SCALES[words.pop()]
    words, fraction = _split_fraction(words)
    words = [word for word in words if word not in ("and", "a")]
    value = _whole(words) if words else (0 if fraction else None)
    return None if value is None or fraction is None else (value + fraction) * scale


def _split_fraction(words: list[str]) -> tuple[list[str], Decimal | None]:
    if "point" in words:
        at = words.index("point")
        after = words[at + 1 :]
        if after and all(_SMALL.get(word, 10) < 10 for word in after):
            return words[:at], Decimal("0." + "".join(str(_SMALL[word]) for word in after))
        digits = _whole(after) if after else None
        return words[:at], None if digits is None else Decimal(f"0.{digits}")
    if words and words[-1].endswith("/100"):
        cents = words[-1][:-4]
        return words[:-1], Decimal(cents if cents.isdigit() else 0) / 100
    if words and words[-1] in PART_WORDS:
        at = len(words) - words[::-1].index("and") if "and" in words else 0
        return words[:at], _fraction([word for word in words[at:] if word != "a"])
    return words, Decimal(0)


def _fraction(words: list[str]) -> Decimal | None:
    """Read "two thirds" or "one twenty fourth". "Twenty fourth" alone is an ordinal."""
    *lead, part = words
    last = _PARTS[part.rstrip("s")]
    if not lead:
        return Decimal(1) / (_whole([last]) or 1)
    for at in range(len(lead), 0, -1):
        above, below = _whole(lead[:at]), _whole([*lead[at:], last])
        if above and below and above < below and (part[-1] == "s" or above == 1 or below < 20):
            return Decimal(above) / below
    return None


def _whole(words: list[str]) -> int | None:
    total, group, last_scale = 0, 0, 10**15
    room = 100  # what the next small word must stay under: "twenty five", but not "five twenty"
    for word in words:
        if word in _SMALL and _SMALL[word] < room:
            group += _SMALL[word]
            room = 10 if _SMALL[word] >= 20 else 0
        elif word == "hundred" and group < 100:
            group, room = (group or 1) * 100, 100
        elif word in SCALES and SCALES[word] < last_scale and (group or not total):
            last_scale = SCALES[word]
            total, group, room = total + (group or 1) * last_scale, 0, 100
        else:
            return None
    return total + group


def chinese_number(text: str) -> Decimal | None:
    """Read 一百二十, 壹佰贰拾万零伍佰, 二〇二三, 三点五 or 1万5千."""
    # A form with a box for each place has 零佰 where the sum has no hundreds.
    text = re.sub("^(?:零[拾佰仟万]+)+(?=.)|(?<=零)[佰仟]|(?<=零)拾$|(?<=[佰]零)拾", "", text)
    text = re.sub(r"(?<!\d)\d(?!\d)", lambda digit: _SPOKEN[int(digit[0])], text)
    whole, _, decimals = text.partition("点")
    for characters, scale in _ZH_GROUPS:
        if decimals[1:] and decimals[-1] in characters:  # 三点五亿
            return (number := chinese_number(text[:-1])) and number * scale
    value = _chinese_whole(whole) if whole else None
    if value is None or not all(character in _ZH_DIGITS for character in decimals):
        return None
    return Decimal(f"{value}.{_digits(decimals)}") if decimals else Decimal(value)


def chinese_money(text: str) -> Decimal | None:
    """Read a sum down to its 角 and 分, such as 壹万零伍元伍角整."""
    match = re.fullmatch(r"(?:([^元圆角分]+)[元圆]?)??零?(?:(.)角)?零?(?:(.)分)?[整正]?", text)
    if not match or not any(match.groups()):
        return None
    yuan, jiao, fen = (chinese_number(part or "零") for part in match.groups())
    return None if yuan is None or jiao is None or fen is None else yuan + jiao / 10 + fen / 100


def _digits(text: str) -> str:
    return "".join(str(_ZH_DIGITS[character]) for character in text)


def _chinese_whole(text: str) -> int | None:
    if text.isdecimal():
        return int(text)
    if all(character in _ZH_DIGITS for character in text):
        return int(_digits(text) or 0)
    for characters, scale in _ZH_GROUPS:
        parts = re.split(f"[{characters}]", text)
        if len(parts) > 1:
            high, low = _chinese_whole(parts[0]), _chinese_whole(parts[1])
            if len(parts) > 2 or not high or low is None or low >= scale:
                return None
            # 一万五 and 壹万伍 are 15,000, since 10,005 would need a 零.
            clipped = len(parts[1]) == 1 and parts[1] in _ZH_DIGITS
            return high * scale + low * (scale // 10 if clipped else 1)
    total, digit, last_unit = 0, 0, 10_000
    for character in text:
        if character in _ZH_DIGITS and not digit:
            digit = _ZH_DIGITS[character]
        elif _ZH_UNITS.get(character, last_unit) < last_unit:
            last_unit = _ZH_UNITS[character]
            total, digit = total + (digit or 1) * last_unit, 0
        else:
            return None
    return total + digit * (last_unit // 10 if text[-2:-1] in _ZH_UNITS else 1)
