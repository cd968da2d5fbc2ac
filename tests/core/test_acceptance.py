"""The acceptance cases, on every store."""

import asyncio
import enum
from datetime import UTC, datetime, timedelta, timezone
from decimal import Decimal

import pytest

from moot import (
    Answer,
    Board,
    Convergence,
    Evidence,
    Fact,
    Hypothesis,
    Limits,
    Question,
    SchemaMismatch,
    TimelineEvent,
    on,
    outcome,
    questions,
)
from tests.core.facts import (
    NOON,
    Counter,
    Echo,
    Note,
    Order,
    Ping,
    Pong,
    add_fifty,
    argue,
    evidence,
    increment,
    values,
)
from tests.forks import ended, start_coroutine


async def test_fifty_concurrent_appends_are_all_stored(store_url):
    async with Board(store_url) as one, Board(store_url) as two:
        posts = ((one, two)[n % 2].post(Order(number=n)) for n in range(50))
        receipts = await asyncio.gather(*posts)
    async with Board(store_url) as board:
        assert sorted(values(board, Order, "number")) == list(range(50))
        assert {entry.id for entry in board.view().all(Order)} == {r.id for r in receipts}


async def test_one_of_two_replacements_from_the_same_version_is_stale(store_url):
    async with Board(store_url) as one, Board(store_url) as two:
        read = (await one.post(Counter(value=0))).id
        receipts = await asyncio.gather(
            one.post(Counter(value=1), replaces=read), two.post(Counter(value=2), replaces=read)
        )
    assert sorted(receipt.reason for receipt in receipts) == ["ok", "stale_version"]
    assert [receipt.id is None for receipt in receipts] == [not r.accepted for r in receipts]


async def test_the_same_evidence_is_one_entry_with_both_finders(stored):
    def find(note) -> Evidence:
        return evidence(1)

    await stored.post(Note(text="look"))
    await stored.run(on(Note, name="a")(find), on(Note, name="b")(find))
    (entry,) = stored.view().all(Evidence)
    assert sorted(entry.finders) == ["a", "b"]


async def test_the_timeline_is_in_order_of_instant(stored):
    for minute, hours in [(30, -8), (5, 9), (22, 0), (11, 5.5)]:
        at = (NOON + timedelta(minutes=minute)).astimezone(timezone(timedelta(hours=hours)))
        await stored.post(TimelineEvent(at=at, stage="s", description=str(minute)))
    assert values(stored, TimelineEvent, "description") == ["5", "11", "22", "30"]


async def test_the_arbiter_needs_a_lead_and_a_factor(stored):
    cases = {(3, 1): None, (2, 2): None, (2, 0): None, (5, 5, 0): None, (4, 1): "a", (6, 3): "a"}
    cases[7, 4] = None
    for counts, winner in cases.items():
        await argue(stored, str(counts), **dict(zip("abc", counts, strict=False)))
        found = outcome(stored.view(), str(counts))
        expected = ("conclusive", "arbitrated") if winner else ("inconclusive", "kept_both")
        assert (found.status, found.reason, found.verdict) == (*expected, winner), counts
        assert found.needs_human == (winner is None)


@pytest.mark.parametrize("rivals", [{}, {"benign": 1}])
async def test_a_red_line_goes_to_a_human(stored, rivals):
    await argue(stored, ransomware_detected=10, **rivals)
    found = outcome(stored.view(), "origin")
    assert (found.reason, found.verdict, found.needs_human) == ("escalated", None, True)


async def test_light_evidence_does_not_converge(stored):
    receipts = await stored.post_many(evidence(n, 0.05) for n in range(20))
    await stored.post(Hypothesis(phenomenon="p", claim="c", supports=[receipts[0].id]))
    result = await stored.run(until=Convergence())
    assert result.reason == "stalled"
    assert "weighs 0 of 3" in result.warnings[0]


async def test_convergence_waits_for_the_conflict_to_be_settled(stored):
    ids = await argue(stored, weight=0.8, a=3, b=2)
    await stored.post(Hypothesis(phenomenon="p", claim="c", supports=ids["a"]))
    assert (await stored.run(until=Convergence())).reason == "needs_human"
    await stored.decide("origin", "a", by="ana")
    assert (await stored.run(until=Convergence())).reason == "converged"


async def test_five_processes_lose_no_increment(store_url):
    if store_url.startswith("memory"):
        await asyncio.gather(*(add_fifty(store_url) for _ in range(5)))
    else:
        adders = [start_coroutine(add_fifty, store_url) for _ in range(5)]
        assert [await ended(adder) for adder in adders] == [0] * 5
    async with Board(store_url) as board:
        assert values(board, Counter, "value") == [250]


async def test_only_one_source_gets_the_last_item(stored):
    both_have_read = asyncio.Barrier(2)

    async def take(order, turn) -> Counter | Note:
        if left := turn.get(Counter, "n").value.value:
            await both_have_read.wait()
            return [Counter(value=left - 1), Note(text="mine")]
        return None

    await stored.post_many([Counter(value=1), Order(number=1)])
    result = await stored.run(on(Order, name="a")(take), on(Order, name="b")(take))
    assert (result.reason, values(stored, Counter, "value")) == ("quiescent", [0])
    assert len(values(stored, Note)) == 1


async def test_a_retry_reuses_what_once_paid_for(stored):
    paid, keys = [], []

    async def pay():
        paid.append(1)
        return {"answer": 42}

    @on(Note)
    async def flaky(note, turn) -> Echo:
        result = await turn.once("ask", pay)
        keys.append(turn.idempotency_key)
        if len(keys) == 1:
            raise ConnectionError("after paying")
        return Echo(text=str(result["answer"]))

    await stored.post(Note(text="go"))
    result = await stored.run(flaky)
    assert (result.reason, paid, values(stored, Echo, "text")) == ("quiescent", [1], ["42"])
    assert keys[0] == keys[1]
    assert [(f.parked, "after paying" in f.traceback) for f in result.failures] == [(False, True)]


@on(Counter)
async def ask(amount) -> Question:
    return Question(text=f"Pay {amount.value} to {amount.name}?", options=["yes", "no"])


@on(Answer)
async def obey(answer) -> Note:
    return Note(text=f"{answer.text} {answer.choice}, says {answer.by}")


async def test_a_yes_does_not_apply_to_a_changed_amount(stored):
    first = await stored.post(Counter(value=10))
    assert (await stored.run(ask, obey)).reason == "needs_human"
    (shown,) = questions(stored.view())
    await stored.post(Counter(value=9000), replaces=first.id)
    assert (await stored.answer(shown.id, "yes")).reason == "stale_version"
    assert (await stored.run(ask, obey)).reason == "needs_human"
    assert [question.text for question in questions(stored.view())] == ["Pay 9000 to n?"]
    assert values(stored, Note) == []


async def test_answers_reach_their_own_questions_across_a_restart(store_url):
    async with Board(store_url) as board:
        await board.post_many([Counter(name="a", value=1), Counter(name="b", value=2)])
        await board.run(ask, obey)
        first, second = questions(board.view())
        await board.answer(second.id, "no", by="bo")
    async with Board(store_url) as board:
        await board.answer(first.id, "yes", by="ana")
        assert not (await board.answer(second.id, "yes")).accepted
        assert (await board.run(ask, obey)).reason == "quiescent"
        said = sorted(values(board, Note, "text"))
    assert said == ["Pay 1 to a? yes, says ana", "Pay 2 to b? no, says bo"]


async def test_trading_a_message_that_merges_ends_by_itself(stored):
    class Hello(Fact, merge=True):
        text: str

    def repeat(hello) -> Hello:
        return hello

    await stored.post(Hello(text="hi"))
    result = await stored.run(on(Hello, name="a")(repeat), on(Hello, name="b")(repeat))
    assert (result.reason, stored.view().count(Hello)) == ("quiescent", 1)


async def test_a_loop_is_cut_off_and_named(stored):
    @on(Ping)
    async def there(ping) -> Pong:
        return Pong(n=ping.n)

    @on(Pong)
    async def back(pong) -> Ping:
        return Ping(n=pong.n)

    await stored.post(Ping(n=0))
    result = await stored.run(there, back, limits=Limits(rounds=10))
    assert (result.reason, result.activations) == ("round_budget_exhausted", 10)
    assert result.loops == [("back", "there")]
    assert not result.finished


async def test_the_same_critique_three_times_gives_three_redrafts(stored):
    class Draft(Fact, key="topic"):
        topic: str = "t"
        words: int

    class Critique(Fact, merge=True):
        text: str

    @on(Draft, where=lambda draft: draft.words > 100)
    async def critic(draft) -> Critique:
        return Critique(text="too long")

    @on(Critique)
    async def writer(critique, turn) -> Draft:
        return Draft(words=turn.get(Draft, "t").value.words - 100)

    await stored.post(Draft(words=400))
    result = await stored.run(critic, writer)
    assert (result.reason, result.activations) == ("quiescent", 6)
    assert values(stored, Draft, "words") == [100]


async def test_a_count_comes_right_after_a_retraction(stored):
    @on(Order, writes=Counter)
    async def count(order, turn):
        increment(turn)

    orders = await stored.post_many(Order(number=n) for n in range(3))
    await stored.run(count)
    assert values(stored, Counter, "value") == [3]
    await stored.retract(orders[0].id, reason="cancelled")
    await stored.run(count)
    assert values(stored, Counter, "value") == [2]


async def test_a_typo_in_a_predicate_fails_the_run(stored):
    @on(Note, where=lambda note: note.txet)
    async def careless(note): ...

    note = await stored.post(Note(text="x"))
    result = await stored.run(careless)
    (failure,) = result.failures
    assert (result.reason, failure.source, failure.trigger) == ("failed", "careless", note.id)
    assert "txet" in failure.traceback


class Colour(enum.Enum):
    RED = "red"


async def test_values_come_back_equal_and_a_changed_type_is_loud(store_url):
    class Odd(Fact):
        colour: Colour
        at: datetime
        price: Decimal
        blob: bytes
        text: str

    at = datetime(2025, 1, 1, 1, 2, 3, 456, tzinfo=UTC)
    odd = Odd(colour=Colour.RED, at=at, price=Decimal("1.10"), blob=b"\xff\0", text="合同\0")
    async with Board(store_url) as board:
        await board.post(odd)

    class Changed(Fact, name="Odd"):
        text: int

    class Upgraded(Fact, name="Odd", version=2):
        length: int

        @classmethod
        def upgrade(cls, data, version):
            return {"length": len(data["text"])}

    async with Board(store_url) as board:
        assert values(board, Odd) == [odd]
        assert values(board, Upgraded, "length") == [3]
        with pytest.raises(SchemaMismatch, match="version=2"):
            board.view().all(Changed)
