"""Changes that arrive while a source is paying, being redone or being waited for."""

import asyncio

from moot import (
    Batch,
    Conclusion,
    Gather,
    Join,
    Question,
    Rounds,
    Ruling,
    Settled,
    on,
    outcome,
    questions,
)
from tests.effects.support import (
    Hold,
    Item,
    Note,
    Order,
    Out,
    Paid,
    Rate,
    Said,
    Topic,
    Total,
    put,
    values,
)


async def test_a_payment_is_recorded_when_its_key_read_moves_during_the_call(new):
    bank = []

    @on(Order, reads=Rate)
    async def pay(o: Order, turn) -> Paid:
        v = turn.get(Rate, "r").value.v

        async def charge():
            bank.append(v)
            await asyncio.sleep(5)

        await turn.once("pay", charge)
        return Paid(n=v)

    async with new() as board:
        await board.post_many([Order(n=1), Rate(k="r", v=400)])
        run = asyncio.create_task(board.run(pay))
        await asyncio.sleep(1)
        await put(board, Rate(k="r", v=900), "r")
        await run
        assert bank == [p.n for p in values(board, Paid)]


async def test_a_payment_does_not_start_on_a_trigger_that_has_become_outdated(new):
    bank = []

    @on(Item, reads=Rate)
    async def bill(i: Item, turn) -> Out:
        v = turn.get(Rate, "r").value.v
        await asyncio.sleep(10)
        return Out(n=1, v=v)

    @on(Out)
    async def pay(o: Out, turn) -> Paid:
        await asyncio.sleep(2)

        async def charge():
            bank.append(o.v)

        await turn.once("pay", charge)
        return Paid(n=o.v)

    async with new() as board:
        await board.post_many([Item(n=1), Rate(k="r", v=400)])
        run = asyncio.create_task(board.run(bill, pay))
        await asyncio.sleep(11)
        await put(board, Rate(k="r", v=900), "r")
        await run
        assert bank == [900]


async def test_a_ruling_waits_for_work_that_will_change_what_a_concluder_read(new):
    @on(Order)
    async def fraud_check(o: Order) -> Hold:
        await asyncio.sleep(5)
        return Hold(n=o.n)

    @on(Order, reads=Hold)
    async def judge(o: Order, turn) -> Conclusion:
        verdict = "refuse" if turn.find(Hold, n=o.n) else "pay"
        return Conclusion(about="o", verdict=verdict, rationale="r")

    @on(Ruling, where=lambda r: r.verdict == "pay")
    async def pay(r: Ruling) -> Paid:
        return Paid(n=1)

    async with new() as board:
        await board.post(Order(n=1))
        await board.run(fraud_check, judge, pay)
        assert not values(board, Paid)


async def test_two_triggers_do_not_both_take_one_token(new):
    @on(Order, reads=Note, writes=(Note, Said))
    async def take(o: Order, turn):
        found = turn.find(Note, n=1)
        await asyncio.sleep(1)
        if found:
            turn.retract(found[0].id)
            turn.post(Said(v=o.n))

    async with new() as board:
        await board.post_many([Order(n=1), Order(n=2), Note(n=1)])
        await board.run(take)
        assert len(values(board, Said)) == 1


async def test_order_holds_in_a_join(new):
    @on(Join(Note, Hold, key="n"))
    async def a(n: Note, h: Hold) -> Total:
        await asyncio.sleep(5 - n.v)
        return Total(v=n.v)

    async with new() as board:
        await board.post_many([*(Note(n=1, v=v) for v in range(5)), Hold(n=1)])
        await board.run(a)
        assert values(board, Total) == [Total(v=4)]


async def test_a_fallen_trigger_does_not_repeat_the_effects_of_its_neighbours_in_a_round(new):
    mails = []

    @on(Order)
    async def mail(o: Order) -> Paid:
        mails.append(o.n)
        await asyncio.sleep(1)
        return Paid(n=o.n)

    async with new() as board:
        r = await board.post_many(Order(n=n) for n in range(3))
        run = asyncio.create_task(board.run(mail, control=Rounds()))
        await asyncio.sleep(2.5)
        await board.retract(r[0].id)
        await run
        assert mails == [0, 1, 2]


async def test_a_batch_whose_member_falls_while_it_pays(new):
    bank = []

    @on(Batch(Order, size=2, seconds=1))
    async def pay(os: list[Order], turn) -> list[Paid]:
        bank.extend(o.n for o in os)
        await asyncio.sleep(5)
        return [Paid(n=o.n) for o in os]

    async with new() as board:
        r = await board.post_many([Order(n=1), Order(n=2)])
        run = asyncio.create_task(board.run(pay))
        await asyncio.sleep(1)
        await board.retract(r[0].id)
        await run
        assert sorted(bank) == [1, 2] == sorted(p.n for p in values(board, Paid))


async def test_a_restored_trigger_that_fell_while_it_paid_is_not_paid_again(new):
    bank = []

    @on(Order)
    async def pay(o: Order, turn) -> Paid:
        bank.append(o.n)
        await asyncio.sleep(5)
        return Paid(n=o.n)

    async with new() as board:
        r = await board.post(Order(n=1))
        run = asyncio.create_task(board.run(pay))
        await asyncio.sleep(1)
        await board.retract(r.id)
        await run
        await board.restore(r.id)
        await board.run(pay)
        assert bank == [1]


async def test_a_redo_of_a_source_that_retracts_and_posts(new):
    @on(Order, reads=Note, writes=(Note, Said))
    async def take(o: Order, turn):
        note = turn.all(Note)[0]
        turn.retract(note.id)
        turn.post(Said(v=note.value.n))

    async with new() as board:
        await board.post_many([Order(n=1), Note(n=1), Note(n=2)])
        await board.run(take)
        await board.redo("take")
        await board.run(take)
        assert values(board, Note) == [Note(n=2)]
        assert values(board, Said) == [Said(v=1)]


async def test_a_redo_of_look_then_pay_keeps_its_other_results(new):
    @on(Order, reads=Paid)
    async def a(o: Order, turn) -> list[Paid | Out]:
        if turn.find(Paid, n=o.n):
            return []
        return [Paid(n=o.n), Out(n=o.n, v=1)]

    async with new() as board:
        await board.post(Order(n=1))
        await board.run(a)
        await board.redo("a")
        await board.run(a)
        assert values(board, Out)
        assert len(values(board, Paid)) == 1


async def test_the_concluder_cannot_close_an_escalation_by_retracting_anothers_support(new):
    async with new() as board:
        e = await board.post(Note(n=1), author="feed")
        await board.post(
            Conclusion(about="x", verdict="ransomware_detected", rationale="r", supports=[e.id]),
            author="bot",
        )
        await board.retract(e.id, author="bot")
        assert outcome(board.view(), "x").needs_human


async def test_redo_while_an_activation_of_the_old_code_runs(new):
    prompt = [1]

    @on(Order)
    async def a(o: Order) -> Out:
        v = prompt[0]
        await asyncio.sleep(2)
        return Out(n=o.n, v=v)

    async with new() as board:
        w = asyncio.create_task(board.work(a))
        await board.post(Order(n=1))
        await asyncio.sleep(3)
        prompt[0] = 2
        await board.redo("a")
        await asyncio.sleep(1)
        prompt[0] = 3
        await board.redo("a")
        await board.quiet(100)
        got = values(board, Out)
        w.cancel()
        await asyncio.wait([w])
        assert got == [Out(n=1, v=3)]


async def test_question_ids_differ_between_boards_of_one_name(tmp_path, new):
    @on(Order)
    async def ask(o: Order) -> Question:
        return Question(text="Pay?")

    ids = []
    for name in "ab":
        async with new(tmp_path / f"{name}.db") as board:
            await asyncio.sleep(1)
            await board.post(Order(n=1))
            await board.run(ask)
            ids += [q.id for q in questions(board.view())]
    assert ids[0] != ids[1]


async def test_once_called_twice_at_the_same_time_pays_once(new):
    bank = []

    @on(Order)
    async def pay(o: Order, turn) -> Paid:
        async def charge():
            bank.append(1)
            await asyncio.sleep(1)

        await asyncio.gather(turn.once("pay", charge), turn.once("pay", charge))
        return Paid(n=1)

    async with new() as board:
        await board.post(Order(n=1))
        await board.run(pay)
        assert bank == [1]


async def test_gather_waits_for_its_own_topics_work_that_will_redo_a_note(new):
    @on(Topic)
    async def slow(t: Topic) -> Rate:
        await asyncio.sleep(5)
        return Rate(k="r", v=1)

    @on(Topic, reads=Rate)
    async def a(t: Topic, turn) -> Out:
        r = turn.get(Rate, "r")
        return Out(n=t.n, v=r.value.v if r else 0)

    @on(Gather(Out, per=Topic))
    async def mail(t: Topic, os: list[Out]) -> Paid:
        return Paid(n=os[0].v)

    async with new() as board:
        await board.post(Topic(n=1))
        await board.run(slow, a, mail)
        assert values(board, Paid) == [Paid(n=1)]


async def test_settled_waits_for_a_redo_upstream_by_read(new):
    @on(Topic)
    async def slow(t: Topic) -> Rate:
        await asyncio.sleep(5)
        return Rate(k="r", v=1)

    @on(Item, reads=Rate)
    async def a(i: Item, turn) -> Out:
        r = turn.get(Rate, "r")
        return Out(n=i.n, v=r.value.v if r else 0)

    @on(Settled(Out))
    async def mail(os: list[Out]) -> Paid:
        return Paid(n=os[0].v)

    async with new() as board:
        await board.post_many([Topic(n=1), Item(n=1)])
        await board.run(slow, a, mail)
        assert values(board, Paid) == [Paid(n=1)]


async def test_a_source_that_honours_cancelled_loses_no_work_on_a_restore(new, clock):
    @on(Order)
    def a(o: Order, turn) -> Said | None:
        clock.sleep(5)
        return None if turn.cancelled else Said(v=1)

    async with new() as board:
        r = await board.post(Order(n=1))
        run = asyncio.create_task(board.run(a))
        await asyncio.sleep(1)
        await board.retract(r.id)
        await asyncio.sleep(1)
        await board.restore(r.id)
        assert (await run).finished
        assert values(board, Said) == [Said(v=1)]
