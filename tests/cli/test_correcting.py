"""Reads, outdated results, `redo`, `retry` and `diff`, and questions with a quorum or a form."""

import pytest


@pytest.fixture
def billed(moot, after):
    after("billing.py")
    return {one["type"]: one["id"] for one in moot.json("show")}


def reprice(moot, billed, *words):
    moot("post", "Price", '{"item": "tea", "cents": 400}', "--replaces", billed["Price"], *words)


def asked(moot, beginning):
    return next(one["id"] for one in moot.json("questions") if one["text"].startswith(beginning))


def test_why_shows_what_was_read_what_was_absent_and_what_has_moved(moot, billed):
    said = moot("why", billed["Bill"])
    assert f'read get(Price, key="tea") gave {billed["Price"]}\n' in said
    assert 'read find(Hold, item="tea") gave nothing\n' in said
    assert "(read) item=" in said
    reprice(moot, billed)
    assert f"gave {billed['Price']} [has changed since]" in moot("why", billed["Bill"])
    found = moot.json("why", billed["Bill"])
    assert found["status"] == "outdated"
    assert found["grounds"] == [billed["Order"], billed["Price"]]
    assert [(one["absent"], one["moved"]) for one in found["reads"]] == [
        (False, True),
        (True, False),
    ]


def test_every_listing_says_that_a_result_is_outdated(moot, billed):
    reprice(moot, billed)
    assert "3 results on this board are outdated" in moot("show")
    assert "[outdated]" in moot("show", "Bill", "--history")
    assert "1 result to redo" in moot("why-not", "bill")
    assert "bill: outdated_results" in moot("doctor")
    assert moot.json("diff", 1)["outdated"] == 3
    moot("run", moot.copy("billing.py"))
    assert "outdated" not in moot("show") + moot("doctor") + moot("why-not", "bill")


def test_a_dry_run_gives_the_work_the_answers_and_the_cost(moot, billed):
    moot("answer", asked(moot, "Which"), "--values", '{"percent": 5}')
    before = moot.json("log")
    found = moot.json("retract", billed["Price"], "--dry-run")
    assert [one["id"] for one in found["withdrawn"]] == [billed["Price"]]
    assert billed["Bill"] in [one["id"] for one in found["outdated"]]
    assert found["revived"] == []
    assert found["answers"] == [moot.json("show", "Answer")[0]["id"]]
    assert [(one["source"], one["certain"]) for one in found["redone"]] == [
        ("bill", True),
        ("ask", False),
    ]
    said = moot("retract", billed["Price"], "--dry-run")
    assert all(
        part in said for part in ("4 entries outdated", "1 answer", "10 tokens and 0.25 USD")
    )
    assert moot.json("log") == before


def test_a_dry_run_gives_the_outcomes_that_would_change(moot, after):
    after("rival_diagnoses.py")
    moot("decide", "outage", "link_down")
    (decision,) = moot.json("show", "Decision")
    said = moot("retract", decision["id"], "--dry-run")
    assert all(part in said for part in ("outage: undecided", "was link_down", "1 decision"))


def test_a_decision_is_refused_if_the_subject_changed_after_it_was_seen(moot, after):
    after("rival_diagnoses.py")
    seen = moot.json("log")[-1]["position"]
    moot("post", "Conclusion", '{"about": "outage", "verdict": "mice", "rationale": "droppings"}')
    assert "subject has changed" in moot.refuses("decide", "outage", "link_down", "--seen", seen)
    moot("decide", "outage", "link_down", "--seen", seen + 1)


def test_redo_applies_new_code_and_keeps_an_equal_result(moot, billed):
    team, before = moot.copy("billing.py"), moot.json("log")
    assert "It has: " in moot.refuses("redo", "bil")
    assert "dry run" in moot("redo", "bill", "--dry-run")
    assert moot.json("log") == before
    assert "Made 3 entries outdated" in moot("redo", "bill", "--by", "ann")
    assert "redo bill: 1 trigger" in moot("log")
    assert moot.json("run", team)["activations"] == 1
    assert moot.json("show", "Bill")[0]["id"] == billed["Bill"]
    moot("redo", "bill")
    moot("run", team, env={"FEE": "5"})
    assert moot.values("Bill") == [{"item": "tea", "cents": 305}]


def test_retry_releases_what_is_parked(moot):
    moot("run", moot.copy("billing.py"), "--seed", env={"BROKEN": "1"})
    assert "ValueError: the till is down" in moot("why-not", "bill").partition("Latest")[2]
    assert "1 parked trigger would be retried" in moot("redo", "bill", "--dry-run")
    assert moot.json("retry", "bill") == {"source": "bill", "retried": 1}
    assert moot("retry", "bill") == "bill has no parked triggers.\n"
    assert "It has: " in moot.refuses("retry", "nobody")


def test_diff_of_positions_gives_the_first_cause(moot, billed):
    then = moot.json("log")[-1]["position"]
    assert moot("diff", then) == "No differences.\n"
    reprice(moot, billed)
    moot("run", moot.copy("billing.py"))
    found = moot.json("diff", then)["differences"]
    assert {one["cause"]["id"] for one in found} == {moot.json("show", "Price")[0]["id"]}
    assert {one["after"]["type"] for one in found if one["kind"] == "changed"} == {"Price", "Bill"}
    assert moot("diff", then).count("cents=300 -> 400") == 2
    assert "cents=400 -> 300" in moot("diff", then + 1, then)
    assert "999" in moot.refuses("diff", 999)


@pytest.mark.parametrize(
    ("name", "store", "words"),
    [
        ("whatif", "case.db", ["whatif"]),
        ("whatif", "case.db", ["default", "whatif", "--name", "absent"]),
        ("2030", "case.db", ["2030", "--names"]),
        ("default", "other.db", ["default", "--to", "other.db"]),
    ],
)
def test_diff_of_a_board_and_its_fork(moot, billed, name, store, words):
    moot("fork", name, "--to", store)
    reprice(moot, billed, "--name", name, "--board", store)
    moot("run", moot.copy("billing.py"), "--name", name, "--board", store)
    assert moot("diff", *words).count("cents=300 -> 400") == 2


def test_diff_refuses_boards_that_are_missing_or_unrelated(moot, billed):
    moot("run", moot.copy("shop.py"), "--seed", "--name", "shop")
    assert "share no history" in moot.refuses("diff", "shop")
    assert "shoo" in moot.refuses("diff", "shoo")
    assert "--to" in moot.refuses("diff", 1, "--to", "other.db")
    assert "shoo" not in moot("boards")


def test_a_quorum_of_those_who_were_asked(moot, billed):
    question = asked(moot, "Send")
    assert "not to dan" in moot.refuses("answer", question, "yes", "--by", "dan")
    assert "stays open" in moot("answer", question, "yes", "--by", "ann", "--note", "if paid")
    said = moot("questions")
    assert all(part in said for part in ("Asked of: ann, bo, cy", "2 must agree. So far: ann: yes"))
    assert "ann noted if paid" in said
    votes = [vote for one in moot.json("questions") for vote in one["votes"]]
    assert votes == [{"by": "ann", "choice": "yes", "note": "if paid", "values": None}]
    moot("answer", question, "yes", "--by", "bo", "--note", "checked")
    (answer,) = moot.values("Answer")
    assert (answer["voters"], answer["note"]) == (["ann", "bo"], "checked")


def test_a_form_is_listed_checked_and_keeps_every_digit(moot, billed):
    question = asked(moot, "Which")
    assert 'percent  required  type="number"' in moot("questions")
    assert "percent" in moot.refuses("answer", question)
    assert "percent" in moot.refuses("answer", question, "--values", '{"percent": "a lot"}')
    for bad in ("[1]", "null", "{"):
        assert "JSON" in moot.refuses("answer", question, "--values", bad)
    moot("answer", question, "--values", '{"percent": 2.5, "cap": 12345678901234567.89}')
    assert moot.values("Answer")[0]["values"] == {"percent": 2.5, "cap": "12345678901234567.89"}
