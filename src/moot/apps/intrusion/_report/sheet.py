"""The timeline as CSV, for a spreadsheet or for Timesketch."""

import csv
import io
from datetime import datetime

from moot._terminal import printable

from .._detect.notes import RANK
from .words import Report

_COLUMNS = (
    *("at", "incident", "level", "stage", "summary", "count", "until", "host", "account"),
    *("source", "target", "techniques", "rules", "path", "record", "id", "rule"),
    *("datetime", "timestamp_desc", "message"),  # the three that Timesketch requires
)


def render(report: Report) -> str:
    """One row for each piece of evidence, in order of time."""
    out = io.StringIO()
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(_COLUMNS)
    least = RANK[report["scope"]["min_level"]]
    for item in (item for item in report["evidence"] if RANK[item["level"]] >= least):
        row = {
            **item,
            **item["origin"],
            "rule": item["kind"],
            "datetime": datetime.fromisoformat(item["at"]).isoformat(),
            "timestamp_desc": "First record" if item["count"] > 1 else "Record",
            "message": item["summary"],
            "techniques": " ".join(item["techniques"]),
            "rules": "; ".join(f"{rule['title']} ({rule['author']})" for rule in item["rules"]),
        }
        writer.writerow(_inert(row[column]) for column in _COLUMNS)
    return out.getvalue()


def _inert(value: object) -> str:
    """Keep a spreadsheet from reading log text as a formula."""
    text = "" if value is None else printable(value)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
