"""Naming a clause by its heading and its wording, in English or Chinese."""

import re
import tomllib
from collections.abc import Iterator
from importlib.resources import files

from moot._text.content import is_chinese
from moot.apps.contracts._facts import Clause, Label

_RULES = tomllib.loads(files(__package__).joinpath("rules.toml").read_text("utf-8"))
_ALIASES: dict[str, str] = {name: kind for kind, rule in _RULES.items() for name in rule["names"]}
TYPES = tuple(_RULES)
_ALONE = {kind for kind, rule in _RULES.items() if rule.get("alone")}
_WORDING = [
    (
        kind,
        ([cue for cue in rule["cues"] if cue.isascii()], rule["cues"]),
        re.compile("|".join(rule["wording"])),
        re.compile(rule["against"]) if "against" in rule else None,
    )
    for kind, rule in _RULES.items()
    if "wording" in rule
]
_NAMES = "|".join(map(re.escape, sorted(_ALIASES, key=len, reverse=True)))
# An English name must be a whole item of its heading: "Term and Termination", not "Payment Term".
_IN_HEADING = re.compile(
    rf"(?:^|[;,/&] ?| and |(?=[^ -~]))({_NAMES})(?:$|[;,/]| and | & | of | terms$|(?<=[^ -~]))"
)


def usual_name(label: str) -> str:
    """Give the type that a heading or one of CUAD's categories stands for."""
    return _ALIASES.get(label.lower()) or "_".join(re.findall(r"[^\W_]+", label.lower()))


def label_by_rules(clause: Clause) -> Iterator[Label]:
    """A heading is posted in its own words, for the alias table to make sense of."""
    text = clause.text.lower()
    heading = (clause.heading or clause.section).lower()
    for name in dict.fromkeys(_IN_HEADING.findall(heading)):
        if not name.isascii() or (_ALIASES[name] in _ALONE and len(text) > 60):
            yield Label(clause=clause.index, name=name, confidence=1)
        elif len(text) > 60:
            yield Label(clause=clause.index, name=name, confidence=0.4 if clause.heading else 0.25)
    chinese = is_chinese(text[:200])
    for kind, cues, wording, against in _WORDING:
        present = [cue for cue in cues[chinese] if cue in text]
        if not present:
            continue
        if match := _near(present, wording, text):
            confidence = 0.5 if match[0].isascii() and kind not in _ALONE else 1
            yield Label(clause=clause.index, name=kind, confidence=confidence)
        elif against and against.search(text):
            yield Label(clause=clause.index, name=kind, confidence=0.3, against=True)


def _near(cues: list[str], wording: re.Pattern[str], text: str) -> re.Match[str] | None:
    """Search only the sentences that hold a cue."""
    for cue in cues:
        at = text.find(cue)
        while at >= 0:
            end = text.find(".", at) + 1 or len(text)
            if match := wording.search(text, text.rfind(".", 0, at) + 1, end):
                return match
            at = text.find(cue, end)
    return None
