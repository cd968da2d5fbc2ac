"""After any history, every kind of source holds what a fresh run on the surviving inputs gives.

MOOT_HISTORIES and MOOT_SEED make a longer campaign of it.
"""

import os

import pytest

from moot.testing import check_corrections
from tests.reads.kinds import KINDS, draw

HISTORIES, SEED = int(os.getenv("MOOT_HISTORIES", "3")), int(os.getenv("MOOT_SEED", "0"))
TEAMS = 4
WAYS = {
    "runs": {},
    "crashes": {"crashes": True},
    "two workers": {"workers": 2},
    "two workers that crash": {"workers": 2, "crashes": True},
}


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("team", range(TEAMS))
def test_a_corrected_board_equals_a_fresh_run(team, way):
    names = list(KINDS)[team::TEAMS]
    check_corrections(
        [source for name in names for source in KINDS[name][0]],
        draw,
        histories=HISTORIES,
        seed=SEED * 100 + team * len(WAYS) + list(WAYS).index(way),
        outcome=lambda view: [(name, KINDS[name][1](view)) for name in names],
        **WAYS[way],
    )
