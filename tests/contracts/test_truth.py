"""A value is right or empty, a finding is true, and a citation can be copied."""

import pytest

from moot import BadInput
from tests.contracts.documents import BUYER, SELLER, chinese, english


def contract(*clauses):
    return english(*clauses) if clauses[0][0].isascii() else chinese(*clauses)


def money(report):
    return [f"{amount['currency']} {amount['value']}" for amount in report["amounts"]]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("设备款为5万元美金。运费为20万元港币。", ["USD 50000", "HKD 200000"]),
        ("许可费为3万元（欧元）。", ["EUR 30000"]),
        ("月租金为壹万伍元整。", ["CNY 15000"]),
        ("The fee is Rs. 12 lacs, and the cap is $1.8 bln.", ["INR 1200000", "USD 1800000000"]),
        ("The fee is INR 2.5 crores.", ["INR 25000000"]),
        ("The fee is EUR 3 mn.", ["EUR 3000000"]),
        ("The fee is RUB 50 000 000 (fifty million roubles).", ["RUB 50000000"]),
        ("The fee is UAH 50 000 (fifty thousand).", []),
        ("The fee is $5. All amounts are in AUD.", ["AUD 5"]),
        ("The fee is $5. A reference to $ is to Australian currency.", ["AUD 5"]),
        ("The fee is $5. All sums are in lawful money of Canada.", ["CAD 5"]),
        ("The fee is $5. Singapore law governs this Agreement.", ["None 5"]),
        ("Pay HK$7 and $5. Hong Kong law governs this Agreement.", ["HKD 7", "HKD 5"]),
        ("The fee is $5. Ohio law governs this Agreement.", ["USD 5"]),
    ],
)
async def test_a_sum_is_right_or_has_no_currency(reviewed, text, expected):
    report = await reviewed(contract(text))
    assert (money(report), report["findings"]) == (expected, [])


async def test_a_person_can_correct_the_currency_and_the_parties(reviewed):
    text = english("Pay $5 and €7 to Alder Freight Ltd.")
    assert (await reviewed(text))["amounts"][0]["currency_assumed"]
    said = {"currency": "hkd", "party Customer": "", "party": "Cedar Bank plc"}
    report = await reviewed(text, corrections=said | {"party Supplier": "Alder Freights Ltd"})
    assert money(report) == ["HKD 5", "EUR 7"]
    assert [one["name"] for one in report["parties"]] == ["Alder Freights Ltd", "Cedar Bank plc"]
    for wrong in ({"currency": "EUR"}, {"party Lender": "Cedar Bank plc"}):
        with pytest.raises(BadInput):
            await reviewed(text, corrections=wrong)


@pytest.mark.parametrize(
    "opening",
    [
        "Alder GmbH, with its seat in Bonn, represented by Ada Lind, Chief Executive Officer, "
        'Alder Group, Inc. (hereinafter "Employer") and Rena Moss (hereinafter "Employee") hereby '
        "enter into this contract.",
        'This Agreement is between Alder GmbH ("Company"), a subsidiary of Alder Group, Inc., and '
        'Rena Moss ("Employee"), and concerns the sale of Alder Group, Inc. (the "Transaction").',
        'Alder GmbH (the "Company") employs Rena Moss. This Agreement is between The Company and '
        'Rena Moss ("Employee").',
    ],
)
async def test_a_bystander_or_a_defined_term_is_no_party(reviewed, opening):
    report = await reviewed(opening)
    assert {party["name"] for party in report["parties"]} <= {"Alder GmbH", "Rena Moss"}


@pytest.mark.parametrize(
    "text",
    [
        "It supersedes the Secrecy Agreement between the parties dated May 9, 2017.",
        "The agreement of 9 May 2017 is hereby terminated.",
        "It follows the Supplier's quotation dated 9 May 2017.",
    ],
)
async def test_another_documents_date_is_not_ours(reviewed, text):
    report = await reviewed(english().replace("on 4 March 2024 ", "").strip() + f" {text}")
    assert (report["agreement_date"], report["effective_date"]) == (None, None)


@pytest.mark.parametrize(
    ("check", "clauses"),
    [
        ("words_vs_figures", ["合同金额（大写）：壹万贰仟元整\n合同金额（小写）：12300元"]),
        (
            "words_vs_figures",
            ["Amount in figures: $12,300\nAmount in words: Twelve Thousand Dollars"],
        ),
        ("words_vs_figures", ["Pay one twelfth (1/24) of the fee."]),
        ("share_vs_sum", ["The price is $100,000.", "Pay 30% ($40,000) on signing."]),
        ("share_vs_sum", ["合同总价为人民币100,000元。", "签约后支付合同总价的30%，即40,000元。"]),
        (
            "instalments_percent",
            ["Payment\n\n1.1 Pay 30% on signing.\n\n1.2 Pay 60% on delivery."],
        ),
        ("conflicting_term", ["本合同期限为三年，自2024年4月1日起至2026年3月31日止。"]),
        ("conflicting_term", ["The term is from 1 May 2024 to 30 April 2026 (three years)."]),
        ("party_name", [f"甲方（盖章）：{BUYER}\n\n乙方（盖章）：常州北岸物流有限公司"]),
        (
            "party_name",
            ["Done.\n\nSigned for Alder Freight Ltd\n\nSigned for Cedar Mills Ltd"],
        ),
        ("missing_reference", ["Fees are subject to clause Error! Reference source not found.."]),
        ("missing_reference", ["费用按第错误!未找到引用源。条支付。"]),
        (None, ["Pay one twenty-fourth (1/24) of the fee."]),
        (None, ["Interest is one and one-half percent (1 1/2%), or two-thirds (2/3) of that."]),
        (None, ["Interest is one quarter of one percent (0.25%)."]),
        (None, ["The price is $100,000.", "Pay 30% ($30,000) on signing."]),
        (None, ["Ohio law governs this Agreement.", "Any suit goes to the courts of Texas."]),
        (
            None,
            [
                "Ohio law governs this Agreement.",
                "The Supplier is subject under this Agreement to the gaming laws of Missouri.",
            ],
        ),
        (
            None,
            ["Done.\n\nExecution Date: May 7, 2024\n/s/ A\n\nExecution Date: May 8, 2024\n/s/ B"],
        ),
        (None, ["Its affiliate, Alder Freight Inc., helps.", "Alder Freight Inc. may invoice."]),
        (None, ["One.", "Two.", "Section 9.2 of the Master Lease applies."]),
        (None, [f"甲方（盖章）：{BUYER}\n\n乙方（盖章）：{SELLER}"]),
    ],
)
async def test_a_finding_is_true(reviewed, check, clauses):
    report = await reviewed(contract(*clauses))
    assert [finding["check"] for finding in report["findings"]] == ([check] if check else [])


async def test_a_change_order_may_cite_the_contract_that_it_changes(reviewed):
    text = english("One.", "Two.", "The date in Section 4.1.9 of the Contract stands.")
    assert (await reviewed(text.replace("SERVICES AGREEMENT", "CHANGE ORDER")))["findings"] == []


LETTERS = "".join(f"\n\n{letter}. The parties so agree." for letter in "ABCDEFGHIJKLM")


@pytest.mark.parametrize(
    ("text", "citation"),
    [
        (english("Scope.", f"General.{LETTERS}\n\nN. Pay $5."), "clause 2.N"),
        (
            english("Scope.", "General.\n\nA. These:\n\n1. One.\n\n2. Two.\n\nB. Pay $5.", "End."),
            "clause 2.B",
        ),
        (
            english("Fees.\n\n1.1 These:\n\n(a) one;\n\n(b) two:\n\n(i) one;\n\n(ii) $5."),
            "clause 1.1(b)(ii)",
        ),
        (chinese("标的。", "费用如下：\n（一）运费另计；\n（二）货款5元。"), "第二条第（二）项"),
    ],
    ids=["letter", "after a list", "items", "chinese"],
)
async def test_citations(reviewed, text, citation):
    assert [amount["citation"] for amount in (await reviewed(text))["amounts"]] == [citation]
