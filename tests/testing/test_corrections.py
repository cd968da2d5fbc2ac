from collections import Counter
from itertools import count

import pytest

from moot import Every, Rounds, Turn, on
from moot.testing import check_corrections
from tests.reads.shop import Bill, Hold, Order, Price, Quote, Total, pricing

INPUTS = [
    Order(n=1),
    Order(n=2, item="b"),
    Price(cents=3),
    Price(cents=4),
    Price(item="b", cents=5),
]


def complaint(team, inputs=INPUTS, **options):
    with pytest.raises(AssertionError) as caught:
        check_corrections(team, inputs, **options)
    return str(caught.value)


@pytest.mark.parametrize(
    "options", [{}, {"control": Rounds(), "crashes": True}, {"workers": 2, "crashes": True}]
)
def test_a_team_that_follows_its_reads_passes(options):
    check_corrections([pricing(Bill)], INPUTS, histories=5, **options)


@pytest.mark.parametrize("workers", [0, 2])
def test_a_record_that_should_be_keyed_is_found_with_a_short_history(workers):
    inputs = [Order(n=1), Price(cents=3), Price(cents=4)]
    said = complaint([pricing(Quote)], inputs, workers=workers)
    steps = [line for line in said.splitlines() if line.startswith("  ")]
    assert len(steps) <= 6
    assert "Order(n=1" in said
    assert '\n- shop.Quote {"cents": ' in said
    assert complaint([pricing(Quote)], inputs, workers=workers) == said


@pytest.mark.parametrize("workers", [0, 2])
def test_an_effect_that_a_crash_repeats_is_found_only_with_crashes(workers):
    calls = Counter()

    @on(Order)
    async def charge(order: Order, turn: Turn) -> Bill:
        calls[turn.idempotency_key] += 1
        return Bill(n=order.n, cents=calls[turn.idempotency_key])

    def outcome(view):
        calls.clear()
        return sorted((entry.value.n, entry.value.cents) for entry in view.all(Bill))

    def draw(random):
        return Order(n=random.getrandbits(30))

    options = {"steps": 3, "histories": 40, "outcome": outcome, "workers": workers}
    check_corrections([charge], draw, **options)
    assert "will crash" in complaint([charge], draw, crashes=True, **options)


@pytest.mark.parametrize("workers", [0, 2])
def test_a_source_that_fails_is_reported(workers):
    @on(Order, attempts=1)
    async def broken(order: Order) -> Bill:
        raise KeyError("no such till")

    assert "no such till" in complaint([broken], workers=workers, steps=4)


def test_a_team_that_is_not_repeatable_is_told_so():
    numbers = count()

    @on(Order)
    async def number(order: Order) -> Total:
        return Total(cents=next(numbers))

    assert "Two fresh runs differ" in complaint([number], steps=4)


def test_a_team_that_never_ends_or_never_starts_does_not_pass():
    @on(Every(600))
    async def tick() -> Hold:
        return Hold()

    assert "had not finished" in complaint([tick], steps=1)
    assert "nothing was checked" in complaint([pricing(Bill)], [Hold()], histories=2)


def test_bad_arguments_are_named():
    with pytest.raises(ValueError, match="inputs is empty"):
        check_corrections([pricing(Bill)], [])
    with pytest.raises(TypeError, match="instance of a Fact"):
        check_corrections([pricing(Bill)], [Order])
    with pytest.raises(ValueError, match="histories"):
        check_corrections([pricing(Bill)], INPUTS, histories=0)
