"""The short payments campaign, its planted bugs, and each rule of its checker."""

import sys
from dataclasses import replace

import pytest

from faults.payments.bank import Charge, Ledger, Request
from faults.payments.bugs import BUGS
from faults.payments.campaign import campaign
from faults.payments.checker import History, check
from faults.rig import set_up
from tests.servers import or_skip

needs_linux = pytest.mark.skipif(sys.platform != "linux", reason="the faults need Linux")

SHORT = {
    "sqlite": ["kill", "kill+withdraw", "delay+correct", "correct_paid", "redo_paid"],
    "postgres": ["kill+correct", "time_out", "lose_replies"],
    "redis": ["freeze+correct", "kill+redo", "restart_server"],
    "nats": ["time_out+correct", "freeze", "cut_connections"],
}


def broken_rules(history):
    return {violation.rule for violation in check(history)}


@needs_linux
@pytest.mark.parametrize(("store", "kinds"), SHORT.items(), ids=list(SHORT))
async def test_each_order_is_charged_once(store, kinds):
    with or_skip():
        async with set_up(store) as rig:
            history = await campaign(rig, len(kinds), kinds=kinds, longest=0.5)
    assert check(history) == []
    assert len(history.ledger.requests) > len(history.ledger.charges), "no call was repeated"


@needs_linux
@pytest.mark.parametrize("name", BUGS)
async def test_the_ledger_shows_a_planted_bug(name):
    bug = BUGS[name]
    async with set_up(bug.store) as rig:
        history = await campaign(rig, 1, kinds=[bug.fault], bug=name)
    assert bug.rule in broken_rules(history)


A, B = Charge("a", 3, 1), Charge("b", 3, 2)
REQUESTS = [Request("a", 3, "k1", "w1"), Request("a", 13, "k1", "w2"), Request("b", 3, "k2", "w1")]


@pytest.mark.parametrize(
    ("change", "rules"),
    [
        ({}, set()),
        ({"charges": [A, B, Charge("a", 13, 3)]}, {"each order is charged once"}),
        ({"charges": [A]}, {"each order is charged once"}),
        ({"requests": [*REQUESTS, Request("b", 3, "k1", "w1")]}, {"no key serves two orders"}),
        ({"charges": [A, replace(B, amount=13)]}, {"nothing is charged unasked"}),
        ({"charges": [A, B, Charge("c", 3, 3)]}, {"nothing is charged unasked"}),
        ({"recorded": [A]}, {"the board agrees with the bank"}),
        ({"recorded": [A, A, B]}, {"the board agrees with the bank"}),
        ({"recorded": [replace(A, amount=13), B]}, {"the board agrees with the bank"}),
        ({"mishaps": ["w1 crashed"]}, {"keeps working"}),
    ],
)
def test_a_wrong_history_breaks_its_rule(change, rules):
    ledger = Ledger(change.get("requests", REQUESTS), change.get("charges", [A, B]))
    recorded, mishaps = change.get("recorded", ledger.charges), change.get("mishaps", [])
    history = History({"a": [3, 13], "b": [3]}, ledger, recorded, mishaps=mishaps)
    assert broken_rules(history) == rules
