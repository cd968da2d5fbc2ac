"""Wording that the terminal and the page share."""

from collections.abc import Mapping
from datetime import datetime
from itertools import takewhile
from pathlib import PurePath
from typing import Any

from .._readers import OWN_REPORT

Report = Mapping[str, Any]

ALL_CLEAR = "No sign of an attack"
EARLIER_EDITION = (
    "An earlier release examined it, and did not count the records that it could not understand. "
    "Name the file again to examine it afresh."
)
_UNKNOWN_ORIGIN = "Suspicious activity of unknown origin"
_VERDICTS = {
    "external_attack": "an attack from outside",
    "lateral_movement": "lateral movement inside the network",
    "data_exfiltration_confirmed": "data was gathered and sent outside",
    "data_exfiltration_suspected": "data may have been taken",
    "ransomware_detected": "ransomware ran",
    "containment": "at once",
    "ransomware_suspected": "ransomware may be on its way",
}
_STOPS = {
    "quiescent": "no source had anything to add",
    "needs_human": "what is left is for a person to decide",
    "failed": "a source failed, so this report is incomplete",
}


def verdict_words(verdict: str) -> str:
    return _VERDICTS.get(verdict, verdict.replace("_", " "))


def headline(report: Report) -> str:
    """It needs the whole report, before any level is hidden. Others read `report["headline"]`."""
    if report["status"] == "no_conclusion":
        return "The investigation is not finished"
    if report["status"] == "inconclusive":
        sides = ", or ".join(verdict_words(rival["verdict"]) for rival in report["rivals"])
        return f"Undecided: {sides}"
    if _only_attempts(report):
        if gap(report):
            return "Attempts from outside, and not everything was examined"
        return "Attempts from outside, with no sign that they worked"
    if has_verdict(report):
        return verdict_words(report["verdict"]).capitalize()
    if report["chain"]:
        return _UNKNOWN_ORIGIN
    if report["failures"]:
        return "The investigation is not finished"
    logs = [each for each in report["inputs"] if each["kind"] == "events"]
    records, excluded, unexamined = (
        sum(each[name] for each in logs) for name in ("records", "excluded", "unexamined")
    )
    if not records:
        return "No log records were read"
    if records == excluded:
        return "No record lies in the chosen time and hosts"
    if records == excluded + unexamined:
        return "These logs were not understood"
    if gap(report):
        return "No alert, but not everything was examined"
    narrowed = excluded or any(item["kind"] == "allowed" for item in report["evidence"])
    return "No alert in what was not left out or allowed" if narrowed else ALL_CLEAR


def gap(report: Report) -> str:
    """Say what the case holds that nobody examined, or give "" if there is nothing."""
    inputs = report["inputs"]
    unexamined = sum(each["unexamined"] for each in inputs)
    skipped = sum(each["skipped"] for each in inputs if each["kind"] == "events")
    unused = sum(map(_is_missed, inputs))
    parts = [f"{counted(unexamined, 'record')} that no specialist understood"] if unexamined else []
    parts += [f"{counted(skipped, 'record')} that could not be read"] if skipped else []
    parts += [f"{counted(unused, 'file')} that could not be used"] if unused else []
    if earlier := sum(EARLIER_EDITION in each["assumptions"] for each in inputs):
        parts.append(f"whatever an earlier release missed in {counted(earlier, 'file')}")
    return f"Not examined: {', '.join(parts)}." if parts else ""


def _is_missed(entry: Report) -> bool:
    nothing_lost = ("empty", "same content as", "a header with no rows", OWN_REPORT)
    return entry["kind"] == "unusable" and not entry["problem"].startswith(nothing_lost)


def scope(report: Report) -> str:
    """Say how the responder has narrowed the case, or give "" if they have not."""
    chosen, parts = report["scope"], []
    parts += [
        f"{end} {' '.join(clock(chosen[end]))} UTC" for end in ("since", "until") if chosen[end]
    ]
    parts += [f"on {', '.join(chosen['hosts'])}"] if chosen["hosts"] else []
    excluded = sum(each["excluded"] for each in report["inputs"])
    said = [f"Only records {', '.join(parts)}: {excluded:,} left out."] if parts else []
    if chosen["allow"]:
        said.append(f"Allowed: {', '.join(chosen['allow'])}.")
    if chosen["hidden"]:
        said.append(
            f"{counted(chosen['hidden'], 'finding')} below {chosen['min_level']} not listed."
        )
    return " ".join(said)


def has_verdict(report: Report) -> bool:
    return report["verdict"] not in (None, "unknown")


def _only_attempts(report: Report) -> bool:
    alerts = (item for item in report["evidence"] if item["incident"] and item["alert"])
    return report["verdict"] == "external_attack" and all(item["attempt"] for item in alerts)


def standing(report: Report) -> str:
    """Say how firm the headline is."""
    if report["status"] == "no_conclusion" or report["failures"]:
        return "Not all of the input has been worked through."
    if report["status"] == "inconclusive":
        return "Each verdict has a case and neither leads by enough, so both are kept (kept_both)."
    if report["resolution"] == "decided":
        return f"{report['verdict']}: {report['explanation']}"
    if has_verdict(report):
        kinds = counted(len(report["supports"]), "kind")
        rival = " The rival verdict was overruled." * (report["resolution"] == "arbitrated")
        return f"{report['verdict']}: {report['confidence']}, on {kinds} of evidence.{rival}"
    if report["headline"] == _UNKNOWN_ORIGIN:
        return "Nothing in these logs shows whether it came from outside or from another host."
    return "Nothing reached the level of an alert. That is as far as these logs and detections go."


def elsewhere(report: Report) -> str:
    """The verdict is on the gravest incident, so say if others need attention too."""
    grave = (item for item in report["evidence"] if item["level"] in ("high", "critical"))
    others = {item["incident"] for item in grave} - {1, None}
    return f"Also look at {counted(len(others), 'unrelated grave incident')}." if others else ""


def coverage(report: Report) -> str:
    """Say how much was read, and how much was not."""
    inputs = report["inputs"]
    read = [each for each in inputs if each["kind"] != "unusable"]
    records, skipped = (sum(each[name] for each in inputs) for name in ("records", "skipped"))
    parts = [f"{counted(records, 'record')} read from {counted(len(read), 'file')}"]
    parts += [f"{counted(skipped, 'record')} skipped"] if skipped else []
    parts += [f"{counted(len(inputs) - len(read), 'file')} not used"] * (len(read) < len(inputs))
    return ", ".join(parts) + "."


def short_paths(report: Report) -> dict[str, str]:
    """Name each input without the folder that they all share."""
    paths = {each["path"]: PurePath(each["path"]) for each in report["inputs"]}
    folders = (paths[each["path"]].parent.parts for each in report["inputs"] if each["sha256"])
    levels = takewhile(lambda names: len(set(names)) == 1, zip(*folders, strict=False))
    shared = PurePath(*(names[0] for names in levels))
    return {
        name: str(path.relative_to(shared)) if shared in path.parents else name
        for name, path in paths.items()
    }


def particulars(item: Report) -> str:
    """Give what a piece of evidence says beyond its title."""
    return ": ".join(filter(None, (item["host"], item["detail"])))


def tags(item: Report) -> list[str]:
    """Give what a responder searches for next: the account, if not yet named, and the technique."""
    account = item["account"]
    unnamed = account and account.lower() not in item["detail"].lower()
    return [*([f"as {account}"] if unnamed else []), *item["techniques"][:1]]


def impact_words(report: Report) -> str:
    impact = report["impact"]
    held = [rival["verdict"] for rival in impact["rivals"] if not rival["overruled"]]
    if not held:
        return ""
    said = " or ".join(map(verdict_words, held))
    return said + (". A person has to confirm this (escalated)." if impact["needs_human"] else ".")


def stop_words(reason: str) -> str:
    return f"{_STOPS.get(reason, 'a limit cut the run short')} ({reason})"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def clock(instant: str) -> tuple[str, str]:
    """Split a time of the report into its day and its time of day."""
    moment = datetime.fromisoformat(instant)
    return (
        ("undated", "") if moment.timestamp() == 0 else (f"{moment:%Y-%m-%d}", f"{moment:%H:%M:%S}")
    )


def remarks(entry: Report) -> list[str]:
    """List all that a reader should know of how an input was read."""
    skipped = [
        f"{count:,} skipped: {cause}"
        + "".join(f" (first at record {at})" for at, _ in entry["examples"].get(cause, [])[:1])
        for cause, count in entry["causes"].items()
    ]
    return [*filter(None, [entry["problem"]]), *skipped, *entry["assumptions"]]
