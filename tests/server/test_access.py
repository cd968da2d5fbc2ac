import re

import httpx
import pytest

from moot import BadInput, Question
from moot.coordination import Agent, Task
from moot.server import Credential, Server, read_tokens
from tests.server.serving import B, bearer, evidence

RANKS = [None, "rita", "ada", "hana"]
LEAST = {
    None: "health",
    "rita": """who_am_i list_all_questions
        list_boards read_board list_types read_log read_sources list_entries
        read_entry explain_entry list_outcomes list_hypotheses read_timeline list_questions
        stream_changes stream_pulse list_agents list_locks list_tasks read_task list_messages
        sparql_query sparql_post metrics read_usage list_supports list_grounds
        list_lock_requests read_diff list_reads""",
    "ada": """post_entry retract_entry join leave take_lock release_lock plan_tasks claim_task
        end_task cancel_task reopen_task send_message""",
    "hana": """create_board restore_entry answer_question decide pause resume redo_source
        retry_source""",
}


@pytest.mark.parametrize("name", [*RANKS, "stranger"])
async def test_every_route_admits_its_role_and_those_above(call, name, monkeypatch):
    monkeypatch.setattr("moot.server._limits.STREAMS", 0)  # An admitted stream ends with a 429.
    least = {route: who for who, routes in LEAST.items() for route in routes.split()}
    rank = RANKS.index(name) if name in RANKS else 0
    for path, methods in (await call(None).get("/openapi.json")).json()["paths"].items():
        for method, operation in methods.items():
            address = re.sub(r"{.*}", "0" * 16, path.replace("{board}", "default"))
            body = {} if method in ("post", "put") else None
            status = (await call(name).request(method, address, json=body)).status_code
            if rank >= RANKS.index(least.pop(operation["operationId"])):
                assert status not in (401, 403, 405, 500), (method, path)
            else:
                assert status == (403 if rank else 401), (method, path)
    assert not least


async def test_a_token_keeps_to_its_regions_and_boards(call):
    scout = call("scout")
    await call("hana").put("/v1/boards/secret")
    assert (await scout.post(f"{B}/entries", json=evidence("x"))).status_code == 201
    question = {"type": "Question", "value": {"text": "?"}}
    refused = [
        await scout.post(f"{B}/entries", json=question),
        await scout.put(f"{B}/agent", json={}),
        await scout.post(f"{B}/tasks", json={"tasks": [{"id": "a"}]}),
        await scout.post(f"{B}/messages", json={"type": "SyncRequest"}),
        await scout.post(f"{B}/sparql", data={"update": "INSERT DATA { <a:a> <a:b> 1 }"}),
        await scout.get("/v1/boards/secret"),
    ]
    assert [response.status_code for response in refused] == [403] * 6
    assert (await scout.get("/v1/boards")).json()["boards"] == ["default"]
    assert "secret" not in (await scout.get("/metrics")).text
    types = (await scout.get(f"{B}/types")).json()
    assert [kind["name"] for kind in types if kind["writable"]] == ["moot.Evidence"]


async def test_nobody_writes_in_another_name(call, board):
    ada, asked = call("ada"), await board.post(Question(text="Go?"))
    await board.answer(asked.id, "no")
    assert (await ada.post(f"{B}/entries", json=evidence("x", author="hana"))).status_code == 422
    answer = {"type": "Answer", "value": {"question": asked.id, "choice": "yes", "by": "hana"}}
    assert (await ada.post(f"{B}/entries", json=answer)).status_code == 403
    assert (await ada.post(f"{B}/entries/{asked.id}/retract", json={})).status_code == 403


@pytest.mark.parametrize("name", ["ada", "hana"])
async def test_locks_and_tasks_are_not_plain_entries(call, board, name):
    async with Agent(board, name) as agent:
        await agent.plan(Task(id="a"))
        lock = await agent.lock("file", "a.py")
        task = {"type": "moot.coordination.Task", "value": {"id": "b", "depends_on": ["b"]}}
        retraction = f"{B}/entries/{lock.info.entry}/retract"
        assert (await call(name).post(f"{B}/entries", json=task)).status_code == 403
        assert (await call(name).post(retraction, json={})).status_code == 403


@pytest.mark.parametrize(
    ("headers", "code"),
    [
        ({"host": "other.example"}, "wrong_host"),
        ({"host": "localhost.other.example:80"}, "wrong_host"),
        ({"origin": "https://other.example"}, "wrong_origin"),
        ({"origin": "http://localhost:81"}, "wrong_origin"),
        ({"origin": "null"}, "wrong_origin"),
        ({"origin": "http://localhost"}, None),
        ({"host": "[::1]:8420"}, None),
        ({"host": "Moot.example:443", "origin": "https://app.example"}, None),
    ],
)
async def test_host_and_origin(tokens, headers, code):
    places = {"hosts": ["moot.example"], "origins": ["https://app.example/"]}
    async with Server("memory://", tokens, **places) as server:
        client = httpx.AsyncClient(transport=httpx.ASGITransport(server))
        response = await client.get(f"http://localhost{B}", headers=headers | bearer("hana"))
    assert (response.status_code, response.json().get("code")) == (403 if code else 200, code)
    policy = response.headers["content-security-policy"]
    assert "default-src 'none'" in policy
    assert "unsafe" not in policy


@pytest.mark.parametrize(
    "places",
    [
        {"hosts": "https://moot.example"},
        {"hosts": "*.example"},
        {"origins": "app.example"},
        {"origins": "https://app.example/page"},
        {"origins": "*"},
    ],
)
def test_a_host_or_origin_that_could_never_match_is_refused(tokens, places):
    with pytest.raises(BadInput, match="An allowed"):
        Server("memory://", tokens, **places)


def test_a_file_of_tokens_as_a_windows_editor_saves_it(tmp_path):
    path = tmp_path / "tokens.toml"
    text = '[ada]\r\ntoken = "0123456789abcdef"\r\nrole = "Agent"\r\nwrites = "Evidence"\r\n'
    path.write_bytes(text.encode("utf-8-sig"))
    assert read_tokens(path) == {"0123456789abcdef": Credential("ada", "agent", ("Evidence",))}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no tokens"),
        ("[ada", "not TOML"),
        ('[ada]\nrole = "agent"', "token ="),
        ('[ada]\ntoken = "t"\nrole = "admin"', "role"),
        ('[ada]\ntoken = "t"\nrole = "agent"\nwrite = ["a"]', "write"),
        ('[moot]\ntoken = "t"\nrole = "agent"', "another name"),
        ('[ada]\ntoken = "short"\nrole = "agent"', "16 to 512"),
        ('[a]\ntoken = "t"\nrole = "agent"\n[b]\ntoken = "t"\nrole = "human"', "same token"),
    ],
)
def test_a_bad_file_of_tokens_is_explained(tmp_path, text, message):
    (path := tmp_path / "tokens.toml").write_text(text)
    with pytest.raises(BadInput, match=message):
        Server("memory://", read_tokens(path))
