"""Sorts findings into incidents, so that unrelated activity is not told as one story."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from datetime import timedelta

from ._detect.notes import EXPLOITED, EXTERNAL, LATERAL, RANK
from ._detect.places import account_name, is_personal
from ._facts import Finding

Findings = Mapping[str, Finding]

_CLOCK_ERROR = timedelta(minutes=5)
_STEP_SPAN = timedelta(hours=1)
_EVERYONES_ADDRESSES = ("127.", "::", "0.0.0.0")


def told_apart(findings: Findings) -> Findings:
    """Give hosts their full names where one short name is found in several domains."""
    realms = defaultdict(set)
    for finding in findings.values():
        if finding.realm:
            realms[finding.host].add(finding.realm)

    def renamed(finding: Finding) -> Finding:
        if not finding.realm or len(realms[finding.host]) < 2:
            return finding
        host = f"{finding.host}.{finding.realm}"
        summary = host + finding.summary.removeprefix(finding.host)
        return finding.model_copy(update={"host": host, "summary": summary})

    return {id: renamed(finding) for id, finding in findings.items()}


def incidents(findings: Findings, pause: timedelta) -> list[list[str]]:
    """Group findings that share a name within `pause`. The gravest incident comes first."""
    ordered = in_order(findings, findings)
    leader = {id: id for id in ordered}

    def root(id: str) -> str:
        while leader[id] != id:
            leader[id] = leader[leader[id]]
            id = leader[id]
        return id

    latest: dict[str, str] = {}
    for id in ordered:
        for name in _names(findings[id]):
            earlier = latest.setdefault(name, id)
            if findings[id].at - findings[earlier].until <= pause:
                leader[root(id)] = root(earlier)
            if findings[id].until > findings[earlier].until:
                latest[name] = id
    for request, effect in _web_causes(findings):
        leader[root(request)] = root(effect)
    groups = defaultdict(list)
    for id in ordered:
        groups[root(id)].append(id)
    alarming = [ids for ids in groups.values() if any(findings[id].is_alert for id in ids)]
    merged = _with_noise_merged(findings, alarming)
    return sorted(merged, key=lambda ids: _gravity(findings, ids), reverse=True)


def _with_noise_merged(findings: Findings, groups: list[list[str]]) -> list[list[str]]:
    """All the strangers who only failed at one target are one incident, whenever they came."""
    kept = []
    noise: dict[str, list[str]] = defaultdict(list)
    for ids in groups:
        alerts = [findings[id] for id in ids if findings[id].is_alert]
        if all(each.attempt and EXTERNAL in each.argues and not each.operation for each in alerts):
            noise[alerts[0].host or alerts[0].service] += ids
        else:
            kept.append(ids)
    return kept + [in_order(findings, ids) for ids in noise.values()]


def urgent(findings: Findings, groups: Iterable[list[str]]) -> Iterator[str]:
    """Yield what was done in each grave incident, and in the first if it has an origin."""
    for number, ids in enumerate(groups):
        done = [id for id in ids if findings[id].is_alert and not findings[id].attempt]
        grave = any(RANK[findings[id].level] >= RANK["high"] for id in done)
        has_origin = any({EXTERNAL, LATERAL} & {*findings[id].argues} for id in done)
        if grave or (has_origin and number == 0):
            yield from done


def steps(findings: Findings, ids: Iterable[str]) -> list[list[str]]:
    """Give one step for each thing that happened: its first alert, then any repeats."""
    found: list[list[str]] = []
    latest: dict[tuple[str, ...], list[str]] = {}
    for id in _one_for_each_record(findings, (id for id in ids if findings[id].is_alert)):
        finding = findings[id]
        call = f"{finding.operation} {finding.account}" if finding.operation else ""
        key = (finding.kind, finding.host, finding.source, finding.target, finding.domain, call)
        if key not in latest or finding.at - findings[latest[key][-1]].until > _STEP_SPAN:
            latest[key] = []
            found.append(latest[key])
        latest[key].append(id)
    return found


def in_order(findings: Findings, ids: Iterable[str]) -> list[str]:
    """Order by time, and never by arrival, which differs from run to run."""
    return sorted(
        ids, key=lambda id: (findings[id].at, findings[id].summary, findings[id].origin.path, id)
    )


def one_of_each_kind(findings: Findings, ids: Iterable[str]) -> list[str]:
    """Keep the first finding of each kind: repeats of an alert are not a majority."""
    first: dict[str, str] = {}
    for id in sorted(_one_for_each_record(findings, ids), key=lambda id: findings[id].attempt):
        first.setdefault(findings[id].kind.removesuffix("-refused"), id)
    return in_order(findings, first.values())


def _one_for_each_record(findings: Findings, ids: Iterable[str]) -> list[str]:
    """Where several findings say the same of the same records, keep the gravest."""
    gravest: dict[tuple[object, ...], str] = {}
    for id in sorted(in_order(findings, ids), key=lambda id: -findings[id].weight):
        finding = findings[id]
        gravest.setdefault((finding.origin, finding.count, finding.stage), id)
    return in_order(findings, gravest.values())


def _gravity(findings: Findings, ids: list[str]) -> tuple[float, float, int]:
    alerts = [findings[id] for id in one_of_each_kind(findings, ids) if findings[id].is_alert]
    done = sum(finding.weight for finding in alerts if not finding.attempt)
    return done, sum(each.weight for each in alerts), sum(each.count for each in alerts)


def _web_causes(findings: Findings) -> Iterator[tuple[str, str]]:
    """A web log seldom names its host, so only time ties a request to what the server then did."""
    abused = {id: f for id, f in findings.items() if EXPLOITED in f.argues}
    effects = [(id, f.at) for id, f in abused.items() if f.host and not f.attempt]
    for id, request in abused.items():
        # One that got the usual page may have worked blind. One that was refused did not.
        served = not request.attempt or (request.kind.endswith("-tried") and not request.strangers)
        for effect, at in effects if served and not request.host else ():
            if request.at - _CLOCK_ERROR <= at <= request.until + _CLOCK_ERROR:
                yield id, effect


def _names(finding: Finding) -> Iterator[str]:
    """An attempt belongs to whoever made it: any exposed host is tried by strangers all day."""
    if finding.attempt and finding.strangers:
        return
    named = [finding.source]
    if not (finding.attempt or finding.refutes) or not finding.source or finding.operation:
        named += [finding.host, finding.target, finding.domain, finding.hash, *finding.access_keys]
        accounts = filter(is_personal, (finding.account, finding.affected))
        yield from (f"account {account_name(account)}" for account in accounts)
    named = [name for name in named if name and not name.startswith(_EVERYONES_ADDRESSES)]
    yield from named or [f"file {finding.origin.path}"]
