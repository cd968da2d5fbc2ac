"""The parties of a Chinese contract, which are labelled 甲方, 乙方 and so on."""

import re
from collections.abc import Iterator, Sequence

from moot._text.content import HAN
from moot.apps.contracts._facts import Clause, Party, place

_ZH_ROLE = rf"[{HAN}\d]{{1,7}}[方人\d]"
_ROLES = (
    "买方 卖方 供方 需方 出租方 出租人 承租方 承租人 出卖人 买受人 委托方 委托人 受托方 受托人 "
)
_ROLES += (
    "贷款人 借款人 出借人 发包方 发包人 承包方 承包人 转让方 受让方 许可方 被许可方 用人单位 劳动者"
)
# Labels are often spaced out to one width, as in 买 方.
_SPREAD_ROLES = "|".join(map(" ?".join, _ROLES.split()))
_ZH_LABELLED = re.compile(
    rf"(?:([甲乙丙丁]) ?方(?:[（(]([^）)]{{1,12}})[）)])?|({_ZH_ROLE})[（(](?:以下简称|以下称"
    r"|下称)?“?([甲乙丙丁])方”?[）)]"
    rf"|(?<![^\n])({_SPREAD_ROLES}))"
    rf"(?:名称)?(?:[：:]| \|) ?(?P<name>(?:(?![甲乙丙丁]方)[{HAN}A-Za-z\d·]"
    rf"|[（(](?!以下|下称|[盖签公])[{HAN}]{{2,6}}[）)]){{2,40}})"
)
_ZH_NAMED = re.compile(
    rf"(?:^|[\n，。：由与和及])(?!本[合协])(?P<name>[{HAN}（）]{{2,30}}?(?:公司|企业|中心|大学"
    r"|银行|研究院))[（(](?:以下简称|以下称|下称)“?([甲乙丙丁])方"
)
_ZH_SHORT = re.compile(r"[（(](?:以下简称|以下称|下称)[：:]?“?([^”）)]{1,12})")


def chinese_parties(clauses: Sequence[Clause]) -> Iterator[Party]:
    seen = set()
    for clause in (clause for clause in clauses if "方" in clause.text or "人" in clause.text):
        for match in [*_ZH_LABELLED.finditer(clause.text), *_ZH_NAMED.finditer(clause.text)]:
            if match.re is _ZH_NAMED:
                letter, role, start = match[2], None, match.start("name")
            else:
                letter, role = match[1] or match[4], match[2] or match[3] or match[5]
                role = role and role.replace(" ", "")
                start = match.start()
            label = f"{letter}方" if letter else role
            if label in seen or clause.text.startswith(("：", ":"), match.end("name")):
                continue
            seen.add(label)
            short = _ZH_SHORT.match(clause.text, match.end("name"))
            yield Party(
                **place(clause, start, match.end("name")),
                name=match["name"],
                role=None if role and re.search("[章签]", role) else role,
                short_names=tuple(dict.fromkeys(filter(None, [label, short and short[1]]))),
            )
