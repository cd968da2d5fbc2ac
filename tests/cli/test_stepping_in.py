import pytest


def test_an_answer_and_a_new_run_continue_the_work(moot, after):
    after("approval.py")
    (asked,) = moot.json("questions")
    assert [one["value"] for one in asked["grounds"]] == [{"order": "B-2", "amount": 400}]
    said = moot("questions")
    assert all(part in said for part in (asked["id"], "Refund 400 on B-2?", "yes | no"))
    assert "yes, no" in moot.refuses("answer", asked["id"], "maybe")
    assert "Recorded" in moot("answer", asked["id"][:4], "yes", "--by", "manager")
    assert "already: yes, by manager" in moot.refuses("answer", asked["id"], "no")
    assert moot("questions") == "No question is open.\n"
    assert moot.json("run", moot.copy("approval.py"))["reason"] == "quiescent"
    assert [value["amount"] for value in moot.values("Payout")] == [20, 400]


def test_a_yes_is_refused_once_the_amount_has_changed(moot, after):
    after("approval.py")
    (asked,) = moot.json("questions")
    change = ("post", "Refund", '{"order": "B-2", "amount": 900}')
    assert "--replaces" in moot.refuses(*change)
    moot(*change, "--replaces", asked["rests_on"][0])
    assert "has changed" in moot.refuses("answer", asked["id"], "yes")
    said = moot("run", moot.copy("approval.py"))
    assert "Refund 900 on B-2?" in said
    assert "moot questions --board case.db" in said


def test_a_conflict_is_answered_like_a_question(moot, after):
    after("rival_diagnoses.py")
    assert "disk_full | link_down" in moot("questions")
    (asked,) = moot.json("questions")
    assert moot.json("answer", asked["id"], "link_down")["entry"]["value"]["verdict"] == "link_down"
    assert "is settled" in moot.refuses("answer", asked["id"], "disk_full")


def test_a_decision_can_be_changed_as_its_message_says(moot, after):
    after("rival_diagnoses.py")
    found = moot.json("decide", "outage", "link_down", "--by", "operator", "--note", "a cable")
    assert found["outcome"]["verdict"] == "link_down"
    assert "moot show Decision" in moot.refuses("decide", "outage", "disk_full")
    moot("retract", moot.json("show", "Decision")[0]["id"])
    assert "outage: disk_full" in moot("decide", "outage", "disk_full")


def test_retract_lists_what_would_fall_and_restore_undoes_it(moot, after):
    after("shop.py")
    before = moot.json("show")
    order = before[0]["id"]
    assert "Would withdraw 2 entries" in moot("retract", order, "--dry-run")
    assert moot.json("show") == before
    fell = moot.json("retract", order, "--reason", "cancelled", "--by", "desk")["withdrawn"]
    assert [(one["type"], one["status"]) for one in fell] == [
        ("Order", "rejected"),
        ("Parcel", "unsupported"),
    ]
    assert "retracted by desk: cancelled" in moot("why", fell[1]["id"])
    assert "it was not standing" in moot("retract", order)
    assert len(moot.json("restore", order, "--dry-run")["revived"]) == 2
    assert "Brought back 2 entries" in moot("restore", order)
    assert moot.json("show") == before


@pytest.mark.parametrize(
    ("which", "left"),
    [(["--source", "pack"], 2), (["--type", "parcel"], 2), (["--position", 1], 0)],
)
def test_rollback_takes_what_matches(moot, after, which, left):
    after("shop.py")
    assert len(moot.json("rollback", *which, "--dry-run")["withdrawn"]) == 4 - left
    assert f"Withdrew {4 - left} entries" in moot("rollback", *which)
    assert [one["type"] for one in moot.json("show")] == ["Order"] * left


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["rollback"], "Say what to roll back"),
        (["rollback", "--source", "disk_specalist"], "It has: disk_specialist"),
        (["answer", "ffff", "yes"], "`moot questions`"),
        (["decide", "outrage", "disk_full"], "Subjects: outage"),
        (["decide", "outage", "gremlins"], "disk_full, link_down"),
    ],
)
def test_a_slip_changes_nothing(moot, after, words, message):
    after("rival_diagnoses.py")
    before = moot.json("log")
    assert message in moot.refuses(*words)
    assert moot.json("log") == before


def test_retracting_the_examples_indicator_changes_its_outcome(moot):
    moot("investigate", "--example", "--board", "case.db")
    found = moot.json("doctor")
    assert found["never_activated"] == ["sigma-correlations"]  # No rule pack was given.
    assert found["write_yield"] >= 0.4
    assert [one["about"] for one in moot.json("questions")] == ["origin"]
    (indicator,) = moot.json("show", "Indicator")
    touched = moot.json("retract", indicator["id"], "--reason", "false positive")["outcomes"]
    assert ("origin", None) in [(one["about"], one["verdict"]) for one in touched]
    moot("investigate", "--example", "--board", "case.db")
    assert moot.json("questions") == []
    assert "retracted by user: false positive" in moot("why", indicator["id"])
