"""Listing boards and their questions from the summaries that a store keeps."""

import asyncio
from datetime import UTC, datetime, timedelta

import pytest

from moot import Arbiter, Board, Catalog, Fact, NoSuchBoard, Question, Store, on
from moot._core.board.replica import Replica
from moot._core.catalog.summary import Summarizer
from tests.core.facts import argue

NOON = datetime(2099, 1, 1, 12, tzinfo=UTC)


class Claim(Fact):
    amount: int


@on(Claim)
async def approve(claim: Claim, turn) -> Question | None:
    turn.spend(tokens=claim.amount, usd=0.5)
    return Question(text="Pay?", deadline=NOON, fallback="no") if claim.amount > 100 else None


async def file(url, name, amount, run=True):
    async with Board(url, name) as board:
        await board.post(Claim(amount=amount))
        if run:
            await board.run(approve)


def forbid_reading(monkeypatch):
    monkeypatch.setattr(Replica, "load", lambda *_: pytest.fail("a board was read"))


async def pages(ask, **options):
    found, after = [], ""
    while after is not None:
        page = await ask(after=after, **options)
        found.append(page.items)
        after = page.next
    return found


async def test_boards_are_listed_and_filtered_without_reading_any(store_url, monkeypatch):
    began = datetime.now(UTC)
    await file(store_url, "case-1", 7)
    await file(store_url, "case-2", 400)
    await file(store_url, "Case 3", 9, run=False)
    forbid_reading(monkeypatch)
    async with Catalog(store_url) as catalog:

        async def names(*match, **filters):
            return [one.name for one in (await catalog.boards(*match, **filters)).items]

        waiting, small, large = (await catalog.boards()).items
        assert (waiting.name, waiting.has_work, waiting.reason) == ("Case 3", True, None)
        assert (small.entries, small.tokens, small.usd, small.reason) == (1, 7, 0.5, "quiescent")
        assert (large.open_questions, large.due, large.has_work) == (1, NOON, False)
        assert began < small.active_at < large.active_at < datetime.now(UTC)
        assert await names("case-*") == await names(has_work=False) == ["case-1", "case-2"]
        assert await names(has_work=True) == await names(where=str.istitle) == ["Case 3"]
        assert await names(has_questions=True) == await names("*2") == ["case-2"]
        assert await names(has_questions=False) == ["Case 3", "case-1"]
        assert await pages(catalog.names, limit=2) == [["Case 3", "case-1"], ["case-2"]]
        assert await pages(catalog.boards, limit=1) == [[waiting], [small], [large]]
        [found] = (await catalog.questions()).items
        assert (found.board, found.question.text, found.question.deadline) == (
            "case-2",
            "Pay?",
            NOON,
        )


async def test_a_crash_before_the_summary_hides_no_question(store_url, monkeypatch):
    await file(store_url, "case", 7)
    with monkeypatch.context() as patch:
        patch.setattr(Summarizer, "_schedule", lambda _: None)
        await file(store_url, "case", 400)
        await file(store_url, "new", 400)
    for _ in range(2):
        async with Catalog(store_url) as catalog:
            assert [one.board for one in (await catalog.questions()).items] == ["case", "new"]
        forbid_reading(monkeypatch)


async def test_an_open_board_keeps_its_summary_up_to_date(tmp_path, monkeypatch):
    monkeypatch.setattr("moot._core.catalog.summary._REFRESH_SECONDS", 0.01)
    async with Board(store := Store.at(tmp_path / "b.db")) as board, asyncio.timeout(20):
        for entries in (1, 2):
            await board.post(Claim(amount=1))
            wanted = b'"entries":%d' % entries
            while wanted not in (await store.get("default", "summary") or b""):  # noqa: ASYNC110
                await asyncio.sleep(0.01)


@pytest.mark.parametrize("size", [10, 100_000])
async def test_answering_between_pages_skips_no_question(tmp_path, size, monkeypatch):
    monkeypatch.setattr("moot._core.catalog.catalog._PAGE", 2)
    url, seen, after = tmp_path / "b.db", [], ""
    names = ["a", "a/b", "b", "c", "d"]
    for name in names:
        async with Board(url, name) as board:
            for number in range(3):
                await board.post(Question(text=str(number) * size))
    async with Catalog(url) as catalog:
        while after is not None:
            page = await catalog.questions(after=after, limit=2)
            seen += [(one.board, one.question.text[0]) for one in page.items]
            async with Board(url, page.items[-1].board) as board:
                await board.answer(page.items[-1].question.id, "yes")
            after = page.next
    assert seen == [(name, number) for name in names for number in "012"]


async def test_a_conflict_that_escalates_with_time_alone_is_listed(tmp_path):
    async with Board(url := tmp_path / "b.db") as board:
        await board.post(Arbiter(suspend_below=5, patience=60))
        await argue(board, "cause", fire=1, fog=1)
    later = datetime.now(UTC) + timedelta(seconds=90)
    async with Catalog(url) as now, Catalog(url, clock=later.timestamp) as then:
        assert (await now.questions()).items == []
        assert [one.question.about for one in (await then.questions()).items] == ["cause"]


async def test_an_unreadable_board_is_named_and_hides_no_other(tmp_path):
    await file(url := tmp_path / "b.db", "sound", 400)
    async with Catalog(store := Store.at(url)) as catalog:
        await store.append("rotten", 1, b"noise")
        await store.put("sound", "summary", b"\xffnoise")
        for page in (await catalog.boards(), await catalog.questions()):
            assert (len(page.items), list(page.unreadable)) == (1, ["rotten"])


async def test_a_catalog_creates_no_file(tmp_path):
    with pytest.raises(NoSuchBoard):
        await Catalog(tmp_path / "typo.db").__aenter__()
    assert not list(tmp_path.iterdir())
