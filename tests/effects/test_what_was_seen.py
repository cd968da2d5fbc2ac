"""A person's word, and a ruling, apply only to what was there to be seen."""

import asyncio

import pytest

from moot import (
    Answer,
    Arbiter,
    Conclusion,
    Convergence,
    Evidence,
    Fact,
    Hypothesis,
    Question,
    Rounds,
    Ruling,
    Settled,
    Source,
    on,
    outcome,
    questions,
)
from tests.effects.support import Item, Note, Order, Out, Paid, Rate, put, values


def says(word, name, trigger=Item):
    @on(trigger, name=name, reads=Rate, writes=Conclusion)
    async def conclude(fact, turn):
        turn.get(Rate, "r")
        return Conclusion(about="refund", verdict=word, rationale="It fits.")

    return conclude


@pytest.mark.parametrize("by_id", [False, True])
@pytest.mark.parametrize(
    ("change", "accepted"), [(Item(n=1, v=2), False), (Rate(k="r", v=2), True)]
)
async def test_equal_conclusions_about_another_version_need_a_fresh_look(
    board, by_id, change, accepted
):
    team = says("pay", "sales"), says("deny", "risk")
    await board.post_many([Item(n=1, v=1), Rate(k="r", v=1)])
    await board.run(*team)
    seen, (question,) = board.view().position, questions(board.view())
    await put(board, change, "r" if accepted else 1)
    await board.run(*team)
    if by_id:
        receipt = await board.answer(question.id, "pay", by="boss")
    else:
        receipt = await board.decide("refund", "pay", by="boss", seen=seen)
    assert receipt.accepted is accepted
    for question in questions(board.view()):
        assert (await board.answer(question.id, "pay", by="boss")).accepted
    assert outcome(board.view(), "refund").verdict == "pay"


@pytest.mark.parametrize("change", ["replaced", "retracted"])
async def test_a_question_that_cites_other_grounds_is_void_with_its_trigger(board, change):
    @on(Item, reads=Rate, writes=Question)
    async def clerk(item, turn):
        turn.post(Question(text="Pay?"), because=[turn.get(Rate, "r").id])

    item, rate = await board.post_many([Item(n=1), Rate(k="r", v=400)])
    await board.run(clerk)
    (question,) = questions(board.view())
    assert question.rests_on == (rate.id, item.id)
    await (put(board, Item(n=1, v=1), 1) if change == "replaced" else board.retract(item.id))
    assert not (await board.answer(question.id, "yes")).accepted


async def test_a_question_outlives_a_trigger_that_its_own_turn_replaced(board):
    @on(Item, where=lambda item: not item.v, writes=(Item, Question))
    async def clerk(item, turn):
        turn.post(Question(text="Pay?"), because=[turn.post(Item(n=1, v=1))])

    await board.post(Item(n=1))
    await board.run(clerk)
    assert (await board.answer(questions(board.view())[0].id, "yes")).accepted


async def test_a_ruling_and_settled_wait_for_a_check_that_expects_an_entry(board):
    acted = []

    @on(Order, reads=Rate)
    async def fraud(order: Order, turn) -> Conclusion | None:
        turn.expect(Rate, "limit")

    @on(Ruling, writes=())
    async def cashier(ruling):
        acted.append(ruling.verdict)

    @on(Settled(Conclusion), writes=())
    async def report(conclusions):
        acted.append("report")

    team = says("pay", "sales", Order), fraud, cashier, report
    await board.post(Order(n=1))
    assert not (await board.run(*team)).finished
    assert acted == []
    await board.post(Rate(k="limit", v=1))
    assert (await board.run(*team)).finished
    assert sorted(acted) == ["pay", "report"]


async def test_a_vote_that_was_changed_does_not_count_again(board):
    question = await board.post(Question(text="Pay?", options=["yes", "no", "later"], quorum=2))
    for who, choice in ("ann", "no"), ("ann", "later"), ("bob", "yes"), ("ann", "yes"):
        last = await board.answer(question.id, choice, by=who)
    await board.retract(last.id, author="ann")
    assert questions(board.view())[0].votes == (("bob", "yes"),)
    await board.answer(question.id, "no", by="cy")
    assert values(board, Answer) == []
    await board.answer(question.id, "no", by="ann")
    assert [answer.voters for answer in values(board, Answer)] == [("cy", "ann")]


async def test_reading_on_from_seen_leaves_other_scans_followed(board):
    class Biller(Source):
        watches, reads, writes = Order, Rate, Out

        async def act(self, percept, turn):
            total = sum(rate.value.v for rate in turn.all(Rate))
            return [Out(n=one.value.n, v=total) for one in turn.all(Order, after=turn.seen)]

    await board.post_many([Rate(k="r", v=1), Order(n=1)])
    await board.run(Biller())
    await put(board, Rate(k="r", v=2), "r")
    await board.run(Biller())
    assert values(board, Out) == [Out(n=1, v=2)]


@pytest.mark.parametrize("rival", ["deny", "ransomware_detected"])
async def test_an_old_ruling_does_not_come_back_while_a_person_must_decide(board, rival):
    def verdict(word):
        return Conclusion(about="refund", verdict=word, rationale="It fits.")

    listener = on(Ruling, name="listener", writes=())(lambda ruling: None)
    await board.post(verdict("pay"), author="sales")
    await board.run(listener)
    assert len(values(board, Ruling)) == 1
    posted = await board.post(verdict(rival), author="risk")
    if rival == "deny":
        await board.decide("refund", "deny", by="boss")
    await board.retract(posted.id, author="risk")
    assert values(board, Ruling) == []
    assert (await board.run(listener)).reason == "needs_human"
    assert values(board, Ruling) == []


async def test_the_gate_keeps_what_cites_only_the_evidence_that_it_refuses(board):
    @on(Order, writes=(Evidence, Conclusion, Paid))
    async def analyst(order, turn):
        hint = turn.post(Evidence(kind="edr", summary="A note", at=turn.taken_at, weight=0.2))
        red = {"verdict": "ransomware_detected", "rationale": "A note.", "supports": [hint]}
        turn.post(Conclusion(about="host", **red))
        turn.post(Paid(n=1), because=[hint])

    order = await board.post(Order(n=1))
    result = await board.run(analyst, control=Rounds())
    assert (result.reason, result.refused) == ("needs_human", {"low_weight": 1})
    (conclusion,) = board.view().all(Conclusion)
    assert not conclusion.value.supports
    assert board.view().why(conclusion.id).justifications[0].because == (order.id,)
    assert values(board, Paid) == [Paid(n=1)]


@pytest.mark.parametrize("base", [Arbiter, Evidence, Hypothesis])
async def test_a_subclass_that_no_longer_fits_does_not_stop_the_run(new, path, base):
    fields = {
        Arbiter: {},
        Evidence: {"kind": "k", "summary": "s", "at": "2025-01-01T00:00Z"},
        Hypothesis: {"phenomenon": "p", "claim": "c"},
    }

    class Changed(base):
        amount: int

    async with new(path) as board:
        await board.post_many([Changed(amount=1, **fields[base]), Item(n=1)])

    class Changed(base):
        amount: int
        currency: str

    async with new(path) as board:
        result = await board.run(says("pay", "sales"), until=Convergence())
        assert (result.failures, outcome(board.view(), "refund").verdict) == ([], "pay")


async def test_an_agent_cannot_close_a_red_line_that_came_back_after_a_decision(board):
    red = Conclusion(about="host", verdict="ransomware_detected", rationale="A note.")
    first = await board.post(red, author="edr")
    fine = red.model_copy(update={"verdict": "fine"})
    second = await board.post(fine, author="edr", replaces=first.id)
    await board.decide("host", "fine", by="boss")
    assert not outcome(board.view(), "host").needs_human
    await board.retract(second.id, author="boss")
    await board.retract(first.id, author="edr")
    assert outcome(board.view(), "host").reason == "escalated"


@pytest.mark.parametrize("meanwhile", [False, True])
async def test_an_expected_answer_is_still_followed_after_a_redo(new, meanwhile):
    @on(Order, writes=(Question, Note))
    async def clerk(order, turn):
        if answer := turn.expect(Answer, turn.post(Question(text="Pay?"))):
            await asyncio.sleep(2)
            turn.post(Note(n=int(answer.value.choice == "yes")))

    async def reply(choice):
        receipt = await board.answer(questions(board.view())[-1].id, choice)
        assert (await board.run(clerk)).finished
        return receipt

    async with new() as board:
        await board.post(Order(n=1))
        await board.run(clerk)
        no = await reply("no")
        await board.redo("clerk")
        running = asyncio.create_task(board.run(clerk))
        await asyncio.sleep(1)
        if meanwhile:
            await board.answer((await board.post(Question(text="Tea?"))).id, "yes")
        assert (await running).finished
        assert values(board, Note) == [Note(n=0)]
        await board.retract(no.id)
        await board.run(clerk)
        await reply("yes")
        assert values(board, Note) == [Note(n=1)]


async def test_a_reader_gets_the_class_that_this_process_wrote_with(new, path):
    def define():
        return type("Namesake", (Fact,), {"__module__": __name__})

    written, _ = define(), define()
    async with new(path) as writer, new(path) as reader:
        await writer.post(written())
        assert type((await reader.refresh()).latest(Fact).value) is written
