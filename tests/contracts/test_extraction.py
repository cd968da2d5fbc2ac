import tomllib
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from moot._text.numbers import chinese_number
from tests.contracts.documents import CHINESE, ENGLISH

OPENINGS = tomllib.loads(Path(__file__).with_name("openings.toml").read_text("utf-8"))["cases"]


@pytest.mark.parametrize("case", OPENINGS)
async def test_openings(reviewed, case):
    report = await reviewed(case["text"])
    assert [party["name"] for party in report["parties"]] == case["parties"]
    assert report["agreement_date"] == case.get("made")
    assert report["effective_date"] == case.get("effective")


@pytest.mark.parametrize(
    ("text", "value", "currency"),
    [
        ("The fee is Two Million Five Hundred Thousand Dollars.", "2500000", "USD"),
        ("The fee is ten dollars and fifty cents ($10.50).", "10.5", "USD"),
        ("The fee is One Thousand and 25/100 Dollars.", "1000.25", "USD"),
        ("The fee is $1.5 million.", "1500000", "USD"),
        ("The fee is EUR 1.234.567,89 in all.", "1234567.89", "EUR"),
        ("The fee is 12 500,00 € in all.", "12500", "EUR"),
        ("The fee is £75k.", "75000", "GBP"),
        ("The fee is HK$9,000.", "9000", "HKD"),
        ("The fee is $5B.", "5000000000", "USD"),
        ("The fee is EUR 3 Mio.", "3000000", "EUR"),
        ("The fee is $2-3 million.", "2000000", "USD"),
        ("The fee is half a million dollars.", "500000", "USD"),
        ("The fee is Fourty Five Dollars ($45).", "45", "USD"),
        ("The fee is Rs. 1.5 crore.", "15000000", "INR"),
        ("The fee is AED 5,000.", "5000", "AED"),
        ("Pay $100 200 days later.", "100", "USD"),
        ("All sums are in Canadian dollars. The fee is $5,000.", "5000", "CAD"),
        ("Payment is in RMB. The fee is ¥5,000.", "5000", "CNY"),
        ("价款为1万5千元。", "15000", "CNY"),
        ("价款为1亿2000万元。", "120000000", "CNY"),
        ("价款为壹万零伍元。", "10005", "CNY"),
        ("三元催化器的价款为5百元。", "500", "CNY"),
        ("價款為港幣50萬元。", "500000", "HKD"),
        ("价款为人民币壹佰贰拾万零伍佰元整。", "1200500", "CNY"),
        ("价款为壹万零伍元伍角。", "10005.5", "CNY"),
        ("合同的价款为120万元。", "1200000", "CNY"),
        ("合同的价款为三点五亿美元。", "350000000", "USD"),
    ],
)
async def test_amounts(reviewed, text, value, currency):
    report = await reviewed(text)
    assert [(one["value"], one["currency"]) for one in report["amounts"]] == [(value, currency)]
    assert not report["findings"]


async def test_percentages_and_durations(reviewed):
    english, chinese = await reviewed(ENGLISH), await reviewed(CHINESE)
    assert [one["text"] for one in english["percentages"]] == ["1.5%"]
    assert [one["text"] for one in english["durations"]] == [
        "2 years",
        "1 year",
        "30 days",
        "5 years",
    ]
    assert [one["value"] for one in chinese["percentages"]] == ["30", "50", "10", "0.05"]


def capitals(number):
    """Write a number under 100,000,000 as a bank cheque does."""
    if number >= 10_000:
        high, low = divmod(number, 10_000)
        return f"{capitals(high)}万{'零' * (0 < low < 1000)}{capitals(low)}"
    places = zip(f"{number:04}", ["仟", "佰", "拾", ""], strict=True)
    text = "".join("零壹贰叁肆伍陆柒捌玖"[int(d)] + unit * (d != "0") for d, unit in places)
    return text.strip("零").replace("零零", "零")


@given(st.integers(1, 99_999_999))
def test_chinese_capitals_read_back(number):
    assert chinese_number(capitals(number)) == number


@pytest.mark.parametrize(
    ("sentence", "law"),
    [
        ("This Agreement is governed by the laws of the State of New York.", "New York"),
        ("English law governs this Agreement.", "England"),
        ("The laws of Ontario and the federal laws of Canada govern this Agreement.", "Ontario"),
        ("This Agreement is governed by Indian law.", "India"),
        ("This Agreement is governed by the laws of the Province of Québec.", "Quebec"),
        ("This Agreement is governed by the laws of Washington, D.C.", "District of Columbia"),
        ("Governing law | New York", "New York"),
        ("本合同适用美国纽约州法律。", "美国纽约州"),
        ("本合同不适用香港法律。", None),
        ("This Agreement shall not be governed by the laws of California.", None),
        ("The arbitration agreement is governed by the laws of Singapore.", None),
        ("This Agreement is governed by the laws of Customer's home state.", None),
        ("Alder is organized under the laws of Delaware.", None),
        ("This Agreement is governed by the laws of [***].", None),
    ],
)
async def test_governing_law(reviewed, sentence, law):
    assert (await reviewed(sentence))["governing_law"] == law


@pytest.mark.parametrize(
    ("sentence", "end"),
    [
        ("The term of this Agreement is one year and six months from May 1, 2024.", "2025-10-31"),
        ("This Agreement shall remain in effect for two years.", "2026-03-03"),
        ("The term of this Agreement is two years commencing on the Launch Date.", None),
        ("During the term of this Agreement and for five years, keep records.", None),
        ("Prices under this Agreement are fixed through December 31, 2024.", None),
        ("本合同有效期一年半，自2024年6月1日起算。本合同自双方签字之日起生效。", "2025-11-30"),
        ("本合同项下货物最迟至2024年9月1日交付。", None),
    ],
)
async def test_end_dates(reviewed, sentence, end):
    report = await reviewed(f"Effective Date: March 4, 2024\n\n1. {sentence}")
    assert report["end_date"] == end


@pytest.mark.parametrize(
    ("text", "made", "effective"),
    [
        ("ORDER FORM\n\nEnd Date: 30 April 2025", None, None),
        ("本合同由双方于2024年6月18日在上海签订。", "2024-06-18", None),
        ("签订日期：2024年6月18日\n本合同自双方签字并经董事会批准后生效。", "2024-06-18", None),
        ("合同期限：2024年7月1日至2025年6月30日。", None, "2024-07-01"),
    ],
)
async def test_one_date_is_not_taken_for_another(reviewed, text, made, effective):
    report = await reviewed(text)
    assert (report["agreement_date"], report["effective_date"]) == (made, effective)


@pytest.mark.parametrize(
    "text",
    ["买  方：青桐食品公司\n卖  方：澜川机械公司", "Buyer 买方: Alder Ltd\nSeller 卖方: Brook LLC"],
)
async def test_labels_may_be_spaced_or_bilingual(reviewed, text):
    assert [one["role"] for one in (await reviewed(text))["parties"]] in (
        ["买方", "卖方"],
        ["buyer", "seller"],
    )


async def test_a_year_is_no_duration_and_a_third_is_rounded(reviewed):
    report = await reviewed("The 2024 year-end bonus is 33 1/3%.")
    assert (report["durations"], report["percentages"][0]["text"]) == ([], "33.333333%")


@pytest.mark.parametrize("text", [ENGLISH, CHINESE], ids=["en", "zh"])
async def test_every_value_is_quoted_from_its_clause(reviewed, text):
    report = await reviewed(text)
    values = [*report["parties"], *report["key_terms"].values(), *report["amounts"]]
    assert len(values) >= 8
    for item in [*values, *report["findings"], *report["notes"]]:
        assert item["quote"]
        assert report["clauses"][item["clause"]]["text"].startswith(item["quote"], item["start"])
    assert all(0 < item["confidence"] <= 1 for item in values)


async def test_roles_and_short_names(reviewed):
    parties = [*(await reviewed(ENGLISH))["parties"], *(await reviewed(CHINESE))["parties"]]
    assert [(party["role"], *party["short_names"]) for party in parties] == [
        ("supplier", "Supplier"),
        ("customer", "Customer"),
        ("买方", "甲方"),
        ("卖方", "乙方"),
    ]


async def test_clause_types_in_both_languages(reviewed):
    clauses = [*(await reviewed(ENGLISH))["clauses"], *(await reviewed(CHINESE))["clauses"]]
    types = {clause["number"]: clause["types"] for clause in clauses}
    assert types["8.2"] == ["governing_law"]
    assert types["6"] == ["cap_on_liability"]
    assert types["7"] == types["第五条"] == ["confidentiality"]
    assert types["3.1"] == types["第三条"] == ["payment"]
    assert types["第七条"] == ["dispute_resolution", "governing_law"]
    assert types["1.2"] == types["第一条"] == []
