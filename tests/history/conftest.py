import pytest

from moot import Board


@pytest.fixture
async def board(clock):
    async with Board(clock=clock) as board:
        yield board


@pytest.fixture
def path(tmp_path):
    return tmp_path / "board.db"
