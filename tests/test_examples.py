"""Each example prints what it sets out to teach, and ends alike in any order and after a crash."""

import runpy
from pathlib import Path

import pytest

from moot.testing import Explorer

EXAMPLES = Path(__file__).parents[1] / "examples"

LESSONS = {
    "approval": [
        "needs_human: Refund 400 on B-2?",
        "yes, after the amount changed: stale_version",
        "needs_human: Refund 900 on B-2?",
        "quiescent: paid [20, 900]",
        "after a paid amount changed, the bank has paid [20, 900]",
    ],
    "conversation": ["You have not told me.", "I have noted your seat.", "It is 14C."],
    "correction": [
        "first run: 6 model calls",
        "after the correction: 3 model calls",
        "not paid for again: 3",
    ],
    "draft_and_critique": ["live     share one single board", "quiescent after 6 activations"],
    "review_panel": ["security: Bind", "style: Say", "the query has been raised already"],
    "rival_diagnoses": ["kept_both", "arbitrated"],
    "three_way_join": ["paid: ['A-1']", "waiting for Delivery", "paid: ['A-1', 'B-2']"],
}


@pytest.mark.parametrize("name", LESSONS)
def test_it_prints_its_lesson(name, capsys):
    runpy.run_path(str(EXAMPLES / f"{name}.py"), run_name="__main__")
    rest = capsys.readouterr().out
    for line in LESSONS[name]:
        assert line in rest
        rest = rest.partition(line)[2]


@pytest.mark.parametrize("name", LESSONS)
def test_no_order_and_no_crash_changes_its_outcome(name):
    example = runpy.run_path(str(EXAMPLES / f"{name}.py"))

    async def run(board, team):
        return await board.run(*team, control=example.get("CONTROL"))

    found = Explorer(example["TEAM"], example["seed"], run=run).explore(24)
    found.check()
    assert found.baseline.result.writes
    assert found.crash_points == found.boundaries
