"""Count the model calls and prompt tokens of the bundled investigation, and of one correction.

No model is asked. Each activation of a source that reasons counts as one call, with the prompt
that `project` makes of its trigger and what it reads. The source's own rules give the answer.
docs/models.md has the figures.
"""

import argparse
import asyncio
import json
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import chdir, contextmanager
from copy import copy
from functools import wraps
from importlib.resources import files
from inspect import signature
from pathlib import Path

from tokenizers import Tokenizer

from moot import Board, Each, Gate, Rounds, Source, View, on, outcomes
from moot.apps.intrusion import TEAM, Finding, Indicator, post_inputs
from moot.llm import project
from moot.types import Options, Trigger

TOKENIZER = "HuggingFaceTB/SmolLM2-135M-Instruct"
PARSERS = ("reader", "collator")
"""Nobody would give these jobs to a model."""
BASELINE = Rounds(100, None, None, 0, gate=None)
"""Each source wakes on its own triggers, and nothing else holds it back."""
GATED = Rounds(100, None, None, 0, gate=Gate())

Count = Callable[[str], int]


def listed(things) -> list:
    return list(things) if isinstance(things, list | tuple) else [things]


def metered(source: Source, count: Count, prompts: list[int]) -> Source:
    """Return a copy of a source that adds the size of a prompt to `prompts` whenever it acts."""
    regions = listed(source.reads)
    for watch in listed(source.watches):  # A source that gathers entries looks at them all.
        if isinstance(watch, Trigger) and not isinstance(watch, Each):
            regions += watch._kinds

    def ask(turn) -> None:
        entries = [entry for kind in regions for entry in turn.peek().all(kind)]
        prompts.append(project(entries, new=turn.new, tokens=10**9, count=count).tokens)

    if not callable(source):
        twin = copy(source)
        twin.act = wraps(source.act)(lambda percept, turn: ask(turn) or source.act(percept, turn))
        return twin

    def act(*facts, turn):
        ask(turn)
        takes_turn = len(signature(source).parameters) > len(facts)
        return source(*facts, turn) if takes_turn else source(*facts)

    act.__annotations__ = {"return": signature(source).return_annotation}
    options = {name: getattr(source, name) for name in Options.__optional_keys__}
    return on(*source.watches, **options)(act)


def result_of(view: View) -> dict:
    return {
        "findings": view.count(Finding),
        "verdicts": {one.about: one.verdict or sorted(one.rivals) for one in outcomes(view)},
    }


async def run(board: Board, count: Count, control: Rounds) -> dict:
    prompts: list[int] = []
    team = [one if one.name in PARSERS else metered(one, count, prompts) for one in TEAM]
    result = await board.run(*team, control=control)
    if not result.finished and result.reason != "needs_human":
        raise RuntimeError(f"The run did not finish: {result}")
    return {"calls": len(prompts), "tokens": sum(prompts), **result_of(board.view())}


async def from_scratch(count: Count, control: Rounds) -> dict:
    async with Board() as board:
        await post_inputs(board, ["logs"])
        return await run(board, count, control)


@contextmanager
def without_line(path: Path, number: int) -> Iterator[None]:
    lines = path.read_bytes().splitlines(keepends=True)
    path.write_bytes(b"".join(lines[: number - 1] + lines[number:]))
    yield
    path.write_bytes(b"".join(lines))


async def correction(count: Count, value: str) -> dict:
    """Retract an indicator, and compare that with a new case whose threat list lacks it."""
    async with Board() as board:
        await post_inputs(board, ["logs"])
        await run(board, count, BASELINE)
        (indicator,) = board.view().find(Indicator, value=value)
        await board.retract(indicator.id, "a false positive")
        corrected = await run(board, count, BASELINE)
    origin = indicator.value.origin
    with without_line(Path(origin.path), origin.record):
        again = await from_scratch(count, BASELINE)
    if any(corrected[part] != again[part] for part in ("findings", "verdicts")):
        raise RuntimeError(f"The correction gave {corrected}, and a new case {again}.")
    return {"corrected": corrected, "again": again}


async def measure(count: Count) -> dict:
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        shutil.copytree(files("moot.apps.intrusion") / "example" / "logs", "logs")
        async with Board() as board:
            await post_inputs(board, ["logs"])
            report = {"baseline": await run(board, count, BASELINE)}
            values = sorted(entry.value.value for entry in board.view().all(Indicator))
        report["write gate"] = await from_scratch(count, GATED)
        for value in values:
            both = await correction(count, value)
            report[f"retract {value}"] = both["corrected"]
            report[f"again without {value}"] = both["again"]
    return report


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--json", action="store_true")
    parser.add_argument("--tokenizer", metavar="FILE", help=f"by default that of {TOKENIZER}")
    options = parser.parse_args()
    path = options.tokenizer
    tokenizer = Tokenizer.from_file(path) if path else Tokenizer.from_pretrained(TOKENIZER)
    compiled = tokenizer.compile()
    report = asyncio.run(measure(lambda text: len(compiled.encode(text).ids)))
    if options.json:
        print(json.dumps(report, indent=1))
        return
    print("| Run | Calls | Prompt tokens | Findings | Verdicts |\n|---|--:|--:|--:|---|")
    for name, row in report.items():
        figures = f"{row['calls']} | {row['tokens']:,} | {row['findings']}"
        print(f"| {name} | {figures} | {row['verdicts']} |")


if __name__ == "__main__":
    main()
