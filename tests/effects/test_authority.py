import asyncio
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import BaseModel

from moot import (
    Answer,
    Arbiter,
    BadInput,
    Board,
    Conclusion,
    Evidence,
    Fact,
    Question,
    Ruling,
    Turn,
    on,
    outcome,
    questions,
)
from moot.testing import VirtualClock
from tests.core.facts import Counter, Note, Order, argue, evidence, values

RED = "ransomware_detected"


def verdict(word, supports=(), about="host"):
    return Conclusion(about=about, verdict=word, rationale="fits", supports=supports)


AGENTS = st.sampled_from(["edr", "rival"])
MOVES = st.one_of(
    st.tuples(
        st.just("conclude"), AGENTS, st.sampled_from([RED, "benign", "unknown"]), st.integers(0, 4)
    ),
    st.tuples(
        st.sampled_from(["retract", "retract in a turn", "restore"]), AGENTS, st.integers(0, 30)
    ),
    st.tuples(
        st.just("policy"),
        AGENTS,
        st.sampled_from([{"lead": 0.5}, {"red_lines": []}, {"judge": "rival"}]),
    ),
    st.tuples(st.sampled_from(["reading", "compact"]), AGENTS),
)


@on(Counter, name="edr")
async def edr(rate: Counter) -> Conclusion:
    return verdict(RED if rate.value > 5 else "benign")


async def agents_do(board, moves, check):
    for move, author, *rest in moves:
        entries = board.view().page(Fact, limit=None, history=True)
        target = entries[rest[0] % len(entries)].id if move.startswith("re") and rest else None
        with suppress(PermissionError, BadInput):
            if move == "conclude":
                signs = [evidence(board.view().seq * 9 + n) for n in range(rest[1])]
                ids = [one.id for one in await board.post_many(signs, author=author)]
                await board.post(verdict(rest[0], ids), author=author)
            elif move == "retract":
                await board.retract(target, author=author, person=False)
            elif move == "retract in a turn":
                await board.transact(
                    lambda turn, target=target: turn.retract(target), author=author
                )
            elif move == "restore":
                await board.restore(target, author=author)
            elif move == "policy":
                await board.post(Arbiter(**rest[0]), author=author)
            elif move == "reading":
                old = board.view().get(Counter, "n")
                await board.post(
                    Counter(value=board.view().seq % 9), author=author, replaces=old and old.id
                )
            else:
                await board.compact()
        check()
        await board.run(edr)
        check()


@settings(max_examples=120, deadline=None, derandomize=True)
@given(st.lists(MOVES, max_size=10))
def test_no_writes_by_sources_and_agents_close_an_escalation(moves):
    async def play():
        async with Board() as board:
            await board.post(Counter(value=9), author="probe")
            await board.run(edr)

            def check():
                assert outcome(board.view(), "host").reason == "escalated"
                assert [one.about for one in questions(board.view())] == ["host"]

            await agents_do(board, moves, check)

    asyncio.run(play())


@settings(max_examples=120, deadline=None, derandomize=True)
@given(st.lists(MOVES, max_size=10))
def test_no_writes_by_sources_and_agents_reverse_a_decision(moves):
    async def play():
        async with Board() as board:
            sign = await board.post(evidence(-1), author="edr")
            await board.post(verdict("deny", [sign.id]), author="edr")
            await board.post(verdict("benign"), author="rival")
            assert (await board.decide("host", "deny", by="ada")).accepted

            def check():
                found = outcome(board.view(), "host")
                assert found.verdict in ("deny", None), found.explanation

            await agents_do(board, moves, check)

    asyncio.run(play())


@pytest.mark.parametrize(
    "spelling", ["Ransomware Detected", "RANSOMWARE-DETECTED", "ransomwareDetected"]
)
async def test_a_person_closes_a_red_line_however_it_is_spelled(board, spelling):
    sign = await board.post(evidence(1), author="edr")
    await board.post(verdict(spelling, [sign.id]), author="edr")
    assert outcome(board.view(), "host").reason == "escalated"
    await board.retract(sign.id, author="ada")
    assert (outcome(board.view(), "host").reason, questions(board.view())) == ("no_conclusion", [])


async def test_a_conflict_that_outlived_its_patience_stays_with_a_person():
    with VirtualClock() as clock:
        async with Board(clock=clock) as board:
            await board.post(Arbiter(suspend_below=2, patience=60))
            await argue(board, "host", fire=1, fog=1)
            await asyncio.sleep(61)
            await argue(board, "host", fire=6)
            assert outcome(board.view(), "host").reason == "escalated"


async def test_a_decision_names_what_was_seen_and_comes_back_with_its_grounds(board):
    ids = await argue(board, "host", fire=2, fog=2)
    seen = board.view().position
    await board.retract(ids["fog"][0])
    assert (await board.decide("host", "fog", by="ada", seen=seen)).reason == "stale_version"
    await board.post(Note(text="unrelated"))
    decision = await board.decide("host", "fog", by="ada", seen=seen + 1)
    await board.retract(ids["fog"][1])
    assert outcome(board.view(), "host").needs_human
    await board.restore(ids["fog"][1])
    assert outcome(board.view(), "host").verdict == "fog"
    await board.retract(decision.id, author="ada")
    with pytest.raises(BadInput, match="word of ada"):
        await board.restore(decision.id, author="bob")
    await board.restore(decision.id, author="ada")
    assert outcome(board.view(), "host").reason == "decided"


async def test_a_ruling_waits_only_for_stuck_work_that_shares_its_input(board):
    ruled = []

    @on(Order)
    async def sales(order: Order) -> Conclusion:
        return verdict("pay", about=str(order.number))

    @on(Order, attempts=1)
    async def fraud(order: Order) -> Conclusion | Question | None:
        assert order.number != 1
        return Question(text="Is this fraud?") if order.number == 2 else None

    @on(Answer)
    async def hear(answer: Answer) -> Conclusion:
        return verdict(answer.choice, about="2")

    cashier = on(Ruling, name="cashier", writes=())(lambda ruling: ruled.append(ruling.about))
    await board.post_many(Order(number=n) for n in (1, 2, 3))
    await board.run(sales, fraud, hear, cashier)
    assert ruled == ["3"]
    await board.answer(questions(board.view())[0].id, "pay")
    await board.run(sales, fraud, hear, cashier)
    assert ruled == ["3", "2"]


async def test_a_question_is_void_when_a_read_moves_whatever_else_its_turn_wrote(board):
    @on(Order, reads=Counter)
    async def clerk(order: Order, turn: Turn) -> tuple[Note, Question]:
        amount = turn.get(Counter, "n").value.value
        return Note(text=f"asked for {amount}"), Question(text=f"Pay {amount}?")

    amount, _ = await board.post_many([Counter(value=400), Order(number=1)])
    await board.run(clerk)
    (asked,) = questions(board.view())
    await board.post(Counter(value=900), replaces=amount.id)
    assert not (await board.answer(asked.id, "yes")).accepted
    await board.run(clerk)
    assert [one.text for one in questions(board.view())] == ["Pay 900?"]
    assert values(board, Note, "text") == ["asked for 400"]


async def test_a_person_is_asked_again_about_a_replaced_trigger(board):
    ask = on(Counter, name="ask", writes=Question)(lambda _: Question(text="Pay?"))
    first = await board.post(Counter(value=1))
    await board.run(ask)
    await board.answer(questions(board.view())[0].id, "yes")
    await board.post(Counter(value=2), replaces=first.id)
    assert ((await board.run(ask)).reason, board.view().count(Answer)) == ("needs_human", 0)


async def test_a_quorum_needs_different_people_of_those_asked_to_agree(board):
    asked = await board.post(
        Question(text="Go?", options=["yes", "no"], quorum=2, to=["a", "b", "c"])
    )
    with pytest.raises(BadInput, match="put to a, b, c"):
        await board.answer(asked.id, "yes", by="d")
    for by, choice in [("a", "yes"), ("a", "yes"), ("b", "no")]:
        assert (await board.answer(asked.id, choice, by=by)).accepted
    assert questions(board.view())[0].votes == (("a", "yes"), ("b", "no"))
    await board.answer(asked.id, "no", by="c", note="too dear")
    (answer,) = values(board, Answer)
    assert (answer.choice, answer.voters, answer.note) == ("no", ("b", "c"), "too dear")


async def test_an_answer_that_does_not_fit_its_form_leaves_the_question_open(board):
    class Refund(BaseModel):
        cents: int

    asked = await board.post(Question(text="How much?", form=Refund))
    with pytest.raises(BadInput, match=r"cents: .*integer"):
        await board.answer(asked.id, values={"cents": "many"})
    assert questions(board.view())[0].form["required"] == ["cents"]
    await board.answer(asked.id, values={"cents": 5})
    assert values(board, Answer, "values") == [{"cents": 5}]
    with pytest.raises(ValueError, match="cannot refer to"):
        Question(text="?", form={"$ref": "file:///nowhere.json"})


async def test_expect_carries_on_from_an_answer_and_repeats_no_call(board):
    calls = []

    @on(Order, writes=(Question, Evidence))
    async def agent(order: Order, turn: Turn):
        async def call():
            calls.append(1)

        await turn.once("think", call)
        for step in (1, 2):
            if not turn.expect(Answer, turn.post(Question(text=f"Step {step}?"))):
                return None
        return evidence(1)

    await board.post(Order(number=1))
    for step in (1, 2):
        assert (await board.run(agent)).reason == "needs_human"
        (asked,) = questions(board.view())
        assert asked.text == f"Step {step}?"
        await board.answer(asked.id, "yes")
    assert (await board.run(agent)).finished
    assert (calls, board.view().count(Evidence), board.view().count(Answer)) == ([1], 1, 2)


async def test_a_run_whose_source_expects_an_entry_has_not_finished(board):
    @on(Order, reads=Counter)
    async def wait(order: Order, turn: Turn) -> Note | None:
        return turn.expect(Counter, "n") and Note(text="came")

    await board.post(Order(number=1))
    result = await board.run(wait)
    assert (result.reason, result.undone[0].detail) == ("stalled", "it waits for a posted Counter")
    await board.post(Counter(value=1))
    assert ((await board.run(wait)).reason, board.view().count(Note)) == ("quiescent", 1)
