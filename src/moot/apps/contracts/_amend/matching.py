"""Which of the files in a batch amend which, going by their separate reports."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from moot.apps.contracts._extract.names import name_key, without_legal_form
from moot.apps.contracts._extract.papers import PAPER

Report = dict[str, Any]


def match_amendments(reports: Sequence[Report]) -> dict[int, list[int]]:
    """Give the places of each contract's amendments.

    An amendment must recite the contract's date and have two of its parties, and no other
    contract may fit as well.
    """
    by_date: dict[str, dict[str, int]] = defaultdict(dict)
    for at, report in enumerate(reports):
        if report["amends"] is None and _is_a_contract(report):
            for day in filter(None, (report["agreement_date"], report["effective_date"])):
                by_date[day].setdefault(report["sha256"], at)
    found = defaultdict(list)
    for at, report in enumerate(reports):
        fitting = {
            master
            for day in report["amends"] or ()
            for master in by_date[day].values()
            if len(_names(report) & _names(reports[master])) >= 2
        }
        if len(fitting) > 1:
            opening = name_key("".join(clause["text"] for clause in report["clauses"][:3]))
            titles = {one: name_key(reports[one]["title"] or "") for one in fitting}
            fitting = {one for one, title in titles.items() if title and title in opening}
        if len(fitting) == 1:
            found[fitting.pop()].append(at)
    return found


def _is_a_contract(report: Report) -> bool:
    """The same parties may sign a power of attorney or a notice on the same day."""
    opening = "".join(clause["text"] for clause in report["clauses"][:1])[:200]
    return bool(report["title"] or re.search(rf"(?i)\b{PAPER}\b|合同|协议", opening))


def _names(report: Report) -> set[str]:
    return {name_key(without_legal_form(party["name"])) for party in report["parties"]}
