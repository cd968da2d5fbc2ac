"""What a source may declare and return, and what happens when it fails."""

import asyncio
import functools
import sys
import threading
from collections.abc import AsyncIterator, Iterator

import pytest

from moot import Alias, BadInput, Board, Fact, Join, Ruling, Setting, Source, on
from tests.core.facts import Counter, Echo, Note, Order, Payment, values


def echo(note) -> Echo:
    return Echo(text=note.text)


async def test_the_first_example(stored):
    note = await stored.post(Note(text="hi"))
    result = await stored.run(on(Note, version=3)(echo))
    (entry,) = stored.view().all(Echo)
    assert (result.reason, result.activations, result.failures) == ("quiescent", 1, [])
    assert (entry.author, entry.version, entry.round, entry.seq) == ("echo", 3, 1, 2)
    assert [why.id for why in stored.view().why(entry.id).grounds] == [note.id]
    await stored.retract(note.id, reason="test")
    assert values(stored, Echo) == []


async def test_every_shape_of_function_is_a_source(board):
    def several(note) -> list[Echo]:
        return [Echo(text="a"), None, Echo(text="b")]

    def generator(note) -> Iterator[Echo]:
        yield Echo(text=threading.current_thread().name[:11])

    async def async_generator(note) -> AsyncIterator[Echo]:
        yield Echo(text="c")

    async def by_name(note, suffix="!", *, turn) -> "Echo | None":
        turn.post(Echo(text=suffix))

    async def with_more(text, note) -> Echo:
        return Echo(text=text)

    class Callable:
        async def __call__(self, note, t) -> Echo:
            return Echo(text=t.deps)

    shapes = [several, generator, async_generator, by_name, functools.partial(with_more, "d")]
    team = [on(Note)(fn) for fn in (*shapes, Callable())]
    team.append(on(Note, name="lambda", writes=Echo)(lambda note, n="e": with_more(n, note)))
    await board.post(Note(text="x"))
    assert (await board.run(*team, deps="deps")).failures == []
    expected = ["!", "a", "b", "c", "d", "deps", "e", "moot-source"]
    assert sorted(values(board, Echo, "text")) == expected


def test_a_source_can_still_be_called():
    assert on(Note)(echo)(Note(text="x")) == Echo(text="x")


async def test_a_class_sees_all_that_is_new_and_may_skip_with_a_reason(board):
    class Total(Source):
        watches, writes = (Order, Payment), Note

        def perceive(self, turn):
            return [entry.value.number for entry in turn.new]

        async def decide(self, numbers):
            return sum(numbers) > 1, f"the sum is {sum(numbers)}"

        def act(self, numbers, turn):
            return Note(text=str(numbers))

    await board.post(Order(number=1))
    assert (await board.run(Total())).activations == 0
    assert board.why_not("Total").detail == "it decided to skip: the sum is 1"
    await board.post_many([Order(number=2), Payment(number=3)])
    assert (await board.run(Total())).activations == 1
    assert values(board, Note, "text") == ["[2, 3]"]
    assert board.diagnose().sources[0].recent[-1].note == "the sum is 5"


async def test_a_failed_activation_writes_nothing_and_stops_no_other(board):
    @on(Note, attempts=2)
    async def broken(note, turn) -> Echo:
        turn.post(Echo(text="half"))
        turn.spend(tokens=5)
        raise ValueError("no")

    note = await board.post(Note(text="x"))
    result = await board.run(broken, on(Note)(echo))
    (failure,) = result.failures
    assert (result.reason, result.tokens, values(board, Echo, "text")) == ("failed", 10, ["x"])
    assert (failure.trigger, failure.attempts, failure.error) == (note.id, 2, "ValueError: no")
    assert [(one.source, one.why) for one in result.undone] == [("broken", "parked")]
    assert (await board.run(broken)).activations == 2, "the next run tries it again"
    assert board.diagnose().sources[0].tokens == 20


@pytest.mark.parametrize("error", [SystemExit, asyncio.CancelledError, StopIteration])
async def test_unusual_exceptions_are_failures_too(board, error):
    @on(Note, attempts=1)
    def odd(note):
        raise error

    await board.post(Note(text="x"))
    assert (await board.run(odd)).reason == "failed"


@pytest.mark.parametrize(
    ("result", "message"),
    [("text", "not str"), ({"a": 1}, "not dict"), (7, "not int"), (Echo, "not the class")],
)
async def test_returning_something_else_says_what_to_do(board, result, message):
    await board.post(Note(text="x"))
    run = await board.run(on(Note, name="s", writes=Echo, attempts=1)(lambda note: result))
    assert message in run.failures[0].error


async def test_citing_an_unknown_id_fails_that_source_alone(board):
    @on(Note, writes=Echo, attempts=1)
    async def inventive(note, turn):
        turn.post(Echo(text="x"), because=["nothing"])

    await board.post(Note(text="x"))
    result = await board.run(inventive, on(Note)(echo))
    assert "no entry with the id 'nothing'" in result.failures[0].error
    assert len(values(board, Echo)) == 1


async def test_after_a_timeout_a_threads_writes_raise_and_its_cost_counts(clock, board):
    errors, loop = asyncio.Queue(), asyncio.get_running_loop()

    @on(Note, writes=Echo, timeout=0.01, attempts=1)
    def slow(note, turn):
        clock.sleep(5)
        turn.spend(tokens=7)
        try:
            turn.post(Echo(text="late"))
        except RuntimeError as error:
            loop.call_soon_threadsafe(errors.put_nowait, error)

    await board.post(Note(text="x"))
    result = await board.run(slow)
    assert "timeout of 0.01 s" in result.failures[0].error
    assert "This turn is over" in str(await errors.get())
    await board.post(Order(number=1))
    assert (values(board, Echo), board.diagnose().sources[0].tokens) == ([], 7)


async def test_a_source_that_swallows_its_timeout_still_fails(clock, board):
    @on(Note, timeout=0.01, attempts=1)
    async def deaf(note) -> Echo:
        try:
            await asyncio.Event().wait()
        except asyncio.CancelledError:
            return Echo(text="late")

    await board.post(Note(text="x"))
    assert ((await board.run(deaf)).reason, values(board, Echo)) == ("failed", [])


async def test_undeclared_reads_and_writes_park_at_once(board):
    left_out = []

    @on(Note)
    async def nosy(note, turn):
        left_out.extend(turn.left_out)
        turn.all(Order)

    @on(Note)
    async def loud(note):
        return Echo(text="x")

    await board.post_many([Note(text="x"), Order(number=1)])
    result = await board.run(nosy, loud)
    errors = {failure.source: failure.error for failure in result.failures}
    assert (result.activations, left_out) == (2, ["Order"])
    assert "Add reads=Order" in errors["nosy"]
    assert errors["loud"].startswith("PermissionError: loud did not declare that it writes Echo")
    assert board.why_not("loud").reason == "permission"


class Article(Fact, key="number"):
    number: int
    text: str
    type: str = ""


def amend(**changes):
    return lambda clause: clause.model_copy(update=changes)


async def test_permissions_go_down_to_the_field(board):
    await board.post(Article(number=1, text="pay"))
    typist = on(Article, name="typist", writes="Article.ty*")
    assert (await board.run(typist(amend(type="payment")))).reason == "quiescent"
    forger = on(Article, name="forger", writes="Article.type")(amend(text="do not pay"))
    assert "Article.text" in (await board.run(forger)).failures[0].error
    assert values(board, Article) == [Article(number=1, text="pay", type="payment")]


async def test_only_its_owner_writes_a_field(board):
    owner = on(Order, name="owner", owns="Article.type")(lambda order: None)
    editor = on(Article, name="editor", writes=Article)(amend(text="edited"))
    meddler = on(Article, name="meddler", writes=Article)(amend(type="mine"))
    await board.post(Article(number=1, text="pay", type="payment"))
    assert (await board.run(owner, editor)).failures == []
    assert "which owner owns" in (await board.run(owner, meddler)).failures[0].error


async def test_retracting_needs_the_right_to_write(board):
    def reject(note, turn):
        turn.retract(turn.new[0].id, reason="spam")
        return Echo(text="rejected it")

    note = await board.post(Note(text="x"))
    for name, writes in [("none", Echo), ("part", (Echo, "Note.text"))]:
        assert (await board.run(on(Note, name=name, writes=writes)(reject))).reason == "failed"
    assert (await board.run(on(Note, writes=(Echo, Note))(reject))).reason == "quiescent"
    assert board.view().why(note.id).reason == "retracted by reject: spam"
    assert len(values(board, Echo)) == 1


class Idle(Source):
    watches = Note


@pytest.mark.parametrize(
    ("team", "message"),
    [
        (lambda: [on(Note)(echo), on(Order)(echo)], "'echo' is taken"),
        (lambda: [on(Note)(echo)] * 2, "twice"),
        (lambda: [on(Note, name="user")(echo)], "'user' is taken"),
        (lambda: [on(Note, name=" ")(echo)], "printable text"),
        (lambda: [on(Note, name=n, owns="Article.type")(echo) for n in "ab"], "a and b both own"),
        (
            lambda: [on(Note, name="a", owns=Echo)(echo), on(Note)(echo)],
            "echo writes Echo, which a",
        ),
        (lambda: [on(Note, writes="Article.kind")(echo)], "echo.*matches no field.*number, text"),
        (lambda: [on(Note, writes="Claws")(echo)], "matches no fact class"),
        (lambda: [on(Note, writes=Ruling)(echo)], "only the runtime writes"),
        (lambda: [on(Join(Note, Order, key="text"))(lambda a, b: None)], "Order has only number"),
        (lambda: [on(Note, attempts=0)(echo)], "attempts is a number"),
        (lambda: [on(Note, budget=5)(echo)], "moot.Budget"),
        (lambda: [on(Note, where=asyncio.sleep)(echo)], "not an async one"),
        (lambda: [on(Note, where=True)(echo)], "takes a function"),
        (lambda: [on(Note, write=Echo)(echo)], "no option 'write'"),
        (lambda: [on(Note)(lambda: None)], r"Write <lambda>\(fact\)"),
        (lambda: [on(Note)(on(Order)(echo))], "a source already"),
        (lambda: [on(Note)(Idle)], "subclass Source"),
        (lambda: [on(Note)(asyncio.sleep(0))], "not a call of it"),
        (lambda: [on(Note(text="x"))(echo)], "not an instance"),
        (lambda: [on(echo)], "with the brackets"),
        (lambda: [echo], "Put @on"),
        (lambda: [[on(Note)(echo)]], "unpack them"),
        (lambda: [Idle], r"Idle\(\)"),
        (lambda: [Idle()], "no method act"),
        (lambda: [Source()], "watches nothing"),
        (lambda: [asyncio.sleep(0)], "not a call of it"),
        (lambda: [7], "not 7"),
    ],
)
async def test_a_team_that_cannot_work_fails_before_anything_runs(board, team, message):
    with pytest.raises((TypeError, BadInput), match=message):
        await board.run(*team())
    assert board.view().position == 0


async def test_an_annotation_may_name_a_local_class_as_text(board):
    class Local(Fact):
        pass

    @on(Note)
    async def local(note) -> "list[Local]":
        return [Local()]

    @on(Note)
    async def unknown(note) -> "Nowhere": ...  # noqa: F821

    await board.post(Note(text="x"))
    assert (await board.run(local)).writes == 1
    with pytest.raises(TypeError, match="Use writes="):
        await board.run(unknown)


async def test_a_source_waits_for_what_it_requires(board):
    waiting = on(Note, requires=(Order, Payment))(echo)
    await board.post_many([Note(text="x"), Order(number=1)])
    assert (await board.run(waiting)).undone[0].detail == "it requires Payment"
    pay = on(Order, name="pay", writes=Payment)(lambda order: Payment(number=1))
    assert (await board.run(waiting, pay)).activations == 2


@pytest.mark.parametrize(("wakes_self", "expected"), [(False, [0, 1]), (True, [0, 1, 2, 3])])
async def test_its_own_writes_wake_it_only_if_it_asks(board, wakes_self, expected):
    @on(Order, where=lambda order: order.number < 3, wakes_self=wakes_self)
    async def again(order) -> Order:
        return Order(number=order.number + 1)

    await board.post(Order(number=0))
    await board.run(again)
    await board.run(again)
    assert values(board, Order, "number") == expected


async def test_an_older_version_is_refused_once_a_newer_has_written(board):
    await board.post(Note(text="a"))
    await board.run(on(Note, version=2)(echo))
    await board.post(Note(text="b"))
    result = await board.run(on(Note, version=1)(echo))
    assert (result.reason, result.refused) == ("failed", {"outdated_source": 1})
    await board.run(on(Note, version=2)(echo))
    assert values(board, Echo, "text") == ["a", "b"]


async def test_settings_and_aliases_are_read_from_the_board(board):
    @on(Note)
    async def tidy(note, turn) -> Echo:
        return Echo(
            text=turn.canonical(note.text) * turn.setting("times", 1) + turn.setting("x", "")
        )

    await board.post_many([Setting(name="times", value=5), Alias(label="付款", canonical="pay")])
    await board.post_many([Setting(name="times", value=2), Note(text="付款"), Note(text="z")])
    await board.run(tidy)
    assert values(board, Echo, "text") == ["paypay", "zz"]


@pytest.mark.parametrize(("strict", "counts"), [(False, [0]), (True, [0, 1])])
async def test_appends_invalidate_a_read_only_when_strict(board, strict, counts):
    seen = []

    @on(Note, reads=Order, strict=strict)
    async def count(note, turn) -> Echo:
        seen.append(len(turn.all(Order)) - 1)
        if len(seen) == 1:
            await board.post(Order(number=1))
        return Echo(text="done")

    await board.post_many([Order(number=0), Note(text="x")])
    await board.run(count)
    assert (seen, len(values(board, Echo))) == (counts, 1)


async def test_thinking_again_is_not_an_attempt(board):
    seen = []

    @on(Note, reads=Counter, attempts=1)
    async def unlucky(note, turn) -> Echo:
        current = turn.get(Counter, "n")
        seen.append(current and current.value.value)
        if len(seen) < 6:
            await board.post(Counter(value=len(seen)), replaces=current and current.id)
        return Echo(text=str(seen[-1]))

    await board.post(Note(text="x"))
    assert (await board.run(unlucky)).reason == "quiescent"
    assert (seen, values(board, Echo, "text")) == ([None, 1, 2, 3, 4, 5], ["5"])


async def test_an_outrun_activation_keeps_only_its_cost_and_what_lasts(board):
    class Sent(Fact, lasting=True):
        value: int

    @on(Counter)
    async def mail(counter, turn) -> Sent | Echo:
        turn.spend(usd=0.5)
        if counter.value == 1:
            await board.post(Counter(value=2), replaces=turn.new[0].id)
        return [Sent(value=counter.value), Echo(text=str(counter.value))]

    await board.post(Counter(value=1))
    assert (await board.run(mail)).usd == 1
    assert sorted(values(board, Sent, "value")) == [1, 2]
    assert values(board, Echo, "text") == ["2"]


async def test_once_outlives_the_process(path):
    paid = []

    def pay() -> bytes:
        paid.append(1)
        return b"\xff"

    def source(dies):
        @on(Note, name="payer", attempts=1)
        def payer(note, turn) -> Echo:
            result = turn.once_blocking("k", pay)
            return sys.exit() if dies else Echo(text=result.hex())

        return payer

    async with Board(path) as board:
        await board.post(Note(text="x"))
        await board.run(source(dies=True))
    async with Board(path) as board:
        await board.run(source(dies=False))
        assert (paid, values(board, Echo, "text")) == ([1], ["ff"])
