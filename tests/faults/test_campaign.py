"""The short campaign: each kind of fault once on each durable store, and the planted bugs."""

import sys

import pytest

from faults.bugs import BUGS
from faults.campaign import campaign
from faults.checker import check
from faults.rig import TARGETS, set_up
from tests.servers import or_skip

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the faults need Linux")

SEVERAL_SERVERS = ("postgres-standby", "nats-cluster")


@pytest.mark.parametrize(
    "store",
    [pytest.param(one, marks=[pytest.mark.campaign] * (one in SEVERAL_SERVERS)) for one in TARGETS],
)
async def test_a_store_survives_each_kind_of_fault(store, caplog):
    with or_skip():
        async with set_up(store) as rig:
            kinds = rig.faults
            if store == "nats-cluster":
                kinds.remove("restart_server")  # Crashing every node is left to the long campaign.
            history = await campaign(rig, len(kinds), kinds=kinds, longest=0.5)
    noticed = any("store has lost" in mishap for mishap in history.mishaps)
    if noticed and "an old cluster" in caplog.text:
        pytest.xfail("This NATS lost data, and Moot said so. See docs/faults.md.")
    assert check(history) == []
    assert sorted(fault for _, fault in history.faults) == sorted(kinds)


@pytest.mark.campaign
@pytest.mark.parametrize("name", BUGS)
async def test_the_checker_catches_a_planted_bug(name):
    bug = BUGS[name]
    for _ in range(5):  # A fault may fall when the bug has nothing in hand.
        with or_skip():
            async with set_up(bug.store) as rig:
                history = await campaign(rig, 2, kinds=[bug.fault], bug=name)
        if bug.rule in {violation.rule for violation in check(history)}:
            return
    pytest.fail(f"{name} went uncaught")
