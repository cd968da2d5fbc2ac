"""Saying what a correction did, or would do."""

from moot import Entry, Fact
from moot._wire.entries import of_entry, of_outcome
from moot._wire.impact import work_by_source
from moot.cli._shared import Format, print_json
from moot.cli._text import (
    AUTHOR,
    FAINT,
    STRONG,
    WARNING,
    Page,
    Part,
    count,
    entries,
    entry_row,
    write_outcome,
)
from moot.types import Impact, Status

_GROUPS = {
    Status.REJECTED: "withdrawn",
    Status.UNSUPPORTED: "withdrawn",
    Status.OUTDATED: "outdated",
}
_TITLES = {
    "withdrawn": ("Would withdraw {}", "Withdrew {}"),
    "outdated": ("Would make {} outdated", "Made {} outdated"),
    "revived": ("Would bring back {}", "Brought back {}"),
}


def report_impact(
    impact: Impact, dry_run: bool, format: Format, nothing: str, parked: int = 0
) -> None:
    """`nothing` says why it may have had no effect. `parked` triggers get new attempts."""
    groups: dict[str, list[Entry[Fact]]] = {name: [] for name in _TITLES}
    for entry in impact:
        groups[_GROUPS.get(entry.status, "revived")].append(entry)
    if format is Format.JSON:
        print_json(
            {
                "dry_run": dry_run,
                **{name: list(map(of_entry, some)) for name, some in groups.items()},
                "outcomes": [of_outcome(one.after) for one in impact.verdicts],
                "answers": [entry.id for entry in impact.answers],
                "decisions": [entry.id for entry in impact.decisions],
                "redone": impact.redone,
                "retried": parked,
                "tokens": impact.tokens,
                "usd": impact.usd,
            }
        )
        return
    page = Page()
    if not (impact or impact.redone or impact.verdicts or parked):
        page.say(f"Nothing {'would change' if dry_run else 'changed'}: {nothing}.")
        return
    for name, some in groups.items():
        if some:
            page.say((_TITLES[name][not dry_run].format(entries(len(some))), STRONG))
            page.table(map(entry_row, some), indent="  ")
    people = {"answer": len(impact.answers), "decision": len(impact.decisions)}
    if said := [count(number, word) for word, number in people.items() if number]:
        page.say((f"That includes what people said: {' and '.join(said)}.", WARNING))
    if impact.verdicts:
        page.heading(f"Outcomes that {'would change' if dry_run else 'changed'}")
        for one in impact.verdicts:
            write_outcome(page, one.after)
            page.say((f"    was {one.before.verdict or 'undecided'} ({one.before.reason})", FAINT))
    if impact.redone:
        _write_work(page, impact)
    if parked:
        page.say(f"{count(parked, 'parked trigger')} {'would' if dry_run else 'will'} be retried.")
    if dry_run:
        page.say(("This was a dry run, and nothing was changed.", FAINT))
    elif impact.redone:
        page.say(("A worker, or the next run, does the work.", FAINT))


def _write_work(page: Page, impact: Impact) -> None:
    page.heading("Activations to do again")
    paid = bool(impact.tokens or impact.usd)
    titles = ["source", "certain", "possible", "tokens" * paid, "USD" * paid]
    rows: list[list[Part]] = [[(title, FAINT) for title in titles]]
    rows += (
        [
            (one.source, AUTHOR),
            f"{one.certain:,}",
            f"{one.possible:,}",
            f"{one.tokens:,}" * paid,
            f"{one.usd:.4f}" * paid,
        ]
        for one in work_by_source(impact)
    )
    page.table(rows, indent="  ", right=" rrrr")
    if paid:
        page.say(f"Last time they used {count(impact.tokens, 'token')} and {impact.usd:.4g} USD.")
