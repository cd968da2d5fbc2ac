"""Which of Sigma's log sources an event belongs to, and its fields under Sigma's names."""

from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple

from .._events import Event
from ._cloud import CLOUD_SERVICES, cloud_view
from ._model import Several, Source


class Kind(NamedTuple):
    """Events of one kind are tried against the same rules."""

    product: str = ""
    categories: tuple[str, ...] = ()
    services: tuple[str, ...] = ()
    lacking: frozenset[str] = frozenset()
    """Fields of its categories that this log does not record."""

    def suits(self, source: Source) -> bool:
        return (
            source.product in ("", self.product)
            and source.category in ("", *self.categories)
            and source.service in ("", *self.services)
        )


View = tuple[Kind, dict[str, str]]

_SYSMON = {
    "1": ("process_creation",),
    "2": ("file_change",),
    "3": ("network_connection",),
    "4": ("sysmon_status",),
    "5": ("process_termination",),
    "6": ("driver_load",),
    "7": ("image_load",),
    "8": ("create_remote_thread",),
    "9": ("raw_access_thread",),
    "10": ("process_access",),
    "11": ("file_event",),
    "12": ("registry_event", "registry_add"),
    "13": ("registry_event", "registry_set"),
    "14": ("registry_event", "registry_rename"),
    "15": ("create_stream_hash",),
    "16": ("sysmon_status",),
    **dict.fromkeys(("17", "18"), ("pipe_created",)),
    **dict.fromkeys(("19", "20", "21"), ("wmi_event",)),
    "22": ("dns_query", "dns"),
    "23": ("file_delete",),
    "24": ("clipboard_capture",),
    "25": ("process_tampering",),
    "26": ("file_delete", "file_delete_detected"),
    "27": ("file_block_executable",),
    "28": ("file_block_shredding",),
    "29": ("file_executable_detected",),
    "255": ("sysmon_error",),
}
_REGISTRY_DELETE = Kind("windows", ("registry_event", "registry_delete"), ("sysmon",))
_CATEGORIES: dict[str, dict[str, tuple[str, ...]]] = {
    "sysmon": _SYSMON,
    "security": {"4688": ("process_creation",)},
    "powershell": {"4103": ("ps_module",), "4104": ("ps_script",)},
    "powershell-classic": {
        "400": ("ps_classic_start",),
        "600": ("ps_classic_provider_start",),
        "800": ("ps_classic_script",),
    },
    "windefend": dict.fromkeys(("1006", "1007", "1116", "1117", "1118", "1119"), ("antivirus",)),
}
# By channel, less "microsoft-windows-" and, unless it is given here, whatever follows a slash.
_SERVICES = {
    "application": "application",
    "application-experience": "application-experience",
    "applocker": "applocker",
    "appmodel-runtime": "appmodel-runtime",
    "appxdeploymentserver": "appxdeployment-server",
    "appxpackaging": "appxpackaging-om",
    "bitlocker": "bitlocker",
    "bits-client": "bits-client",
    "capi2": "capi2",
    "certificateservicesclient-lifecycle-system": "certificateservicesclient-lifecycle-system",
    "codeintegrity": "codeintegrity-operational",
    "dhcp-server": "dhcp",
    "diagnosis-scripted": "diagnosis-scripted",
    "dns client events": "dns-client",
    "dns server": "dns-server",
    "dns-client": "dns-client",
    "dns-server/analytical": "dns-server-analytic",
    "dnsserver/audit": "dns-server-audit",
    "driverframeworks-usermode": "driver-framework",
    "iis-configuration": "iis-configuration",
    "kernel-shimengine": "kernel-shimengine",
    "ldap-client": "ldap",
    "lsa": "lsa-server",
    "microsoft-iis-configuration": "iis-configuration",
    "microsoft-servicebus-client": "microsoft-servicebus-client",
    "msexchange management": "msexchange-management",
    "ntfs": "ntfs",
    "ntlm": "ntlm",
    "openssh": "openssh",
    "powershell": "powershell",
    "powershellcore": "powershell",
    "printservice/admin": "printservice-admin",
    "printservice/operational": "printservice-operational",
    "security": "security",
    "security-mitigations": "security-mitigations",
    "shell-core": "shell-core",
    "smbclient/connectivity": "smbclient-connectivity",
    "smbclient/security": "smbclient-security",
    "smbserver/connectivity": "smbserver-connectivity",
    "sysmon": "sysmon",
    "system": "system",
    "taskscheduler": "taskscheduler",
    "terminalservices-localsessionmanager": "terminalservices-localsessionmanager",
    "vhdmp": "vhdmp",
    "windows defender": "windefend",
    "windows firewall with advanced security": "firewall-as",
    "windows powershell": "powershell-classic",
    "wmi-activity": "wmi",
}
_PROGRAMS = {
    **dict.fromkeys(("sshd", "sshd-session"), "sshd"),
    **dict.fromkeys(("cron", "crond", "crontab"), "cron"),
    **dict.fromkeys(("clamd", "clamav", "clamscan"), "clamav"),
    "guacd": "guacamole",
    "sudo": "sudo",
    "vsftpd": "vsftpd",
}
_INTEGRITY = {
    "S-1-16-0": "Untrusted",
    "S-1-16-4096": "Low",
    "S-1-16-8192": "Medium",
    "S-1-16-12288": "High",
    "S-1-16-16384": "System",
}
_SERVICE_ACCOUNTS = {
    "S-1-5-18": "NT AUTHORITY\\SYSTEM",
    "S-1-5-19": "NT AUTHORITY\\LOCAL SERVICE",
    "S-1-5-20": "NT AUTHORITY\\NETWORK SERVICE",
}
_HEADERS = {
    "user_agent_original": ("cs-user-agent", "c-useragent"),
    "http_request_referrer": ("cs-referer", "cs-referrer"),
}
_W3C_PREFIXES = ("c-", "s-", "r-", "cs-", "sc-", "cs(", "time-taken")
_ONLY_IN_SYSMON = frozenset(
    {"OriginalFileName", "Description", "Product", "Company", "FileVersion", "Hashes", "ParentUser"}
)
_OF_ACTION = {"dns-query": ("dns",), "http-request": ("proxy", "webserver")}
_WEB_SERVER = Kind(categories=("webserver",))
_PROXY = Kind(categories=("proxy",))
_DATABASE = Kind("sql", ("database", "application"))
_FIREWALL = Kind(categories=("firewall",))


def view(event: Event) -> View | None:
    """The event as rules see it, or None if Sigma has no source for it."""
    module, dataset = event.event_module, event.event_dataset
    if module == "windows":
        return _windows(event)
    if module == "linux":
        return _linux(event)
    if module == "cloud":
        product, services, fields = cloud_view(event)
        return Kind(product, (), services), fields
    if event.event_action == "process-start":
        return _shipped_process(event)
    if module == "zeek":
        kind = Kind("zeek", _OF_ACTION.get(event.event_action, ()), (dataset,))
        return kind, _network_fields(event) | event.fields
    if module == "database":
        return _DATABASE, event.fields
    if dataset == "firewall" or (dataset, event.event_action) == ("appliance", "connection"):
        action = "blocked" if event.event_outcome == "blocked" else "accept"
        return _FIREWALL, _network_fields(event) | {"action": action}
    if dataset == "error":
        return Kind(services=(event.event_provider,)), event.fields
    if module in ("web", "waf"):
        return _PROXY if dataset == "proxy" else _WEB_SERVER, _network_fields(event)
    if categories := _OF_ACTION.get(event.event_action):
        return Kind(categories=categories), _network_fields(event)
    return None


def whole_text(event: Event) -> str:
    """What a keyword is sought in: the values, without the names and escapes of their syntax."""
    if event.event_module == "database":
        return event.db_query_text or event.message
    structured = event.event_module in ("windows", "cloud") or event.event_dataset == "auditd"
    if structured or event.raw[:1] == "{":
        return "\n".join(event.fields.values()) or event.raw
    return event.raw


@lru_cache(maxsize=1024)
def is_read(source: Source) -> bool:
    """Whether any event could belong to the source."""
    return source.product == "zeek" or any(kind.suits(source) for kind in _kinds())


def _kinds() -> Iterator[Kind]:
    for service in set(_SERVICES.values()):
        for categories in _CATEGORIES.get(service, {"": ()}).values():
            yield Kind("windows", categories, (service,))
    yield from (Kind("linux", categories, ("sysmon",)) for categories in _SYSMON.values())
    yield Kind("linux", (), ("auditd", "auth", "syslog", *_PROGRAMS.values()))
    yield from (Kind(product, (), services) for product, services in CLOUD_SERVICES.items())
    yield Kind(services=("apache", "nginx"))
    yield from (_REGISTRY_DELETE, _WEB_SERVER, _PROXY, _DATABASE, _FIREWALL)


@lru_cache(maxsize=4096)
def _windows_kind(channel: str, code: str) -> Kind:
    name = channel.removeprefix("microsoft-windows-")
    service = _SERVICES.get(name) or _SERVICES.get(name.partition("/")[0], "")
    return Kind("windows", _CATEGORIES.get(service, {}).get(code, ()), (service,))


def _windows(event: Event) -> View:
    kind, fields = _windows_kind(event.event_dataset, event.event_code), event.fields
    if event.message and event.event_dataset == "application":
        fields = {"Message": event.message} | fields
    if event.event_code == "4688" and kind.categories:
        # The subject started the process. If it runs as another account, that is the target.
        role = "Subject" if fields.get("TargetUserName", "") in ("", "-") else "Target"
        user = "\\".join(fields.get(f"{role}{part}Name", "") for part in ("Domain", "User"))
        return _process(
            kind,
            event,
            User=_SERVICE_ACCOUNTS.get(fields.get(f"{role}UserSid", ""), user),
            IntegrityLevel=_INTEGRITY.get(fields.get("MandatoryLabel", ""), ""),
            LogonId=fields.get(f"{role}LogonId", ""),
        )
    if "registry_add" in kind.categories and fields.get("EventType", "").startswith("Delete"):
        return _REGISTRY_DELETE, fields
    if "dns" in kind.categories:
        return kind, _network_fields(event) | fields
    if "antivirus" in kind.categories:
        threat = {"Signature": fields.get("ThreatName", ""), "Filename": fields.get("Path", "")}
        return kind, fields | threat
    return kind, fields


def _linux(event: Event) -> View:
    if event.event_dataset == "auditd":
        if event.event_action != "process-start":
            return Kind("linux", (), ("auditd",)), event.fields
        kind = Kind("linux", ("process_creation",), ("auditd",))
        directory = event.fields.get("cwd", "")
        return _process(kind, event, User=event.user_name, CurrentDirectory=directory)
    if "sysmon" in event.event_dataset:
        return Kind("linux", _SYSMON.get(event.event_code, ()), ("sysmon",)), event.fields
    program = _PROGRAMS.get(event.event_provider.lower(), "")
    return Kind("linux", (), ("syslog", "auth", program)), event.fields


def _shipped_process(event: Event) -> View:
    """A process start from ECS or Defender, whose path tells which system it ran on."""
    is_unix = event.process_executable.startswith("/")
    kind = Kind("linux" if is_unix else "windows", ("process_creation",))
    user = "\\".join(filter(None, ("" if is_unix else event.user_domain, event.user_name)))
    known = {name: event.fields.get(name, "") for name in ("OriginalFileName", "IntegrityLevel")}
    return _process(kind, event, User=user, **known)


def _process(kind: Kind, event: Event, **more: str) -> View:
    """A process start from a log that records less than Sysmon, for which the rules are written."""
    named = {
        "Image": event.process_executable,
        "CommandLine": event.process_command_line,
        "ParentImage": event.process_parent_executable,
        "ParentCommandLine": event.process_parent_command_line,
        **dict.fromkeys(("IntegrityLevel", "CurrentDirectory", "LogonId"), ""),
        **more,
    }
    filled = _filled(named)
    lacking = _ONLY_IN_SYSMON.union(named).difference(filled)
    return kind._replace(lacking=lacking), event.fields | filled


def _network_fields(event: Event) -> dict[str, str]:
    named: dict[str, object] = {
        "src_ip": event.source_ip,
        "src_port": event.source_port,
        "dst_ip": event.destination_ip,
        "dst_port": event.destination_port,
    }
    if event.dns_question_name:
        named["query"] = event.dns_question_name
        named["record_type"] = event.dns_question_type
        named["answer"] = ",".join(event.dns_answers)
    elif event.url_original or event.url_domain:
        return _filled(named) | _request_fields(event)
    return _filled(named)


def _request_fields(event: Event) -> dict[str, str]:
    """The W3C names. A log that has such columns itself, as IIS's does, gives them all."""
    target, path, query = event.url_original, event.url_path, event.url_query
    name = path.rpartition("/")[2]
    fields = _filled(
        {
            "cs-uri": target,
            "c-uri": target,
            "cs-uri-stem": path,
            "c-uri-stem": path,
            "cs-uri-query": query,
            "c-uri-query": query,
            "c-uri-extension": name.rpartition(".")[2] if "." in name else "",
            "c-ip": event.source_ip,
            "s-ip": event.destination_ip,
            "s-port": event.destination_port,
            "s-computername": event.host_name,
            "cs-host": event.url_domain,
            "r-dns": event.url_domain,
            "cs-method": event.http_request_method,
            "cs-username": event.user_name,
            "cs-bytes": event.source_bytes,
            "sc-status": event.http_response_status_code,
            "sc-bytes": event.http_response_bytes,
        }
    )
    if event.url_domain and event.event_dataset != "access":
        # A proxy logs the whole URL. Its rules are written for that and for the target alone.
        scheme = "https" if event.destination_port == 443 else "http"
        fields["c-uri"] = Several(f"{target}\n{scheme}://{event.url_domain}{target}")
    for attribute, spellings in _HEADERS.items():
        if (value := getattr(event, attribute)) or attribute in event.fields:
            fields |= dict.fromkeys(spellings, value)
    if event.event_dataset == "access":
        for column, value in event.fields.items():
            if (lowered := column.lower()).startswith(_W3C_PREFIXES):
                fields.setdefault(lowered.replace("(", "-").removesuffix(")"), value)
    return fields


def _filled(named: Mapping[str, object]) -> dict[str, str]:
    return {name: str(value) for name, value in named.items() if value is not None and value != ""}
