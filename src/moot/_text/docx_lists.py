"""Word's automatic numbering, which is in no paragraph's text and has to be counted."""

import re
from xml.etree.ElementTree import Element

W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_LEVELS = 9
_ROMAN = (("C", 100), ("XC", 90), ("L", 50), ("XL", 40), ("X", 10), ("IX", 9), ("V", 5), ("IV", 4))


class Lists:
    """Gives each paragraph its number. Ask in document order."""

    def __init__(self, numbering: Element, styles: Element) -> None:
        self._styles = {style.get(f"{W}styleId"): style for style in styles.iter(f"{W}style")}
        self._lists = {num.get(f"{W}numId"): num for num in numbering.iter(f"{W}num")}
        self._schemes = {
            scheme.get(f"{W}abstractNumId"): scheme for scheme in numbering.iter(f"{W}abstractNum")
        }
        # Lists that share a scheme share its counters, unless one overrides the start.
        self._counters: dict[str | None, dict[int, int]] = {}
        self._begun: set[tuple[str | None, int]] = set()

    def next_label(self, paragraph: Element) -> str:
        list_id = self._inherited(paragraph, "numId")
        depth = int(self._inherited(paragraph, "ilvl") or 0)
        num = self._lists.get(list_id)
        level = self._level(num, depth) if num is not None and depth < _LEVELS else None
        if num is None or level is None:
            return ""
        counters = self._counters.setdefault(_value(num, "abstractNumId"), {})
        restart = _value(num, f"lvlOverride[@{W}ilvl='{depth}']/{W}startOverride")
        if restart and (list_id, depth) not in self._begun:
            counters[depth] = int(restart)
        else:
            counters[depth] = counters.get(depth, _start(level) - 1) + 1
        self._begun.add((list_id, depth))
        for deeper in range(depth + 1, _LEVELS):
            counters.pop(deeper, None)
        if _value(level, "numFmt") == "bullet":
            return "• "

        def number(match: re.Match[str]) -> str:
            at = int(match[1]) - 1
            shown = self._level(num, at)
            style = "decimal" if level.find(f"{W}isLgl") is not None else _value(shown, "numFmt")
            return _spell(counters.setdefault(at, _start(shown)), style or "decimal")

        return re.sub(r"%([1-9])", number, (_value(level, "lvlText") or "")[:50]) + " "

    def _inherited(self, paragraph: Element, name: str) -> str | None:
        """Read a numbering property from the paragraph, or else from its chain of styles."""
        holder, parent = paragraph, _value(paragraph, f"pPr/{W}pStyle")
        for _ in range(_LEVELS * 2):
            found = _value(holder, f"pPr/{W}numPr/{W}{name}")
            if found is not None or parent is None or parent not in self._styles:
                return found
            holder = self._styles[parent]
            parent = _value(holder, "basedOn")
        return None

    def _level(self, num: Element, depth: int) -> Element | None:
        path = f"{W}lvl[@{W}ilvl='{depth}']"
        override = num.find(f"{W}lvlOverride/{path}")
        scheme = self._schemes.get(_value(num, "abstractNumId"))
        return override if override is not None or scheme is None else scheme.find(path)


def _value(parent: Element | None, path: str) -> str | None:
    node = None if parent is None else parent.find(W + path)
    return None if node is None else node.get(f"{W}val")


def _start(level: Element | None) -> int:
    return int(_value(level, "start") or 1)


def _spell(number: int, style: str) -> str:
    if style == "none":
        return ""
    if not 0 < number < 400:
        return str(number)
    if style.endswith("Letter"):
        text = chr(ord("A") + (number - 1) % 26) * ((number - 1) // 26 + 1)
    elif style.endswith("Roman"):
        text = ""
        for letters, value in (*_ROMAN, ("I", 1)):
            count, number = divmod(number, value)
            text += letters * count
    elif style.startswith(("chinese", "japaneseCounting", "taiwanese")) and number < 100:
        tens, units = divmod(number, 10)
        digits = ["", *"一二三四五六七八九"]
        text = (digits[tens] if tens > 1 else "") + ("十" if tens else "") + digits[units]
    else:
        text = f"{number:02}" if style == "decimalZero" else str(number)
    return text.lower() if style.startswith("lower") else text
