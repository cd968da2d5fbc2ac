"""The sources. None calls another, and none knows which others are there."""

from moot import Source

from .correlation import Correlator, dispatcher, timeline
from .intel import threat_intel
from .reading import collator, reader
from .response import containment, responder
from .specialists import SPECIALISTS, sigma_correlations
from .verdicts import impact, insider, outsider, way_in

TEAM: tuple[Source, ...] = (
    reader,
    collator,
    threat_intel,
    *SPECIALISTS,
    sigma_correlations,
    dispatcher,
    Correlator(),
    timeline,
    way_in,
    outsider,
    insider,
    impact,
    containment,
    responder,
)
"""The sources that `moot investigate` runs."""
