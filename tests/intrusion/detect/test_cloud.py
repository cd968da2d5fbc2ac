"""Cloud and identity logs, from the providers' records to the report."""

import json

import pytest

from tests.intrusion.cases import investigated, kinds, started, write
from tests.intrusion.detect.cloud_examples import (
    EXAMPLES,
    FURTHER,
    ORDINARY,
    aws,
    console,
    each,
    m365,
    okta,
    sign_in,
)
from tests.intrusion.events import OUTSIDE, alerts, notes
from tests.intrusion.events import kinds as kinds_in
from tests.intrusion.readers.support import read

KEY = "AKIA" + "A1" * 8


def events(folder, records):
    records = records if isinstance(records, list) else [records]
    return read(folder, "".join(json.dumps(record) + "\n" for record in records)).events


def trail(path, records):
    return write(path, [json.dumps({"Records": records})])


@pytest.mark.parametrize("kind", EXAMPLES)
def test_each_rule_finds_its_example(tmp_path, kind):
    assert kind in kinds_in(*events(tmp_path, EXAMPLES[kind]))


@pytest.mark.parametrize(("kind", "record"), FURTHER)
def test_a_request_is_judged_part_by_part(tmp_path, kind, record):
    assert kind in kinds_in(*events(tmp_path, record))


@pytest.mark.parametrize("name", ORDINARY)
def test_ordinary_work_is_no_alert(tmp_path, name):
    found = events(tmp_path, ORDINARY[name])
    assert {event.event_module for event in found} == {"cloud"}
    assert not alerts(*found)


def test_a_rule_for_a_family_of_calls_gives_way_to_one_that_names_the_call(tmp_path):
    found = events(tmp_path, aws("StopLogging", service="cloudtrail"))
    assert kinds_in(*found) == {"cloud-logging-off"}


def test_a_refused_call_is_an_attempt(tmp_path):
    (note,) = notes(*events(tmp_path, aws("StopLogging", errorCode="AccessDenied")))
    assert (note.detection.attempt, note.detail) == (True, "StopLogging by eve (AccessDenied)")


@pytest.mark.parametrize(
    "logon",
    [
        lambda at, user, ok: console("Success" if ok else "Failure", at=at, who=f"user/{user}"),
        lambda at, user, ok: m365("UserLoggedIn" if ok else "UserLoginFailed", at=at, UserId=user),
        lambda at, user, ok: sign_in(0 if ok else 50126, at=at, user=user),
        lambda at, user, ok: okta(
            "user.session.start", "SUCCESS" if ok else "FAILURE", at=at, user=user
        ),
        lambda at, user, ok: m365(
            "UserLoggedIn", at=at, UserId=user, LogonError="" if ok else "InvalidUserNameOrPassword"
        ),
        lambda at, user, ok: (
            okta("user.session.start", at=at, user=user)
            if ok
            else okta("user.authentication.auth_via_mfa", "FAILURE", at=at, user=user)
            | {"debugContext": {"debugData": {"factor": "PASSWORD_AS_FACTOR"}}}
        ),
        lambda at, user, ok: aws(
            "UserAuthentication" if ok else "CredentialVerification",
            at=at,
            who=f"user/{user}",
            serviceEventDetails={} if ok else {"CredentialVerification": "Failure"},
        ),
    ],
    ids=["aws", "microsoft 365", "entra", "okta", "error by name", "identity engine", "sso"],
)
async def test_a_spray_that_works(tmp_path, logon):
    records = [*(logon(n, f"user{n}", False) for n in range(9)), logon(20, "user3", True)]
    found = await investigated(write(tmp_path / "log", map(json.dumps, records)))
    assert {"password-spraying", "guess-succeeded"} <= kinds(found)
    assert found["verdict"] == "external_attack"


async def test_a_burst_is_counted_over_the_files_of_a_trail(tmp_path):
    for number, record in enumerate(each("GetSecretValue", "secretId")):
        trail(tmp_path / f"{number}.json", [record])
    (item,) = [item for item in (await investigated(tmp_path))["evidence"] if item["alert"]]
    assert (item["kind"], item["count"]) == ("cloud-secrets-read", 10)


async def test_a_new_key_is_followed_through_the_cloud_and_onto_a_host(tmp_path):
    issued = {"accessKey": {"accessKeyId": KEY}}
    made = aws("CreateAccessKey", {"userName": "backup"}, responseElements=issued)
    used = aws("ListBuckets", at=60, who="user/backup", key=KEY)
    trail(tmp_path / "trail", [made, used, aws("StopLogging", at=90, key=KEY)])
    write(tmp_path / "host", [started(f"aws configure set aws_access_key_id {KEY}", 30)])
    found = await investigated(tmp_path)
    assert {"suspect-key-used", "suspect-key-on-host"} <= kinds(found)
    assert not found["unrelated"]
    assert KEY in " ".join(found["advice"][0]["steps"])


async def test_a_cloud_intruder_is_followed_onto_a_host(tmp_path):
    trail(tmp_path / "trail", [aws("StopLogging")])
    logon = f"2025-03-11T12:05:00Z gate sshd[7]: Accepted password for ada from {OUTSIDE} port 4"
    write(tmp_path / "auth", [logon])
    assert "hostile-logon" in kinds(await investigated(tmp_path))
