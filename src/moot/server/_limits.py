"""What a caller may ask of the server. docs/server.md states the same figures."""

import math
from decimal import Decimal

from ._problems import Refused

BODY_BYTES = 1024 * 1024
BODY_SECONDS = 30.0
NESTING = 64
PAGE_ROWS = 1000
PAGE_BYTES = 4 * 1024 * 1024
WHY_NODES = 1000
STREAMS = 1000
SEND_SECONDS = 30.0
"""A reader that takes nothing for this long is dropped."""
IDLE_BOARDS = 32
IDLE_SECONDS = 60.0
"""A board that nobody has asked for in this long is closed."""
AGENT_SECONDS = 30.0
"""An agent that makes no call for this long loses its locks and tasks."""
WAIT_SECONDS = 30.0
QUERY_SECONDS = 10.0
QUERY_ROWS = 10_000
QUERIES_WAITING = 16


def check_json(value: object) -> None:
    """Refuse parsed JSON that is nested too deeply, or holds a number that overflowed."""
    level = [value]
    for _ in range(NESTING + 1):
        below: list[object] = []
        for item in level:
            if isinstance(item, dict | list):
                below += item.values() if isinstance(item, dict) else item
            elif isinstance(item, float | Decimal) and not math.isfinite(item):
                raise Refused(400, "malformed", "A number is too large, or is not a number.")
        if not (level := below):
            return
    raise Refused(400, "too_deep", f"JSON may be nested {NESTING} levels deep, and no more.")
