"""What Windows events mean, under the names that all logs share."""

import re
from collections.abc import Callable
from datetime import datetime
from functools import lru_cache
from typing import Any

from ..._events import Event
from .._values import NOTHING, TRANSPORTS, endpoint, integer

SYSMON = "microsoft-windows-sysmon/operational"
_LINUX_SYSMON = "linux-sysmon/operational"
_CHANNEL_OF_PROVIDER = {
    "microsoft-windows-security-auditing": "Security",
    "microsoft-windows-eventlog": "Security",
    "service control manager": "System",
    "powershell": "Windows PowerShell",
}
_SUBJECT = {"user_name": "SubjectUserName", "user_domain": "SubjectDomainName"}
_CLIENT = {"source_ip": "IpAddress", "source_port": "IpPort"}
_LOGON = {"user_name": "TargetUserName", "user_domain": "TargetDomainName"} | _CLIENT
_ACCOUNT = {"user_target_name": "TargetUserName"}
_MEMBER = {"user_target_name": "MemberName|MemberSid", "group_name": "TargetUserName"}
_FILTERED = {
    "source_ip": "SourceAddress",
    "source_port": "SourcePort",
    "destination_ip": "DestAddress",
    "destination_port": "DestPort",
    "network_transport": "Protocol",
    "process_executable": "Application",
    "process_pid": "ProcessID|ProcessId",
}
_SOURCE_PROCESS = {
    "process_executable": "SourceImage",
    "process_pid": "SourceProcessId",
    "process_entity_id": "SourceProcessGuid|SourceProcessGUID",
    "user_name": "SourceUser",
}
_OF_CHANNEL = {
    "security": _SUBJECT
    | _CLIENT
    | {
        "source_domain": "WorkstationName|Workstation",
        "process_executable": "ProcessName",
        "process_pid": "ProcessId",
    },
    SYSMON: {
        "user_name": "User",
        "process_executable": "Image",
        "process_pid": "ProcessId",
        "process_entity_id": "ProcessGuid",
        "file_path": "TargetFilename|ImageLoaded",
        "related_hash": "Hashes|Hash",
    },
}
# For each channel and event id: the action, the outcome, and where the values are.
_EVENTS: dict[tuple[str, str], tuple[str, str, dict[str, str]]] = {
    ("security", "1102"): ("log-clear", "", {}),
    ("security", "4624"): ("logon", "success", _LOGON),
    ("security", "4625"): ("logon", "failure", _LOGON | {"event_reason": "SubStatus|Status"}),
    ("security", "4634"): ("logoff", "", _LOGON),
    ("security", "4647"): ("logoff", "", _LOGON),
    ("security", "4648"): ("", "", _ACCOUNT | {"destination_domain": "TargetServerName"}),
    ("security", "4688"): (
        "process-start",
        "",
        {
            "process_executable": "NewProcessName",
            "process_pid": "NewProcessId",
            "process_command_line": "CommandLine",
            "process_parent_executable": "ParentProcessName",
            "process_parent_pid": "ProcessId",
            "user_target_name": "TargetUserName",
        },
    ),
    ("security", "4697"): ("service-install", "", {"file_path": "ServiceFileName"}),
    ("security", "4698"): ("task-create", "", {}),
    ("security", "4720"): ("user-add", "", _ACCOUNT),
    ("security", "4723"): ("password-change", "", _ACCOUNT),
    ("security", "4724"): ("password-change", "", _ACCOUNT),
    ("security", "4726"): ("user-delete", "", _ACCOUNT),
    ("security", "4728"): ("group-add", "", _MEMBER),
    ("security", "4732"): ("group-add", "", _MEMBER),
    ("security", "4756"): ("group-add", "", _MEMBER),
    ("security", "4768"): ("authenticate", "", _LOGON | {"event_reason": "Status"}),
    ("security", "4769"): ("", "", _LOGON),
    ("security", "4771"): ("authenticate", "failure", _LOGON | {"event_reason": "Status"}),
    ("security", "4776"): ("authenticate", "", _LOGON | {"event_reason": "Status"}),
    ("security", "5145"): ("", "", {"file_path": "RelativeTargetName"}),
    ("security", "5156"): ("connection", "success", _FILTERED),
    ("security", "5157"): ("connection", "blocked", _FILTERED),
    ("system", "104"): ("log-clear", "", _SUBJECT),
    ("system", "7045"): ("service-install", "", {"file_path": "ImagePath"}),
    ("microsoft-windows-taskscheduler/operational", "106"): (
        "task-create",
        "",
        {"user_name": "UserContext"},
    ),
    ("microsoft-windows-terminalservices-remoteconnectionmanager/operational", "1149"): (
        "",
        "",
        {"user_name": "Param1", "user_domain": "Param2", "source_ip": "Param3"},
    ),
    ("microsoft-windows-dns-client/operational", "3008"): (
        "dns-query",
        "",
        {"dns_question_name": "QueryName", "dns_answers": "QueryResults"},
    ),
    (SYSMON, "1"): (
        "process-start",
        "",
        {
            "process_command_line": "CommandLine",
            "process_parent_executable": "ParentImage",
            "process_parent_command_line": "ParentCommandLine",
            "process_parent_pid": "ParentProcessId",
            "process_parent_entity_id": "ParentProcessGuid",
        },
    ),
    (SYSMON, "3"): (
        "connection",
        "",
        {
            "source_ip": "SourceIp",
            "source_port": "SourcePort",
            "source_domain": "SourceHostname",
            "destination_ip": "DestinationIp",
            "destination_port": "DestinationPort",
            "destination_domain": "DestinationHostname",
            "network_transport": "Protocol",
        },
    ),
    (SYSMON, "8"): ("", "", _SOURCE_PROCESS),
    (SYSMON, "10"): ("", "", _SOURCE_PROCESS),
    (SYSMON, "11"): ("file-create", "", {}),
    (SYSMON, "22"): (
        "dns-query",
        "",
        {"dns_question_name": "QueryName", "dns_answers": "QueryResults"},
    ),
}
_REASONS: dict[int | None, str] = {
    **dict.fromkeys((0xC0000064, 0x6), "unknown-user"),
    **dict.fromkeys((0xC000006A, 0x18), "bad-password"),
    **dict.fromkeys((0xC0000234, 0xC0000072, 0x12), "locked-or-disabled"),
    **dict.fromkeys((0xC0000224, 0xC0000071, 0x17), "password-expired"),
    0: "",
}
_HASH = re.compile(r"(?:MD5|SHA1|SHA256)=(\w+)")
_CONVERSIONS: dict[str, Callable[[str], Any]] = {
    **dict.fromkeys(("source_ip", "destination_ip"), lambda text: endpoint(text)[0]),
    **dict.fromkeys(("source_port", "destination_port"), integer),
    **dict.fromkeys(("process_pid", "process_parent_pid"), integer),
    **dict.fromkeys(
        ("process_entity_id", "process_parent_entity_id"), lambda text: text.strip("{}").lower()
    ),
    "event_reason": lambda text: _REASONS.get(integer(text), text),
    "network_transport": lambda text: TRANSPORTS.get(text, text.lower()),
    "related_hash": lambda text: tuple(digest.lower() for digest in _HASH.findall(text)),
    "dns_question_name": lambda text: text.lower().rstrip("."),
    "dns_answers": lambda text: tuple(
        endpoint(answer)[0] or answer.rpartition(" ")[2].lower()
        for answer in text.split(";")
        if answer
    ),
}


def describe(fields: dict[str, str], moment: datetime | None, message: str) -> Event:
    provider, code = fields["Provider_Name"], fields["EventID"]
    if not fields["Channel"]:
        fields["Channel"] = _guess_channel(provider, code)
    channel = fields["Channel"].lower()
    action, outcome, sources = _plan(SYSMON if channel == _LINUX_SYSMON else channel, code)
    event = Event(
        fields=fields,
        timestamp=moment,
        message=message,
        event_module="linux" if channel == _LINUX_SYSMON else "windows",
        event_dataset=channel,
        event_provider=provider,
        event_code=code,
        event_action=action,
        event_outcome=outcome,
        host_name=fields["Computer"],
    )
    for name, keys, convert in sources:
        for key in keys:
            if (value := fields.get(key, "")) not in NOTHING:
                setattr(event, name, convert(value) if convert else value)
                break
    if "\\" in event.user_name:
        event.user_domain, _, event.user_name = event.user_name.rpartition("\\")
    if action == "authenticate" and not outcome:
        event.event_outcome = "failure" if event.event_reason else "success"
    elif code == "4625" and not event.event_reason:
        event.event_reason = _CONVERSIONS["event_reason"](fields.get("Status", ""))
    return event


def _guess_channel(provider: str, code: str) -> str:
    """Event Viewer's CSV names only the provider."""
    if code == "104":
        return "System"
    usual = f"{provider}/Operational" if provider.startswith("Microsoft-") else "Application"
    return _CHANNEL_OF_PROVIDER.get(provider.lower(), usual)


@lru_cache(maxsize=4096)
def _plan(
    channel: str, code: str
) -> tuple[str, str, list[tuple[str, list[str], Callable[[str], Any] | None]]]:
    action, outcome, own = _EVENTS.get((channel, code), ("", "", {}))
    sources = _OF_CHANNEL.get(channel, {}) | own
    return (
        action,
        outcome,
        [(n, keys.split("|"), _CONVERSIONS.get(n)) for n, keys in sources.items()],
    )
