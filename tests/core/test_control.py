"""Drivers, limits, gates, stopping and diagnosis."""

import asyncio
import random

import pytest

from moot import (
    BadInput,
    Board,
    Budget,
    Convergence,
    Eager,
    Evidence,
    Fact,
    Gate,
    Hypothesis,
    Limits,
    RoundRobin,
    Rounds,
    Source,
    on,
)
from tests.core.facts import (
    Counter,
    Echo,
    Note,
    Order,
    Payment,
    Ping,
    Pong,
    evidence,
    increment,
    values,
)

DRIVERS = pytest.mark.parametrize("control", [Eager(), Rounds(), RoundRobin()])


@on(Ping)
async def there(ping, turn) -> Pong:
    turn.spend(tokens=10, usd=0.1)
    return Pong(n=ping.n + 1)


@on(Pong)
async def back(pong) -> Ping:
    return Ping(n=pong.n + 1)


def recorder(name, log, watch=Ping, **options):
    @on(watch, name=name, **options)
    async def record(fact, turn):
        log.append((turn.round, name))

    return record


class Overlap:
    """Notes which sources were running together."""

    def __init__(self):
        self.now, self.pairs, self.most = [], set(), 0

    def source(self, name, **options):
        @on(Ping, name=name, **options)
        async def run(ping):
            self.pairs.update("".join(sorted(name + other)) for other in self.now)
            self.now.append(name)
            self.most = max(self.most, len(self.now))
            await asyncio.sleep(0.001)
            self.now.remove(name)

        return run


async def test_eager_has_no_barrier(board):
    chain_done = asyncio.Event()

    @on(Note)
    async def straggler(note):
        await chain_done.wait()

    @on(Pong, where=lambda pong: pong.n == 5)
    async def end(pong):
        chain_done.set()

    await board.post_many([Note(text="slow"), Ping(n=0)])
    result = await board.run(straggler, there, back, end, limits=Limits(rounds=6))
    assert (result.failures, result.rounds) == ([], 6)


async def test_concurrency_is_bounded(clock, board):
    overlap = Overlap()
    await board.post_many(Ping(n=n) for n in range(20))
    await board.run(overlap.source("a"), control=Eager(concurrency=3))
    assert overlap.most == 3


@pytest.mark.parametrize(
    ("mode", "together"),
    [
        ("optimistic", {"ab", "ac", "ad", "bc", "bd", "cd"}),
        ("serial", set()),
        ("disjoint", {"ac", "ad", "cd"}),
        ("single_writer", {"cd"}),
    ],
)
async def test_the_mode_says_which_run_together(clock, board, mode, together):
    overlap = Overlap()
    team = [overlap.source(name, writes=Note) for name in "ab"]
    team += [overlap.source(name, reads=Note) for name in "cd"]
    await board.post(Ping(n=0))
    assert (await board.run(*team, control=Eager(mode=mode))).activations == 4
    spare = {"bc", "bd"} if mode == "disjoint" else set()
    assert overlap.pairs - spare == together


async def test_one_source_counting_many_does_not_think_quadratically(board):
    @on(Order, writes=Counter)
    async def count(order, turn):
        increment(turn)

    await board.post_many(Order(number=n) for n in range(200))
    assert (await board.run(count)).activations < 230
    assert values(board, Counter, "value") == [200]


async def test_priority_goes_first_and_nobody_starves(board):
    log = []
    await board.post_many([Pong(n=0), *(Ping(n=n) for n in range(30))])
    team = recorder("meek", log, Pong), recorder("pushy", log, priority=1)
    await board.run(*team, control=Eager(concurrency=1))
    assert [name for _, name in log].index("meek") == 10


async def test_depth_is_counted_from_the_start_of_each_run(board):
    await board.post(Ping(n=0))
    for _ in range(2):
        assert (await board.run(there, back, limits=Limits(rounds=4))).activations == 4
    assert values(board, Ping, "n") == [0, 2, 4, 6, 8]


@pytest.mark.parametrize(
    ("limits", "activations"),
    [
        (Limits(activations=5), 5),
        (Limits(tokens=25), 5),
        (Limits(usd=0.3), 5),
        (Limits(tokens=0), 0),
    ],
)
async def test_a_limit_is_checked_before_each_start(board, limits, activations):
    await board.post(Ping(n=0))
    result = await board.run(there, back, limits=limits)
    assert (result.reason, result.activations) == ("budget_exhausted", activations)
    assert result.loops == ([("back", "there")] if activations else [])


@DRIVERS
async def test_a_budget_stops_one_source_and_keeps_its_wake_up(board, control):
    log = []
    poor = recorder("poor", log, Pong, budget=Budget(activations=0))
    await board.post(Ping(n=0))
    result = await board.run(poor, there, control=control)
    assert (result.reason, log, result.tokens) == ("budget_exhausted", [], 10)
    assert board.why_not("poor").reason == "budget"
    await board.run(recorder("poor", log, Pong), control=control)
    assert len(log) == 1


@DRIVERS
async def test_a_run_that_times_out_records_its_cost_and_can_go_on(clock, board, control):
    @on(Ping, name="there")
    async def hang(ping, turn):
        turn.spend(tokens=3)
        await asyncio.Event().wait()

    await board.post(Ping(n=0))
    result = await board.run(hang, control=control, limits=Limits(seconds=0.05))
    assert (result.reason, result.tokens, result.undone[0].count) == ("timed_out", 3, 1)
    assert board.diagnose().sources[0].endings == {"cancelled": 1}
    assert (await board.run(there)).writes == 1


@DRIVERS
async def test_cancelling_a_run_leaves_a_board_that_resumes(board, control):
    started = asyncio.Event()

    @on(Ping, name="there")
    async def hang(ping):
        started.set()
        await asyncio.Event().wait()

    await board.post(Ping(n=0))
    task = asyncio.create_task(board.run(hang, control=control))
    await started.wait()
    await board.post(Note(text="the start rides along with this"))
    assert len(board.diagnose().sources[0].begun) == 1
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    assert (board.diagnose().reason, board.why_not("there").reason) == ("stopped", "pending")
    assert (await board.run(there)).writes == 1


async def test_stop_lets_what_is_running_finish(board):
    stop = asyncio.Event()

    @on(Ping)
    async def last(ping) -> Pong:
        stop.set()
        await asyncio.sleep(0.001)
        return Pong(n=1)

    await board.post(Ping(n=0))
    result = await board.run(last, back, stop=stop)
    assert (result.reason, result.activations, result.writes) == ("stopped", 1, 1)


async def test_two_runs_on_one_board_commit_each_trigger_once(path):
    async with Board(path) as one, Board(path) as two:
        await one.post_many(Ping(n=n) for n in range(30))
        await asyncio.gather(one.run(there), two.run(there))
        await one.refresh()
        assert sorted(values(one, Pong, "n")) == list(range(1, 31))


async def test_rounds_cap_each_round_and_rank_by_priority_then_name(board):
    log = []
    await board.post_many([Ping(n=0), Ping(n=1)])
    team = [recorder(name, log) for name in "cba"] + [recorder("z", log, priority=1)]
    result = await board.run(*team, control=Rounds())
    assert list(dict.fromkeys(log)) == [(1, "z"), (1, "a"), (2, "b"), (2, "c")]
    assert (result.activations, result.rounds, len(log)) == (4, 2, 8)
    assert ("cap", 2) in board.diagnose().skip_reasons


@pytest.mark.parametrize(
    ("control", "limits", "rounds", "reason"),
    [
        (Rounds(), None, [1, 3, 5, 7], "round_budget_exhausted"),
        (Rounds(cooldown=0), Limits(rounds=3), [1, 2, 3], "round_budget_exhausted"),
        (Rounds(20, cooldown=0), None, [1, 2, 3, 4, 5, 6, 7, 8], "budget_exhausted"),
        (RoundRobin(), None, [1, 2, 3], "round_budget_exhausted"),
    ],
)
async def test_cooldown_and_the_smaller_limit_apply(board, control, limits, rounds, reason):
    @on(Ping, wakes_self=True)
    async def again(ping) -> Ping:
        return ping

    await board.post(Ping(n=0))
    result = await board.run(again, control=control, limits=limits)
    assert [entry.round for entry in board.view().all(Ping, after=1)] == rounds
    assert (result.reason, result.loops) == (reason, [("again",)])


async def test_a_skip_uses_none_of_the_cap(board):
    class Decliner(Source):
        watches = Ping

        def __init__(self, name, go):
            self.name, self.go = name, go

        def decide(self, new):
            return self.go, "not mine"

        async def act(self, new, turn) -> Order:
            return Order(number=turn.round)

    await board.post(Ping(n=0))
    team = [Decliner(name, go=name > "b") for name in "abcde"]
    assert (await board.run(*team, control=Rounds())).activations == 3
    assert values(board, Order, "number") == [1, 1, 2]


async def test_rounds_give_the_same_board_whatever_order_acts_finish_in():
    async def play(seed):
        chance = random.Random(seed)

        def source(name, watch, make):
            @on(watch, name=name, writes=(Order, Payment, Counter))
            async def act(fact, turn):
                for _ in range(chance.randrange(6)):
                    await asyncio.sleep(0)
                increment(turn)
                return make(number=turn.get(Counter, "n").value.value)

            return act

        team = [source("a", Ping, Order), source("b", Ping, Order), source("c", Order, Payment)]
        async with Board() as board:
            await board.post_many([Ping(n=0), Ping(n=1)])
            await board.run(*team, source("d", Ping, Payment), control=Rounds(per_round=3))
            return tuple(
                (e.id, e.seq, e.author, e.round, repr(e.value)) for e in board.view().all(Fact)
            )

    (only,) = {await play(seed) for seed in range(100)}
    assert len(only) == 13


@pytest.mark.parametrize("control", [Rounds(), RoundRobin()])
async def test_one_bad_trigger_in_an_activation_does_not_sink_the_rest(board, control):
    @on(Order, attempts=2)
    async def pay(order, turn) -> Payment | Counter:
        increment(turn)
        return Payment(number=6 // order.number)

    await board.post_many(Order(number=n) for n in (1, 0, 2))
    result = await board.run(pay, control=control)
    assert (result.reason, [f.attempts for f in result.failures]) == ("failed", [2])
    assert (values(board, Payment, "number"), values(board, Counter, "value")) == ([6, 3], [2])


@pytest.mark.parametrize("control", [Rounds(), RoundRobin()])
async def test_tokens_and_timeouts_count_for_each_call_in_an_activation(clock, board, control):
    @on(Order, timeout=0.05, attempts=1)
    async def pay(order) -> Payment:
        await asyncio.sleep(0 if order.number else 60)
        return Payment(number=order.number)

    await board.post_many([*(Ping(n=n) for n in range(9)), *(Order(number=n) for n in (1, 0, 2))])
    result = await board.run(there, control=control, limits=Limits(tokens=25))
    assert (result.reason, result.tokens, result.undone[0].count) == ("budget_exhausted", 30, 6)
    assert len((await board.run(pay, control=control)).failures) == 1
    assert values(board, Payment, "number") == [1, 2]


async def test_round_robin_takes_turns_on_fresh_snapshots(board):
    log = []

    class Reviewer(Source):
        watches = Note

        def __init__(self, name):
            self.name = name

        async def act(self, new, turn) -> Note | None:
            log.append((turn.round, self.name, turn.seen, turn.seq))
            return Note(text=self.name) if turn.round == 1 else None

    await board.post(Note(text="draft"))
    result = await board.run(Reviewer("z"), Reviewer("a"), control=RoundRobin())
    assert log == [(1, "z", 0, 1), (1, "a", 0, 2), (2, "z", 1, 3)]
    assert (result.reason, result.rounds, result.entries, result.seq) == ("quiescent", 2, 3, 3)


async def test_the_write_gate_refuses_counts_and_spares_input(board):
    said = "the quick brown fox jumps over the lazy dog every single day"

    @on(Ping)
    async def chatter(ping) -> Note | Evidence | Order | Echo:
        return [
            *(
                Note(text=text)
                for text in ("  ", said.upper() + " again", "new thing", "New thing!")
            ),
            *(
                Note(text=text)
                for text in ("双方应当按时付款", "双方应当按时付款。", "乙方负责交付货物")
            ),
            *(
                evidence(1, 0.29),
                evidence(2, 0.3),
                Order(number=1),
                Order(number=1),
                Echo(text=said),
            ),
        ]

    inputs = [Ping(n=0), Note(text=said), Note(text=said), evidence(0, 0.1)]
    assert all(receipt.accepted for receipt in await board.post_many(inputs))
    result = await board.run(chatter, control=Rounds(gate=Gate(novelty=0.2)))
    assert result.refused == {"rejected": 1, "low_novelty": 3, "low_weight": 1}
    assert (result.writes, board.diagnose().sources[0].refused) == (7, result.refused)
    await board.post(Ping(n=1))
    assert (await board.run(chatter)).refused == {}, "it is off under Eager"


async def test_a_gate_lets_a_keyed_text_be_revised(board):
    class Draft(Fact, key=()):
        text: str

    await board.post(Draft(text="one two three four five six"))
    trim = on(Draft, name="trim", writes=Draft)(lambda draft: Draft(text=draft.text[:-4]))
    assert (await board.run(trim, control=Eager(gate=Gate()))).writes == 1


@DRIVERS
async def test_convergence_needs_weight_a_tested_hypothesis_and_no_unread_input(board, control):
    @on(Evidence)
    async def theorist(found, turn) -> Hypothesis:
        return Hypothesis(phenomenon="p", claim="c", supports=[turn.new[0].id])

    await board.post_many(evidence(n) for n in range(3))
    assert (await board.run(until=Convergence(), control=control)).reason == "stalled"
    unsolved = Convergence(solved=lambda view: False)
    assert (await board.run(theorist, until=unsolved, control=control)).reason == "stalled"
    idle = recorder("idle", [], Evidence, budget=Budget(activations=0))
    assert (await board.run(idle, until=Convergence(), control=control)).reason != "converged"
    assert (await board.run(theorist, until=Convergence(), control=control)).reason == "converged"


async def test_two_silent_rounds_stall_a_deliberation(board):
    log = []
    await board.post(Ping(n=0))
    team = [recorder(name, log) for name in "abcdef"]
    result = await board.run(*team, control=Rounds(), until=Convergence())
    assert (result.reason, result.rounds, len(result.undone)) == ("stalled", 2, 2)


@DRIVERS
async def test_a_test_of_ones_own_ends_the_run(board, control):
    await board.post(Ping(n=0))
    result = await board.run(there, back, control=control, until=lambda view: view.count(Pong) > 1)
    assert (result.reason, result.activations) == ("converged", 3)


async def test_the_diagnosis_names_the_miswired_the_eager_and_the_loop(path):
    miswired = on(Payment, name="miswired", writes=Note)(lambda payment: None)
    eager = on(Ping, name="eager", writes=Note)(lambda ping: None if ping.n else Note(text="x"))
    mute = on(Pong, name="mute", writes=Note)(lambda pong: None)
    async with Board(path) as board:
        await board.post(Ping(n=0))
        result = await board.run(miswired, eager, mute, there, back, limits=Limits(rounds=10))
        assert result.warnings[0].startswith("Nothing writes Payment")
    async with Board(path) as board:
        found = board.diagnose()
        assert {(one.kind, one.sources) for one in found.symptoms} == {
            ("never_activated", ("miswired",)),
            ("too_eager", ("eager",)),
            ("activated_but_no_output", ("mute",)),
            ("loop", ("back", "there")),
        }
        assert all(one.fix for one in found.symptoms)
        assert (found.never_activated, found.activated_but_no_output) == (["miswired"], ["mute"])
        assert (found.rounds, found.activations, found.write_yield) == (10, 20, 0.55)
        assert found.sources[-1].woken_by == {"Pong": 5}
        assert [board.why_not(name).reason for name in ("miswired", "there", "back")] == [
            "no_match",
            "round_limit",
            "nothing_new",
        ]
        with pytest.raises(BadInput, match="It has: miswired"):
            board.why_not("miswried")


async def test_a_source_that_is_always_outrun_is_named(board):
    @on(Counter, where=lambda counter: counter.value < 4)
    async def slow(counter, turn) -> Note:
        await board.post(Counter(value=counter.value + 1), replaces=turn.new[0].id)
        return Note(text="too late")

    await board.post(Counter(value=0))
    await board.run(slow)
    assert [one.kind for one in board.diagnose().symptoms] == ["outrun"]


async def test_the_trace_is_bounded(board):
    await board.post_many(Ping(n=n) for n in range(100))
    await board.run(there)
    assert len(board.diagnose().sources[0].recent) == 20


@pytest.mark.parametrize(
    "make",
    [
        lambda: Eager(0),
        lambda: Eager(mode="fast"),
        lambda: Rounds(cooldown=-1),
        lambda: RoundRobin(0),
        lambda: Limits(tokens=-1),
        lambda: Limits(rounds=None),
        lambda: Budget(usd="5"),
    ],
)
def test_a_setting_out_of_range_is_refused(make):
    with pytest.raises(ValueError, match=r"\w+: \w+ is "):
        make()


async def test_the_gate_lets_a_critique_be_repeated_of_a_new_draft(board):
    @on(Counter, where=lambda draft: draft.value < 3)
    async def critic(draft) -> Note:
        return Note(text="too long")

    @on(Note, writes=Counter)
    async def writer(critique, turn):
        increment(turn)

    await board.post(Counter(value=0))
    await board.run(critic, writer, control=Rounds())
    assert values(board, Counter, "value") == [3]


async def test_a_run_that_stalls_in_silence_says_what_it_lacked(board):
    idlers = [on(Note, name=name)(lambda _: None) for name in "abcdefg"]
    await board.post(Note(text="a"))
    result = await board.run(*idlers, control=Rounds(), until=Convergence())
    assert (result.reason, result.activations) == ("stalled", 4)
    assert "Not converged: the evidence weighs 0 of 3." in result.warnings
