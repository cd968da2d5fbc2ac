"""The responder narrows a case, and takes its timeline elsewhere."""

import csv
import io
from datetime import datetime

import pytest

from moot import BadInput
from tests.intrusion.cases import STRANGER, accepted, guesses, kinds, started, write
from tests.intrusion.commands import as_json, investigate

SHADOWS = "vssadmin delete shadows /all"


@pytest.fixture
def logs(tmp_path):
    (tmp_path / "logs").mkdir()
    write(tmp_path / "logs/auth", [*guesses(), accepted()])
    write(tmp_path / "logs/sysmon", [started(SHADOWS, 1800, host="ws1.corp.example")])
    return tmp_path / "logs"


def hosts(found):
    return {item["host"] for item in found["evidence"] if item["alert"]}


@pytest.mark.parametrize(
    ("options", "left", "excluded"),
    [
        (["--since", "2025-03-11 12:15"], {"ws1"}, 9),
        (["--until", "2025-03-11T13:15+01:00"], {"gate"}, 1),
        (["--since", "2025-03-11", "--until", "2025-03-11"], {"gate", "ws1"}, 0),
        (["--host", "WS1"], {"ws1"}, 9),
        (["--host", "ws1.other.example"], set(), 10),
    ],
)
def test_a_window_and_hosts(logs, options, left, excluded):
    found = as_json(logs, *options)
    assert (hosts(found), sum(each["excluded"] for each in found["inputs"])) == (left, excluded)
    assert found["headline"] != "No sign of an attack"


def test_a_minimum_level_hides_findings_and_changes_no_verdict(logs):
    whole, found = as_json(logs), as_json(logs, "--min-level", "critical")
    assert (found["verdict"], found["headline"]) == (whole["verdict"], whole["headline"])
    assert len(found["chain"]) < len(whole["chain"])


@pytest.mark.parametrize(
    ("entry", "left"),
    [
        (STRANGER, "ws1"),
        ("198.51.100.0/24", "ws1"),
        ("account:EVE", "gate"),
        ("rule:recovery-destroyed", "gate"),
    ],
)
def test_the_allow_list_is_kept_with_the_case(logs, tmp_path, entry, left):
    board = ("--board", tmp_path / "case.db")
    before = as_json(logs, *board)
    investigate(*board, "--allow", entry)
    found = as_json(*board)
    assert (hosts(found), "allowed" in kinds(found)) == ({left}, True)
    assert found["evidence"] == as_json(logs, "--allow", entry)["evidence"]
    assert as_json(*board, "--disallow", entry)["evidence"] == before["evidence"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--since", "03/04/2025"], "not a time"),
        (["--since", "2025-03-12", "--until", "2025-03-11"], "before it starts"),
        (["--allow", "ada"], "account:NAME"),
        (["--disallow", STRANGER], "not on the allow-list"),
    ],
)
def test_bad_controls_are_refused(logs, options, cause):
    with pytest.raises(BadInput, match=cause):
        investigate(logs, *options)


def test_the_timeline_has_what_timesketch_requires(logs):
    rows = [*csv.DictReader(io.StringIO(investigate(logs, "--format", "csv")))]
    times = [datetime.fromisoformat(row["datetime"]) for row in rows]
    assert times == sorted(times)
    assert rows[0]["datetime"] == "2025-03-11T12:00:00+00:00"
    assert all(row["message"] and row["timestamp_desc"] for row in rows)
