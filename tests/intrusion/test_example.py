import asyncio
import re
from pathlib import Path

import pytest

import moot.apps.intrusion
from moot import Board, Eager, RoundRobin, TimelineEvent, outcome, questions
from moot.apps.intrusion import TEAM, Advice, Indicator, post_inputs, report
from tests.intrusion.cases import investigated, kinds, states, worked

RIVALS = ["lateral_movement", "external_attack"]


@pytest.fixture
async def board():
    async with Board() as board:
        await worked(board, example=True)
        yield board


async def test_both_verdicts_are_kept_on_every_store(store_url):
    async with Board(store_url) as board:
        await post_inputs(board, example=True)
    async with Board(store_url) as board:
        found = await worked(board)
    assert found == await investigated(example=True)
    assert (found["status"], found["verdict"]) == ("inconclusive", None)
    assert found["conflicts"] == [
        {"about": "origin", "verdicts": RIVALS, "resolution": "kept_both"}
    ]
    assert found["stop_reason"] == "needs_human"


async def test_the_chain_tells_the_story_and_leaves_the_stranger_out(board):
    found = report(board.view())
    story = {step["at"][11:16]: step["summary"] for step in reversed(found["chain"])}
    assert "temporary folder" in story["02:02"]
    assert "10.20.3.44 requested /admin/export 47 times, 12 with status 200" in story["02:14"]
    assert "87,000 rows of customer_sso" in story["02:31"]
    assert [[step["stage"] for step in steps] for steps in found["unrelated"]] == [
        ["credential-access"]
    ]
    assert states(found)["guessed_password"] == "refuted"
    on_board = [entry.value.description for entry in board.view().all(TimelineEvent)]
    assert on_board == [step["summary"] for step in found["chain"]]


async def test_evidence_points_to_its_record(board):
    for item in report(board.view())["evidence"]:
        lines = Path(item["origin"]["path"]).read_text("utf-8").splitlines()  # noqa: ASYNC240
        assert lines[item["origin"]["record"] - 1] == item["records"][0]["raw"]


async def test_every_source_fires_and_the_yield_is_healthy(board):
    diagnosis = board.diagnose()
    assert diagnosis.never_activated == ["sigma-correlations"]  # There is no rule pack.
    assert diagnosis.write_yield >= 0.4


async def test_a_second_run_has_nothing_to_do(board):
    await post_inputs(board, example=True)
    assert (await board.run(*TEAM)).activations == 0


async def test_sources_that_cannot_react_to_each_other_miss_steps(board):
    apart = [source for source in TEAM if source.name != "dispatcher"]
    lost = kinds(report(board.view())) - kinds(await investigated(example=True, team=apart))
    assert {"hostile-contact", "logon-from-suspect", "database-from-suspect"} <= lost


@pytest.mark.parametrize(
    "control", [Eager(concurrency=1), RoundRobin(rounds=30)], ids=["serial", "round robin"]
)
async def test_the_order_of_work_does_not_change_the_report(board, control):
    assert await investigated(example=True, control=control) == await worked(board)


async def test_a_false_indicator_takes_its_consequences_with_it(board):
    before = await worked(board)
    (indicator,) = board.view().all(Indicator)
    await board.retract(indicator.id, reason="false positive")
    assert outcome(board.view(), "origin").verdict is None, "its grounds are outdated"
    after = await worked(board)
    assert outcome(board.view(), "origin").verdict == "lateral_movement"
    assert kinds(before) - kinds(after) == {
        "threat-indicator",
        "hostile-domain-resolved",
        "hostile-contact",
    }
    assert (after["verdict"], after["resolution"]) == ("lateral_movement", "arbitrated")
    assert len(board.view().all(TimelineEvent)) == len(after["chain"])
    await board.restore(indicator.id)
    assert await worked(board) == before


async def test_a_worker_carries_on_once_a_person_has_decided(board):
    stop = asyncio.Event()
    worker = asyncio.create_task(board.work(*TEAM, stop=stop))
    assert not board.view().find(Advice, about="origin")
    (question,) = questions(board.view())
    await board.answer(question.id, "external_attack", by="analyst")
    await board.quiet(timeout=60)
    stop.set()
    await worker
    (advice,) = board.view().find(Advice, about="origin")
    assert "203.0.113.77" in advice.value.steps[0]
    assert report(board.view())["verdict"] == "external_attack"


def test_no_source_knows_the_example():
    own = re.compile(r"10\.20\.|ws-044|customer_sso|cdn-sync|relay-stats|mlin\b", re.IGNORECASE)
    root = Path(moot.apps.intrusion.__file__).parent
    code = [*root.rglob("*.py"), *root.rglob("*.toml")]
    assert code
    assert not [path for path in code if own.search(path.read_text("utf-8"))]
