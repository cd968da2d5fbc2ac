"""Which records the specialists understand, so that the rest are never reported as clean."""

import re
from functools import lru_cache

from .._events import Event
from .clauses import turns_on_request, windows_logs
from .cloud import PROVIDERS, call_name, has_request
from .subjects import channel_name

# What these write to syslog is either read, or says nothing of who did what.
_KNOWN_PROGRAMS = re.compile(
    r"(?:sshd(?:-\w+)?|openssh|sudo|su|login|cron|crond|crontab|anacron|run-parts|pam\w*|passwd"
    r"|(?:user|group)(?:add|del|mod)|chage|chfn|chsh|gpasswd|chpasswd|polkitd|pkexec|unix_chkpwd"
    r"|systemd[\w-]*|\(systemd\)|\(sd-pam\)|kernel|dbus[\w-]*|networkmanager|dhclient|dhcpcd"
    r"|r?syslogd?|syslog-ng|logrotate|ntpd|chronyd|snapd|dnsmasq[\w-]*|udisksd|avahi-daemon"
    r"|gdm[\w-]*\]?)(?:\(pam_unix\))?"
)
_WITHOUT_ACTIONS = frozenset({"web", "waf", "database", "dns", "zeek", "network", "cloud"})
# Events that tell nothing unless their fields were recovered.
_NEEDED = {
    "process-start": ("process_executable", "process_command_line"),
    "logon": ("user_name", "source_ip", "source_domain", "event_reason"),
    "connection": ("destination_ip",),
    "service-install": ("file_path",),
    "file-create": ("file_path",),
}
_CONTENT = {"4104": ("ScriptBlockText", "Data"), "4698": ("TaskContent",)}
_SYSMON_NEEDS = ("Image", "SourceImage", "ImageLoaded", "TargetObject", "UtcTime", "State")


def not_understood(event: Event) -> str:
    """Give "" if some specialist knows such records, and otherwise a name for their kind."""
    module, action = event.event_module, event.event_action
    if module == "windows":
        return _of_windows(event)
    if module == "other" and action in _NEEDED:
        return "" if _has_fields(event) else f"{action} without its fields"
    if action == "logon" and not event.event_outcome and event.event_dataset == "appliance":
        return "a logon without its outcome"
    if action == "api-call":
        return _of_call(event)
    if action or module in _WITHOUT_ACTIONS:
        return ""
    dataset = event.event_dataset
    if dataset == "syslog":
        return "" if _is_known_program(event.event_provider) else event.event_provider or dataset
    if module == "linux" or dataset == "suricata":
        return ""
    return event.event_code or event.fields.get("action") or event.rule_name or "unknown"


def _of_call(event: Event) -> str:
    if not event.event_code:
        return "a call without its name"
    on = f"{PROVIDERS.get(event.event_dataset)}:{call_name(event.event_code)}"
    is_blind = event.event_module == "cloud" and turns_on_request(on) and not has_request(event)
    return "a call without its parameters" if is_blind else ""


def _has_fields(event: Event) -> bool:
    return any(getattr(event, name) for name in _NEEDED[event.event_action])


def _of_windows(event: Event) -> str:
    dataset, fields = event.event_dataset, event.fields
    if event.event_action in _NEEDED:
        whole = _has_fields(event)
    elif "sysmon" in dataset:
        whole = not fields.keys().isdisjoint(_SYSMON_NEEDS)
    elif event.event_code in _CONTENT and _is_known_log(dataset):
        whole = not fields.keys().isdisjoint(_CONTENT[event.event_code])
    else:
        return "" if _is_known_log(dataset) else dataset
    return "" if whole else f"event {event.event_code} without its fields"


@lru_cache(maxsize=1024)
def _is_known_log(dataset: str) -> bool:
    return channel_name(dataset) in windows_logs()


@lru_cache(maxsize=1024)
def _is_known_program(name: str) -> bool:
    return bool(_KNOWN_PROGRAMS.fullmatch(name.lower().rpartition("/")[2]))
