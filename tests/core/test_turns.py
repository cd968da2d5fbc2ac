"""What a turn may do with its own writes, and what happens when the board moves under it."""

import asyncio

import pytest

from moot import BadInput, Batch, Board, Conclusion, Contended, Fact, Join, Ruling, Source, on
from moot._core.board import committer, writing
from tests.core.facts import Counter, Echo, Note, Order, Payment, argue, increment, values


class Tag(Fact, merge=True):
    name: str


class Sent(Fact, key="to", lasting=True):
    to: str
    times: int = 1


async def test_a_turn_sees_its_own_retraction_and_can_post_the_key_afresh(board):
    old = await board.post(Counter(value=1))

    def swap(turn):
        turn.retract(old.id)
        assert (turn.get(Counter, "n"), turn.latest(Counter), turn.count(Counter)) == (
            None,
            None,
            0,
        )
        turn.post(Counter(value=1))
        assert turn.latest(Counter).value.value == 1

    await board.transact(swap)
    assert [entry.id != old.id for entry in board.view().all(Counter)] == [True]


async def test_a_turn_may_retract_what_it_has_just_posted(board):
    await board.transact(lambda turn: turn.retract(turn.post(Note(text="oops"))))
    assert [entry.status for entry in board.view().page(Note, history=True)] == ["rejected"]


@pytest.mark.parametrize(
    ("mistake", "error", "message"),
    [
        (lambda turn: turn.retract("0" * 16), BadInput, "no entry"),
        (lambda turn: turn.post(Counter(value=1), replaces="0" * 16), BadInput, "live version"),
        (lambda turn: turn.spend(tokens=-1), ValueError, "not negative"),
        (lambda turn: turn.once_blocking("k", int), RuntimeError, "await turn.once"),
        (lambda turn: turn.once("k", 5), TypeError, "function"),
        (5, TypeError, "the function itself"),
    ],
)
async def test_a_mistake_in_a_transaction_raises(board, mistake, error, message):
    with pytest.raises(error, match=message):
        await board.transact(mistake)


async def test_a_transaction_that_always_loses_gives_up(board, monkeypatch):
    async def outrun(turn):
        increment(turn)
        await board.transact(increment)

    monkeypatch.setattr(writing, "MAX_TRIES", 3)
    with pytest.raises(Contended):
        await board.transact(outrun)
    assert values(board, Counter, "value") == [3]


async def test_a_cited_entry_that_falls_meanwhile_makes_a_turn_think_again(board):
    await board.post_many([Note(text="first"), Note(text="second")])

    async def quote(turn):
        note = turn.all(Note)[0]
        if note.value.text == "first":
            await board.retract(note.id)
        turn.post(Echo(text=note.value.text), because=[note.id])

    await board.transact(quote)
    assert values(board, Echo, "text") == ["second"]


async def test_a_write_that_cites_a_refused_one_is_refused_too(board):
    await board.retract((await board.post(Tag(name="banned"))).id)

    @on(Note, writes=(Tag, Echo, Order))
    async def label(note, turn):
        turn.post(Echo(text="about it"), because=[turn.post(Tag(name="banned"))])
        turn.post(Order(number=1))

    await board.post(Note(text="a"))
    assert (await board.run(label)).refused == {"rejected": 2}
    assert (values(board, Echo), values(board, Order, "number")) == ([], [1])


async def test_a_lasting_write_of_an_outrun_source_overwrites_no_newer_version(board):
    note = await board.post(Note(text="a"))

    @on(Note, writes=Sent)
    async def send(_, turn):
        turn.post(Sent(to="ada"))
        turn.post(Sent(to="bob"))
        await board.post(Sent(to="ada", times=7))
        await board.retract(note.id)

    await board.run(send)
    assert values(board, Sent) == [Sent(to="ada", times=7), Sent(to="bob")]


async def test_a_failure_whose_trigger_fell_meanwhile_parks_nothing(board):
    note = await board.post(Note(text="a"))

    @on(Note, attempts=1)
    async def fail(_) -> None:
        try:
            await board.retract(note.id)
        finally:
            raise ValueError

    result = await board.run(fail)
    assert (result.reason, [one.parked for one in result.failures]) == ("quiescent", [False])


async def test_a_retraction_during_a_run_reopens_the_later_counts(board):
    @on(Order, writes=Counter)
    async def count(order, turn):
        increment(turn)

    @on(Counter, where=lambda counter: counter.value == 3)
    async def cancel(_) -> None:
        await board.retract(first.id)

    first, *_ = await board.post_many(Order(number=n) for n in range(3))
    assert (await board.run(count, cancel)).reason == "quiescent"
    assert values(board, Counter, "value") == [2]


async def test_a_decision_is_refused_if_the_conclusions_change_as_it_is_made(board):
    await argue(board, fire=1, fog=1)
    rival = Conclusion(about="origin", verdict="dust", rationale="seen")
    posted, decided = await asyncio.gather(board.post(rival), board.decide("origin", "fire"))
    assert (posted.reason, decided.reason) == ("ok", "stale_version")


async def test_a_decision_stands_if_another_subject_changes_as_it_is_made(board):
    await argue(board, fire=1, fog=1)
    other = Conclusion(about="weather", verdict="dry", rationale="seen")
    _, decided = await asyncio.gather(board.post(other), board.decide("origin", "fire"))
    assert decided.accepted


async def test_a_source_cannot_retract_a_ruling_even_if_it_may_write_anything(board):
    @on(Ruling, writes="*")
    async def overrule(_, turn):
        turn.retract(turn.new[0].id)

    await argue(board, fire=1)
    (failure,) = (await board.run(overrule)).failures
    assert "Only the runtime" in failure.error


async def test_a_decide_that_forgets_to_return_is_told_so(board):
    class Forgetful(Source):
        watches, attempts = Note, 1

        def decide(self, percept): ...

        def act(self, percept, turn) -> None: ...

    await board.post(Note(text="a"))
    assert "decide gave None" in (await board.run(Forgetful())).failures[0].error


async def test_a_board_refuses_use_when_it_is_closed_or_open_twice():
    async with Board() as board:
        with pytest.raises(RuntimeError, match="open already"):
            await board.__aenter__()
    with pytest.raises(RuntimeError, match="closed"):
        await board.post(Note(text="late"))
    with pytest.raises(ValueError, match="keep"):
        Board(keep=0)


async def test_posting_the_live_value_again_changes_nothing(board):
    first = await board.post(Counter(value=1))
    assert await board.transact(lambda turn: turn.post(Counter(value=1))) == first.id
    assert len(board.view().page(Counter, history=True)) == 1


async def test_a_conclusion_that_was_read_and_replaced_is_no_ground_of_its_successor(board):
    first = await board.post(Conclusion(about="a", verdict="fire", rationale="smoke"))

    def revise(turn):
        old = turn.get(Conclusion, ("a", "user")).value
        turn.post(old.model_copy(update={"verdict": "fog"}))

    await board.transact(revise)
    await board.retract(first.id)
    assert values(board, Conclusion, "verdict") == ["fog"]


async def test_a_batch_that_is_redone_keeps_the_results_that_came_out_equal(board):
    @on(Batch(Order, seconds=0.001), writes=(Echo, Tag))
    async def sum_up(orders, turn):
        turn.post(Echo(text="orders came in"))
        turn.post(Tag(name=str(len(orders))))

    first, *_ = await board.post_many(Order(number=n) for n in range(3))
    await board.run(sum_up)
    (echo,) = board.view().all(Echo)
    await board.retract(first.id)
    await board.run(sum_up)
    assert [entry.id for entry in board.view().all(Echo)] == [echo.id]
    assert values(board, Tag, "name") == ["2"]


async def test_a_transaction_cannot_retract_what_only_the_runtime_writes(board):
    await argue(board, fire=1, fog=1)
    decision = await board.decide("origin", "fire")
    with pytest.raises(PermissionError):
        await board.transact(lambda turn: turn.retract(decision.id))


async def test_a_commit_past_the_limit_is_refused_and_a_long_reason_is_cut(board, monkeypatch):
    monkeypatch.setattr(committer, "MAX_COMMIT_BYTES", 100)
    with pytest.raises(BadInput, match="in parts"):
        await board.post_many(Note(text="x" * 60) for _ in range(2))
    await board.retract((await board.post(Note(text="a"))).id, "x" * 100_000)
    assert len((await board.log())[-1].ops[0]["reason"]) < 9000


async def test_a_lasting_entry_is_restored_although_its_grounds_have_fallen(board):
    note = await board.post(Note(text="a"))
    sent = await board.post(Sent(to="ada"), because=[note.id])
    await board.retract(sent.id)
    await board.retract(note.id)
    await board.restore(sent.id)
    assert values(board, Sent, "to") == ["ada"]


async def test_a_conclusion_with_no_supports_falls_with_either_half_of_its_join(board):
    @on(Join(Order, Payment, key="number"))
    async def assess(order: Order, payment: Payment) -> Conclusion:
        return Conclusion(about=str(order.number), verdict="paid", rationale="they match")

    orders = await board.post_many(Order(number=n) for n in range(3))
    payments = await board.post_many(Payment(number=n) for n in range(3))
    await board.run(assess)
    await board.retract(orders[0].id)
    await board.retract(payments[1].id)
    assert values(board, Conclusion, "about") == ["2"]


async def test_a_decision_does_not_carry_over_to_a_changed_input(board):
    def assessor(verdict):
        fact = Conclusion(about="loan", verdict=verdict, rationale="the same words each time")
        return on(Counter, name=verdict, writes=Conclusion)(lambda _: fact)

    team = (assessor("lend"), assessor("refuse"))
    amount = await board.post(Counter(value=100))
    await board.run(*team)
    await board.decide("loan", "lend")
    await board.post(Counter(value=99_999), replaces=amount.id)
    assert (await board.run(*team)).reason == "needs_human"


async def test_a_field_read_from_an_entry_points_to_its_value(board):
    await board.post(Note(text="a"))
    with pytest.raises(AttributeError, match=r"entry\.value\.text"):
        _ = board.view().latest(Note).text


async def test_a_word_is_no_decision(board):
    class Wordy(Source):
        watches, attempts = Note, 1

        def decide(self, percept):
            return "skip", "not now"

        async def act(self, percept, turn): ...

    await board.post(Note(text="a"))
    assert "decide gave 'skip'" in (await board.run(Wordy())).failures[0].error
