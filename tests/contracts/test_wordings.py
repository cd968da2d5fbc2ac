"""Contracts as they are worded and filled in: each value is right or empty, each finding true."""

import tomllib
from pathlib import Path

import pytest

from moot._text.content import close_gaps, has_han
from moot.apps.contracts._amend.matching import match_amendments
from moot.apps.contracts._intake.forms import typed_out
from tests.contracts.documents import chinese, docx, english, paragraph, run

CASES = tomllib.loads(Path(__file__).with_name("wordings.toml").read_text("utf-8"))["cases"]
FORMS = [
    ("自{}年{}月{}日起至{}年{}月{}日止", "2024|1|20|2025|12|19"),
    ("租金为每月{}元（大写：{}元整），押金{}元。", "200|贰佰|190"),
    ("期限为{}年，提前{}日通知，违约金{}%，共{}个月。", "20|20|20|20"),
    ("甲方：{} 乙方：{}", "方明|万山企业股份有限公司"),
    ("签订日期：20{}年{}月{}日", "20|2|20"),
    ('made this {} day of {}, 20{}, between {} ("A")', "20|May|19|Pat Example"),
    ("rent of ${} per month for {} months with {} days notice", "200|twelve|20"),
    ("commencing on {} and ending on {}.", "April 1, 2024|03/31/2025"),
    ("the sum of {} Dollars (${}) under the laws of {}.", "five hundred|500.00|New York"),
]


def fields(report):
    return {
        **{name: value or "" for name, value in report.items()},
        "parties": [one["name"] for one in report["parties"]],
        "findings": sorted({one["check"] for one in report["findings"]}),
        "amounts": [f"{one['currency']} {one['value']}" for one in report["amounts"]],
        "deadlines": [
            f"{one['kind']} {one['date']}" for one in report["deadlines"] if one["kind"] != "end"
        ],
    }


@pytest.mark.parametrize("case", CASES)
async def test_wordings(reviewed, tmp_path, case):
    expected = {"findings": [], **case}
    text, amendments = expected.pop("text", ""), []
    if amendment := expected.pop("amendment", ""):
        amendments = [tmp_path / "amendment.txt"]
        amendments[0].write_text(amendment, "utf-8")
    whole = expected.pop("whole", "") or (
        chinese(text) if has_han(text) else english(f"General. {text}")
    )
    found = fields(await reviewed(whole, amendments=amendments))
    assert {name: found[name] for name in expected} == expected


@pytest.mark.parametrize("blank", ["__{}___", "_{}_", "{}____", "____{}", "__ {} __"])
@pytest.mark.parametrize(("form", "typed"), FORMS)
def test_a_value_reads_alike_wherever_it_stands_on_its_blank(form, typed, blank):
    values = typed.split("|")
    filled = typed_out(form.format(*map(blank.format, values)))
    if has_han(form):
        assert close_gaps(filled).replace(" ", "") == form.format(*values).replace(" ", "")
    else:
        assert filled == form.format(*values)


@pytest.mark.parametrize(
    "form", ["on ____ day of ____, 20____.", "Print Name________", "20__年__月__日", "甲方：____"]
)
def test_an_empty_blank_stays(form):
    assert typed_out(form) == form


@pytest.mark.parametrize("day", ["April __, 2025", "the __th day of April 2025", "__ April 2025"])
async def test_a_day_that_is_left_open_is_a_blank(reviewed, day):
    report = await reviewed(english(f"Delivery is due on {day}."))
    assert [note["kind"] for note in report["notes"]] == ["blank"]


async def test_a_content_controls_prompt_is_a_blank(reviewed):
    control = (
        "<w:sdt><w:sdtPr><w:showingPlcHdr/></w:sdtPr>"
        f"<w:sdtContent>{run('Enter Customer Here')}</w:sdtContent></w:sdt>"
    )
    lines = ("Date: 4 March 2024", "Supplier: Alder Ltd", run("Customer: ") + control)
    report = await reviewed(docx(*map(paragraph, lines)), "form.docx")
    assert (fields(report)["parties"], report["status"]) == (["Alder Ltd"], "not_understood")
    assert [note["kind"] for note in report["notes"]] == ["blank"]


async def test_an_amendment_may_quote_the_old_wording_with_a_slip(reviewed, tmp_path):
    old = "The Customer shall pay £5,000 (the “Fee”) for the {} of the goods each month."
    new = "The Customer shall pay £6,000 (the “Fee”) each month."
    amendment = tmp_path / "amendment.txt"
    amendment.write_text(
        "AMENDMENT\n\n1. Section 1 of the Agreement is amended as follows:\n\n"
        f"a. Section 1 is amended so that whereas it previously read:\n\n“{old.format('carrier')}”"
        f" it now reads:\n\n“{new}”\n",
        "utf-8",
    )
    report = await reviewed(english(old.format("carriage")), amendments=[amendment])
    assert (fields(report)["amounts"], report["problems"]) == (["GBP 6000"], [])


async def test_an_amendment_is_not_joined_to_another_paper_of_the_same_day(reviewed):
    parties = 'between Alder Freight Ltd ("Supplier") and Brook Stores Ltd ("Customer")'
    amendment = await reviewed(
        f"AMENDMENT\n\nThis Amendment is made on 1 June 2025 {parties}. It amends the Services "
        "Agreement dated 4 March 2024."
    )
    power = await reviewed(f"POWER OF ATTORNEY\n\nDated 4 March 2024, {parties}.")
    assert (power["agreement_date"], match_amendments([power, amendment])) == ("2024-03-04", {})
    assert match_amendments([await reviewed(english("Text.")), amendment]) == {0: [1]}


async def test_a_schedule_in_a_list_opens_no_attachment(reviewed):
    padding = "The Supplier shall carry the goods with care. " * 20
    text = english(f"{padding}These survive:\n\nSchedule B (records);", "Pay five dollars ($6).")
    assert [one["citation"] for one in (await reviewed(text))["findings"]] == ["clause 2"]


async def test_this_section_is_checked_though_many_numbers_are_missing(reviewed):
    clauses = (f"{n}.{m} Text. Words." for n in (1, 2, 4, 7, 9, 12) for m in (1, 2))
    text = english() + "\n" + "\n\n".join(clauses).replace("7.2 Text.", "7.2 See this Section 7.9.")
    assert fields(await reviewed(text))["findings"] == ["missing_reference"]


async def test_a_short_contracts_schedule_is_cited_as_one(reviewed):
    text = english("The fees are below.") + "\nSchedule 1\n\n1. Pay five dollars ($6).\n"
    findings = (await reviewed(text))["findings"]
    assert [one["citation"] for one in findings] == ["Schedule 1, clause 1"]


async def test_one_foreign_sentence_with_a_figure_is_not_understood(reviewed):
    care = "The Supplier shall carry the goods with care, and the Customer shall pay on time. " * 30
    price = (
        "Le prix est de cinq mille euros (6 000 €) et il est payable par le client dans les "
        "trente jours de la facture."
    )
    report = await reviewed(english(care, price))
    assert report["status"] == "not_understood"
    assert "French" in report["problems"][0]
