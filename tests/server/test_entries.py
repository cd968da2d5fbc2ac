from contextlib import asynccontextmanager

import httpx
import pytest
from fastapi import FastAPI
from pydantic import Field

from moot import Board, Evidence, Fact, on
from moot.server import Server
from tests.server.serving import B, bearer, evidence

ENTRIES = f"{B}/entries"


class Parcel(Fact, key="code"):
    code: str
    grams: int = Field(gt=0)


async def posted(client, body):
    response = await client.post(ENTRIES, json=body)
    assert response.status_code == 201, response.text
    return response.json()["id"]


async def labels(client, **params):
    page = (await client.get(ENTRIES, params=params)).json()
    return [entry["label"] for entry in page["items"]]


async def test_a_post_reaches_python_under_the_name_of_its_token(call, board):
    id = await posted(call("ada"), evidence("a failed logon"))
    (entry,) = (await board.refresh()).all(Evidence)
    assert (entry.id, entry.author, entry.value.summary) == (id, "ada", "a failed logon")
    assert (await call("rita").get(f"{ENTRIES}/{id}")).json()["value"] == entry.data


async def test_a_post_wakes_a_source_whose_work_is_then_reported(call, board):
    @on(Evidence)
    def weigh(found: Evidence) -> Parcel:
        return Parcel(code=found.summary, grams=1)

    await posted(call("ada"), evidence("p1"))
    await board.run(weigh)
    report = (await call("rita").get(f"{B}/sources")).json()
    assert [(s["name"], s["written"]) for s in report["diagnosis"]["sources"]] == [("weigh", 1)]
    assert report["why_not"]["weigh"]["reason"] == "nothing_new"


@pytest.mark.parametrize(
    ("value", "place"),
    [
        ({"code": "a", "grams": 0}, "value.grams"),
        ({"code": "a", "grams": "5"}, "value.grams"),
        ({"code": "a"}, "value"),
        ({"code": "a", "grams": 1, "gram": 1}, "value"),
    ],
)
async def test_a_post_is_checked_against_the_schema_on_the_board(call, board, value, place):
    await board.declare(Parcel)
    response = await call("ada").post(ENTRIES, json={"type": "Parcel", "value": value})
    assert response.status_code == 422
    assert response.headers["content-type"] == "application/problem+json"
    assert [error["at"] for error in response.json()["errors"]] == [place]
    assert (await board.refresh()).count(Parcel) == 0


async def test_a_misspelt_type_gets_a_suggestion(call):
    response = await call("ada").post(ENTRIES, json=evidence("x") | {"type": "moot.Evidense"})
    assert response.status_code == 404
    assert "Did you mean Evidence?" in response.json()["detail"]


async def test_replacing_a_key_takes_the_version_that_was_read(call, board):
    await board.declare(Parcel)
    ada = call("ada")
    first = await posted(ada, {"type": "Parcel", "value": {"code": "a", "grams": 1}})
    await posted(ada, {"type": "Parcel", "value": {"code": "a", "grams": 2}, "replaces": first})
    late = {"type": "Parcel", "value": {"code": "a", "grams": 3}, "replaces": first}
    assert (await ada.post(ENTRIES, json=late)).json()["code"] == "stale_version"
    assert (await board.refresh()).get(Parcel, "a").value.grams == 2


async def test_an_idempotency_key_belongs_to_its_author(call):
    key = {"idempotency-key": "k"}
    first = await call("ada").post(ENTRIES, json=evidence("one"), headers=key)
    again = await call("ada").post(ENTRIES, json=evidence("one"), headers=key)
    misused = await call("ada").post(ENTRIES, json=evidence("two"), headers=key)
    other = await call("bob").post(ENTRIES, json=evidence("three"), headers=key)
    assert [one.status_code for one in (first, again, misused, other)] == [201, 200, 409, 201]
    assert again.json()["id"] == first.json()["id"]
    assert await labels(call("rita")) == ["three", "one"]


@pytest.mark.parametrize(("cursor", "start"), [("before", {}), ("after", {"after": 0})])
async def test_pages_of_one_snapshot_hold_each_entry_once(call, board, cursor, start):
    await board.post_many(Parcel(code=str(n), grams=1) for n in range(25))
    params, seen = {"limit": 10, **start}, []
    while True:
        page = (await call("rita").get(ENTRIES, params=params)).json()
        seen += [int(entry["value"]["code"]) for entry in page["items"]]
        await board.post(Parcel(code=str(100 + len(seen)), grams=1))
        if page["next"] is None:
            break
        params |= {cursor: page["next"], "at": page["position"]}
    assert seen == sorted(range(25), reverse=cursor == "before")


async def test_filters(call, board):
    rita = call("rita")
    await posted(call("ada"), evidence("Straße closed"))
    assert await labels(rita, q="STRASSE clo") == ["Straße closed"]
    gone = await posted(call("bob"), evidence("bridge closed"))
    await board.post(Parcel(code="closed", grams=7))
    assert await labels(rita, q="closed", type="Evidence") == ["bridge closed", "Straße closed"]
    assert await labels(rita, author="bob") == ["bridge closed"]
    assert await labels(rita, where="grams=7") == ["code: closed · grams: 7"]
    await board.retract(gone)
    assert await labels(rita, q="bridge") == []
    assert await labels(rita, q="bridge", history=True) == ["bridge closed"]


async def test_retraction_takes_what_rests_on_an_entry_and_the_past_keeps_it(call):
    ada = call("ada")
    ground = await posted(ada, evidence("ground"))
    top = await posted(call("bob"), evidence("top", because=[ground]))
    before = (await ada.get(B)).json()["position"]
    nodes = (await ada.get(f"{ENTRIES}/{top}/why")).json()["nodes"]
    assert [node["id"] for node in nodes] == [top, ground]
    assert nodes[0]["grounds"] == [{"id": ground, "kind": "because", "holds": True}]

    trial = await ada.post(f"{ENTRIES}/{ground}/retract", json={"dry_run": True})
    assert trial.json()["count"] == 2
    assert await labels(ada) == ["top", "ground"]
    await ada.post(f"{ENTRIES}/{ground}/retract", json={"reason": "misread"})
    assert await labels(ada) == []
    assert await labels(ada, at=before) == ["top", "ground"]
    assert "misread" in (await ada.get(f"{ENTRIES}/{ground}/why")).json()["nodes"][0]["reason"]
    assert (await call("hana").post(f"{ENTRIES}/{ground}/restore")).json()["count"] == 2
    log = (await ada.get(f"{B}/log", params={"after": before})).json()["items"]
    assert [(one["author"], *one["did"]) for one in log] == [
        ("ada", "retract"),
        ("hana", "restore"),
    ]


async def test_an_archived_entry_can_still_be_read(call, board):
    id = await posted(call("ada"), evidence("old"))
    await board.retract(id)
    assert await board.archive() == 1
    assert (await call("rita").get(f"{ENTRIES}/{id}")).json()["label"] == "old"


async def test_reading_creates_no_board(call):
    hana = call("hana")
    assert (await hana.get("/v1/boards/case-2")).status_code == 404
    assert (await hana.get("/v1/boards")).json()["boards"] == ["default"]
    await hana.put("/v1/boards/case-2")
    assert (await hana.get("/v1/boards")).json()["boards"] == ["case-2", "default"]


async def test_health_and_metrics(call):
    await posted(call("ada"), evidence("x"))
    assert (await call(None).get("/health")).json() == {"status": "ok"}
    lines = (await call("rita").get("/metrics")).text.splitlines()
    assert 'moot_board_entries{board="default"} 1.0' in lines
    assert 'moot_http_requests_total{method="POST",route="post_entry",status="201"} 1.0' in lines


async def test_it_mounts_in_an_app_that_keeps_its_own_board(tokens):
    async with Board() as board:
        server = Server(board, tokens)

        @asynccontextmanager
        async def lifespan(_):
            async with server:
                yield

        app = FastAPI(lifespan=lifespan)
        app.mount("/moot", server)
        client = httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://localhost")
        async with lifespan(app):
            for path in ("/", "/assets/main.js", "/health"):
                assert (await client.get(f"/moot{path}")).status_code == 200
            assert (await client.get("/moot/openapi.json")).json()["servers"] == [{"url": "/moot"}]
            assert (await client.get(f"/moot{B}")).status_code == 401
            await client.post(f"/moot{ENTRIES}", json=evidence("x"), headers=bearer("ada"))
            for query, status in (("type=Evidence", 200), ("typ=Evidence", 422)):
                reply = await client.get(f"/moot{ENTRIES}?{query}", headers=bearer("ada"))
                assert reply.status_code == status
        assert (await board.refresh()).count(Evidence) == 1


async def test_an_idempotency_key_of_a_message_does_not_swallow_a_post(call):
    ada, key = call("ada"), {"idempotency-key": "1"}
    await ada.post(f"{B}/messages", json={"type": "SyncRequest"}, headers=key)
    assert (await ada.post(f"{B}/entries", json=evidence("x"), headers=key)).status_code == 201


async def test_moots_own_types_can_be_read_by_short_names_and_before_their_first_use(call):
    async def types(name):
        page = (await call("rita").get(f"{B}/entries", params={"type": name})).json()
        return [entry["type"] for entry in page["items"]]

    await call("ada").post(f"{B}/entries", json=evidence("x"))
    assert [await types(name) for name in ("Message", "Answer", "Question")] == [[], [], []]
    await call("ada").post(f"{B}/messages", json={"type": "SyncRequest"})
    assert await types("Message") == await types("Coordination") == ["moot.coordination.Message"]


async def test_a_time_without_a_zone_is_shown_its_repair(call):
    body = evidence("x")
    body["value"]["at"] = "2030-01-01T09:00:00"
    assert "time zone" in (await call("ada").post(f"{B}/entries", json=body)).json()["detail"]


async def test_a_call_that_has_nothing_to_say_needs_no_body(call):
    hana = call("hana")
    posted = (await hana.post(f"{B}/entries", json=evidence("x"))).json()["id"]
    responses = [
        await hana.post(f"{B}/entries/{posted}/retract", content='{"dry_run": true}'),
        await hana.post(f"{B}/entries/{posted}/retract"),
        await hana.put(f"{B}/agent"),
        await hana.post(f"{B}/tasks/claim"),
        await hana.put(f"{B}/pause"),
        await call(None).head("/health"),
    ]
    assert [response.status_code for response in responses] == [422, 200, 204, 200, 204, 200]


async def test_a_parameter_that_a_route_does_not_take_is_refused(call, board):
    id = await posted(call("ada"), evidence("kept"))
    misspelt = await call("rita").get(ENTRIES, params={"auther": "bob"})
    assert misspelt.status_code == 422
    assert "'auther'. It takes type, q, author" in misspelt.json()["detail"]
    misplaced = await call("ada").post(f"{ENTRIES}/{id}/retract?dry_run=true")
    assert (misplaced.status_code, "JSON body" in misplaced.json()["detail"]) == (422, True)
    assert (await board.refresh()).stands(id)
    standard = await call("rita").get(f"{B}/sparql", params={"query": "ASK {}", "format": "json"})
    assert standard.status_code == 200
