"""Cuts an input into pieces that can be read apart, in other processes if there are any."""

import io
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from . import _limits
from ._files import File
from ._options import ReadOptions
from ._reading import Input, Reading
from ._tally import Tally
from ._windows import evtx

PIECE = 2 * _limits.MIB
_LARGEST_WHOLE = 16 * _limits.MIB
# In these a line says all there is to say: no record takes its year or its session from another.
_INDEPENDENT_LINES = frozenset(
    {"windows-json", "access-log", "access-records", "nginx-proxy-manager", "haproxy", "squid"}
    | {"aws-elb", "aws-waf", "aws-vpc-flow", "zeek", "suricata-eve", "route53-resolver"}
    | {"cloudtrail", "microsoft-365", "entra-sign-in", "entra-audit", "okta", "defender-hunting"}
)


def pieces(input: Input, options: ReadOptions, tally: Tally) -> Iterator[Input] | None:
    """Give inputs that hold their bytes, or None if this one is large and cannot be cut.

    Damage that is met on the way is counted in `tally`.
    """
    reading = Reading(input, options, tally)
    if input.reader == "evtx":
        return _of_evtx(reading)
    wide = input.encoding.lower().replace("_", "-").startswith(("utf-16", "utf-32"))
    if input.reader == "lines" and input.format in _INDEPENDENT_LINES and not wide:
        return _of_lines(reading)
    return _whole(reading) if input.size <= _LARGEST_WHOLE else None


def _piece(input: Input, data: bytes, offset: int = 0) -> Input:
    file = File(input.path, partial(io.BytesIO, data), len(data), plain=True)
    return replace(input, file=file, size=len(data), offset=offset)


def _whole(reading: Reading) -> Iterator[Input]:
    with reading.binary() as stream:
        yield _piece(reading.input, stream.read())


def _of_lines(reading: Reading) -> Iterator[Input]:
    with reading.binary() as stream:
        while block := stream.read(PIECE):
            # A character takes up to four bytes, so only a line that is too long anyway is cut.
            rest = b"" if block.endswith(b"\n") else stream.readline(4 * _limits.LINE + 4)
            yield _piece(reading.input, block + rest)


def _of_evtx(reading: Reading) -> Iterator[Input]:
    with reading.binary() as stream:
        header, offset = stream.read(evtx.HEADER), 0
        while (chunks := stream.read(PIECE // evtx.CHUNK * evtx.CHUNK)) or not offset:
            yield _piece(reading.input, header + chunks, offset)
            offset += len(chunks) or 1
