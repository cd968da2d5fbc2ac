"""Traditional Chinese is read as simplified, and reported as it was written.

Each character stands for exactly one, so an offset means the same place in both spellings.
"""

import re
from collections.abc import Callable, Iterable
from functools import cache

from moot._extras import needs_extra
from moot._text.content import HAN

_FOLDED = re.compile(f"[{HAN}「」]")
_RUN = re.compile(f"[{HAN}]+")
_QUOTES = {"「": "“", "」": "”"}
# Taiwan's and Hong Kong's words, for the ones of equal length that the rules know.
_WORDS = {"契约": "合同", "合约": "合同", "营业日": "工作日"}
# 參 is a numeral only within a sum, where 参 is also a common slip for 叁. It is ginseng too.
_THREE = "(?<![人红海洋丽党丹山])参(?=[拾佰仟万亿元圆角])|(?<=[拾佰仟零])参"
_WORD = re.compile("|".join([*_WORDS, _THREE]))


@cache
def _converter() -> Callable[[str], str]:
    with needs_extra("contracts"):
        from opencc import OpenCC

    return OpenCC("t2s").convert


@cache
def _character(character: str) -> str:
    return _QUOTES.get(character) or _converter()(character)[0]


def simplified(text: str) -> str:
    if text.isascii() or not _FOLDED.search(text):
        return text
    text = _FOLDED.sub(lambda match: _character(match[0]), text)
    return _WORD.sub(lambda match: _WORDS.get(match[0], "叁"), text)


def as_written(text: str, spellings: Iterable[tuple[str, str]]) -> str:
    """Respell the Chinese in `text` by the first (simplified, written) passage that holds it."""
    passages = list(spellings)

    def respell(run: re.Match[str]) -> str:
        for read, written in passages:
            if (at := read.find(run[0])) >= 0:
                return written[at : at + len(run[0])]
        return run[0]

    return _RUN.sub(respell, text)
