"""Reading what an amendment says to do: replace, delete, add, or change one value."""

import re
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from moot._text.numbering import ROMAN, ZH_NUMERAL, number_path
from moot.apps.contracts._amend.leftovers import leftovers
from moot.apps.contracts._amend.quotations import closing_quote, then_and_now
from moot.apps.contracts._extract.dates import MAY, ORDINALS, find_dates
from moot.apps.contracts._extract.quantities import find_quantities
from moot.apps.contracts._extract.sentences import sentence_at
from moot.apps.contracts._facts import Action, Clause

AMENDS = re.compile(
    r"(?i)amendment|amending|addendum|supplement(?:al|ary)? (?:agreement|no|to)|modification"
    r"|extension"
    r"|variation|change order|waiver|(?:renewal|termination) (?:agreement|of)|side letter"
    r"|(?:补充|变更|修订|续[签租]|延期|展期|增补)(?:协议|合同)"
)
_NUMBER = (
    rf"(?:\d{{1,3}}(?:\.\d{{1,3}}){{0,4}}(?:\.[A-Z]\b)?|{ROMAN}\b)(?: ?\([a-zA-Z\d]{{1,4}}\))*"
)
_TARGET = re.compile(
    r"(?i:(?:sub-?)?(?:section|clause|article|paragraph)s?) "
    rf"(?P<numbers>{_NUMBER}(?:(?:,? and |, ){_NUMBER})*)"
    r"|(?P<part>(?i:exhibit|schedule|annex|appendix|attachment) (?:[A-Z]|\d\d?|[IVX]+)\b"
    r"(?:[-.]\d\d?)?|附件[一二三四五六七八九十\d]+)"
    rf"|第(?P<article>{ZH_NUMERAL}|\d\d?(?:\.\d\d?)+)[条款]"
    rf"(?:第[（(]?(?P<item>{ZH_NUMERAL})[）)]?[款项])?"
)
_IS = (
    r"\b(?:is|are|shall be|will be)(?:,? and (?:the same )?(?:hereby is|is hereby|hereby are),?)? "
    r"(?:hereby )?(?:further )?"
)
_LAPSES = r"\b(?:shall|will) (?:no longer (?:apply|have effect)|cease to (?:apply|have effect))"
_VERB = re.compile(
    rf"{_IS}(?:amended|deleted|replaced|restated|substituted|superseded|changed|modified|revised"
    r"|added"
    r"|inserted|removed|struck|stricken|increased|decreased|reduced|extended|adjusted|varied"
    r"|supplemented)"
    r"|\b(?:shall|will) (?:now |henceforth )?read\b"
    rf"|{_LAPSES}|\b[Ii]nstead of |\b[Nn]otwithstanding (?=(?i:section|clause|article) \d)"
    r"|\b(?:(?:shall|will) (?:(?:in|de)crease|rise|fall|go up|go down)|(?:in|de)creases|rises|falls"
    r"|goes (?:up|down))(?= (?:from|to) )|(?<=[\"”] )substitute"
    r"|(?<=[\"”] )(?:shall|will) be (?:read|construed) as|\bnew (?=[^.;]{3,60} in place of )"
    r"|(?:(?<=agree to )|(?<=hereby ))(?:increase|decrease|reduce|change|raise|lower)s? "
    r"|(?:^|(?<=[.:–-] )|(?<=\n)|(?<=\) )|(?<=hereby ))"
    r"(?:[Dd]elete|[Rr]eplace|[Aa]mend|[Ii]nsert|[Aa]dd) "
    r"|(?:修改|变更|调整|更改|修订|替换|改|增加|减少|提高|降低|延长|缩短|[上下]调|调[增减高低]"
    r"|更正|上?涨|下?降)"
    r"(?:为|至|到|如下)|删除"
    r"|废止|不再(?:适用|执行)|新增|增加[第一如以]"
)
_NO_INSTRUCTION = re.compile(
    r"(?i)^(?:\S{1,6} )?(?:[\w ]{3,30}\. )?(?:whereas|except|save|if|in the event|to the extent)\b"
    rf"|\b{MAY}\b|^鉴于|除[^，]*外|^[如若]"
)
_IN_PART = re.compile(
    r"(?i)\b(?:sentences?|paragraph|words?|phrase|definitions?|table|line|reference"
    r"|proviso)\b[^.]{0,50}$|\b(?:section|portion|part|item|row) of $"
    r"|\bthe (?!text|provisions?|language|wording|terms)[^.:]{3,60}(?<!amended) in $"
)
_IN_PART_AFTER = re.compile(
    r"\bthe (?!following)(?:\w+ ){0,2}(?:sentences?|paragraphs?|words?|phrase|definitions?|table"
    r"|line|proviso|(?:sub)?clause|subsection)\b"
)
_SENTENCE = re.compile(
    rf"(?i)\bthe ({'|'.join(ORDINALS)}|last|final) (?:complete |full )?sentence\b"
)
_DEFINITION = re.compile(
    r"""(?i)\bthe (?:definition of (?:the term )?|defined term )["“]([^"“”]{2,50})["”]"""
)
_WITHIN = re.compile(r"(?i)\b(?:in|of|to|from|after|before|following) $")
_DEFINES = re.compile(r"""["”]:? (?:means|shall mean|has the meaning|shall have the meaning)""")
_REPLACES = re.compile(
    r"(?:deleted|removed|struck|stricken)[^.:]{0,40}? and [^.:]{0,40}?(?:replaced|substituted"
    r"|inserted)"
    r"|(?:replaced|restated|superseded|substituted)|(?:amended|revised|modified|varied)[^.:]{0,40}?"
    r"(?:to read|so (?:as|that it) \w+ ?reads?|entirety|to state)"
    r"|(?:shall|will) (?:now |henceforth )?read|^[Rr]eplace|[Dd]elet(?:e|ing) [^:]* and "
    r"(?:replac|substitut|insert)"
    r"|(?:修改|变更|调整|更改|修订|替换|改)(?:为|如下)"
)
_DELETES = re.compile(
    rf"{_IS}(?:deleted|removed|struck|stricken)|{_LAPSES}\.|^[Dd]elete"
    r"|删除|废止|不再(?:适用|执行)"
    r"|by deleting (?:the \w+ sentence|the definition of \S[^.]{2,50}[\"”]|it|the same)"
    r"(?: thereof)?(?: in its entirety)?\."
)
_ADDS = re.compile(r"\b(?:[Aa]dd(?:ed|ing)?|[Ii]nsert(?:ed|ing)?)\b|新增|增加[第一如以]")
_QUOTED = r"""["“](?P<{}>[^"“”]{{1,400}}?)(?:[.,;]?)["”]"""
_OLD, _NEW = _QUOTED.format("old"), _QUOTED.format("new")
_WORDS = r"""[^"“”]{0,70}?"""
_SUBSTITUTIONS = [
    re.compile(pattern)
    for pattern in (
        rf"substitut\w+ {_WORDS}{_NEW} (?:for|in place of) {_WORDS}{_OLD}",
        rf"\b[Ff]or {_WORDS}{_OLD},? (?:there (?:is|shall be) )?substituted? {_WORDS}{_NEW}",
        rf"(?:[Rr]eplac|[Dd]elet|[Cc]hang|[Ss]trik)\w+ {_WORDS}{_OLD}{_WORDS}\b"
        rf"(?:with|by|to|substitut\w+|insert\w+) {_WORDS}{_NEW}",
        r"(?:\b(?:words?|phrase|term|figure|number|amount|sum|date|references? to|that)"
        rf"|,) {_OLD}{_WORDS}{_IS}(?:deleted and )?(?:replaced|changed|amended|now referred to"
        rf"|substituted|read as|construed as) {_WORDS}{_NEW}",
        rf"{_OLD}[，,]?现?(?:修改|变更|调整|更改|更正|修订|替换|改)为[：:]?{_NEW}",
    )
]
_FROM = re.compile(
    r"(?:\bfrom|\b[Rr]eplac\w+|\b[Dd]eleting|[Ii]nstead of|in (?:place|lieu) of"
    r"|[由从](?:原来?|原先|目前|现在)?的?(?:每[月年])?|原为) ?$"
)
_TO = re.compile(
    r"(?:\bto(?: be| read)?|\bwith(?: the following)?|\buntil|\bthrough|\bsubstituting"
    r"|[为至到])[:：]? ?[\"“]?$"
)
_MEANS = re.compile(
    r"""["“]([^"“”]{2,40})["”] (?:shall |will )?(?:now )?means? (?:the sum of )?$"""
)
# A term that is simply stated afresh, with no verb of amending.
_STATES = re.compile(
    r"\b[Tt]he (?:new |revised )?((?:[A-Za-z-]+ ){1,4}?)"
    r"(?:(?:payable |due )?(?:under|in) [\w .]{3,30} )?"
    r"(?:(?:shall|will) (?:now |henceforth )?be|is(?: now)?) $"
    r"|(?<=[、，。])(\w{2,8}?(?:金|费用?|价款?|金额|工资|利率))(?:为|按照?)$"
)
_CHANGES = re.compile(r"(?:increase|decrease|reduce|change|raise|lower)s? (the .*?) (?:from|to) ")
_HEADS_A_LIST = re.compile(r"as follows:\n\(?\w{1,3}[.)] ")
_OPENS_TEXT = re.compile(
    r"""[:：]\s*["“]?|(?:following|follows)\.\s+["“]?|(?:with|by|read|为)\s?["“]"""
)
_LINE_END = re.compile(r"(?<!:)\n")
_ENDS_TEXT = re.compile(r"""["”]\.?(?=\n|$)""")
_AFTERWARDS = re.compile(
    r"(?i)\n(?:except|save|all other|in all other|in witness|this (?:\w+ )?amendment"
    r"|the (?:remaining|other) (?:terms|provisions)|除|本补充协议|原(?:合同|协议)其[他余])"
)


class Span(NamedTuple):
    clause: int
    start: int
    end: int


class Target(NamedTuple):
    """A clause's number and the item within it, or an attachment's name.

    `definition` narrows that to one defined term, and `sentence` to one sentence: -1 is the last.
    """

    number: str = ""
    items: tuple[str, ...] = ()
    part: str = ""
    definition: str = ""
    sentence: int = 0


class Instruction(NamedTuple):
    """`new` is where the new wording stands. `old`, or else `subject`, says what it replaces.

    One that `restates` changes the contract only if that has such a subject already.
    """

    action: Action
    span: Span
    target: Target | None = None
    new: tuple[Span, ...] = ()
    old: str = ""
    subject: str = ""
    restates: bool = False


class Value(NamedTuple):
    start: int
    end: int
    kind: Literal["date", "money", "percent", "duration", "count"]
    value: object


def values_in(clause: Clause) -> list[Value]:
    dates = [Value(one.start, one.end, "date", one.value) for one in find_dates(clause.text)]
    amounts = [
        Value(one.start, one.end, one.kind, (one.value, one.unit if one.kind == "duration" else ""))
        for one in find_quantities(clause)
    ]
    return sorted([*dates, *amounts], key=lambda value: value.start)


def find_instructions(clauses: Sequence[Clause]) -> Iterator[Instruction]:
    quoted: list[Span] = []  # new wording, which gives no instructions of its own
    for at, clause in enumerate(clauses):
        text, reached = clause.text, 0
        read: list[Span] = []
        values = values_in(clause)
        cues = [verb.span() for verb in _VERB.finditer(text)]
        cues += [(one.start, one.start) for one in values if _MEANS.search(text, 0, one.start)]
        for start, end in sorted(cues):
            first, last = sentence_at(text, start, end)
            inside = any(s.clause == clause.index and s.start <= start < s.end for s in quoted)
            if start < reached or inside or _NO_INSTRUCTION.search(text[first:start]):
                continue
            found = list(_read(clauses[at:], Span(clause.index, first, last), start, values))
            reached = max([last, *(one.span.end for one in found)])
            quoted += [span for one in found for span in one.new]
            read += [one.span for one in found]
            yield from found
        restated = list(_restated(clause, values, [*quoted, *read]))
        yield from restated
        taken = [*quoted, *read, *(one.span for one in restated)]
        for first, last in leftovers(clause):
            if not _overlaps(Span(clause.index, first, last), taken):
                yield Instruction("edit", Span(clause.index, first, last))


def _overlaps(span: Span, others: Sequence[Span]) -> bool:
    return any(
        one.clause == span.clause and one.start < span.end and span.start < one.end
        for one in others
    )


def _restated(
    clause: Clause, values: Sequence[Value], taken: Sequence[Span]
) -> Iterator[Instruction]:
    """Read "the fee is $6", which has no verb of amending."""
    text = clause.text
    for value in (one for one in values if one.kind != "date" and clause.number):
        first, last = sentence_at(text, value.start, value.end)
        states = _STATES.search(text, first, value.start)
        new = Span(clause.index, value.start, value.end)
        if states and not _overlaps(new, taken) and not _NO_INSTRUCTION.search(text[first:last]):
            sentence, subject = Span(clause.index, first, last), states[1] or states[2]
            yield Instruction("substitute", sentence, new=(new,), subject=subject, restates=True)


def _read(
    clauses: Sequence[Clause], sentence: Span, verb: int, values: Sequence[Value]
) -> Iterator[Instruction]:
    """Read the sentence that has a verb of amending at `verb`, in the first of these clauses."""
    clause, (index, first, last) = clauses[0], sentence
    text = clause.text
    opens = _OPENS_TEXT.search(text, verb, last + 3)
    lead_end = opens.start() if opens else last
    # The number that opens a paragraph is the amendment's own.
    own = (
        first + 1
        if text.startswith(clause.number or "\0", first) and not clause.number.isascii()
        else first
    )
    named = _TARGET.search(text, own, lead_end)
    if not named and first and text.startswith("现", first):  # The old wording is the line above.
        above = text.rfind("\n", 0, first - 1) + 1
        named = _TARGET.search(text, above + 1, first)
        if named and text.startswith(("：", "约定："), named.end()) and opens:
            wording = _wording(clauses, opens.end(), _targets(named)[0])
            yield Instruction("replace", Span(index, above, last), _targets(named)[0], wording)
            return
    if not named and clause.heading and first < 150:
        named = _TARGET.search(text, 1, first)
    targets = _targets(named) if named else []
    if said := then_and_now(text, first, last):
        old, new = said
        yield Instruction(
            "substitute",
            Span(index, first, new[1]),
            targets[0] if targets else None,
            (Span(index, *new),),
            text[slice(*old)],
        )
        return
    listed = _HEADS_A_LIST.search(text, verb, last + 8)
    if listed and _VERB.search(text, listed.end(), listed.end() + 120):
        return  # The items below it are the instructions.
    entire = bool(named and _is_entire(text, first, named, verb, lead_end))
    if narrowed := _narrowed(text, first, lead_end, targets):
        targets, entire = [narrowed[0]], narrowed[1]
    target = targets[0] if targets else None
    line_end = _LINE_END.search(text, verb)
    stop = line_end.start() if line_end else len(text)
    swaps = next(filter(None, (list(p.finditer(text, first, stop)) for p in _SUBSTITUTIONS)), [])
    if swaps and swaps[0].start() < last:
        for swap in swaps:
            whole = Span(index, first, max(last, swap.end()))
            yield Instruction(
                "substitute", whole, target, (Span(index, *swap.span("new")),), swap["old"]
            )
        return
    lead = text[first : lead_end + 4]
    wording = _wording(clauses, opens.end(), target) if opens else ()
    inside = [one for one in values if first <= one.start < last]
    if (
        target
        and entire
        and wording
        and _REPLACES.search(lead)
        and not re.search(r"\bby (?:add|insert)", lead)
    ):
        yield Instruction(
            "replace",
            Span(index, first, wording[0].end if wording[0].clause == index else last),
            target,
            wording,
        )
        yield from (Instruction("delete", sentence, other) for other in targets[1:])
    elif target and wording and _ADDS.search(lead) and not re.search("delet|replac", lead):
        yield Instruction(
            "add",
            Span(index, first, wording[0].end if wording[0].clause == index else last),
            target,
            wording,
        )
    elif entire and _DELETES.search(lead) and not _REPLACES.search(lead):
        yield from (Instruction("delete", sentence, one) for one in targets)
    elif changed := _changed_value(text, sentence, verb, inside, target):
        yield changed
    elif target or wording or inside:
        yield Instruction("edit", sentence, target)


def _is_entire(text: str, first: int, named: re.Match[str], verb: int, end: int) -> bool:
    """Tell an instruction about a whole clause from one about some of its words."""
    if _IN_PART.search(text, first, max(named.start(), first)):
        return False
    if _IN_PART_AFTER.search(text, max(named.end(), first), end):
        return False
    between = text[named.end() : verb]
    rest = re.sub("原?(?:约定|内容|条款)的?.*|的(?:全部)?(?:内容|约定)", "", between)
    return not re.search("[的中]", rest)


def _narrowed(
    text: str, first: int, end: int, targets: Sequence[Target]
) -> tuple[Target, bool] | None:
    """Give the sentence or definition that is named, and whether all of it is meant."""
    sentence, definition = (one.search(text, first, end) for one in (_SENTENCE, _DEFINITION))
    inner = sentence or definition
    if not inner or targets[1:] or not (targets or definition):
        return None
    target = (targets[0] if targets else Target())._replace(
        definition=definition[1] if definition else "",
        sentence=ORDINALS.get(sentence[1].lower(), -1) if sentence else 0,
    )
    rest = _DEFINITION.sub("", _SENTENCE.sub("", text[first:end], count=1), count=1)
    if sentence and _IN_PART_AFTER.search(rest):
        return None
    within = _WITHIN.search(text, first, inner.start())
    if within and re.search(r"(?i)\b(?:add|insert)", text[first:end]):
        return None  # It says where new words go, and they are added at the end.
    return target, not within and not _IN_PART_AFTER.search(rest)


def _targets(named: re.Match[str]) -> list[Target]:
    if named["part"]:
        return [Target(part=named["part"])]
    if named["article"]:
        return [Target(named["article"], (named["item"],) if named["item"] else ())]
    return [
        Target(re.split(r" ?\(", number)[0], tuple(re.findall(r"\((\w+)\)", number)))
        for number in re.findall(_NUMBER, named["numbers"])
    ]


def _changed_value(
    text: str, sentence: Span, verb: int, values: Sequence[Value], target: Target | None
) -> Instruction | None:
    """Read "the fee is increased from $5 to $6", with or without the old value."""
    index, first, _ = sentence
    olds = [
        one
        for one in values
        if _FROM.search(text, first, one.start) and not text.endswith("effect from ", 0, one.start)
    ]
    for value in (one for one in values if one.start >= verb and one not in olds):
        old = next((one for one in olds if one.kind == value.kind), None)
        means = _MEANS.search(text, first, value.start) or _STATES.search(text, verb, value.start)
        instead = old and text.endswith(("nstead of ", "place of ", "lieu of "), 0, old.start)
        if means or instead or _TO.search(text, verb, value.start):
            means = means or _CHANGES.match(text, verb)
            subject = (
                means[means.lastindex or 0]
                if means
                else text[first : min(verb, old.start) if old else verb]
            )
            was = text[old.start : old.end] if old else ""
            return Instruction(
                "substitute", sentence, target, (Span(index, value.start, value.end),), was, subject
            )
    return None


def _wording(clauses: Sequence[Clause], start: int, target: Target | None) -> tuple[Span, ...]:
    """Give the new wording from `start`. If it is numbered, it was cut into clauses of its own."""
    clause, text = clauses[0], clauses[0].text
    closed = text[start - 1] in '"“' and closing_quote(text, start)
    if closed and _DEFINES.match(text, closed):  # The marks are the defined term's own.
        start, closed = start - 1, None
    ends = [match.start() for match in (_AFTERWARDS.search(text, start),) if match]
    following = _next_instruction(text, start)
    end = closed or min([*ends, following or len(text)])
    spans = [Span(clause.index, start, end)] if text[start:end].strip() else []
    path = number_path(target.number) if target else ()
    for later in clauses[1:] if end == len(text) and path else ():
        own = number_path(later.number.strip("第条"))
        if not later.continued and (
            own[: len(path)] != path or (spans and own == path) or _VERB.search(later.text[:200])
        ):
            break
        stop = _AFTERWARDS.search(later.text) or _ENDS_TEXT.search(later.text)
        spans.append(Span(later.index, 0, stop.start() if stop else len(later.text)))
    return tuple(spans)


def _next_instruction(text: str, start: int) -> int | None:
    for verb in _VERB.finditer(text, start):
        line = text.rfind("\n", start, verb.start())
        if line >= 0 and _TARGET.search(text, line, verb.end() + 20):
            return line
    return None
