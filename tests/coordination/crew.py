"""Agents in processes of their own: `python -m tests.coordination.crew PART URL ID [FOLDER]`."""

import asyncio
import random
import sys
from contextlib import contextmanager
from pathlib import Path

from moot import Board, Fact, Fenced
from moot.coordination import Agent


class Work(Fact):
    task: str


@contextmanager
def noted(journal, agent, lock):
    """Write to a file, which knows nothing of the board, when a lock's use begins and ends."""
    info = lock.info
    journal.write(f"in {info.resource_id} {info.mode} {agent.id} {info.fence}\n")
    yield
    journal.write(f"out {info.resource_id} {info.mode} {agent.id} {info.fence}\n")


async def contend(board, id, folder):
    dice = random.Random(id)
    with Path(folder, "journal").open("a", buffering=1) as journal:  # noqa: ASYNC230
        async with Agent(board, id) as agent:
            async for task in agent.claims():
                mode = dice.choice(["Read", "Write", "Exclusive"])
                async with agent.lock("file", dice.choice("ab"), mode, wait=True) as lock:
                    with noted(journal, agent, lock):
                        await asyncio.sleep(0.1 if mode == "Read" else 0.005)
                await agent.finish(task.id, post=[Work(task=task.id)])
                journal.write(f"finished {task.id} - {id} 0\n")


async def hold(board, id):
    """Take a task and a lock. At a line on stdin, try every way of writing.

    Only an open board declares it dead, so open none until it has printed its first line.
    """
    async with Agent(board, id, timeout=0.3) as agent:
        task, lock = await agent.claim(), await agent.lock("file", "a")
        print(lock.fence, flush=True)
        sys.stdin.readline()  # No heartbeat and no reading of the log, so it cannot know its fate.
        attempts = [
            agent.finish(task.id, post=[Work(task="finish")]),
            agent.post(Work(task="post")),
            agent.transact(lambda turn: turn.post(Work(task="transact"))),
            board.post(Work(task="by name"), author=id),
            agent.lock("file", "b"),
            agent.working("still"),
            agent.send("SyncRequest"),
            lock.release(),
        ]
        outcomes = await asyncio.gather(*attempts, return_exceptions=True)
        print(sum(isinstance(outcome, Fenced) for outcome in outcomes), "of", len(outcomes))


async def main(part, url, *arguments):
    async with Board(url) as board:
        await {"contend": contend, "hold": hold}[part](board, *arguments)


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
