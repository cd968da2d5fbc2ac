"""How much faster `moot investigate` is than another version of it.

    python benchmarks/investigate_speed.py OTHER_SRC RULES LOG [LOG ...]

OTHER_SRC is the `src` folder of the other version. The two take turns. A first run of each, which
compiles the rules and Python's bytecode, is not counted, and of the rest the quickest is.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

OWN_SRC = Path(__file__).parents[1] / "src"


def measure(src: Path, arguments: list[str], cache: str) -> tuple[float, float]:
    """Give the seconds on the clock, and those of CPU time over all processes."""
    settings = {"PYTHONPATH": str(src), "PYTHONPYCACHEPREFIX": cache, "PYTHONDONTWRITEBYTECODE": ""}
    command = [sys.executable, "-m", "moot", "investigate", "--format", "json", *arguments]
    before, start = os.times(), time.perf_counter()
    subprocess.run(command, env=os.environ | settings, capture_output=True, check=True)
    wall, after = time.perf_counter() - start, os.times()
    user = after.children_user - before.children_user
    return wall, user + after.children_system - before.children_system


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("other", type=Path)
    parser.add_argument("rules")
    parser.add_argument("logs", nargs="+")
    parser.add_argument("--runs", type=int, default=3)
    given = parser.parse_args()
    print("| Log | Other, s | This, s | Ratio | Other, CPU s | This, CPU s |\n" + "|---" * 6 + "|")
    with tempfile.TemporaryDirectory() as cache:
        for log in given.logs:
            arguments = [log, "--rules", given.rules]
            turns = [
                [measure(src, arguments, cache) for src in (given.other, OWN_SRC)]
                for _ in range(given.runs + 1)
            ]
            (other, other_cpu), (own, own_cpu) = map(min, zip(*turns[1:], strict=True))
            figures = (f"{each:.2f}" for each in (other, own, other / own, other_cpu, own_cpu))
            print(f"| {Path(log).name} | {' | '.join(figures)} |", flush=True)


if __name__ == "__main__":
    main()
