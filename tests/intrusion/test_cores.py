"""A log that is read in pieces, on several cores, gives what it gives when read whole."""

import asyncio
import json
import subprocess
import sys

from moot.apps.intrusion._readers import _pieces
from tests.intrusion.cases import investigated, started, write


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
