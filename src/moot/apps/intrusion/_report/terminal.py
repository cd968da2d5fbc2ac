"""The report for a terminal. Whatever came from a log is shown as text, never as markup."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, islice

from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.panel import Panel
from rich.table import Table
from rich.text import Text

from moot._terminal import printable

from . import words
from .words import Report, counted

Parts = Iterator[RenderableType]

_COLOURS = {"critical": "bold red", "high": "red", "medium": "yellow"}
_STATES = {"supported": "green", "contested": "yellow", "refuted": "red"}
_MOST_STEPS = 40
_MOST_LISTED = 8
_MOST_INPUTS = 20
_SEE_PAGE = "--format html has all."


def render(report: Report, board: str | None) -> RenderableType:
    """`board` is the option that names the case's board, if it outlives this run."""
    return Group(*_Layout(report, board).parts())


def _text(text: object, style: str = "") -> Text:
    return Text(printable(text), style)


def _rows(rows: Iterable[tuple[RenderableType, RenderableType]]) -> Parts:
    """Set a narrow column beside one that wraps, if there is any row."""
    table = Table.grid(padding=(0, 2))
    table.add_column(no_wrap=True)
    table.add_column(overflow="fold")
    for row in rows:
        table.add_row(*row)
    if table.rows:
        yield table


class _Layout:
    def __init__(self, report: Report, board: str | None) -> None:
        self._report, self._board = report, board
        self._evidence = {item["id"]: item for item in report["evidence"]}
        self._paths = words.short_paths(report)

    def parts(self) -> Parts:
        """The verdict comes last, where a terminal leaves it in view."""
        sections = {
            "Inputs": self._inputs,
            "Attack chain (UTC)": self._chain,
            "Unrelated activity": self._others,
            "Hypotheses": self._hypotheses,
            "The case for each verdict": self._rivals,
            "Narrative, by a language model": self._narrative,
            "What to do": self._advice,
        }
        for title, section in sections.items():
            if body := list(section()):
                yield Text(title, "bold")
                yield Padding(Group(*body), (0, 0, 1, 2), expand=False)
        yield self._summary()
        yield from self._commands()

    def _summary(self) -> Panel:
        report = self._report
        lines = [_text(report["headline"], "bold"), _text(words.standing(report))]
        if impact := words.impact_words(report):
            lines.append(Text.assemble(("Impact: ", "bold"), printable(impact)))
        if elsewhere := words.elsewhere(report):
            lines.append(Text(elsewhere))
        if gap := words.gap(report):
            lines.append(Text(gap, "yellow"))
        if scope := words.scope(report):
            lines.append(_text(scope))
        for failure in report["failures"][:_MOST_LISTED]:
            lines.append(_text(f"{failure['source']} failed: {failure['error']}", "red"))
        lines.append(Text(words.coverage(report), "dim"))
        if reason := report["stop_reason"]:
            lines.append(Text(f"The run stopped because {words.stop_words(reason)}.", "dim"))
        grave = words.has_verdict(report) or report["impact"]["needs_human"] or report["failures"]
        colour = "red" if grave else "green" if report["headline"] == words.ALL_CLEAR else "yellow"
        title = "Synthetic example" if report["synthetic"] else None
        body = Group(*lines)
        return Panel(body, title=title, title_align="left", border_style=colour, expand=False)

    def _weight(self, step: Report) -> float:
        return float(self._evidence[step["evidence"][0]]["weight"])

    def _chain(self) -> Parts:
        steps = self._report["chain"]
        if len(steps) > _MOST_STEPS:
            yield Text(f"The gravest {_MOST_STEPS} of {len(steps):,} steps. {_SEE_PAGE}")
            ranked = sorted(enumerate(steps), key=lambda pair: -self._weight(pair[1]))
            steps = [step for _, step in sorted(ranked[:_MOST_STEPS])]
        for day, of_day in groupby(steps, lambda step: words.clock(step["at"])[0]):
            yield Text(day, "dim")
            yield from _rows((words.clock(step["at"])[1], self._step(step)) for step in of_day)

    def _step(self, step: Report, *notes: str) -> Group:
        items = [self._evidence[id] for id in step["evidence"]]
        first, records = items[0], sum(item["count"] for item in items)
        path = first["origin"]["path"]
        parts = [f"{self._paths.get(path, path)}:{first['origin']['record']}", first["level"]]
        parts += [counted(records, "record")] if records > 1 else []
        parts += [
            *words.tags(first),
            f"by {first['found_by']}",
            *notes,
            *([first["id"]] if self._board else []),
        ]
        parts += [f"Sigma: {rule['title']} ({rule['author']})" for rule in first["rules"][:2]]
        stage = _text(step["stage"].replace("-", " "), _COLOURS[first["level"]])
        heading = Text.assemble(stage, " · ", _text(first["title"], "bold"))
        details = [_text(said)] if (said := words.particulars(first)) else []
        return Group(heading, *details, _text(" · ".join(parts), "dim"))

    def _others(self) -> Parts:
        alike: dict[frozenset[str], list[Sequence[Report]]] = {}
        for steps in self._report["unrelated"]:
            kinds = frozenset(self._evidence[step["evidence"][0]]["kind"] for step in steps)
            alike.setdefault(kinds, []).append(steps)
        rows = []
        for steps, *more in list(alike.values())[:_MOST_LISTED]:
            step = max(steps, key=self._weight)
            notes = [counted(len(steps) - 1, "further step")] if len(steps) > 1 else []
            notes += [f"{len(more):,} more like it"] if more else []
            rows.append(("\n".join(words.clock(step["at"])), self._step(step, *notes)))
        yield from _rows(rows)
        if len(alike) > _MOST_LISTED:
            yield Text(f"{len(alike) - _MOST_LISTED:,} more kinds. {_SEE_PAGE}")

    def _hypotheses(self) -> Parts:
        rows = []
        for each in self._report["hypotheses"]:
            tally = f"  {len(each['supports'])} for, {len(each['refutes'])} against"
            claim = Text.assemble(_text(f"{each['phenomenon']}: {each['claim']}"), (tally, "dim"))
            against = (_text(self._evidence[id]["title"], "dim") for id in each["refutes"])
            rows.append(
                (Text(each["state"], _STATES.get(each["state"], "")), Group(claim, *against))
            )
        yield from _rows(rows)

    def _rivals(self) -> Parts:
        for rival in (*self._report["rivals"], *self._report["impact"]["rivals"]):
            note = f"  {rival['confidence']}" + (", overruled" if rival["overruled"] else "")
            yield Text.assemble(_text(rival["verdict"], "bold"), (note, "dim"))
            yield from _rows(
                ("  +", _text(self._evidence[id]["title"])) for id in rival["supports"]
            )

    def _narrative(self) -> Parts:
        if error := self._report["narrative_error"]:
            yield _text(f"None was written: {error}", "yellow")
        for part in self._report["narrative"]:
            origins = (self._evidence[id]["origin"] for id in part["evidence"])
            cited = ", ".join(f"{self._paths.get(o['path'])}:{o['record']}" for o in origins)
            yield Text.assemble(_text(part["text"]), " ", _text(f"[{cited}]", "dim"))

    def _advice(self) -> Parts:
        steps = (step for advice in self._report["advice"] for step in advice["steps"])
        yield from _rows((f"{number}.", _text(step)) for number, step in enumerate(steps, 1))

    def _commands(self) -> Parts:
        """These are never wrapped, so that they can be copied."""
        report, board, lines = self._report, self._board, []
        if report["needs_human"] or report["impact"]["needs_human"]:
            lines.append(
                f"To decide: moot questions {board}"
                if board
                else "To keep the case and decide it later, add: --board case.db"
            )
        for indicator in report["indicators"][:3] if board else ():
            lines.append(f"If {indicator['value']} is harmless:")
            lines.append(f'  moot retract {indicator["id"]} {board} --reason "false positive"')
        for line in lines:
            yield Text(printable(line), no_wrap=True, overflow="ignore")

    def _inputs(self) -> Parts:
        inputs = self._report["inputs"]
        read = [each for each in inputs if each["kind"] != "unusable"]
        shown = sorted(read, key=lambda each: -each["records"])[:_MOST_INPUTS]
        rows = []
        for each in (each for each in read if each in shown):
            name = Text.assemble(
                _text(self._paths[each["path"]]), "  ", _text(each["format"], "dim")
            )
            rows.append((Text(f"{each['records']:,}", justify="right"), name))
        yield from _rows(rows)
        if len(read) > len(shown):
            yield Text(f"and {counted(len(read) - len(shown), 'smaller file')}. {_SEE_PAGE}")
        said: dict[str, list[str]] = {}
        for each in inputs:
            for remark in words.remarks(each):
                said.setdefault(remark, []).append(self._paths[each["path"]])
        for remark, names in islice(said.items(), _MOST_INPUTS):
            more = f" and {len(names) - _MOST_LISTED:,} more" * (len(names) > _MOST_LISTED)
            line = _text(f"{', '.join(names[:_MOST_LISTED])}{more}: {remark}")
            yield Text.assemble(("! ", "yellow"), line)
        if len(said) > _MOST_INPUTS:
            yield Text(f"and {counted(len(said) - _MOST_INPUTS, 'further remark')}. {_SEE_PAGE}")
        if rules := self._report["rules"]:
            unusable = len(rules["unusable"])
            why = f"; {unusable:,} could not be used (--format html says why)" if unusable else ""
            yield Text(f"{counted(rules['used'], 'Sigma rule')} applied{why}.", "dim")
