"""Recovers the fields of an event from its English message, for exports that have nothing else."""

import re

_LINE = re.compile(r"^([ \t]*+)([A-Za-z][\w ()-]{0,40}+):[ \t]*+(.*+)$", re.MULTILINE)
_SUBJECTS = ("Subject", "Creator Subject")
_ACCOUNT = {
    "Security ID": "UserSid",
    "Account Name": "UserName",
    "Account Domain": "DomainName",
    "Logon ID": "LogonId",
    "Group Name": "UserName",
    "Group Domain": "DomainName",
}
_MEMBER = {"Security ID": "MemberSid", "Account Name": "MemberName"}
_LABELS = {
    "Source Network Address": "IpAddress",
    "Client Address": "IpAddress",
    "Network Address": "IpAddress",
    "Client Port": "IpPort",
    "Logon Process": "LogonProcessName",
    "Authentication Package": "AuthenticationPackageName",
    "Logon Account": "TargetUserName",
    "Source Workstation": "Workstation",
    "Error Code": "Status",
    "Result Code": "Status",
    "Failure Code": "Status",
    "New Process ID": "NewProcessId",
    "Creator Process ID": "ProcessId",
    "Process ID": "ProcessId",
    "Creator Process Name": "ParentProcessName",
    "Caller Process Name": "ProcessName",
    "Process Command Line": "CommandLine",
    "Destination Address": "DestAddress",
    "Destination Port": "DestPort",
    "Application Name": "Application",
    "Share Path": "ShareLocalPath",
}
_CLIENT = {"Source Address": "IpAddress", "Source Port": "IpPort"}
_LABELS_OF = {
    "4624": _CLIENT,
    "4625": _CLIENT,
    "5140": _CLIENT,
    "5145": _CLIENT,
    "7045": {"Service File Name": "ImagePath", "Service Account": "AccountName"},
}


def fields_of_message(code: str, message: str) -> dict[str, str]:
    message = message.replace("\r", "")
    if code == "4104":
        return {"ScriptBlockText": message.partition("\n")[2].rsplit("\nScriptBlock ID:", 1)[0]}
    labels = _LABELS | _LABELS_OF.get(code, {})
    fields: dict[str, str] = {}
    section = ""
    for indent, label, value in _LINE.findall(message):
        if not indent and not value:
            section = label
        elif indent and section == "Member" and label in _MEMBER:
            fields.setdefault(_MEMBER[label], value.strip())
        elif indent and label in _ACCOUNT:
            role = "Subject" if section in _SUBJECTS else "Target"
            fields.setdefault(role + _ACCOUNT[label], value.strip())
        else:
            fields.setdefault(labels.get(label) or label.replace(" ", ""), value.strip())
    return fields
