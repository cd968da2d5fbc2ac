"""Sigma rules: parsed by pySigma, cached, and matched through an index."""

from ._correlate import Hit, correlate
from ._load import load_rules
from ._model import Rule, Unusable
from ._ruleset import RuleSet

__all__ = ["Hit", "Rule", "RuleSet", "Unusable", "correlate", "load_rules"]
