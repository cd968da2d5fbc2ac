"""Ids for the things that wake a source. The log records which ids each source has handled.

| Id             | Stands for                                        |
|----------------|---------------------------------------------------|
| `ID`           | An entry                                          |
| `ID+ID`        | A combination of entries in a join                |
| `-ID@POSITION` | An entry's withdrawal                             |
| `^ID@POSITION` | An entry's revival                                |
| `#N`           | A timer's tick                                    |
| `~SECONDS:ID`  | An entry that is still live so long after posting |
| `*ID`          | The group that descends from an entry             |
| `!HASH:ID`     | Another source's parked trigger                   |
"""

from collections.abc import Iterable

from moot._core.model.canonical import make_id


def joined(ids: Iterable[str]) -> str:
    return "+".join(ids)


def withdrawal(entry_id: str, position: int) -> str:
    return f"-{entry_id}@{position}"


def revival(entry_id: str, position: int) -> str:
    return f"^{entry_id}@{position}"


def tick(number: int) -> str:
    return f"#{number}"


def delayed(entry_id: str, seconds: float) -> str:
    return f"~{seconds:.6f}".rstrip("0").rstrip(".") + f":{entry_id}"


def group(entry_id: str) -> str:
    return f"*{entry_id}"


def failure(source: str, trigger: str) -> str:
    return f"!{make_id(source)[:8]}:{trigger}"


def tick_number(trigger: str) -> int | None:
    return int(trigger[1:]) if trigger[0] == "#" else None


def inner(trigger: str) -> str:
    """Return the trigger that a delay or a failure is about."""
    return trigger.partition(":")[2]


def needed(trigger: str) -> list[str]:
    """Return the entries that must be live for a trigger to hold. Its results rest on them."""
    mark = trigger[0]
    if mark in "-^#":
        return []
    if mark in "~!":
        return needed(inner(trigger))
    return trigger.removeprefix("*").split("+")


def shown(trigger: str) -> list[str]:
    """Return the entries that a trigger hands to its source."""
    if trigger[0] == "!":
        return shown(inner(trigger))
    return [trigger[1:].partition("@")[0]] if trigger[0] in "-^" else needed(trigger)
