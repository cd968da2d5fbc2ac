"""A support desk: a chat that streams, a board for each customer, and refunds that two approve.

Needs the llm and server extras, and a model's name in MOOT_MODEL. In this folder:

    uvicorn support_desk:app                            # the chat
    moot worker support_desk.py --all --board desk.db   # as many as you like
    moot serve --board desk.db                          # where staff approve: add --tokens
"""

import json
import os
import sqlite3
from collections.abc import AsyncIterator
from contextlib import closing
from pathlib import Path
from typing import Annotated
from uuid import UUID

from fastapi import Body, FastAPI
from fastapi.responses import FileResponse
from pydantic import PositiveInt
from pydantic_ai import Agent
from sse_starlette import EventSourceResponse

from moot import Board, Fact, Failed, Failure, Turn, on, questions
from moot.llm import current_turn, model_source
from moot.types import Progress

STORE = os.environ.get("DESK_STORE", "desk.db")


class Message(Fact):
    text: str


class Reply(Fact, lasting=True):
    text: str


agent = Agent(os.environ["MOOT_MODEL"], instructions="You are a shop's support desk. Be brief.")


@agent.tool_plain(requires_approval=True)
def refund(order: str, cents: PositiveInt) -> str:
    """Pay a customer back for an order. An order is refunded only once."""
    key = current_turn().idempotency_key  # The same if a crash makes this call run again.
    with closing(sqlite3.connect("billing.db")) as billing, billing:  # Your payment service.
        # Each chat has its own board, so only this service can know that another chat has paid.
        billing.execute("CREATE TABLE IF NOT EXISTS refund (key, order_id PRIMARY KEY, cents)")
        billing.execute("INSERT OR IGNORE INTO refund VALUES (?, ?, ?)", (key, order, cents))
        found = billing.execute("SELECT key, cents FROM refund WHERE order_id = ?", (order,))
        paid_by, paid = found.fetchone()
    return f"Refunded {paid} cents." if paid_by == key else f"Already refunded: {paid} cents."


assistant = model_source(
    agent,
    name="assistant",
    watches=Message,
    history=(Message, Reply),
    serial_by=lambda message: "chat",
    accept=lambda text, turn: Reply(text=text),
    writes=Reply,
    stream=True,
    quorum=2,
)


@on(Failed("assistant"), writes=Reply)
def apologise(failure: Failure, turn: Turn) -> None:
    turn.post(Reply(text="Sorry, I could not do that. A colleague will look into it."))


TEAM = (assistant, apologise)
app = FastAPI()


@app.get("/")
def page() -> FileResponse:
    return FileResponse(Path(__file__).with_suffix(".html"))


@app.post("/chats/{customer}")
async def say(customer: UUID, text: Annotated[str, Body(min_length=1, max_length=4000)]) -> None:
    """The browser makes up the customer's id, and keeps it secret. Put your own sign-in here."""
    async with Board(STORE, str(customer)) as board:
        await board.post(Message(text=text))


@app.get("/chats/{customer}")
async def follow(customer: UUID) -> EventSourceResponse:
    def chat(board: Board) -> dict[str, str]:
        view = board.view()
        said = sorted([*view.all(Message), *view.all(Reply)], key=lambda entry: entry.seq)
        lines = [(entry.type, entry.value.text) for entry in said]
        return {"event": "chat", "data": json.dumps([lines, bool(questions(view))])}

    async def events() -> AsyncIterator[dict[str, str]]:
        async with Board(STORE, str(customer)) as board:
            changes = board.watch()
            yield chat(board)
            async for change in changes:
                if isinstance(change, Progress):
                    piece = [f"{change.trigger} {change.attempt}", change.value]
                    yield {"event": "piece", "data": json.dumps(piece)}
                else:
                    yield chat(board)

    return EventSourceResponse(events())
