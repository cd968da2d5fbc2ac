import asyncio

import pytest

from moot.coordination import Agent, LockConflict, LockRequest, agents, lock_requests, locks
from tests.server.serving import B

FILE = {"resource_type": "file", "resource_id": "src/a.py"}
PLAN = [{"id": "a/1"}, {"id": "b", "depends_on": ["a/1"]}, {"id": "c", "depends_on": ["b"]}]


async def joined(client, **body):
    assert (await client.put(f"{B}/agent", json=body)).status_code == 204
    return client


async def until(board, condition):
    feed = board.watch()
    while not condition(await board.refresh()):
        await anext(feed)


async def test_a_lock_holds_against_http_and_python_and_passes_to_a_waiter(call, board):
    ada, bob = await joined(call("ada")), await joined(call("bob"))
    held = (await ada.post(f"{B}/locks", json=FILE)).json()
    assert (await ada.post(f"{B}/locks", json=FILE)).json() == held
    refused = (await bob.post(f"{B}/locks", json=FILE)).json()
    assert (refused["status"], refused["code"], refused["holder"]) == (409, "locked", "ada")
    assert (await bob.delete(f"{B}/locks/{held['entry']}")).json()["code"] == "not_holder"
    async with Agent(board, "local") as local:
        with pytest.raises(LockConflict):
            await local.lock(**FILE)

    waiting = asyncio.create_task(bob.post(f"{B}/locks", json=FILE | {"wait": 30}))
    await until(board, lock_requests)
    listed = (await ada.get(f"{B}/agents")).json()["items"]
    assert [(one["id"], one["status"]) for one in listed] == [("ada", "Idle"), ("bob", "Blocked")]
    assert (await ada.delete(f"{B}/locks/{held['entry']}")).status_code == 204
    assert (await waiting).json()["fence"] > held["fence"]


async def test_a_human_breaks_a_lock_and_its_holder_hears_of_it(call):
    ada = await joined(call("ada"))
    path = f"{B}/locks/{(await ada.post(f'{B}/locks', json=FILE)).json()['entry']}"
    assert (await call("hana").delete(path)).status_code == 204
    assert (await ada.get(f"{B}/locks")).json()["items"] == []
    assert (await ada.delete(path)).json()["code"] == "fenced"


async def test_a_waiter_that_hangs_up_leaves_the_queue(call, board):
    ada, bob = await joined(call("ada")), await joined(call("bob"))
    await ada.post(f"{B}/locks", json=FILE)
    waiting = asyncio.create_task(bob.post(f"{B}/locks", json=FILE | {"wait": 30}))
    await until(board, lock_requests)
    waiting.cancel()
    await asyncio.wait([waiting])
    assert not (await board.refresh()).count(LockRequest)


async def test_a_silent_agent_loses_its_lock(clock, call, board):
    ada = await joined(call("ada"))
    assert (await ada.post(f"{B}/locks", json=FILE)).status_code == 201
    await until(board, lambda view: not locks(view))
    assert (await ada.post(f"{B}/locks", json=FILE)).json()["code"] == "fenced"
    assert [one["stale"] for one in (await ada.get(f"{B}/agents")).json()["items"]] == [True]


@pytest.mark.parametrize("status", ["Working", "Blocked", "Error"])
async def test_an_agent_says_what_it_does_and_leaves(call, board, status):
    ada = await joined(call("ada"), role="coder", status=status, current_operation="a.py")
    await joined(ada)
    (info,) = agents(await board.refresh())
    assert (info.role, info.status, info.current_operation) == ("coder", status, "a.py")
    await ada.delete(f"{B}/agent")
    assert agents(await board.refresh()) == []


async def test_two_agents_work_through_a_plan(call):
    ada, bob = await joined(call("ada")), await joined(call("bob"))
    assert (await ada.post(f"{B}/tasks", json={"tasks": PLAN})).json() == ["a/1", "b", "c"]
    assert (await ada.post(f"{B}/tasks/claim", json={})).json()["id"] == "a/1"
    assert (await bob.post(f"{B}/tasks/claim", json={})).json() is None
    detail = (await bob.get(f"{B}/task", params={"id": "b"})).json()
    assert (detail["why"]["waiting_for"], detail["impact"]) == (["a/1"], ["c"])
    assert (await bob.post(f"{B}/tasks/end", json={"task": "a/1"})).json()["code"] == "not_holder"

    waiting = asyncio.create_task(bob.post(f"{B}/tasks/claim", json={"wait": 30}))
    await ada.post(f"{B}/tasks/end", json={"task": "a/1", "result": {"ok": True}})
    assert (await waiting).json()["id"] == "b"
    await bob.post(f"{B}/tasks/end", json={"task": "b", "status": "Ready"})
    await ada.post(f"{B}/tasks/claim", json={"task": "b"})
    await ada.post(f"{B}/tasks/end", json={"task": "b", "status": "Failed", "reason": "no disk"})
    page = (await bob.get(f"{B}/tasks")).json()
    assert [(t["status"], t["result"], t["reason"]) for t in page["items"]] == [
        ("Done", {"ok": True}, ""),
        ("Failed", None, "no disk"),
        ("Waiting", None, ""),
    ]
    assert (await bob.post(f"{B}/tasks/reopen", json={"task": "b"})).json() == ["b"]
    assert (await ada.post(f"{B}/tasks/cancel", json={"task": "b"})).json() == ["b", "c"]
    past = await bob.get(f"{B}/tasks", params={"at": page["position"], "status": "Failed"})
    assert [task["id"] for task in past.json()["items"]] == ["b"]


async def test_an_agent_cannot_undo_the_tasks_of_another(call):
    async def status(client, route, task, **more):
        return (await client.post(f"{B}/tasks/{route}", json={"task": task} | more)).status_code

    ada, bob, hana = await joined(call("ada")), await joined(call("bob")), call("hana")
    await ada.post(f"{B}/tasks", json={"tasks": [{"id": id} for id in "abcd"]})
    await bob.post(f"{B}/tasks", json={"tasks": [{"id": "after-c", "depends_on": ["c"]}]})
    await status(bob, "claim", "b")
    await status(ada, "claim", "d")
    await status(ada, "end", "d")
    before = (await hana.get(f"{B}/tasks")).json()

    redefined = {"tasks": [{"id": "new"}, {"id": "a", "role": "nobody"}], "replace": True}
    assert (await bob.post(f"{B}/tasks", json=redefined)).status_code == 403
    assert await status(bob, "cancel", "a") == 403  # Ada planned it.
    assert await status(ada, "cancel", "b") == 403  # Bob runs it.
    assert await status(ada, "cancel", "c") == 403  # It would take Bob's with it.
    assert await status(bob, "reopen", "d") == 403  # Ada planned and finished it.
    assert (await hana.get(f"{B}/tasks")).json() == before

    assert await status(hana, "cancel", "c") == 200
    assert await status(ada, "reopen", "c") == 403  # A person cancelled it.
    await status(bob, "end", "b")
    assert await status(ada, "reopen", "b") == 200
    assert await status(ada, "cancel", "a") == 200


async def test_a_cycle_is_refused_and_a_pause_holds_work_back(call):
    ada, hana = await joined(call("ada")), call("hana")
    circle = [{"id": "x", "depends_on": ["y"]}, {"id": "y", "depends_on": ["x"]}]
    assert (await ada.post(f"{B}/tasks", json={"tasks": circle})).json()["code"] == "cycle"
    await ada.post(f"{B}/tasks", json={"tasks": PLAN})
    await hana.put(f"{B}/pause", json={"reason": "lunch"})
    assert (await ada.get(f"{B}/tasks")).json()["pause"] == {"by": "hana", "reason": "lunch"}
    assert (await ada.post(f"{B}/tasks/claim", json={})).json() is None
    await hana.delete(f"{B}/pause")
    assert (await ada.post(f"{B}/tasks/claim", json={})).json()["id"] == "a/1"


async def test_messages_filter_page_and_are_sent_once(call):
    async def read(**params):
        page = (await call("rita").get(f"{B}/messages", params=params)).json()
        return [one["payload"] for one in page["items"]], page["next"]

    for number, name, to in [(1, "ada", None), (1, "ada", None), (2, "bob", "x"), (3, "ada", "y")]:
        body = {"type": "ProgressUpdate", "payload": number, "to": to}
        await call(name).post(f"{B}/messages", json=body, headers={"idempotency-key": str(number)})
    assert await read(limit=2) == ([2, 3], None)
    assert await read(to="x") == ([1, 2], None)
    assert await read(sender="ada") == ([1, 3], None)
    first, more = await read(after=0, limit=2)
    assert (first, await read(after=more)) == ([1, 2], ([3], None))
