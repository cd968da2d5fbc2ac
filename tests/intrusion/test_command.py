import asyncio
import csv
import json
import os
import signal
import subprocess
import sys
from html.parser import HTMLParser

import pytest

from moot import BadInput, Board, Ruling
from moot.apps.intrusion import post_inputs, report
from moot.apps.intrusion._facts import Reading
from moot.cli._investigate import _board_options
from tests.intrusion.cases import (
    accepted,
    example_in,
    guesses,
    investigated,
    sshd,
    started,
    write,
)
from tests.intrusion.commands import as_json, investigate

HOSTILE = "=cmd|<img src=x onerror=a()>[bold red]\x1b[2J\u202e\ud800 中文"
MOOT = (sys.executable, "-m", "moot")


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def log(tmp_path):
    return write(tmp_path / "auth.log", [*guesses(), accepted()])


@pytest.fixture
def hostile(tmp_path):
    return write(tmp_path / "[red]a.jsonl", [started(f"net view {HOSTILE}", host="=ws<b>")])


def test_the_example_in_a_terminal():
    text = investigate("--example", "--board", "case.db")
    for said in ("Synthetic example", "kept_both", "87,000 rows", "needs_human", "moot retract"):
        assert said in text


def test_bad_files_and_lines_are_named_and_the_rest_is_read(log, tmp_path):
    write(log, [*guesses(), "not a log line", accepted()])
    (tmp_path / "empty.log").touch()
    (tmp_path / "photo.png").write_bytes(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256)))
    (tmp_path / "copy.log").write_bytes(log.read_bytes())
    text = investigate(".", "gone.log")
    for said in ("empty.log: empty", "gone.log: missing", "photo.png: unknown format", "1 skipped"):
        assert said in text
    assert "copy.log: same content as" in text
    assert "9 records read from 1 file, 1 record skipped, 4 files not used" in text


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ([], "--example"),
        (["gone.log"], "gone.log: missing"),
        (["auth.log", "--intel", "gone.csv"], "gone.csv: missing"),
        (["auth.log", "--rules", "gone"], "No Sigma rules at"),
        (["auth.log", "--set", "failed_logon=3"], "Try: failed_logons"),
        (["auth.log", "--set", "failed_logons=many"], "whole number"),
        (["auth.log", "--set", "related_hours=99999999999999"], "whole number"),
        (["auth.log", "--inside", "10.0.0.0/99"], "Bad inside network"),
        (["auth.log", "--zone", "Mars"], "Unknown time zone"),
        (["auth.log", "--log-formats", "gone.toml"], "gone.toml"),
        (["auth.log", "--board", "auth.log"], "not a"),
        (["auth.log", "--output", "auth.log"], "one of the inputs"),
        ([".", "--output", "auth.log"], "one of the inputs"),
        (["auth.log", "--board", "case.db", "--output", "case.db"], "the board"),
        (["auth.log", "--output", "no/such.html"], "folder that exists"),
    ],
)
def test_bad_input_says_what_to_do_and_loses_nothing(log, arguments, said):
    before = log.read_bytes()
    with pytest.raises(BadInput, match=said):
        investigate(*arguments)
    assert log.read_bytes() == before


def test_a_case_remembers_its_files_and_options(log):
    assert not as_json(log, "--board", "case.db", "--set", "Failed-Logons = 9")["evidence"]
    assert not as_json("--board", "case.db", "--zone", "+02:00")["evidence"]
    assert as_json("--board", "case.db", "--set", "failed_logons=8")["verdict"] == "external_attack"


def test_a_board_kept_among_the_logs_is_not_read(log):
    for _ in range(2):
        found = as_json(".", "--board", "case.db")
        assert [each["path"] for each in found["inputs"]] == ["auth.log"]


def test_a_page_kept_among_the_logs_is_not_taken_for_one(log):
    for _ in range(2):
        investigate(".", "--output", "report.html")
    assert [each["kind"] for each in as_json(".")["inputs"]] == ["events", "unusable"]


def test_a_log_that_has_gone_keeps_its_evidence(log, tmp_path):
    command = [*MOOT, "investigate", "--board", "case.db", "--format", "json"]
    before = as_json(log, "--board", "case.db")
    log.unlink()
    write(tmp_path / "mail.log", guesses("203.0.113.5"))
    after = json.loads(subprocess.check_output([*command, "mail.log"]))
    assert before["supports"] == after["supports"] != []
    assert "could not be searched again" in after["inputs"][0]["problem"]


def test_a_password_is_never_suggested():
    assert _board_options("postgresql://ada:secret@db/cases", "a b") == "--board URL --name 'a b'"


def test_log_text_stays_text_in_a_terminal(hostile):
    text = investigate(hostile)
    assert "[bold red]\\x1b[2J\\u202e" in text
    assert "[red]a.jsonl" in text


def test_log_text_stays_text_in_a_spreadsheet(hostile, tmp_path):
    investigate(hostile, "--output", "timeline.CSV")
    (row,) = csv.DictReader((tmp_path / "timeline.CSV").read_text("utf-8-sig").splitlines())
    assert (row["host"], row["summary"][:2], row["record"]) == ("'=ws<b>", "'=", "1")
    assert "中文" in row["summary"]


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.ids, self.links, self.text = set(), set(), set(), ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.ids |= {value for name, value in attributes if name == "id"}
        self.links |= {value for name, value in attributes if name in ("href", "src")}

    def handle_data(self, data):
        self.text += data


def test_the_page_needs_nothing_else_and_log_text_stays_text(hostile, tmp_path):
    page = Page(investigate("--example", hostile, "--format", "html"))
    assert "svg" in page.tags
    assert not page.tags & {"img", "script", "link"}
    assert page.links
    assert page.links <= {f"#{id}" for id in page.ids}
    for said in ("<img src=x onerror=a()>", "Path between hosts", "GET /admin/export"):
        assert said in page.text


def test_the_zone_and_locale_of_the_machine_change_nothing(tmp_path):
    lines = [line.replace("2025-03-11T", "Mar 11 ").replace("+00:00", "") for line in guesses()]
    write(tmp_path / "auth.log", [*lines, sshd(9, "中文")])
    foreign = os.environ | {"TZ": "Asia/Tokyo", "LC_ALL": "C", "PYTHONIOENCODING": "ascii"}
    command = [*MOOT, "investigate", "auth.log", "--format", "json"]
    assert json.loads(subprocess.check_output(command, env=foreign)) == as_json("auth.log")


STOPS_AT_A_FINDING = """
import signal, sys
from moot import Board
from moot.apps.intrusion import Finding
from moot.cli import main

run, how = Board.run, [int(sys.argv.pop(1))]

def run_and_stop(board, *team, **options):
    def look(_):
        if how and board.view().count(Finding):
            signal.raise_signal(how.pop())

    board._session.replica.listeners.append(look)
    return run(board, *team, **options)

Board.run = run_and_stop
main()
"""


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT], ids=["kill -9", "Ctrl-C"])
async def test_a_run_that_is_stopped_resumes_where_it_was(tmp_path, how):
    logs = example_in(tmp_path)
    words = ["investigate", str(logs), "--board", "case.db", "--format", "json"]
    command, stopping = [*MOOT, *words], [sys.executable, "-c", STOPS_AT_A_FINDING, f"{how:d}"]
    async with Board("case.db") as board:
        first = await asyncio.create_subprocess_exec(*stopping, *words, stderr=subprocess.PIPE)
        assert b"Traceback" not in (await first.communicate())[1]
        assert first.returncode in (-signal.SIGKILL, 130)
        stopped = await board.refresh()
        assert report(stopped)["status"] == "no_conclusion"
        found = json.loads(await asyncio.to_thread(subprocess.check_output, command))
        readings = (await board.refresh()).page(Reading, history=True)
    assert found == await investigated(logs)
    assert len(readings) == len(found["inputs"])
    assert set(readings) >= set(stopped.all(Reading)) != set()


async def test_workers_in_other_processes_share_the_case(tmp_path):
    command = [*MOOT, "worker", "moot.apps.intrusion:TEAM", "--board", "case.db"]
    async with Board("case.db") as board:
        await post_inputs(board, example=True)
        rulings = board.watch(Ruling)
        workers = [await asyncio.create_subprocess_exec(*command) for _ in range(2)]
        try:
            await anext(rulings)
            await board.quiet(timeout=120)
        finally:
            for worker in workers:
                worker.terminate()
                await worker.wait()
        found = report(board.view())
    assert found == await investigated(example=True) | {"stop_reason": None}
