"""What the runtime adds: resuming, explaining, and re-deriving only what a correction touches."""

import pytest

from moot import Alias, BadInput, Board, Fact, on
from moot.apps.contracts import review
from moot.apps.contracts._facts import Candidate, Contract, KeyTerm, Typing
from tests.contracts.documents import ENGLISH


@pytest.fixture
def url(tmp_path):
    return str(tmp_path / "reviews.db")


@pytest.fixture
def again(reviewed, url):
    return lambda **options: reviewed(ENGLISH, board=url, **options)


def without_run(report):
    return report | {"run": None}


def types(report, number):
    return next(clause["types"] for clause in report["clauses"] if clause["number"] == number)


async def live(url, report):
    async with Board(url, name=report["board"]) as board:
        return {entry.id: entry for entry in board.view().all(Fact)}


async def test_a_stored_review_is_not_repeated(again):
    first, second = await again(), await again()
    assert second["run"]["activations"] == 0
    assert without_run(second) == without_run(first)


async def test_a_derived_date_is_explained_down_to_the_definition(again, url):
    report = await again()
    async with Board(url, name=report["board"]) as board:
        why = await board.why(report["key_terms"]["end_date"]["id"])
        quotes = [getattr(node.entry.value, "quote", "") for _, node, _ in why.walk()]
    assert report["end_date"] == "2026-03-31"
    assert '"Effective Date" means April 1, 2024' in quotes


async def test_a_correction_rederives_only_what_rested_on_it(again, url):
    before = await live(url, await again())
    report = await again(corrections={"effective_date": "2024-06-01"}, by="Ada")
    after = await live(url, report)
    assert (report["effective_date"], report["end_date"]) == ("2024-06-01", "2026-05-31")
    assert report["key_terms"]["effective_date"]["corrected_by"] == "Ada"
    assert report["key_terms"]["effective_date"]["rivals"][0]["value"] == "2024-04-01"
    fallen = {(before[id].type, before[id].value.field) for id in before.keys() - after.keys()}
    assert fallen == {("KeyTerm", "effective_date"), ("KeyTerm", "end_date")}
    assert {after[id].author for id in after.keys() - before.keys()} == {"Ada", "chooser"}


async def test_a_correction_is_checked_changed_and_taken_back(again):
    first = await again()
    wrong = await again(corrections={"end_date": "2020-01-01"})
    assert "date_order" in [finding["check"] for finding in wrong["findings"]]
    changed = await again(corrections={"end_date": "2030-01-01"})
    assert (changed["end_date"], changed["findings"]) == ("2030-01-01", first["findings"])
    undone = await again(reject=[changed["key_terms"]["end_date"]["id"]])
    assert undone["end_date"] == "2020-01-01"
    undone = await again(reject=[undone["key_terms"]["end_date"]["id"]])
    assert (undone["end_date"], undone["findings"]) == (first["end_date"], first["findings"])


async def test_a_person_can_say_that_there_is_no_such_date(again):
    report = await again(corrections={"effective_date": ""})
    assert (report["effective_date"], report["end_date"]) == (None, None)


async def test_a_rejected_reading_takes_its_finding_with_it(again):
    first = await again()
    total = next(one for one in first["amounts"] if one["value"] == "480000")
    report = await again(reject=[total["id"], first["findings"][0]["id"]], by="Ada")
    assert report["findings"] == first["findings"][2:]
    assert report["amounts"] == [one for one in first["amounts"] if one != total]
    assert sum("by Ada" in one["reason"] for one in report["rejected"]) == 2


async def test_a_clause_is_retyped(again):
    report = await again(corrections={"clause 3.3": "Payment, tax", "clause 5": ""})
    assert (types(report, "3.3"), types(report, "5")) == (["payment", "tax"], [])


async def test_an_alias_on_the_board_renames_a_type(again, url):
    async with Board(url, name=(await again())["board"]) as board:
        await board.post(Alias(label="late payment", canonical="interest"))
    assert "interest" in types(await again(), "3.2")


@pytest.mark.parametrize(
    "bad",
    [
        {"price": "5"},
        {"end_date": "03/04/2025"},
        {"clause 77": "payment"},
        {"clause 6": "paymnet"},
        {"effective_date": "9999-12-31"},
    ],
)
async def test_a_bad_correction_changes_nothing(again, bad):
    with pytest.raises(BadInput):
        await again(corrections={"governing_law": "Utah", **bad})
    assert (await again())["governing_law"] == "Ohio"


async def test_classifiers_that_disagree_stay_visible(reviewed):
    report = await reviewed(
        "9. Exit. Either party may terminate the Term upon not less than sixty (60) days prior "
        "written notice to the other party of any breach hereof by such other party."
    )
    assert report["clauses"][0]["types"] == []
    assert report["clauses"][0]["disputed_types"] == ["termination_for_convenience"]


async def test_a_rival_may_propose_a_value(again):
    @on(Contract)
    def rival(_: Contract) -> Candidate:
        return Candidate(
            clause=0, start=0, quote="E", field="governing_law", value="Utah", confidence=0.5
        )

    law = (await again(sources=[rival]))["key_terms"]["governing_law"]
    assert [law["value"], *[(one["value"], one["by"]) for one in law["rivals"]]] == [
        "Ohio",
        ("Utah", "rival"),
    ]


@pytest.mark.parametrize(
    "fact",
    [
        Typing(clause=0, types=("payment",)),
        KeyTerm(clause=0, start=0, quote="E", field="governing_law", value="Utah"),
    ],
)
async def test_only_its_owner_writes_a_field(tmp_path, fact):
    @on(Contract, writes=type(fact))
    def intruder(_):
        return fact

    path = tmp_path / "contract.txt"
    path.write_text(ENGLISH)
    report = await review(path, sources=[intruder])
    assert report["status"] == "incomplete"
    assert report["governing_law"] != "Utah"
    assert "owns" in report["problems"][0]
