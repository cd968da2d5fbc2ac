"""What every reader produces: events under one set of names, and indicators."""

from datetime import datetime
from typing import Any, Literal

import msgspec

Module = Literal[
    "windows", "linux", "web", "waf", "database", "dns", "zeek", "ids", "network", "cloud", "other"
]
IndicatorKind = Literal["ip", "network", "domain", "url", "hash", "email", "filename"]


class Event(msgspec.Struct, kw_only=True, gc=False, omit_defaults=True, repr_omit_defaults=True):
    """One record of a log. Names are those of the Elastic Common Schema, with `_` for `.`.

    What a record does not say is `""` or `None`, never a placeholder such as `-`. Addresses are
    canonical and carry no port. Events stream past the board, so this is no pydantic model.
    """

    path: str = ""
    record: int = 0
    """The line on which the record starts; in EVTX, XML and JSON documents, its position."""
    raw: str = ""
    """The record as text, to show to a person."""
    fields: dict[str, Any] = {}
    """The log's own fields under their own names, flat, which is what Sigma rules speak of."""
    sigma_rules: tuple[str, ...] = ()
    """The ids of the Sigma rules that it satisfies. Screening fills this in, not a reader."""
    screened_out: bool = False
    """Screening found that no bundled signature can match it."""

    timestamp: datetime | None = None
    """In UTC."""
    message: str = ""

    event_module: Module = "other"
    event_dataset: str = ""
    """Which log of the module: a Windows channel in lower case, a Zeek stream, `postgresql`."""
    event_provider: str = ""
    """The Windows provider or the syslog program."""
    event_code: str = ""
    """The Windows event id, the auditd type, the SQLSTATE or a cloud's name for the operation."""
    event_action: str = ""
    """What happened, in one vocabulary for all logs; docs/log-formats.md lists it."""
    event_outcome: str = ""
    """`success`, `failure`, or `blocked` by a firewall."""
    event_reason: str = ""
    event_severity: int | None = None
    """Of an alert by a WAF or an IDS: 1 is high, 2 medium, 3 low."""

    host_name: str = ""
    user_name: str = ""
    """Who acted, or who was logging on."""
    user_domain: str = ""
    user_target_name: str = ""
    """The account that was acted on or assumed."""
    group_name: str = ""
    cloud_account_id: str = ""
    """The AWS account or the Microsoft tenant."""
    cloud_access_key: str = ""
    """The id of the key that signed the call."""
    cloud_issued_key: str = ""
    """The id of the key that the call handed out."""

    source_ip: str = ""
    source_port: int | None = None
    source_domain: str = ""
    source_bytes: int | None = None
    source_nat_ip: str = ""
    """The proxy, when `source_ip` was taken from a forwarding header."""
    destination_ip: str = ""
    destination_port: int | None = None
    destination_domain: str = ""
    destination_bytes: int | None = None
    network_transport: str = ""
    network_protocol: str = ""

    process_pid: int | None = None
    process_entity_id: str = ""
    process_executable: str = ""
    process_command_line: str = ""
    process_parent_pid: int | None = None
    process_parent_entity_id: str = ""
    process_parent_executable: str = ""
    process_parent_command_line: str = ""
    file_path: str = ""
    related_hash: tuple[str, ...] = ()
    """In lower case."""

    http_request_method: str = ""
    http_request_referrer: str = ""
    http_response_status_code: int | None = None
    http_response_bytes: int | None = None
    url_original: str = ""
    """The path and the query, still percent-encoded."""
    url_domain: str = ""
    user_agent_original: str = ""

    dns_question_name: str = ""
    """In lower case, with no final dot."""
    dns_question_type: str = ""
    dns_response_code: str = ""
    dns_answers: tuple[str, ...] = ()

    rule_id: str = ""
    rule_name: str = ""
    rule_category: str = ""

    # ECS has no names for databases, so these are OpenTelemetry's.
    db_namespace: str = ""
    db_query_text: str = ""
    db_response_returned_rows: int | None = None

    @property
    def url_path(self) -> str:
        return self.url_original.partition("?")[0]

    @property
    def url_query(self) -> str:
        return self.url_original.partition("?")[2]


class Indicator(msgspec.Struct, frozen=True, kw_only=True):
    """Something that threat intelligence calls hostile."""

    kind: IndicatorKind
    value: str
    """Refanged, spelt as events spell it: canonical if an address, lower case unless a URL."""
    description: str = ""
    until: datetime | None = None
    """When it stopped being valid, if the list says."""
    path: str = ""
    record: int = 0
