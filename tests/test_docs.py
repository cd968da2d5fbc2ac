"""The manual's examples run, and its links lead somewhere."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])


def blocks(page, language):
    text = page.read_text(encoding="utf-8")
    return re.findall(rf"^```{language}\n(.*?)^```$", text, re.DOTALL | re.MULTILINE)


def prose(page):
    return re.sub(r"^```.*?^```$", "", page.read_text(encoding="utf-8"), flags=re.S | re.M)


def python(folder, *arguments):
    done = subprocess.run([sys.executable, *arguments], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize(
    "script",
    [
        pytest.param(script, id=f"{page.stem}-{number}")
        for page in PAGES
        for number, script in enumerate(blocks(page, "python"), 1)
    ],
)
def test_a_whole_script_runs(script, tmp_path):
    (tmp_path / "script.py").write_text(script, encoding="utf-8")
    python(tmp_path, "script.py")


def test_the_tutorial_can_be_followed(tmp_path):
    page = ROOT / "docs" / "tutorial.md"
    facts, sources, monday = blocks(page, "py")
    (tmp_path / "claims.py").write_text(facts + sources)
    (tmp_path / "monday.py").write_text(monday)
    assert python(tmp_path, "monday.py") == blocks(page, "text")[0]
    said = [
        python(tmp_path, "-m", *shlex.split(line)) for line in blocks(page, "sh")[0].splitlines()
    ]
    assert "C-2" in said[0]
    assert "8800" in said[-1]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    broken = []
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose(page)):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        if not target.exists():
            broken.append(link)
        elif anchor:
            headings = re.findall(r"^#+ (.*)", prose(target), re.MULTILINE)
            slugs = {re.sub(r"[^\w\- ]", "", one).lower().replace(" ", "-") for one in headings}
            broken += [link] if anchor not in slugs else []
    assert not broken
