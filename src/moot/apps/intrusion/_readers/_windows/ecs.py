"""Puts back the fields that Winlogbeat's and Elastic Agent's modules move to ECS names."""

from collections.abc import Mapping

_PE = {
    "OriginalFileName": "original_file_name",
    "Company": "company",
    "Description": "description",
    "FileVersion": "file_version",
    "Product": "product",
}
_SYSMON = {
    "Image": "process.executable",
    "ProcessId": "process.pid",
    "ProcessGuid": "process.entity_id",
    "CommandLine": "process.command_line",
    "CurrentDirectory": "process.working_directory",
    "ParentImage": "process.parent.executable",
    "ParentCommandLine": "process.parent.command_line",
    "ParentProcessId": "process.parent.pid",
    "ParentProcessGuid": "process.parent.entity_id",
    "TargetFilename": "file.path",
    "PipeName": "file.name",
    "TargetObject": "registry.path",
    "Details": "registry.data.strings",
    "QueryName": "dns.question.name",
    "Protocol": "network.transport",
    "SourceIp": "source.ip",
    "SourcePort": "source.port",
    "SourceHostname": "source.domain",
    "DestinationIp": "destination.ip",
    "DestinationPort": "destination.port",
    "DestinationHostname": "destination.domain",
} | {name: f"process.pe.{key}" for name, key in _PE.items()}
_ACTING = {
    "SourceImage": "process.executable",
    "SourceProcessId": "process.pid",
    "SourceProcessGuid": "process.entity_id",
}
_LOADED = {
    "Image": "process.executable",
    "ProcessId": "process.pid",
    "ProcessGuid": "process.entity_id",
    "ImageLoaded": "file.path",
    "Signature": "file.code_signature.subject_name",
    "SignatureStatus": "file.code_signature.status",
} | {name: f"file.pe.{key}" for name, key in _PE.items()}
_OF_SYSMON_EVENT = {"6": _LOADED, "7": _LOADED, "8": _ACTING, "10": _ACTING}
_SECURITY = {
    "IpAddress": "source.ip",
    "IpPort": "source.port",
    "WorkstationName": "source.domain",
    "ProcessName": "process.executable",
    "ProcessId": "process.pid",
}
_FILTERED = {
    "Application": "process.executable",
    "ProcessID": "process.pid",
    "SourceAddress": "source.ip",
    "SourcePort": "source.port",
    "DestAddress": "destination.ip",
    "DestPort": "destination.port",
}
_OF_SECURITY_EVENT = {
    "4688": {
        "NewProcessName": "process.executable",
        "NewProcessId": "process.pid",
        "CommandLine": "process.command_line",
        "ParentProcessName": "process.parent.executable",
        "ProcessId": "process.parent.pid",
    },
    "5156": _FILTERED,
    "5157": _FILTERED,
}
_POWERSHELL = {
    "ScriptBlockText": "powershell.file.script_block_text",
    "Path": "file.path",
    "HostApplication": "process.command_line",
    "Payload": "powershell.command.value",
}
_DIRECTIONS = {"egress": "true", "outbound": "true", "ingress": "false", "inbound": "false"}
_DIGESTS = ("md5", "sha1", "sha256")

GROUPS = (
    *("process", "file", "registry", "dns", "network", "source", "destination", "user", "hash"),
    "powershell",
)
"""The keys at the top of an ECS document under which the modules put those fields."""


def restore(fields: dict[str, str], ecs: Mapping[str, str]) -> None:
    """Add to an event's `fields` what they lack and the flat ECS document has."""
    log, code = f"{fields['Channel']} {fields['Provider_Name']}".lower(), fields["EventID"]
    ecs = _completed(ecs)
    if "sysmon" in log:
        restored = _copied(_OF_SYSMON_EVENT.get(code, _SYSMON), ecs) | _rebuilt(ecs)
    elif "powershell" in log:
        restored = _copied(_POWERSHELL, ecs)
    else:
        restored = _copied(_OF_SECURITY_EVENT.get(code, _SECURITY), ecs)
    for name, value in restored.items():
        if value and not fields.get(name):
            fields[name] = value


def _completed(ecs: Mapping[str, str]) -> Mapping[str, str]:
    """Older modules keep a command only as its arguments, and an export may have only a name."""
    lesser = {}
    for process in ("process", "process.parent"):
        lesser[f"{process}.command_line"] = ecs.get(f"{process}.args", "").replace(",", " ")
        lesser[f"{process}.executable"] = ecs.get(f"{process}.name", "")
    return {**ecs, **{key: value for key, value in lesser.items() if not ecs.get(key)}}


def _copied(names: Mapping[str, str], ecs: Mapping[str, str]) -> dict[str, str]:
    return {name: ecs[key] for name, key in names.items() if key in ecs}


def _rebuilt(ecs: Mapping[str, str]) -> dict[str, str]:
    """The Sysmon fields that the module takes apart."""
    digests = (
        f"{name.upper()}={ecs[key].upper()}"
        for name in _DIGESTS
        for key in (f"process.hash.{name}", f"file.hash.{name}", f"hash.{name}")
        if ecs.get(key)
    )
    return {
        "User": "\\".join(filter(None, (ecs.get("user.domain"), ecs.get("user.name")))),
        "Hashes": ",".join(dict.fromkeys(digests)),
        "Initiated": _DIRECTIONS.get(ecs.get("network.direction", ""), ""),
        "QueryResults": ecs.get("dns.resolved_ip", "").replace(",", ";"),
    }
