"""The parties of a Chinese contract, which are labelled 甲方, 乙方 and so on, or by their roles."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from moot._text.content import HAN, has_han
from moot.apps.contracts._extract.names import name_at
from moot.apps.contracts._facts import Clause, Party, place

_STEMS = (
    "买 卖 供 需 出租 承租 转租 出卖 买受 购买 销售 委托 受托 被委托 贷款 借款 出借 发包 承包 总包 "
    "分包 总承包 转让 受让"
    " 出让 许可 被许可 采购 供货 供应 购货 订货 定作 承揽 托运 承运 寄存 存货 保管 保证 担保 抵押 "
    "抵押权 出质 质权"
    " 债权 债务 赠与 受赠 居间 中介 监理 设计 勘察 咨询 服务 披露 接收 提供 投资 融资 特许 被特许 "
    "加盟 代理 经销"
    " 授权 被授权 中标 招标 建设 施工 用人 用工 派遣 聘用 受聘 开发 研究开发"
    " 供电 用电 供水 用水 供气 用气 供热 用热 投保 保险 代建 拍卖 经纪 行纪 演出 主办 承办 使用"
    " 服务提供 服务接受 信息披露 信息接收 信息提供 资料接收 出资 租赁 转包 运输 制作 订购 保密义务"
)
# Labels are often spaced out to one width, as in 买 方.
_ROLE = (
    rf"(?:(?:{'|'.join(map(' ?'.join, _STEMS.split()))}) ?(?:方|人|商|单 ?位)"
    r"|劳 ?动 ?者|员 ?工|雇 ?主|业 ?主|[中成][标交]供应商|旅行社|旅游者"
    r"|房东|租客|客户(?=(?:名称)?：)|合伙人[甲乙丙丁]"
    r"|经营者|消费者|培训机构|养老机构|学员|会员|物业服务(?:企业|人)|业主委员会)"
)
_LETTER = r"[甲乙丙丁戊己] ?方(?:之?[一二三四五六1-9]|[（(][一二三四五六1-9][）)])?"
_NOTE = r"(?: ?[（(][^（）()\n]{1,22}[）)])"
_LABEL = re.compile(
    rf"(?:(?P<letter>{_LETTER})(?: ?[/／、] ?(?P<also>{_ROLE}))?"
    rf"|(?<![{HAN}])(?P<role>{_ROLE}[一二三1-9]?|[{HAN}]{{2,7}}(?=[（(][^）)]{{0,8}}[甲乙丙丁]方))"
    rf"(?: ?[/／] ?(?P<second>{_LETTER}))?)"
    rf"(?P<notes>{_NOTE}{{0,2}})"
    rf"(?: ?(?:Party [A-D]|(?:单位|公司|企业)?(?:名称|全称)|姓名|[盖签公]章|签[字名]){_NOTE}?)?"
    rf"(?: ?[：:]| ?\||(?=\n(?:单位|公司|企业)?(?:名称|姓名))"
    # With no colon, the name must be a company's, and all that is left of the line.
    rf"|(?: |(?<=[）)]))(?=[{HAN}（）]{{4,30}}公司(?:\n|$)))"
    rf"(?:[ \n|]*(?:(?:单位|公司|企业)?名称|姓名){_NOTE}?(?: ?[：:]| ?\|))?"
    r"(?:[（(][^）)]{0,6}[章称][）)])?(?: ?[□☐☑☒■√](?:个人|单位|自然人|法人|企业))*[ |]*\n?"
)
_FIELD = (
    "法定代表|负责人|委托代理|授权代表|联系|地址|住所|住址|电话|统一社会|身份证|证件|性别|日期|开户"
    "|签[订署字约]|邮"
)
# 中国邮政集团 holds such a word too, so it is the next label only if a value follows.
_NEXT_LABEL = rf"(?:{_FIELD})[^\W\d公厂学]{{0,8}}(?:[：:\d（(/]|(?<=[人址所话号码期])(?!\w))"
_NAME = re.compile(
    rf"(?:(?![甲乙丙丁]方|{_NEXT_LABEL}|{_ROLE}[：:（(])[{HAN}A-Za-z\d·&]"
    rf"|[（(](?!以下|下称|简称|[盖签公]|身份|[甲乙丙丁]方)[{HAN}]{{2,6}}[）)]){{2,40}}"
)
_ORGANISATION = (
    "公司|企业|中心|大学|学院|学校|医院|银行|[分支]行|研究[院所]|事务所|合作社|委员会|协会|政府"
    "|集团|合伙）|[局厂店]"
)
ORGANISATION = re.compile(rf"(?:{_ORGANISATION})$|[A-Za-z].* ")
_NO_NAME = re.compile(
    r"^(?:[盖签公](?:章|字|名)|年月日|名称|全称|姓名|(?:本|贵|我|该)?(?:公司|单位|人)$|[Xx某]{2}"
    r"|指)|以下简称"
)
# These open a sentence about a party, and also names such as 向华 and 如皋港务有限公司.
_PROSE = re.compile(r"(?:[应须负按有在向对如]|同意|保证|承诺|提供)(?![^的]*有限公司$)(?!.{1,2}$)")
_SPACED_NAME = re.compile(rf"[{HAN}] [{HAN}](?![{HAN}：:])")
_ENGAGED_BY_A_PARTY = re.compile("监理|设计|勘察|咨询|代建|分包|招标")
_NAMED = re.compile(
    r"(?:^|[\n，。：、]|(?<=[）)])[与和及]|由)(?!本[合协])[与和及]?"
    rf"(?P<name>[{HAN}（）]{{2,30}}?(?:{_ORGANISATION})|[{HAN}]{{2,3}}(?<![方人位者商])(?=[（(]以?下))"
    r"(?:[（(]|，(?=以?下|简称))(?:(?:以下简称|以下称|下称|简称)为?[：:]?)?[“\"]?(?P<letter>[甲乙丙丁]方)"
    r"(?![”\"]?[）)] ?[：:])"
)
# As in a contract that follows the English form: （1）某公司，一家…（“投资人”）.
_DESCRIBED = re.compile(
    rf"(?m)^(?:[（(]?\w[）).、] ?)?(?P<name>[{HAN}（）]{{2,30}}?(?:{_ORGANISATION}))，系?一[家间]"
    r"[^\n]{5,200}?[（(](?:以下简称|以下称|下称|简称)?[“\"](?P<letter>[^”\"]{1,12})[”\"]"
)
_SHORT = re.compile(r" ?[（(](?:以下简称|以下称|下称|简称)为?[：:]?[“\"]?([^”\"）)]{1,12})")
_SEAL = re.compile("[章签]")
_NO_ROLE = re.compile("[章签称]|姓名")


class Labelled(NamedTuple):
    """`seal` says that the name stands where the party signs. A `joint` one follows another."""

    party: Party
    seal: bool
    joint: bool = False


def chinese_parties(clauses: Sequence[Clause]) -> Iterator[Party]:
    """The first name given to each label counts."""
    seen: set[str] = set()
    count, numbered = 0, {clause.index for clause in clauses if clause.number}
    taken = False
    for party, seal, joint in labelled_names(clauses):
        if joint:
            yield from [party] if taken else ()
            continue
        taken = False
        labels = {party.short_names[0], party.role or party.short_names[0]}
        lettered = re.match(_LETTER, party.short_names[0])
        if (
            party.short_names[0] in seen
            or (not lettered and labels & seen)
            or (seal and not lettered and count >= 2)
            or (
                count >= 2
                and party.clause in numbered
                and _ENGAGED_BY_A_PARTY.match(party.short_names[0])
            )
        ):
            continue
        seen |= labels
        count, taken = count + 1, True
        yield party


def labelled_names(clauses: Sequence[Clause]) -> Iterator[Labelled]:
    for clause in (clause for clause in clauses if has_han(clause.text)):
        text = clause.text
        patterns = (_LABEL, _NAMED) if clause.number else (_LABEL, _NAMED, _DESCRIBED)
        found = [match for pattern in patterns for match in pattern.finditer(text)]
        for match in sorted(found, key=re.Match.start):
            if match.re is not _LABEL:
                where = place(clause, *match.span("name"))
                yield Labelled(
                    Party(**where, name=match["name"], short_names=(match["letter"],)), False
                )
            elif end := _name_end(text, match.end()):
                yield _party(clause, match, end)
                yield from _joint(clause, match, end)


def _joint(clause: Clause, label: re.Match[str], at: int) -> Iterator[Labelled]:
    """Give the others in 出卖人：张伟、王芳."""
    first = _party(clause, label, at)
    while clause.text.startswith("、", at) and (end := _name_end(clause.text, at + 1)):
        name = clause.text[at + 1 : end]
        if len(name) > 4 and not ORGANISATION.search(name):
            return
        party = Party(
            **place(clause, at + 1, end), name=name, role=first.party.role, short_names=(name,)
        )
        yield Labelled(party, first.seal, joint=True)
        at = end


def _name_end(text: str, start: int) -> int | None:
    chinese = _NAME.match(text, start)
    latin = name_at(text, start) if text[start : start + 1].isascii() else None
    if latin and (not chinese or latin >= chinese.end()):
        return (
            None
            if text[start:latin].strip("X") == "" or text.startswith((":", "："), latin)
            else latin
        )
    if not chinese:
        spaced = _SPACED_NAME.match(text, start)
        return spaced.end() if spaced and not re.search("[年月日章签盖方]$", spaced[0]) else None
    if _NO_NAME.search(chinese[0]) or text.startswith(("：", ":"), chinese.end()):
        return None
    if _PROSE.match(chinese[0]) or re.fullmatch(
        "应当|负责|有权|同意|保证|承诺|提供|如下", chinese[0]
    ):
        return None
    if ORGANISATION.search(chinese[0]):
        return chinese.end()
    if re.fullmatch(r"\w{2,4}(?:先生|女士|小姐)", chinese[0]):
        return chinese.end() - 2
    # A label may open a sentence, as in 甲方：负责提供场地。 A person's name is short.
    is_prose = text.startswith(("。", "；", "，"), chinese.end()) and len(chinese[0]) > 4
    return None if is_prose or chinese[0][0].isdigit() or text[start - 1] == "\n" else chinese.end()


def _party(clause: Clause, label: re.Match[str], end: int) -> Labelled:
    notes = re.findall(r"[（(]([^（）()]+)[）)]", label["notes"])
    noted = re.search(_LETTER, label["notes"])
    letter = label["letter"] or label["second"] or (noted and noted[0])
    roles = [
        label["role"],
        label["also"],
        *(note for note in notes if not _NO_ROLE.search(note) and not re.search(_LETTER, note)),
    ]
    role = next((one.replace(" ", "") for one in roles if one), None)
    short = _SHORT.match(clause.text, end)
    names = [letter and letter.replace(" ", ""), short and short[1], not letter and role]
    party = Party(
        **place(clause, label.start(), end),
        name=re.sub(rf"^([{HAN}]) ", r"\1", clause.text[label.end() : end]),
        role=role,
        short_names=tuple(dict.fromkeys(name for name in names if name)),
    )
    sealed = _SEAL.search(label[0]) or re.match(
        r" ?[（(][^）)]{0,8}[章签]", clause.text[end : end + 12]
    )
    return Labelled(party, bool(sealed))
