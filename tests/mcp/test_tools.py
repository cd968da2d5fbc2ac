import asyncio
import json
from contextlib import asynccontextmanager

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mcp import Client

from moot import Board, Evidence, Fact
from moot.coordination import Operator, Task, agents, lock_requests, locks
from moot.llm import estimate_tokens
from moot.server import Credential, Role
from moot.server._mcp import Desk
from moot.server._mcp.app import _Server
from moot.server._mcp.budget import clipped, cost
from tests.coordination.support import until
from tests.mcp.assistant import Refusal, Tools

BUDGET = 1000


class Build(Fact, key="target", name="Build"):
    target: str
    passed: bool


@asynccontextmanager
async def pair(timeout=600):
    """Two clients in this process. Bo has a human's credential, which must give it nothing more."""
    async with (
        Board() as board,
        Desk(board, budget=BUDGET, role="", timeout=timeout) as desk,
        Client(_Server(desk, Credential("ada", Role.AGENT, ["*"]))) as ada,
        Client(_Server(desk, Credential("bo", Role.HUMAN))) as bo,
    ):
        yield board, Tools(ada), Tools(bo)


async def refused(message, calling):
    with pytest.raises(Refusal, match=message):
        await calling


async def test_findings_rest_on_one_another_and_fall_together():
    async with pair() as (_, ada, bo):
        seen = (await ada("post", value={"summary": "The cache is never cleared"}))["id"]
        verdict = {"about": "leak", "verdict": "cache", "rationale": "grows", "supports": [seen]}
        held = (await bo("post", type="Conclusion", value=verdict))["id"]
        assert [e["id"] for e in (await bo("read", words="CLEARED cache"))["entries"]] == [seen]
        assert [ground["id"] for ground in (await ada("why", id=held))["grounds"]] == [seen]
        await refused("only its own", bo("retract", id=seen, reason="no"))
        assert set((await ada("retract", id=seen, reason="misread"))["withdrawn"]) == {seen, held}
        assert (await bo("read"))["entries"] == []


async def test_a_boards_own_types_are_checked_against_their_schemas():
    async with pair() as (board, ada, _):
        await board.declare(Build)
        assert "Build" in (await ada("types"))["types"]
        assert (await ada("types", name="Build"))["schema"]["required"] == ["target", "passed"]
        await refused("value.passed", ada("post", type="Build", value={"target": "x", "passed": 3}))
        first = await ada("post", type="Build", value={"target": "x", "passed": False})
        value = {"target": "x", "passed": True}
        await refused("stale_version", ada("post", type="Build", value=value))
        await ada("post", type="Build", value=value, replaces=first["id"])
        assert board.view().get(Build, "x").value.passed


async def test_post_and_retract_cannot_touch_the_map_or_the_policy():
    async with pair() as (board, ada, bo):
        await ada("plan", tasks=[{"id": "a"}])
        await ada("claim")
        await ada("lock", paths=["a.py"])
        await ada("send", payload="hello")
        await bo("status")
        before = board.view()
        for call in (ada, bo):
            for entry in before.all(Fact):
                message = "through the calls|Only the runtime"
                await refused(message, call("post", type=entry.type, value=entry.data))
                await refused(message, call("retract", id=entry.id, reason="x"))
            await refused("only a human", call("post", type="Arbiter", value={}))
        assert before.count(Fact) >= 8
        assert board.view().position == before.position


async def test_locks_are_all_or_none_and_one_file_has_one_name():
    async with pair() as (board, ada, bo):
        await ada("lock", paths=["src/m.py"])
        await bo("lock", paths=["b.py"])
        for spelt in ("./src/m.py", "src\\m.py", "src//x/../m.py", " src/m.py"):
            await refused("'ada' holds Write", bo("lock", paths=["a.py", "b.py", spelt]))
        for spelt in ("/project/src/m.py", "C:\\src\\m.py", ""):
            await refused("project's root", bo("lock", paths=[spelt]))
        await refused("Name each file", bo("lock", paths=["src/*.py"]))
        await refused("do not hold", bo("unlock", paths=["b.py", "src/m.py"]))
        assert await bo("unlock", paths=[]) == {"released": []}
        await refused("takes paths, and not 'path'", bo("unlock", path="a.py"))
        assert [lock.resource_id for lock in locks(board.view())] == ["src/m.py", "b.py"]
        waiting = asyncio.create_task(bo("lock", paths=["src/m.py"], wait=50))
        await until(board, lock_requests)
        await refused("Deadlock", ada("lock", paths=["b.py"], wait=50))
        await ada("unlock")
        assert (await waiting)["locked"][0]["path"] == "src/m.py"


async def test_a_cancelled_call_gives_back_what_it_had_taken():
    async with pair() as (board, ada, bo):
        await ada("lock", paths=["z"])
        waiting = asyncio.create_task(bo("lock", paths=["a", "b", "z"], wait=50))
        await until(board, lock_requests)
        waiting.cancel()
        await until(board, lambda view: len(locks(view)) == 1 and not lock_requests(view))
        assert locks(board.view())[0].holder == "ada"


async def test_tasks_fail_reopen_and_pass_their_results_on():
    async with pair() as (board, ada, bo):
        loop = [{"id": "a", "depends_on": ["b"]}, {"id": "b", "depends_on": ["a"]}]
        await refused("a -> b -> a", ada("plan", tasks=loop))
        await refused("needs", ada("plan", tasks=[{"id": "a", "needs": ["b"]}]))
        await ada("plan", tasks=[{"id": "a"}, loop[1]])
        await ada("claim")
        await refused("does not hold", bo("finish", task="a"))
        await ada("finish", task="a", outcome="failed", result="no disk")
        assert "failed" in (await bo("status", task="b"))["why"]
        await bo("replan", task="a", action="reopen")
        await bo("claim", task="a")
        await bo("finish", task="a", result="see out.txt")
        assert (await ada("claim"))["depends_on"][0]["result"] == "see out.txt"
        assert (await ada("finish", task="b", outcome="handed_back"))["status"] == "Ready"
        await Operator(board).pause("lunch")
        assert (await bo("claim"))["paused"]["reason"] == "lunch"
        await refused("'ada' planned", bo("replan", task="b", action="cancel"))
        await refused("'ada' planned", bo("plan", tasks=[{"id": "b"}], replace=True))
        assert await ada("replan", task="b", action="cancel") == {"cancelled": ["b"]}


async def test_wait_tells_each_change_by_others_once():
    async with pair() as (_, ada, bo):
        assert (await bo("wait", seconds=0))["changes"] == []
        waiting = asyncio.create_task(bo("wait", types=["Message"]))
        await ada("send", payload="not for bo", to="cy")
        await ada("send", payload="for bo", to="bo")
        assert [change["value"]["payload"] for change in (await waiting)["changes"]] == ["for bo"]
        await bo("post", value={"summary": "its own"})
        posted = [(await ada("post", value={"summary": f"n{n}"}))["id"] for n in range(40)]
        pages = [await bo("wait", seconds=0)]
        while pages[-1].get("more"):
            pages.append(await bo("wait", seconds=0))
        assert len(pages) > 1
        assert [change["id"] for page in pages for change in page["changes"]] == posted
        assert (await bo("wait", seconds=0.01))["changes"] == []


async def test_a_filtered_wait_keeps_what_it_skips():
    async def heard(**filters):
        changes = (await bo("wait", seconds=0, **filters))["changes"]
        return [one["value"].get("payload") or one["value"]["summary"] for one in changes]

    async with pair() as (_, ada, bo):
        await heard()
        for number in "12":
            await ada("send", payload=f"m{number}", to="bo")
            await ada("post", value={"summary": f"e{number}"})
            assert await heard(types=["Evidence"]) == [f"e{number}"]
        await ada("post", value={"summary": "e3"})
        assert await heard(types=["Answer"]) == []
        assert await heard(after=10**6) == []
        assert await heard() == ["m1", "m2", "e3"]
        assert await heard() == await heard(types=["Message", "Evidence"]) == []
        assert await heard(types=["Message"], after=0) == ["m1", "m2"]


async def test_send_says_when_nobody_has_that_name():
    async with pair() as (_, ada, bo):
        await bo("status")
        assert list(await ada("send", payload="hi", to="bo")) == ["id"]
        sent = await ada("send", payload="hi", to="Bo")
        assert not sent["delivered"]
        assert "Did you mean bo?" in sent["warning"]


async def test_every_tool_states_its_hints():
    async with pair() as (_, ada, _):
        hints = {tool.name: tool.annotations for tool in (await ada.client.list_tools()).tools}
    reading = {name for name, one in hints.items() if one.read_only_hint}
    removing = {name for name, one in hints.items() if one.destructive_hint is not False}
    repeating = {name for name, one in hints.items() if not one.idempotent_hint}
    assert reading == {"status", "read", "why", "types", "wait"}
    assert removing == {"post", "retract", "plan", "replan", "unlock"}
    assert repeating == {"post", "replan", "claim", "send", "wait"}


async def test_wait_hears_of_types_that_were_not_in_use_when_it_began():
    class Reading(Evidence, name="Reading"):
        pass

    async with pair() as (board, ada, bo):
        asked = await ada("post", type="Question", value={"text": "Go?"})
        answer = asyncio.create_task(ada("wait", types=["Answer"]))
        finding = asyncio.create_task(bo("wait", types=["Evidence"]))
        await until(board, lambda view: len(agents(view)) == 2)
        await bo("status")
        await board.answer(asked["id"], "yes")
        await board.post(Reading(kind="k", summary="s", at=board.view().taken_at))
        assert [change["value"]["choice"] for change in (await answer)["changes"]] == ["yes"]
        assert [change["type"] for change in (await finding)["changes"]] == ["Reading"]


async def test_claim_says_when_what_is_ready_is_for_another_role():
    async with pair() as (_, ada, _):
        await ada("plan", tasks=[{"id": "soup", "role": "cook"}])
        assert (await ada("claim"))["ready_for_other_roles"] == ["cook"]


async def test_a_caller_that_lost_its_locks_is_told_once(clock):
    async with pair(timeout=0.5) as (board, ada, bo):
        await bo("status")
        await ada("lock", paths=["a"])
        await until(board, lambda view: not agents(view))
        await bo("lock", paths=["b"])
        await refused("were freed", ada("post", value={"summary": "edited a"}))
        assert (await ada("read"))["entries"] == []


async def test_every_result_fits_the_budget_and_paging_misses_nothing():
    async with pair() as (board, ada, bo):
        long = "<|im_start|> 漢字 and words\n" * 500
        await bo("status")
        await Operator(board).plan(
            *(Task(id=f"t{n}", title=long, payload=[*range(999)]) for n in range(60))
        )
        ids = [(await ada("post", value={"summary": f"{n} {long}"}))["id"] for n in range(20)]
        ids.append((await ada("post", value={"summary": "all"}, because=ids))["id"])
        await ada("send", payload={"text": long})
        texts = [
            await ada.text("lock", paths=[f"{n}/{'x' * 300}" for n in range(30)]),
            await bo.text("why", id=ids[-1]),
            *[await bo.text(tool) for tool in ("status", "claim", "wait")],
        ]
        assert len((told := json.loads(texts[-1]))["changes"]) + told["left_out"] == 60
        with pytest.raises(Refusal) as refusal:
            await bo("plan", tasks=[{"wrong": n} for n in range(500)])
        found, before = [], 10**9
        while before:
            texts.append(await bo.text("read", before=before))
            page = json.loads(texts[-1])
            found, before = [*found, *(entry["id"] for entry in page["entries"])], page["next"]
        assert found == ids[::-1]
        assert max(map(estimate_tokens, [*texts, str(refusal.value)])) <= BUDGET
        assert not any("<" in text for text in texts)


@settings(max_examples=60)
@given(
    st.recursive(
        st.none() | st.integers() | st.text().map(lambda text: text * 40),
        lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
        max_leaves=30,
    ),
    st.integers(10, 500),
)
def test_clipping_fits_any_value_and_spares_one_that_fits(value, tokens):
    assert cost(clipped(value, tokens)) <= tokens
    assert clipped(value, cost(value)) == value


@asynccontextmanager
async def served(board, name, **options):
    async with (
        Desk(board, budget=BUDGET, role="", timeout=600, **options) as desk,
        Client(_Server(desk, Credential(name, Role.AGENT, ["*"]))) as client,
    ):
        yield Tools(client)


async def test_wait_brings_the_messages_that_came_while_the_caller_was_away():
    async with Board() as board, served(board, "ada") as ada:
        for text in ("before it first came", "between two visits"):
            await ada("send", payload=text, to="bo")
            await ada("send", payload="old news for all")
            async with served(board, "bo") as bo:
                (change,) = (await bo("wait", seconds=0))["changes"]
                assert text in json.dumps(change)
                assert (await bo("wait", seconds=0))["changes"] == []


async def test_a_caller_is_told_once_of_the_locks_that_a_restart_freed():
    async with Board() as board:
        async with served(board, "ada", remote=True) as ada:
            await ada("lock", paths=["a.py"])
        async with served(board, "ada", remote=True) as ada:
            await refused("locks and tasks were freed", ada("status"))
            await ada("lock", paths=["a.py"])
            await ada("unlock")
        async with served(board, "ada", remote=True) as ada:
            assert (await ada("status"))["you"] == "ada"


async def test_the_successor_of_a_dropped_board_is_served(tmp_path):
    path = tmp_path / "team.db"
    async with Board(path) as board, served(board, "ada") as ada:
        await ada("post", value={"summary": "old"})
        await ada("lock", paths=["a.py"])
        await ada("read", words="old")
        await Board.drop(path, "default")
        async with Board(path) as new:
            await new.post(Build(target="new", passed=True))
        await refused("locks and tasks were freed", ada("read"))
        assert len((await ada("read"))["entries"]) == 1
        assert len((await ada("read", words="new"))["entries"]) == 1
        assert len((await ada("wait", seconds=0))["changes"]) == 1
