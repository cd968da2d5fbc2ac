import asyncio
import json
import signal
import subprocess
import sys
import time

import pytest

from moot import BlockingBoard, Board, Setting

ORDERS = '{"item": "tea"}\n{"item": "tea"}\n{"item": "茶"}\n'


@pytest.fixture(autouse=True)
def shop(moot):
    moot.copy("shop.py")


def items(moot):
    return sorted(value["item"] for value in moot.values("Parcel"))


def test_the_command_starts_as_a_module():
    command = [sys.executable, "-m", "moot", "--version"]
    assert subprocess.check_output(command, text=True).startswith("moot 0.")


def test_help_lists_the_commands_by_purpose(moot):
    said = moot("--help")
    assert said.index("Run a team") < said.index("why-not") < said.index("Keep boards")


def test_a_run_shows_progress_and_says_why_it_ended(moot):
    said = moot("run", "shop.py", "--seed")
    assert "quiescent" in said
    assert "2 activations, 2 writes, 1 round, 20 tokens" in said
    assert 'Parcel by pack  item="tea"' in moot.last.err
    assert "0 activations" in moot("run", "shop.py", "--seed", "--quiet")
    assert not moot.last.err


def test_what_a_source_prints_stays_out_of_the_json(moot):
    found = moot.json("run", "shop:make_team", "--seed", "--deps", "WRAPPING")
    assert (found["reason"], found["finished"], found["tokens"]) == ("quiescent", True, 20)
    assert "packing" in moot.last.err
    assert items(moot) == ["boxed jam", "boxed tea"]


def test_an_empty_board_says_how_to_fill_it(moot):
    assert "--input FILE" in moot("run", "shop.py:pack", "--board", "memory://")
    assert "Nothing writes Order" in moot.last.err


def test_a_rerun_posts_only_the_new_lines_of_its_input(moot):
    run = ("run", "shop.py", "--input", moot.write("in.jsonl", ORDERS), "--type", "order")
    assert moot.json(*run)["activations"] == 3
    moot.write("in.jsonl", '{"item": "jam"}\n' + ORDERS)
    assert moot.json(*run)["activations"] == 1
    assert items(moot) == ["jam", "tea", "tea", "茶"]


def test_a_limit_leaves_work_that_the_next_run_does(moot):
    said = moot("run", "shop.py", "--seed", "--activations", 1)
    assert "budget_exhausted" in said
    assert "pack, 1 left (budget)" in said
    assert "moot doctor --board case.db" in said
    assert moot.json("run", "shop.py")["activations"] == 1


@pytest.mark.parametrize(("driver", "activations"), [("eager", 2), ("rounds", 1)])
def test_the_driver_can_be_chosen(moot, driver, activations):
    assert moot.json("run", "shop.py", "--seed", "--driver", driver)["activations"] == activations


def test_the_modules_own_control_is_the_default(moot):
    moot("run", moot.copy("review_panel.py"), "--seed")
    assert [value["text"] for value in moot.values("Comment")] == [
        "Bind the name.",
        "Say what f does.",
    ]


def test_a_failure_shows_the_users_own_frames(moot):
    said = moot("run", moot.copy("held.py"), "--seed")
    assert "broken failed on 2 triggers (2 parked)" in said
    assert "job.n // 0" in said
    assert "moot/_core" not in said


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["absent.py"], "There is no file absent.py"),
        (["absent:TEAM"], "no module absent"),
        (["shop:team"], "Did you mean TEAM?"),
        (["shop:a b"], "Write MODULE:NAME"),
        (["shop:main"], "Name a list of sources"),
        (["shop:NOBODY"], "holds no sources"),
        (["shop:Order"], "@on("),
        (["shop:TWICE"], "in the team twice"),
        (["shop", "--deps", "absent"], "shop has no absent"),
        (["shop", "--mode", "fast"], "optimistic, serial"),
        (["shop", "--driver", "rounds", "--concurrency", 2], "settings of --driver eager"),
        (["shop", "--input", "absent.jsonl"], "absent.jsonl cannot be read"),
        (["shop", "--rounds", -1], "--rounds"),
    ],
)
def test_a_run_that_cannot_work_is_refused_before_a_board_is_made(moot, words, message):
    assert message in moot.refuses("run", *words)
    assert not (moot.folder / "case.db").exists()


def test_an_error_at_import_shows_the_line(moot):
    said = moot.refuses("run", moot.write("typo.py", "TEAM = [absent]\n"))
    assert "line 1" in said
    assert "NameError" in said


@pytest.mark.parametrize(
    ("source", "sent", "code"),
    [
        ("awaiting", signal.SIGINT, 130),
        ("threaded", signal.SIGINT, 130),
        ("awaiting", signal.SIGTERM, 143),
        ("awaiting", signal.SIGKILL, -9),
    ],
)
def test_an_interrupted_run_resumes_and_repeats_no_finished_work(moot, source, sent, code):
    run = ("run", f"{moot.copy('stuck.py')}:{source}", "--seed", "--concurrency", 1, "--grace", 0)
    running = moot.start(*run)
    running.expect("began 3")
    assert running.wait(sent).code == code
    assert ("The same command carries on" in running.out) == (sent != signal.SIGKILL)
    moot.write("go", "")
    assert moot(*run).startswith("began 3\nbegan 4\nbegan 5\nquiescent")
    assert [value["n"] for value in moot.values("Done")] == [1, 2, 3, 4, 5]


@pytest.mark.parametrize(("again", "done"), [(None, [1, 2, 3]), (signal.SIGINT, [1, 2])])
def test_ctrl_c_lets_work_finish_unless_it_is_pressed_again(moot, again, done):
    team = f"{moot.copy('stuck.py')}:awaiting"
    running = moot.start("run", team, "--seed", "--concurrency=1", "--grace=99", "--format=json")
    running.expect("began 3")
    running.send(signal.SIGINT)
    running.expect("Stopping.")
    if not again:
        moot.write("go", "")
    found = json.loads(running.wait(again).out)
    assert (running.code, found["reason"], found["finished"]) == (130, "stopped", False)
    assert [value["n"] for value in moot.values("Done")] == done


@pytest.mark.parametrize("which", [[], ["--all"]])
def test_a_worker_does_what_wait_was_waiting_for(moot, which):
    moot("run", "shop.py", "--seed")
    moot("post", "Order", '{"item": "rye"}')
    assert "No worker is serving" in moot("wait", "--timeout", 0.05, code=124)
    worker = moot.start("worker", "shop.py", *which, "--format", "json")
    worker.expect("packing")
    assert worker.wait(signal.SIGTERM).code == 0
    assert json.loads(worker.out)["boards"]["default"]["activations"] == 1
    assert moot.json("wait")["quiet"]
    assert items(moot) == ["jam", "rye", "tea"]


def test_a_worker_waits_for_the_successor_of_a_dropped_board(moot):
    worker, path = moot.start("worker", "shop.py"), moot.folder / "case.db"
    with BlockingBoard(path) as board:
        while not board.diagnose().sources:
            time.sleep(0.01)
    asyncio.run(Board.drop(path, "default"))
    worker.expect("Waiting for a new one")
    with BlockingBoard(path) as board:
        board.post(Setting(name="new", value=True))
        while not board.diagnose().sources:
            time.sleep(0.01)
    assert worker.wait(signal.SIGTERM).code == 0


def test_a_worker_needs_a_board_that_lasts(moot):
    assert "Use a file" in moot.refuses("worker", "shop.py", "--board", "memory://")
