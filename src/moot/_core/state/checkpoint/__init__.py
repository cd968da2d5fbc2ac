"""The state without its archived entries, as JSON.

Saving and loading one is also how a process lets go of archived entries, and how it makes a copy
on which to try a change.
"""

from moot._core.state.checkpoint.loading import load
from moot._core.state.checkpoint.saving import save

__all__ = ["load", "save"]
