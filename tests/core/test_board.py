"""Posting, reading, transactions and watching."""

import asyncio
import math
from datetime import UTC, datetime, timedelta, timezone
from decimal import Decimal
from typing import Any

import pytest
from pydantic import BaseModel, ValidationError

from moot import BadInput, Board, Contended, Fact, Fenced, Ruling, SchemaMismatch, on
from moot.types import Presence, Progress
from tests.core.facts import Counter, Echo, Note, Order, increment, values


class Bag(Fact, merge=True):
    items: list[str] = []
    extra: dict[str, Any] = {}
    tags: set[str] = set()
    ratio: float = 0
    price: Decimal = Decimal(0)
    at: datetime | None = None


async def test_two_equal_posts_are_two_entries(board):
    first, second = [await board.post(Order(number=1)) for _ in range(2)]
    one, two = board.view().all(Order)
    assert (one.id, two.id, one.seq, two.seq, one.author) == (first.id, second.id, 1, 2, "user")
    assert one.posted_at.tzinfo is UTC
    assert board.view().all(Order, after=1) == [two] == [board.view().latest(Order)]
    assert (board.view().latest(Note), board.view().entry("nothing")) == (None, None)


async def test_a_snapshot_never_changes(board):
    first = await board.post(Counter(value=1))
    order = await board.post(Order(number=1))
    view = board.view()
    await board.post(Counter(value=2), replaces=first.id)
    await board.retract(order.id)
    await board.post(Order(number=1))
    assert view.get(Counter, "n").value.value == 1
    assert (
        [e.id for e in view.find(Order, number=1)] == [e.id for e in view.all(Order)] == [order.id]
    )
    assert (view.count(Fact), view.seq, view.stands(order.id)) == (2, 2, True)


async def test_find_is_right_for_old_and_new_views_of_a_busy_key(board):
    views = []
    for _ in range(30):
        await board.transact(increment)
        views.append(board.view())
        assert len(views[-1].find(Counter, name="n")) == 1
    await board.retract(views[4].get(Counter, "n").id)
    assert [entry.value.value for entry in board.view().find(Counter, name="n")] == [4]
    assert [view.find(Counter, name="n")[0].value.value for view in views] == list(range(1, 31))
    assert board.view().find(Counter, name="n", value=5) == []


async def test_mutating_a_value_cannot_touch_the_board(board):
    bag = Bag(items=["a"], extra={"k": [1]})
    await board.post(bag)
    bag.items.append("before")
    board.view().all(Bag)[0].value.extra["k"].append("after")
    assert values(board, Bag) == [Bag(items=["a"], extra={"k": [1]})]


async def test_equal_values_merge_however_they_are_spelled(board):
    noon = datetime(2025, 1, 1, 12, tzinfo=UTC)
    one = Bag(extra={"a": 1, "b": 2.0}, tags={"x", "y"}, price="1.50", at=noon, ratio=math.nan)
    there = noon.astimezone(timezone(timedelta(hours=8)))
    two = Bag(extra={"b": 2, "a": 1}, tags={"y", "x"}, price="1.5", at=there, ratio=math.nan)
    first, second = await board.post(one), await board.post(two)
    assert (second.reason, second.accepted, second.id) == ("duplicate", True, first.id)
    assert math.isnan(values(board, Bag, "ratio")[0])


async def test_a_value_that_would_not_come_back_is_refused(board):
    class Base(BaseModel):
        a: int

    class Wider(Base):
        b: int

    class Holder(Fact):
        part: Base

    for fact in (Bag(extra={"when": datetime.now(UTC)}), Holder(part=Wider(a=1, b=2))):
        with pytest.raises(BadInput, match="would not come back equal"):
            await board.post(fact)
    with pytest.raises(BadInput, match="cannot be stored"):
        await board.post_many([Note(text="fine"), Note.model_construct(text="\ud800")])
    assert board.view().position == 0


async def test_replacing_needs_the_version_that_was_read(board):
    first = await board.post(Counter(value=1))
    assert (await board.post(Counter(value=2))).reason == "stale_version"
    assert (await board.post(Counter(value=1))).id == first.id
    assert (await board.post(Counter(value=2), replaces=first.id)).reason == "ok"
    assert (await board.post(Note(text="x"), because=[first.id])).reason == "stale_version"
    assert board.view().why(first.id).reason == "replaced by user"
    assert [e.status for e in board.view().page(Counter, history=True)] == ["live", "replaced"]


async def test_an_idempotency_key_is_recorded_only_on_success(stored):
    await stored.post(Counter(value=1))
    assert not (await stored.post(Counter(value=2), idempotency_key="k")).accepted
    posts = (stored.post(Order(number=1), idempotency_key="k") for _ in range(2))
    first, again = await asyncio.gather(*posts)
    assert (first.reason, again.reason, again.id) == ("ok", "duplicate_idempotency_key", first.id)


async def test_a_subtype_is_in_its_parents_region_and_shares_its_keys(board):
    class Special(Counter):
        note: str

    first = await board.post(Special(value=1, note="x"))
    assert type(board.view().get(Counter, "n").value) is Special
    await board.post(Counter(value=2), replaces=first.id)
    assert (board.view().get(Special, "n"), board.view().all(Special)) == (None, [])


async def test_a_rejected_value_comes_back_only_by_restore(board):
    bag = await board.post(Bag())
    note = await board.post(Note(text="rests on it"), because=[bag.id])
    assert {entry.id for entry in await board.retract(bag.id, "wrong")} == {bag.id, note.id}
    assert (await board.post(Bag())).reason == "rejected"
    assert await board.retract(bag.id) == []
    why = board.view().why(note.id)
    assert (why.status, why.justifications[0].holds) == ("unsupported", False)
    assert "retracted by user: wrong" in repr(why)
    assert len(await board.restore(bag.id)) == 2


async def test_a_cycle_does_not_hold_itself_up_and_a_long_chain_falls(board):
    class Link(Fact, merge=True):
        n: int

    def chain(turn):
        last = root.id
        for n in (*range(3000), 0):
            last = turn.post(Link(n=n), because=[last])

    root = await board.post(Note(text="root"))
    await board.transact(chain)
    assert sum(1 for _ in board.view().why(board.view().latest(Link).id).walk()) == 3002
    assert len(await board.retract(root.id)) == 3001


async def test_a_turn_sees_its_own_writes_and_nobody_else_does(board):
    old = await board.post(Order(number=1))

    def work(turn):
        increment(turn)
        increment(turn)
        new = turn.post(Order(number=2))
        turn.retract(old.id)
        assert [entry.id for entry in turn.all(Order)] == [new] == [turn.latest(Order).id]
        assert (turn.count(Order), turn.entry(old.id), turn.entry(new).value.number) == (1, None, 2)
        assert (len(turn.find(Counter, value=2)), turn.find(Order, number=1)) == (1, [])
        assert turn.peek().count(Counter) == board.view().count(Counter) == 0
        return "done"

    assert await board.transact(work) == "done"
    assert (values(board, Counter, "value"), values(board, Order, "number")) == ([2], [2])


@pytest.mark.parametrize(
    "read",
    [
        lambda turn: turn.get(Counter, "n") is None,
        lambda turn: not turn.all(Counter),
        lambda turn: not turn.find(Counter, value=1),
        lambda turn: not turn.count(Counter),
        lambda turn: not turn.latest(Counter),
    ],
)
async def test_reading_that_a_key_is_absent_is_validated(board, read):
    async def work(turn):
        absent = read(turn)
        await board.post(Counter(value=1))
        turn.post(Note(text=str(absent)))

    await board.transact(work)
    assert values(board, Note, "text") == ["False"]


async def test_transfers_in_one_group_conserve_the_total(board):
    await board.post_many(Counter(name=name, value=100) for name in "abc")

    def transfer(source, target):
        def work(turn):
            for name, change in ((source, -7), (target, 7)):
                turn.post(Counter(name=name, value=turn.get(Counter, name).value.value + change))

        return board.transact(work)

    await asyncio.gather(*(transfer(*pair) for pair in ("ab", "bc", "ca", "ab") * 10))
    assert {c.name: c.value for c in values(board, Counter)} == {"a": 30, "b": 170, "c": 100}


async def test_a_transaction_is_all_or_nothing(board):
    gone = await board.post(Order(number=1))
    await board.retract(gone.id)

    def raises(turn):
        turn.post(Note(text="x"))
        raise KeyError

    def cites_the_fallen(turn):
        turn.post(Note(text="x"))
        turn.post(Echo(text="x"), because=[gone.id])

    async def always_loses(turn):
        increment(turn)
        await board.transact(lambda other: other.post(Counter(value=-other.position)))

    with pytest.raises(KeyError):
        await board.transact(raises)
    with pytest.raises(BadInput, match="Nothing was written"):
        await board.transact(cites_the_fallen)
    assert board.view().count(Fact) == 0
    with pytest.MonkeyPatch.context() as patch, pytest.raises(Contended):  # noqa: PT012
        patch.setattr("moot._core.board.writing.MAX_TRIES", 3)
        await board.transact(always_loses)


async def test_a_cancelled_caller_still_commits(board):
    task = asyncio.create_task(board.post(Note(text="kept")))
    await asyncio.sleep(0)
    task.cancel()
    await board.post(Note(text="next"))
    assert values(board, Note, "text") == ["kept", "next"]


async def test_watching_streams_changes_and_progress_and_ends_with_the_board():
    @on(Counter)
    async def talk(counter, turn) -> Note:
        turn.emit("thinking")
        return Note(text="said")

    async with Board() as board:
        first = await board.post(Counter(value=1))
        everything, counters = board.watch(), board.watch(Counter, after=0)
        await board.run(talk)
        second = await board.post(Counter(value=2), replaces=first.id)
        await board.retract(second.id)
        kinds = [change.kind for change in board.view().changes(0, Note)]
        assert kinds == ["posted", "outdated", "revived"]
    seen = [item async for item in everything]
    assert seen[0] == Progress("talk", "thinking")
    assert (seen[1].kind, seen[1].author, seen[1].entry.value) == (
        "posted",
        "talk",
        Note(text="said"),
    )
    assert [(change.kind, change.entry.value.value) async for change in counters] == [
        ("posted", 1),
        ("posted", 2),
        ("replaced", 1),
        ("revived", 1),
        ("withdrawn", 2),
    ]


async def test_an_open_board_follows_the_log(store_url):
    async with Board(store_url) as writer, Board(store_url) as reader:
        changes = reader.watch(Order)
        await writer.post_many(Order(number=n) for n in range(300))
        await writer.post(Order(number=300))
        assert [(await anext(changes)).entry.value.number for _ in range(301)] == list(range(301))


async def test_a_program_without_the_classes_reads_and_writes(path):
    class Hidden(Fact, key="name", name="OnlyHere"):
        name: str
        price: Decimal

    async with Board(path) as board:
        await board.declare(Hidden)

    class Stranger(Fact, name="OnlyHere"):
        other: int

    async with Board(path) as board:
        found = board.view().types()["OnlyHere"]
        assert (found.key, found.schema["required"]) == (("name",), ["name", "price"])
        await board.post(found.cls(name="x", price="1.5"))
        assert board.view().all(Fact)[0].data == {"name": "x", "price": "1.5"}
        assert board.view().get(Hidden, "x").value.price == Decimal("1.5")
        with pytest.raises(SchemaMismatch, match="key="):
            await board.post(Stranger(other=1))


async def test_what_rests_on_a_presence_falls_and_its_holder_is_fenced(board):
    async with board.presence("ana") as lease:
        await board.post(Note(text="held"), author="ana", because=[lease.id])
        await lease.beat()
        assert await board.last_beat(lease.id)
        await board.retract(lease.id)
        with pytest.raises(Fenced):
            await board.post(Note(text="late"), author="ana")
        with pytest.raises(BadInput, match="cannot be restored"):
            await board.restore(lease.id)
    assert (lease.alive, values(board, Note), await board.last_beat(lease.id)) == (False, [], None)


@pytest.mark.parametrize(
    ("mistake", "error", "message"),
    [
        (lambda b: b.post({"text": "x"}), TypeError, "subclass of moot.Fact"),
        (lambda b: b.post(Note), TypeError, "not the class"),
        (lambda b: b.post_many(Note(text="x")), TypeError, "use post"),
        (lambda b: b.post(Note(text="x"), because=["nothing"]), BadInput, "no entry"),
        (lambda b: b.post(Note(text="x"), because=[None]), TypeError, "refused post"),
        (lambda b: b.post(Note(text="x"), replaces="a"), TypeError, "has no key"),
        (lambda b: b.post(Note(text="x"), author=""), BadInput, "author"),
        (lambda b: b.post(Presence(name="x", timeout=1)), PermissionError, "runtime"),
        (
            lambda b: b.post(Ruling(about="x", verdict="y", reason="decided")),
            PermissionError,
            "runt",
        ),
        (lambda b: b.retract("nothing"), BadInput, "no entry"),
        (lambda b: b.retract(b), TypeError, "takes ids"),
        (lambda b: b.why("nothing"), BadInput, "no entry"),
        (lambda b: b.view().get(Note, "x"), TypeError, "has no key"),
        (lambda b: b.view().all(Note(text="x")), TypeError, "not an instance"),
        (lambda b: b.view().find(Note, txt="x"), TypeError, "takes any of: text"),
        (lambda b: b.transact(asyncio.sleep(0)), TypeError, "function itself"),
        (lambda b: b.transact(lambda t: t.retract("nothing")), BadInput, "no entry"),
        (lambda b: b.transact(lambda t: t.post(Counter(value=1), replaces="a")), BadInput, "live"),
        (lambda b: b.transact(lambda t: t.spend(usd=math.nan)), ValueError, "finite"),
        (lambda b: b.transact(lambda t: t.once("k", asyncio.sleep(0))), TypeError, "lambda"),
        (lambda b: b.transact(lambda t: t.once_blocking("k", int)), RuntimeError, "await"),
        (lambda b: b.run(control="eager"), TypeError, "Eager"),
        (lambda b: b.run(limits=5), TypeError, "Limits"),
        (lambda b: b.__aenter__(), RuntimeError, "open already"),
        (lambda b: b.__enter__(), TypeError, "BlockingBoard"),
        (lambda b: Board().post(Note(text="x")), RuntimeError, "async with"),
        (lambda b: Board(keep=0), ValueError, "keep"),
        (lambda b: asyncio.to_thread(asyncio.run, b.post(Note(text="x"))), RuntimeError, "thread"),
    ],
)
async def test_a_programmers_mistake_raises_and_says_what_to_do(board, mistake, error, message):
    with pytest.raises(error, match=message):
        await mistake(board)
    assert board.view().position == 0


async def test_a_closed_board_can_be_read_and_reopened_but_not_written():
    async with Board() as board:
        await board.post(Note(text="x"))
    assert len(values(board, Note)) == 1
    with pytest.raises(RuntimeError, match="closed"):
        await board.post(Note(text="y"))
    async with board:
        assert (await board.post(Note(text="y"))).accepted
        assert (len(values(board, Note)), repr(board)) == (2, "<Board 'default', open>")


async def test_two_classes_cannot_share_a_region(board):
    namesake = type("Note", (Fact,), {"__module__": "elsewhere"})
    await board.post(Note(text="x"))
    with pytest.raises(TypeError, match="would share the region"):
        await board.post(namesake())


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"keys": "a"}, "unknown class keyword"),
        ({"key": "b"}, "not one of its fields: a"),
        ({"key": "a", "merge": True}, "two rules"),
        ({"name": "Fact"}, "is taken"),
    ],
)
def test_a_class_with_impossible_rules_is_refused(keywords, message):
    with pytest.raises(TypeError, match=message):

        class Wrong(Fact, **keywords):
            a: int


def test_a_fact_is_frozen_and_takes_no_stray_fields():
    with pytest.raises(ValidationError):
        Note(text="x").text = "y"
    with pytest.raises(ValidationError):
        Note(text="x", txt="y")


class Point(BaseModel):
    x: int


async def typed() -> list[Point]:
    return [Point(x=1)]


@pytest.mark.parametrize("value", [None, {"a": [1.5]}, Note(text="x"), b"\0"])
async def test_once_gives_back_what_it_kept(board, value):
    async def work(turn):
        first = await turn.once("k", lambda: asyncio.sleep(0, value))
        again = await turn.once("k", lambda: asyncio.sleep(0, "other"))
        return first, again, await turn.once("typed", typed)

    assert await board.transact(work) == (value, value, [Point(x=1)])


async def test_once_asks_for_a_type_that_it_cannot_know(board):
    async def work(turn):
        with pytest.raises(TypeError, match="returns="):
            await turn.once("k", lambda: asyncio.sleep(0, Point(x=1)))
        return await turn.once("k", lambda: 1 / 0, returns=Point)

    assert await board.transact(work) == Point(x=1)
