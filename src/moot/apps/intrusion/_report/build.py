"""Reads the state of a case off its board."""

from collections.abc import Sequence
from typing import Any

from moot import Result, View, hypotheses, outcome

from .._detect.followed import HOST_ADDRESS, RESOLVED
from .._detect.notes import CLOUD_NAMES, RANK
from .._facts import (
    EDITION,
    Advice,
    Finding,
    Incidents,
    Indicator,
    InputFile,
    Narrative,
    Reading,
    RulePack,
    Settings,
    Unreachable,
)
from .._incidents import Findings, in_order, steps, told_apart
from .._judgement import IMPACT, ORIGIN, UNKNOWN
from . import words

_SCOPE = {"since", "until", "hosts", "allow", "min_level"}


def report(view: View, result: Result | None = None) -> dict[str, Any]:
    """Return what `moot investigate --format json` prints. `result` adds how the run ended."""
    entries = {entry.id: entry for entry in view.all(Finding)}
    findings = told_apart({id: entry.value for id, entry in entries.items()})
    sorted_out = view.get(Incidents)
    groups = [
        ids
        for group in (sorted_out.value.groups if sorted_out else ())
        if (ids := [id for id in group if id in findings])
    ]
    incident = {id: number for number, ids in enumerate(groups, 1) for id in ids}
    chains = [chain for ids in groups if (chain := _chain(findings, ids))]
    held = view.get(Settings)
    settings = held.value if held else Settings()
    whole = {
        **_subject(view, ORIGIN, findings),
        "stop_reason": str(result.reason) if result else None,
        "impact": _subject(view, IMPACT, findings),
        "conflicts": _conflicts(view),
        "hypotheses": _hypotheses(view, findings),
        "chain": chains[0] if chains else [],
        "unrelated": chains[1:],
        "path": _path(findings, groups[0]) if groups else [],
        "narrative": _narrative(view),
        "narrative_error": None,
        "advice": sorted((entry.data for entry in view.all(Advice)), key=lambda a: a["about"]),
        "indicators": sorted(
            ({"id": entry.id, **entry.data} for entry in view.all(Indicator)),
            key=lambda indicator: indicator["value"],
        ),
        "evidence": [
            {"id": id, "number": number, "incident": incident.get(id), **_evidence(findings[id])}
            | {"found_by": min(entries[id].finders)}
            for number, id in enumerate(in_order(findings, findings), 1)
        ],
        "inputs": _inputs(view),
        "rules": _rules(view),
        "scope": settings.model_dump(mode="json", include=_SCOPE) | {"hidden": 0},
        "synthetic": any(entry.value.synthetic for entry in view.all(InputFile)),
        "failures": [
            {"source": failure.source, "error": failure.error}
            for failure in (result.failures if result else ())
            if failure.parked
        ],
    }
    whole["headline"] = words.headline(whole)
    return _from_level(whole, settings.min_level)


def _from_level(whole: dict[str, Any], level: str) -> dict[str, Any]:
    """Leave out the lesser findings, but for those that a verdict or a hypothesis cites."""
    shown = {item["id"] for item in whole["evidence"] if RANK[item["level"]] >= RANK[level]}
    cited = {id for each in whole["hypotheses"] for id in (*each["supports"], *each["refutes"])}
    cited |= {
        id for each in (*whole["rivals"], *whole["impact"]["rivals"]) for id in each["supports"]
    }
    cited |= {id for passage in whole["narrative"] for id in passage["evidence"]}

    def kept(chain: list[dict[str, Any]]) -> list[dict[str, Any]]:
        steps = (
            step | {"evidence": [id for id in step["evidence"] if id in shown]} for step in chain
        )
        return [step for step in steps if step["evidence"]]

    evidence = [item for item in whole["evidence"] if item["id"] in shown or item["id"] in cited]
    return whole | {
        "chain": kept(whole["chain"]),
        "unrelated": [*filter(None, map(kept, whole["unrelated"]))],
        "path": [hop for hop in whole["path"] if hop["evidence"] in shown],
        "evidence": evidence,
        "scope": whole["scope"] | {"hidden": len(whole["evidence"]) - len(evidence)},
    }


def _evidence(finding: Finding) -> dict[str, Any]:
    return finding.model_dump(mode="json", exclude={"leads", "payload"}) | {
        "stage": finding.stage,
        "alert": finding.is_alert,
    }


def _narrative(view: View) -> list[Any]:
    """A long chain is retold in several parts, which commit together."""
    told = view.all(Narrative)
    last = [part for part in told if part.position == told[-1].position]
    return [passage for part in last for passage in part.data["passages"]]


def _subject(view: View, about: str, findings: Findings) -> dict[str, Any]:
    found = outcome(view, about)
    rivals = [
        {
            "about": about,
            "verdict": side.verdict,
            "confidence": str(side.confidence),
            "supports": [id for id in side.supports if id in findings],
            "overruled": side.mark is not None,
        }
        for side in found.sides
        if side.verdict != UNKNOWN
    ]
    winner = next((rival for rival in rivals if rival["verdict"] == found.verdict), None)
    return {
        "status": str(found.status),
        "verdict": found.verdict,
        "confidence": winner["confidence"] if winner else "speculative",
        "supports": winner["supports"] if winner else [],
        "resolution": str(found.reason),
        "explanation": found.explanation,
        "needs_human": found.needs_human,
        "rivals": rivals,
    }


def _conflicts(view: View) -> list[dict[str, Any]]:
    return [
        {"about": found.about, "verdicts": list(found.rivals), "resolution": str(found.reason)}
        for found in (outcome(view, ORIGIN), outcome(view, IMPACT))
        if found.rivals
    ]


def _hypotheses(view: View, findings: Findings) -> list[dict[str, Any]]:
    found = [
        {
            "phenomenon": each.entry.value.phenomenon,
            "claim": each.entry.value.claim,
            "state": str(each.state),
            "supports": in_order(findings, findings.keys() & each.supports),
            "refutes": in_order(findings, findings.keys() & each.refutes),
        }
        for each in hypotheses(view)
    ]
    return sorted(found, key=lambda h: (h["phenomenon"] != ORIGIN, h["phenomenon"], h["claim"]))


def _chain(findings: Findings, ids: Sequence[str]) -> list[dict[str, Any]]:
    return [
        findings[step[0]].model_dump(mode="json", include={"at", "summary"})
        | {"stage": findings[step[0]].stage, "evidence": step}
        for step in steps(findings, ids)
    ]


def _rules(view: View) -> dict[str, Any] | None:
    pack = view.get(RulePack)
    if pack is None or not pack.value.used:
        return None
    names = ("path", "title", "reason")
    unusable = [dict(zip(names, rule, strict=True)) for rule in pack.value.unusable]
    return {"used": pack.value.used, "unusable": unusable}


def _path(findings: Findings, ids: Sequence[str]) -> list[dict[str, Any]]:
    """Say who reached whom. Where a log names no host, the hop ends at what the log is of."""
    known = [findings[id] for id in in_order(findings, findings)]
    hosts = {f.source: f.host for f in known if f.kind == HOST_ADDRESS.kind}
    hosts |= {f.target: f.domain for f in known if f.kind == RESOLVED.kind}
    hops: dict[tuple[str, str, str], dict[str, Any]] = {}
    for id in ids:
        finding = findings[id]
        start = "many outside addresses" if finding.strangers else finding.source or finding.host
        named = finding.domain or finding.target or finding.host
        start, end = hosts.get(start, start), hosts.get(named, named) or _service(finding)
        if finding.is_alert and start and start != end:
            hop = {"from": start, "to": end, "to_is_named": bool(named), "evidence": id}
            at = finding.model_dump(mode="json", include={"at"})
            hops.setdefault((start, end, finding.kind), at | hop)
    return list(hops.values())


def _service(finding: Finding) -> str:
    service = finding.service or "host"
    return service if service in CLOUD_NAMES else f"unnamed {service}"


def _inputs(view: View) -> list[dict[str, Any]]:
    readings = {entry.value.file.location: entry.value for entry in view.all(Reading)}
    unreachable = {entry.value.path for entry in view.all(Unreachable)}
    inputs = []
    for file in sorted((entry.value for entry in view.all(InputFile)), key=lambda f: f.path):
        reading = readings.get(file.location) or Reading(file=file)
        problem = file.problem
        if file.path in unreachable:
            problem = "has moved or changed, so it could not be searched again"
        account = reading.model_dump(mode="json", exclude={"file", "settings", "shares"})
        if file.kind == "events" and file.edition < EDITION:
            account["assumptions"].append(words.EARLIER_EDITION)
        named = file.model_dump(include={"path", "kind", "format", "sha256"})
        inputs.append({**named, **account, "problem": problem})
    return inputs
