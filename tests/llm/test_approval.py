"""Tool calls that wait for a person or for a result."""

import pytest
from pydantic_ai import Agent, ApprovalRequired, CallDeferred, RunContext, Tool
from pydantic_ai.capabilities import HandleDeferredToolCalls

from moot import Answer, BadInput, Board, questions
from moot.llm import ToolRequest, ToolResult, model_source
from tests.llm.support import Label, Ticket, calling, outage

REFUND = ("refund", {"amount": 40})


class Desk:
    """Opens the board, and builds the agent, anew for everything that it does."""

    def __init__(self, path):
        self.path, self.paid, self.model = path, [], calling([REFUND])
        self.tools = [Tool(self.refund, requires_approval=True)]

    def refund(self, amount: int, reason: str = "") -> str:
        self.paid.append(amount)
        return f"paid {amount}"

    async def run(self, capabilities=(), **options):
        agent = Agent(self.model, output_type=Label, tools=self.tools, capabilities=capabilities)
        async with Board(self.path) as board:
            result = await board.run(model_source(agent, watches=Ticket, **options))
            self.view = board.view()
        assert not [failure for failure in result.failures if failure.parked]
        self.open = questions(self.view)
        return result.reason

    async def answer(self, choice, by="manager", number=0, **details):
        async with Board(self.path) as board:
            return await board.answer(self.open[number].id, choice, by=by, **details)

    async def post(self, fact):
        async with Board(self.path) as board:
            return await board.post(fact)

    @property
    def reply(self):
        (entry,) = self.view.all(Label)
        return entry.value.name


@pytest.fixture
async def desk(tmp_path):
    desk = Desk(tmp_path / "board.db")
    desk.ticket = await desk.post(Ticket(text="Refund me."))
    return desk


async def test_the_run_carries_on_from_a_yes(desk):
    desk.model = calling([REFUND], outage())
    assert [await desk.run(), await desk.run()] == ["needs_human"] * 2
    (question,) = desk.open
    assert question.text == 'Run refund with {"amount":40,"reason":""}?'
    assert (question.options, desk.paid, len(desk.model.calls)) == (("yes", "no"), [], 1)
    await desk.answer("yes")
    assert await desk.run() == "quiescent"
    assert (desk.paid, desk.reply, len(desk.model.calls)) == ([40], "['paid 40']", 3)
    assert desk.view.get(Answer, question.id).value.by == "manager"


async def test_a_no_goes_back_with_its_note(desk):
    await desk.run()
    await desk.answer("no", note="Past the 30 days.")
    await desk.run()
    assert (desk.paid, "Past the 30 days." in desk.reply) == ([], True)


async def test_a_no_can_be_taken_back(desk):
    await desk.run()
    for _ in range(2):
        await desk.answer("no")
        assert await desk.run() == "quiescent"
        async with Board(desk.path) as board:
            await board.retract(board.view().latest(Answer).id)
        assert await desk.run() == "needs_human"
    await desk.answer("yes")
    assert (await desk.run(), desk.paid, desk.reply) == ("quiescent", [40], "['paid 40']")


@pytest.mark.parametrize(("choice", "paid"), [("yes", [40]), ("no", [])])
async def test_a_redo_keeps_the_answer_and_asks_nobody(desk, choice, paid):
    await desk.run(name="desk")
    await desk.answer(choice)
    await desk.run(name="desk")
    async with Board(desk.path) as board:
        await board.redo("desk")
    assert (await desk.run(name="desk"), desk.paid, len(desk.model.calls)) == ("quiescent", paid, 2)
    assert [entry.value.by for entry in desk.view.all(Answer)] == ["manager"]


async def test_the_approver_edits_the_arguments(desk):
    await desk.run()
    for wrong in ({"amount": "some"}, {"amuont": 30}):
        with pytest.raises(BadInput, match=next(iter(wrong))):
            await desk.answer("yes", values=wrong)
    await desk.answer("yes", values={"amount": 30})
    await desk.run()
    assert desk.paid == [30]
    assert 'changed its arguments to {"amount":30}' in str(
        desk.model.calls[-1][-1].parts[-1].content
    )


async def test_a_quorum_of_those_named(desk):
    options = {"approvers": ["finance", "lead", "legal"], "quorum": 2}
    await desk.run(**options)
    with pytest.raises(BadInput):
        await desk.answer("yes", by="customer")
    await desk.answer("yes", by="finance")
    assert (await desk.run(**options), desk.paid) == ("needs_human", [])
    await desk.answer("yes", by="lead")
    assert (await desk.run(**options), desk.paid) == ("quiescent", [40])


@pytest.mark.parametrize("steps", [[[REFUND], [REFUND]], [[REFUND, REFUND]]])
async def test_one_yes_does_not_cover_an_equal_call(desk, steps):
    desk.model = calling(*steps)
    await desk.run()
    await desk.answer("yes")
    assert (await desk.run(), len(desk.open), len(desk.paid) < 2) == ("needs_human", 1, True)
    await desk.answer("no")
    assert (await desk.run(), desk.paid, desk.view.count(Answer)) == ("quiescent", [40], 2)


async def test_a_yes_to_a_request_that_is_then_retracted_does_nothing(desk):
    await desk.run()
    await desk.answer("yes")
    async with Board(desk.path) as board:
        await board.retract(desk.ticket.id)
    assert (await desk.run(), desk.paid) == ("quiescent", [])


async def test_a_tool_asks_for_approval_itself_and_its_neighbour_runs_once(desk):
    def refund(ctx: RunContext, amount: int) -> str:
        if amount > 10 and not ctx.tool_call_approved:
            raise ApprovalRequired({"why": "over 10"})
        return desk.refund(amount)

    desk.tools, desk.model = [refund], calling([("refund", {"amount": 5}), REFUND])
    await desk.run()
    assert "over 10" in desk.open[0].text
    await desk.answer("yes")
    assert (await desk.run(), desk.paid) == ("quiescent", [5, 40])


async def test_the_agents_own_handler_goes_first(desk):
    lenient = HandleDeferredToolCalls(lambda ctx, asked: asked.build_results(approve_all=True))
    assert (await desk.run([lenient]), desk.paid) == ("quiescent", [40])


@pytest.mark.parametrize("approval", [False, True])
@pytest.mark.parametrize("outcome", [{"value": "settled"}, {"error": "bounced"}])
async def test_a_deferred_tool_waits_for_its_result(desk, approval, outcome):
    def refund(amount: int) -> str:
        desk.paid.append(amount)
        raise CallDeferred({"job": 12})

    desk.tools = [Tool(refund, requires_approval=approval)]
    if approval:
        await desk.run()
        await desk.answer("yes")
    await desk.run()
    (request,) = [entry.value for entry in desk.view.all(ToolRequest)]
    assert (request.arguments, request.metadata) == ({"amount": 40}, {"job": 12})
    await desk.post(ToolResult(call=request.call, **outcome))
    assert (await desk.run(), desk.paid, len(desk.model.calls)) == ("quiescent", [40], 2)
    assert next(iter(outcome.values())) in desk.reply


async def test_a_tool_that_asks_a_person(desk):
    def refund(amount: int) -> str:
        raise CallDeferred({"question": "To which card?"}, kind="question")

    desk.tools = [refund]
    assert (await desk.run(), "To which card?" in desk.open[0].text) == ("needs_human", True)
    await desk.answer("The blue one.")
    await desk.run()
    assert desk.reply == "['The blue one.']"
