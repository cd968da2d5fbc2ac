"""`moot why`."""

from collections import deque
from typing import Annotated, Any

import typer
from rich.text import Text
from rich.tree import Tree

from moot import Board, Conclusion, Hypothesis, Outcome, Ruling, View, hypotheses, outcome
from moot._wire.entries import of_entry, of_outcome, shallow
from moot._wire.names import label
from moot._wire.why import Ground, Step, trace
from moot.cli import _options as options
from moot.cli._boards import Place, entry_id
from moot.cli._shared import BoardName, BoardUrl, Format, FormatOption, print_json
from moot.cli._text import (
    AUTHOR,
    FAINT,
    TYPE,
    WARNING,
    Page,
    Part,
    clip,
    count,
    entries,
    gist,
    spell,
    status_mark,
    text,
    write_entry,
    write_outcome,
)
from moot.types import Assessment, Decision, Lookup, Status, Why

_BRANCHES, _LINES = 10, 200
_DEEPEST = 15
_LINKS = {"because": "", "supports": "(support) ", "read": "(read) "}
_FALLEN = (Status.REJECTED, Status.UNSUPPORTED, Status.OUTDATED)


def register(app: typer.Typer) -> None:
    app.command()(why)


def why(
    id: options.EntryId,
    board: BoardUrl,
    name: BoardName = "default",
    whole: Annotated[bool, typer.Option("--all", help="Shorten nothing in a large tree.")] = False,
    format: FormatOption = Format.TEXT,
) -> None:
    """Show what an entry rests on, down to the input, with its rivals and rulings."""

    async def job(opened: Board) -> tuple[Why, View]:
        return await opened.why(await entry_id(opened, id)), opened.view()

    root, view = Place(board, name).visit(job)
    steps = trace(root)
    disputes, rivals = _disputes([step.why for step in steps], view)
    if format is Format.JSON:
        found = list(map(_of_step, steps))
        others = [shallow(one) | {"entry": of_entry(one.entry)} for one in rivals]
        judged = {"outcomes": list(map(of_outcome, disputes)), "hypotheses": others}
        print_json(found[0] | {"tree": found[1:]} | judged)
        return
    page = Page()
    if root.entry:
        write_entry(page, root.entry, root.reason)
    if steps[0].grounds or root.reads:
        page.heading("Rests on")
        _write_tree(page, steps, whole)
    else:
        page.say()
        page.say(("It rests on no other entry.", FAINT))
    _write_disputes(page, disputes, rivals)


def _of_step(step: Step) -> dict[str, Any]:
    node = step.why
    return (of_entry(node.entry) if node.entry else {"id": node.id}) | {
        "depth": step.depth,
        "status": node.status,
        "reason": node.reason,
        "grounds": [ground.id for ground in step.grounds],
        "justifications": node.justifications,
        "reads": node.reads,
    }


def _disputes(nodes: list[Why], view: View) -> tuple[list[Outcome], list[Assessment]]:
    """Find where each subject and each phenomenon in the tree stands now."""
    values = [entry.value for node in nodes if (entry := node.entry)]
    subjects = (one.about for one in values if isinstance(one, Conclusion | Ruling | Decision))
    phenomena = {one.phenomenon for one in values if isinstance(one, Hypothesis)}
    return (
        [outcome(view, about) for about in dict.fromkeys(subjects)],
        [one for phenomenon in sorted(phenomena) for one in hypotheses(view, phenomenon)],
    )


def _write_tree(page: Page, steps: list[Step], whole: bool) -> None:
    """Draw the grounds. A chain that is too deep to indent continues in a tree of its own."""
    by_id = {step.why.id: step for step in steps}
    roots, seen, lines = deque(steps[:1]), {steps[0].why.id}, 0
    while roots:
        root = roots.popleft()
        tree = Tree(text((root.why.id, FAINT)), guide_style=FAINT)
        stack = _branches(tree, root, by_id, whole, 1)
        while stack and (whole or lines < _LINES):
            parent, link, depth = stack.pop()
            lines += 1
            if isinstance(link, Text):
                parent.add(link)
                continue
            step = by_id[link.id]
            branch = parent.add(_line(step.why, link, repeat=link.id in seen))
            if link.id not in seen and depth < _DEEPEST:
                stack += _branches(branch, step, by_id, whole, depth + 1)
            elif link.id not in seen and (step.grounds or step.why.reads):
                branch.add(text(("(continued below)", FAINT)))
                roots.append(step)
            seen.add(link.id)
        page.draw(tree)
        if not whole and lines >= _LINES and (stack or roots):
            page.say(("… and more, which --all shows", FAINT))
            return


def _branches(
    parent: Tree, step: Step, by_id: dict[str, Step], whole: bool, depth: int
) -> list[tuple[Tree, Ground | Text, int]]:
    """Return the rows to draw under a step, last first. Of many, the fallen ones are kept."""
    ranked = sorted(step.grounds, key=lambda link: by_id[link.id].why.status not in _FALLEN)
    kept = set(ranked if whole else ranked[:_BRANCHES])
    rows: list[Ground | Text] = [link for link in step.grounds if link in kept]
    if hidden := len(ranked) - len(kept):
        rows.append(text((f"… and {hidden:,} more, which --all shows", FAINT)))
    reads = sorted(step.why.reads, key=lambda read: not read.moved)
    rows += map(_read_line, reads if whole else reads[:_BRANCHES])
    if not whole and (hidden := len(reads[_BRANCHES:])):
        rows.append(text((f"… and {count(hidden, 'more read')}, which --all shows", FAINT)))
    return [(parent, row, depth) for row in reversed(rows)]


def _read_line(read: Lookup) -> Text:
    arguments = "".join(f", {name}={clip(spell(one))}" for name, one in read.arguments.items())
    given = entries(len(read.entries)) if read.entries[1:] else "".join(read.entries)
    return text(
        ("read ", FAINT),
        f"{read.call}({label(read.type)}{arguments})",
        (" gave ", FAINT),
        "nothing" if read.absent else given or "archived entries",
        (" [has changed since]" if read.moved else "", WARNING),
    )


def _line(node: Why, link: Ground, *, repeat: bool) -> Text:
    parts: list[Part] = [(f"{node.id}  ", FAINT)]
    if entry := node.entry:
        parts += [(label(entry.type), TYPE), (f" by {', '.join(entry.finders)}  ", AUTHOR)]
        parts.append(status_mark(node.status, node.reason))
        parts.append((_LINKS[link.kind], FAINT))
        parts.append(("(as above)", FAINT) if repeat else gist(entry))
    return text(*parts)


def _write_disputes(page: Page, disputes: list[Outcome], rivals: list[Assessment]) -> None:
    if disputes:
        page.heading("Verdicts now")
        for found in disputes:
            write_outcome(page, found, sides=True)
    if rivals:
        page.heading("Hypotheses now")
        page.table(
            (
                [
                    (one.entry.id, FAINT),
                    one.state,
                    f"{count(len(one.supports), 'support')}, {len(one.refutes)} against",
                    gist(one.entry),
                ]
                for one in rivals
            ),
            indent="  ",
        )
