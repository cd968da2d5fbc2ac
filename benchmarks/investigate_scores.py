"""Scores the investigation on labelled cases: with Sigma rules, without, and with no leads.

    python benchmarks/investigate_scores.py FOLDER PACK

FOLDER holds `cases.json`: a list of cases, each with `id`, `paths`, `format`, `label` (attack or
benign), `tactics`, and where known `records` and `verdict`. Each case has a board of its own.
"""

import asyncio
import json
import logging
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from moot import BadInput, Board, Source
from moot.apps.intrusion import TEAM, Settings, post_inputs, report

Case = dict[str, Any]

ATTACKS = {"external_attack", "lateral_movement"}
THREAT_LISTS = {"stix2", "misp", "ioc-list"}


async def worked(case: Case, folder: Path, team: Sequence[Source], rules: Sequence[str]) -> Case:
    async with Board() as board:
        with suppress(BadInput):
            paths = [folder / path for path in case["paths"]]
            await post_inputs(board, paths, settings=Settings(rules=tuple(rules)))
        if failures := (await board.run(*team)).failures:
            raise SystemExit(f"{case['id']}: {failures[0].traceback}")
        found = report(board.view())
    alerts = [item for item in found["evidence"] if item["alert"]]
    return case | {
        "kinds": {item["kind"] for item in alerts},
        "claimed": {tactic for item in alerts for tactic in item["tactics"]},
        "read": sum(each["records"] for each in found["inputs"]),
        "said": found["verdict"],
        "steps": len(found["chain"]),
    }


def scores(cases: Sequence[Case]) -> dict[str, str]:
    def share(among: Sequence[Case], holds: Callable[[Case], object]) -> str:
        hits = sum(bool(holds(case)) for case in among)
        return f"{hits / max(len(among), 1):.2f} ({hits}/{len(among)})"

    attacks = [case for case in cases if case["label"] == "attack"]
    benign = [case for case in cases if case["label"] == "benign"]
    windows = [case for case in attacks if case["format"].startswith(("evtx", "win-", "sentinel"))]
    tagged = [case for case in windows if case["tactics"]]
    local = [case for case in tagged if "lateral-movement" not in case["tactics"]]
    judged = [case for case in attacks if case.get("verdict")]
    counted = [case for case in cases if case.get("records")]
    tactics = [len(case["claimed"]) for case in attacks if case["kinds"]]
    return {
        "98% of records read": share(counted, lambda c: c["read"] >= 0.98 * c["records"]),
        "Attack raises an alert": share(attacks, lambda c: c["kinds"]),
        "The same, not counting cleared logs": share(
            attacks, lambda c: c["kinds"] - {"log-cleared"}
        ),
        "Windows attack raises an alert": share(windows, lambda c: c["kinds"]),
        "Windows attack has its tactic": share(tagged, lambda c: c["claimed"] & {*c["tactics"]}),
        "Tactics claimed, per detected case": f"{sum(tactics) / max(len(tactics), 1):.1f}",
        "Right verdict": share(judged, lambda c: c["said"] == c["verdict"]),
        "Not the opposite verdict": share(
            judged, lambda c: c["said"] not in ATTACKS - {c["verdict"]}
        ),
        "No false lateral movement": share(local, lambda c: c["said"] != "lateral_movement"),
        "Benign: no alert": share(benign, lambda c: not c["kinds"]),
        "Benign: no attack verdict": share(benign, lambda c: c["said"] not in ATTACKS),
        "Steps in the attacks' chains": str(sum(case["steps"] for case in attacks)),
    }


async def main(folder: Path, pack: str) -> None:
    cases = json.loads((folder / "cases.json").read_text("utf-8"))
    cases = [case for case in cases if case["format"] not in THREAT_LISTS]
    apart = [source for source in TEAM if source.name != "dispatcher"]
    columns = {
        "With rules": scores([await worked(case, folder, TEAM, [pack]) for case in cases]),
        "No rules": scores([await worked(case, folder, TEAM, []) for case in cases]),
        "No rules, no leads": scores([await worked(case, folder, apart, []) for case in cases]),
    }
    print("| |", " | ".join(columns), "|\n" + "|---" * (len(columns) + 1) + "|")
    for name in columns["With rules"]:
        print(f"| {name} |", " | ".join(column[name] for column in columns.values()), "|")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        raise SystemExit(__doc__)
    logging.getLogger("moot").setLevel(logging.ERROR)  # A team with no dispatcher is warned of.
    asyncio.run(main(Path(sys.argv[1]), sys.argv[2]))
