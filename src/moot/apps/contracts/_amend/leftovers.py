"""Sentences that speak of a change in words that give no instruction.

They are reported as not applied, so that one change that was understood cannot hide another.
"""

import re
from collections.abc import Iterator

from moot.apps.contracts._extract.dates import MAY
from moot.apps.contracts._extract.sentences import sentence_at
from moot.apps.contracts._facts import Clause

_CHANGE = re.compile(
    r"\b(?:(?:is|are|be) (?:hereby |now |further )?(?:(?:in|de)creased|reduced|raised|lowered"
    r"|doubled|halved|extended|prolonged|shortened|postponed|deferred|moved|brought forward"
    r"|(?:pushed|put) back|replaced|changed|adjusted|cancell?ed|withdrawn|novated|disapplied)"
    r"|(?:agrees? to|hereby) (?:(?:in|de)crease|reduce|raise|lower|extend|prolong|shorten|postpone"
    r"|defer|replace|change|remove|delete)s?"
    r"|go(?:es)? (?:up|down)|replaces|in (?:place|lieu) of|no longer|be read as"
    r"|(?:more|less|longer|shorter) than (?i:section|clause|article) \d)\b"
    r"|变更|调整|更[换正改]|改[为由按成]|[上下]浮|[上下]调|[涨降][至到为价]|增加|减[少免]|延[长期]|缩短|推迟"
    r"|提前至|续[签租期]|取消|免除"
)
_NO_CHANGE = re.compile(
    rf"\b(?:{MAY}|not|nothing|whereas|except|if|unless|in the event|to the extent|wish|desire"
    r"|request|remains?|unchanged|conflict|inconsisten|counterpart|hereafter|from time to time"
    r"|this (?:\w+ )?(?:amendment|addendum) (?:is|supersedes|replaces))"
    r"|(?:as follows|following|below)[:.]?$"
    r"|鉴于|[如若]|除[^，]*外|未|不[得作予变]|其[余他]|冲突|不一致|有权|可以|事宜|达成|(?:协议|[下条])[：:]?$"
)


def leftovers(clause: Clause) -> Iterator[tuple[int, int]]:
    """Give the span of each sentence that states a change."""
    text = clause.text
    cues = _CHANGE.finditer(text) if not clause.part else ()
    for first, last in sorted({sentence_at(text, *cue.span()) for cue in cues}):
        sentence = text[first:last]
        is_heading = not sentence.endswith((".", "。", ";", "；")) and len(sentence) < 40
        if not is_heading and not _NO_CHANGE.search(sentence.lower()):
            yield first, last
