"""What only later records tell about earlier ones."""

from collections import deque
from collections.abc import Iterable, Iterator

from .._events import Event

_HELD = 64


def with_hindsight(events: Iterable[Event]) -> Iterator[Event]:
    """A database logs a connection or a statement as it arrives, and its refusal afterwards."""
    held: deque[Event] = deque()
    for event in events:
        if event.event_module != "database" and not held:
            yield event
            continue
        if event.event_outcome == "failure" and event.event_action in ("logon", "query"):
            _withdraw(held, event)
        held.append(event)
        if len(held) > _HELD:
            yield held.popleft()
    yield from held


def _withdraw(held: deque[Event], refusal: Event) -> None:
    if (connection := _connection(refusal)) is None:
        return
    alike = (e for e in reversed(held) if e.event_action == refusal.event_action)
    earlier = next((event for event in alike if _connection(event) == connection), None)
    if earlier is None or earlier.event_outcome == "failure":
        return
    if refusal.event_action == "query" and earlier.db_query_text == refusal.db_query_text:
        earlier.event_outcome = "failure"
    elif refusal.event_action == "logon" and refusal.event_dataset == "mysql":
        earlier.event_action, earlier.event_outcome = "connection", ""


def _connection(event: Event) -> tuple[str, str, object] | None:
    number = event.fields.get("connection_id")
    if event.event_dataset == "postgresql":
        number = event.process_pid
    return (event.event_dataset, event.host_name, number) if number else None
