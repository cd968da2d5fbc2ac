import asyncio
import json
import socket
from contextlib import suppress

import httpx
import pytest
import uvicorn

from moot import Board, Fact, on
from moot.coordination import Agent
from moot.server import Server
from tests.server.serving import B, bearer, events, evidence
from tests.servers import HOST

CHANGES = f"{B}/changes"


class Tick(Fact):
    number: int
    padding: str = ""


@pytest.fixture
async def client(url, tokens):
    """A reader of a server on a socket, in this process so that its limits can be changed."""
    config = uvicorn.Config(Server(url, tokens), log_level="error", timeout_graceful_shutdown=1)
    server = uvicorn.Server(config)
    with socket.create_server((HOST, 0)) as listener:
        address = f"http://{HOST}:{listener.getsockname()[1]}"
        running = asyncio.create_task(server.serve([listener]))
        async with httpx.AsyncClient(base_url=address, headers=bearer("ada"), timeout=60) as one:
            yield one
        server.should_exit = True
        await running


async def first(client, count, **options):
    async with client.stream("GET", CHANGES, **options) as response:
        stream = events(response)
        assert (await anext(stream))["event"] == "open"
        return [await anext(stream) for _ in range(count)]


async def test_a_stream_resumes_from_any_event_even_within_a_commit(client, board):
    receipts = await board.post_many(Tick(number=n) for n in range(3))
    await board.retract(receipts[0].id)
    await client.post(f"{B}/entries", json=evidence("x"))
    whole = await first(client, 5, params={"after": 0})
    kinds = [json.loads(event["data"])["kind"] for event in whole]
    assert kinds == ["posted", "posted", "posted", "withdrawn", "posted"]
    for index, event in enumerate(whole[:-1]):
        rest = await first(client, 4 - index, headers={"last-event-id": event["id"]})
        assert rest == whole[index + 1 :]
    assert await first(client, 1, params={"after": 0, "type": "Evidence"}) == whole[-1:]
    assert (await client.get(CHANGES, headers={"last-event-id": "99"})).status_code == 409


async def test_a_reader_that_takes_nothing_is_dropped_and_can_resume(
    client, board, monkeypatch, caplog
):
    monkeypatch.setattr("moot.server._limits.SEND_SECONDS", 0.2)
    await board.post_many(Tick(number=n, padding="x" * 500_000) for n in range(40))
    numbers, last = [], "0"
    async with client.stream("GET", CHANGES, params={"after": 0}) as response:
        while "was dropped" not in caplog.text:  # noqa: ASYNC110
            await asyncio.sleep(0.05)
        with suppress(httpx.TransportError):
            async for event in events(response):
                numbers += [last := event["id"]] * (event["event"] == "change")
    assert len(numbers) < 40
    assert "moot_streams 0.0" in (await client.get("/metrics")).text
    monkeypatch.undo()
    (following,) = await first(client, 1, headers={"last-event-id": last})
    assert json.loads(following["data"])["entry"]["value"]["number"] == len(numbers)


async def test_a_claim_whose_caller_hung_up_takes_no_task(client, monkeypatch):
    claim, waiting = Agent.claim, asyncio.Event()

    async def noted(*arguments, **options):
        waiting.set()
        return await claim(*arguments, **options)

    monkeypatch.setattr(Agent, "claim", noted)
    await client.put(f"{B}/agent", json={})
    calling = asyncio.create_task(client.post(f"{B}/tasks/claim", json={"wait": 30}))
    await waiting.wait()
    calling.cancel()
    while 'route="claim_task"' not in (await client.get("/metrics")).text:  # noqa: ASYNC110
        await asyncio.sleep(0.02)
    assert 'route="claim_task",status="408"' in (await client.get("/metrics")).text


async def test_200_readers_miss_nothing_across_a_crash_and_a_restart(serving):
    total, read = 90, [[] for _ in range(200)]
    progress = asyncio.Condition()

    async def follow(client, numbers):
        last = "0"
        while len(numbers) < total:
            with suppress(httpx.TransportError):
                async with client.stream("GET", CHANGES, headers={"last-event-id": last}) as stream:
                    async for event in events(stream):
                        last = event["id"]
                        if event["event"] == "change":
                            numbers.append(json.loads(event["data"])["entry"]["value"]["number"])
                            async with progress:
                                progress.notify()
                        if len(numbers) == total:
                            return
            await restarted.wait()

    async def write(board, start):
        for number in range(start, start + 15, 3):
            await board.post_many(Tick(number=number + n) for n in range(3))

    restarted = asyncio.Event()
    async with Board(serving.board) as board, serving.client("rita") as client:
        readers = asyncio.gather(*(follow(client, numbers) for numbers in read))
        for start, crash in ((0, True), (45, False)):
            await write(board, start)
            async with progress:
                await progress.wait_for(lambda s=start: all(len(one) > s for one in read))
            restarted.clear()
            await asyncio.gather(
                write(board, start + 15), asyncio.to_thread(serving.stop, crash=crash)
            )
            await write(board, start + 30)
            await asyncio.to_thread(serving.start)
            restarted.set()
        await readers
    assert read == [list(range(total))] * 200


async def test_a_stream_may_ask_for_messages_before_the_first_is_sent(client):
    async with client.stream("GET", CHANGES, params={"type": "Message"}) as response:
        stream = events(response)
        assert (await anext(stream))["event"] == "open"
        await client.post(f"{B}/entries", json=evidence("x"))
        await client.post(f"{B}/messages", json={"type": "SyncRequest", "payload": "hello"})
        assert json.loads((await anext(stream))["data"])["entry"]["value"]["payload"] == "hello"


async def test_what_a_worker_emits_is_streamed(client, board):
    heard = asyncio.Event()

    @on(Tick)
    async def talker(tick: Tick, turn) -> None:
        turn.emit("a token")
        await heard.wait()

    tick = await board.post(Tick(number=1))
    running = asyncio.create_task(board.run(talker))
    (event,) = await first(client, 1)
    heard.set()
    await running
    shown = {"source": "talker", "value": "a token", "trigger": tick.id, "attempt": 1}
    assert (event["event"], json.loads(event["data"])) == ("progress", shown)
