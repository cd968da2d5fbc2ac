"""Telling text from the gibberish that a PDF gives when its fonts do not name their letters."""

import re

from moot._text.content import HAN

# Control codes, private use, the replacement character, and "(cid:12)" from other extractors.
_NO_CHARACTER = re.compile(r"[\x00-\x08\x0e-\x1f\x7f-\x9f\ue000-\uefff\uf100-\uf8ff\ufffd]")
_HAN = re.compile(f"[{HAN}]")
_LATIN = re.compile("[a-zà-ÿ]+")
_ACCENTED = re.compile("[\xa1-\xff]")
_PUNCTUATION = re.compile(r"""[!"#%&'()+;<>?@\\^`{}~]""")
# These make up about two thirds of the letters in any language written in the Latin alphabet.
_COMMON_LETTERS = "etaoinsrl"
_COMMON_HAN = frozenset(
    "的一是在不有和人为為方甲乙合同本年月日条條款定应應按以及或者其公司元金额額期行法约約"
    "名称稱号號数數价價量单單地址电電话話表品项項目工程业業务務产產"
)
_SAMPLE = 4_000
_ENOUGH = 80  # characters, below which a heading or a row of codes could look like anything


def is_garbled(text: str) -> bool:
    """Judge a page or a passage by how often its characters occur. Any language passes."""
    sample = "".join(text[:_SAMPLE].split()).lower()
    if len(_NO_CHARACTER.findall(sample)) + sample.count("cid:") > max(len(sample) * 0.12, 8):
        return True
    if len(sample) < _ENOUGH:
        return False
    han, latin = [] if sample.isascii() else _HAN.findall(sample), "".join(_LATIN.findall(sample))
    if len(han) >= max(_ENOUGH, len(latin)):
        return sum(character in _COMMON_HAN for character in han) < len(han) * 0.03
    if max(len(_ACCENTED.findall(sample)), len(_PUNCTUATION.findall(sample))) > len(sample) * 0.45:
        return True
    common = sum(map(sample.count, _COMMON_LETTERS))
    return len(latin) >= max(_ENOUGH, len(sample) / 2) and common < len(latin) * 0.47
