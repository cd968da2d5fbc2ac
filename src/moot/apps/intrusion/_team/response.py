"""The sources that say what to do: what cannot wait, and what depends on a verdict."""

from collections.abc import Iterable, Mapping, Sequence
from ipaddress import ip_address, ip_network
from pathlib import PurePath

from moot import Conclusion, Ruling, Turn, on

from .._detect.followed import HOST_ADDRESS, IMPLANT_CALLED
from .._detect.notes import EXTERNAL, LATERAL, MANY_CALLS, SENT
from .._detect.places import Perimeter, has_password
from .._facts import Advice, Finding, Incidents, Settings
from .._incidents import Findings
from .._networks import cdn_of
from .correlation import findings_in

CONTAINMENT = "containment"
_MOST_NAMES = 6
_STEPS = {
    CONTAINMENT: (
        "Isolate {hosts}, and take images before anything is cleaned.",
        "End the sessions of {accounts}, and reset each password.",
        "Deactivate these access keys: {keys}.",
        "Undo these changes, unless their authors can explain them: {changes}.",
        "Find out what runs on {servers}, which a suspect program called.",
    ),
    EXTERNAL: (
        "Block {outside} at the perimeter.",
        "Addresses of {relays} stand for many clients or sites, so do not block them. "
        "Find the real party in the logs kept there.",
        "Strangers keep trying {targets}. Blocking them one by one gains little: limit the rate of "
        "tries, and require keys or a second factor.",
    ),
    LATERAL: ("Collect earlier logs from {inside}, to find the first host that fell.",),
    "data_exfiltration": (
        "Keep {logs} safe from rotation, and establish which records were read.",
        "Check whether the law or a contract requires you to report a breach, and by when.",
    ),
    "ransomware": (
        "Take {hosts} off the network, but leave the power on: keys may be in memory.",
        "Disconnect the backups, and test that they restore.",
    ),
}
_CHANGING = frozenset({"persistence", "privilege-escalation", "defense-evasion", "exfiltration"})


@on(Incidents, where=lambda case: case.urgent, reads=(Finding, Settings), writes=Advice)
def containment(case: Incidents, turn: Turn[None]) -> None:
    """Say what to cut off. That does not depend on the origin, so it needs no ruling."""
    findings = findings_in(turn)
    alerts = _alerts(findings, case.urgent)
    if steps := _filled(_STEPS[CONTAINMENT], _names(alerts, findings, _settings(turn))):
        turn.post(Advice(about=CONTAINMENT, verdict=CONTAINMENT, steps=steps))


@on(
    Ruling,
    where=lambda ruling: ruling.verdict.startswith(tuple(_STEPS)),
    reads=(Conclusion, Finding, Incidents, Settings),
    writes=Advice,
    strict=True,
)
def responder(ruling: Ruling, turn: Turn[None]) -> None:
    """Name what the incident behind a verdict touched. It never acts on both rivals."""
    findings = findings_in(turn)
    conclusions = turn.find(Conclusion, about=ruling.about, verdict=ruling.verdict)
    cited = {id for entry in conclusions for id in entry.value.supports if id in findings}
    groups = [group for entry in turn.all(Incidents) for group in entry.value.groups]
    related = {id for group in groups if not cited.isdisjoint(group) for id in group}
    names = _names(_alerts(findings, related), findings, _settings(turn))
    names["logs"] = _listed(PurePath(findings[id].origin.path).name for id in cited)
    templates = next(steps for name, steps in _STEPS.items() if ruling.verdict.startswith(name))
    if steps := _filled(templates, names):
        turn.post(Advice(about=ruling.about, verdict=ruling.verdict, steps=steps))


def _settings(turn: Turn[None]) -> Settings:
    return next((entry.value for entry in turn.all(Settings)), Settings())


def _alerts(findings: Findings, ids: Iterable[str]) -> list[Finding]:
    return [findings[id] for id in ids if id in findings and findings[id].is_alert]


def _names(alerts: Sequence[Finding], findings: Findings, settings: Settings) -> dict[str, str]:
    """Give what the alerts touched, under the names that the steps use."""
    side = Perimeter(settings.inside).side
    done = [finding for finding in alerts if not finding.attempt]
    addresses = {f.target for f in done} | {f.source for f in alerts if not f.domain}
    relays = {a: _relay(a, settings) for a in addresses if side(a) == "outside"}
    callers = {f.source for f in done if not f.host and (f.domain or side(f.target) == "outside")}
    hosts = {f.source: f.host for f in findings.values() if f.kind == HOST_ADDRESS.kind}
    accounts = [name for f in done for name in (f.account, f.affected)]
    changes = (f for f in done if _CHANGING & {*f.tactics} or SENT in f.argues)
    return {
        "outside": _listed({a for a in relays if not relays[a]} | {f.domain for f in done}),
        "relays": _listed(relays.values()),
        "targets": _listed(
            f.host or f"the {f.service or 'network'}" for f in alerts if f.strangers and f.attempt
        ),
        "inside": _listed(
            hosts.get(f.source, f.source) for f in done if side(f.source) == "inside"
        ),
        "hosts": _listed({f.host for f in done} | {hosts.get(a, a) for a in callers}),
        "servers": _listed(f.target for f in done if f.kind == IMPLANT_CALLED.kind),
        "accounts": _listed(name.lower() for name in accounts if has_password(name)),
        "keys": _listed(key for f in done for key in f.access_keys),
        "changes": _listed(f.operation.rstrip(".") for f in changes if f.operation != MANY_CALLS),
    }


def _relay(address: str, settings: Settings) -> str:
    """Name the CDN or the proxy that has an address, or give "" if it is an end."""
    proxies = (ip_network(text.strip(), strict=False) for text in settings.trusted_proxies)
    return cdn_of(address) or (
        "your proxy" if any(ip_address(address) in n for n in proxies) else ""
    )


def _filled(templates: Iterable[str], names: Mapping[str, str]) -> tuple[str, ...]:
    """A step with nothing to name is left out."""
    lacking = [f"{{{name}}}" for name, value in names.items() if not value]
    steps = (step for step in templates if not any(name in step for name in lacking))
    return tuple(step.format(**names) for step in steps)


def _listed(values: Iterable[str]) -> str:
    names = sorted(set(values) - {""})
    if len(names) > _MOST_NAMES:
        names[_MOST_NAMES - 1 :] = [f"{len(names) - _MOST_NAMES + 1:,} more"]
    return " and ".join(filter(None, (", ".join(names[:-1]), *names[-1:])))
