"""The shapes in which tools export a Windows event, each reduced to the same flat fields."""

import re
from contextlib import suppress
from datetime import datetime, timedelta
from functools import lru_cache
from typing import Any, NamedTuple
from xml.etree import ElementTree

import msgspec

from ..._events import Event
from .. import _limits
from .._reading import Reading
from .._repeats import stand_in
from .._values import Unreadable, as_text, flatten
from . import ecs
from .meaning import describe
from .messages import fields_of_message

_ALIASES = {
    "EventID": ("EventID", "EventId", "event_id", "EventCode", "Event ID", "eventID", "Id"),
    "Channel": ("Channel", "channel", "LogName", "log_name", "EventLog"),
    "Provider_Name": (
        *("Provider_Name", "ProviderName", "provider_name", "providerName", "EventSourceName"),
        *("SourceName", "source_name", "Provider", "Source"),
    ),
    "Computer": (
        *("Computer", "Hostname", "computer_name", "computer", "MachineName", "ComputerName"),
    ),
}
_NO_HEADER = dict.fromkeys(_ALIASES, "")
_IDS = frozenset(_ALIASES["EventID"])
_WINDOWS_ONLY = frozenset({"EventID", "Event ID", "ProviderName", "provider_name"})
_TIMES = (
    *("TimeCreated", "SystemTime", "systemTime", "TimeGenerated", "@timestamp", "EventTime"),
    *("Date and Time", "_time", "UtcTime", "timestamp", "TimeGenerated [UTC]"),
)
_OF_ECS = {"event_id": "event.code", "provider_name": "event.provider", "computer": "host.name"}
_PAYLOADS = ("EventData", "event_data", "UserData", "user_data", "Payload")
_MARKUP = frozenset({"#attributes", "xmlns", "@xmlns", "xml_name"})
_ILLEGAL_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
QUARTER_HOUR = timedelta(minutes=15)


class _Layout(NamedTuple):
    """The keys of note among those of a record."""

    header: list[tuple[str, str]]
    """Each with the name that it stands for, the least preferred first."""
    payloads: list[str]
    times: list[str]


@lru_cache(maxsize=1024)
def _layout(keys: tuple[str, ...]) -> _Layout:
    header = [(name, key) for name, known in _ALIASES.items() for key in known if key in keys]
    payloads, times = ([key for key in known if key in keys] for known in (_PAYLOADS, _TIMES))
    return _Layout(header[::-1], payloads, times)


def from_record(record: dict[str, Any], reading: Reading) -> Event | None:
    """The event in a JSON object or a CSV row, or None if it is not from Windows."""
    if (repeats := reading.repeats) is None or "UtcTime" not in record:
        return _from_record(record, reading)
    if repeats.is_dull(record):
        return stand_in()
    if event := _from_record(record, reading):
        repeats.read(event)
    return event


def _from_record(record: dict[str, Any], reading: Reading) -> Event | None:
    shipped: dict[str, str] = {}
    if record.keys().isdisjoint(_IDS) or "System" in record:
        tree = record.get("Event", record)
        if isinstance(tree, dict) and isinstance(tree.get("System"), dict):
            return from_tree(tree, reading)
        if (lifted := _from_shipper(record)) is None:
            return None
        shipped = flatten({key: record[key] for key in record if key.startswith(ecs.GROUPS)})
        record = lifted
    layout = _layout(tuple(record))
    fields = record.copy()
    for key, value in record.items():
        if type(value) is not str:
            fields[key] = _text(value)
    header = _NO_HEADER.copy()
    for name, key in layout.header:
        header[name] = fields[key].strip() or header[name]
    if not header["EventID"].isdigit() or not (header["Channel"] or header["Provider_Name"]):
        return None
    if not header["Channel"] and _WINDOWS_ONLY.isdisjoint(record):
        return None
    message = fields.pop("Message", "") or fields.pop("message", "")
    explained = False
    for key in layout.payloads:
        if (payload := _payload(record[key])) is not None:
            fields.pop(key, None)
            _gather(payload, "Data", fields, 0)
            explained = explained or bool(payload)
    fields |= header
    if shipped or "process.executable" in fields or "source.ip" in fields:
        ecs.restore(fields, shipped or fields)
        # The Sysmon module takes UtcTime away, and with it what ECS has no name for.
        explained = explained and "sysmon" not in header["Channel"].lower()
    if message:
        _add_from_message(fields, message, explained)
    moment = _moment(record, layout.times, reading)
    return describe(fields, moment and moment + reading.input.shift, message)


def _from_shipper(record: dict[str, Any]) -> dict[str, Any] | None:
    """Winlogbeat and Wazuh keep the event under a key of their own."""
    if isinstance(log := record.get("winlog"), dict):
        event = record.get("event")
        code = {"event_id": event.get("code")} if isinstance(event, dict) else {}
        return code | log | {key: record.get(key) for key in ("@timestamp", "message")}
    if "winlog.event_id" in record or ("event.code" in record and _names_windows(record)):
        flat = {
            key.removeprefix("winlog.").removeprefix("event_data."): record[key] for key in record
        }
        return {name: record[key] for name, key in _OF_ECS.items() if key in record} | flat
    data = record.get("data")
    win = data.get("win") if isinstance(data, dict) else None
    if isinstance(win, dict) and isinstance(win.get("system"), dict):
        items = win["eventdata"].items() if isinstance(win.get("eventdata"), dict) else ()
        native = {k[:1].upper() + k[1:]: as_text(v).replace("\\\\", "\\") for k, v in items}
        return {**win["system"], "EventData": native}
    return None


def _names_windows(record: dict[str, Any]) -> bool:
    provider = _text(record.get("event.provider"))
    return "winlog.channel" in record or provider.startswith("Microsoft-Windows-")


def _add_from_message(fields: dict[str, str], message: str, explained: bool) -> None:
    """Some exports have only the message, and NXLog overwrites Sysmon's EventType."""
    if fields.get("EventType") == "INFO" and (kind := re.search(r"\nEventType: (\w+)", message)):
        fields["EventType"] = kind[1]
    if not explained and "UtcTime" not in fields and "SubjectUserSid" not in fields:
        for name, value in fields_of_message(fields["EventID"], message).items():
            fields.setdefault(name, value)
        if fields["Channel"].lower() in ("windows powershell", "application"):
            fields.setdefault("Data", message)


def _moment(record: dict[str, Any], keys: list[str], reading: Reading) -> datetime | None:
    if (key := next(filter(record.get, keys), None)) is None:
        return None
    utc = key in ("UtcTime", "SystemTime", "TimeGenerated [UTC]") or "MapDescription" in record
    if type(text := record[key]) is not str:
        text = _attribute(text, "value") or _attribute(text, "SystemTime") or _text(text)
    moment = reading.clock.read(text, utc=utc)
    if key == "@timestamp" and moment and "EventTime" in record:
        # This is when Logstash got it. NXLog's own time is exact, but in a zone left unsaid.
        local = reading.clock.read(_text(record["EventTime"]), utc=True)
        if local and abs(moment - local) < timedelta(hours=15):
            return local + round((moment - local) / QUARTER_HOUR) * QUARTER_HOUR
    return moment


def from_tree(tree: Any, reading: Reading) -> Event:
    """The event as its XML has it: `System`, then `EventData` or `UserData`."""
    system = tree.get("System") if isinstance(tree, dict) else None
    if not isinstance(system, dict):
        raise Unreadable("an event without its System part")
    fields: dict[str, str] = {}
    for key in ("EventData", "UserData"):
        _gather(tree.get(key), "Data", fields, 0)
    for key in ("Level", "Task", "Keywords", "EventRecordID"):
        fields.setdefault(key, _text(system.get(key)))
    for key in ("EventID", "Channel", "Computer"):
        fields[key] = _text(system.get(key))
    fields["Provider_Name"] = _attribute(system.get("Provider"), "Name")
    if user := _attribute(system.get("Security"), "UserID"):
        fields.setdefault("UserID", user)
    repeats = reading.repeats if "UtcTime" in fields else None
    if repeats and repeats.is_dull(fields):
        return stand_in()
    for name, value in fields.items():
        if len(value) == 36 and name[-4:].lower() == "guid":
            fields[name] = "{" + value + "}"  # as Windows renders it, and as rules spell it
    moment = reading.clock.read(_attribute(system.get("TimeCreated"), "SystemTime"), utc=True)
    message = _attribute(tree.get("RenderingInfo"), "Message") or _text(tree.get("Message"))
    event = describe(fields, moment, message)
    if repeats:
        repeats.read(event)
    return event


def is_xml(text: str) -> bool:
    return text.startswith(("<Event>", "<Event "))


def from_xml(text: str, reading: Reading) -> Event:
    return from_tree(_parse_xml(text), reading)


def _parse_xml(text: str) -> Any:
    """`text` starts with an element, so it can declare no entities."""
    try:
        return _as_tree(ElementTree.fromstring(_ILLEGAL_IN_XML.sub("\ufffd", text)), 0)
    except ElementTree.ParseError as error:
        raise Unreadable("broken or cut-off XML") from error


def _as_tree(element: ElementTree.Element, depth: int) -> Any:
    if depth > _limits.NESTING:
        raise Unreadable(f"nested over {_limits.NESTING} deep")
    if len(element) == 0:
        text = element.text or ""
        return {"#attributes": element.attrib, "#text": text} if element.attrib else text
    children: dict[str, list[Any]] = {}
    for child in element:
        children.setdefault(child.tag.rpartition("}")[2], []).append(_as_tree(child, depth + 1))
    return {tag: found[0] if len(found) == 1 else found for tag, found in children.items()}


def _payload(value: Any) -> Any:
    """Event data that is nested, or held in a string as XML or JSON."""
    if isinstance(value, dict):
        return value
    with suppress(Unreadable, msgspec.DecodeError, RecursionError):
        if isinstance(value, str) and value.startswith(("<EventData", "<UserData", "<DataItem")):
            return _parse_xml(value)
        if isinstance(value, str) and value.startswith('{"'):
            return msgspec.json.decode(value)
    return None


def _gather(node: Any, name: str, fields: dict[str, str], depth: int) -> None:
    """Put the leaves under `node` in `fields`. Those that have no name are joined in `Data`."""
    if depth > _limits.NESTING:
        raise Unreadable(f"nested over {_limits.NESTING} deep")
    if isinstance(node, list):
        if plain := [as_text(item) for item in node if not isinstance(item, dict | list)]:
            fields[name] = "\n".join(plain)
        for item in node:
            if isinstance(item, dict):
                _gather(item, name, fields, depth + 1)
    elif not isinstance(node, dict):
        if node is not None:
            fields[name] = as_text(node)
    elif "#text" in node or "@Name" in node:
        _gather(node.get("#text", ""), _attribute(node, "Name") or name, fields, depth + 1)
    else:
        for key, value in node.items():
            if type(value) is str and key not in _MARKUP:
                fields[key.replace(" ", "")] = value
            elif key not in _MARKUP:
                _gather(value, key.replace(" ", ""), fields, depth + 1)
        return
    if " " in name and name in fields:
        fields[name.replace(" ", "")] = fields.pop(name)


def _attribute(node: Any, name: str) -> str:
    if not isinstance(node, dict):
        return ""
    attributes = node.get("#attributes")
    holder = attributes if isinstance(attributes, dict) and name in attributes else node
    return as_text(holder.get(name) or holder.get("@" + name))


def _text(value: Any) -> str:
    if type(value) is int:
        return str(value)
    if isinstance(value, dict):
        return as_text(value.get("#text", value.get("Value")))
    if isinstance(value, list):
        return "\n".join(as_text(v.get("Value") if isinstance(v, dict) else v) for v in value)
    return as_text(value)
