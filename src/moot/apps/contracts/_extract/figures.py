"""Numbers in digits, whose separators differ between countries."""

import re
from decimal import Decimal

FIGURE = (
    r"(?:\d{1,3}[ -])?\d{1,2}/\d{1,2}(?![\d/])|\d{0,3} ?[½¼¾]|\.?\d{1,18}(?:[,.'’，]\d{1,9}){0,6}"
)
_FRACTION = re.compile(r"(?:(\d+)[ -])?(\d+)/(\d+)")
_GLYPHS = str.maketrans({"½": " 1/2", "¼": " 1/4", "¾": " 3/4", "，": ",", "’": "'"})
# Threes, or the Indian lakh and crore.
_POINT_DECIMAL = re.compile(r"(?:\d*|[1-9]\d{0,2}(?:,\d{3})+|\d\d?(?:,\d\d)+,\d{3})(?:\.\d+)?")
_COMMA_DECIMAL = re.compile(r"(?:\d+|[1-9]\d{0,2}(?:\.\d{3})+)(?:,\d{1,2})?")
_SPACED = re.compile(r"\d{1,3}(?:[ ']\d{3})+(?:[.,]\d\d?)?")


def figure_readings(text: str) -> list[Decimal]:
    """Give each value that a figure may have: none for "5,000,00", and two for "1.234"."""
    text = " ".join(text.translate(_GLYPHS).split()).replace(", ", ",")
    if fraction := _FRACTION.fullmatch(text):
        whole, above, below = (Decimal(part or 0) for part in fraction.groups())
        return [whole + above / below] if below else []
    if _SPACED.fullmatch(text):
        return [Decimal(re.sub("[ ']", "", text).replace(",", "."))]
    readings = []
    if _POINT_DECIMAL.fullmatch(text):
        readings.append(Decimal(text.replace(",", "")))
    if not text.isdecimal() and _COMMA_DECIMAL.fullmatch(text):
        readings.append(Decimal(text.replace(".", "").replace(",", ".")))
    return readings


def plain(value: Decimal) -> str:
    """Write a value with no exponent and no trailing zeros."""
    text = f"{value:f}"
    return text.rstrip("0").rstrip(".") if "." in text else text


def shown(value: Decimal, unit: str = "") -> str:
    """Write a value for a person, such as "USD 1,250.50", "30%" or "45 days"."""
    if unit.isupper():
        return (
            f"{unit} {value:,.2f}"
            if value % 1 and value == round(value, 2)
            else f"{unit} {Decimal(plain(value)):,f}"
        )
    if unit in ("$", "£", "¥", "元", "Rs"):  # The contract does not say which currency this is.
        number = shown(value, "X").removeprefix("X ")
        return f"{number}元" if unit == "元" else f"{unit}{number}"
    number = f"{Decimal(plain(Decimal(f'{value:.6f}'))):,f}"
    return number + unit if unit in ("", "%") else f"{number} {unit}{'s' * (value != 1)}"
