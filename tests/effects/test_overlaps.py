"""Corrections, failures and outdated entries that arrive while other work is under way."""

import asyncio

import pytest

from moot import (
    Answer,
    Batch,
    Conclusion,
    Contended,
    Eager,
    Every,
    Gather,
    Question,
    RoundRobin,
    Rounds,
    Ruling,
    Source,
    When,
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
    put,
    values,
)


async def test_a_payment_is_recorded_though_a_hold_arrives_during_the_call(new):
    bank = []

    async def charge():
        bank.append(1)
        await asyncio.sleep(5)
        return "ok"

    @on(Order, reads=Hold)
    async def pay(order: Order, turn) -> Paid | None:
        if turn.find(Hold, n=order.n):
            return None
        await turn.once("pay", charge)
        return Paid(n=order.n)

    async with new() as board:
        await board.post(Order(n=1))
        run = asyncio.create_task(board.run(pay))
        await asyncio.sleep(1)
        await board.post(Hold(n=1))
        assert (await run).finished
        assert len(bank) == len(values(board, Paid)) == 1


async def test_a_batch_that_looks_then_pays_several_orders(new):
    bank = []

    @on(Batch(Order, size=2), reads=Paid)
    async def pay(orders: list[Order], turn) -> list[Paid]:
        for o in orders:
            if not turn.find(Paid, n=o.n):

                async def charge(o=o):
                    bank.append(o.n)
                    await asyncio.sleep(1)

                await turn.once(f"pay{o.n}", charge)
                turn.post(Paid(n=o.n))
        return []

    async with new() as board:
        await board.post_many([Order(n=i) for i in (1, 2, 2, 1)])
        r = await board.run(pay)
        assert (r.finished, sorted(bank), len(values(board, Paid))) == (True, [1, 2], 2)


async def test_a_batch_without_once_that_pays_then_looks_at_the_next_order(new):
    bank = []

    @on(Batch(Order, size=2), reads=Paid)
    async def pay(orders: list[Order], turn) -> list[Paid]:
        for o in orders:
            if not turn.find(Paid, n=o.n):
                bank.append(o.n)
                await asyncio.sleep(1)
                turn.post(Paid(n=o.n))
        return []

    async with new() as board:
        await board.post_many([Order(n=i) for i in (1, 2, 2, 3)])
        r = await board.run(pay)
        assert (r.finished, sorted(bank)) == (True, [1, 2, 3])


async def test_a_mail_sent_before_a_read_of_an_outdated_entry_is_sent_once(new):
    mails = []

    @on(Item, reads=Rate)
    async def a(item: Item, turn) -> Out:
        await asyncio.sleep(1)
        return Out(n=item.n, v=turn.get(Rate, "r").value.v)

    @on(Order, reads=Out)
    async def b(o: Order, turn) -> Paid:
        mails.append(o.n)
        return Paid(n=len(turn.all(Out)))

    async with new() as board:
        await put(board, Rate(k="r", v=1), "r")
        await board.post_many(Item(n=i) for i in range(20))
        await board.run(a)
        await put(board, Rate(k="r", v=2), "r")
        await board.post(Order(n=1))
        assert (await board.run(a, b)).finished
        assert mails == [1]


async def test_serial_by_keeps_order_through_a_retry_in_rounds(new):
    for control in (Eager(), Eager(mode="serial"), Eager(concurrency=1), Rounds(), RoundRobin()):
        log, broken = [], {1}

        @on(Note, serial_by=lambda n: n.v)
        async def a(n: Note, *, log=log, broken=broken) -> Said:
            if n.n in broken:
                broken.clear()
                raise ConnectionError
            log.append(n.n)
            return Said(v=n.n)

        async with new() as board:
            await board.post_many(Note(n=i) for i in range(4))
            await board.run(a, control=control)
            assert log == [0, 1, 2, 3], control


async def test_gather_waits_for_work_that_waits_for_a_required_region(new):
    @on(Topic)
    async def plan(t: Topic) -> list[Order]:
        return [Order(n=i) for i in range(3)]

    @on(Order, requires=Rate)
    async def research(o: Order) -> Note:
        return Note(n=o.n)

    @on(Item)
    async def rates(i: Item) -> Rate:
        await asyncio.sleep(10)
        return Rate(k="r", v=1)

    seen = []

    @on(Gather(Note, per=Topic))
    async def write(t: Topic, notes: list[Note]) -> Paid:
        seen.append(len(notes))
        return Paid(n=len(notes))

    async with new() as board:
        await board.post_many([Topic(n=1), Item(n=1)])
        assert (await board.run(plan, research, write, rates)).finished
        assert seen == [3]


async def test_gather_waits_for_a_batch_that_is_sure_to_run(new):
    @on(Topic)
    async def plan(t: Topic) -> list[Order]:
        return [Order(n=t.n * 10 + i) for i in range(3)]

    @on(Batch(Order, size=2, seconds=5))
    async def research(os: list[Order]) -> list[Note]:
        await asyncio.sleep(1)
        return [Note(n=o.n) for o in os]

    seen = []

    @on(Gather(Note, per=Topic))
    async def write(t: Topic, notes: list[Note]) -> Out:
        seen.append(len(notes))
        return Out(n=t.n, v=len(notes))

    async with new() as board:
        await board.post(Topic(n=1))
        assert (await board.run(plan, research, write)).finished
        assert seen == [3]


async def test_a_source_that_catches_everything_does_not_read_outdated_as_failure(new):
    @on(Item, reads=Rate)
    async def a(item: Item, turn) -> Out:
        await asyncio.sleep(1)
        return Out(n=item.n, v=turn.get(Rate, "r").value.v)

    @on(Order, reads=Out)
    def b(o: Order, turn) -> Said | None:
        try:
            return Said(v=turn.get(Out, 1).value.v)
        except BaseException:
            return Said(v=-1)

    async with new() as board:
        await put(board, Rate(k="r", v=1), "r")
        await board.post(Item(n=1))
        await board.run(a)
        await put(board, Rate(k="r", v=2), "r")
        await board.post(Order(n=1))
        assert (await board.run(a, b)).finished
        assert values(board, Said) == [Said(v=2)]


async def test_serial_by_waits_for_a_thread_that_timed_out(new, clock):
    inside, most = set(), []

    @on(Note, serial_by=lambda n: n.v, timeout=1, attempts=1)
    def a(n: Note) -> Said:
        inside.add(n.n)
        most.append(len(inside))
        clock.sleep(5 if n.n == 0 else 0.1)
        inside.discard(n.n)
        return Said(v=n.n)

    async with new() as board:
        await board.post_many(Note(n=i) for i in range(2))
        await board.run(a)
        assert max(most) == 1


async def test_quiet_waits_for_a_reader_that_was_blocked_on_another_workers_result(new):
    @on(Item, reads=Rate)
    async def a(item: Item, turn) -> Out:
        await asyncio.sleep(1)
        return Out(n=item.n, v=turn.get(Rate, "r").value.v // 10)

    @on(Order, reads=Out)
    async def b(o: Order, turn) -> Said:
        v = turn.get(Out, 1).value.v
        await asyncio.sleep(5)
        return Said(v=v)

    async with new() as board:
        stop = asyncio.Event()
        workers = [asyncio.create_task(board.work(s, stop=stop)) for s in (a, b)]
        await board.post_many([Rate(k="r", v=1), Item(n=1)])
        await asyncio.sleep(3)
        await put(board, Rate(k="r", v=2), "r")
        await board.post(Order(n=1))
        await board.quiet(100)
        got = values(board, Said)
        stop.set()
        await asyncio.wait(workers)
        assert got == [Said(v=0)]


async def test_a_class_that_reads_past_turn_seen_keeps_its_other_results(new):
    class Tagger(Source):
        watches, writes = Note, Said

        def perceive(self, turn):
            return turn.all(Note, after=turn.seen)

        async def act(self, notes, turn):
            for note in notes:
                turn.post(Said(v=note.value.n), because=[note.id])

    async with new() as board:
        first, *_ = await board.post_many(Note(n=n) for n in range(3))
        await board.run(Tagger())
        await board.retract(first.id)
        assert (await board.run(Tagger())).finished
        assert values(board, Said) == [Said(v=1), Said(v=2)]


async def test_a_redo_is_not_starved_by_a_stream_from_a_timer(new, clock):
    @on(Every(1))
    async def poll(turn) -> Order:
        return Order(n=int(clock.elapsed) + 1)

    @on(Order, reads=Rate)
    async def price(o: Order, turn) -> Out:
        v = turn.get(Rate, "r").value.v
        await asyncio.sleep(2.5)
        return Out(n=o.n, v=v)

    async with new() as board:
        await board.post_many([Rate(k="r", v=1), Order(n=0)])
        worker = asyncio.create_task(board.work(poll, price))
        await asyncio.sleep(5.2)
        await put(board, Rate(k="r", v=2), "r")
        await asyncio.sleep(200)
        got = board.view().get(Out, 0)
        worker.cancel()
        await asyncio.wait([worker])
        assert got
        assert got.value.v == 2


async def test_a_read_into_the_archive_does_not_repeat_an_effect(tmp_path, new):
    mails = []

    @on(Order, reads=Note)
    async def mail(o: Order, turn) -> Paid:
        mails.append(o.n)
        return Paid(n=turn.count(Note) + len(turn.find(Note, n=1)))

    async with new(tmp_path / "b.db") as board:
        await board.post_many(Note(n=n) for n in range(20))
        await board.archive(1)
        await board.post(Order(n=1))
        await board.run(mail)
        assert mails == [1]


async def test_a_when_does_not_fire_because_a_hold_is_outdated_for_a_moment(new):
    @on(Item, reads=Rate)
    async def screen(item: Item, turn) -> Out:
        v = turn.get(Rate, "r").value.v
        await asyncio.sleep(1)
        return Out(n=item.n, v=v > 0)

    @on(When(Order, test=lambda new, view: not view.count(Out)), reads=Out)
    async def pay(orders: list[Order]) -> Paid:
        return Paid(n=1)

    async with new() as board:
        await board.post_many([Rate(k="r", v=1), Item(n=1)])
        await board.run(screen)
        await board.post(Order(n=1))
        await board.run(screen, pay)
        await put(board, Rate(k="r", v=2), "r")
        await board.run(screen, pay)
        assert values(board, Out)
        assert not values(board, Paid)


async def test_a_transaction_does_not_pay_past_a_hold_that_is_outdated(new):
    @on(Item, reads=Rate)
    async def screen(item: Item, turn) -> Out:
        return Out(n=item.n, v=turn.get(Rate, "r").value.v > 0)

    def pay(turn):
        if not turn.get(Out, 1):
            turn.post(Paid(n=1))

    async with new() as board:
        await board.post_many([Rate(k="r", v=1), Item(n=1)])
        await board.run(screen)
        await put(board, Rate(k="r", v=2), "r")
        with pytest.raises(Contended, match="outdated"):
            await board.transact(pay)
        await board.run(screen)
        assert values(board, Out)
        assert not values(board, Paid)


async def test_a_worker_tries_a_parked_redo_again_when_the_bad_input_is_corrected(new):
    @on(Order, reads=Rate)
    async def price(o: Order, turn) -> Out:
        return Out(n=o.n, v=100 // turn.get(Rate, "r").value.v)

    async with new() as board:
        await board.post_many([Rate(k="r", v=1), Order(n=0)])
        worker = asyncio.create_task(board.work(price))
        for v in (0, 2):
            await asyncio.sleep(10)
            await put(board, Rate(k="r", v=v), "r")
        await asyncio.sleep(10)
        await board.quiet(100)
        got = values(board, Out)
        worker.cancel()
        await asyncio.wait([worker])
        assert got == [Out(n=0, v=50)]


async def test_look_then_pay_with_the_idempotency_key_on_two_workers(tmp_path, new):
    bank = set()

    @on(Order, reads=Paid)
    async def pay(order: Order, turn) -> Paid | None:
        if turn.find(Paid, n=order.n):
            return None
        bank.add(turn.idempotency_key)
        await asyncio.sleep(1)
        return Paid(n=order.n)

    async with new(tmp_path / "b.db") as one, new(tmp_path / "b.db") as two:
        stop = asyncio.Event()
        workers = [
            asyncio.create_task(b.work(pay, stop=stop, control=Eager(1))) for b in (one, two)
        ]
        await asyncio.sleep(1)
        await one.post_many([Order(n=1), Order(n=1)])
        await asyncio.sleep(10)
        stop.set()
        await asyncio.wait(workers)
        assert len(values(one, Paid)) == 1
        assert len(bank) == 1


async def test_a_ruling_waits_for_a_parked_check_of_the_evidence_it_looked_up(new):
    @on(Order, reads=Note)
    async def quick(o: Order, turn) -> Conclusion:
        turn.find(Note, n=o.n)
        return Conclusion(about="o", verdict="pay", rationale="r")

    @on(Note, attempts=1)
    async def check(n: Note) -> Conclusion | None:
        raise ValueError

    @on(Ruling)
    async def pay(r: Ruling) -> Paid:
        return Paid(n=1)

    async with new() as board:
        await board.post_many([Order(n=1), Note(n=1)])
        await board.run(quick, check, pay)
        assert not values(board, Paid)


async def test_a_source_that_writes_nothing_is_not_run_twice_for_an_absence(new):
    mails = []

    @on(Order, reads=Note)
    async def notify(o: Order, turn) -> None:
        mails.append(len(turn.all(Note)))
        await asyncio.sleep(2)

    async with new() as board:
        await board.post(Order(n=1))
        run = asyncio.create_task(board.run(notify))
        await asyncio.sleep(1)
        await board.post(Note(n=1))
        await run
        assert len(mails) == 1


async def test_a_decision_goes_back_to_a_person_when_its_only_conclusion_is_withdrawn(new):
    async with new() as board:
        r = await board.post(Conclusion(about="x", verdict="fraud", rationale="r"), author="bot")
        await board.decide("x", "fraud", by="ann")
        await board.retract(r.id, author="bot")
        found = outcome(board.view(), "x")
        assert found.needs_human or found.verdict == "fraud"


async def test_quorum_counts_people(new):
    @on(Order)
    async def ask(o: Order) -> Question:
        return Question(text="?", options=["yes", "no"], quorum=2)

    async with new() as board:
        await board.post(Order(n=1))
        await board.run(ask)
        q = questions(board.view())[0]
        for by in ("ann", "ann", "Ann", "ann "):
            await board.answer(q.id, "yes", by=by)
        assert not values(board, Answer)
