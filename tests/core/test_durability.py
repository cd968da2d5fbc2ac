"""Crashes, doubtful appends, lost data, and files that are not boards."""

import asyncio
import json
import os
import sqlite3
from contextlib import closing, suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from moot import (
    BadInput,
    Batch,
    Board,
    DataLoss,
    Eager,
    Fact,
    Join,
    Settled,
    StoreError,
    StoreUnavailable,
    on,
)
from moot._core.stores.memory import MemoryStore
from tests.core.facts import Counter, Echo, Note, Order, Payment, increment, values


class Flaky(MemoryStore):
    """Fails the appends that a test names, before or after they land."""

    def __init__(self):
        super().__init__()
        self.appends, self.faults = 0, {}

    async def append(self, board, position, record):
        self.appends += 1
        error, lands = self.faults.pop(self.appends, (None, True))
        won = lands and await super().append(board, position, record)
        if error:
            raise error("planted")
        return won


def team(calls):
    @on(Order)
    async def pay(order, turn) -> Payment | Counter:
        calls.append(("pay", turn.new[0].id))
        increment(turn)
        return Payment(number=order.number)

    @on(Join(Order, Payment, key="number"))
    async def ship(order, payment, turn) -> Note:
        calls.append(("ship", "+".join(entry.id for entry in turn.new)))
        return Note(text=str(order.number))

    @on(Settled(Note))
    async def report(notes) -> Echo:
        return Echo(text=" ".join(sorted(note.text for note in notes)))

    return pay, ship, report


def contents(board):
    return sorted(repr(entry.value) for entry in board.view().all(Fact))


@pytest.mark.parametrize("lands", [False, True])
async def test_killed_at_any_commit_it_resumes_to_the_same_board(lands):
    async def play(kill_at):
        store, calls = Flaky(), []
        async with Board(store) as board:
            await board.post_many(Order(number=n) for n in range(3))
            store.faults = {kill_at + n: (StoreError, lands and not n) for n in range(99)}
            with suppress(StoreError):
                await board.run(*team([]))
        store.faults = {}
        async with Board(store) as board:
            finished = {
                (source.name, cue)
                for source in board.diagnose().sources
                for activity in source.recent
                for cue in activity.triggers
                if activity.ending == "done"
            }
            assert (await board.run(*team(calls))).reason == "quiescent"
            assert finished.isdisjoint(calls)
            return contents(board), store.appends

    whole, appends = await play(1000)
    assert len(whole) == 11
    for kill_at in range(2, appends):
        assert (await play(kill_at))[0] == whole


@settings(max_examples=40)
@given(st.lists(st.tuples(st.sampled_from("ppprrsgggac"), st.integers(0, 9)), max_size=25))
def test_a_team_comes_right_after_any_history(history):
    @on(Batch(Order, size=1))
    async def copy(orders) -> Echo:
        return Echo(text=str(orders[0].number))

    async def play():
        posted, rejected = [], set()
        sources = (*team([])[:2], copy)
        async with Board() as board:
            await board.run(*sources)
            for action, pick in [*history, ("g", 0)]:
                if action == "p":
                    posted.append((await board.post(Order(number=len(posted)))).id)
                elif action in "rs" and posted:
                    number = pick % len(posted)
                    await (board.retract if action == "r" else board.restore)(posted[number])
                    (rejected.add if action == "r" else rejected.discard)(number)
                elif action == "g":
                    assert (await board.run(*sources, control=Eager(1 + pick))).finished
                elif action in "ac":
                    await (board.archive(pick) if action == "a" else board.compact())
            held = sorted(set(range(len(posted))) - rejected)
            assert values(board, Counter, "value") == ([len(held)] if held else [])
            ids = [op["id"] for c in await board.log(0, 9999) for op in c.ops if op["op"] == "post"]
            whys = [await board.why(entry_id) for entry_id in ids]
            facts = [why.entry.value for why in whys if why.status in ("live", "archived")]
            assert sorted(fact.number for fact in facts if isinstance(fact, Payment)) == held
            for kind in (Note, Echo):
                assert sorted(int(fact.text) for fact in facts if isinstance(fact, kind)) == held

    asyncio.run(play())


@pytest.mark.parametrize("lands", [False, True])
async def test_an_append_in_doubt_commits_exactly_once(lands):
    store = Flaky()
    store.faults = {2: (StoreUnavailable, lands), 3: (StoreUnavailable, False)}
    async with Board(store) as board:
        receipts = [await board.post(Order(number=n)) for n in range(3)]
        assert [entry.id for entry in board.view().all(Order)] == [r.id for r in receipts]
    assert await store.head("default") == 3


async def test_a_write_gives_up_on_a_store_that_stays_down(monkeypatch):
    monkeypatch.setattr("moot._core.board.committer.PATIENCE", 0.01)
    store = Flaky()
    store.faults = dict.fromkeys(range(99), (StoreUnavailable, False))
    async with Board(store) as board:
        with pytest.raises(StoreUnavailable):
            await board.post(Order(number=1))
        assert values(board, Order) == []
        store.faults = {}
        assert (await board.post(Order(number=2))).accepted


@pytest.mark.parametrize("rewritten", [0, 1, 2])
async def test_a_store_that_lost_its_tail_is_loud(path, rewritten, monkeypatch):
    monkeypatch.setattr("moot._core.board.replica.TRUSTED_FOR", 0)
    async with Board(path) as board:
        await board.post(Order(number=1))
        await board.post(Order(number=2))
        with closing(sqlite3.connect(path)) as database, database:
            database.execute("DELETE FROM log WHERE position = 2")
        async with Board(path) as other:
            for _ in range(rewritten):
                await other.post(Note(text="a new history"))
        with pytest.raises(DataLoss):
            await board.post(Order(number=3))
        with pytest.raises(DataLoss):
            board.view()
        async with Board(path) as fresh:
            assert values(fresh, Order, "number") == [1]


async def test_a_value_larger_than_a_record_is_stored_unseen(store_url):
    text = os.urandom(700_000).hex()
    async with Board(store_url) as board:
        await board.post(Note(text=text))
    async with Board(store_url) as board:
        assert values(board, Note, "text") == [text]


async def test_a_value_past_the_limit_is_refused(board):
    with pytest.raises(BadInput, match="64 MiB"):
        await board.post(Note(text="x" * 2**26))


async def test_boards_in_one_store_are_apart(store_url):
    async with Board(store_url, "a") as a, Board(store_url, "a/b *") as b:
        await a.post(Order(number=1))
        await b.post(Order(number=2))
        assert (values(a, Order, "number"), values(b, Order, "number")) == ([1], [2])
    await Board.drop(store_url, "a")
    assert await Board.names(store_url) == ["a/b *"]
    with pytest.raises(BadInput, match="no board called 'a'"):
        await Board.drop(store_url, "a")
    with pytest.raises(BadInput, match="It has: a/b"):
        await Board(store_url, "a", create=False).__aenter__()


async def test_every_spelling_of_a_path_is_the_same_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for url in ("x.db", "sqlite:///x.db", f"SQLite:///{tmp_path}/x.db", tmp_path / "x.db"):
        async with Board(url) as board:
            await board.transact(increment)
    assert values(board, Counter, "value") == [4]


@pytest.mark.parametrize("url", ["mysql://x", "sqlite://x.db", "sqlite:x.db", ":memory:", "", None])
def test_an_unusable_url_says_what_the_forms_are(url):
    with pytest.raises(BadInput, match="sqlite:///relative"):
        Board(url)


async def test_a_file_that_is_not_a_board_is_left_alone(tmp_path):
    (tmp_path / "notes.txt").write_text("dear diary\n" * 50)
    (tmp_path / "tiny").write_text("x")
    with closing(sqlite3.connect(tmp_path / "other.db")) as database:
        database.execute("CREATE TABLE theirs (x)")
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    for file in before:
        with pytest.raises(BadInput, match="not a Moot board"):
            await Board(file).__aenter__()
    for url, cause in [(tmp_path, "a folder"), (tmp_path / "no" / "x.db", "does not exist")]:
        with pytest.raises(BadInput, match=cause):
            await Board(url).__aenter__()
    with pytest.raises(BadInput, match="no board at"):
        await Board(tmp_path / "typo.db", create=False).__aenter__()
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        (lambda record: {**record, "format": 3}, BadInput, "Upgrade Moot"),
        (lambda record: {"format": 3, "wholly": "new"}, BadInput, "Upgrade Moot"),
        (lambda record: {**record, "commits": 7}, StoreError, "Record 1 .* is damaged"),
        (lambda record: {**record, "chunks": ["gone"]}, DataLoss, "no longer in the store"),
    ],
)
async def test_a_newer_or_damaged_record_is_named(path, change, error, message):
    async with Board(path) as board:
        await board.post(Order(number=1))
    with closing(sqlite3.connect(path)) as database, database:
        (record,) = database.execute("SELECT record FROM log").fetchone()
        changed = json.dumps(change({**json.loads(record), "format": 1})).encode()
        database.execute("UPDATE log SET record = ?", [changed])
    with pytest.raises(error, match=message):
        await Board(path).__aenter__()


async def test_a_slow_disk_and_anothers_lock_do_not_block_the_loop(path, monkeypatch):
    monkeypatch.setattr("moot._core.stores.sqlite._QUICK_WRITE", 0)
    async with Board(path) as board:
        with closing(sqlite3.connect(path, isolation_level=None)) as database:
            database.execute("BEGIN IMMEDIATE")
            posting = asyncio.create_task(board.post(Order(number=1)))
            await asyncio.sleep(0.02)
            assert not posting.done()
            database.execute("COMMIT")
        assert (await posting).accepted


async def test_the_write_ahead_log_stays_small(path):
    async with Board(path) as board:
        for _ in range(150):
            await board.post(Note(text="x" * 100_000))
        assert path.with_name("board.db-wal").stat().st_size < 6_000_000
