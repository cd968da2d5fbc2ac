"""A contract with its amendments is one case."""

import json

import pytest

from moot import BadInput
from moot.apps.contracts import review
from tests.contracts.documents import chinese, english

MASTER = english(
    'Definitions.\n\n"Annual Fee" means $12,000.\n\n"Credit Period" means 30 days.',
    "Term. This Agreement begins on 1 April 2024 and expires on 31 March 2026.",
    "Price. The price is thirty thousand dollars ($40,000). Tax is extra. Delivery costs $500.",
    "Law. This Agreement is governed by the laws of Ohio.",
    "Notices. Notices are given as Section 4 allows.",
)


def amendment(*changes, day="6 January 2025", of="4 March 2024"):
    opening = (
        f"AMENDMENT\n\nThis Amendment is made on {day} between Alder Freight Ltd and Brook Stores "
        f'Ltd, and amends the Services Agreement dated {of} (the "Agreement").'
    )
    return "\n\n".join([opening, *(f"{at}. {text}" for at, text in enumerate(changes, 1))]) + "\n"


@pytest.fixture
def amended(tmp_path, reviewed):
    async def run(*texts, master=MASTER, **options):
        paths = [tmp_path / f"amendment-{len(text)}.txt" for text in texts]
        for path, text in zip(paths, texts, strict=True):
            path.write_text(text, "utf-8")
        return await reviewed(master, amendments=paths, **options)

    return run


def checks(report):
    return [finding["check"] for finding in report["findings"]]


def sums(report):
    return sorted(int(amount["value"]) for amount in report["amounts"])


def history(term):
    return [step["value"] for step in term["history"]]


@pytest.mark.parametrize(
    "change",
    [
        "The term of the Agreement is extended to 31 March 2027.",
        "The Term is hereby extended for an additional twelve (12) months.",
        "The parties agree to extend the term of the Agreement until March 31, 2027.",
        'In Section 2, "31 March 2026" is replaced with "31 March 2027".',
        "The expiration date in Section 2 is changed from 31 March 2026 to 31 March 2027.",
        "The Agreement shall now expire on 31 March 2027.",
        'Section 2 is deleted and replaced with the following: "This Agreement begins on 1 April '
        '2024 and expires on 31 March 2027."',
        'Section 2 of the Agreement shall be, and hereby is, amended to read: "This Agreement '
        'expires on 31 March 2027."',
    ],
)
async def test_an_amendment_moves_the_end(amended, change):
    report = await amended(amendment(change))
    assert history(report["key_terms"]["end_date"]) == ["2026-03-31", "2027-03-31"]
    assert (report["status"], report["agreement_date"]) == ("reviewed", "2024-03-04")
    assert checks(report) == ["words_vs_figures"]


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ("The Annual Fee is increased to $15,000.", [500, 15000, 30000]),
        (
            'The definition of "Annual Fee" in Section 1 is amended and restated as follows: '
            '"Annual Fee" means $15,000.',
            [500, 15000, 30000],
        ),
        ("Section 3 is deleted.", [12000]),
        ("The last sentence of Section 3 is deleted.", [12000, 30000]),
        (
            "The first sentence of Section 3 is deleted and replaced with the following: "
            '"The price is $45,000."',
            [500, 12000, 45000],
        ),
        (
            'Section 3 is amended by deleting the third sentence and replacing it with "Delivery '
            'costs $700."',
            [700, 12000, 30000],
        ),
        (
            'Section 3 is amended so that the sentence that previously read: "Delivery costs '
            '$500." now reads: "Delivery costs $700."',
            [700, 12000, 30000],
        ),
        (
            'Section 3 is amended by adding the following at the end: "Packing costs $90."',
            [90, 500, 12000, 30000],
        ),
        ('A new Section 6 is added as follows: "Storage costs $90."', [90, 500, 12000, 30000]),
        ('The definition of "Annual Fee" is deleted.', [500, 30000]),
    ],
)
async def test_an_amendment_changes_only_what_it_names(amended, change, expected):
    report = await amended(amendment(change))
    assert (report["problems"], sums(report)) == ([], expected)
    assert checks(report) == (["words_vs_figures"] if 30000 in expected else [])
    assert [one["text"] for one in report["durations"]] == ["30 days"]


async def test_the_checks_follow_the_amended_text(amended):
    report = await amended(amendment("Section 4 is deleted.", "Section 3 is deleted."))
    assert (checks(report), report["governing_law"]) == (["missing_reference"], None)


async def test_amendments_apply_in_the_order_of_their_dates(amended):
    first = amendment("The Annual Fee is increased to $15,000.")
    second = amendment("The Annual Fee is reduced to $14,000.", day="9 June 2025")
    report = await amended(second, first)
    fee = next(term for term in report["defined_terms"] if term["name"] == "annual fee")
    assert history(fee) == ["USD 12,000", "USD 15,000", "USD 14,000"]


@pytest.mark.parametrize(
    "change",
    [
        "Section 9 is deleted.",
        'Section 3 is amended by changing the proviso to read: "unless agreed."',
        'Section 3 is amended by deleting the words "and packing".',
        "The ninth sentence of Section 3 is deleted.",
        "The parties will meet to discuss the price.",
    ],
)
async def test_a_change_that_was_not_applied_is_no_all_clear(amended, change):
    report = await amended(amendment(change))
    assert (report["status"], sums(report)) == ("not_understood", [500, 12000, 30000])


async def test_an_amendment_of_another_contract_is_found(amended):
    report = await amended(amendment("Section 3 is deleted.", of="9 May 2019"))
    assert checks(report) == ["amendment_match"]


async def test_a_chinese_amendment(amended):
    master = chinese("本合同有效期自2024年4月1日起至2025年3月31日止。", "合同总价为人民币10万元。")
    later = (
        "补充协议\n\n甲方：南宁白榆农业有限公司\n\n乙方：桂林远汀咨询有限公司\n\n"
        "双方于2024年3月4日签订了《采购合同》，现补充如下：\n\n"
        "一、原合同有效期延长至2026年3月31日。\n\n二、合同总价由10万元调整为12万元。\n"
    )
    report = await amended(later, master=master)
    assert (report["end_date"], sums(report)) == ("2026-03-31", [120000])
    assert (report["status"], report["findings"]) == ("reviewed", [])


def stated(value):
    """Give a report without what differs between two boards that say the same."""
    if isinstance(value, list):
        return [stated(one) for one in value]
    if isinstance(value, dict):
        return {key: stated(one) for key, one in value.items() if key not in ("id", "run")}
    return value


async def test_any_history_gives_the_report_of_a_fresh_run(amended, tmp_path):
    board = str(tmp_path / "reviews.db")
    early = amendment("The Annual Fee is increased to $15,000.", "Section 3 is deleted.")
    late = amendment(
        "The Annual Fee is reduced to $14,000.",
        "The term of the Agreement is extended by six months.",
        day="9 June 2025",
    )
    said = {"currency": "CAD", "party Customer": "Brook Store Ltd", "effective_date": "2024-05-01"}

    async def fresh(*texts, **options):
        return stated(await amended(*texts, **options))

    await amended(board=board, corrections={"end_date": "2020-01-01"})
    report = await amended(late, board=board, corrections=said)
    await amended(board=board, reject=[report["key_terms"]["end_date"]["id"]])
    report = await amended(late, early, board=board)
    assert stated(report) == await fresh(late, early, corrections=said)
    report = await amended(board=board, reject=[report["amendments"][0]["id"]])
    assert stated(report) == await fresh(late, corrections=said)
    assert (report["end_date"], checks(report)) == ("2026-09-30", ["words_vs_figures"])


async def test_a_finding_goes_with_the_amendment_that_caused_it(amended, tmp_path):
    board = str(tmp_path / "reviews.db")
    first = await amended(board=board)
    report = await amended(amendment("Section 4 is deleted."), board=board)
    assert "missing_reference" in checks(report)
    report = await amended(board=board, reject=[report["amendments"][0]["id"]])
    assert stated(report) == stated(first)


async def test_a_contract_cannot_amend_itself(tmp_path):
    path = tmp_path / "contract.txt"
    path.write_text(MASTER)
    with pytest.raises(BadInput, match="itself"):
        await review(path, amendments=[path])


def test_in_a_folder_an_amendment_joins_its_own_contract(moot, tmp_path):
    folder = tmp_path / "case"
    folder.mkdir()
    (folder / "a.txt").write_text(amendment("The term is extended to 31 March 2027."))
    (folder / "b.txt").write_text(MASTER)
    (folder / "c.txt").write_text(MASTER.replace("4 March 2024", "5 March 2024"))
    later, master, other = json.loads(moot("case", "--format", "json")[1])
    assert later["part_of"] == master["path"]
    assert (master["end_date"], other["end_date"]) == ("2027-03-31", "2026-03-31")
