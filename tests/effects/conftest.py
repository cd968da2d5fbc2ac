from functools import partial

import pytest

from moot import Board


@pytest.fixture
async def board():
    async with Board() as board:
        yield board


@pytest.fixture
def path(tmp_path):
    return tmp_path / "board.db"


@pytest.fixture
def new(clock):
    """Makes boards on a virtual clock."""
    return partial(Board, clock=clock)
