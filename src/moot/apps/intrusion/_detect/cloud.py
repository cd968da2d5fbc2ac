"""What a call to a cloud or an identity provider asked for, in terms that signatures can test."""

import re
from collections.abc import Callable, Iterable
from functools import lru_cache

from .._events import Event
from . import aws

PROVIDERS = {
    "cloudtrail": "aws",
    "microsoft-365": "m365",
    "entra-audit": "m365",
    "entra-sign-in": "m365",
    "okta": "okta",
}
"""For each dataset, the subject that its calls are `on`."""

_REQUEST = re.compile(
    r"(?:properties\.)?(?:requestParameters|(?:Operation|Extended)Properties|Parameters|"
    r"resources$|targetResources|target|debugContext\.debugData)(?:\.|$)",
    re.IGNORECASE,
)
_CHANGE = re.compile(r"(.*modifiedPropert(?:ies\.\d+\.|y\d+))(?:display)?name", re.IGNORECASE)
_POSITION = re.compile(r"(?:^|\.)(?:\d+|items)(?=\.|$)")
_NOT_IN_NAMES = re.compile(r"[^a-z0-9]|20\d\d_?\d\d_?\d\d(?:v\d)?$")
_QUOTING = re.compile(r'["\\]|\s{2,}|[\r\n]')
_MAIL_DOMAIN = re.compile(r"(?:forward|redirect|copyto|recipients)[^\n@]{0,200}@([\w.-]+)")
_PLATFORMS = ("windows phone", "android", "iphone", "ipad", "macintosh", "linux", "windows")
_SHOWN_LINES, _SHOWN_LENGTH = 3, 90
_DULL = re.compile(
    r"(?i)(?:force|host|xmlns|always\w+|additionaldetails|extendedaudit\w+|included .*|"
    r"[^=]*(?:token|objectid|templateid|versionid|wellknown\w+)(?:\.old)?)="
)


@lru_cache(maxsize=4096)
def call_name(operation: str) -> str:
    """What `Add member to role.` has in common with its other spellings, and Lambda's versions."""
    return _NOT_IN_NAMES.sub("", operation.lower())


def is_providers_own(event: Event) -> bool:
    """Whether one of the cloud's own services acted, and no person."""
    return event.fields.get("actor_type") == "AWSService" or "AWSServiceRole" in event.user_name


def has_request(event: Event) -> bool:
    """The console's event history leaves it out, and `Export-Csv` writes the name of its type."""
    return any(
        _place(key) != (None, "") or "modifiedpropert" in key.lower()
        for key, value in event.fields.items()
        if key.lower() != "resources" and value != "System.Object[]"
    )


def request_lines(event: Event) -> list[str]:
    """Give what was asked for as `name=value`. A property's earlier value is under `name.old`."""
    fields, lines = event.fields, []
    for key, value in fields.items():
        name, changed = _place(key)
        if changed:
            for suffix, keys in (("", "NewValue newValue"), (".old", "OldValue oldValue")):
                found = (fields[changed + k] for k in keys.split() if changed + k in fields)
                lines.append(f"{value}{suffix}={next(found, '')}")
        elif name is not None and value:
            lines.append(f"{name}={value}" if name else value)
    return [_QUOTING.sub("", line) for line in lines]


@lru_cache(maxsize=8192)
def _place(key: str) -> tuple[str | None, str]:
    """A field's name in the request, if it is in it, or else the prefix of the change it names."""
    if change := _CHANGE.fullmatch(key):
        return None, change[1]
    if "modifiedpropert" in key.lower() or not (start := _REQUEST.match(key)):
        return None, ""
    return _POSITION.sub("", key[start.end() :]).lstrip("."), ""


def describe(event: Event, tests: Iterable[re.Pattern[str]] = ()) -> str:
    """Say who called what. Of the request, the parts that `tests` find are shown first."""
    if event.event_action != "api-call":
        return f"{event.user_name} with {event.user_agent_original or 'an unnamed client'}"
    target = event.user_target_name or event.fields.get("object", "").rpartition("/")[2]
    said = f"{event.event_code.rstrip('.')} by {event.user_name or 'an unnamed caller'}"
    said += f" on {target}" if target else ""
    said += f" ({event.event_reason})" if event.event_reason else ""
    tests = list(tests)
    lines = [line for line in request_lines(event) if not (line[-1:] == "=" or _DULL.match(line))]
    lines.sort(key=lambda line: not any(test.search(line.lower()) for test in tests))
    shown = [line[:_SHOWN_LENGTH] for line in lines if not target or not line.endswith(target)]
    return f"{said}: {', '.join(shown[:_SHOWN_LINES])}" if shown else said


def _request(event: Event) -> str:
    return "\n".join(request_lines(event)).lower()


def _recipient(event: Event) -> str:
    """Whether mail is sent on to a domain that is neither the caller's nor the tenant's."""
    names = (event.user_name, event.user_target_name, event.cloud_account_id)
    own = {name.lower().rpartition("@")[2] for name in names}
    return "external" if set(_MAIL_DOMAIN.findall(_request(event))) - own else ""


def _whose(event: Event) -> str:
    """Whether the caller acted on their `own` account."""
    return "own" if event.user_target_name.lower() == event.user_name.lower() != "" else ""


def _platform(event: Event) -> str:
    agent = event.user_agent_original.lower()
    return next((platform for platform in _PLATFORMS if platform in agent), "")


FACTS: dict[str, Callable[[Event], str]] = {
    "request": _request,
    "grantee": aws.grantee,
    "rights": aws.rights,
    "opened": aws.opened,
    "recipient": _recipient,
    "platform": _platform,
    "whose": _whose,
    "refusal": lambda event: _request(event) or event.message,
}
"""These are worked out only when a signature asks for them."""
OF_THE_REQUEST = frozenset({"request", "grantee", "rights", "opened", "recipient"})
