"""Tool approvals from a model source, and forms with nested fields."""

import re
from decimal import Decimal

import pytest
from playwright.async_api import expect
from pydantic import BaseModel
from pydantic_ai import Agent

from moot import Answer, Fact, Question, Turn, on, questions
from moot.llm import model_source
from tests.dashboard.browsing import click, confirm, visit
from tests.llm.provider import Call, Provider
from tests.llm.support import Label, Ticket, as_label

ORDER = 2**60 + 1
CALL = {
    "order": ORDER,
    "lines": [{"item": "tea", "amount": "4.50"}, {"item": "cup", "amount": "9.00"}],
    "message": "Dear customer,\r\nwe are sorry.",
    "copy_to": "audit",
}


class Line(BaseModel):
    item: str
    amount: Decimal


@pytest.fixture
def provider(monkeypatch):
    with Provider(lambda chat: "Done." if chat.answered else [Call("refund", CALL)]) as provider:
        for name, value in provider.environment.items():
            monkeypatch.setenv(name, value)
        yield provider


def clerk(made, **options):
    agent = Agent(Provider.names["openai"])

    @agent.tool_plain(requires_approval=True)
    def refund(order: int, lines: list[Line], message: str, copy_to: str | None = "desk") -> str:
        made.append((order, [(one.item, str(one.amount)) for one in lines], message, copy_to))
        return "refunded"

    return model_source(agent, watches=Ticket, accept=as_label, writes=Label, **options)


async def test_a_tool_runs_with_the_arguments_on_screen(page, main, board, dialog, provider):
    bot = clerk(made := [])
    await board.post(Ticket(text="It arrived broken."))
    await board.run(bot)
    await visit(page, "default/questions")
    await expect(main.locator(".question h2")).to_have_text("Run refund?")
    await expect(main.locator(".question .quoted")).to_contain_text(f"order{ORDER}")
    await click(page, "Yes")
    await dialog.get_by_role("button", name="Remove Item 2").click()
    await dialog.get_by_label("amount").fill("2.50")
    await dialog.get_by_label("Copy to").fill("")
    await dialog.get_by_label("order").fill("")
    await confirm(page, "Answer")
    await expect(dialog).to_contain_text("Order must be a whole number")
    await dialog.get_by_label("order").fill(str(ORDER))
    await confirm(page, "Answer")
    await expect(main).to_contain_text("Nothing awaits a human")
    assert (await board.run(bot)).finished
    assert made == [(ORDER, [("tea", "2.50")], CALL["message"], None)]
    assert len(provider.chats) == 2


async def test_a_second_approver_sees_an_edit_and_agrees(page, main, board, dialog, provider):
    bot = clerk(made := [], approvers=["hana", "ivan"], quorum=2)
    await board.post(Ticket(text="It arrived broken."))
    await board.run(bot)
    asked = questions(board.view())[0].id
    await board.answer(asked, "yes", by="ivan", note="Too long.", values={"message": "Sorry."})
    await visit(page, "default/questions")
    await expect(main.locator(".vote")).to_contain_text(re.compile("ivan.*Sorry.*Too long"))
    await click(page, "Agree with ivan")
    await expect(dialog).to_contain_text(re.compile(f"order{ORDER}.*messageSorry."))
    await confirm(page, "Answer")
    await expect(main.locator(".row .by")).to_have_text("ivan, hana")
    assert (await board.run(bot)).finished
    assert made == [(ORDER, [("tea", "4.50"), ("cup", "9.00")], "Sorry.", "audit")]


class Person(BaseModel):
    name: str
    deputy: "Person | None" = None


class Handover(BaseModel):
    owner: Person
    tags: list[str]
    limits: dict[str, int] = {}


async def test_nested_fields_have_inputs_of_their_own(page, main, board, dialog):
    await board.post(Question(text="Who takes over?", form=Handover))
    await visit(page, "default/questions")
    await click(page, "Fill in")
    await dialog.get_by_label("Name").fill('ada "A"')
    await dialog.get_by_label("deputy").check()
    await dialog.get_by_role("group", name="deputy").get_by_label("Name").fill("bob")
    for tag in ("night", "[1]"):
        await dialog.get_by_role("button", name="Add to Tags").click()
        await page.keyboard.type(tag)
    await dialog.get_by_label("Limits").fill('{"calls": 3}')
    await confirm(page, "Answer")
    await expect(dialog).to_have_count(0)
    assert (await board.refresh()).latest(Answer).value.values == {
        "owner": {"name": 'ada "A"', "deputy": {"name": "bob", "deputy": None}},
        "tags": ["night", "[1]"],
        "limits": {"calls": 3},
    }


class Freeze(Fact, key=(), name="dashboard.Freeze"):
    text: str


@on(Ticket, reads=Freeze)
def unless_frozen(ticket: Ticket, turn: Turn) -> Question | None:
    return None if turn.get(Freeze) else Question(text="Pay?", options=["yes", "no"])


async def test_a_late_answer_is_told_what_has_appeared(page, board, dialog):
    await board.post(Ticket(text="An invoice."))
    await board.run(unless_frozen)
    await visit(page, "default/questions")
    await click(page, "Yes")
    await board.post(Freeze(text="No payments today"), author="ivan")
    await confirm(page, "Answer")
    await expect(dialog).to_contain_text("“No payments today” was added by ivan")
