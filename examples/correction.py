"""Correct one fact, and pay only for the model calls whose prompts change.

Three leases are rated against the market rent of their town. Each rating is then worded as a
letter to the tenant. One town's rent is corrected. Two leases are rated again, one of
them comes out the same, and so only one letter is rewritten.

Needs the llm extra. A scripted stand-in answers, unless MOOT_MODEL names a real model.
"""

import asyncio
import os
import re
from typing import Literal

from pydantic_ai.messages import ModelMessage, ModelResponse, ToolCallPart
from pydantic_ai.models.function import AgentInfo, FunctionModel

from moot import Board, Fact
from moot.llm import model_source


class Market(Fact, key="town"):
    town: str
    usual_rent: int


class Lease(Fact):
    tenant: str
    town: str
    rent: int


class Rating(Fact, key="tenant"):
    tenant: str
    verdict: Literal["fair", "high"]


class Letter(Fact, key="tenant"):
    tenant: str
    text: str


async def stand_in(messages: list[ModelMessage], info: AgentInfo) -> ModelResponse:
    def shown(field: str) -> str:
        found = re.search(rf"\b{field}\W+(\w+)", str(messages[-1].parts[-1].content))
        return found[1] if found else ""

    answer = {"tenant": shown("tenant")}
    if shown("verdict"):
        answer["text"] = f"Your rent is {shown('verdict')}."
    else:
        answer["verdict"] = "high" if int(shown("rent")) > int(shown("usual_rent")) else "fair"
    return ModelResponse([ToolCallPart(info.output_tools[0].name, answer)])


MODEL = os.environ.get("MOOT_MODEL") or FunctionModel(stand_in)

rater = model_source(
    MODEL,
    name="rater",
    watches=Lease,
    reads=Market,
    shows=lambda turn: [*turn.new, turn.get(Market, turn.new[0].value.town)],
    output=Rating,
    instructions="Say whether the lease's rent is above the usual rent in its town.",
)
writer = model_source(
    MODEL,
    name="writer",
    watches=Rating,
    shows=lambda turn: turn.new,
    output=Letter,
    instructions="Tell the tenant the verdict in one sentence.",
)

TEAM = (rater, writer)


async def seed(board: Board) -> None:
    await board.post_many(
        [
            Market(town="Ely", usual_rent=900),
            Market(town="Rye", usual_rent=800),
            Lease(tenant="ann", town="Ely", rent=1000),
            Lease(tenant="ben", town="Ely", rent=1500),
            Lease(tenant="cy", town="Rye", rent=700),
        ]
    )


async def main() -> None:
    async with Board() as board:
        await seed(board)
        first = await board.run(*TEAM)
        print(f"first run: {first.activations} model calls, {first.tokens} tokens")
        before = {entry.id for entry in board.view().all(Letter)}

        wrong = board.view().get(Market, "Ely")
        await board.post(Market(town="Ely", usual_rent=1100), replaces=wrong.id)
        again = await board.run(*TEAM)
        print(f"after the correction: {again.activations} model calls, {again.tokens} tokens")
        print(f"not paid for again: {first.activations - again.activations} calls")
        for entry in board.view().all(Letter):
            print(
                f"  {entry.value.tenant}: {entry.value.text}",
                "(kept)" if entry.id in before else "(new)",
            )


if __name__ == "__main__":
    asyncio.run(main())
