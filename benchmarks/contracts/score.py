"""Score the labelled contracts, on which the rules were tuned.

python -m benchmarks.contracts.score ../shared/data/contracts ../shared/tools/score_contracts.py
"""

import json
import subprocess
import sys
from collections import Counter
from datetime import date
from pathlib import Path

from benchmarks.contracts.corpus import filed_contracts

MOOT = Path(sys.executable).with_name("moot")


def end_dates(folder: Path) -> dict[str, float]:
    """A day either way is right: the labels end a year's term on its anniversary or the eve."""
    labels = {
        case["path"]: date.fromisoformat(label)
        for case in filed_contracts(folder)
        if (label := case["gold"].get("expiration_date"))
    }
    counts: Counter[str] = Counter()
    for report in json.loads(subprocess.check_output([MOOT, "review", "--format=json", *labels])):
        if report["end_date"] is None:
            counts["empty"] += 1
        else:
            error = date.fromisoformat(report["end_date"]) - labels[report["path"]]
            counts["right" if abs(error.days) <= 1 else "wrong"] += 1
    shares = {key: round(counts[key] / len(labels), 3) for key in ("right", "wrong", "empty")}
    return {"labelled": len(labels), **shares}


def main(folder: Path, scorer: str) -> None:
    scores = json.loads(subprocess.check_output([sys.executable, scorer, folder, "--moot", MOOT]))
    print(json.dumps(scores | {"end_date": end_dates(folder)}, indent=2))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
