"""A form that has been filled in reads as if it had been typed out.

The underscores and brackets around a value are removed. Those that hold nothing stay, and are
reported as blanks.
"""

import re

from moot._text.content import HAN, PAGE_TURN, has_han
from moot._text.numbers import NUMBER_WORDS

_NUMERALS = "零〇一二两兩三四五六七八九十百千壹贰貳叁參肆伍陆陸柒捌玖拾佰仟"
_UNITS = "年月日天元圆圓万萬亿億角分个個整%份种種"
_RULE = re.compile(r" ?(?:[_＿]+ ?)+")
_BRACKETED = re.compile(
    rf"[【〖] ?([^【】〖〗]{{1,80}}?) ?[】〗]|[\[［] ?([\d,.{_NUMERALS}]{{1,20}}) ?[\]］]"
    rf"(?= ?[{_UNITS}])|[（(] ?(\d{{1,4}}) ?[）)](?=[年月][（(])"
    r"|(?<=[）)]月)[（(] ?(\d\d?) ?[）)](?=日)"
)
# In English, square brackets also hold redactions, prompts and the figure in "thirty [30]".
_SQUARE = re.compile(
    r"\[((?:[A-Z][a-z]{2,8}\.? \d\d?(?:st|nd|rd|th)?,?|\d\d?(?:st|nd|rd|th)? [A-Z][a-z]{2,8},?)"
    r" \d{4}|[A-Z][^\[\]]{1,60} (?i:inc|ltd|llc|llp|limited|corp|corporation|plc|gmbh)\.?)\]"
    r"|(?:(?<=[$€£])|(?<=\b(?:of|is|be) )|(?<=\bfor )|(?<=\bwithin ))\[([$€£]?\d[\d,.]*%?)\]"
)
# A form with a box for each place has a stroke in those that the sum does not reach.
_STRUCK_PLACES = re.compile(r"(?:[_＿ ]*[/×⊗][_＿ ]*[拾佰仟万萬亿億])+")
_PLACEHOLDER = re.compile(
    r"(?i)[\W_x某]*|(?:请|請|待|此处|此處).*"
    r"|.*(?:填|名称|名稱|全称|全稱|姓名|日期|金额|金額|地址).{0,3}"
)
_ARTICLE = re.compile(r"(?:第.{1,6}[条條章]|[\d.、一二三四五六七八九十]{1,6})? ?")
_NUMBER = re.compile(rf"(?:人民[币幣]|[¥$€£])? ?(?:\d|[{_NUMERALS}]+(?:[{_UNITS}_＿ ）)]|$))")
_ENDS_IN_A_NUMBER = re.compile(rf"(?:\d(?:st|nd|rd|th|%)?|[{_NUMERALS}][万萬亿億]?|[元圆圓]整)$")
_CENTURY = re.compile(r"(?<![\d,.])(?:19|20)\d?$|二[〇零].?$")
_ENDS_IN_A_NAME = re.compile(
    rf"(?:[{HAN}]{{4}}(?:公司|中心|大[学學]|[银銀]行|集[团團]|[学學医醫]院|事[务務]所)"
    r"|\w,? (?i:inc|ltd|llc|limited|corp|corporation|plc|gmbh)\.?)$"
)
_MONTH = "(?:January|February|March|April|May|June|July|August|September|October|November|December)"
_SPELLED = rf"(?i:{'|'.join(sorted(NUMBER_WORDS))})\b"
# A date or a number in words is a value wherever it stands.
_WRITTEN = re.compile(
    rf"(?:\d\d?(?:st|nd|rd|th)? )?{_MONTH}\b(?: \d\d?(?:st|nd|rd|th)?\b)?(?:,? \d{{4}})?"
    rf"|\d{{1,4}}[/.-]\d\d?[/.-]\d{{2,4}}|{_SPELLED}(?:[ -](?:and )?{_SPELLED})*"
)
_PROPER_NAME = re.compile(r"[A-Z\d][\w.'’-]*(?: [A-Z][\w.'’-]*){0,5}")
_A_LABEL = re.compile(
    r"(?i)\b(?:name|dated?|title|signature|address|no|number|phone|e-?mail|city|state|county|code"
    r"|zip|initials?|amount|dollars|tenant|landlord|employee|employer|buyer|seller|witness)$"
    r"|(?:[名称稱址话話期号號码碼字章省市]|代表人?|[责責系理]人)$"
)
_A_PARTYS_LABEL = re.compile(r"[方人者名）)][：:]$")
_A_PERSON = re.compile(rf"(?![{_UNITS}]+(?![{HAN}]))[{HAN}]{{2,4}}(?![{HAN}：:])")
_NAME_THEN_LABEL = re.compile(r"(?:[A-Z][\w.]+ ){2,4}[A-Z][a-z]+:")
_ENDS_IN_WORDS = re.compile(
    rf"(?:\b{_MONTH}|\b{_SPELLED}|(?:: |\b(?:between|and|of) ){_PROPER_NAME.pattern}"
    rf"|[方人者名）)][：:][{HAN}]{{2,12}})$"
)
_COUNTED = re.compile(
    rf"(?!年.{{0,2}}(?:月|$))[{_UNITS}]"
    r"|(?i:(?:business |calendar |working )?(?:hour|day|week|month|year)s?|dollars|per ?cent)\b|\)"
)
_WORDS = re.compile(r"[^_＿:：。，；;|]{2,80}")
# What is printed between two blanks, as in ____省____市 or "____ day of ____".
_PRINTED = re.compile(
    rf"[{_UNITS}省市区區县縣号號路室方至到起止和与與及或、/（(）)]|[a-z]{{2}}|[,.-]"
    r"|(?:Date|Name|Title|By|Its|Dollars|County|Street|Signature|Initials?)\b"
)
_SPACED = re.compile(
    rf"(?<=[{_NUMERALS}]) (?=[{_NUMERALS}{_UNITS}])|(?<=[年月万萬亿億币幣自至第]) (?=[{_NUMERALS}])"
    r"|(?<=[元圆圓]) (?=整)|(?<=[万萬亿億]) (?=[元圆圓])"
)


def typed_out(paragraph: str) -> str:
    if "[" in paragraph:
        paragraph = _SQUARE.sub(_without_square_brackets, paragraph)
    if has_han(paragraph) or "【" in paragraph:
        paragraph = _SPACED.sub("", _BRACKETED.sub(_without_brackets, paragraph))
        if "写" in paragraph or "寫" in paragraph:
            paragraph = _STRUCK_PLACES.sub("", paragraph)
    if "_" not in paragraph and "＿" not in paragraph:
        return paragraph
    rules = [rule for rule in _RULE.finditer(paragraph) if not _joins_words(rule)]
    starts, ends = [0, *(rule.end() for rule in rules)], [*(rule.start() for rule in rules), None]
    texts = [paragraph[start:end] for start, end in zip(starts, ends, strict=True)]
    out, closes = [texts[0]], False
    for at, rule in enumerate(rules):
        before, after = texts[at], texts[at + 1]
        following = texts[at + 2] if at + 1 < len(rules) else None
        opens = _starts_a_value(before, rule[0], after, following)
        numbered = not at and _ARTICLE.fullmatch(before)  # as in "1.______"
        filled = opens or closes or (not numbered and _ends_a_value(before, rule[0], after))
        closes = opens and bool(_WORDS.fullmatch(after) or _is_short(after)) and not _runs_on(after)
        out += [_gap(before, after) if filled else rule[0], after]
    return "".join(out).strip(" ")


def _without_square_brackets(match: re.Match[str]) -> str:
    value = match[match.lastindex or 0]
    is_prompt = re.search(r"(?i)\b(?:insert|name|your|company|party|xx+)\b|\*", value)
    return match[0] if is_prompt else value


def _without_brackets(match: re.Match[str]) -> str:
    value = match[match.lastindex or 0]
    is_heading = _ARTICLE.fullmatch(match.string[: match.start()].lstrip(PAGE_TURN))
    is_value = _NUMBER.match(value) or _ENDS_IN_A_NAME.search(value)
    if _PLACEHOLDER.fullmatch(value) or (is_heading and not is_value):
        return match[0]
    return value


def _joins_words(rule: re.Match[str]) -> bool:
    """Tell the underscore in ada_lind@example.com or in {{甲方_名称}}."""
    before, after = (
        rule.string[max(rule.start() - 40, 0) : rule.start()],
        rule.string[rule.end() :][:1],
    )
    if before.rfind("{") > before.rfind("}"):
        return True
    both = before[-1:] + after
    return (
        rule[0] == "_"
        and len(both) == 2
        and both.isascii()
        and both.isalnum()
        and not both.isdigit()
    )


def _starts_a_value(before: str, rule: str, after: str, following: str | None) -> bool:
    """`following` is the text past the next rule, if there is one."""
    touching = not rule.endswith(" ")
    labelled = before.endswith((":", "："))
    if _WRITTEN.match(after) and (touching or labelled or _WRITTEN.fullmatch(after)):
        return True
    if _A_PARTYS_LABEL.search(before[-8:]) and _A_PERSON.match(after):
        return True
    if before.endswith(("年", "月")) and re.match(r"\d\d?[月日]", after):
        return True
    if _NUMBER.match(after):
        # "20" opens a year in `____, 20__`, and is a value in `__20__ days`.
        priced = before.endswith(tuple("$€£¥"))
        counts = priced or _CENTURY.search(before[-6:]) or _COUNTED.match(following or "")
        is_item = re.match(r"\d{1,2}[.)、）](?!\d)", after) or (
            re.fullmatch(r"(?:19|20)\d?", after) and not counts
        )
        dated = re.match(r"(?:19|20)\d\d(?!\d)(?![年/.-])", after) and not touching
        dated = dated and before.isascii() and not priced
        return not is_item and not dated and (touching or labelled or _is_short(after))
    words = _WORDS.match(after)
    if not words or after[words.end() :].startswith((":", "：")):
        return bool(words and labelled and touching and _NAME_THEN_LABEL.match(after))
    if _PRINTED.match(after) and not (labelled and _ENDS_IN_A_NAME.search(words[0])):
        return False
    enclosed = following is not None and words.end() == len(after)
    if _ENDS_IN_A_NAME.search(words[0]):
        return True
    if after.isascii():
        is_name = _PROPER_NAME.fullmatch(after) and not _A_LABEL.search(after)
        return enclosed and after[0].isupper() and bool(touching or labelled or is_name)
    return labelled or (enclosed and bool(re.search("国|國|香港|澳[门門]|新加坡", after)))


def _is_short(value: str) -> bool:
    return bool(re.fullmatch(rf"[¥$€£]? ?[\d,.{_NUMERALS}{_UNITS}]+(?:st|nd|rd|th)?", value))


def _runs_on(after: str) -> bool:
    """In `__2025年____月`, the value ends at the printed 年, and the next rule is a new one."""
    return bool(_NUMBER.match(after)) and after[-1] in "年月" and len(after) < 6


def _ends_a_value(before: str, rule: str, after: str) -> bool:
    if _ENDS_IN_A_NAME.search(before[-20:]):
        return not rule.startswith(" ") or not before.isascii()
    if rule.startswith(" "):
        return False
    if _ENDS_IN_A_NUMBER.search(before[-6:]):
        priced = re.search(r"[$€£¥]\d+$", before[-6:])
        return bool(not _CENTURY.search(before[-6:]) or priced or _COUNTED.match(after))
    return bool(_ENDS_IN_WORDS.search(before[-60:]) and not _A_LABEL.search(before[-14:]))


def _gap(before: str, after: str) -> str:
    """Give what stands in a rule's place: a space between words, and otherwise nothing."""
    left, right = before[-1:], after[:1]
    if not left or not right or left in "$€£¥(" or right in ",.;)%":
        return ""
    if left.isdigit() and re.match(r"(?:st|nd|rd|th)\b", after):
        return ""
    if _CENTURY.search(before[-6:]) and re.match(r"\d\d?(?!\d)", after):
        return ""
    if left == "日" and right.isdigit():
        return " "
    next_label = left != "：" and re.match(rf"(?![{_UNITS}])[{HAN}（）/]{{2,12}}：", after)
    return " " if (left + right).isascii() or next_label else ""
