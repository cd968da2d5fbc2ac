"""The sources that go through logs: once for what stands out, and again for others' leads.

Each wakes on the kind of record that it knows, and on the kinds of lead that those can answer.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import partial

from moot import Each, Entry, Fact, Revived, Settled, Source, Turn, on

from .._detect.allowing import AllowList
from .._detect.notes import Note, Notebook
from .._detect.pivots import FOLLOWS, Pivots
from .._detect.places import Perimeter
from .._detect.rulepack import note_correlations
from .._detect.series import Log, across, as_one
from .._detect.specialties import CLOUD, CORRELATED, DETECTORS, examine
from .._facts import Finding, Lead, Reading, Series, Settings, Unreachable
from .._findings import finding_from
from .._reopening import Gone
from .._rules import rules_of
from .._spool import parsed
from .reading import progress


def notebooks(settings: Settings) -> Callable[[], Notebook]:
    perimeter, allowed = Perimeter(settings.inside), AllowList(settings.allow)
    return partial(Notebook, settings.thresholds, perimeter, allowed)


class _Files:
    """The records of one kind in a file, or in a series of files."""

    def __init__(self, entry: Entry[Fact], kind: str, turn: Turn[None]) -> None:
        self._id, self._kind, self._turn = entry.id, kind, turn
        parts = entry.value.readings if isinstance(entry.value, Series) else [entry.id]
        found = (part.value for id in parts if (part := turn.peek().entry(id)))
        self._readings = [each for each in found if isinstance(each, Reading)]
        self.settings = self._readings[0].settings
        self._notebook = notebooks(self.settings)

    def logs(self, verb: str) -> list[Log]:
        logs: list[Log] = []
        for reading in self._readings:
            file = reading.file
            try:
                events = parsed(file, self.settings, progress(self._turn, "reading", file)).events
            except Gone:
                self._turn.post(Unreachable(path=file.path), because=(self._id,))
            else:
                logs.append(partial(events, self._kind, progress(self._turn, verb, file)))
        return logs

    def post(self, notes: Iterable[Note], *further_grounds: str) -> None:
        blank = self._notebook()
        for note in notes:
            finding = finding_from(note, blank, self._kind)
            self._turn.post(finding, because=(*further_grounds, self._id))

    def examine(self) -> None:
        events = as_one(self.logs("examining"))
        self.post(examine(self._kind, events, self._notebook(), rules_of(self.settings)))

    def count_across(self) -> None:
        settings = self.settings
        perimeter, allowed = Perimeter(settings.inside), AllowList(settings.allow)
        logs = self.logs("counting in")
        self.post(across(self._kind, logs, settings.thresholds, perimeter, allowed))

    def follow(self, leads: Sequence[Entry[Lead]]) -> None:
        if not leads:
            return
        pivots = Pivots(self._kind, (lead.value for lead in leads), self._notebook)
        for event in as_one(self.logs("following leads in")):
            pivots.see(event)
        for position, notes in pivots.notes():
            self.post(notes, leads[position].id)


def _specialist(kind: str) -> Source:
    """It is named after the kind of record that it knows."""

    def can_use(lead: Lead) -> bool:
        return lead.kind in FOLLOWS[kind]

    def is_news(lead: Lead) -> bool:
        return can_use(lead) and lead.edition > 1

    def is_unit(part: Fact) -> bool:
        """Whether it is what the specialist goes through at one time."""
        if kind == CLOUD:
            return isinstance(part, Series) and part.specialist == kind
        return isinstance(part, Reading) and kind in part.shares

    @on(
        Each(Reading, where=is_unit),
        Each(Series, where=lambda series: series.specialist == kind),
        Settled(Lead, where=is_news),
        # For the files that came while it was withdrawn. To read the leads instead would have every
        # file examined again for each new one.
        Revived(Lead, where=can_use),
        name=kind,
        writes=(Finding, Unreachable),
        wakes_self=True,  # A finding of its own can bring back a lead that had been withdrawn.
        timeout=None,
    )
    def specialist(_: object, turn: Turn[None]) -> None:
        # Each finding names its own lead and file as its grounds, and depends on no others.
        board, new = turn.peek(), turn.new[0]
        leads = [entry for entry in board.all(Lead) if can_use(entry.value)]
        if isinstance(new.value, Lead):
            fresh = {entry.id for entry in turn.new}
            parts: list[Entry[Fact]] = [*board.all(Reading), *board.all(Series)]
            for entry in (part for part in parts if is_unit(part.value)):
                _Files(entry, kind, turn).follow([lead for lead in leads if lead.id in fresh])
        elif is_unit(new.value):
            files = _Files(new, kind, turn)
            files.examine()
            files.follow(leads)
        else:
            _Files(new, kind, turn).count_across()

    return specialist


SPECIALISTS = tuple(map(_specialist, DETECTORS))


@on(
    Series,
    where=lambda series: series.specialist == CORRELATED,
    name="sigma-correlations",
    reads=Reading,
    writes=(Finding, Unreachable),
    timeout=None,
)
def sigma_correlations(_: Series, turn: Turn[None]) -> None:
    """Apply a rule pack's correlations, over all the files and all kinds of record together."""
    files = _Files(turn.new[0], CORRELATED, turn)
    if rules := rules_of(files.settings):
        notebook = notebooks(files.settings)()
        note_correlations(rules, partial(as_one, files.logs("correlating")), notebook)
        files.post(notebook.notes)
