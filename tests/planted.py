"""Plant one bug at a time in a copy of the core, and require that a test fails for it.

Run it as `python -m tests.planted`.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
TESTS = [
    "tests/reads",
    "tests/effects",
    "tests/core",
    "tests/history",
    "tests/workers",
    "tests/stores",
]

BUGS = {
    "commit: a lost race counts as won": (
        "board/committer.py",
        "return not records or (record is not None and records[0][1].id == record.id)",
        "return True",
    ),
    "commit: an append in doubt that landed is sent again": (
        "board/committer.py",
        "not records or (record is not None and records[0][1].id == record.id)",
        "not records",
    ),
    "commit: drafts in one group ignore each other": (
        "state/validation.py",
        "if not self.size:",
        "if True:",
    ),
    "validation: a keyed read is not checked": (
        "state/validation.py",
        "if (live and live.id) != draft.keys[key]:",
        "if False:",
    ),
    "validation: a handled trigger may commit again": (
        "state/validation.py",
        "if history.done_with(trigger) and not _supersedes(draft, history, trigger):",
        "if False:",
    ),
    "validation: a writer that was declared dead may commit": (
        "state/validation.py",
        "if draft.fence and not state.holds(draft.fence):",
        "if False:",
    ),
    "truth: only direct dependents fall": (
        "state/truth.py",
        "                    update.weaken(use)\n    return lost",
        "                    pass\n    return lost",
    ),
    "truth: a lasting entry needs grounds to be restored": (
        "state/truth.py",
        "        if not node.kind.lasting:\n            holding",
        "        if True:\n            holding",
    ),
    "truth: what cites a replaced version stays": (
        "state/truth.py",
        "if use in kept:",
        "if True:",
    ),
    "arbiter: the lead must be exceeded": (
        "reasoning/arbiter.py",
        "9) >= lead",
        "9) > lead",
    ),
    "arbiter: the factor is ignored": (
        "reasoning/arbiter.py",
        " and top.score >= policy.factor * other.score",
        "",
    ),
    "escalation: a source's retraction closes it": (
        "reasoning/escalation.py",
        "change.commit.by_person and change.status",
        "change.status",
    ),
    "order: the last write to commit wins": (
        "state/versions.py",
        "if late and not built:",
        "if False:",
    ),
    "reads: what was absent is not followed": (
        "state/reads.py",
        "status in HELD and follows in _ARRIVALS and not news",
        "False",
    ),
    "redo: a second set of lasting facts is written": (
        "board/turn.py",
        "if wrote is Wrote.EFFECT and earlier.effects:",
        "if False:",
    ),
}


def first_failure(file=None, sound="", faulty=""):
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(shutil.copytree(ROOT / "src" / "moot", Path(folder) / "moot"))
        if file:
            path = copy / "_core" / file
            assert path.read_text().count(sound) == 1, f"{file} no longer has {sound!r} once"
            path.write_text(path.read_text().replace(sound, faulty))
        command = [sys.executable, "-m", "pytest", "-qx", "-p", "no:cacheprovider", *TESTS]
        environment = os.environ | {"PYTHONPATH": folder}
        done = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
    assert done.returncode in (0, 1), done.stdout + done.stderr
    failed = [
        line.split()[1]
        for line in done.stdout.splitlines()
        if line.startswith(("FAILED", "ERROR "))
    ]
    return failed[0] if failed else None


if __name__ == "__main__":
    if broken := first_failure():
        sys.exit(f"{broken} fails with no bug planted, so a failure would prove nothing.")
    missed = 0
    for name, bug in BUGS.items():
        test = first_failure(*bug)
        print(f"{name}\n    {test or 'NOT CAUGHT'}", flush=True)
        missed += test is None
    sys.exit(missed > 0)
