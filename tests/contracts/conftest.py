import sys

import pytest

from moot.apps.contracts import review
from moot.cli import main
from tests.contracts.documents import CHINESE, ENGLISH, SCAN, pdf


@pytest.fixture
def reviewed(tmp_path):
    """Review some text or bytes as a file."""

    async def run(content, name="contract.txt", **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        report = await review(path, **options)
        assert report["status"] != "incomplete", report["problems"]
        return report

    return run


@pytest.fixture
def moot(monkeypatch, capsys, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("MOOT_BOARD", raising=False)
    folder = tmp_path / "in"
    folder.mkdir()
    (folder / "a.txt").write_text(ENGLISH, "utf-8")
    (folder / "b.pdf").write_bytes(pdf(SCAN))
    (folder / "c.txt").write_text(CHINESE, "utf-8")

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["moot", "review", *arguments])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, *capsys.readouterr()

    return run
