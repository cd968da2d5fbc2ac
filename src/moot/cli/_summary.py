"""Saying how a run ended, and what to do next."""

from collections import defaultdict

from moot import Failure, Result, StopReason, View, outcomes, questions
from moot._wire.entries import of_outcome, shallow
from moot.cli._boards import Place
from moot.cli._shared import Format, print_json
from moot.cli._text import (
    AUTHOR,
    BAD,
    FAINT,
    GOOD,
    STRONG,
    WARNING,
    Page,
    count,
    entries,
    write_outcome,
)

_SHOWN = 20
_MEANINGS = {
    StopReason.QUIESCENT: "no source has anything left to do",
    StopReason.CONVERGED: "the test for ending was met",
    StopReason.STALLED: "rounds went by with nothing written",
    StopReason.NEEDS_HUMAN: "it is waiting for a human",
    StopReason.FAILED: "a source failed, and its work is parked",
    StopReason.ROUND_BUDGET_EXHAUSTED: "it reached the limit on rounds",
    StopReason.BUDGET_EXHAUSTED: "it reached a budget",
    StopReason.TIMED_OUT: "it reached the limit on time",
    StopReason.STOPPED: "it was asked to stop",
}


def report_run(result: Result | None, view: View, place: Place, format: Format) -> None:
    """Without a result, the run was cancelled."""
    found, asked = outcomes(view), questions(view)
    if format is Format.JSON:
        account = shallow(result) if result else {"reason": StopReason.STOPPED}
        more = {"outcomes": list(map(of_outcome, found)), "questions": asked}
        print_json(account | {"finished": bool(result and result.finished)} | more)
        return
    page, reason = Page(), result.reason if result else StopReason.STOPPED
    style = GOOD if result and result.finished else BAD if reason == "failed" else WARNING
    page.say((reason, f"{STRONG} {style}"), f": {_MEANINGS.get(reason, 'the run is over')}.")
    if result:
        page.say((f"{tally(result)}; {entries(result.entries)} on the board.", FAINT))
        _write_troubles(page, result)
    if found:
        page.heading("Outcomes")
        for one in found[:_SHOWN]:
            write_outcome(page, one)
        _write_rest(page, len(found))
    if direct := [question for question in asked if question.about is None]:
        page.heading("Questions")
        page.table(([(one.id, FAINT), one.text] for one in direct[:_SHOWN]), indent="  ")
        _write_rest(page, len(direct))
    if not (result and result.finished):
        page.say()
        _write_next(page, reason, place)
    elif not view.seq:
        page.say(("The board is empty. Give it facts with --input FILE, or with --seed.", FAINT))


def tally(result: Result) -> str:
    parts = [count(result.activations, "activation"), count(result.writes, "write")]
    parts.append(count(result.rounds, "round"))
    parts += [f"{times:,} refused ({why})" for why, times in result.refused.items()]
    parts += [count(result.tokens, "token")] if result.tokens else []
    parts += [f"{result.usd:.4g} USD"] if result.usd else []
    return ", ".join(parts)


def _write_rest(page: Page, total: int) -> None:
    if total > _SHOWN:
        page.say((f"  … and {total - _SHOWN:,} more", FAINT))


def _write_troubles(page: Page, result: Result) -> None:
    failed: defaultdict[str, list[Failure]] = defaultdict(list)
    for failure in result.failures:
        failed[failure.source].append(failure)
    for source, failures in failed.items():
        parked = [one for one in failures if one.parked]
        first, fate = (parked or failures)[0], f"{len(parked):,} parked"
        page.heading(f"{source} failed on {count(len(failures), 'trigger')} ({fate})")
        page.block(own_frames(first.traceback) if parked else first.error)
    for loop in result.loops:
        page.heading(f"A loop was cut off: {' -> '.join((*loop, loop[0]))}")
    if result.undone:
        page.heading("Left undone")
        for one in result.undone:
            detail = (f": {one.detail}" if one.detail else "", FAINT)
            page.say("  ", (one.source, AUTHOR), f", {one.count:,} left ({one.why})", detail)


def own_frames(trace: str) -> str:
    """Leave out the frames of the runtime that lead to the user's code, or follow it."""
    kept, hidden = [], False
    for line in trace.split("\n"):
        if not line.startswith("    "):
            path = line.replace("\\", "/")
            ours = any(part in path for part in ("/moot/_core/", "/concurrent/futures/"))
            hidden = line.startswith('  File "') and ours
        if not hidden:
            kept.append(line)
    return "\n".join(kept)


def _write_next(page: Page, reason: StopReason, place: Place) -> None:
    if not place.lasting:
        page.say(("The board was in memory. To keep and resume it, add --board case.db", FAINT))
    elif reason is StopReason.NEEDS_HUMAN:
        page.hint("Answer, and then run again", place.command("questions"))
    elif reason in (StopReason.STOPPED, StopReason.TIMED_OUT):
        page.say(("The same command carries on from here.", FAINT))
    else:
        page.hint("For causes and fixes", place.command("doctor"))
