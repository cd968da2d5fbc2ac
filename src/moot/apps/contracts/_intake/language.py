"""Whether a document is in a language that the rules can read."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from moot._text.content import HAN, is_chinese
from moot._text.legibility import is_garbled
from moot._text.numbers import NUMBER_WORDS
from moot.apps.contracts._facts import Language

_SCRIPTS = {
    "Japanese": "\u3041-\u30fa",
    "Korean": "\uac00-\ud7af",
    "a Cyrillic script": "\u0400-\u04ff",
    "an Arabic script": "\u0600-\u06ff\ufb50-\ufdff\ufe70-\ufefc",
    "Greek": "\u0370-\u03ff",
    "Hebrew": "\u0590-\u05ff",
    "Thai": "\u0e00-\u0e7f",
    "an Indic script": "\u0900-\u0dff",
}
_SCRIPT = {name: re.compile(f"[{characters}]") for name, characters in _SCRIPTS.items()}
_ANY_SCRIPT = re.compile(f"[{''.join(_SCRIPTS.values())}{HAN}]")
_HAN = re.compile(f"[{HAN}]")
_WORD = re.compile(r"[^\W\d_]+")
_ENGLISH = frozenset(NUMBER_WORDS).union(
    str.split(
        "the of and to shall will by with this that or any is are be from which not its each may "
        "on as for at if such per all under between must you we "
        "agreement party name address title signature dollars amount year month days"
    )
)
# Only for naming a language. One that is not here is still told from English.
_OTHERS = {
    "French": "le les des du et est une dans pour par sont au aux qui ce cette être",
    "German": "der die das und ist den von mit für des nicht wird zu dem eine auf",
    "Spanish": "el los las del y por con para una que se su al será",
    "Italian": "il di che della per è non dei delle gli alla sono nel",
    "Portuguese": "o os do da dos das em não ao pelo pela uma com será",
    "Dutch": "het een van en zijn voor niet op te dat aan wordt",
}
_COMMON = {name: frozenset(words.split()) for name, words in _OTHERS.items()}
_FIGURE_IN_PROSE = re.compile(r"(?:\b[a-zà-ÿ]+ ){4}\(?[$€£]?\d")
_GARBLED = "garbled"
_PASSAGE = 300  # characters that are judged together


class Understanding(NamedTuple):
    """`obstacle` says what could not be read, if anything. "other" means that none of it can."""

    language: Language
    obstacle: str = ""


def understand(paragraphs: Sequence[str]) -> Understanding:
    lengths: Counter[str] = Counter()
    examples: dict[str, str] = {}
    has_figures = False
    for passage in _passages(paragraphs):
        if kind := _kind(passage):
            lengths[kind] += len(passage)
            examples.setdefault(kind, passage)
            has_figures |= kind in _COMMON and bool(_FIGURE_IN_PROSE.search(passage))
    known = lengths.pop("known", 0)
    language: Language = "zh" if is_chinese("".join(paragraphs[:200])) else "en"
    if not lengths:
        return Understanding(language)
    ((kind, _),), unknown = lengths.most_common(1), lengths.total()
    cause = "garbled" if kind == _GARBLED else f"in {kind}"
    advice = (
        "Get a fresh copy." if kind == _GARBLED else "Only English and Chinese can be reviewed."
    )
    if unknown > known * 4:
        return Understanding("other", f"The text is {cause}, so no check could run. {advice}")
    # A name, an address or a table of codes may look foreign for a line or two. A sentence with
    # a figure in it is a term that went unchecked, however short.
    if unknown < min(known / 10, _PASSAGE * 5) and not has_figures:
        return Understanding(language)
    start = " ".join(examples[kind].split())[:60]
    share = f"About {max(unknown / (known + unknown), 0.01):.0%} of the text"
    return Understanding(language, f"{share} is {cause}, and was not checked: “{start}…” {advice}")


def _passages(paragraphs: Sequence[str]) -> Iterator[str]:
    passage = ""
    for paragraph in paragraphs:
        if len(paragraph) >= _PASSAGE / 3:
            yield paragraph
        elif len(passage := f"{passage} {paragraph}") >= _PASSAGE:
            yield passage
            passage = ""
    yield passage


def _kind(passage: str) -> str | None:
    """Give "known", "garbled" or a language, or None for a passage with too few words to tell."""
    sample = passage[:1_000]
    if not sample.isascii() and _ANY_SCRIPT.search(sample):
        for name, script in _SCRIPT.items():
            if len(script.findall(sample)) > len(sample) * (0.08 if name == "Japanese" else 0.3):
                return name
        if len(_HAN.findall(sample)) * 8 > len(sample):
            return _GARBLED if is_garbled(sample) else "known"
    written = _WORD.findall(sample)
    words = list(map(str.lower, written))
    english = sum(map(_ENGLISH.__contains__, words))
    if english > len(words) * 0.12:
        return "known"
    counts = {name: sum(word in common for word in words) for name, common in _COMMON.items()}
    likeliest = max(counts, key=counts.__getitem__)
    if counts[likeliest] >= max(3, len(words) * 0.1, english * 2):
        return likeliest
    if english > len(words) * 0.04:
        return "known"
    if is_garbled(sample):
        return _GARBLED
    # Prose is mostly in lower case. Headings, addresses and tables are not.
    prose = sum(word.islower() and len(word) > 1 for word in written) >= max(len(words) * 0.6, 10)
    return "another language" if prose else None
