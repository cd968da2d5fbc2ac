"""SQLite files that are private, read-only, deleted or replaced, and URLs that are not files."""

import asyncio
import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import pytest

from moot import BadInput, BlockingBoard, Board, BoardGone, Fact, Store

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX files")

READER = """
import asyncio, os, sys, moot, moot._core.stores.sqlite

async def main():
    async with moot.Board(sys.argv[1]) as board, moot.Catalog(sys.argv[1]) as catalog:
        print(board.view().count(moot.Fact), (await catalog.boards()).items[0].entries)
        try:
            await board.post(fact)
        except moot.StoreError as error:
            print(error)

fact = moot.Setting(name="a", value=1)  # Its imports may be closed to another user.
if os.geteuid() == 0:
    os.setuid(65534)
asyncio.run(main())
"""


class Note(Fact):
    text: str


async def write(path, *texts):
    async with Board(path) as board:
        for text in texts:
            await board.post(Note(text=text))


async def read(path):
    async with Board(path, create=False) as board:
        return [entry.value.text for entry in board.view().all(Note)]


async def test_a_board_and_its_export_are_for_their_owner_alone(tmp_path):
    async with Board(store := Store.at(tmp_path / "b.db")) as board:
        await board.post(Note(text="secret"))
        await board.export(tmp_path / "b.jsonl")
        assert [file.stat().st_mode & 0o777 for file in tmp_path.iterdir()] == [0o600] * 4
        assert store._file.writer.execute("PRAGMA fullfsync").fetchone() == (1,)


@pytest.mark.parametrize(
    "copied", [["b.db"], ["b.db", "b.db-wal"], ["b.db", "b.db-wal", "b.db-shm"]]
)
def test_a_board_in_a_read_only_folder_can_be_read(tmp_path, copied):
    with tempfile.TemporaryDirectory() as name, BlockingBoard(tmp_path / "b.db") as board:
        board.post_many([Note(text="one"), Note(text="two")])
        if len(copied) == 1:
            board.close()
        for file in copied:
            Path(shutil.copy(tmp_path / file, name)).chmod(0o444)
        Path(name).chmod(0o555)
        command = [sys.executable, "-c", READER, f"{name}/b.db"]
        done = subprocess.run(command, capture_output=True, text=True)
        Path(name).chmod(0o700)
    assert done.stdout.startswith("2 2\n"), done.stderr
    assert "read-only" in done.stdout


@pytest.mark.parametrize(
    "url",
    [
        "sqlite:///b.db?timeout=30",
        "b.db?mode=ro",
        "sqlite:///b.db?&a%20b=1",
        "file:b.db",
        "sqlite:///host=db password=hunter2",
        "'password=hunter2 host=db'",
        "Server=db;Uid=app;Pwd=hunter2",
        "app:hunter2@db:5432/moot",
        "host=db password=hunter2",
        "dbname = moot password=a://hunter2",
        Path("host=db password=hunter2"),
        Path("postgresql://app:hunter2@db/moot"),
    ],
)
def test_options_and_passwords_never_become_a_file_name(url, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(BadInput) as refusal:
        Board(url)
    assert "hunter2" not in str(refusal.value)


async def test_a_file_that_has_such_a_name_already_still_opens(tmp_path):
    await write(tmp_path / "b.db?timeout=30", "kept")
    assert await read(f"sqlite:///{tmp_path}/b.db?timeout=30") == ["kept"]


@pytest.mark.parametrize("fate", ["deleted", "replaced", "renamed"])
async def test_no_write_is_acknowledged_into_a_file_that_has_lost_its_name(tmp_path, fate):
    path, other = tmp_path / "b.db", tmp_path / "other.db"
    await write(other, "new")
    async with Board(path) as board:
        await board.post(Note(text="old"))
        if fate == "deleted":
            path.unlink()
        else:
            os.replace(*((other, path) if fate == "replaced" else (path, other)))  # noqa: PTH105
        with pytest.raises(BoardGone):
            await board.post(Note(text="lost"))
        await write(path, "later")
    assert await read(path) == (["new", "later"] if fate == "replaced" else ["later"])
    if fate == "renamed":
        assert await read(other) == ["old"]


async def test_a_file_from_before_the_index_gains_one(tmp_path):
    await write(path := tmp_path / "b.db", "old")
    with closing(sqlite3.connect(path)) as file:
        file.executescript("DROP TRIGGER clear_label; DROP TABLE board; DROP TABLE wakeup")
    await (store := Store.at(path)).open()
    assert [row.board for row in await store.summaries("", 5, label="")] == ["default"]
    await store.close()


def test_a_blocking_board_on_windows_gets_a_loop_that_psycopg_accepts(postgres_url, monkeypatch):
    monkeypatch.setattr(asyncio, "new_event_loop", lambda: pytest.fail("the default loop"))
    monkeypatch.setattr("moot._sync.portal.sys", type("sys", (), {"platform": "win32"}))
    with BlockingBoard(postgres_url) as board:
        assert board.refresh().position == 0


@pytest.mark.parametrize("command", ["investigate", "review"])
def test_a_report_is_for_its_owner_alone(command, tmp_path):
    (tmp_path / "investigate.txt").write_text(
        "2026-01-05T09:00:00Z web sshd[7]: Accepted password for ada from 192.0.2.1 port 22 ssh2\n"
    )
    (tmp_path / "review.txt").write_text("1. Payment. The Buyer shall pay within 30 days.\n")
    words = [sys.executable, "-m", "moot", command, f"{command}.txt", "--output", "report.json"]
    subprocess.run(words, cwd=tmp_path, umask=0o022, capture_output=True)
    assert (tmp_path / "report.json").stat().st_mode & 0o777 == 0o600
