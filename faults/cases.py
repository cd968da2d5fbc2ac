"""The workload on sleeping boards: tickets that get a reply, and questions with a deadline."""

import asyncio
import random
import time
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime, timedelta

from faults.history import Case
from moot import Answer, Board, Catalog, Fact, Question, View, on

NAMES = [f"case-{number}" for number in range(30)]
GLOB = "case-*"
_LONGEST_DEADLINE = 4.0
_PATIENCE = 20.0


class Ticket(Fact):
    operation: str


class Reply(Fact):
    operation: str


@on(Ticket, attempts=1000)
async def reply(ticket: Ticket) -> Reply:
    await asyncio.sleep(0.05)
    return Reply(operation=ticket.operation)


@on(Answer, attempts=1000)
async def follow_up(answer: Answer, turn) -> Reply:
    return Reply(operation=turn.entry(answer.question).value.text)


TEAM = reply, follow_up


async def post_to_a_case(url: str, call: Callable[..., Awaitable[None]]) -> None:
    """Post only to a board with nothing left to do, since a post would wake a stranded one."""
    async with Board(url, random.choice(NAMES)) as board:

        async def ticket(operation: str) -> None:
            await board.post(Ticket(operation=operation))

        async def question(operation: str) -> None:
            deadline = datetime.now(UTC) + timedelta(seconds=random.uniform(1, _LONGEST_DEADLINE))
            options = {"options": ["yes", "no"], "fallback": "no", "deadline": deadline}
            await board.post(Question(text=operation, **options))

        if not _unanswered(_contents(board.view())):
            await call("request", random.choice([ticket, question]))


async def read_when_done(url: str) -> dict[str, Case]:
    """Read the boards until every request has a reply, or none has got one for a long time."""
    left, since = None, time.monotonic()
    async with Catalog(url):  # The boards share its connections.
        while True:
            cases = {}
            for name in NAMES:
                async with Board(url, name) as board:
                    cases[name] = _contents(board.view())
            if (now := sum(map(_unanswered, cases.values()))) != left:
                left, since = now, time.monotonic()
            if not left or time.monotonic() - since > _PATIENCE:
                return cases
            await asyncio.sleep(0.5)


def _contents(view: View) -> Case:
    requests = [entry.value.operation for entry in view.all(Ticket)]
    requests += [entry.value.text for entry in view.all(Question)]
    return Case(requests, [entry.value.operation for entry in view.all(Reply)])


def _unanswered(case: Case) -> int:
    return len(set(case.requests).difference(case.replies))
