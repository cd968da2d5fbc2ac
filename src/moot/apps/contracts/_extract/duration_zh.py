"""When a Chinese contract's term starts and ends."""

import re
from collections.abc import Iterator, Sequence
from datetime import date

from moot.apps.contracts._extract.dates import Dated, find_dates, runs_until, shifted
from moot.apps.contracts._extract.lengths import Length, find_lengths
from moot.apps.contracts._extract.sentences import quoted_around
from moot.apps.contracts._facts import (
    AGREEMENT_DATE,
    EFFECTIVE_DATE,
    END_DATE,
    START_OF_THE_TERM,
    Candidate,
    Clause,
    Lookup,
    place,
)

_SUBJECT = re.compile(
    r"本(?:补充|劳动|租赁|服务|保密)?(?:合同|协议)(?!项下|约定|所|中|第|附件|生效[后前之]"
    r"|签[订署][后前之]|终止后|期满)"
    r"|(?:合同|协议|租赁|服务|委托|合作|借款|贷款|承包|聘用|聘任|许可|代理|经销|履行|履约|固定|租用"
    r"|劳务|保管|管理|托管|加盟|特许经营|顾问|供货|培训服务)"
    r"的?(?:(?:有效)?期[限间]?(?![内满届])|起止(?:日期|时间))|[租聘]期(?![内满届])"
    r"|[承出]租[^，。；]{0,8}?(?:时间|期间)(?=[为：自从])"
    r"|(?P<bare>有效期[限间]?(?![内满届])|(?<![^\n、.）)条 ])期限|(?<=顾问，)期限)"
)
# Other things that have a period of their own.
_ANOTHER_PERIOD = re.compile(
    r"试用|见习|实习|报价|投标|要约|保函|质保|保修|保质|质量保证|缺陷责任|时效|许可证|执照|证书"
    r"|证件|资质|身份证"
    r"|免租|装修|保密(?!协议|合同)|竞业|保险|发票|担保|保证期|宽限|培训|付款|支付|交付|交货|验收"
    r"|专利|商标|信用证|价格|单价|售后|免费|维保"
    r"|第[一二三四五六七八九十\d]{1,2}年|首[期年]"
    r"|续[签约期租展]|顺延|如果|若|否则|提前|逾期"
)
_FORMER = re.compile(r"(?:原|前|旧|此前的?|》的?)(?:劳动|租赁)?$")
_STARTS = re.compile(r"(?:[自从]|(于)|(?<=[期限间])[为是：:\n |]+)$")
_ENDS = re.compile(r"(?:[至到]|截[止至][于到]?|(?:到期|届满|终止|截止)日期?[为：:]+)$")
_EXPIRES = re.compile("(?:自动|自行|即)?(?:到期|届满|终止|期满|失效|止)")
_END_OF_A_YEAR = re.compile(r"(?<=[至到])((?:19|20)\d\d)年(?:(\d\d?)月|年)?[底末]")
# What may stand before 有效期 in its phrase, if that is the contract's.
_OUR_VALIDITY = re.compile(r"(?:合同|协议|[合契]约|[书函]》?|生效|[其且并])的?(?:初始|首个|总)?$")
_COUNTS_FROM_AN_EVENT = re.compile(r"以[^，。；]{2,20}[日间期据]为准")
_LASTS = re.compile(
    r"(?:[期限间][为是：:\n |]*|[共合总]计?[为：]?|为期|[止日][，,]?[（(]|[变调改][更整]?为)$"
)
_SIGNING = r"(?:签[字订署名章约]|盖章|[公用]章|捺印)"
_ON_SIGNING = re.compile(
    rf"本?(?:补充)?(?:合同|协议)(?:一式[^。；]{{0,30}})?[，,]?[自经于在由][^。；]{{0,40}}{_SIGNING}"
    r"[^。；]{0,24}?(?:生效|发生法律效力)"
    rf"|(?:(?<=份。)[自经]|(?:^|(?<=[。\n ]))[自经]?(?:甲乙)?双方)[^。；，]{{0,16}}{_SIGNING}"
    r"(?:之日起|后)，?(?:本(?:合同|协议))?(?:即|正式)?生效"
)
_ON_A_CONDITION = re.compile("批准|审批|通过|备案|登记|付|收到|公证|条件")
_ON_AN_EVENT = re.compile(r"本(?:合同|协议)[自经于在][^。；\d]{2,40}(?:之日|后)起?生效")
_SINCE = re.compile(r"[自从以]([^，。；]{2,24}?)(?:起|开始|计算)")
_NAMED_AFTER = re.compile(
    r"(?:起?至[\d年月日]{8,11})?止?[，,]?为本?(?:合同|协议|租赁)的?(?:有效)?期"
)
_THE_CONTRACT_ON = re.compile(r"(?:[原主](?:合同|协议)|》)[于自]$")
_ENDED = re.compile("起?(?:提前|正式)?(?:终止|解除)")
_SAME_YEAR = re.compile(r"起?[，,]?[至到](?:[同当本]年)?(\d\d?)月(\d\d?)日")
_EXTENDED = re.compile(r"(?:延长|延期|顺延|延展|续展|续期|续签|续租)(?:期限)?[为]?$")
_RENEWED = re.compile("原(?:合同|协议)(?:期满|到期)后，?(?:双方同意)?(?:续[签租期]|延长|顺延)$")
_OPEN_ENDED = re.compile(
    "(?:合同|协议|期限|有效期)(?:变更|调整|修改|改)为(?:无固定期限|不定期|长期)"
)
_EXTENDED_TO = re.compile(
    r"(?:延长|延期|顺延|延展|续展|续期|续签|续租|延|变更|调整|修改)[^。；]{0,24}[至到]$"
)


def find_chinese_duration(clause: Clause, dates: Sequence[Dated]) -> Iterator[Candidate | Lookup]:
    text = clause.text
    if signing := _ON_SIGNING.search(text):
        term = "" if _ON_A_CONDITION.search(signing[0]) else AGREEMENT_DATE
        yield Lookup(
            **place(clause, *signing.span()), field="effective_date", term=term, confidence=0.95
        )
    elif event := _ON_AN_EVENT.search(text):
        yield Lookup(
            **place(clause, *event.span()), field="effective_date", term="", confidence=0.75
        )
    for dated in dates if clause.amendment else ():
        ends = _ENDED.match(text, dated.end) and _THE_CONTRACT_ON.search(text, 0, dated.start)
        if ends and dated.value:
            where = quoted_around(clause, dated.start, dated.end)
            yield Candidate(**where, field="end_date", value=str(dated.value), confidence=0.87)
    if clause.amendment and not clause.conformed:
        yield from _renewed_or_opened(clause)
    if not _SUBJECT.search(text):
        return
    first: Dated | None = None
    for dated in dates:
        lead = _lead(clause, dated.start)
        if lead is None and _NAMED_AFTER.match(text, dated.end):
            lead = text[max(dated.start - 1, 0) : dated.start]
        if lead is None or not dated.value:
            continue
        where, value = quoted_around(clause, dated.start, dated.end), dated.value.isoformat()
        starts = _STARTS.search(lead)
        if starts and (not starts[1] or re.match("起|生效|开始|正式生效", text[dated.end :])):
            first = dated
            sure = 0.97 if re.match("起?(?:正式)?生效", text[dated.end :]) else 0.8
            yield Candidate(**where, field="effective_date", value=value, confidence=sure)
            yield from _in_the_same_year(clause, dated.value, dated.end)
        elif (
            _ENDS.search(lead)
            or (lead.endswith("于") and _EXPIRES.match(text, dated.end))
            or (first and runs_until(text, first, dated))
        ):
            later = 0.02 if _EXTENDED_TO.search(lead) else 0
            yield Candidate(**where, field="end_date", value=value, confidence=0.85 + later)
    yield from _year_ends(clause)
    for length in find_lengths(clause):
        lead = _lead(clause, length.start)
        if lead and clause.amendment and _EXTENDED.search(lead):
            yield _extension(clause, length)
            return
        counted = lead and (_LASTS.search(lead) or re.search(r"[自从][^，。；]{2,24}起$", lead))
        if (
            counted
            and not length.business_days
            and not re.match("内(?!有效)|前|以", text[length.end : length.end + 3])
        ):
            yield from _counted(clause, length, first and first.value)
            return


def _renewed_or_opened(clause: Clause) -> Iterator[Lookup]:
    """Read an amendment's 原合同期满后续签一年, and its 变更为无固定期限."""
    if opened := _OPEN_ENDED.search(clause.text):
        where = quoted_around(clause, *opened.span())
        yield Lookup(**where, field="end_date", term="", confidence=0.7)
    for one in find_lengths(clause):
        if _RENEWED.search(clause.text, 0, one.start) and clause.text.startswith("。", one.end):
            yield _extension(clause, one)


def _extension(clause: Clause, length: Length) -> Lookup:
    """Count a new end from the end that the contract had."""
    return Lookup(
        **quoted_around(clause, length.start, length.end),
        field="end_date",
        term=END_DATE,
        months=length.months,
        days=length.days,
        confidence=0.7,
    )


def _year_ends(clause: Clause) -> Iterator[Candidate]:
    """Read 至2024年底 and 至2024年6月底."""
    for named in _END_OF_A_YEAR.finditer(clause.text):
        first = find_dates(f"{named[1]}年{named[2] or 12}月1日")[0].value
        if first and _lead(clause, named.start()):
            where, value = quoted_around(clause, *named.span()), str(shifted(first, 1, -1))
            yield Candidate(**where, field="end_date", value=value, confidence=0.7)


def _in_the_same_year(clause: Clause, first: date, at: int) -> Iterator[Candidate]:
    """Read the end in 2024年4月1日至12月31日."""
    if last := _SAME_YEAR.match(clause.text, at):
        for dated in find_dates(f"{first.year}年{last[1]}月{last[2]}日"):
            if dated.value and dated.value > first:
                where = quoted_around(clause, *last.span())
                yield Candidate(**where, field="end_date", value=str(dated.value), confidence=0.85)


def _lead(clause: Clause, at: int) -> str | None:
    """Give the words from the term's name up to `at`, or None if they are about something else."""
    text = clause.text
    start = max(text.rfind(stop, 0, at) + 1 for stop in "。；")
    *_, subject = None, *_SUBJECT.finditer(text, max(start, at - 90), at)
    if not subject:
        return None
    former = _FORMER.search(text, start, subject.start())
    if former and not (
        clause.amendment and re.search("延|续|变更|调整|修改", text[subject.end() : at])
    ):
        return None
    # 有效期 alone is the contract's only if nothing else is being spoken of.
    phrase = max(start, *(text.rfind(mark, 0, subject.start()) + 1 for mark in "，\n"))
    scope = text[start if subject["bare"] else max(phrase, subject.start() - 4) : at]
    if subject["bare"] and "本合同" not in scope and "本协议" not in scope:
        if _is_of_a_thing(text[start:phrase], text[phrase : subject.start()], subject[0]):
            return None
        above = text[max(start - 30, 0) : start] if subject[0] == "期限" else ""
        scope += clause.heading + above
    if subject[0].startswith("服务期") and "培训" in text[start:at]:
        return None  # This is how long an employee must stay after training.
    others = set(_ANOTHER_PERIOD.findall(scope))
    if clause.amendment:
        others -= {"续签", "续期", "续租", "续展", "顺延"}
    return None if others else text[subject.start() : at]


def _is_of_a_thing(earlier: str, phrase: str, subject: str) -> bool:
    """Tell 会员卡有效期 and 药品，有效期 from the contract's own validity."""
    if not subject.startswith("有效期"):
        return False
    if words := re.sub(r"^.*[\d、.）)条 ：]", "", phrase):
        return not _OUR_VALIDITY.search(words)
    return earlier.endswith("，") and not re.search("合同|协议|[合契]约|生效|签[字订署]", earlier)


def _counted(clause: Clause, length: Length, first: date | None) -> Iterator[Candidate | Lookup]:
    text = clause.text
    start = max(text.rfind(stop, 0, length.start) + 1 for stop in "。；")
    end = text.find("。", length.end) % (len(text) + 1)
    where = quoted_around(clause, length.start, length.end)
    if first:
        value = shifted(first, length.months, length.days - 1).isoformat()
        yield Candidate(**where, field="end_date", value=value, how="counted", confidence=0.7)
        return
    if _COUNTS_FROM_AN_EVENT.search(text, start, end):
        return
    term = START_OF_THE_TERM
    since = _SINCE.search(text, start, end)
    # The next sentence may say when the term starts.
    if not since and (later := _SINCE.search(text, end, end + 50)) and _lead(clause, later.start()):
        since = later if "期" in text[end : later.start()] and not find_dates(later[0]) else None
    if since:
        if "生效" in since[1]:
            term = EFFECTIVE_DATE
        elif re.search(_SIGNING, since[1]):
            term = AGREEMENT_DATE
        else:
            return
    yield Lookup(
        **where,
        field="end_date",
        term=term,
        months=length.months,
        days=length.days - 1,
        confidence=0.7,
    )
