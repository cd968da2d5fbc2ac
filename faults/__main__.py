"""Run the fault campaign. It exits 1 on a violation, or when a planted bug goes uncaught."""

import argparse
import asyncio
import json
import signal
import sys
import time
from collections import Counter
from pathlib import Path

import msgspec

from faults import bugs, campaign, checker
from faults.history import History
from faults.payments import bugs as payment_bugs
from faults.payments import campaign as payment_campaign
from faults.payments import checker as payment_checker
from faults.rig import TARGETS, set_up
from tests.servers import NotInstalled

BUGS = bugs.BUGS | payment_bugs.BUGS


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m faults", description=__doc__)
    parser.add_argument("stores", nargs="*", help=f"of {', '.join(TARGETS)}; by default all")
    parser.add_argument("--payments", action="store_true", help="run the payments workload")
    parser.add_argument("--faults", type=int, default=200, help="for each store (200)")
    parser.add_argument("--seed", type=int, default=0, help="picks the faults and their lengths")
    parser.add_argument("--longest", type=float, default=3, help="seconds that a fault lasts (3)")
    parser.add_argument("--bug", choices=BUGS, help="plant a bug, which the checker must catch")
    parser.add_argument("--histories", type=Path, help="a folder in which to keep the histories")
    options = parser.parse_args()
    if unknown := set(options.stores).difference(TARGETS):
        parser.error(f"there is no store {unknown.pop()!r}; choose from {', '.join(TARGETS)}")
    if options.faults < 1:
        parser.error("--faults is 1 or more")
    if options.bug:
        if options.payments and options.bug not in payment_bugs.BUGS:
            parser.error(f"the payments workload's bugs are {', '.join(payment_bugs.BUGS)}")
        options.payments = options.bug in payment_bugs.BUGS
    return options


def figures(history: History) -> dict[str, object]:
    operations = history.operations.values()
    return {
        "acknowledged": Counter(op.kind for op in operations if op.ended is not None),
        "unacknowledged": sum(op.ended is None for op in operations),
        "boards_left_by_kills": Counter(f"{one.job} {one.exists}" for one in history.copies),
    }


def payment_figures(history: payment_checker.History) -> dict[str, object]:
    return {
        "orders": len(history.orders),
        "corrected": sum(len(amounts) > 1 for amounts in history.orders.values()),
        "requests": len(history.ledger.requests),
        "charges": len(history.ledger.charges),
    }


async def examine(store: str, options: argparse.Namespace) -> bool:
    def progress(number: int, fault: str) -> None:
        print(f"{store} {number}/{options.faults} {fault}", file=sys.stderr)

    run, check, count = (
        (payment_campaign.campaign, payment_checker.check, payment_figures)
        if options.payments
        else (campaign.campaign, checker.check, figures)
    )
    began = time.monotonic()
    async with set_up(store) as rig:
        history = await run(
            rig,
            options.faults,
            kinds=[BUGS[options.bug].fault] if options.bug else (),
            bug=options.bug,
            seed=options.seed,
            longest=options.longest,
            progress=progress,
        )
    if options.histories:
        options.histories.mkdir(parents=True, exist_ok=True)
        (options.histories / f"{store}.json").write_bytes(msgspec.json.encode(history))
    violations = check(history)
    summary = {
        "store": store,
        "seconds": round(time.monotonic() - began),
        "faults": Counter(fault for _, fault in history.faults),
        **count(history),
        "violations": Counter(violation.rule for violation in violations),
        "evidence": [violation.evidence for violation in violations[:10]],
    }
    print(json.dumps(summary), flush=True)
    return BUGS[options.bug].rule in summary["violations"] if options.bug else not violations


def main() -> int:
    options = parse()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that the servers are stopped.
    try:
        passed = [asyncio.run(examine(store, options)) for store in options.stores or TARGETS]
    except NotInstalled as absent:
        print(absent, file=sys.stderr)
        return 2
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
