import asyncio
from graphlib import CycleError, TopologicalSorter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from moot import BadInput, Board, Fact, MootError, Turn, on
from moot.coordination import (
    Agent,
    Claim,
    Conflict,
    Cycle,
    NotHolder,
    Operator,
    Task,
    TaskGraph,
    TaskResult,
    add_tasks,
    agents,
)

DIAMOND = (
    Task(id="release", depends_on=["code", "docs"]),
    Task(id="code", depends_on=["spec"], parent="release"),
    Task(id="docs", depends_on=["spec"], parent="release"),
    Task(id="spec", title="Write the spec"),
)


class Output(Fact):
    text: str


def statuses(board):
    return {id: task.status for id, task in TaskGraph(board.view()).items()}


async def test_the_tree_and_the_graph(trio):
    ada, *_ = trio
    await ada.plan(*DIAMOND)
    graph = TaskGraph(ada.board.view())
    assert graph.layers() == [["spec"], ["code", "docs"], ["release"]]
    assert graph["release"].children == graph["spec"].dependents == ("code", "docs")
    assert graph.ready() == ["spec"]
    assert graph.impact("code") == ["release", "docs"]
    why = graph.why_waiting("release")
    assert why.waiting_for == ("code", "docs")
    assert why.reason == "It waits for 'spec', which is ready and unclaimed."
    with pytest.raises(BadInput, match="no task"):
        graph.impact("typo")


async def test_two_connections_split_a_graph(apart):
    async def work(agent):
        async for task in agent.claims():
            assert all(agent.tasks()[id].status == "Done" for id in task.depends_on)
            await agent.finish(task.id, {"by": agent.id}, post=[Output(text=task.id)])

    working = asyncio.gather(*map(work, apart))
    await apart[0].plan(*DIAMOND, *(Task(id=f"extra-{n}") for n in range(8)))
    await working
    view = await apart[0].board.refresh()
    assert sorted(entry.value.text for entry in view.all(Output)) == sorted(TaskGraph(view))
    assert {(agent.status, agent.task) for agent in agents(view)} == {("Idle", None)}


async def test_one_ready_task_goes_to_one_agent(apart):
    await apart[0].plan(Task(id="only"))
    got = await asyncio.gather(*(agent.claim() for agent in apart))
    assert sum(task is not None for task in got) == 1


async def test_racing_halves_of_a_cycle_cannot_both_land(apart):
    ada, bo = apart
    await ada.plan(Task(id="a"), Task(id="b"))
    await bo.board.refresh()
    outcomes = await asyncio.gather(
        ada.plan(Task(id="a", depends_on=["b"]), replace=True),
        bo.plan(Task(id="b", depends_on=["a"]), replace=True),
        return_exceptions=True,
    )
    assert sum(isinstance(outcome, Cycle) for outcome in outcomes) == 1


async def test_a_cycle_is_refused_with_its_path_and_nothing_is_planned(board):
    ring = [Task(id=a, depends_on=[b]) for a, b in ("ab", "bc", "ca")]
    with pytest.raises(Cycle, match="a -> b -> c -> a") as refusal:
        await Operator(board).plan(Task(id="innocent"), *ring)
    assert refusal.value.path == ("a", "b", "c", "a")
    with pytest.raises(Cycle, match=r"parents .* a -> a"):
        await Operator(board).plan(Task(id="a", parent="a"))
    assert statuses(board) == {}


async def test_a_cycle_through_a_task_that_was_retracted_is_refused(board):
    await Operator(board).plan(Task(id="a"), Task(id="b", depends_on=["a"]))
    await board.retract(board.view().get(Task, "a").id)
    assert "'a', which is not on the board" in TaskGraph(board.view()).why_waiting("b").reason
    with pytest.raises(Cycle):
        await Operator(board).plan(Task(id="a", depends_on=["b"]))


async def test_a_cycle_posted_as_plain_facts_hangs_no_query(board):
    await board.post_many([Task(id="a", depends_on=["b"]), Task(id="b", depends_on=["a"])])
    graph = TaskGraph(board.view())
    assert "cycle" in graph.why_waiting("a").reason
    assert graph.impact("a") == ["b"]
    with pytest.raises(Cycle):
        graph.layers()


async def test_plans_repeat_harmlessly_and_collide_loudly(trio):
    ada, bo, _ = trio
    assert len(await ada.plan(*DIAMOND)) == 4
    assert await bo.plan(*DIAMOND) == []
    with pytest.raises(Conflict, match="'ada' has already planned"):
        await bo.plan(Task(id="spec"))
    with pytest.raises(BadInput, match="'typo', and there is no such task"):
        await bo.plan(Task(id="new", depends_on=["typo"]))
    with pytest.raises(BadInput, match="Two different"):
        await bo.plan(Task(id="new"), Task(id="new", title="other"))
    await ada.claim("spec")
    with pytest.raises(Conflict, match="has started"):
        await bo.plan(Task(id="spec"), replace=True)


async def test_priority_age_and_role_decide_who_gets_what(board):
    tasks = [Task(id="old"), Task(id="check", role="checker", priority=9), Task(id="new")]
    await Operator(board).plan(*tasks, Task(id="urgent", priority=1))
    async with Agent(board, "ada") as ada, Agent(board, "bo", role="checker") as bo:
        with pytest.raises(Conflict, match="role 'checker'"):
            await ada.claim("check")
        assert [(await ada.claim()).id for _ in range(3)] == ["urgent", "old", "new"]
        assert await ada.claim(wait=0.01) is None
        assert (await bo.claim()).id == "check"


async def test_only_the_holder_ends_a_task_and_only_once(trio):
    ada, bo, _ = trio
    await ada.plan(*DIAMOND)
    await ada.claim("spec")
    assert agents(ada.board.view())[0].current_operation == "Write the spec"
    with pytest.raises(Conflict, match=r"running \(ada\)"):
        await bo.claim("spec")
    with pytest.raises(Conflict, match="waits for 'spec'"):
        await bo.claim("code")
    with pytest.raises(NotHolder):
        await bo.finish("spec", post=[Output(text="forged")])
    await ada.finish("spec")
    with pytest.raises(NotHolder, match="is done"):
        await ada.finish("spec", post=[Output(text="again")])
    assert ada.board.view().all(Output) == []


async def test_finished_work_outlives_its_agent_and_unfinished_work_is_offered(board):
    async with Agent(board, "ada") as ada:
        await ada.plan(*DIAMOND)
        await ada.finish((await ada.claim()).id, post=[Output(text="kept")])
        await ada.finish((await ada.claim("code")).id)
        await ada.claim("docs")
    assert statuses(board) == {
        "spec": "Done",
        "code": "Done",
        "docs": "Ready",
        "release": "Waiting",
    }
    view = board.view()
    assert view.count(Output) == 1
    grounds = view.why(view.get(TaskResult, "code").id).grounds
    assert view.get(TaskResult, "spec").id in [ground.id for ground in grounds]


async def test_reopening_takes_back_all_that_was_built_on_a_result(trio):
    ada, bo, _ = trio
    await ada.plan(*DIAMOND, Task(id="dropped", depends_on=["spec"]), Task(id="apart"))
    await ada.cancel("dropped")
    for task in ("spec", "code", "docs", "apart"):
        await ada.finish((await ada.claim(task)).id, post=[Output(text=task)])
    await bo.claim("release")
    assert await ada.reopen("spec") == ["spec", "code", "docs", "release"]
    assert statuses(ada.board) == {
        "spec": "Ready",
        "code": "Waiting",
        "docs": "Waiting",
        "release": "Waiting",
        "dropped": "Cancelled",
        "apart": "Done",
    }
    assert [entry.value.text for entry in ada.board.view().all(Output)] == ["apart"]
    with pytest.raises(NotHolder, match="waiting"):
        await bo.finish("release")


async def test_claims_ends_rather_than_wait_for_a_task_that_its_caller_holds(trio):
    async def take_and_never_finish(agent):
        return [task.id async for task in agent.claims()]

    ada, bo, _ = trio
    await ada.plan(*DIAMOND, Task(id="apart"))
    await bo.claim("apart")
    assert await asyncio.gather(*map(take_and_never_finish, (ada, bo))) == [["spec"], []]


async def test_failing_abandoning_and_reopening(trio):
    ada, bo, _ = trio
    await ada.plan(*DIAMOND)
    await ada.abandon((await ada.claim()).id)
    await bo.fail((await bo.claim()).id, "no disk")
    assert [task async for task in ada.claims()] == []
    assert "'spec', which is failed (bo)" in ada.tasks().why_waiting("release").reason
    await ada.reopen("spec")
    assert (await ada.claim()).id == "spec"
    with pytest.raises(Conflict, match="has not ended"):
        await ada.reopen("spec")


async def test_cancelling_takes_its_impact_and_reopening_gives_it_back(trio):
    ada, bo, _ = trio
    await ada.plan(*DIAMOND, Task(id="apart"))
    await bo.claim("spec")
    impact = ada.tasks().impact("spec")
    assert await ada.cancel("spec", "not wanted") == ["spec", *impact]
    with pytest.raises(NotHolder, match="cancelled"):
        await bo.finish("spec")
    assert agents(ada.board.view())[1].status == "Idle"
    assert ada.tasks().counts()["Cancelled"] == 4
    await ada.reopen("spec")
    assert sorted(ada.tasks().ready()) == ["apart", "spec"]


async def test_a_claim_cancelled_at_any_step_strands_no_task(trio):
    ada, *_ = trio
    await ada.plan(Task(id="a"))
    for steps in range(10):
        claiming = asyncio.create_task(ada.claim())
        for _ in range(steps):
            await asyncio.sleep(0)
        if not claiming.cancel():
            await ada.abandon("a")
        await asyncio.wait([claiming])
        assert (await ada.board.refresh()).all(Claim) == []


async def test_tasks_planned_by_a_source_fall_with_their_cause(trio):
    @on(Output, writes=(Task,), reads=(Claim, TaskResult))
    async def planner(goal: Output, turn: Turn) -> None:
        add_tasks(turn, [Task(id=goal.text), Task(id="next", depends_on=[goal.text])])

    ada, *_ = trio
    goal = await ada.board.post(Output(text="first"))
    await ada.board.run(planner)
    assert (await ada.claim()).id == "first"
    await ada.board.retract(goal.id)
    assert ada.board.view().all(Claim) == []
    assert len(ada.tasks()) == 0


async def test_the_map_survives_archiving(tmp_path):
    async with Board(tmp_path / "b.db") as board:
        async with Agent(board, "ada") as ada:
            await ada.plan(*DIAMOND)
            await ada.finish((await ada.claim()).id)
            await ada.claim("code")
            await board.compact()
            await ada.finish("code")
            await ada.claim("docs")
            await board.archive()
        assert statuses(board) == {id: task.status for id, task in ada.tasks().items()}
        assert ada.tasks().ready() == ["docs"]


async def test_a_chain_ten_thousand_deep(board):
    size = 10_000
    chain = [Task(id=str(n), depends_on=[str(n - 1)] if n else []) for n in range(size)]
    operator = Operator(board)
    await operator.plan(*reversed(chain))
    graph = operator.tasks()
    assert len(graph.layers()) == size
    assert len(graph.impact("0")) == size - 1
    assert [blocker.task for blocker in graph.why_waiting(str(size - 1)).blockers] == ["0"]
    with pytest.raises(Cycle) as refusal:
        await operator.plan(Task(id="0", depends_on=[str(size - 1)]), replace=True)
    assert len(refusal.value.path) == size + 1
    assert len(str(refusal.value)) < 200


ids = st.sampled_from("abcde")
steps = st.one_of(
    st.tuples(st.just("plan"), ids, st.lists(ids, max_size=2), st.none() | ids),
    st.tuples(st.sampled_from(["claim", "finish", "abandon", "cancel", "reopen", "retract"]), ids),
)


async def take(agent, verb, id, *more):
    if verb == "plan":
        await agent.plan(Task(id=id, depends_on=more[0], parent=more[1]), replace=True)
    elif verb != "retract":
        await getattr(agent, verb)(id)
    elif (entry := agent.board.view().get(Task, id)) is not None:
        await agent.board.retract(entry.id)


def comparable(task):
    return task.status, task.agent, set(task.children), set(task.dependents), task.entry


@settings(max_examples=60)
@given(st.lists(steps, min_size=15, max_size=40))
async def test_an_updated_graph_equals_a_fresh_one_and_reports_what_differs(history):
    async with Board() as board, Agent(board, "ada") as ada:
        graph = TaskGraph(board.view())
        for step in history:
            before = {id: comparable(task) for id, task in graph.items()}
            try:
                await take(ada, *step)
            except Cycle as refusal:
                edges = {id: task.depends_on for id, task in graph.items()} | {step[1]: step[2]}
                if "dependencies" in str(refusal):
                    with pytest.raises(CycleError):
                        TopologicalSorter(edges).prepare()
            except MootError:
                pass
            touched, fresh = graph.update(board.view()), TaskGraph(board.view())
            after = {id: comparable(task) for id, task in fresh.items()}
            assert {id: comparable(task) for id, task in graph.items()} == after
            assert graph.ready() == fresh.ready()
            assert {id for id in before | after if before.get(id) != after.get(id)} <= touched


async def test_an_argument_of_the_wrong_kind_is_shown_its_repair(trio):
    ada, *_ = trio
    with pytest.raises(TypeError, match="Pass an open Board"):
        Agent("team.db", "dee")
    with pytest.raises(BadInput, match="a number of seconds, not None"):
        await ada.claim(wait=None)
    with pytest.raises(TypeError, match=r"post=\[fact\]"):
        await ada.finish("a", post=Task(id="b"))
