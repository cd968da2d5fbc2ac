"""The long campaign of planted bugs has to keep step with the code that it changes."""

import pytest

from tests.planted import BUGS, ROOT


@pytest.mark.parametrize("name", BUGS)
def test_each_bug_has_one_place_to_go(name):
    file, sound, _ = BUGS[name]
    assert (ROOT / "src" / "moot" / "_core" / file).read_text().count(sound) == 1
