"""Records as other tools copy, wrap and abridge them: none is lost, or reported as clean."""

import csv
import json

import pytest

from moot.apps.intrusion import Settings
from moot.apps.intrusion._readers import _documents
from tests.intrusion.cases import STRANGER, investigated, kinds, started, windows, write
from tests.intrusion.detect.cloud_examples import EVE, aws, m365, moment, sign_in

STOP, DULL = aws("StopLogging"), aws("DescribeVpcs")
DUMP = r"rundll32.exe C:\windows\system32\comsvcs.dll, MiniDump 624 C:\t\l.dmp full"
SYSMON = "Microsoft-Windows-Sysmon/Operational"
AT = {"@timestamp": moment(0)}


def table(path, *rows):
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    return path


def alerts(found):
    return {item["kind"] for item in found["evidence"] if item["alert"]}


@pytest.mark.parametrize("whole", [0, 1 << 20], ids=["streamed", "decoded whole"])
@pytest.mark.parametrize(
    "documents",
    [
        [{"Records": [DULL]}, STOP],
        [STOP, {"Records": [DULL]}],
        [{"signIns": [sign_in()], "more": {"calls": [STOP]}, "columns": [{"name": "a"}]}],
    ],
)
async def test_records_are_read_wherever_they_lie(tmp_path, monkeypatch, documents, whole):
    monkeypatch.setattr(_documents, "_DECODED_WHOLE", whole)
    found = await investigated(write(tmp_path / "log", map(json.dumps, documents)))
    assert "cloud-logging-off" in alerts(found)
    assert [(each["records"], each["skipped"]) for each in found["inputs"]] == [(2, 0)]


async def test_an_unknown_record_beside_a_list_is_counted(tmp_path):
    document = {"Records": [DULL], "Others": [dict.fromkeys("abcd", 1)]}
    found = await investigated(write(tmp_path / "log", [json.dumps(document)]))
    assert found["headline"] == "No alert, but not everything was examined"


async def test_a_trails_digests_and_empty_files_hide_nothing(tmp_path):
    digest = {"digestStartTime": moment(0), "digestEndTime": moment(9), "digestS3Bucket": "b"}
    for number, document in enumerate([{"Records": [DULL]}, {"Records": []}, digest]):
        write(tmp_path / str(number), [json.dumps(document)])
    assert (await investigated(tmp_path))["headline"] == "No sign of an attack"


def defender(action, **more):
    actor = {"InitiatingProcessFolderPath": r"c:\users\public\x.exe"}
    return {"Timestamp": moment(0), "DeviceName": "ws1", "ActionType": action} | actor | more


def request(**more):
    return {"time": moment(0), "remote_addr": STRANGER, "uri": "/a.php", "status": 200} | more


COPIES = {
    "CloudTrail in ECS": (
        "cloud-admin-granted",
        AT
        | {"event": {"action": "AttachUserPolicy", "provider": "iam.amazonaws.com"}}
        | {
            "aws": {
                "cloudtrail": {
                    "event_version": "1.08",
                    "flattened": {"request_parameters": {"policyArn": "a:policy/IAMFullAccess"}},
                }
            }
        },
    ),
    "an original in ECS": (
        "cloud-logging-off",
        AT | {"aws": {}, "event": {"original": json.dumps(STOP), "category": "iam"}},
    ),
    "CloudTrail in OCSF": (
        "cloud-logging-off",
        {"time": 1741694400000, "actor": {"user": {"name": "eve"}}}
        | {"api": {"operation": "StopLogging", "service": {"name": "cloudtrail.amazonaws.com"}}},
    ),
    "Microsoft 365 in ECS": (
        "mail-hidden",
        AT
        | {"event": {"action": "New-InboxRule", "provider": "Exchange"}}
        | {"o365": {"audit": {"UserId": EVE, "Parameters": {"DeleteMessage": "True"}}}},
    ),
    "Okta in ECS": (
        "cloud-admin-granted",
        AT | {"okta": {"event_type": "user.account.privilege.grant", "actor": {"id": "1"}}},
    ),
    "Entra in ECS": (
        "cloud-provider-warning",
        AT
        | {
            "azure.signinlogs.properties": {
                "user_principal_name": EVE,
                "status": {"error_code": 0},
                "risk_level_during_sign_in": "high",
            }
        },
    ),
    "a risk detection": (
        "cloud-provider-warning",
        {"activityDateTime": moment(0), "activity": "signin"}
        | {"riskEventType": "leakedCredentials", "riskLevel": "high"},
    ),
    "GuardDuty": (
        "endpoint-alert",
        {"accountId": "1", "type": "Backdoor:EC2/Spambot", "severity": 8}
        | {"service": {"serviceName": "guardduty"}},
    ),
    "an alert in ECS": (
        "malware-found",
        AT | {"event": {"kind": "alert", "category": ["malware", "process"], "type": "start"}},
    ),
    "a process with a path and a client": (
        "lsass-memory",
        AT | {"client_ip": "10.0.0.1", "path": "/var/log/a", "process": {"command_line": DUMP}},
    ),
    "Winlogbeat's arguments": (
        "lsass-memory",
        AT
        | {"winlog": {"channel": SYSMON, "event_id": 1}}
        | {"process": {"name": "rundll32.exe", "args": DUMP.split()}},
    ),
    "Winlogbeat's columns": (
        "lsass-memory",
        AT
        | {"event.code": "10", "event.provider": "Microsoft-Windows-Sysmon"}
        | {"process.executable": r"C:\t\x.exe", "winlog.event_data.GrantedAccess": "0x1010"}
        | {"winlog.event_data.TargetImage": r"C:\Windows\system32\lsass.exe"},
    ),
    "Defender's handle": ("lsass-memory", defender("OpenProcessApiCall", FileName="lsass.exe")),
    "Defender's stream": ("endpoint-alert", {"properties": defender("TamperingAttempt")}),
    "a query under any key": ("web-exploit", request(reqParams="a=1 union select 1,2--")),
    "a query as an object": ("web-exploit", request(query={"a": "1 union select 1,2--"})),
}


@pytest.mark.parametrize("name", COPIES)
async def test_a_copy_is_judged_as_its_original(tmp_path, name):
    kind, record = COPIES[name]
    assert kind in alerts(await investigated(write(tmp_path / "log", [json.dumps(record)])))


async def test_a_table_from_sentinel(tmp_path):
    row = {"TimeGenerated [UTC]": "3/11/2025, 12:00:00.000 PM", "EventName": "StopLogging"}
    found = await investigated(table(tmp_path / "log", row | {"SourceIpAddress": STRANGER}))
    assert [item["at"][:19] for item in found["evidence"]] == ["2025-03-11T12:00:00"]


async def test_the_consoles_history_names_its_secrets_as_resources(tmp_path):
    row = {"Event time": moment(0), "Event name": "GetSecretValue", "AWS region": "r"}
    rows = (row | {"Resources": f"secret {n}"} for n in range(10))
    assert "cloud-secrets-read" in kinds(await investigated(table(tmp_path / "log", *rows)))


@pytest.mark.parametrize(
    "record",
    [
        {"eventTime": moment(0), "eventName": "PutBucketPolicy", "awsRegion": "r"},
        m365("New-InboxRule", Parameters="System.Object[]"),
        json.loads(windows("Microsoft-Windows-PowerShell/Operational", 4104)),
    ],
)
async def test_a_record_without_its_content_is_not_clean(tmp_path, record):
    found = await investigated(write(tmp_path / "log", [json.dumps(record)]))
    assert found["headline"] == "These logs were not understood"


@pytest.mark.parametrize(
    ("line", "is_alert"),
    [
        (f"CEF:0|V|P|1|vulnerability|THREAT|3|src={STRANGER} dst=10.0.0.5 dpt=443", True),
        (f"CEF:0|V|P|1|1|Remote code execution|2|src={STRANGER} dst=10.0.0.5 dpt=443", True),
        (f"LEEF:2.0|V|P|1|4001|0x7e|src={STRANGER}~dst=10.0.0.4~cat=exploit", True),
        ("CEF:0|V|P|1|1|The audit log was cleared.|5|dhost=ws1", True),
        (f"CEF:0|V|P|1|1|Port scan started|9|src={STRANGER} dst=10.0.0.5", True),
        ("CEF:0|V|P|1|1|User logout|7|duser=ada src=10.0.0.4", False),
        ("CEF:0|V|P|1|1|Antivirus update succeeded|5|dvchost=ws1", False),
        (f"CEF:0|V|P|1|1|traffic:forward accept|7|src=10.0.0.4 dst={STRANGER} dpt=443", False),
        (f"CEF:0|V|P|1|url|THREAT|5|src=10.0.0.4 dst={STRANGER} dpt=443 cat=games", False),
    ],
)
async def test_an_appliance_is_judged_by_what_it_saw(tmp_path, line, is_alert):
    found = await investigated(write(tmp_path / "log", [f"Mar 11 12:00:00 fw1 {line}"]))
    assert bool(alerts(found)) == is_alert


@pytest.mark.parametrize("as_lines", [True, False])
async def test_a_known_record_is_read_after_many_unknown_ones(tmp_path, as_lines):
    records = [*({"a": n} for n in range(500)), STOP]
    lines = map(json.dumps, records) if as_lines else [json.dumps(records, indent=1)]
    found = await investigated(write(tmp_path / "log", lines))
    assert (alerts(found), found["inputs"][0]["unexamined"]) == ({"cloud-logging-off"}, 500)


async def test_a_command_that_is_logged_only_as_a_parent(tmp_path):
    line = started("conhost 0xffffffff", parent="rundll32", ParentCommandLine=DUMP)
    assert "lsass-memory" in alerts(await investigated(write(tmp_path / "log", [line])))


@pytest.mark.parametrize(
    ("account", "is_allowed"),
    [("Deploy", True), ("arn:aws:iam::111122223333:assumed-role/Deploy/ci", True), ("ci", False)],
)
async def test_a_role_can_be_allowed_but_not_a_session_name(tmp_path, account, is_allowed):
    log = write(tmp_path / "log", [json.dumps(aws("StopLogging", who="assumed-role/Deploy/ci"))])
    found = await investigated(log, settings=Settings(allow=(f"account:{account}",)))
    assert bool(alerts(found)) != is_allowed
