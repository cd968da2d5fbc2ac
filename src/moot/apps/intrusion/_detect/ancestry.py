"""The process tree, as far as a log has shown it."""

import re
from typing import NamedTuple

from .._events import Event
from .counting import Recent
from .places import program

_ANCESTORS = 6
_INTERPRETER = re.compile(
    r"cmd|powershell|pwsh|[wc]script|mshta|rundll32|regsvr32|msbuild|installutil|regasm|wmic"
    r"|(ba|da|z)?sh|python[\d.]*|perl|ruby|nc|ncat|socat"
)
_INSTALLED = re.compile(
    r"(?:[a-z]:|\\device\\\w+)\\(?:program files|windowsazure\\|packages\\|programdata\\microsoft\\"
    r"|windows\\(?!temp\\|tasks\\)|users\\[^\\]+\\appdata\\local\\(?:programs|microsoft|google)\\)"
    r"|/(?:usr|s?bin|lib|opt|snap)/|[^\\/]*$"
)


class Process(NamedTuple):
    name: str
    pid: int | None
    image: str


class Ancestry:
    """Reads process starts in order."""

    def __init__(self) -> None:
        self._lines: Recent[tuple[str, int | None], tuple[Process, ...]] = Recent()

    def start(self, event: Event) -> tuple[Process, ...]:
        """Remember a new process, and give its ancestors, the parent last."""
        above = self._above(event)
        if event.process_pid is not None:
            line = (*above, _acting(event))[-_ANCESTORS:]
            self._lines.put((event.host_name, event.process_pid), line)
        return above

    def saw_parent(self, event: Event) -> bool:
        line = self._lines.get((event.host_name, event.process_parent_pid))
        return bool(line and line[-1].name == program(event.process_parent_executable))

    def _above(self, event: Event) -> tuple[Process, ...]:
        pid, image = event.process_parent_pid, event.process_parent_executable
        above = self._lines.get((event.host_name, pid)) or ()
        if image and (not above or above[-1].name != program(image)):
            return (Process(program(image), pid, image),)
        return above

    def suspects(self, event: Event) -> dict[str, bool]:
        """Name the processes that could be the implant behind what an event shows.

        They are the one that acted and its ancestors, up to the first installed program that is no
        interpreter. Each comes with whether it is surely hostile, as a shell above it is not.
        """
        acting = _acting(event)
        line = self._lines.get((event.host_name, acting.pid)) or ()
        if not line or line[-1].name != acting.name:
            line = (*self._above(event), acting)
        found = {}
        for process in reversed(line):
            dropped = not _INSTALLED.match(process.image.lower())
            if dropped or _INTERPRETER.fullmatch(process.name):
                found[f"{process.pid} {process.name}"] = dropped or process is line[-1]
            elif process is not line[-1]:
                break
        return {name: sure for name, sure in found.items() if not name.startswith("None ")}


def _acting(event: Event) -> Process:
    return Process(program(event.process_executable), event.process_pid, event.process_executable)
