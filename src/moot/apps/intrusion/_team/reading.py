"""The sources that say what the files hold, so that whoever knows such records wakes."""

from collections import defaultdict
from pathlib import PurePath

from moot import Settled, Turn, on

from .._detect.series import COUNTERS
from .._detect.specialties import CLOUD, CORRELATED
from .._facts import InputFile, Reading, Series, Settings
from .._screening import Account
from .._spool import Told, indicators, parsed


def progress(turn: Turn[None], verb: str, file: InputFile) -> Told:
    name = PurePath(file.path).name

    def tell(count: int) -> None:
        if count >= 1000:  # A small file is over before anyone could read of it.
            turn.emit(f"{verb} {name}: {count:,} records")

    return tell


@on(
    InputFile,
    where=lambda file: file.kind != "unusable",
    requires=Settings,
    writes=Reading,
    timeout=None,
)
def reader(file: InputFile, turn: Turn[None]) -> None:
    """Count a file's records by their kind, and those that nobody understands."""
    (held,) = turn.all(Settings)
    settings, shares = held.value, {}
    if file.kind == "indicators":
        account = Account(indicators(file, settings)[1])
    else:
        events = parsed(file, settings, progress(turn, "reading", file))
        account, shares = events.account, events.shares
    reading = Reading(
        file=file,
        settings=settings,
        records=account.tally.records,
        skipped=account.tally.skipped,
        unexamined=account.unexamined.total(),
        excluded=account.excluded,
        causes=account.tally.causes,
        examples=account.tally.examples,
        assumptions=tuple(account.assumptions()),
        shares=shares,
    )
    turn.post(reading, because=(turn.new[0].id, held.id))


@on(Settled(Reading), writes=Series)
def collator(_: object, turn: Turn[None]) -> None:
    """Put together the files that may be parts of one log.

    A cloud's log comes in files of a few minutes each, so it is only ever examined as a series.
    """
    parts = defaultdict(list)
    for entry in sorted(turn.all(Reading), key=lambda entry: entry.value.file.location):
        for kind in sorted(entry.value.shares.keys() & {*COUNTERS, CLOUD, CORRELATED}):
            format = "any" if kind == CORRELATED else entry.value.file.format
            parts[format, kind].append(entry.id)
    for (format, kind), ids in parts.items():
        if len(ids) > 1 or kind not in COUNTERS:
            turn.post(Series(format=format, specialist=kind, readings=tuple(ids)), because=ids)
