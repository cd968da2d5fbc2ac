"""A case that changes ends as it would have had it been so from the start."""

import random

import pytest

from moot import Board, Limits
from moot.apps.intrusion import TEAM, Finding, Indicator, Settings, Thresholds, post_inputs
from moot.apps.intrusion._facts import InputFile
from tests.intrusion.cases import (
    accepted,
    example_in,
    guesses,
    investigated,
    kinds,
    states,
    worked,
    write,
)


@pytest.fixture
def logs(tmp_path):
    return example_in(tmp_path)


@pytest.fixture
async def board():
    async with Board() as board:
        yield board


def held(found):
    """Hypotheses are never deleted, so an earlier state of a case can leave some with no links."""
    return found | {"hypotheses": [h for h in found["hypotheses"] if h["supports"] + h["refutes"]]}


@pytest.mark.parametrize("backwards", [False, True])
async def test_files_added_one_by_one(board, logs, backwards):
    for file in sorted(logs.iterdir(), reverse=backwards):
        found = await worked(board, file)
    assert held(found) == held(await investigated(logs))


async def test_a_log_that_has_grown(board, logs):
    await worked(board, logs)
    for name in ("portal-auth.log", "ws-044-sysmon.jsonl"):
        text = (logs / name).read_text()
        (logs / name).write_text(text + text.splitlines(keepends=True)[0])
    assert await worked(board, logs) == await investigated(logs)


async def test_a_changed_threshold(board, logs):
    before = await worked(board, logs)
    settings = Settings(thresholds=Thresholds(bulk_rows=100_000))
    after = await worked(board, settings=settings)
    assert kinds(before) - kinds(after) == {"bulk-read"}
    assert after == await investigated(logs, settings=settings)


async def test_work_that_was_cut_short_is_not_done_again(logs, tmp_path):
    whole = await investigated(logs)
    for _ in range(40):
        async with Board(tmp_path / "case.db") as board:
            await post_inputs(board, [logs])
            if (await board.run(*TEAM, limits=Limits(activations=4))).reason == "needs_human":
                assert await worked(board) == whole
                (reader,) = (one for one in board.diagnose().sources if one.name == "reader")
                assert reader.activations == len(whole["inputs"])
                return
    pytest.fail("The runs made no headway.")


async def test_a_retracted_indicator_stays_out_when_logs_are_added(board, logs):
    await worked(board, logs)
    await board.retract(board.view().all(Indicator)[0].id, reason="false positive")
    (logs / "dns.1.log").write_text((logs / "dns.log").read_text() + "\n")
    found = await worked(board, logs)
    assert len(found["inputs"]) == 7
    assert "threat-indicator" not in kinds(found)


async def test_a_retracted_finding_stays_out_when_the_file_is_searched_again(board, logs):
    await worked(board, logs)
    (finding,) = board.view().find(Finding, kind="logon-from-suspect")
    await board.retract(finding.id, reason="the nightly deployment")
    found = await worked(board, write(logs / "gate.log", guesses()))
    assert "logon-from-suspect" not in kinds(found)
    assert found["stop_reason"] == "needs_human"


async def test_a_success_in_the_next_file_revives_a_refuted_hypothesis(board, tmp_path):
    before = await worked(board, write(tmp_path / "auth.log.1", guesses()))
    after = await worked(board, write(tmp_path / "auth.log", [accepted()]))
    assert (states(before)["guessed_password"], before["confidence"]) == ("refuted", "speculative")
    assert (states(after)["guessed_password"], after["confidence"]) == ("supported", "probable")


async def test_a_decision_outlasts_a_file_that_changes_nothing(board, logs):
    await worked(board, logs)
    await board.decide("origin", "external_attack", by="analyst")
    found = await worked(board, write(logs / "gate.log", guesses()))
    assert (found["verdict"], found["resolution"]) == ("external_attack", "decided")


async def test_a_count_over_several_files_follows_them(board, tmp_path):
    for name, part in (("a", slice(3)), ("b", slice(3, 6)), ("c", slice(6, 8)), ("b", slice(3, 4))):
        write(tmp_path / name, guesses()[part])
        found = await worked(board, tmp_path)
        assert held(found) == held(await investigated(tmp_path))
    assert [item["count"] for item in found["evidence"]] == [6]


@pytest.mark.parametrize("seed", range(4))
async def test_any_corrections_end_as_a_fresh_run_would(board, logs, seed):
    """Files are withdrawn, cut short and given again, and the allow-list changes."""
    rng, files, settings = random.Random(seed), sorted(logs.iterdir()), Settings()
    given = set(files)
    await worked(board, *files)
    for _ in range(4):
        file, change = rng.choice(files), rng.choice(["withdraw", "withdraw", "cut", "allow"])
        if change == "allow":
            settings = Settings(allow=() if settings.allow else ("address:10.0.0.0/8",))
        elif change == "withdraw" and file in given:
            (entry,) = board.view().find(InputFile, location=str(file))
            await board.retract(entry.id, reason="of another case")
            given.remove(file)
        else:
            write(file, file.read_text().splitlines()[:-1])
            given.add(file)
        found = await worked(board, *sorted(given), settings=settings)
        assert held(found) == held(await investigated(*sorted(given), settings=settings))
