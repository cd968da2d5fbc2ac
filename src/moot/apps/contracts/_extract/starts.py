"""Words that name the day from which a contract, or a period, is counted."""

import re
from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

from moot.apps.contracts._extract.dates import Dated
from moot.apps.contracts._extract.papers import PAPER
from moot.apps.contracts._facts import AGREEMENT_DATE, EFFECTIVE_DATE, LAST_SIGNATURE

_THIS = rf"(?:this|the) (?:[\w-]+ ){{0,3}}?(?:{PAPER}|document)"
_SIGNED = r"(?:(?:fully|duly|last|first|mutually) )?(?:sign|execut|countersign)(?:ed|s|es?)?\b"
_LAST = re.compile(r"\b(?:last|later|latest|latter|both|all|each|fully?|final)\b")
SIGNING = re.compile(
    r"(?:the )?(?:day and year|date(?: and year)?|day) "
    rf"(?:hereof|of {_THIS}(?! (?:is|was)\b)|(?:as )?(?:first )?(?:appearing |herein ?)?above"
    r"(?: (?:first )?(?:written|set forth|stated|mentioned))?"
    r"|(?:first )?(?:written|set forth|set out|stated|indicated|noted|listed|shown|specified"
    r"|appearing"
    r"|referenced|mentioned)(?: (?:first )?above| (?:in|on|at) the (?:preamble|first|introductory"
    r"|opening|top|head|cover)"
    r"| below(?= |\b)| on the signature| herein|(?! [ioa][nt]\b| by)))"
    r"|(?:the )?(?:(?:last|later|latest) )?(?:(?:date|day|moment) of )?(?:its |their |the )?"
    r"(?:parties['’] )?"
    r"(?:(?:full|last|final|mutual|due|later|latest|formal) )?(?:party['’]s )?(?:execution|signing"
    r"|signatures?)"
    rf"(?! date)(?! (?:and delivery )?of (?!{_THIS}|both|all|each|the (?:last|part))\w)"
    r"(?: (?:hereof|by (?:both|all|each|the last)\b))?"
    r"|(?:the )?(?:execution|signing|signature) date(?: hereof)?"
    r"|(?:(?:the )?(?:(?:last|later|latest) )?(?:date|day)(?: on which| that| upon which| when)? "
    r"|when |once )?"
    rf"(?:(?:it|{_THIS}) (?:is|was|has been) |being |(?:both|all|the last(?: of the)?|the"
    rf"|each) part\w+ (?:ha(?:s|ve) |to )?)?{_SIGNED}"
    r"(?: by (?:both|all|each|the last)\b)?"
    r"|(?:the )?(?:last|later|latest) (?:of the (?:two )?)?(?:signature )?dates? (?:\w+ ){0,3}below"
    r"|its date\b(?! of)"
)
_CONDITIONAL = re.compile(
    r"[^.;]{0,70}?\b(?:and|subject to|conditional (?:up)?on) (?:\w+ ){0,4}?(?:approv|receipt"
    r"|payment|ratif)"
)
_DEFINED = re.compile(r"""(?:the|such|its) ["“]?((?:(?!date|of |the |and )[\w-]+ ){1,4}date)\b""")
_OF_ANOTHER = re.compile(r"""["”]? (?:of|for|under) (?!this |the (?:agreement|contract|term)\b)""")
_TIME = re.compile(
    r"(?:(?:\d\d?[:.]\d\d ?(?:[ap]\.?m\.?)?|midnight|noon|the (?:close|end|opening) of "
    r"(?:business|the day))"
    r"[a-z ,.()]{0,40}? on )?(?:and (?:from|including) |or about )?"
    r"(?:the (?:day|date) of |the |this )?"
    r"(?:[a-z]{3,6}day,? )?"
)


class Start(NamedTuple):
    """A day as it is named: by its date, or by the term to look up. An event has neither."""

    end: int
    day: date | None = None
    term: str = ""


def date_at(text: str, at: int, dates: Sequence[Dated]) -> Dated | None:
    """Give the date that stands at `at`, perhaps after a time of day."""
    dated = next((one for one in dates if one.start >= at), None)
    return dated if dated and _TIME.fullmatch(text, at, dated.start) else None


def start_at(text: str, at: int, dates: Sequence[Dated]) -> Start:
    """Read the day that is named at `at` in text that is in lower case."""
    if dated := date_at(text, at, dates):
        return Start(dated.end, day=dated.value)
    if (signing := SIGNING.match(text, at)) and not _CONDITIONAL.match(text, signing.end()):
        last = _LAST.search(signing[0]) or "below" in signing[0]
        return Start(signing.end(), term=LAST_SIGNATURE if last else AGREEMENT_DATE)
    if (defined := _DEFINED.match(text, at)) and not _OF_ANOTHER.match(text, defined.end()):
        spelled_out = date_at(text, defined.end() + 2, dates) or date_at(
            text, defined.end() + 4, dates
        )
        if spelled_out and text.startswith((", ", " of ", " on "), defined.end()):
            return Start(spelled_out.end, day=spelled_out.value)
        name = defined[1]
        return Start(
            defined.end(), term=EFFECTIVE_DATE if name == "agreement effective date" else name
        )
    return Start(at)
