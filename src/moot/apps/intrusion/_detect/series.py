"""What shows only over several files of one kind, such as a log that is rotated every hour."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from .._events import Event
from .._thresholds import Thresholds
from .allowing import AllowList
from .counting import Recent, seconds_of
from .logons import GUESSING, SPRAYING, Guessing
from .network import BEACON, DNS_BEACON, TUNNEL, Channels
from .notes import UNDATED, Detection, Note, Notebook
from .places import Perimeter
from .specialties import LOGONS, TRAFFIC, Detector
from .spread import NEW_ADDRESS, SPREAD, SPREAD_SUCCEEDED, SpreadGuessing
from .strangers import summed_up

Log = Callable[[], Iterator[Event]]

COUNTERS: dict[str, tuple[Callable[[Notebook], Detector], ...]] = {
    LOGONS: (Guessing, SpreadGuessing),
    TRAFFIC: (Channels,),
}
_SLOW = (GUESSING, SPRAYING, SPREAD, SPREAD_SUCCEEDED, NEW_ADDRESS, BEACON, DNS_BEACON, TUNNEL)


class _Sieve(Notebook):
    """Remembers what each file shows alone, and afterwards writes down only what is new."""

    def __init__(self, thresholds: Thresholds, perimeter: Perimeter, allowed: AllowList) -> None:
        super().__init__(thresholds, perimeter, allowed)
        self.learning = True
        self._known: set[tuple[str, ...]] = set()

    def note(
        self, detection: Detection, event: Event, detail: str, count: int = 1, /, **names: str
    ) -> Note:
        client = names.get("source", event.source_ip) or event.host_name
        key = (detection.kind, client, names.get("domain") or names.get("target", ""))
        if self.learning:
            self._known.add(key)
        if key in self._known or detection not in _SLOW:
            return Note(detection, detail, UNDATED, UNDATED)
        return super().note(detection, event, detail, count, **names)


def across(
    kind: str, logs: Sequence[Log], thresholds: Thresholds, perimeter: Perimeter, allowed: AllowList
) -> list[Note]:
    """Count over the logs as if they were one, and give what none of them shows alone."""
    sieve = _Sieve(thresholds, perimeter, allowed)
    for log in logs:
        _count(kind, sieve, log())
    sieve.learning = False
    _count(kind, sieve, as_one(logs))
    return summed_up(sieve)


def _count(kind: str, notebook: Notebook, events: Iterable[Event]) -> None:
    detectors = [make(notebook) for make in COUNTERS[kind]]
    for event in events:
        for detector in detectors:
            detector.see(event)
    for detector in detectors:
        detector.close()


def as_one(logs: Sequence[Log]) -> Iterator[Event]:
    """Stream the logs, the oldest first, less the records that an earlier one also holds."""
    if len(logs) == 1:
        return logs[0]()
    return _without_overlap(sorted(logs, key=lambda log: next(map(seconds_of, log()), 0.0)))


def _without_overlap(logs: Iterable[Log]) -> Iterator[Event]:
    first_in: Recent[int, str] = Recent()
    for log in logs:
        for event in log():
            record = hash(event.raw)
            if (first_in.get(record) or first_in.put(record, event.path)) == event.path:
                yield event
