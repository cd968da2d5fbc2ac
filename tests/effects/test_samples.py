"""No example or sample that moves money pays again when a paid amount is corrected."""

import asyncio
import re
import runpy
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from moot import Board, questions

ROOT = Path(__file__).parents[2]


def example(name):
    return runpy.run_path(str(ROOT / "examples" / f"{name}.py"))


async def run_and_approve(board, team, people=("manager",)):
    await board.run(*team)
    for question in questions(board.view()):
        for person in people:
            await board.answer(question.id, "yes", by=person)
    assert (await board.run(*team)).finished


def recorded(board, kind, field="amount"):
    return [getattr(entry.value, field) for entry in board.view().all(kind)]


@pytest.mark.parametrize("interrupted", [False, True])
@pytest.mark.parametrize(("first", "second"), [(400, 450), (40, 45), (40, 450), (400, 45)])
async def test_approval(board, first, second, interrupted):
    code, paid = example("approval"), asyncio.Event()
    names = code["transfer"].__globals__

    async def pay_and_hang(amount, key):
        await code["transfer"](amount, key)
        paid.set()
        await asyncio.Event().wait()

    await board.post(code["Refund"](order="B-2", amount=first))
    if interrupted:
        names["transfer"] = pay_and_hang
        running = asyncio.create_task(run_and_approve(board, code["TEAM"]))
        await paid.wait()
        running.cancel()
        await asyncio.wait([running])
        names["transfer"] = code["transfer"]
    else:
        await run_and_approve(board, code["TEAM"])
    await code["correct"](board, "B-2", second)
    await run_and_approve(board, code["TEAM"])
    for source in code["TEAM"]:
        await board.redo(source)
    await run_and_approve(board, code["TEAM"])
    assert list(code["TRANSFERS"].values()) == recorded(board, code["Payout"]) == [first]


@pytest.mark.parametrize("withdrawn", [False, True])
async def test_three_way_join(board, withdrawn):
    code = example("three_way_join")
    await code["seed"](board)
    await board.run(*code["TEAM"])
    if withdrawn:
        await board.retract(board.view().find(code["Invoice"], order="A-1")[0].id)
    await board.post(code["Invoice"](order="A-1", units=7))
    await board.run(*code["TEAM"])
    assert list(code["TRANSFERS"].values()) == recorded(board, code["Payment"], "units") == [8]


async def test_the_sample_on_asking_a_human(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = (ROOT / "docs" / "humans.md").read_text(encoding="utf-8")
    (tmp_path / "sample.py").write_text(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1])
    code = await asyncio.to_thread(runpy.run_path, "sample.py")
    async with Board("refunds.db") as board:
        old = board.view().get(code["Refund"], "B-2")
        await board.post(code["Refund"](order="B-2", amount=450), replaces=old.id)
        await run_and_approve(board, [code["clerk"], code["cashier"]])
        assert list(code["transfers"].values()) == recorded(board, code["Payout"]) == [400]


async def test_support_desk(tmp_path, monkeypatch):
    for package in ("fastapi", "sse_starlette", "pydantic_ai"):
        pytest.importorskip(package)
    from pydantic_ai.models.function import DeltaToolCall, FunctionModel

    async def model(messages, _):
        last = messages[-1].parts[-1]
        if last.part_kind == "tool-return":
            yield last.content
        else:
            cents = re.findall(r"refund (\d+)", last.content)[-1]
            yield {0: DeltaToolCall("refund", f'{{"order": "A-7", "cents": {cents}}}')}

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MOOT_MODEL", "test")
    code, replies = example("support_desk"), []
    with code["agent"].override(model=FunctionModel(stream_function=model)):
        for chat, cents in [("one", 400), ("one", 450), ("two", 500)]:
            async with Board("desk.db", chat) as board:
                await board.post(code["Message"](text=f"refund {cents}"))
                await run_and_approve(board, code["TEAM"], people=("manager", "auditor"))
                replies.append(recorded(board, code["Reply"], "text")[-1])
    assert replies == ["Refunded 400 cents.", *["Already refunded: 400 cents."] * 2]
    with closing(sqlite3.connect("billing.db")) as billing:
        assert billing.execute("SELECT cents FROM refund").fetchall() == [(400,)]
