"""Each rule of the checker, on a sound history with one thing changed."""

from dataclasses import replace

import pytest

from faults.checker import check
from faults.history import Case, Contents, Copy, History, Operation

BOARD = Contents(
    digest="same",
    counter=2,
    balances={"ada": 70, "bob": 130, "cy": 100, "dee": 100},
    increments=[("i1", 1), ("i2", 2)],
    transfers=["t1"],
    settlements=[("t1", "ada", "bob", 30)],
    visits=[("v1", 5, 1), ("v2", 9, 2)],
)
OPERATIONS = [
    Operation("i1", "increment", 0, 1, 1),
    Operation("i2", "increment", 2, 3, 2),
    Operation("t1", "transfer", 0, 1),
    Operation("v1", "visit", 0, 1, 1),
    Operation("v2", "visit", 2),  # Never acknowledged, and it landed.
    Operation("t2", "transfer", 2),  # Never acknowledged, and it did not.
]


def broken_rules(*changed, ending=None, **board):
    final = replace(BOARD, **board)
    operations = {operation.id: operation for operation in (*OPERATIONS, *changed)}
    history = History(operations, {"w1": ending or final}, final)
    return {violation.rule for violation in check(history)}


def test_a_sound_history_passes():
    assert broken_rules() == set()


@pytest.mark.parametrize(
    ("change", "rule"),
    [
        ({"transfers": []}, "nothing acknowledged is lost"),
        ({"transfers": ["t1", "t2"]}, "nothing acknowledged is lost"),
        ({"transfers": ["t1", "t1"]}, "nothing commits twice"),
        ({"settlements": [("t1", "ada", "bob", 15)] * 2}, "nothing commits twice"),
        ({"visits": [("v1", 5, 1), ("v9", 9, 2)]}, "nothing commits unasked"),
        ({"ending": replace(BOARD, digest="other")}, "every process ends with the same board"),
        ({"counter": 1}, "the counter is linearizable"),
        ({"increments": [("i2", 1), ("i1", 2)]}, "the counter is linearizable"),
        ({"balances": BOARD.balances | {"cy": 101}}, "money is conserved"),
        ({"visits": [("v1", 9, 1), ("v2", 5, 2)]}, "the lock excludes"),
        ({"visits": [("v1", 5, 1), ("v2", 9, 1)]}, "the lock excludes"),
    ],
)
def test_a_wrong_board_breaks_its_rule(change, rule):
    assert broken_rules(**change) == {rule}


def test_results_must_follow_real_time():
    assert broken_rules(Operation("i1", "increment", 4, 5, 1)) == {"the counter is linearizable"}


def test_a_crash_or_an_unreadable_board_is_a_violation():
    violations = check(History(mishaps=["w1 crashed"]))
    assert [violation.rule for violation in violations] == ["keeps working"] * 2


@pytest.mark.parametrize(
    ("left", "rules"),
    [
        ({"cases": {"a": Case(["r1"], ["r1"])}}, set()),
        ({"cases": {"a": Case(["r1"], [])}}, {"nothing is stranded"}),
        ({"cases": {"a": Case(["r1"], ["r1", "r1"])}}, {"nothing commits twice"}),
        ({"copies": [Copy("fork", True, True, 3), Copy("drop", False, False, 0)]}, set()),
        ({"copies": [Copy("fork", True, False, 1)]}, {"a fork or a drop is all or nothing"}),
        ({"copies": [Copy("drop", False, False, 1)]}, {"a fork or a drop is all or nothing"}),
    ],
)
def test_sleeping_boards_and_killed_jobs_are_checked(left, rules):
    operations = {one.id: one for one in (*OPERATIONS, Operation("r1", "request", 0))}
    history = History(operations, {"w1": BOARD}, BOARD, **left)
    assert {violation.rule for violation in check(history)} == rules
