"""Calls whose arguments do not validate to the same value each time."""

import random
from typing import Annotated
from uuid import UUID, uuid4

import pytest
from pydantic import AfterValidator, BaseModel, Field
from pydantic_ai import Agent, Tool

from moot import Board, questions
from moot.llm import current_turn, model_source
from tests.llm.support import Label, Ticket, calling, outage


class Payment(BaseModel):
    amount: int
    payee: str = Field("shop", alias="to")
    reference: UUID = Field(default_factory=uuid4)


@pytest.fixture
async def board():
    async with Board() as board:
        await board.post(Ticket(text="help"))
        yield board


def source(tool, *steps, approval=False):
    tools = [Tool(tool, name="pay", requires_approval=approval)]
    return model_source(Agent(calling(*steps), output_type=Label, tools=tools), watches=Ticket)


async def approve(board, bot, **edits):
    """Say yes, sending the whole form if anything is edited. Return the question's text."""
    await board.run(bot)
    (asked,) = questions(board.view())
    form = {name: field["default"] for name, field in asked.form["properties"].items()}
    await board.answer(asked.id, "yes", values=form | edits if edits else None)
    return asked.text


async def test_a_new_default_makes_neither_a_new_call_nor_a_new_key(board):
    keys = []

    def pay(payment: Payment):
        keys.append(current_turn().idempotency_key)
        if len(keys) == 1:
            raise OSError("No reply from the bank.")

    assert (await board.run(source(pay, [("pay", {"amount": 4})], outage()))).finished
    assert keys == [keys[0]] * 2


async def test_a_call_that_is_spelled_another_way_is_the_same(board):
    paid = []

    def pay(amount: int, note: str = ""):
        paid.append(amount)

    await board.run(source(pay, [("pay", {"amount": "4"})]))
    await board.redo("label_model")
    pay.__doc__ = "A new description, so that the model is asked again."
    result = await board.run(source(pay, [("pay", {"note": "", "amount": 4})]))
    assert (result.tokens, paid) == (220, [4])


@pytest.mark.parametrize("edits", [{}, {"amount": 3}])
async def test_the_default_that_was_approved_is_the_one_used(board, edits):
    paid = []

    def pay(payment: Payment):
        paid.append(payment)

    bot = source(pay, [("pay", {"amount": 4, "to": "ada"})], approval=True)
    text = await approve(board, bot, **edits)
    assert (await board.run(bot)).finished
    (made,) = paid
    assert text == f'Run pay with {{"amount":4,"to":"ada","reference":"{made.reference}"}}?'
    assert (made.amount, made.payee) == (edits.get("amount", 4), "ada")


async def test_another_order_of_the_same_items_needs_no_second_yes(board):
    shuffled, paid = random.Random(1), []

    def pay(ids: Annotated[list[int], AfterValidator(lambda ids: shuffled.sample(ids, len(ids)))]):
        paid.append(sorted(ids))

    bot = source(pay, [("pay", {"ids": [*range(9)]})], outage(), approval=True)
    await approve(board, bot)
    assert ((await board.run(bot)).finished, paid) == (True, [[*range(9)]])


@pytest.mark.parametrize(("edits", "cents"), [({"to": "bob"}, 400), ({"amount": 3}, 300)])
async def test_an_edit_converts_no_value_twice(board, edits, cents):
    paid = []

    def pay(amount: Annotated[int, AfterValidator(lambda dollars: dollars * 100)], to: str):
        paid.append(amount)

    bot = source(pay, [("pay", {"amount": 4, "to": "ada"})], approval=True)
    await approve(board, bot, **edits)
    assert ((await board.run(bot)).finished, paid) == (True, [cents])


async def test_a_value_that_now_converts_differently_is_asked_about_again(board):
    rates, paid = [2], []

    def pay(amount: Annotated[int, AfterValidator(lambda euros: euros * rates[-1])]):
        paid.append(amount)

    bot = source(pay, [("pay", {"amount": 4})], approval=True)
    await approve(board, bot)
    rates.append(3)
    await board.run(bot)
    assert ([one.text for one in questions(board.view())], paid) == (
        ['Run pay with {"amount":12}?'],
        [],
    )
