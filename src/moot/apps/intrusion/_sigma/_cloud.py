"""The records of cloud and identity providers as Sigma's rules for them name their fields."""

import re
from collections import defaultdict
from functools import lru_cache

from .._events import Event
from ._model import Several, cloud_field

CLOUD_SERVICES = {
    "aws": ("cloudtrail",),
    "m365": ("audit", "exchange", "threat_management", "threat_detection"),
    "azure": ("signinlogs", "auditlogs", "activitylogs"),
    "okta": ("okta",),
}
_SOURCES = {
    "cloudtrail": ("aws", CLOUD_SERVICES["aws"]),
    "microsoft-365": ("m365", CLOUD_SERVICES["m365"]),
    "entra-sign-in": ("azure", ("signinlogs",)),
    # Many rules for Entra's audit log were filed under the activity log.
    "entra-audit": ("azure", ("auditlogs", "activitylogs")),
    "okta": ("okta", CLOUD_SERVICES["okta"]),
}
_POSITION = re.compile(r"\.\d+(?=\.|$)")


def cloud_view(event: Event) -> tuple[str, tuple[str, ...], dict[str, str]]:
    """Give the product, its services and the fields.

    A rule names no position in a list, and may name an object to search all that is in it.
    """
    values: dict[str, list[str]] = defaultdict(list)
    for key, value in event.fields.items():
        name, containers = _names(key)
        values[name].append(value)
        for container, rest in containers:
            values[container] += (rest, value)
    fields = {name: _joined(found) for name, found in values.items()}
    product, services = _SOURCES.get(event.event_dataset, ("", ()))
    if product == "azure":
        fields.pop("status", None)  # Graph's is an object, and the rules mean the portal's word.
    return product, services, _other_names(product, event, fields) | fields


def _joined(values: list[str]) -> str:
    """A flat record spells a list of words with commas, and JSON's null as an empty text."""
    value = values[0]
    if len(values) > 1 or not value:
        return Several("\n".join(values))
    is_list = "," in value and " " not in value
    return Several("\n".join([value, *value.split(",")])) if is_list else value


@lru_cache(maxsize=8192)
def _names(key: str) -> tuple[str, list[tuple[str, str]]]:
    """A key as a rule spells it, and each object that it lies in, with its name in there."""
    parts = cloud_field(_POSITION.sub("", key)).removeprefix("properties.").split(".")
    cuts = range(1, len(parts))
    return ".".join(parts), [(".".join(parts[:n]), ".".join(parts[n:])) for n in cuts]


def _other_names(product: str, event: Event, fields: dict[str, str]) -> dict[str, str]:
    """The names that rules take from other exports of the same log."""
    status = "Success" if event.event_outcome == "success" else "Failure"
    if product == "m365":
        return {
            "eventsource": event.event_provider,
            "eventname": fields.get("name") or event.event_code,
            "status": status,
        }
    if product != "azure":
        return {}
    return {f"properties.{name}": value for name, value in fields.items()} | {
        "operationname": event.event_code,
        "properties.message": event.event_code,
        "activitytype": event.event_code,
        "resulttype": fields.get("sign_in_error", ""),
        "resultdescription": event.message,
        "clientapp": fields.get("client", ""),
        "username": event.user_name,
        "status": status,
    }
