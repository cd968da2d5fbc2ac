import pytest

from moot import Board


@pytest.fixture
async def board():
    async with Board() as board:
        yield board
