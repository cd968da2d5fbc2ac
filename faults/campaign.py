"""Runs the workloads through a series of faults, and gives their history."""

import time
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from random import Random

from tenacity import retry, retry_if_exception_type, stop_after_delay, wait_fixed

from faults import cases
from faults.crew import Crew
from faults.history import History
from faults.maintenance import Maintenance
from faults.nemesis import Nemesis
from faults.rig import Rig
from faults.workload import contents, open_accounts
from moot import Board, StoreError, StoreUnavailable

WORKERS = 3

patiently = retry(
    retry=retry_if_exception_type(StoreUnavailable),
    wait=wait_fixed(0.2),
    stop=stop_after_delay(60),
    reraise=True,
)


async def campaign(
    rig: Rig,
    faults: int,
    *,
    kinds: Sequence[str] = (),
    bug: str | None = None,
    seed: int = 0,
    longest: float = 3.0,
    progress: Callable[[int, str], None] = lambda number, fault: None,
) -> History:
    """Every workload must commit again after each fault, before the next is dealt."""
    crew, random = Crew("faults.worker", rig.url, bug), Random(seed)
    nemesis = Nemesis(rig, crew, Maintenance(rig.url, random), random, longest)
    history = crew.history
    await until_ready(rig.url)
    await open_accounts(rig.url)
    try:
        for _ in range(WORKERS):
            await crew.hire()
        await crew.until_all_are("working")
        await crew.until_progress("the start")
        for number, fault in enumerate(islice(deal(kinds or rig.faults, random), faults), 1):
            if history.mishaps:
                break
            progress(number, fault)
            history.faults.append((time.monotonic(), fault))
            try:
                await getattr(nemesis, fault)()
            except StoreError as error:
                history.mishaps.append(f"{fault}: {error}")
            await crew.until_progress(fault)
        for state in ("idle", "drained", "finished"):
            crew.advance()
            await crew.until_all_are(state)
            if state == "idle":
                history.cases = await patiently(cases.read_when_done)(rig.url)
    except StoreError as error:
        history.mishaps.append(str(error))
    finally:
        await crew.dismiss()
    try:
        async with Board(rig.url) as board:
            history.final = contents(board.view())
    except StoreError as error:
        history.mishaps.append(str(error))
    return history


@patiently
async def until_ready(url: str) -> None:
    """A new cluster takes a while to count its nodes and to elect its first leaders."""
    async with Board(url):
        pass


def deal(kinds: Sequence[str], random: Random) -> Iterator[str]:
    """Shuffle the kinds like a pack of cards, so that a short campaign still meets each."""
    while True:
        yield from random.sample(kinds, len(kinds))
