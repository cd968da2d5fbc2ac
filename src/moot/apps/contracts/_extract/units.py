"""The names of currencies and other units, in lower case."""

import re
from collections.abc import Iterable

_CURRENCIES = {
    "USD": "$|us$|us $|u.s.$|u.s. $|usd|usd$|usd $|$us|dollar|dollars|us dollar|us dollars"
    "|u.s. dollar"
    "|u.s. dollars|u.s dollars|united states dollar|united states dollars|美元|美金|美圆|美刀",
    "EUR": "€|eur|euro|euros|eur €|欧元",
    "GBP": "£|gbp|gbp £|pounds sterling|british pounds|英镑|英磅",
    "CNY": "rmb|cny|rmb¥|rmb ¥|yuan|renminbi|yuan renminbi|人民币|人民币¥|元人民币|元|圆",
    "JPY": "jpy|yen|japanese yen|日元|日圆|日币",
    "HKD": "hk$|hk $|hkd|hkd$|hong kong dollars|港元|港币|港圆|港纸",
    "CAD": "c$|ca$|cad|cad$|cad $|cdn$|cdn $|canadian dollars|can$"
    "|canadian $|cdn|$cdn|加元|加币|加拿大元",
    "AUD": "a$|$a|au$|aud|aud$|aud $|australian $|australian dollars|澳元|澳币|澳大利亚元",
    "SGD": "s$|sg$|sgd|sgd$|singapore dollars|新加坡元|新币|新加坡币|新元",
    "TWD": "nt$|ntd|twd|new taiwan dollars|taiwan dollars|新台币|台币",
    "NZD": "nz$|nzd|nzd$|nzd $|new zealand dollars|纽币|新西兰元",
    "CHF": "chf|swiss francs|瑞士法郎|瑞郎",
    "INR": "₹|inr|rs.|rs|rupees|indian rupees",
    "KRW": "₩|krw|korean won|韩元|韩币",
    "SEK": "sek",
    "DKK": "dkk",
    "NOK": "nok",
    "ILS": "₪|nis",
    "BRL": "r$|brl",
    "MXN": "mxn|mx$|mexican pesos",
    "MYR": "myr|rm|ringgit|林吉特|马币",
    "MOP": "mop$|澳门元|澳门币|葡币",
    "RUB": "₽|rub|roubles|rubles|卢布",
    "THB": "฿|thb|baht|泰铢",
    "VND": "vnd|越南盾",
    "PKR": "pkr|pakistani rupees",
    "NPR": "npr|nepalese rupees",
    "LKR": "lkr|sri lankan rupees",
    **{code: code.lower() for code in str.split("AED ARS CLP COP CZK EGP HUF IDR JMD PLN QAR ZAR")},
    "¥": "¥",
}
CURRENCIES = frozenset(_CURRENCIES) - {"¥"}
_OTHERS = {
    "%": "%|percent|per cent|per centum|percentage points",
    "‰": "‰",
    "cent": "¢|cent|cents",
    "hour": "hour|hours|小时|个小时",
    "day": "day|days|calendar day|calendar days|consecutive days|日|天|个自然日|个日历日"
    "|个日历天|日历天",
    "business day": "business day|business days|working day|working days|工作日|个工作日",
    "week": "week|weeks|周|个星期",
    "month": "month|months|calendar month|calendar months|consecutive months|个月",
    "year": "year|years|calendar year|calendar years|contract years|consecutive years|年|周年",
}
UNITS = {name: unit for unit, names in (_CURRENCIES | _OTHERS).items() for name in names.split("|")}
# Names that several currencies share. A more exact one beside them decides.
VAGUE = frozenset({"$", "dollar", "dollars", "¥", "元", "圆", "rs", "rs.", "rupees"})


def any_of(names: Iterable[str]) -> str:
    return "|".join(map(re.escape, sorted(names, key=len, reverse=True)))


_SIGNS = [name for names in _CURRENCIES.values() for name in names.split("|")]
CURRENCY_BEFORE = re.compile(
    rf"(?:(?<![a-z])|(?=[$€£¥]))({any_of(n for n in _SIGNS if n not in '元圆')})"
    r"(?: |(?<![a-z$])(?:[（(]?[大小]写[）)]?)?[：:]?)?$"
)
# After a bare $, a country says which dollar it is.
_COUNTRIES = {"canadian": "CAD", "australian": "AUD", "u.s.": "USD", "us": "USD"}
NAMES_AFTER_A_SIGN = {name: UNITS[name] for name in _SIGNS if name not in VAGUE} | _COUNTRIES
CURRENCY_IN_BRACKETS = re.compile(
    rf"整? ?[（(](?:币种[：:为]?|in )?({any_of(NAMES_AFTER_A_SIGN)})(?: funds| currency)?[）)]"
    rf"|,? (?:in )?({any_of(_COUNTRIES)}) (?:funds|currency|dollars)\b"
)
UNIT_AFTER = re.compile(
    rf"[ -]?({any_of(UNITS.keys() - {'rs', 'rm', '$a'})})"
    r"(?:(?<![a-z])|(?![a-z]))(?!(?<=[$€£¥]) ?\d)"
)
