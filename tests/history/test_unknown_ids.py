"""On an archived board, an id that no entry ever had is refused without reading the log."""

import pytest

from moot import BadInput, Board, Fact
from moot._core.board.replica import Replica


class Order(Fact):
    number: int


@pytest.mark.parametrize("method", ["why", "retract", "restore"])
@pytest.mark.parametrize("unknown", ["0" * 16, "not an id"])
async def test_an_unknown_id_replays_nothing(tmp_path, monkeypatch, method, unknown):
    async with Board(tmp_path / "b.db") as board:
        first, *_ = await board.post_many(Order(number=number) for number in range(50))
        await board.archive(20)
        await board.archive(10)
    async with Board(tmp_path / "b.db") as board:
        with monkeypatch.context() as patch:
            patch.setattr(Replica, "replay", None)
            with pytest.raises(BadInput, match="no entry"):
                await getattr(board, method)(unknown)
        assert (await board.why(first.id)).entry.value.number == 0
