import asyncio
import sqlite3
import time
from contextlib import AsyncExitStack, closing
from datetime import UTC, datetime

import pytest

from moot import BadInput, Board, Fenced, Setting, on
from moot.coordination import (
    Agent,
    Conflict,
    Message,
    Operator,
    RemoteAgents,
    Task,
    agents,
    locks,
    messages,
    paused,
    roll_call,
)
from tests.coordination.support import until


async def test_an_agent_is_seen_from_another_connection(apart):
    ada, bo = apart
    assert [agent.status for agent in agents(await bo.board.refresh())] == ["Idle", "Idle"]
    await ada.working("parsing")
    await ada.lock("file", "a")
    await bo.board.refresh()
    seen = (await roll_call(bo.board))[0]
    assert (seen.id, seen.status, seen.current_operation) == ("ada", "Working", "parsing")
    assert [lock.resource_id for lock in seen.locks] == ["a"]
    assert seen.last_heartbeat > seen.started_at
    assert not seen.stale


async def test_each_status_and_a_repeat_that_writes_nothing(trio):
    ada, *_ = trio
    for say, status in [(ada.blocked, "Blocked"), (ada.error, "Error"), (ada.working, "Working")]:
        await say("why")
        assert agents(ada.board.view())[0].status == status
    position, beat = ada.board.view().position, (await roll_call(ada.board))[0].last_heartbeat
    await ada.working("why")
    assert ada.board.view().position == position
    assert (await roll_call(ada.board))[0].last_heartbeat > beat
    await ada.idle()
    assert agents(ada.board.view())[0].current_operation == ""


async def test_leaving_frees_all_and_uncovers_no_earlier_status(board):
    async with Agent(board, "ada") as ada:
        await ada.working("one")
        await ada.working("two")
        await ada.lock("file", "a")
    assert (await roll_call(board), locks(board.view())) == ([], [])
    with pytest.raises(Fenced, match="has left"):
        await ada.post(Setting(name="late", value=1))
    async with ada:
        assert [agent.status for agent in agents(board.view())] == ["Idle"]


async def test_a_hundred_idle_agents_add_nothing_to_the_log(tmp_path):
    async with Board(tmp_path / "b.db") as board, AsyncExitStack() as stack:
        crowd = [Agent(board, f"agent-{n}", timeout=2) for n in range(100)]
        await asyncio.gather(*map(stack.enter_async_context, crowd))
        position, before = board.view().position, await roll_call(board)
        async with asyncio.timeout(60):
            for agent in before:
                while await board.last_beat(agent.presence) == agent.last_heartbeat:  # noqa: ASYNC110
                    await asyncio.sleep(0.1)
        assert len(before) == 100
        assert (await board.refresh()).position == position


async def test_a_live_namesake_is_refused(tmp_path, clock):
    async with Board(tmp_path / "b.db") as here, Board(tmp_path / "b.db") as there:  # noqa: SIM117
        async with Agent(here, "ada", timeout=2) as ada:
            await ada.lock("file", "a")
            for board in (here, there):
                with pytest.raises(Conflict, match="alive"):
                    await Agent(board, "ada").__aenter__()
            await ada.working("undisturbed")
            assert len(locks(here.view())) == 1


async def test_mistakes_in_joining(board):
    with pytest.raises(BadInput, match="id"):
        Agent(board, "two\nlines")
    with pytest.raises(BadInput, match="timeout"):
        await Agent(board, "ada", timeout=0).__aenter__()
    with pytest.raises(RuntimeError, match="async with"):
        await Agent(board, "ada").working("early")


async def test_messages_outlive_their_sender_and_filter(store_url):
    async with Board(store_url) as board:
        async with Agent(board, "ada") as ada:
            await ada.send("TaskAnnouncement", {"task": "a"})
            middle = datetime.now(UTC)
            await ada.send("progress_update", [1, "二"], to="bo")
        await Operator(board, "eve").send("SyncRequest")
        async with Board(store_url) as other:
            view = other.view()

    def kinds(**filters):
        return [message.type[0] for message in messages(view, **filters)]

    assert kinds() == ["T", "P", "S"]
    assert kinds(since=middle) == kinds(limit=2) == kinds(after=messages(view)[0].seq) == ["P", "S"]
    assert kinds(until=middle) == kinds(sender="ada", to="cy") == ["T"]
    assert [message.payload for message in messages(view, type="ProgressUpdate")] == [[1, "二"]]


async def test_malformed_messages(board):
    operator = Operator(board)
    for wrong in [("Gossip", None), ("SyncRequest", object()), ("SyncRequest", "x" * 2**21)]:
        with pytest.raises(BadInput):
            await operator.send(*wrong)
    with pytest.raises(BadInput, match="time zone"):
        messages(board.view(), since=datetime.fromisoformat("2026-01-01"))
    with pytest.raises(BadInput, match="one of"):
        messages(board.view(), type="Gossip")


async def test_a_source_wakes_on_a_message(board):
    @on(Message, where=lambda message: message.type == "ResourceRequest")
    async def grant(message: Message) -> Setting:
        return Setting(name=message.sender, value=message.payload)

    await Operator(board, "ada").send("ResourceRequest", 4)
    await board.run(grant)
    assert board.view().setting("ada", 0) == 4


async def test_a_pause_holds_back_tasks_until_it_is_lifted_once(apart):
    ada, bo = apart
    await ada.plan(Task(id="a"))
    await ada.pause("first")
    await ada.pause("deploying")
    assert await bo.claim() is None
    assert paused(bo.board.view()).reason == "deploying"
    with pytest.raises(Conflict, match="paused"):
        await bo.claim("a")
    waits = asyncio.gather(bo.unpaused(), bo.claim(wait=True))
    await Operator(ada.board).resume()
    assert (await waits)[1].id == "a"


async def test_a_remote_agent_lives_while_it_calls_and_no_longer(clock, board):
    async with RemoteAgents(board, timeout=0.2) as remote:
        await asyncio.gather(remote.join("ada", role="coder"), remote.join("ada"))
        async with remote.acting("ada") as ada:
            await ada.lock("file", "a")
            await asyncio.sleep(0.5)
            assert ada.alive
        await until(board, lambda view: not locks(view))
        assert [(agent.id, agent.stale) for agent in await roll_call(board)] == [("ada", True)]
        with pytest.raises(Fenced, match="join again"):
            await remote.acting("ada").__aenter__()
        await remote.join("ada")
        assert [agent.stale for agent in await roll_call(board)] == [False]
    assert agents(board.view()) == []


async def test_remote_agents_leave_and_are_bounded(board):
    async with RemoteAgents(board, limit=1) as remote:
        with pytest.raises(BadInput):
            await remote.join("")
        await remote.join("ada", role="coder")
        with pytest.raises(Conflict, match="at most 1"):
            await remote.join("bo")
        with pytest.raises(Conflict, match="has joined as"):
            await remote.join("ada", role="checker")
        await remote.leave("ada")
        await remote.join("bo")
        assert [agent.id for agent in await roll_call(board)] == ["bo"]


async def test_an_agent_in_a_blocking_call_stays_alive(tmp_path):
    path, beats = tmp_path / "b.db", set()
    async with Board(path) as board, Agent(board, "ada", timeout=2):
        with closing(sqlite3.connect(path)) as file:
            while len(beats) < 3:  # The loop could have had one under way, and no more.
                beats.update(file.execute("SELECT value FROM value WHERE key LIKE 'beat/%'"))
                time.sleep(0.01)  # noqa: ASYNC251
        assert [agent.id for agent in agents(await board.refresh())] == ["ada"]
