"""Programs that log through Windows, and are read by the details described for their own logs."""

from collections.abc import Iterable, Iterator
from functools import lru_cache, partial

from ..._events import Event
from .._builder import Builder
from .._formats import EVENT_NAMES
from .._reading import Reading


def with_details(events: Iterable[Event], reading: Reading) -> Iterator[Event]:
    builder, dataset_of = Builder(reading), lru_cache(1024)(partial(_dataset, reading))
    for event in events:
        is_windows = event.event_module == "windows"
        if is_windows and (dataset := dataset_of(event.event_provider, event.event_dataset)):
            text = event.fields.get("payload") or event.fields.get("Data") or event.message
            values = {"message": text.removeprefix("sshd: ")}
            reading.formats.add_details(dataset, values, event.fields)
            learnt = builder.event(values, event.fields)
            for name in EVENT_NAMES - {"event_module"}:
                if (value := getattr(learnt, name)) and not getattr(event, name):
                    setattr(event, name, value)
        yield event


def _dataset(reading: Reading, provider: str, channel: str) -> str:
    if provider == "OpenSSH":
        return "syslog"
    if provider.startswith("MSSQL"):
        return "mssql"
    return channel if channel in reading.formats.details else ""
