"""The table and the chart."""

from collections.abc import Sequence
from html import escape

from benchmarks.speed.pairing import Row

HEADER = "| Workload | Moot | Against | Ratio |\n|---|---|---|---|"


def _figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 20 else f"{value:.1f}"


def _ratio(ratio: float, faster: bool) -> str:
    return f"{1 / ratio:.1f}x faster" if faster else f"{ratio:.2f}x"


def line(row: Row) -> str:
    against = ratio = ""
    faster = row.against.startswith("LangGraph")
    if row.other is not None and row.ratio is not None:
        against, ratio = f"{row.against}: {_figure(row.other)}", _ratio(row.ratio, faster)
    return f"| {row.workload} | {_figure(row.moot)} {row.unit} | {against} | {ratio} |"


def chart(rows: Sequence[Row]) -> str:
    """Draw each workload that LangGraph ran as a pair of bars, scaled to the slower."""
    shown = [row for row in rows if row.against == "LangGraph" and row.other]
    parts = []
    for number, row in enumerate(shown):
        top, longest = 16 + 52 * number, max(row.moot, row.other or 0)
        parts.append(
            f'<text x="300" y="{top + 22}" text-anchor="end">{escape(row.workload)}</text>'
        )
        bars = (("Moot", row.moot, "#2563eb"), ("LangGraph", row.other or 0, "#9ca3af"))
        for offset, (name, value, colour) in zip((0, 19), bars, strict=True):
            width, y = 320 * value / longest, top + offset
            label = f"{name} {_figure(value)} {row.unit}"
            parts.append(
                f'<rect x="312" y="{y}" width="{width:.1f}" height="16" rx="2" fill="{colour}"/>'
                f'<text x="{318 + width:.1f}" y="{y + 13}">{label}</text>'
            )
    size = f'width="840" height="{20 + 52 * len(shown)}"'
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13">'
        f'<title>Time taken by Moot and LangGraph</title><rect {size} fill="white"/>\n'
        + "\n".join(parts)
        + "\n</svg>\n"
    )
