"""One pass over one input, and what all readers share during it."""

import io
import re
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import timedelta
from functools import partial
from itertools import chain
from typing import IO, Literal

from moot._extras import needs_extra

from . import _limits
from ._clock import Clock
from ._files import File, TooLarge
from ._formats import load_formats
from ._options import ReadOptions
from ._repeats import Repeats
from ._tally import Tally

with needs_extra("logs"):
    from ahocorasick_rs import AhoCorasick

_SPELT_ONE_WAY = re.compile(r"[a-z0-9._$@-]+")
_BLOCK = 1 << 16


@dataclass(frozen=True)
class Input:
    """A file and what it was recognised to be."""

    path: str
    kind: Literal["events", "indicators", "unusable"] = "unusable"
    format: str = "unknown"
    problem: str = ""
    sha256: str = ""
    """Of the decompressed content."""
    size: int = 0
    encoding: str = "utf-8"
    year: int | None = None
    """Of the first record, if the log names none. It may depend on the other inputs."""
    year_basis: str = ""
    day_first: bool = False
    shift: timedelta = timedelta()
    """The error of an export that wrote local time as if it were UTC."""
    offset: int = 0
    """If this is a piece of an EVTX file, the bytes of the chunks that came before it."""
    reader: str = field(default="", repr=False)
    layout: str = field(default="", repr=False)
    """What the reader learnt from the head: a format, a separator or a path in a document."""
    file: File = field(default=File(""), repr=False, compare=False)


class Reading:
    def __init__(
        self,
        input: Input,
        options: ReadOptions,
        tally: Tally,
        mentioning: Collection[str] | None = None,
        repeats: Repeats | None = None,
    ) -> None:
        self.input = input
        self.options = options
        self.formats = options.formats or load_formats()
        self.tally = tally
        self.clock = Clock(options, tally, input.year, input.year_basis, input.day_first)
        self.repeats = repeats
        self.unwanted = _lacking(mentioning)

    @contextmanager
    def binary(self) -> Iterator[IO[bytes]]:
        content = self.input.file.open()
        with io.BufferedReader(content, _BLOCK) as stream:
            try:
                yield stream
            except TooLarge as error:
                content.damage = str(error)
        if content.damage:
            self.tally.skip(content.damage, self.tally.records + self.tally.skipped + 1)

    @contextmanager
    def text(self) -> Iterator[io.TextIOWrapper]:
        encoding = self.input.encoding
        if self.options.encoding is None and not encoding.lower().startswith("utf"):
            self.tally.assume(f"The text is read as {encoding}; --encoding changes that.")
        with self.binary() as stream:
            try:
                yield io.TextIOWrapper(stream, encoding, errors="backslashreplace")
            except UnicodeError as error:
                self.tally.skip(f"not {encoding} text; --encoding names another", 1, str(error))

    def blocks(self) -> Iterator[str]:
        with self.text() as stream:
            yield from iter(partial(stream.read, _BLOCK), "")

    def lines(self) -> Iterator[tuple[int, str]]:
        """Each line with its number, less the padding that crashes and `cat` leave before it."""
        number, rest = 0, ""
        for block in chain(self.blocks(), [""]):
            # Of a line that is too long, only enough is kept to tell that it is.
            start = rest[: _limits.LINE + 1]
            lines = block.split("\n")
            lines[0] = start + lines[0]
            rest = lines.pop()
            for line in lines if block or not rest else [rest]:
                number += 1
                if len(line) > _limits.LINE:
                    self.skip_long(number, line)
                else:
                    yield number, line.lstrip("\0\ufeff").rstrip("\x1a")
        self.tally.length = number

    def skip_long(self, number: int, text: str) -> None:
        self.tally.skip(f"longer than {_limits.LINE:,} characters", number, text)


def _lacking(terms: Collection[str] | None) -> Callable[[str], bool] | None:
    """A quick test that a record mentions none of `terms`, if no log could spell them otherwise."""
    lowered = [term.lower() for term in terms or ()]
    if not lowered or not all(map(_SPELT_ONE_WAY.fullmatch, lowered)):
        return None
    find = AhoCorasick(lowered).find_matches_as_indexes
    return lambda text: not find(text.lower())
