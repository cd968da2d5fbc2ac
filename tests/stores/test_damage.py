"""A record that has changed in the store is never served."""

import asyncio
import json

import pytest

from moot import Board, Catalog, Fact, Store, StoreError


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
