"""Every number that a detection turns on."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, PositiveInt

_Span = Annotated[int, Field(gt=0, le=100_000)]


class Thresholds(BaseModel):
    """Each can be changed with `--set NAME=VALUE`."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    burst_seconds: PositiveInt = 600
    """The window in which a burst is counted."""
    failed_logons: PositiveInt = 5
    """Failed logons from one origin in a burst."""
    slow_failures: PositiveInt = 50
    """Failed logons in a row from one outside address, at any pace."""
    slowly_sprayed_accounts: PositiveInt = 20
    """Accounts failed, at any pace."""
    sprayed_accounts: PositiveInt = 5
    """Accounts that make guessing a spray."""
    console_failures: PositiveInt = 20
    """Failed logons at a host's own keyboard in a burst."""
    guessing_addresses: PositiveInt = 10
    """Outside addresses that make guessing one spread-out attack."""
    summed_strangers: PositiveInt = 4
    """Outside addresses whose failed attempts on one target are grouped in one finding."""
    discovery_commands: PositiveInt = 3
    """Different discovery commands in a burst."""
    swept_hosts: PositiveInt = 10
    """Hosts that one client reaches in a burst."""
    scanned_ports: PositiveInt = 15
    """Ports that one client tries in a burst."""
    missing_pages: PositiveInt = 10
    """Different missing pages in a burst."""
    probed_pages: PositiveInt = 4
    """Different sensitive pages missed in a burst."""
    probed_shells: PositiveInt = 2
    """Different web shell names tried in a burst."""
    stray_requests: PositiveInt = 20
    """Failed hostile requests that make an alert, if under 1% of the log."""
    refused_requests: PositiveInt = 10
    """Refusals of one client at one page, before a request succeeds."""
    shell_requests: PositiveInt = 50
    """Posts to a script with a single user."""
    tunnel_names: PositiveInt = 30
    """Long, different names under one domain."""
    tunnel_name_length: PositiveInt = 25
    """Characters that make a name long."""
    beacon_contacts: PositiveInt = 20
    """Contacts needed to detect a regular interval."""
    beacon_jitter_percent: PositiveInt = 15
    """How far a beacon's gaps may vary."""
    upload_bytes: PositiveInt = 50_000_000
    """Bytes sent to one outside address."""
    bulk_rows: PositiveInt = 10_000
    """Rows that make a bulk read, in one query or page by page."""
    read_pages: PositiveInt = 5
    """Pages of one query that make a paged read."""
    encrypted_files: PositiveInt = 50
    """Documents given a new suffix in a burst."""
    ransom_notes: PositiveInt = 3
    """Ransom notes written in a burst."""
    secrets_read: PositiveInt = 10
    """Different secrets that one cloud account reads in an hour."""
    denied_calls: PositiveInt = 10
    """Calls refused to one cloud account in a burst."""
    surveyed_services: PositiveInt = 15
    """Cloud services whose contents one account lists in a burst."""
    deleted_resources: PositiveInt = 10
    """Cloud resources that one account deletes in a burst."""
    deleted_accounts: PositiveInt = 3
    """Accounts that one cloud account deletes or disables in a burst."""
    bulk_files: PositiveInt = 200
    """Files or messages that one cloud account downloads, sends or deletes in a burst."""
    refused_prompts: PositiveInt = 5
    """MFA prompts for one account that fail in a burst."""
    remote_logon_seconds: _Span = 30
    """How soon after a remote logon an action is attributed to it."""
    related_hours: _Span = 24
    """The longest pause within one incident."""
    findings_per_kind: PositiveInt = 100
    """Findings of one kind listed for a file; the rest are counted in one more."""
