"""SPARQL queries and updates on a board."""

from moot.sparql._child import OverLimit
from moot.sparql._graph import Graph, Updated
from moot.sparql._results import Results
from moot.sparql._triple import Triple

__all__ = ["Graph", "OverLimit", "Results", "Triple", "Updated"]
