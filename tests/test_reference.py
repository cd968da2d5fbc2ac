from importlib import import_module

import pytest

from tests.reference import FOLDER, MODULES, exported, pages, undocumented


def test_the_reference_is_up_to_date():
    written = {file.name: file.read_text(encoding="utf-8") for file in FOLDER.iterdir()}
    stale = [name for name, text in pages().items() if written.pop(name, None) != text]
    assert [*stale, *written] == [], "Run: python -m tests.reference"


@pytest.mark.parametrize("module", MODULES)
def test_it_lists_what_python_exports(module):
    assert set(exported(module)) == set(import_module(module).__all__)


@pytest.mark.parametrize("module", MODULES)
def test_every_public_name_has_a_docstring(module):
    assert undocumented(module) == []
