"""Tools for testing what is built on Moot."""

from moot.testing._clock import VirtualClock
from moot.testing._conformance import check_store
from moot.testing._corrections import check_corrections
from moot.testing._explorer import Explorer
from moot.testing._trials import Exploration, Trial

__all__ = ["Exploration", "Explorer", "Trial", "VirtualClock", "check_corrections", "check_store"]
