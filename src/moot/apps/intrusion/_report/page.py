"""The report as one HTML file, with no script and nothing to fetch."""

import re
from importlib.resources import files
from typing import Any

from moot._extras import needs_extra
from moot._terminal import printable

from . import words
from .words import Report

with needs_extra("logs"):
    import jinja2

_MOST_PLACES = 7
_MOST_HOPS = 30
_WIDTH, _LEFT, _ROW, _LINE = 960, 80, 38, 15
_CHARACTER = 8.4
"""The width of one in a place's name, which is set in a fixed font so that it can be fitted."""
_NAME_LINES = 4


def render(report: Report) -> str:
    environment = jinja2.Environment(
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value, lines=True) if type(value) is str else value,
    )
    template = environment.from_string((files(__package__) / "page.html").read_text("utf-8"))
    evidence = {item["id"]: item for item in report["evidence"]}
    return template.render(
        report=report,
        evidence=evidence,
        words=words,
        paths=words.short_paths(report),
        map=_map(report["path"]),
    )


def _map(hops: list[Report]) -> dict[str, Any]:
    """Lay the path out as a sequence diagram: a column for each place, a row for each hop."""
    places = list(dict.fromkeys(name for hop in hops for name in (hop["from"], hop["to"])))
    places = places[:_MOST_PLACES]
    drawn = [hop for hop in hops if hop["from"] in places and hop["to"] in places][:_MOST_HOPS]
    column = (_WIDTH - _LEFT) / max(len(places), 1)
    unnamed = {hop["to"] for hop in hops if not hop["to_is_named"]}
    columns: dict[str, dict[str, Any]] = {
        name: {
            "x": round(_LEFT + column * (index + 0.5)),
            "lines": _wrapped(name, int(column / _CHARACTER) - 1),
            "is_named": name not in unnamed,
        }
        for index, name in enumerate(places)
    }
    head = _LINE * max((len(each["lines"]) for each in columns.values()), default=1) + 11
    rows = [
        {"hop": hop, "y": head + _ROW * (index + 1)}
        | {"start": columns[hop["from"]]["x"], "end": columns[hop["to"]]["x"]}
        for index, hop in enumerate(drawn)
    ]
    return {
        "columns": columns,
        "rows": rows,
        "width": _WIDTH,
        "head": head,
        "line": _LINE,
        "height": head + _ROW * len(rows) + 24,
        "more": len(hops) - len(rows),
    }


def _wrapped(name: str, width: int) -> list[str]:
    """Break a name after its dots, hyphens and spaces where it can be."""
    lines = [""]
    for part in re.findall(rf"[^ .:-]{{1,{width - 1}}}[ .:-]?|.", name):
        if len(lines[-1] + part) > width:
            lines.append("")
        lines[-1] += part
    if len(lines) > _NAME_LINES:
        lines[_NAME_LINES - 1 :] = [lines[_NAME_LINES - 1][: width - 1] + "…"]
    return lines
