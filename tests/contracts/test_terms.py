"""When a contract starts and ends, which law governs it, and the deadlines that follow."""

import tomllib
from pathlib import Path

import pytest

from tests.contracts.documents import chinese, english

CASES = tomllib.loads(Path(__file__).with_name("terms.toml").read_text("utf-8"))["cases"]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["text"][:70])
async def test_wordings(reviewed, case):
    text = case["text"]
    report = await reviewed(chinese(text) if text.endswith("。") else english(text))
    read = [report[field] for field in ("effective_date", "end_date", "governing_law")]
    assert read == [case.get(key) for key in ("start", "end", "law")]
    assert (report["agreement_date"], report["findings"]) == ("2024-03-04", [])


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (
            "It renews automatically for successive one-year terms unless either party gives "
            "notice at least sixty (60) days before the end of the term.",
            {"notice": "2090-01-30", "renewal": "2090-04-01"},
        ),
        (
            "This Agreement shall automatically renew for one year. Either party may prevent "
            "that by written notice no later than three months prior to the expiration date.",
            {"notice": "2089-12-31", "renewal": "2090-04-01"},
        ),
        (
            "Customer may renew this Agreement for two years by giving notice not more than 180 "
            "days and not less than 90 days before the term expires.",
            {"notice_opens": "2089-10-02", "notice": "2089-12-31", "renewal": "2090-04-01"},
        ),
        (
            "Thereafter this Agreement continues from year to year unless terminated on 30 days' "
            "written notice.",
            {"notice": "2090-03-01", "renewal": "2090-04-01"},
        ),
        (
            "This Agreement renews annually unless notice is given five business days before "
            "its expiry.",
            {"notice": "2090-03-24", "renewal": "2090-04-01"},
        ),
        ("This Agreement shall not automatically renew.", {}),
        ("Either party may terminate this Agreement at any time on 30 days' notice.", {}),
        ("Supplier shall renew its insurance 30 days before the policy expires.", {}),
    ],
)
async def test_deadlines(reviewed, words, expected):
    report = await reviewed(english(f"This Agreement expires on 31 March 2090. {words}"))
    found = {one["kind"]: one["date"] for one in report["deadlines"]}
    assert found == {"end": "2090-03-31", **expected}
    assert {one["citation"] for one in report["deadlines"]} == {"clause 1"}


async def test_chinese_deadlines(reviewed):
    report = await reviewed(
        chinese("本合同有效期至2090年3月31日。期满前30日双方均未提出异议的，本合同自动续期一年。")
    )
    assert [(one["kind"], one["date"]) for one in report["deadlines"]] == [
        ("notice", "2090-03-01"),
        ("end", "2090-03-31"),
        ("renewal", "2090-04-01"),
    ]


async def test_a_deadline_gets_its_date_when_a_person_gives_the_end(reviewed):
    text = english("This Agreement renews annually unless notice is given 30 days before its end.")
    assert {one["date"] for one in (await reviewed(text))["deadlines"]} == {None}
    report = await reviewed(text, corrections={"end_date": "2090-03-31"})
    assert report["deadlines"][0]["date"] == "2090-03-01"
