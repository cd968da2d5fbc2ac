import asyncio

import pytest

from tests.server.serving import B, evidence

SPARQL = f"{B}/sparql"
SUMMARIES = "SELECT ?summary WHERE { ?e a type:Evidence ; prop:summary ?summary }"
QUERY = {"content-type": "application/sparql-query; charset=utf-8"}
UPDATE = {"content-type": "application/sparql-update"}


async def test_a_query_goes_in_three_ways_and_comes_back_as_asked(call):
    rita = call("rita")
    await call("ada").post(f"{B}/entries", json=evidence("=café"))
    for response in (
        await rita.get(SPARQL, params={"query": SUMMARIES}),
        await rita.post(
            SPARQL, data={"query": SUMMARIES, "default-graph-uri": "blackboard:shared"}
        ),
        await rita.post(SPARQL, content=SUMMARIES, headers=QUERY),
    ):
        assert response.headers["content-type"] == "application/sparql-results+json"
        assert response.json()["results"]["bindings"][0]["summary"]["value"] == "=café"

    async def accepting(accept, query=SUMMARIES):
        return await rita.get(SPARQL, params={"query": query}, headers={"accept": accept})

    assert (await accepting("*/*;q=0.1, text/csv")).text == "summary\r\n'=café\r\n"
    assert (await accepting("application/json")).json()["head"] == {"vars": ["summary"]}
    assert (await accepting("image/png")).status_code == 406
    triples = await accepting("*/*", "CONSTRUCT WHERE { ?s prop:kind ?o }")
    assert triples.headers["content-type"].startswith("text/turtle")


async def test_an_update_is_a_commit_of_its_author(call):
    insert = "INSERT DATA { <urn:a> <urn:likes> 1 }"
    assert (await call("rita").post(SPARQL, content=insert, headers=UPDATE)).status_code == 403
    assert (await call("rita").post(SPARQL, content=insert, headers=QUERY)).status_code == 400
    done = await call("ada").post(SPARQL, content=insert, headers=UPDATE)
    assert done.json() == {"added": 1, "removed": 0}
    assert [e["author"] for e in (await call("rita").get(f"{B}/entries")).json()["items"]] == [
        "ada"
    ]


async def test_an_agent_deletes_only_its_own_triples(call):
    async def update(name, text):
        return await call(name).post(SPARQL, content=text, headers=UPDATE)

    await update("ada", "INSERT DATA { <urn:ada> <urn:likes> 1 }")
    await update("bob", "INSERT DATA { <urn:bob> <urn:likes> 2 }")
    listed = (await call("bob").get(f"{B}/entries", params={"author": "ada"})).json()
    [held] = listed["items"]
    taken_over = {"type": "Triple", "value": held["value"], "replaces": held["id"]}
    await call("bob").post(f"{B}/entries", json=taken_over)
    for text in (
        "DELETE DATA { <urn:ada> <urn:likes> 1 }",
        "DELETE WHERE { ?s <urn:likes> ?o }",
        "DELETE { ?s ?p 1 } INSERT { ?s ?p 3 } WHERE { ?s ?p 1 FILTER(?p = <urn:likes>) }",
    ):
        assert (await update("bob", text)).status_code == 403
    assert (await update("bob", "DELETE DATA { <urn:bob> <urn:likes> 2 }")).json()["removed"] == 1
    assert (await update("hana", "DELETE WHERE { ?s <urn:likes> ?o }")).json()["removed"] == 1


@pytest.mark.parametrize(
    ("query", "rows"),
    [
        ("SELECT ?o FROM <blackboard:shared> { ?s prop:kind ?o }", 1),
        ("SELECT ?o from <urn:other> { ?s prop:kind ?o }", 0),
        ("SELECT ?o FROM <urn:other> FROM <blackboard:shared> { ?s prop:kind ?o }", 1),
        ("SELECT ?o FROM NAMED <blackboard:shared> { ?s prop:kind ?o }", 0),
        ("SELECT ?o FROM NAMED <blackboard:shared> { GRAPH ?g { ?s prop:kind ?o } }", 1),
        ("SELECT ?o FROM NAMED <urn:other> { GRAPH ?g { ?s prop:kind ?o } }", 0),
        ("SELECT ?from { ?s prop:kind ?from FILTER(?from != 'FROM <urn:other>') } # from", 1),
    ],
)
async def test_from_chooses_the_graphs(call, query, rows):
    await call("ada").post(f"{B}/entries", json=evidence("x"))
    found = (await call("rita").get(SPARQL, params={"query": query})).json()
    assert len(found["results"]["bindings"]) == rows


async def test_what_the_protocol_forbids_is_refused(call):
    refused = [
        await call("ada").post(SPARQL, data={"query": "ASK {}", "update": "CLEAR ALL"}),
        await call("ada").post(SPARQL, content=b"\xff", headers=QUERY),
        await call("ada").get(SPARQL, params={"query": "SELEC *"}),
        await call("ada").post(SPARQL, json={"query": "ASK {}"}),
        await call("ada").get(SPARQL, params={"query": "ASK {}", "named-graph-uri": "urn:other"}),
    ]
    assert [response.status_code for response in refused] == [400, 400, 400, 415, 422]


async def test_time_rows_and_the_queue_are_limited(call, monkeypatch, skip_ahead):
    monkeypatch.setattr("moot.server._limits.QUERY_SECONDS", 60)
    monkeypatch.setattr("moot.server._limits.QUERIES_WAITING", 1)
    rita = call("rita")

    async def run(select, factors):
        product = " ".join(f"VALUES ?v{n} {{ 0 1 2 3 4 5 6 7 8 9 }}" for n in range(factors))
        query = f"SELECT {select} {{ {product} }}"
        return (await rita.get(SPARQL, params={"query": query})).json()

    slow = [asyncio.create_task(run("(COUNT(*) AS ?n)", 12)) for _ in range(2)]
    await asyncio.wait(slow, return_when=asyncio.FIRST_COMPLETED)
    while (await asyncio.wait(slow, timeout=0.05))[1]:
        skip_ahead(10)
    assert sorted(one.result()["code"] for one in slow) == ["over_limit", "too_many_queries"]
    assert "10,000 rows" in (await run("*", 5))["detail"]
    assert len((await run("*", 4))["results"]["bindings"]) == 10_000
