"""Listing a store's boards and questions, and boards that go while they are served."""

import asyncio
from pathlib import Path
from urllib.parse import quote

import pytest

from moot import Board, Question, on
from moot.server._boards import Boards
from tests.server.serving import evidence


async def ask(url, name, *texts):
    async with Board(url, name) as board:
        await board.post_many(Question(text=text) for text in texts)


async def test_boards_and_questions_are_paged_within_a_tokens_scope(url, call):
    await ask(url, "case-1", "a")
    await ask(url, "case-2", "b")
    await ask(url, "secret", "c")
    for path, key in (("/v1/boards", "name"), ("/v1/questions", "board")):
        first = (await call("nemo").get(path, params={"limit": 1})).json()
        rest = (await call("nemo").get(path, params={"after": first["next"]})).json()
        assert [one[key] for one in first["items"] + rest["items"]] == ["case-1", "case-2"]
        assert rest["next"] is None
        assert (await call("nemo").get(path, params={"match": "s*"})).json()["items"] == []
    asking = (await call("rita").get("/v1/boards", params={"has_questions": True})).json()
    assert asking["boards"] == ["case-1", "case-2", "secret"]
    assert 'board="case' not in (await call("rita").get("/metrics")).text


async def test_boards_and_questions_are_filtered_by_words_and_failures(url, call):
    @on(Question)
    def broken(_: Question) -> None:
        raise PermissionError("no")

    await ask(url, "Acme/north", "Refund 400?", "Close the ticket?", "Refund 900?")
    await ask(url, "globex", "Refund 5?")
    async with Board(url, "globex") as board:
        await board.run(broken)

    async def listed(path, **params):
        return (await call("rita").get(f"/v1/{path}", params=params)).json()

    assert (await listed("boards", q="NORTH"))["boards"] == ["Acme/north"]
    failing = (await listed("boards", has_failures=True))["items"]
    assert [(one["name"], one["parked"]) for one in failing] == [("globex", 1)]
    assert (await listed("boards", has_failures=False))["boards"] == ["Acme/north"]
    first = await listed("questions", q="acme refund", limit=1)
    rest = await listed("questions", q="acme refund", after=first["next"])
    texts = sorted(one["text"] for one in first["items"] + rest["items"])
    assert (texts, rest["next"]) == (["Refund 400?", "Refund 900?"], None)


@pytest.mark.parametrize("name", ["a/b", "a%2Fb", "case-1/entries", "/", "台北/ 1?#"])
async def test_any_name_of_a_board_can_be_put_in_a_path(url, call, name):
    await ask(url, name, "here")
    path = f"/v1/boards/{quote(name, safe='')}"
    assert (await call("rita").get(path)).json()["name"] == name
    assert (await call("rita").get(path + "/questions")).json()["items"][0]["text"] == "here"
    assert (await call("scout").get(path)).status_code == 403


async def test_a_board_is_closed_once_nobody_has_asked_for_it(url, monkeypatch):
    monkeypatch.setattr("moot.server._limits.IDLE_SECONDS", 0.2)
    boards = Boards(url)
    async with boards.use("case", create=True):
        await asyncio.sleep(0.4)
        assert len(boards.opened()) == 1
    async with asyncio.timeout(20):
        while boards.opened():  # noqa: ASYNC110
            await asyncio.sleep(0.02)
    await boards.close()


@pytest.mark.parametrize("name", ["case", "default"])
@pytest.mark.parametrize("how", ["dropped", "deleted"])
async def test_a_board_that_goes_gives_404_and_its_successor_is_served(url, call, how, name):
    hana, entries = call("hana"), f"/v1/boards/{name}/entries"
    await hana.put(f"/v1/boards/{name}")
    await hana.put(f"/v1/boards/{name}/agent", json={})
    assert (await hana.post(entries, json=evidence("old"))).status_code == 201
    if how == "dropped":
        await Board.drop(url, name)
    else:
        Path(url).unlink()  # noqa: ASYNC240
    assert (await hana.post(entries, json=evidence("lost"))).status_code == 404
    assert (await hana.get(entries)).status_code == 404
    for path in ("/health", "/metrics", "/v1/boards"):
        assert (await hana.get(path)).status_code == 200
    await ask(url, name, "new")
    assert [one["label"] for one in (await hana.get(entries)).json()["items"]] == ["new"]
