"""What an event is about, in terms that let one signature cover every log that records it.

A command is a command whether it is in a process event, a script block, a service or a task.
"""

import re
from base64 import b64decode
from collections.abc import Callable, Iterator
from functools import lru_cache
from urllib.parse import unquote_plus

import msgspec

from .._events import Event
from .ancestry import Ancestry
from .cloud import PROVIDERS, call_name, is_providers_own
from .places import Side, ends, is_browsing, is_inbound, program

_ENCODED = re.compile(r"\s[-/]e\w{0,14}\s+\"?([A-Za-z0-9+/]{16,})", re.IGNORECASE)
_DISGUISE = re.compile(r"[\"'`^]")
_SUFFIX_OUTSIDE_URL = re.compile(r"(://[^\s&|;]*)|\.exe\b")
_BINDING = re.compile(r'ParameterBinding\([^)]{1,80}\): name="(\w+)"; value=')
_INVOCATION = re.compile(r"CommandInvocation\([^)]{1,80}\):")
_TASK_ACTION = re.compile(r"<(?:Command|Arguments)>([^<]*)")
_REGISTRY_WRITE = re.compile(r"\breg (add|delete)\b|\b(set|new)-item(property)?\b")
_VALUE_NAME = re.compile(r" (?:/v|-name) ")
_STOCK_SCRIPT = re.compile(
    r"__cmdletization|Copyright.{0,12}Microsoft|# SIG # Begin|CmdletsToExport"
)
# A module's table of messages names commands that it never runs.
_MESSAGE_TABLE = re.compile(r"ConvertFrom-StringData", re.IGNORECASE)
_TABLE_TEXT = re.compile(
    r"""ConvertFrom-StringData\s++(?:-StringData\s++)?@'(?:(?!\n'@).)*+"""
    r"""|ParameterBinding\(ConvertFrom-StringData\): (?:(?!\nCommandInvocation\().)*+""",
    re.IGNORECASE | re.DOTALL,
)
_RUNS_TEXT = re.compile(r"\biex\b|invoke-expression|scriptblock\]::create", re.IGNORECASE)
_PLAIN_STATEMENT = re.compile(r"(select|insert|update|delete) (?!.*(\\|exec|openquery|dblink))")
_LITERAL = re.compile(r"'[^']*+'")
_PARAMETERS = re.compile(
    r"(?i)query|param|(?:^|[._-])(?:args|qs|search)(?:\.|$)|^(?:req\w*[._-]?)?(?:body|post_?data)$"
)
_SALIENT = (
    *("ServiceName", "TaskName", "ShareName", "RelativeTargetName", "Threat Name", "SourceImage"),
    *("TargetImage", "Image", "ImageLoaded", "TargetFilename", "ProcessName", "CallerProcessName"),
    *("ObjectName", "ObjectDN", "AttributeLDAPDisplayName", "MemberName", "TargetUserName"),
    *("NewTargetUserName", "AccountName", "PrivilegeList", "RuleName", "Destination", "url"),
    *("endpoint", "operation", "path", "name", "param1", "param2", "Data"),
)
_BASE64_KEPT = 40


class Subject(msgspec.Struct, gc=False):
    """One aspect of an event. Signatures match `text` and `facts`, and people are shown `shown`."""

    on: str
    text: str
    shown: str = ""
    facts: dict[str, str] = {}


class Subjects:
    """Reads events in order, remembering enough of the process tree to know ancestry."""

    def __init__(self, side: Callable[[str], Side]) -> None:
        self._side = side
        self.ancestry = Ancestry()

    def of(self, event: Event) -> Iterator[Subject]:
        action = event.event_action
        if event.event_module == "cloud":
            yield from _cloud(event)
            return
        if action == "process-start":
            yield from self._process(event)
        elif action == "sudo" or (event.process_command_line and event.event_module == "other"):
            # An export of connections or files may be all that shows the command behind them.
            yield from _command(event.process_command_line)
        if action == "connection":
            yield self._connection(event)
        if (event.url_original or action == "http-request") and not is_browsing(event, self._side):
            yield from _request(event)
        if event.db_query_text:
            yield Subject("sql", _statement(event.db_query_text), event.db_query_text)
        if action == "alert":
            shown = event.rule_name or event.message
            if event.event_dataset == "appliance" and event.rule_category:
                shown += f" ({event.rule_category})"  # Some makers call every alert "THREAT".
            yield Subject("alert", event.rule_name.lower(), shown)
        if event.event_module == "windows":
            yield from _windows(event)
        elif action == "file-create":
            yield _file(event.file_path, {"name": program(event.process_executable)})
        elif action == "service-install":
            # Defender gives this file's folder and its name apart.
            path, name = event.file_path, event.fields.get("FileName", "")
            path = path if path.endswith(name) else f"{path}\\{name}"
            yield from _service(event.fields.get("service", ""), path)
        elif action == "task-create" and "TaskContent" in event.fields:
            yield from _task(event.fields)
        elif action == "pipe":
            pipe = event.fields.get("PipeName", "")
            actor = {"name": program(event.process_executable)}
            yield Subject("pipe", pipe.lower().rpartition("namedpipe\\")[2], pipe, actor)
        elif action == "process-access":
            target = event.fields.get("TargetImage", "")
            shown = f"{event.process_executable} to {target} ({event.event_code})"
            yield Subject("process-access", program(target), shown)
        elif action == "registry-set":
            yield from _registry(event.fields, {"name": program(event.process_executable)})
        else:
            yield Subject(f"{event.event_module}:{event.event_dataset}", event.message.lower())

    def _process(self, event: Event) -> Iterator[Subject]:
        name = program(event.process_executable)
        parent_line = "" if self.ancestry.saw_parent(event) else event.process_parent_command_line
        above = [process.name for process in self.ancestry.start(event)]
        line = event.process_command_line or event.process_executable
        shown = f"{line} (started by {' > '.join(above)})" if above else line
        facts = {
            "name": name,
            "image": event.process_executable.lower(),
            "parent": above[-1] if above else "",
            "ancestry": " ".join(above),
            "original": program(event.fields.get("OriginalFileName", "")),
        }
        facts["renamed"] = "yes" if facts["original"] != name else ""
        yield Subject("process", plain(line), shown, facts)
        yield from _command(line, shown)
        if parent_line:  # It began before the log did, or was filtered out of it.
            yield from _command(parent_line, f"{parent_line} (which started {name})")

    def _connection(self, event: Event) -> Subject:
        client, server, port = ends(event)
        name = program(event.process_executable)
        facts = {
            "name": name,
            "image": event.process_executable.lower(),
            "port": str(port),
            "direction": "in" if is_inbound(event) else "out",
            "client": "self" if client == server else self._side(client),
            "server": "self" if client == server else self._side(server),
            "server_address": server,
            "peer": client if is_inbound(event) else server,
        }
        shown = f"{name} from {client}" if name else client
        return Subject("connection", name, f"{shown} to {server} port {port}", facts)


def salient(event: Event) -> str:
    """Pick the fields that tell a person what an event was about."""
    values = (str(event.fields.get(name, "")).strip() for name in _SALIENT)
    named = ", ".join([value for value in values if value not in ("", "-")][:3])
    return named or event.message or (event.event_code and f"event {event.event_code}")


def plain(command: str) -> str:
    """Undo the cheap disguises: case, quotes, escapes, and PowerShell's Base64."""
    text = _DISGUISE.sub("", decoded(command, _BASE64_KEPT).lower())
    return " ".join(_SUFFIX_OUTSIDE_URL.sub(r"\1", text).split())


def decoded(command: str, kept: int = 0) -> str:
    """Put the script in place of an encoded command, after the first `kept` of its characters."""
    if not (encoded := _ENCODED.search(command)):
        return command
    script = b64decode(encoded[1][: len(encoded[1]) // 4 * 4]).decode("utf-16-le", errors="ignore")
    if not script[:4].isascii():
        return command
    start, end = encoded.span(1)
    return f"{command[: min(start + kept, end)]} [decoded] {script}{command[end:].lstrip('=')}"


def _command(line: str, shown: str = "") -> Iterator[Subject]:
    text = plain(line)
    yield Subject("command", text, shown or line)
    if _REGISTRY_WRITE.search(text):
        yield Subject("registry", _VALUE_NAME.sub(r"\\", text), shown or line, {"value": text})


def _statement(sql: str) -> str:
    """What an ordinary statement stores or seeks is data, whatever SQL it may spell."""
    text = " ".join(sql.lower().split())
    return _LITERAL.sub("''", text) if _PLAIN_STATEMENT.match(text) else text


def _request(event: Event) -> Iterator[Subject]:
    target = event.url_original
    if event.event_dataset == "access" and (apart := _parameters_apart(event)):
        target += ("&" if "?" in target else "?") + apart
    url = unquote_plus(unquote_plus(target)).lower()
    status = event.http_response_status_code
    shown = f"{event.http_request_method} {target}" + (f" ({status})" if status else "")
    yield Subject("request", url, shown, {"page": url.partition("?")[0], "status": str(status)})
    for header in (event.user_agent_original, event.http_request_referrer):
        if header:
            yield Subject("header", unquote_plus(header).lower(), header)


def _parameters_apart(event: Event) -> str:
    """Each site names the keys of its JSON log, and may put a query or a form under any."""
    values = (value for key, value in event.fields.items() if _holds_parameters(key))
    return "&".join(v for v in values if v != "-" and v.lstrip("?") not in event.url_original)


@lru_cache(maxsize=4096)
def _holds_parameters(key: str) -> bool:
    return bool(_PARAMETERS.search(key))


@lru_cache(maxsize=512)
def channel_name(dataset: str) -> str:
    return dataset.removeprefix("microsoft-windows-").removeprefix("windows ").partition("/")[0]


def _windows(event: Event) -> Iterator[Subject]:
    fields, channel = event.fields, channel_name(event.event_dataset)
    on = f"{channel}:{event.event_code}"
    actor = {"name": program(fields.get("Image") or fields.get("ProcessName") or "")}
    yield Subject(on, fields.get("Data", "").lower(), "", actor.copy())
    if channel in ("powershell", "powershellcore"):
        script = fields.get("ScriptBlockText") or fields.get("Payload") or fields.get("Data", "")
        if not _STOCK_SCRIPT.search(script):
            if _MESSAGE_TABLE.search(script) and not _RUNS_TEXT.search(_TABLE_TEXT.sub("", script)):
                script = _TABLE_TEXT.sub("", script)
            yield from _command(_INVOCATION.sub("", _BINDING.sub(r"-\1 ", script)))
    elif on in ("sysmon:12", "sysmon:13", "sysmon:14", "security:4657"):
        yield from _registry(fields, actor)
    elif on in ("sysmon:11", "sysmon:15"):
        yield _file(fields.get("TargetFilename", ""), actor)
    elif on in ("sysmon:17", "sysmon:18"):
        pipe = fields.get("PipeName", "")
        yield Subject("pipe", pipe.lower().lstrip("\\"), pipe, actor)
    elif on == "security:5145":
        share, name = fields.get("ShareName", ""), fields.get("RelativeTargetName", "")
        kind = "pipe" if share.upper().endswith("IPC$") else "share"
        yield Subject(kind, name.lower(), f"{share}\\{name}", {"name": "system"})
    elif on in ("system:7045", "security:4697"):
        path = fields.get("ImagePath") or fields.get("ServiceFileName", "")
        yield from _service(fields.get("ServiceName", ""), path)
    elif on in ("security:4698", "security:4702"):
        yield from _task(fields)


def _task(fields: dict[str, str]) -> Iterator[Subject]:
    content = fields.get("TaskContent") or fields.get("TaskContentNew", "")
    action = " ".join(_TASK_ACTION.findall(content))
    shown = f"{fields.get('TaskName', '')} runs {action}"
    yield Subject("task", plain(action), shown)
    yield from _command(action, shown)


def _cloud(event: Event) -> Iterator[Subject]:
    """What a cloud's own services do on its customer's behalf is no person's act."""
    provider, call = PROVIDERS.get(event.event_dataset, ""), call_name(event.event_code)
    if is_providers_own(event):
        return
    yield Subject(f"{provider}:{call}", "")
    yield Subject(provider, call)
    if event.event_action != "api-call":
        yield Subject("sign-in", "")


def _file(path: str, actor: dict[str, str]) -> Subject:
    return Subject("file", path.lower(), f"{path} (written by {actor['name']})", actor)


def _registry(fields: dict[str, str], actor: dict[str, str]) -> Iterator[Subject]:
    key = fields.get("TargetObject") or "{}\\{}".format(
        fields.get("ObjectName") or fields.get("registry_key", ""),
        fields.get("ObjectValueName") or fields.get("registry_name", ""),
    )
    value = fields.get("Details") or fields.get("NewValue", "")
    shown = f"{key} = {value}" if value else key
    if fields.get("EventType") != "CreateKey":
        yield Subject("registry", key.lower(), shown, actor | {"value": value.lower()})
    if key.lower().endswith("\\imagepath"):
        yield from _service(key.split("\\")[-2], value)


def _service(name: str, path: str) -> Iterator[Subject]:
    shown = f"{name} runs {path}"
    yield Subject("service", plain(path), shown, {"service": name})
    yield from _command(path, shown)
