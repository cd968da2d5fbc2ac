"""Reads logs and threat intelligence of many formats, each recognised by its content."""

from ._files import File, walk
from ._formats import load_formats
from ._inputs import OWN_REPORT, UNKNOWN_FORMATS, discover, read_events, read_indicators
from ._options import ReadOptions
from ._pieces import pieces
from ._reading import Input
from ._repeats import PASSING, PASSING_CHARACTERS, Repeats
from ._tally import Tally
from ._values import Unreadable, flatten, integer

__all__ = [
    "OWN_REPORT",
    "PASSING",
    "PASSING_CHARACTERS",
    "UNKNOWN_FORMATS",
    "File",
    "Input",
    "ReadOptions",
    "Repeats",
    "Tally",
    "Unreadable",
    "discover",
    "flatten",
    "integer",
    "load_formats",
    "pieces",
    "read_events",
    "read_indicators",
    "walk",
]
