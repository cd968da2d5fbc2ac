"""Writes boards for each store, to be opened by every later release.

`python -m tests.formats.keeping` adds those of the current format, and never replaces any. Each
archive holds what the store itself keeps, and `expected.json`: what Moot read when it wrote that.
"""

import asyncio
import json
import shutil
import subprocess
import tarfile
import tempfile
from contextlib import chdir, contextmanager
from datetime import UTC, datetime
from decimal import Decimal
from importlib.resources import files
from pathlib import Path

from moot import (
    Batch,
    Board,
    Fact,
    Join,
    Limits,
    Question,
    Ruling,
    Setting,
    on,
    outcomes,
    questions,
)
from moot._core.model.records import FORMAT
from moot.apps.contracts import review
from moot.apps.intrusion import TEAM, post_inputs
from moot.coordination import Agent, Task
from tests.core.facts import argue
from tests.servers import Nats, Postgres, Redis, _program

HERE = Path(__file__).parent
SERVERS = {"postgres": Postgres, "redis": Redis, "nats": Nats}
DATA = {"redis": "appendonlydir", "nats": "data"}


class Parcel(Fact, name="kept.Parcel"):
    number: int
    price: Decimal = Decimal("1.50")
    sent: datetime = datetime(2030, 1, 1, tzinfo=UTC)
    label: str = "包裹\0"
    seal: bytes = b"\xff"


class Route(Fact, key="number", name="kept.Route"):
    number: int
    depot: str


class Depot(Fact, merge=True, name="kept.Depot"):
    name: str


class Quote(Fact, name="kept.Quote"):
    text: str


@on(Join(Parcel, Route, key="number"))
async def dispatch(parcel: Parcel, route: Route) -> Depot:
    return Depot(name=route.depot)


@on(Ruling)
async def quote(ruling: Ruling, turn) -> Quote:
    """Given deps, it pays for its text and is then cut off. Without them it must not pay."""

    async def pay() -> str:
        turn.spend(tokens=7, usd=0.25)
        return turn.deps

    text = await turn.once("quote", pay)
    await asyncio.sleep(60 if turn.deps else 0)
    return Quote(text=text)


class Fee(Fact, key="depot", name="kept.Fee"):
    depot: str
    routes: int


class Charge(Fact, lasting=True, name="kept.Charge"):
    routes: int


@on(Route, where=lambda route: route.depot != "closed")
async def count(route: Route, turn) -> Fee:
    return Fee(depot=route.depot, routes=len(turn.find(Route, depot=route.depot)))


@on(Batch(Fee, seconds=0.001), attempts=1)
async def charge(fees: list[Fee], turn) -> Charge | None:
    async def pay() -> int:
        return len(fees)

    if turn.find(Charge, routes=len(fees)):
        return None
    paid = await turn.once("charge", pay)
    assert turn.deps, "the bank is closed"
    return Charge(routes=paid)


async def follow_reads(board):
    """Store reads, a redo, a dropped result, and an effect that is parked and then retried."""
    route = await board.post(Route(number=900, depot="west"))
    await board.run(count, charge)
    await board.retry(charge)
    await board.run(charge, deps="open")
    await board.redo(count)
    await board.post(Route(number=900, depot="closed"), replaces=route.id)
    await board.run(count)


async def write_story(url):
    """Use every operation, a record in chunks, a trimmed segment and a checkpoint."""
    async with Board(url, "the story") as board:
        parcels = [await board.post(Parcel(number=number)) for number in range(260)]
        await board.post(Parcel(number=-1, label="long " * 120_000), idempotency_key="long")
        route = await board.post(Route(number=1, depot="north"))
        await board.post_many([Route(number=2, depot="north"), Route(number=3, depot="east")])
        await board.run(dispatch)
        await board.post(Route(number=1, depot="south"), replaces=route.id)
        await board.post(Depot(name="north"), author="clerk")
        await board.rollback(source="clerk")
        await board.retract(parcels[3].id, "lost")
        await board.retract(parcels[2].id, "lost")
        await board.restore(parcels[2].id)
        await board.run(dispatch)
        await follow_reads(board)
        await board.archive(keep=100)
        await board.compact()
        await board.post_many([Setting(name="speed", value=2), Question(text="Go on?")])
        await argue(board, "cause", fire=1, fog=1)
        await board.decide("cause", "fog", by="duty-analyst")
        await argue(board, "origin", inside=2, outside=2)
        await board.run(quote, deps="paid once", limits=Limits(seconds=0.5))
        async with Agent(board, "courier") as agent:
            await agent.plan(Task(id="load"), Task(id="drive", depends_on=["load"]))
            async with agent.lock("van", "1"):
                await agent.finish((await agent.claim()).id)
            await agent.send("ProgressUpdate", {"loaded": True})


async def write_applications(url):
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(files("moot.apps.intrusion") / "example/logs", folder, dirs_exist_ok=True)
        async with Board(url, "investigation") as board:
            await post_inputs(board, [folder])
            await board.run(*TEAM)
    with chdir(files("moot.apps.contracts") / "_examples"):
        await review("en-supply.txt", board=url)


async def read(url):
    """Give all that each board holds, as JSON."""
    found = {}
    for name in await Board.names(url):
        async with Board(url, name) as board:
            log = await board.log(limit=10**6)
            ids = [op["id"] for commit in log for op in commit.ops if op["op"] == "post"]
            view = board.view()
            whys = [await board.why(id) for id in ids]
            found[name] = {
                "commits": [[one.author, one.at.isoformat(), len(one.ops)] for one in log],
                "entries": [
                    [w.id, w.entry.type, w.entry.status, w.entry.finders, w.entry.data]
                    for w in whys
                ],
                "grounds": [[below.id for _, below, _ in why.walk()] for why in whys],
                "outcomes": [[one.about, one.verdict, one.reason] for one in outcomes(view)],
                "questions": [one.id for one in questions(view)],
            }
    return json.loads(json.dumps(found))


@contextmanager
def restored(store, folder):
    """Give the URL of a store that has been loaded from an unpacked archive."""
    if store == "sqlite":
        yield str(folder / "boards.db")
        return
    server = SERVERS[store]()
    if store in DATA and (folder / DATA[store]).exists():
        shutil.copytree(folder / DATA[store], server.folder / DATA[store])
    with server:
        if (dump := folder / "dump.sql").exists():
            psql = [_program("psql", "postgresql"), "-qv", "ON_ERROR_STOP=1", "-f", dump]
            subprocess.run([*psql, server.url], check=True, capture_output=True)
        yield server.url
        if store == "postgres":
            subprocess.run([_program("pg_dump", "postgresql"), "-Of", dump, server.url], check=True)
        else:
            server.crash()
            shutil.copytree(server.folder / DATA[store], folder / DATA[store], dirs_exist_ok=True)


def keep(store, archive):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with restored(store, folder) as url:
            asyncio.run(write_story(url))
            if store == "sqlite":
                asyncio.run(write_applications(url))
            (folder / "expected.json").write_text(json.dumps(asyncio.run(read(url))))
        with tarfile.open(archive, "x:xz") as packed:
            packed.add(folder, ".")


if __name__ == "__main__":
    for store in ("sqlite", *SERVERS):
        if not (path := HERE / f"{FORMAT}-{store}.tar.xz").exists():
            keep(store, path)
