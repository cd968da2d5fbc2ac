import asyncio
import json
import re
import tempfile
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from moot import BadInput, Board, Fact, Question, questions
from moot.testing import VirtualClock
from tests.history.support import (
    Level,
    Reading,
    Tag,
    alarm,
    conclude,
    page,
    readings,
    tag,
    whole,
)

TEAM = (alarm, page, tag)


async def post(board, n, text):
    await board.post(Reading(n=n, note=text))


async def merge(board, n, text):
    await board.post(Tag(n=n % 3), author=f"finder {n % 2}")


async def replace(board, n, text):
    live = board.view().get(Level, "ab"[n % 2])
    await board.post(Level(tank="ab"[n % 2], litres=n), replaces=live and live.id)


async def run(board, n, text):
    await board.run(*TEAM[n % 3 :])


async def retract(board, n, text):
    if entries := board.view().all(Fact):
        await board.retract(entries[n % len(entries)].id, text)


async def restore(board, n, text):
    fallen = [e for e in board.view().page(Fact, history=True) if e.status == "rejected"]
    with suppress(BadInput):  # What the runtime wrote cannot be restored.
        await asyncio.gather(*(board.restore(entry.id) for entry in fallen[:1]))


async def rollback(board, n, text):
    if position := board.view().position:
        await board.rollback(position=n % position + 1)


async def argue(board, n, text):
    with suppress(ValueError):  # Its evidence may have been retracted.
        await conclude(board, "xy"[n % 2], n % 5)


async def ask(board, n, text):
    await board.post(Question(text=f"{text}?"), because=[e.id for e in board.view().all(Tag)[:1]])


async def answer(board, n, text):
    for question in questions(board.view())[:1]:
        await board.answer(question.id, (*question.options, "free text")[0], by="ada")


async def archive(board, n, text):
    await (board.archive(n % 4) if n % 2 else board.compact())


DEEDS = [post, post, merge, replace, run, run, retract, restore, rollback, argue, ask, answer]
STEPS = st.tuples(st.sampled_from([*DEEDS, archive]), st.integers(0, 30), st.text(max_size=8))


async def round_trip(steps, folder):
    with VirtualClock() as clock:
        async with Board(clock=clock) as board, Board(clock=clock) as copy:
            for deed, n, text in steps:
                clock.advance(n)
                await deed(board, n, text)
            await board.export(folder / "one.jsonl")
            await copy.load(folder / "one.jsonl")
            await copy.export(folder / "two.jsonl")
            assert (folder / "one.jsonl").read_bytes() == (folder / "two.jsonl").read_bytes()
            assert await whole(copy) == await whole(board)
            for one in (board, copy):
                await one.run(*TEAM)
            assert set(copy.view().all(Fact)) == set(board.view().all(Fact))


@settings(max_examples=60)
@given(st.lists(STEPS, min_size=8, max_size=25))
def test_export_then_import_gives_an_equal_board_with_its_history(steps):
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(round_trip(steps, Path(folder)))


@pytest.fixture
async def export(board, tmp_path):
    await board.post_many([*readings(2), Reading(n=3, note="合同\0\u2028\n\x85")])
    await board.run(alarm)
    await board.export(tmp_path / "export.jsonl")
    return tmp_path / "export.jsonl"


async def test_an_export_is_json_lines_and_loads_into_any_store(store_url, tmp_path):
    async with Board() as board:
        await board.post_many([*readings(2), Reading(n=3, note=bytes(400_000).hex())])
        await board.run(alarm)
        await board.export(tmp_path / "out.jsonl")
        expected = await whole(board)
    lines = (tmp_path / "out.jsonl").read_bytes().splitlines()
    assert all(isinstance(json.loads(line), dict) for line in lines)
    async with Board(store_url) as copy:
        await copy.load(tmp_path / "out.jsonl")
    async with Board(store_url) as copy:
        assert await whole(copy) == expected


async def refusal(export, data):
    export.write_bytes(data)
    async with Board() as empty:
        with pytest.raises(BadInput) as refused:
            await empty.load(export)
        assert (await empty.refresh()).position == 0
    return str(refused.value)


async def test_an_import_cut_off_anywhere_is_refused_whole_with_the_line(export):
    data = export.read_bytes()
    ends = [match.end() for match in re.finditer(b"\n", data)][:-1]
    inside_a_character = data.index("合".encode()) + 1
    for end in (*ends, *range(1, len(data) - 1, 97), inside_a_character):
        line = len(data[:end].splitlines())
        assert re.search(rf"[Ll]ine {line}\b", await refusal(export, data[:end]))


async def test_an_import_reordered_or_with_a_line_lost_or_doubled_is_refused(export):
    one, two, three, four, *rest = export.read_bytes().splitlines(keepends=True)
    for lines in ([four, three], [four], [two, three, four]):
        assert "Line 3" in await refusal(export, b"".join([one, two, *lines, *rest]))


async def test_an_import_from_a_newer_format_is_refused(export):
    data = export.read_bytes().replace(b'"format":2', b'"format":3,"novelty":true', 1)
    assert re.search("Line 1.*Upgrade Moot", await refusal(export, data))


async def test_an_edited_value_is_refused(export):
    assert "edited" in await refusal(export, export.read_bytes().replace(b'"n":3', b'"n":4'))


@pytest.mark.parametrize("data", [b"", b"a,b\n1,2\n", b"[]\n", b"\x89PNG\r\n", b"[" * 100_000])
async def test_another_kind_of_file_is_refused(export, data):
    assert "Nothing was imported" in await refusal(export, data)


@pytest.mark.parametrize(
    "resave",
    [
        lambda data: data.replace(b"\n", b"\r\n"),
        lambda data: b"\xef\xbb\xbf" + data,
        lambda data: data.replace(b"\n", b"\n\n"),
        lambda data: data.rstrip(),
    ],
    ids=["crlf", "bom", "blank lines", "no last newline"],
)
async def test_an_export_that_an_editor_saved_again_loads(board, export, resave):
    export.write_bytes(resave(export.read_bytes()))
    async with Board() as copy:
        await copy.load(export)
        assert await whole(copy) == await whole(board)


async def test_an_import_never_overwrites_and_paths_must_exist(board, export):
    before = await whole(board)
    with pytest.raises(BadInput, match="already has a history"):
        await board.load(export)
    with pytest.raises(BadInput, match="cannot be read"):
        await board.load(export.with_name("absent"))
    with pytest.raises(BadInput, match="cannot be written"):
        await board.export(export.parent / "absent" / "out.jsonl")
    assert await whole(board) == before


async def test_an_export_does_not_overwrite_the_boards_own_file(path):
    async with Board(path) as board:
        await board.post(Reading(n=1))
        with pytest.raises(BadInput):
            await board.export(path)
    async with Board(path) as board:
        assert board.view().count(Reading) == 1
