"""The same acts as appliances, SIEMs and hunting queries export them."""

import csv
import io
import json

import pytest

from tests.intrusion.detect.cloud_examples import EVE, EVERYTHING, aws, m365, moment
from tests.intrusion.events import OUTSIDE, alerts, kinds
from tests.intrusion.readers.support import read

DUMP = "rundll32.exe comsvcs.dll, MiniDump 624 l.dmp full"
NOW = moment(0)


def table(*rows):
    """Nested values become JSON text, as in the exports."""
    text = io.StringIO()
    writer = csv.DictWriter(text, rows[0])
    writer.writeheader()
    for row in rows:
        writer.writerow({k: v if isinstance(v, str) else json.dumps(v) for k, v in row.items()})
    return text.getvalue()


def cef(name, severity, pairs):
    return f"Mar 11 2025 12:00:00 gw CEF:0|Acme|Gate|1|7|{name}|{severity}|{pairs}\n"


def hunted(action, **columns):
    return table({"Timestamp": NOW, "DeviceName": "ws1", "ActionType": action} | columns)


def ecs(event, **more):
    return json.dumps({"@timestamp": NOW, "event": event} | more) + "\n"


def syslog(program, message):
    return f"{NOW} gate {program}[3]: {message}\n"


ROLE = [{"modifiedProperties": [{"displayName": "Role.DisplayName", "newValue": "Global Admin"}]}]
HIT = {"@timestamp": [NOW], "event.category": ["process"], "event.type": ["start"]}
LEEF = "LEEF:2.0|Acme|VPN|1|4001|;|devTime=Mar 11 2025 12:00:00;"

HOSTILE = {
    "cloud-admin-granted": [
        table(aws("PutUserPolicy", {"policyDocument": EVERYTHING})),
        table(
            {"ActivityDateTime": NOW, "ActivityDisplayName": "Add member to role"}
            | {"TargetResources": ROLE}
        ),
        table(
            {"Date (UTC)": NOW, "Activity": "Add member to role"}
            | {"Target1ModifiedProperty1Name": "Role.DisplayName"}
            | {"Target1ModifiedProperty1NewValue": "Global Admin"}
        ),
    ],
    "mail-hidden": [
        table(m365("New-InboxRule", {"DeleteMessage": "True"})),
        table({"Timestamp": NOW, "RawEventData": m365("New-InboxRule", {"DeleteMessage": "True"})}),
    ],
    "password-guessing": [
        cef("User login", 3, f"src={OUTSIDE} suser=ada act=failed") * 6,
        f"{LEEF}cat=Authentication Failure;src={OUTSIDE};usrName=ada\n" * 6,
        table(*[{"Timestamp": NOW, "AccountUpn": EVE, "ErrorCode": "50126"}] * 6),
        syslog("dropbear", f"Bad password attempt for 'root' from {OUTSIDE}:4444") * 6,
        syslog("dovecot", f"imap-login: Aborted (auth failed): user=<ada>, rip={OUTSIDE}") * 6,
    ],
    "lsass-memory": [
        cef("Process created", 3, f"cs1Label=Command Line cs1={DUMP}"),
        json.dumps({"_index": "logs", "fields": HIT | {"process.command_line": [DUMP]}}),
    ],
    "credential-tool": [hunted("PowerShellCommand", AdditionalFields={"Command": "mimikatz"})],
    "remote-execution-tool": [hunted("ServiceInstalled", FolderPath="C:", FileName="PSEXESVC.exe")],
    "log-cleared": [hunted("SecurityLogCleared")],
    "made-administrator": [
        hunted("UserAccountAddedToLocalGroup", AdditionalFields={"GroupName": "Administrators"}),
        ecs({"category": "iam", "action": "added-member-to-group"}, group={"name": "Admins"}),
    ],
    "malware-found": [
        hunted("AntivirusDetection", AdditionalFields={"ThreatName": "Wacatac"}),
        ecs({"category": ["malware"]}, rule={"name": "Wacatac"}),
        cef("Trojan found", 6, "dvchost=ws1 fname=a.exe"),
    ],
    "sensor-saw-malware": [
        cef("THREAT", 3, f"src=10.0.0.5 dst={OUTSIDE} cat=spyware"),
        table(
            {"TimeGenerated": NOW, "DeviceVendor": "Acme", "Activity": "Botnet traffic"}
            | {"LogSeverity": "9", "SourceIP": "10.0.0.5"}
        ),
    ],
    "endpoint-alert": [table({"Timestamp": NOW, "AlertId": "a", "Title": "T", "Severity": "High"})],
}


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        pytest.param(kind, text, id=f"{kind}-{n}")
        for kind, texts in HOSTILE.items()
        for n, text in enumerate(texts)
    ],
)
def test_an_act_is_found_in_each_form(tmp_path, kind, text):
    assert kind in kinds(*read(tmp_path, text).events)


@pytest.mark.parametrize(
    "text",
    [
        cef("Deny tcp by access-group", 7, f"src={OUTSIDE} dst=10.0.0.2 dpt=23 act=deny"),
        cef("Link down", 8, "dvchost=gw"),
    ],
    ids=["a dropped packet", "a fault"],
)
def test_severity_alone_is_no_attack(tmp_path, text):
    (event,) = read(tmp_path, text).events
    assert not alerts(event)


def test_a_severe_alert_of_any_name_is_one(tmp_path):
    (event,) = read(tmp_path, cef("Log4j RCE", 9, f"src={OUTSIDE} dst=10.0.0.2 act=deny")).events
    assert "sensor-alert" in kinds(event)
