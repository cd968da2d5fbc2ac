"""Wording that the forms of the report share."""

import re
from collections import Counter

from moot.apps.contracts._report.build import Report

_NAMES = {
    "readable": "Not read",
    "words_vs_figures": "Words against figures",
    "instalments_total": "Instalments against the total",
    "instalments_percent": "Instalments against 100%",
    "share_vs_sum": "A share against its sum",
    "amendment_match": "Amends another contract",
    "notice_opens": "Notice opens",
    "date_order": "Impossible date",
    "conflicting_term": "One term, two values",
    "party_name": "Another name for a party",
    "missing_reference": "Missing clause",
    "ip_ownership_assignment": "IP ownership assignment",
    "anti_assignment": "Anti-assignment",
    "non_compete": "Non-compete",
    "non_disparagement": "Non-disparagement",
    "non_transferable_license": "Non-transferable license",
    "joint_ip_ownership": "Joint IP ownership",
    "no_solicit_of_customers": "No-solicit of customers",
    "no_solicit_of_employees": "No-solicit of employees",
    "post_termination_services": "Post-termination services",
    "revenue_profit_sharing": "Revenue or profit sharing",
    "rofr_rofo_rofn": "Right of first refusal",
}
_REACH = {"en": 70, "zh": 20}  # characters


def named(key: str) -> str:
    return _NAMES.get(key) or key.replace("_", " ").capitalize()


def counted(count: int, noun: str) -> str:
    return f"{count or 'no'} {noun}{'s' * (count != 1)}"


def located(item: Report) -> str:
    """Give "clause 4.2(a), page 3", or as much of that as is known."""
    page = item["page"] and f"page {item['page']}"
    return ", ".join(filter(None, [item["citation"], page, item["ocr"] and "by OCR"]))


def history(term: Report) -> str:
    """Give "2026-03-31, then 2027-03-31 (first.pdf)", or "" for a term that has not changed."""
    steps = [
        f"{one['value'] or 'none'} ({source})" if (source := made_by(one)) else one["value"]
        for one in term["history"]
    ]
    return ", then ".join(steps) if steps[1:] else ""


def made_by(step: Report) -> str | None:
    by_a_person = step.get("by") and not step["quote"]
    return f"set by {step['by']}" if by_a_person else step["document"]


def changed(change: Report) -> str:
    """Say what one of an amendment's instructions did."""
    target = change["target"] or ""
    target = f"clause {target}" if target[:1].isdigit() or len(target) < 6 else target
    if not change["applied"]:
        return f"Not applied: {_short(change['quote'])}"
    if change["action"] == "substitute" and change["old"]:
        within = f" in {target}" if change["target"] else ""
        return f"Changes “{_short(change['old'])}” to “{_short(change['new'])}”{within}"
    verb = {"replace": "Replaces", "delete": "Deletes", "add": "Adds to"}.get(change["action"])
    return f"{verb} {target}" if verb else _short(change["quote"])


def _short(text: str) -> str:
    text = " ".join(text.split())
    return text if len(text) <= 120 else f"{text[:120]}…"


def surroundings(report: Report, item: Report) -> tuple[str, str]:
    """Give the words just before a quotation and just after it, within its paragraph."""
    if not item["quote"]:
        return "", ""
    text, start = report["clauses"][item["clause"]]["text"], item["start"]
    end, reach = start + len(item["quote"]), _REACH.get(report["language"], 70)
    before = text[max(start - reach, 0) : start].rpartition("\n")[2]
    after = text[end : end + reach].partition("\n")[0]
    if len(before) == reach:
        before = "…" + re.sub(r"^[!-~]* ?", "", before)
    if len(after) == reach:
        after = re.sub(r" ?[!-~]*$", "", after) + "…"
    return before, after


def verdict(report: Report) -> str:
    if report["status"] == "unreadable":
        return "not read"
    findings = counted(len(report["findings"]), "finding")
    if report["problems"]:
        status = report["status"].replace("_", " ")
        return f"{status}, {findings}" if report["findings"] else status
    blanks = sum(note["count"] for note in report["notes"] if note["kind"] == "blank")
    # An unfilled form contradicts nothing, and is not ready to sign.
    if blanks and not report["findings"]:
        findings += f", {counted(blanks, 'blank')}"
    pending = any(note["kind"] == "tracked_changes" for note in report["notes"])
    return f"{findings}, tracked changes pending" if pending else findings


def remarks(report: Report) -> list[str]:
    """Give the notes that are about a document as a whole."""
    found = [note["message"] for note in report["notes"] if note["message"]]
    if assumed := {one["currency"] for one in report["amounts"] if one["currency_assumed"]}:
        found.append(
            f"The contract does not name its currency, and {' or '.join(sorted(assumed))} is "
            "assumed."
        )
    if any(not one["currency"] for one in report["amounts"]):
        found.append("The contract leaves open which currency some of its sums are in.")
    return found


def gaps(report: Report) -> str:
    counts: Counter[str] = Counter()
    for note in (one for one in report["notes"] if not one["message"]):
        counts[note["kind"]] += note["count"]
    return ", ".join(counted(count, kind) for kind, count in sorted(counts.items()))


def clauses_by_type(report: Report) -> dict[str, list[Report]]:
    found: dict[str, list[Report]] = {}
    for clause in (one for one in report["clauses"] if not one["superseded_by"]):
        for kind in clause["types"]:
            found.setdefault(kind, []).append(clause)
    return dict(sorted(found.items()))


def cited(clause: Report) -> str:
    number = " ".join(filter(None, [clause["part"], clause["number"]])) or f"#{clause['index']}"
    if clause["document"]:
        return f"{number} as amended" if clause["amended"] else f"{number} of {clause['document']}"
    return number


def called(party: Report) -> str:
    """Give a party's short names, and its role where that is not one of them."""
    names = list(party["short_names"])
    if party["role"] and party["role"] not in map(str.lower, names):
        names.append(party["role"])
    return ", ".join(names)
