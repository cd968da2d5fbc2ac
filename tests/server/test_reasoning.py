import pytest

from moot import Arbiter, Conclusion, Evidence, Hypothesis, Question, TimelineEvent, outcome
from tests.server.serving import B, evidence


async def conclude(client, verdict, *supports):
    value = {"about": "cause", "verdict": verdict, "rationale": "so", "supports": supports}
    return await client.post(f"{B}/entries", json={"type": "Conclusion", "value": value})


async def items(client, path, **params):
    return (await client.get(f"{B}/{path}", params=params)).json()["items"]


@pytest.fixture
async def ground(call):
    return (await call("ada").post(f"{B}/entries", json=evidence("smoke"))).json()["id"]


async def test_a_human_settles_a_conflict_once(call, board, ground):
    await conclude(call("ada"), "fire", ground)
    await conclude(call("bob"), "fog")
    (found,) = await items(call("rita"), "outcomes")
    assert [(side["verdict"], side["supports"]["count"]) for side in found["sides"]] == [
        ("fire", 1),
        ("fog", 0),
    ]
    path = f"{B}/questions/{found['question']}/answer"
    assert (await call("hana").post(path, json={"choice": "fog"})).status_code == 201
    assert (await call("hana").post(path, json={"choice": "fire"})).status_code == 409
    assert outcome(await board.refresh(), "cause").explanation == "hana decided."
    assert await items(call("rita"), "questions") == []

    again = await call("hana").post(f"{B}/decisions", json={"about": "cause", "verdict": "fire"})
    assert again.status_code == 409
    assert [one["verdict"] for one in await items(call("rita"), "outcomes")] == ["fog"]


async def test_a_human_restores_a_decision_of_theirs(call, board, ground):
    await conclude(call("ada"), "fire", ground)
    await conclude(call("bob"), "fog")
    hana = call("hana")
    decided = await hana.post(f"{B}/decisions", json={"about": "cause", "verdict": "fog"})
    for action, verdict in (("retract", None), ("restore", "fog")):
        assert (await hana.post(f"{B}/entries/{decided.json()['id']}/{action}")).is_success
        assert outcome(await board.refresh(), "cause").verdict == verdict


async def test_an_answer_to_a_conflict_that_has_changed_is_refused(call, ground):
    await conclude(call("ada"), "fire")
    await conclude(call("bob"), "fog")
    (asked,) = await items(call("hana"), "questions")
    await conclude(call("ada"), "fire", ground)
    late = await call("hana").post(f"{B}/questions/{asked['id']}/answer", json={"choice": "fog"})
    assert late.status_code == 409


async def test_an_answer_is_one_of_the_options(call, board):
    asked = await board.post(Question(text="Go?", options=["yes", "no"]))
    assert (await call("rita").get(B)).json()["open_questions"] == 1
    path = f"{B}/questions/{asked.id}/answer"
    assert (await call("hana").post(path, json={"choice": "maybe"})).status_code == 422
    assert (await call("hana").post(path, json={"choice": "no"})).status_code == 201
    assert (await call("rita").get(B)).json()["open_questions"] == 0


async def test_an_agent_has_no_way_to_settle_an_escalation(call, board, ground):
    ada = call("ada")
    policy = await board.post(Arbiter(red_lines=["fire"]))
    alarm = (await conclude(ada, "fire", ground)).json()["id"]
    await conclude(call("bob"), "fog")
    (asked,) = await items(ada, "questions")
    attempts = {
        "decisions": {"about": "cause", "verdict": "fog"},
        f"questions/{asked['id']}/answer": {"choice": "fog"},
        f"entries/{policy.id}/retract": {},
        "entries": {"type": "Arbiter", "value": {}, "replaces": policy.id},
    }
    for path, body in attempts.items():
        assert (await ada.post(f"{B}/{path}", json=body)).status_code == 403, path
    for own in (ground, alarm):
        assert (await ada.post(f"{B}/entries/{own}/retract", json={})).status_code == 200
        assert outcome(await board.refresh(), "cause").reason == "escalated"
    assert (await conclude(ada, "fog")).status_code == 201
    assert outcome(await board.refresh(), "cause").reason == "escalated"


async def test_what_is_listed_follows_each_change_and_the_past_stays(call, board, ground):
    def event(hour):
        return TimelineEvent(at=f"2030-01-01T{hour}", stage="s", description=hour)

    async def read(**params):
        rita = call("rita")
        return (
            [one["label"] for one in await items(rita, "timeline", **params)],
            [one["state"] for one in await items(rita, "hypotheses", **params)],
            [one["sides"][0]["score"] for one in await items(rita, "outcomes", **params)],
        )

    await board.post(event("09:00Z"), because=[ground])
    await board.post(Hypothesis(phenomenon="smoke", claim="fire", supports=[ground]))
    await board.post(Conclusion(about="a", verdict="v", rationale="r", supports=[ground]))
    then, first = board.view().position, await read()
    assert first == (["09:00Z"], ["supported"], [1])
    await board.post(Evidence(**evidence("unrelated")["value"]))
    assert await read() == first
    await board.post(event("10:00+02:00"))
    assert (await read())[0] == ["10:00+02:00", "09:00Z"]
    await board.retract(ground)
    assert await read() == (["10:00+02:00"], ["proposed"], [])
    assert await read(at=then) == first
    await board.restore(ground)
    assert (await read())[1:] == first[1:]


@pytest.mark.parametrize("deleter", ["ada", "hana"])
async def test_only_a_person_ends_an_escalation_by_deleting_its_triple(call, board, deleter):
    async def update(name, text):
        return (await call(name).post(f"{B}/sparql", data={"update": text})).status_code

    await update("ada", "INSERT DATA { <x:disk> <x:is> 'encrypted' }")
    (triple,) = await items(call("ada"), "entries")
    await conclude(call("ada"), "ransomware_detected", triple["id"])
    await update("ada", "INSERT DATA { <x:disk> <x:size> 1 }")
    assert await update("bob", "DELETE WHERE { <x:disk> ?p ?o }") == 403
    assert await update("ada", "DELETE DATA { <x:disk> <x:size> 1 }") == 200
    assert outcome(await board.refresh(), "cause").reason == "escalated"
    assert await update(deleter, "DELETE WHERE { <x:disk> ?p ?o }") == 200
    assert outcome(await board.refresh(), "cause").needs_human == (deleter == "ada")
