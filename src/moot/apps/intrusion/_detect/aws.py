"""What a call to AWS grants or opens.

A policy's statements and a firewall's rules are judged one at a time, since a request may deny
with one what it allows with the next.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from urllib.parse import unquote

import msgspec

from .._events import Event
from .._readers import Unreadable, flatten, integer

_STATEMENT = re.compile(r"(.*\bstatement(?:\.\d+)?)\.(.+)")
_FIREWALL_RULE = re.compile(
    r"(.*?(?:ippermissions(?:\.items)?\.\d+|securitygrouprule(?:\.\d+)?)|)"
    r".*?\b(ipprotocol|fromport|toport|cidrip\w*)"
)
_GRANTEE = re.compile(
    r"(?:principals?|userid|valuestoadd|accountids?(?:toadd)?|peerownerid|group|uri|acl"
    r"|organization(?:alunit)?arn|grant-[a-z-]+|destination\w*(?:\.account|arn)|kmsmasterkeyid)$"
)
_ACCOUNT = re.compile(r"(?<![\w-])\d{12}(?![\w-])")
_EVERYONE = re.compile(r"^(?:all|\*)$|/allusers|/authenticatedusers|^public-read")
# Whoever is on the internet can meet a condition on one of these.
_OPEN_CONDITION = re.compile(r"securetransport|tlsversion|currenttime|useragent")
_ADMIN_POLICY = re.compile(r"policy/(?:administratoraccess|iamfullaccess|poweruseraccess)$")
_WAYS_UP = (
    *("iam:attachuserpolicy", "iam:attachrolepolicy", "iam:attachgrouppolicy", "iam:putuserpolicy"),
    *("iam:putrolepolicy", "iam:putgrouppolicy", "iam:createpolicyversion", "iam:createaccesskey"),
    *("iam:createloginprofile", "iam:updateloginprofile", "iam:updateassumerolepolicy"),
)
"""Whoever may do one of these to any resource can make themselves an administrator."""
_ANY_IDENTITY = re.compile(r"\*|arn:[\w*-]+:(?:iam|\*):[^/]*(?:/\*|\*)")
_DELIVERY = frozenset({"s3:putobject", "s3:getbucketacl", "sqs:sendmessage", "sns:publish"})
"""What another account needs to deliver its logs or messages. It reads nothing by them."""
_ANYWHERE = re.compile(r"0\.0\.0\.0/[0-7]|::/0")
_WEB_PORTS = (80, 443)
_GUARDED_PORTS = (
    *(21, 22, 23, 135, 139, 445, 1433, 1521, 2375, 2376, 3306, 3389, 5432, 5900, 5985, 5986),
    *(6379, 9200, 11211, 27017),
)

Values = dict[str, str]


def grantee(event: Event) -> str:
    """Whom the call gives access: `public`, a `foreign` account, or neither."""
    request = _request(event)
    named = [
        value
        for key, value in request.items()
        if _GRANTEE.search(key) and ".remove." not in key and not _STATEMENT.match(key)
    ]
    for statement in _allowing(request):
        if _DELIVERY.issuperset(statement.get("action", "").split(",")):
            continue
        named += _principals(statement)
    if any(map(_EVERYONE.search, named)):
        return "public"
    accounts = {account for whom in named for account in _ACCOUNT.findall(whom)}
    own = {event.cloud_account_id, *_ACCOUNT.findall(event.fields.get("actor_arn", ""))}
    return "foreign" if accounts - own else ""


def _principals(statement: Values) -> list[str]:
    """A statement for everyone is for those whom its conditions let through."""
    whom = ",".join(statement.get(key, "") for key in ("principal", "principal.aws")).split(",")
    if "*" not in whom and not any(key.startswith("notprincipal") for key in statement):
        return whom
    limits = {
        key: value
        for key, value in statement.items()
        if key.startswith("condition")
        and not (_OPEN_CONDITION.search(key) or _ANYWHERE.fullmatch(value))
    }
    chosen = [value for key, value in limits.items() if "principal" in key and "not" not in key]
    return [*(each for each in whom if each != "*"), *(chosen if limits else ["*"])]


def rights(event: Event) -> str:
    """`admin` if the policy in the call allows everything, or all that leads to everything."""
    request = _request(event)
    is_named = any(map(_ADMIN_POLICY.search, request.values()))
    return "admin" if is_named or any(map(_leads_to_everything, _allowing(request))) else ""


def _leads_to_everything(statement: Values) -> bool:
    resources = statement.get("resource", "*").split(",")
    if not any(map(_ANY_IDENTITY.fullmatch, resources)):
        return False
    is_listed = "notaction" not in statement
    patterns = statement.get("action" if is_listed else "notaction", "").split(",")
    return any(any(fnmatchcase(way, each) for each in patterns) == is_listed for way in _WAYS_UP)


def opened(event: Event) -> str:
    """What the call opens to the whole internet: a `guarded` port, some `other`, or the web's."""
    found = ""
    for rule in _grouped(_request(event), _FIREWALL_RULE):
        protocol = rule.get("ipprotocol", "")
        if protocol not in ("-1", "tcp", "udp", "6", "17") or "anywhere" not in rule:
            continue
        low = integer(rule.get("fromport")) or 0
        high = integer(rule.get("toport")) or low
        if protocol == "-1" or any(low <= port <= high for port in _GUARDED_PORTS):
            return "guarded"
        if low != high or low not in _WEB_PORTS:
            found = "other"
    return found


def _request(event: Event) -> Values:
    """The parameters in lower case, with each policy that came as text taken apart."""
    request: Values = {}
    for key, value in event.fields.items():
        if key.lower().startswith("requestparameters"):
            text = unquote(value) if value[:3].upper() == "%7B" else value.lstrip()
            parts = {key: value}
            if text[:1] == "{":
                with suppress(msgspec.DecodeError, RecursionError, Unreadable):
                    parts = flatten({key: msgspec.json.decode(text)})
            request |= {name.lower(): part.lower() for name, part in parts.items()}
    return request


def _allowing(request: Values) -> Iterator[Values]:
    return (each for each in _grouped(request, _STATEMENT) if each.get("effect") == "allow")


def _grouped(request: Values, pattern: re.Pattern[str]) -> list[Values]:
    """The pattern gives the place of an item, and the name of a value in it."""
    items: dict[str, Values] = defaultdict(dict)
    for key, value in request.items():
        if place := pattern.fullmatch(key):
            items[place[1]]["anywhere" if _ANYWHERE.fullmatch(value) else place[2]] = value
    return [*items.values()]
