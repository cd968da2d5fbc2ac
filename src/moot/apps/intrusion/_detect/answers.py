"""Tells an exploit that worked from one that was answered with the page that everyone gets."""

from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from functools import cache

from .._events import Event
from .counting import TRACKED, Recent
from .notes import EXPLOITED, Detection, Note

_SECRET_SERVED = "secret-served"
_KEPT = 2000
_SIZES_KEPT = 16
_STEADY = 0.05
"""How far the size of a page may vary, for any size near those to be taken for that page."""
_ALIKE = 4
"""Different files that cannot all have been of one size."""
_COMMON = 0.2
"""The share of answers that have one size, for it to be taken for a page given to any request."""


@dataclass(frozen=True)
class _Answer:
    path: str
    size: int | None
    in_url: bool
    """Otherwise the hostile text was in a header."""
    is_empty: bool
    """A file was asked for, and none of it was sent."""


class Answers:
    """Learns the size of each page from ordinary requests, and holds hostile ones against it."""

    def __init__(self) -> None:
        self._sizes: Recent[str, set[int]] = Recent()
        self._common: Counter[int] = Counter()
        self._served = 0
        self._asked: dict[int | None, set[str]] = defaultdict(set)
        """By the size of the answer, the names of the files that hostile requests asked for."""
        self._hostile: dict[int, tuple[Note, set[_Answer]]] = {}

    def see(self, event: Event, notes: list[Note], in_url: bool) -> None:
        """`notes` are those that the request gave rise to."""
        size, path = event.http_response_bytes, event.url_path
        hostile = [note for note in notes if _claims_success(note.detection)]
        for note in hostile:
            _, answers = self._hostile.setdefault(id(note), (note, set()))
            if len(answers) <= _KEPT:
                no_body = size == 0 or event.http_request_method == "HEAD"
                is_empty = no_body and note.detection.kind == _SECRET_SERVED
                answers.add(_Answer(path, size, in_url, is_empty))
        if not hostile and size and event.http_response_status_code == 200:
            sizes = self._sizes.get(path) or self._sizes.put(path, set())
            if len(sizes) < _SIZES_KEPT or not min(sizes) <= size <= max(sizes):
                sizes.add(size)
            self._served += 1
            if size in self._common or len(self._common) < TRACKED:
                self._common[size] += 1

    def close(self) -> None:
        for _, answers in self._hostile.values():
            for answer in answers:
                self._asked[answer.size].add(answer.path.rpartition("/")[2])
        for note, answers in self._hostile.values():
            if len(answers) <= _KEPT and all(map(self._is_usual, answers)):
                note.detection = _unanswered(note.detection)

    def _is_usual(self, answer: _Answer) -> bool:
        own = self._sizes.get(answer.path)
        # A page is served whatever its headers hold. Only a CGI script is handed them to run.
        if answer.is_empty or (not answer.in_url and (own or "cgi" not in answer.path)):
            return True
        if not answer.size:
            return False
        if self._common[answer.size] >= max(3, _COMMON * self._served):
            return True
        if len(self._asked[answer.size]) >= _ALIKE:
            return True
        # Many sites give their home page for any path that they do not know.
        sizes = own or self._sizes.get("/") or {0}
        low, high = min(sizes), max(sizes)
        spread = high - low
        is_near = low - spread <= answer.size <= high + spread
        return answer.size in sizes or (is_near and spread <= _STEADY * high)


def _claims_success(detection: Detection) -> bool:
    exploit = EXPLOITED in detection.argues or detection.kind == _SECRET_SERVED
    return exploit and not detection.attempt


@cache
def _unanswered(detection: Detection) -> Detection:
    return replace(
        detection,
        kind=f"{detection.kind}-tried",
        says=f"{detection.says} (tried, and answered with the usual page)",
        why="The answer was the one that ordinary visitors get. An exploit that works blind, such "
        "as Log4Shell, would show only in what the server did next.",
        level="medium",
        attempt=True,
    )
