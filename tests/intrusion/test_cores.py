"""A log that is read in pieces, on several cores, gives what it gives when read whole."""

import asyncio
import json
import subprocess
import sys

import pytest

from moot.apps.intrusion import Settings
from moot.apps.intrusion._detect import clauses
from moot.apps.intrusion._readers import PASSING, _pieces
from tests.intrusion.cases import investigated, started, sysmon, write
from tests.intrusion.sigma.support import write_rule


def evidence(found):
    return [(item["summary"], item["origin"], item["count"]) for item in found["evidence"]]


def test_pieces_and_workers_change_nothing(tmp_path, monkeypatch):
    lines = [started(f"job {'x' * 2000}{n}", n) for n in range(2500)]
    lines[3] = started("helper", 3, "w3wp", ProcessId=7)
    lines[1500] = "{broken"
    lines[2400] = started("cmd", 2400, "System32\\helper", ParentProcessId=7)
    log = write(tmp_path / "log", lines)
    assert log.stat().st_size > 2 * _pieces.PIECE
    command = [sys.executable, "-m", "moot", "investigate", log, "--format", "json"]
    cut = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    monkeypatch.setattr(_pieces, "PIECE", 1 << 30)
    whole = asyncio.run(investigated(log))
    assert evidence(cut) == evidence(whole)
    (alert,) = (item for item in cut["evidence"] if item["kind"] == "server-started-shell")
    assert (alert["origin"]["record"], "w3wp > helper" in alert["summary"]) == (2401, True)
    (read,) = cut["inputs"]
    assert (read["records"], read["skipped"]) == (2499, 1)
    assert [at for examples in read["examples"].values() for at, _ in examples] == [1501]


def opened(second, source="svchost", access="0x1000", **more):
    fields = {"UtcTime": f"2025-03-11 12:00:{second:02}.000", "SourceProcessId": second}
    images = {"SourceImage": f"C:\\t\\{source}.exe", "TargetImage": "C:\\Windows\\lsass.exe"}
    return sysmon(10, second, GrantedAccess=access, **fields, **images, **more)


async def test_a_repeat_is_counted_and_a_near_repeat_is_examined(tmp_path):
    lines = [*map(opened, range(5)), opened(5, access="0x1010"), opened(6, access="0x1010")]
    found = await investigated(write(tmp_path / "log", lines))
    assert found["inputs"][0]["records"] == 7
    assert [(item["origin"]["record"], item["count"]) for item in found["evidence"]] == [(6, 2)]


@pytest.mark.parametrize("detection", [{"SourceProcessId": 3}, ["12:00:03"]])
async def test_a_rule_can_tell_repeats_apart(tmp_path, detection):
    source = {"product": "windows", "category": "process_access"}
    write_rule(tmp_path / "rules", "third", detection, source)
    settings = Settings(rules=(str(tmp_path / "rules"),))
    found = await investigated(write(tmp_path / "log", map(opened, range(5))), settings=settings)
    assert [item["origin"]["record"] for item in found["evidence"]] == [4]


def test_no_signature_can_tell_repeats_apart():
    groups = (group for on, group in clauses._index(False).items() if on != "sysmon:1")
    tested = {name for group in groups for each in group for name, _ in each.needs + each.forbids}
    assert tested.isdisjoint({*PASSING, "message", "timestamp", "process_pid", "process_entity_id"})
