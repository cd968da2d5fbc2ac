"""What any release stored opens whole, and can be worked on."""

import json
import shutil
from contextlib import chdir
from importlib.resources import files

import pytest

from moot import Board, Fact
from moot._core.model.records import AnyOp
from moot.apps.contracts import review
from moot.apps.intrusion import TEAM, report
from moot.coordination import Agent
from tests.formats.keeping import (
    HERE,
    SERVERS,
    Depot,
    Parcel,
    Quote,
    dispatch,
    quote,
    read,
    restored,
)
from tests.servers import or_skip

FORMATS = sorted({int(path.name.partition("-")[0]) for path in HERE.glob("*.tar.xz")})
ADDED_AFTER = {1: {"bind", "drop", "redo", "reserve", "retry"}}


@pytest.fixture
def opened(request, tmp_path):
    number, store = request.param
    shutil.unpack_archive(HERE / f"{number}-{store}.tar.xz", tmp_path, filter="data")
    with or_skip(), restored(store, tmp_path) as url:
        yield url, json.loads((tmp_path / "expected.json").read_text())


def kept(*stores):
    cases = [(number, store) for number in FORMATS for store in stores]
    return pytest.mark.parametrize("opened", cases, indirect=True, ids=str)


@kept("sqlite", *SERVERS)
async def test_it_opens_whole_and_goes_on(opened, request):
    (url, expected), (number, _) = opened, request.node.callspec.params["opened"]
    assert await read(url) == expected
    async with Board(url, "the story") as board:
        used = {op["op"] for commit in await board.log(limit=1000) for op in commit.ops}
        every = {op.__struct_config__.tag for op in AnyOp.__args__}
        assert used == every - ADDED_AFTER.get(number, set())
        assert board.view().all(Parcel)[-2].value == Parcel(number=259)
        assert (await board.run(dispatch, quote)).activations == 1
        assert board.view().latest(Quote).value.text == "paid once"
        assert (await board.post(Depot(name="north"))).reason == "duplicate"
        again = await board.post(Parcel(number=0), idempotency_key="long")
        assert again.reason == "duplicate_idempotency_key"
        async with Agent(board, "driver") as agent:
            assert (await agent.claim()).id == "drive"


@kept("sqlite")
async def test_the_applications_take_up_their_boards(opened):
    url, expected = opened
    async with Board(url, "investigation") as board:
        result = await board.run(*TEAM)
        assert (result.activations, result.failures) == (0, [])
        assert report(board.view())["conflicts"][0]["resolution"] == "kept_both"
        assert all(entry.value for entry in board.view().all(Fact))
    with chdir(files("moot.apps.contracts") / "_examples"):
        reviewed = await review("en-supply.txt", board=url)
        again = await review("en-supply.txt", board=url)
    assert reviewed["board"] in expected
    assert (len(reviewed["findings"]), again["run"]["activations"]) == (4, 0)
