"""Citations of the contract's own clauses, and the places left blank or redacted."""

import re
from collections.abc import Iterator

from moot._text.numbering import ROMAN, ZH_NUMERAL
from moot.apps.contracts._facts import Clause, Note, Reference, place

_NUMBER = (
    rf"(?:\d{{1,3}}(?:\.\d{{1,3}}){{0,4}}(?![\d-]|\.\d|[A-Za-z]\w)|{ROMAN}(?<=[IVXL])\b(?!\.\d))"
)
_ITEMS = r"(?: ?\(\w{1,4}\)){0,4}(?: \([A-Z][^()]{2,100}\))?"
_CITED = re.compile(
    rf"(?:[Ss]ection|SECTION|[Aa]rticle|ARTICLE|[Cc]lause|CLAUSE|[Pp]aragraph)(?P<plural>[sS])? "
    rf"(?P<list>{_NUMBER}{_ITEMS}(?:(?:,? (?:and|or|through|to|and/or) |, )(?:Section "
    rf"|Article )?{_NUMBER}{_ITEMS}){{0,20}})"
)
_CITED_SIGNS = ("ection", "rticle", "lause", "aragraph", "SECTION", "ARTICLE", "CLAUSE")
_LISTED = re.compile(rf"\([^()]*\)|({_NUMBER})")
_ELSEWHERE = re.compile(
    r"(?i)[A-Z]?(?:-\d+)?(?:(?:,? (?:and |or )?)?\(\w{1,4}\))*"
    r"(?:, (?:as applicable|inclusive|respectively))?,? "
    r"(?:(?:of|in|to|under) (?!this|these|the agreement|the contract"
    r"|section|article|any|such|a |an |\d{4}\b(?! Act))"
    r"(?:the |that |said )?(?-i:[A-Z\d])|there(?:of|in|to|under)|et\.? seq|of (?:such|said|that) "
    r"|of the (?:[a-z]+ ){1,3}(?:agreement|contract|conditions|lease|act|code)\b)|[A-Z]-\d"
)
_BROKEN = re.compile(
    r"(?i)error ?! ?(?:reference source not found|bookmark not defined)"
    r"|错误 ?[!！] ?(?:未找到引用源|未定义书签|找不到参照来源|尚未定义书签)"
    r"|fehler! verweisquelle konnte nicht gefunden werden|erreur ?! source du renvoi introuvable"
)
_OPENS_A_SENTENCE = re.compile(r" (?:shall|applies|does not|is|are|of th[ei])\b")
_CITED_ZH = re.compile(
    rf"第({ZH_NUMERAL})条|(?:第|(?<=本合同)|(?<=本协议))(\d{{1,2}}(?:\.\d{{1,2}}){{1,3}})[条款]"
)
_ELSEWHERE_ZH = re.compile(
    r"(?:》|法典?|条例|办法|规定|解释|原合同|原协议|主合同|主协议|通用条[款件]|招标文件|章程|细则"
    r"|准则)[^，。；]{0,24}$"
)
_GAPS = re.compile(
    r"(?P<redaction>\[ ?\*[ *]{0,12}\]|\*{3,8}(?!\*)|\[(?i:redacted|omitted"
    r"|confidential)[^\]]{0,80}\])"
    r"|(?P<blank>_{3,}|＿{2,}|\[[ _●•·.]{0,30}\]|\[(?i:insert|name|date|tb[cd])[^\]]{0,80}\]"
    r"|\[(?:\w+ ){0,2}(?i:name|date|amount|address|number|state)\]|<<[^<>]{1,40}>>|\$ ?X[X,]+"
    r"|(?<=day of) (?=,? ?(?:19|20)\d\d)|(?<=[a-z]) (?=, (?:19|20)\d\d\b)"
    r"|(?<!\w)__(?=,? (?:19|20)\d\d\b|(?:st|nd|rd|th)? day\b| [A-Z][a-z]+,? (?:19|20)\d\d\b)"
    r"|TBD\b|\{\{?[^{}]{1,80}\}\}?"
    r"|【[\W_]{0,20}】|：[。；）]|年 月 日|第 种|(?<=[为币]) (?=[元天]))"
)
_GAP_SIGNS = str.split("[|__|***|{|TBD|：|＿|【|年 月|<<|XX| 元| 天| , 19| , 20|day of 20", "|")
_SIGNATURE_LINE = re.compile(
    r"(?i)(?:^|\n|/s/[^\n]*|\b(?:(?-i:By|BY)|by(?= ?:)|(?:^|\n|signed )by|name|title|its|signature"
    r"|signed) ?:? ?)$"
)


def find_references(clause: Clause) -> Iterator[Reference]:
    text = clause.text
    for broken in _BROKEN.finditer(text) if "!" in text or "！" in text else ():
        yield Reference(**place(clause, *broken.span()), target="")
    for cited in _CITED.finditer(text) if any(map(text.__contains__, _CITED_SIGNS)) else ():
        heading = cited.start() == 0 or text[cited.start() - 1] == "\n"
        if (heading and not _OPENS_A_SENTENCE.match(text, cited.end())) or _ELSEWHERE.match(
            text, cited.end()
        ):
            continue
        numbers = [n for n in _LISTED.finditer(text, cited.start("list"), cited.end()) if n[1]]
        for number in numbers:
            # In "Section 4, 30 days after", the list is over.
            alike = ("." in number[1]) == ("." in numbers[0][1]) and "." in number[1]
            if number is numbers[0] or cited["plural"] or alike or text[number.start() - 2] in "ne":
                yield Reference(**place(clause, cited.start(), number.end()), target=number[1])
    for cited in _CITED_ZH.finditer(text) if "第" in text or "本" in text else ():
        before = text[max(cited.start() - 30, 0) : cited.start()]
        ours = before.endswith(("本合同", "本协议"))
        if before and before[-1] != "\n" and (ours or not _ELSEWHERE_ZH.search(before)):
            yield Reference(**place(clause, *cited.span()), target=cited[1] or cited[2])


def find_notes(clause: Clause) -> Iterator[Note]:
    text = clause.text
    gaps = list(_GAPS.finditer(text)) if any(map(text.__contains__, _GAP_SIGNS)) else []
    for kind in ("blank", "redaction"):
        found = [
            gap
            for gap in gaps
            if gap[kind]
            and not (
                gap[0][0] == "_"
                and _SIGNATURE_LINE.search(text, max(gap.start() - 40, 0), gap.start())
            )
        ]
        if found:
            start, end = found[0].span()
            start = max(
                text.rfind("\n", 0, start) + 1,
                text.find(" ", max(start - 40, 0), start) + 1 if start > 40 else 0,
                start - 40,
            )
            where, spans = (
                place(clause, start, min(end, start + 140)),
                tuple(gap.span() for gap in found),
            )
            yield Note(**where, kind=kind, count=len(found), spans=spans)
