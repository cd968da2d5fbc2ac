"""The source that holds logs against threat lists."""

from collections.abc import Sequence

from moot import Entry, Settled, Turn, on

from .. import _events
from .._detect.indicators import Watchlist
from .._facts import Finding, Indicator, Origin, Reading, Unreachable
from .._findings import finding_from
from .._reopening import Gone
from .._spool import every_record, indicators
from .reading import progress
from .specialists import notebooks

_NAME = "threat-intel"
Readings = Sequence[Entry[Reading]]


@on(Settled(Reading), name=_NAME, writes=(Indicator, Finding, Unreachable), timeout=None)
def threat_intel(_: list[Reading], turn: Turn[None]) -> None:
    """Only an indicator that the logs mention goes on the board, so a list can be long."""
    new = {entry.id for entry in turn.new}
    readings = sorted(turn.all(Reading), key=lambda entry: entry.value.file.location)
    lists = [entry for entry in readings if entry.value.file.kind == "indicators"]
    logs = [entry for entry in readings if entry.value.file.kind == "events"]
    _match(turn, lists, [log for log in logs if log.id in new])
    _match(
        turn, [one for one in lists if one.id in new], [log for log in logs if log.id not in new]
    )


def _match(turn: Turn[None], lists: Readings, logs: Readings) -> None:
    listed = _listed(turn, lists) if logs else {}
    watchlist = Watchlist(listed)
    for log in logs if listed else ():
        file, settings = log.value.file, log.value.settings
        try:
            events = every_record(file, settings, progress(turn, "checking", file))
        except Gone:
            turn.post(Unreachable(path=file.path), because=(log.id,))
            continue
        for found, notebook in watchlist.notes(events, notebooks(settings)).items():
            origin = Origin(path=found.path, record=found.record)
            indicator = Indicator(
                kind=found.kind, value=found.value, description=found.description, origin=origin
            )
            grounds = (turn.post(indicator, because=(listed[found], log.id)), log.id)
            for note in notebook.notes:
                turn.post(finding_from(note, notebook, _NAME), because=grounds)


def _listed(turn: Turn[None], lists: Readings) -> dict[_events.Indicator, str]:
    """Give each indicator with the id of its list."""
    listed: dict[_events.Indicator, str] = {}
    for entry in lists:
        try:
            found, _ = indicators(entry.value.file, entry.value.settings)
        except Gone:
            turn.post(Unreachable(path=entry.value.file.path), because=(entry.id,))
            continue
        listed |= dict.fromkeys(found, entry.id)
    return listed
