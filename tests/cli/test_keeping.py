import os
import pty

import pytest


@pytest.fixture(autouse=True)
def board(after):
    after("shop.py")


def test_a_fork_is_listed_and_can_be_dropped(moot):
    assert "moot show --board case.db --name early" in moot("fork", "early", "--at", 1)
    assert "already has a history" in moot.refuses("fork", "early")
    assert moot("boards") == "default\nearly\n"
    assert "quiescent" in moot("boards", "--long")
    listed = moot.json("boards", "--long")
    assert [(one["name"], one["entries"]) for one in listed] == [("default", 4), ("early", 2)]
    assert "--yes" in moot.refuses("drop", "early")
    assert moot.json("drop", "early", "--yes") == {"dropped": "early"}
    assert "no board called 'early'" in moot.refuses("drop", "early", "--yes")
    assert moot.json("boards") == [{"name": "default"}]


def test_a_fork_can_go_to_another_store(moot):
    assert moot.json("fork", "default", "--to", "other.db")["position"] == len(moot.json("log"))
    assert moot.json("show", "--board", "other.db") == moot.json("show")


@pytest.mark.parametrize(("typed", "code", "left"), [(b"n\n", 1, 1), (b"y\n", 0, 0)])
def test_at_a_terminal_drop_asks_first(moot, typed, code, left):
    keyboard, terminal = pty.openpty()
    try:
        os.write(keyboard, typed)
        moot("drop", "default", stdin=os.ttyname(terminal), code=code)
    finally:
        os.close(keyboard)
        os.close(terminal)
    assert len(moot.json("boards")) == left


def test_export_then_import_keeps_the_history(moot):
    position = moot.json("export", "case.jsonl")["position"]
    assert f"Imported {position} commits" in moot("import", "case.jsonl", "--board", "copy.db")
    assert moot.json("log", "--board", "copy.db") == moot.json("log")
    assert "already has a history" in moot.refuses("import", "case.jsonl")
    assert moot.json("import", "case.jsonl", "--name", "again")["entries"] == 4


def test_an_export_overwrites_only_when_told_and_never_another_file(moot):
    notes = moot.write("notes.txt", "mine")
    assert "--force" in moot.refuses("export", notes)
    for other in (notes, "case.db", "."):
        assert "not an export" in moot.refuses("export", other, "--force")
    assert notes.read_text() == "mine"
    assert "absent" in moot.refuses("export", "absent/case.jsonl")
    moot("export", "case.jsonl")
    assert "Wrote" in moot("export", "case.jsonl", "--force")


def test_an_import_that_is_cut_off_is_refused_with_the_line(moot):
    moot("export", "case.jsonl")
    lines = (moot.folder / "case.jsonl").read_bytes().splitlines(keepends=True)
    cut = moot.write("cut.jsonl", b"".join(lines[:3])[:-9])
    assert "Line 3" in moot.refuses("import", cut, "--board", "copy.db")
    assert not (moot.folder / "copy.db").exists()


def test_what_is_archived_and_compacted_still_explains(moot):
    parcel = moot.json("show", "Parcel")[0]["id"]
    log = moot.json("log")
    assert "Archived 3 entries" in moot("archive", "--keep", 1)
    assert moot.json("archive")["archived"] == 1
    assert "The history is whole" in moot("compact")
    assert moot.json("show") == []
    assert "Order by user" in moot("why", parcel[:6])
    assert moot.json("log")[: len(log)] == log
    assert moot.json("compact")["position"] >= len(log)


def test_boards_and_their_questions_are_filtered_and_paged(moot):
    for name in ("case-1", "case-2"):
        moot("fork", name)
        moot("post", "Question", '{"text": "Go on?"}', "--name", name, "--team", "json")
    assert moot("boards", "--has-questions") == moot("boards", "--name", "c*") == "case-1\ncase-2\n"
    for command, key in ((["boards", "--name", "c*"], "name"), (["questions", "--all"], "board")):
        assert [one[key] for one in moot.json(*command, "-n", 1)] == ["case-1"]
        cursor = moot.last.err.split()[-1]
        assert [one[key] for one in moot.json(*command, "--after", cursor)] == ["case-2"]
    assert "Go on?" in moot("questions", "--all", "--name", "*-2")
    assert moot("questions", "--all", "--name", "default") == "No question is open.\n"
