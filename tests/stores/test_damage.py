"""A record that has changed in the store is never served."""

import asyncio
import json
import sqlite3
from contextlib import closing

import pytest

from moot import Board, Catalog, Fact, Question, Store, StoreError


class Order(Fact):
    n: int


async def records(store, board="default"):
    return [data for _, data in await store.read(board, 0, 1000)]


async def holding(rows):
    store = Store.at("memory://")
    for position, data in enumerate(rows, 1):
        await store.append("default", position, data)
    return store


async def orders(*numbers):
    store = Store.at("memory://")
    async with Board(store) as board:
        for n in numbers:
            await board.post(Order(n=n))
    return await records(store)


async def test_a_change_to_any_byte_is_noticed():
    first, second = await orders(1, 400)
    for at in range(len(second)):
        for flip in (1, 3, 0x20):
            changed = second[:at] + bytes([second[at] ^ flip]) + second[at + 1 :]
            with pytest.raises(StoreError, match=r"Record 2 .* is damaged"):
                await Board(await holding([first, changed])).__aenter__()


async def test_records_with_and_without_a_checksum_share_a_log():
    first, second, third = await orders(1, 2, 3)
    old = json.loads(second) | {"format": 1}
    del old["crc"]
    async with Board(await holding([first, json.dumps(old).encode(), third])) as board:
        assert [entry.value.n for entry in board.view().all(Order)] == [1, 2, 3]


async def test_the_error_says_how_to_rescue_what_precedes_the_damage():
    source = Store.at("memory://")
    async with Board(source) as board:
        await asyncio.gather(*(board.post(Order(n=n)) for n in range(3)))  # One record.
        await board.post(Order(n=3))
        await board.post(Order(n=4))
    rows = await records(source)
    for damaged in (rows[1][:20], rows[2]):
        store = await holding([rows[0], damaged, rows[2]])
        with pytest.raises(StoreError, match=r"moot fork NEW --at 3$"):
            await Board(store).__aenter__()
        async with Catalog(store) as catalog:
            with pytest.raises(StoreError, match=r"--at 3$"):
                await catalog.fork("default", "saved")
            assert await catalog.fork("default", "saved", at=3) == 3
        async with Board(store, "saved") as saved:
            assert [entry.value.n for entry in saved.view().all(Order)] == [0, 1, 2]


def edit(path, statement):
    with closing(sqlite3.connect(path)) as file, file:
        assert file.execute(statement).rowcount == 1


@pytest.mark.parametrize("cell", ["replace(record, ':400', ':900')", "7", "CAST(x'ff' AS TEXT)"])
async def test_a_record_that_is_no_longer_bytes_is_damaged_like_any_other(tmp_path, cell):
    async with Board(path := tmp_path / "b.db") as board:
        for n in (1, 400):
            await board.post(Order(n=n))
    edit(path, f"UPDATE log SET record = {cell} WHERE position = 2")
    with pytest.raises(StoreError, match=r"Record 2 .* is damaged .* --at 1$"):
        await Board(path).__aenter__()


async def test_a_changed_summary_is_rebuilt_and_not_shown(tmp_path):
    async with Board(path := tmp_path / "b.db") as board:
        await board.post(Question(text="Pay 400?", options=["yes", "no"]))
    edit(path, "UPDATE value SET value = replace(value, 'Pay 400', 'Pay 900')")
    async with Catalog(path) as catalog:
        assert [one.question.text for one in (await catalog.questions()).items] == ["Pay 400?"]
