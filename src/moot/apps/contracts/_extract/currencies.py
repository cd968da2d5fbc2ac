"""What a contract means by a sign that several currencies share: $, ¥, 元 or Rs."""

import re
from collections.abc import Collection, Iterable
from typing import NamedTuple

from moot.apps.contracts._extract.law import US_STATES
from moot.apps.contracts._extract.sentences import lowered
from moot.apps.contracts._extract.units import UNITS, any_of

_DOLLARS = {
    "USD": r"United States|U\.?S\.?A?|American?",
    "CAD": "Canad(?:a|ian)|Ontario|Qu[eé]bec|Alberta|British Columbia|Manitoba|Nova Scotia"
    "|Saskatchewan|New Brunswick|Newfoundland",
    "AUD": "Australian?|New South Wales|Queensland|Victoria|Tasmania",
    "NZD": "New Zealand",
    "HKD": "Hong Kong|香港",
    "SGD": "Singapore|新加坡",
    "TWD": "Taiwan|台湾|中华民国",
    "MXN": "(?<!New )Mexic(?:o|an)",
    "": "Argentin|Chile|Colombia|Jamaica|Barbados|Trinidad|Fiji|Namibia|Brunei",
}
# By the currency that a sign is first taken for: the sign, and the currencies that use it.
_SHARED: dict[str, tuple[str, Collection[str]]] = {
    "USD": ("$", {*_DOLLARS, *str.split("ARS CLP COP JMD BBD TTD FJD NAD BND BMD KYD BRL MOP")}),
    "¥": ("¥", {"CNY", "JPY"}),
    "CNY": ("元", {"CNY", "TWD", "HKD", "MOP"}),
    "INR": ("Rs", {"INR", "PKR", "LKR", "NPR", "MUR"}),
}
SIGNS = frozenset(sign for sign, _ in _SHARED.values())
_COUNTRY = {code: re.compile(rf"(?i)(?<![a-z])(?:{names})") for code, names in _DOLLARS.items()}
_DOLLAR_NAMES = [name for name, unit in UNITS.items() if unit in _DOLLARS and name.strip("$dolars")]
_PLACE = "|".join(names for code, names in _DOLLARS.items() if code)
_A_DOLLAR = re.compile(
    rf"(?<![a-z])(?:(?P<name>{any_of(_DOLLAR_NAMES)})(?![a-z])"
    rf"|(?P<adjective>{_PLACE})\.? (?:dollars?|currency|funds|pesos)"
    rf"|(?:money|currency|tender|dollars) (?:of|in) (?:the )?(?:commonwealth of |republic of )?"
    rf"(?P<country>{_PLACE}))",
    re.IGNORECASE,
)
_CUE = re.compile(
    r"\$(?<=[a-z]\$)|ollar|urrency|money|tender|funds|usd|aud\b|cad\b|cdn|hkd|sgd|nzd|twd|元|币"
)
_SUMS_ARE_IN = re.compile(
    r"(?i)(?:\b(?:all|any|every|references?|amounts|sums|prices|fees|payments|figures)\b"
    r"[^.;]{0,140}\b(?:in|to|means?|are|be)|(?:\$|dollars?)[\"”]?[^.;]{0,40} (?:means?|refers? to"
    r"|denotes?)|currency[^.;]{0,30}(?::|\||is|be))(?: the| lawful| legal| freely| transferable)* $"
    r"|(?:均[以为]|币种[：:为是]+|(?:[金款]额|价[格款])[^。；]{0,10}[以为指])$"
)
_A_SUM_FOLLOWS = re.compile(r"[ $]*\d")
_MAINLAND = re.compile(r"人民币|¥|RMB|CNY|(?:适用|受)中(?:华人民共和)?国(?!香港|台湾)")
_OTHER_YUAN = re.compile(r"台币|NT\$|NTD|TWD|港[币元]|HK ?\$|HKD|澳门[元币]")
_ANOTHER_CURRENCY = re.compile(
    r"(?:币种|计价货币|货币单位)[：:为是 |]+(美元|美金|欧元|日元|港[币元])"
)
_PRICED_IN = re.compile("(?:以|均为)新?[台港][币元]")
# Cities, company forms, taxes and postcodes of the countries that have a dollar of their own.
_ABROAD = re.compile(
    r"\b(?:(?i:Toronto|Vancouver|Montr[eé]al|Calgary|Ottawa|Edmonton|Winnipeg|Sydney|Melbourne"
    r"|Brisbane|Perth|Adelaide|Canberra|Auckland|Christchurch|Kowloon|Wan ?chai|Taipei|Pty|Pte)"
    r"|A[BC]N|NZBN|UEN|NSW|[GHQ]ST|[A-Z]\d[A-Z] \d[A-Z]\d)\b"
)
_AMERICAN = re.compile(rf"United States|{'|'.join(US_STATES)}")
_OPENING = 3_000  # characters, in which the parties' countries are named


class Meaning(NamedTuple):
    """`unit` is a currency's code, or the sign itself where the contract leaves it open."""

    unit: str
    assumed: bool = False


def could_be(first_reading: str, currency: str) -> bool:
    """Tell whether a shared sign, first read as one currency, may stand for another."""
    return bool(currency) and currency in _SHARED.get(first_reading, ("", (first_reading,)))[1]


def currencies_for(first_readings: Iterable[str]) -> list[str]:
    return sorted({code for first in first_readings for code in _SHARED[first][1] if code})


def is_money(unit: str) -> bool:
    return unit.isupper() or unit in SIGNS or unit in ("£", "cent")


def same_currency(one: str, other: str) -> bool:
    """A sign that was left open goes with any currency that uses it."""
    return one == other or any(
        {one, other} - {sign} <= set(codes) and sign in (one, other)
        for sign, codes in _SHARED.values()
    )


def meanings(text: str, law: str) -> dict[str, Meaning]:
    """Read the shared signs by the contract's own word, or else by its law and its parties."""
    found = {"USD": _dollar(text, law), "¥": _yen(text), "CNY": _yuan(text, law)}
    if re.search("Pakistan|Sri Lanka|Nepal|Mauritius", law or text[:_OPENING]):
        found["INR"] = Meaning({"Pakistan": "PKR", "Sri Lanka": "LKR"}.get(law, "Rs"))
    if "€" in text and "$" not in text:
        found["cent"] = Meaning("EUR")
    return found


def _dollar(text: str, law: str) -> Meaning:
    named, stated = set(), set()
    end = 0
    for cue in _CUE.finditer(lowered(text)):
        match = cue.start() >= end and _A_DOLLAR.search(
            text, max(cue.start() - 20, end), cue.end() + 45
        )
        if match:
            end = match.end()
            place = match["adjective"] or match["country"]
            code = _countries(place).pop() if place else UNITS[match["name"].lower()]
            named.add(code)
            says = _SUMS_ARE_IN.search(text, max(match.start() - 200, 0), match.start())
            if says and not _A_SUM_FOLLOWS.match(text, end):
                stated.add(code)
    if len(stated) == 1:
        return Meaning(stated.pop())
    by_law = {"USD"} if law in US_STATES else _countries(law)
    american = bool(_AMERICAN.search(text, 0, _OPENING))
    pointers = named | by_law
    if not pointers:
        # Parties from elsewhere may name their country only in the closing notices or signatures.
        scope = text[:_OPENING] if american else text[:_OPENING] + text[-3 * _OPENING :]
        if _countries(scope) - {"USD"} or _ABROAD.search(scope):
            return Meaning("$")
    if pointers <= {"USD"}:
        return Meaning("USD", assumed=not pointers and not american)
    # Another dollar takes both its own law and its own sign. Either alone may go with USD.
    return Meaning(pointers.pop() if len(pointers) == 1 and named and by_law else "$")


def _countries(text: str) -> set[str]:
    found = {code for code, name in _COUNTRY.items() if code != "USD" and name.search(text)}
    return found or ({"USD"} if _COUNTRY["USD"].match(text) else set())


def _yen(text: str) -> Meaning:
    if "¥" not in text or re.search("RMB|CNY|[Rr]enminbi|[Yy]uan|人民币", text):
        return Meaning("CNY")
    if re.search(r"JPY|\b[Yy]en\b|日[元圆币]", text):
        return Meaning("JPY")
    chinese, japanese = re.search("China|PRC|[甲乙]方|合同", text), re.search("Japan|日本", text)
    if chinese:
        return Meaning("¥" if japanese else "CNY")
    return Meaning("JPY", assumed=not japanese)


def _yuan(text: str, law: str) -> Meaning:
    """One charge in Hong Kong dollars, after the price in 元, says nothing about that price."""
    if "元" in text and (stated := _ANOTHER_CURRENCY.search(text)) and "人民币" not in text:
        return Meaning(UNITS[stated[1]])
    if "元" not in text or _MAINLAND.search(text):
        return Meaning("CNY")
    named = {UNITS[name.lower()] for name in _OTHER_YUAN.findall(text)}
    if (first := _OTHER_YUAN.search(text)) and len(named) == 1:
        leads = not re.search(
            r"[\d十百千万亿拾佰仟] ?元(?!整?[（(]?[港台新澳])", text[: first.start()]
        )
        suffix = text.endswith("元", 0, first.start()) or text.endswith("元新", 0, first.start())
        if (leads and not suffix) or _PRICED_IN.search(text):
            return Meaning(named.pop())
    return Meaning("元" if re.search("香港|澳门|台湾|中华民国", law) else "CNY")
