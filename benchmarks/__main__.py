"""Measure Moot's overhead beside LangGraph's and the bare stores', and print a table."""

import argparse
import json
import logging
from dataclasses import asdict
from pathlib import Path

from benchmarks.speed import output, remote, size, steps

WORKLOADS = {
    "relay": steps.relay,
    "fanout": steps.fan_out,
    "idle": steps.idle,
    "straggler": steps.straggler,
    "import": size.imports,
    "bytes": size.stored,
    "memory": size.memory,
    "servers": remote.servers,
    "writers": remote.writers,
    "linear": size.linear,
    "big": size.big,
}


def main() -> None:
    from tests.servers import NotInstalled

    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("workloads", nargs="*", help=f"any of: {' '.join(WORKLOADS)}")
    parser.add_argument("--repeats", type=int, default=7, help="pairs of runs for each median")
    parser.add_argument("--out", type=Path, default=Path("dist/bench"), help="a folder for results")
    options = parser.parse_args()
    if unknown := set(options.workloads) - set(WORKLOADS):
        parser.error(f"there is no workload {unknown.pop()!r}")
    logging.getLogger("moot").setLevel(logging.ERROR)
    rows = []
    print(output.HEADER)
    for name in options.workloads or WORKLOADS:
        try:
            for row in WORKLOADS[name](options.repeats):
                rows.append(row)
                print(output.line(row), flush=True)
        except NotInstalled as error:
            print(f"| {name} | not run: {error} | | |")
    options.out.mkdir(parents=True, exist_ok=True)
    files = {
        "table.md": "\n".join([output.HEADER, *map(output.line, rows), ""]),
        "chart.svg": output.chart(rows),
        "rows.json": json.dumps([asdict(row) for row in rows], indent=1),
    }
    for name, text in files.items():
        (options.out / name).write_text(text, encoding="utf-8")
    print(f"\nThe table and the chart are in {options.out}.")


if __name__ == "__main__":
    main()
