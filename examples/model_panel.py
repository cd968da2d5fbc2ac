"""A panel of models answers a question from three passages, and keeps its dissent.

Needs the llm extra and a model:  python examples/model_panel.py PROVIDER:NAME
"""

import asyncio
import sys

from moot import Board, Limits, outcome
from moot.llm import Inquiry, Opinion, Passage, panel

QUESTION = "May the tenant keep a dog?"
PASSAGES = {
    "lease, clause 9": "No animal may be kept in the flat without the landlord's written consent.",
    "email from the agent": "The landlord told me on the phone that a small dog would be fine.",
    "lease, clause 14": "The agent may give any notice or consent on the landlord's behalf.",
}


async def main(model: str) -> None:
    async with Board() as board:
        await board.post_many(Passage(origin=name, text=text) for name, text in PASSAGES.items())
        await board.post(Inquiry(question=QUESTION))
        result = await board.run(*panel(model, options=["yes", "no"]), limits=Limits(tokens=50_000))
        for failure in result.failures:
            print(failure.source, "failed:", failure.traceback.splitlines()[-1])
        for entry in board.view().all(Opinion):
            print(f"Round {entry.value.round}, {entry.author}: {entry.value.verdict}")
        print(outcome(board.view(), QUESTION).explanation)


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1]) if len(sys.argv) == 2 else sys.exit(__doc__))
