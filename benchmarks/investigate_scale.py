"""Time and memory of `moot investigate` as its input grows.

    python benchmarks/investigate_scale.py [--rules PACK] [EVENTS ...]

The synthetic case is half web requests, a quarter Sysmon and a quarter SSH. One address in it
guesses a password and gets in, so every file is searched a second time for leads.
"""

import argparse
import json
import os
import random
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

import psutil

START = datetime(2025, 3, 11, tzinfo=UTC)
INTRUDER = "203.0.113.9"


def moments(count: int) -> Iterator[datetime]:
    return (START + timedelta(days=7) * n / count for n in range(count))


def requests(count: int, rng: random.Random) -> Iterator[str]:
    for at in moments(count):
        client = f"198.18.{rng.randrange(256)}.{rng.randrange(1, 255)}"
        page = f"/shop/item/{rng.randrange(10**6)}?ref={rng.randrange(100)}"
        yield f'{client} - - [{at:%d/%b/%Y:%H:%M:%S %z}] "GET {page} HTTP/1.1" 200 512 "-" "Edge"'


def processes(count: int, rng: random.Random) -> Iterator[str]:
    for at in moments(count):
        image = f"C:\\Program Files\\Vendor\\tool{rng.randrange(50)}.exe"
        yield json.dumps(
            {
                "@timestamp": at.isoformat(),
                "Hostname": f"ws{rng.randrange(200)}",
                "Channel": "Microsoft-Windows-Sysmon/Operational",
                "EventID": 1,
                "Image": image,
                "CommandLine": f'"{image}" --job {rng.randrange(10**6)}',
                "ProcessId": rng.randrange(60_000),
                "ParentImage": "C:\\Windows\\explorer.exe",
                "User": f"CORP\\user{rng.randrange(500)}",
            }
        )


def logons(count: int, rng: random.Random) -> Iterator[str]:
    for n, at in enumerate(moments(count)):
        result, client = "Accepted", f"10.1.{rng.randrange(256)}.{rng.randrange(1, 255)}"
        if n <= 30:
            result, client = "Accepted" if n == 30 else "Failed", INTRUDER
        yield f"{at.isoformat()} gw sshd[{n}]: {result} password for ada from {client} port 4 ssh2"


def megabytes_of(process: psutil.Process) -> float:
    """With its workers. A page that they share is counted for each."""
    with suppress(psutil.Error):
        return sum(each.memory_info().rss for each in (process, *process.children())) / 1e6
    return 0


def measure(events: int, options: list[str]) -> tuple[float, float]:
    """Give the CPU seconds and the peak megabytes of one run, over all its processes."""
    with tempfile.TemporaryDirectory() as folder:
        for make, share in ((requests, 2), (processes, 4), (logons, 4)):
            with Path(folder, f"{make.__name__}.log").open("w") as log:
                log.writelines(f"{line}\n" for line in make(events // share, random.Random(0)))
        output = Path(folder, "report.json")
        command = [sys.executable, "-m", "moot", "investigate", folder, "-o", output, *options]
        before, peak = os.times(), 0.0
        with psutil.Popen(command) as process:
            while process.poll() is None:
                peak = max(peak, megabytes_of(process))
                time.sleep(0.1)
        after = os.times()
        report = json.loads(output.read_text())
    read = sum(each["records"] for each in report["inputs"])
    if read != events or "guess-succeeded" not in {item["kind"] for item in report["evidence"]}:
        raise SystemExit(f"The run read {read} of {events} events, or missed the intruder.")
    user = after.children_user - before.children_user
    return user + after.children_system - before.children_system, peak


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("events", nargs="*", type=int, default=[250_000, 500_000, 1_000_000])
    parser.add_argument("--rules")
    arguments = parser.parse_args()
    print("| Events | CPU seconds | Peak memory, MB |\n|---|---|---|")
    for events in arguments.events:
        seconds, megabytes = measure(
            events, ["--rules", arguments.rules] if arguments.rules else []
        )
        print(f"| {events:,} | {seconds:.0f} | {megabytes:.0f} |", flush=True)


if __name__ == "__main__":
    main()
