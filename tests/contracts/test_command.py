import json
from datetime import datetime
from html.parser import HTMLParser

import openpyxl
import pytest
from icalendar import Calendar

from tests.contracts.documents import english

MARKUP = '<script>alert(1)</script> [bold]x[/bold] <img src="x">'


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text, self.marked = [], "", []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data
        if self.tags and self.tags[-1][1].get("class") == "finding":
            self.marked.append(data)


def test_the_examples_show_their_mistakes(moot):
    code, out, err = moot("--example")
    assert (code, err) == (0, "")
    for expected in ("at least thirty (60) days", "苏州澜州机械有限公司", "2 reviewed, 8 findings"):
        assert expected in " ".join(out.split())


@pytest.mark.parametrize("jobs", ["1", "2"])
def test_a_batch_goes_on_past_a_bad_file(moot, jobs):
    code, out, err = moot("./in/c.txt", "in", "--format", "json", "--jobs", jobs, "--board", "b.db")
    assert code == 0
    assert [(report["path"], report["status"]) for report in json.loads(out)] == [
        ("./in/c.txt", "reviewed"),
        ("in/a.txt", "reviewed"),
        ("in/b.pdf", "unreadable"),
        ("in/c.txt", "reviewed"),
    ]
    assert "in/b.pdf: This PDF has no text layer" in err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "--example"),
        (["nowhere.pdf"], "no file or folder"),
        (["in/b.pdf"], "OCR"),
        (["in", "--set", "end_date=2030-01-01"], "one contract"),
        (["in/a.txt", "--set", "end_date"], "WHAT=VALUE"),
        (["in/a.txt", "--reject", "nothing"], "no reading"),
        (["in/a.txt", "-o", "in/a.txt"], "one of the contracts"),
        (["in/a.txt", "-o", "all.CSV"], "does not come as .csv, but as text, json, html, xlsx"),
        (["in/a.txt", "-o", "nowhere/a.html"], "Cannot write"),
    ],
)
def test_bad_input_exits_2(moot, arguments, message):
    code, _, err = moot(*arguments)
    assert code == 2
    assert message in err


def test_a_correction_is_kept(moot):
    moot("in/a.txt", "--board", "b.db", "--set", "effective_date=2024-06-01", "--by", "Ada")
    _, out, _ = moot("in/a.txt", "--board", "b.db")
    assert "2024-06-01  set by Ada" in out
    assert "2026-05-31" in out


def test_the_page_marks_findings_and_keeps_text_as_text(moot, tmp_path):
    (tmp_path / "in/<i>.txt").write_text(f"1. Terms. {MARKUP} Pay in ten (20) days.")
    page = Page(moot("in", "--format", "html")[1])
    assert {"ten (20) days", "thirty (60) days", "第十二条"} <= set(page.marked)
    assert '<script>alert(1)</script> [bold]x[/bold] <img src="x">' in page.text
    assert not {"script", "img", "link", "i"} & {tag for tag, _ in page.tags}
    ids = {f"#{attributes['id']}" for _, attributes in page.tags if "id" in attributes}
    assert {attributes["href"] for tag, attributes in page.tags if tag == "a"} <= ids


def test_the_terminal_shows_text_as_text(moot, tmp_path):
    (tmp_path / "[bold]\x1b[2J.txt").write_text("Pay in ten (20) days.")
    _, out, _ = moot("[bold]\x1b[2J.txt")
    assert r"[bold]\x1b[2J.txt" in out


def test_the_workbook_holds_values_and_no_formula(moot, tmp_path):
    names = ["=1+1", "{=1+1}"]
    for name in names:
        (tmp_path / name).write_text("=SUM(1) The fee is $5.")
    moot("in", *names, "-o", "all.xlsx")
    book = openpyxl.load_workbook(tmp_path / "all.xlsx")
    rows = list(book["Contracts"].values)[1:]
    assert [row[0] for row in rows] == ["in/a.txt", "in/b.pdf", "in/c.txt", *names]
    assert rows[0][5] == datetime.fromisoformat("2024-03-04")
    assert rows[1][2] == "unreadable"
    assert list(book["Amounts"].values)[1][1:3] == (480_000, "USD")
    assert book["Findings"].max_row == 10
    assert "at least thirty (60) days" in book["Findings"]["G2"].value
    assert book["Contracts"]["F2"].number_format == "yyyy-mm-dd"
    assert "f" not in {cell.data_type for sheet in book for row in sheet for cell in row}


RENEWING = english(
    "This Agreement expires on 31 March 2090. It renews annually, unless notice is given 30 days "
    "before its end.",
    "Send ____ boxes to ____, and pay in ten (20) days.",
)


def test_the_page_links_to_each_mark_and_marks_every_blank(moot, tmp_path):
    (tmp_path / "a.txt").write_text(RENEWING)
    page = Page(moot("a.txt", "--format", "html")[1])
    links = {attributes["href"] for tag, attributes in page.tags if tag == "a"}
    marks = [
        one["class"] for tag, one in page.tags if tag == "mark" and f"#{one.get('id')}" in links
    ]
    assert (marks.count("gap"), marks.count("finding")) == (2, 1)


def test_deadlines_go_to_the_calendar_and_the_workbook(moot, tmp_path):
    (tmp_path / "a.txt").write_text(RENEWING.replace("SERVICES", "SERVICES, GOODS;"))

    def events(*options):
        moot("a.txt", "-o", "a.ics", *options)
        found = Calendar.from_ical((tmp_path / "a.ics").read_bytes()).walk("VEVENT")
        assert all(one["summary"].endswith("SERVICES, GOODS; AGREEMENT") for one in found)
        assert all("clause 1" in one["description"] for one in found[::2])
        return {one["uid"]: str(one.decoded("dtstart")) for one in found}

    first, corrected = events(), events("--set", "end_date=2091-03-31")
    assert list(first.values()) == ["2090-03-01", "2090-03-31", "2090-04-01"]
    assert [corrected[uid] for uid in first] == ["2091-03-01", "2091-03-31", "2091-04-01"]
    moot("a.txt", "-o", "a.xlsx")
    notice = list(openpyxl.load_workbook(tmp_path / "a.xlsx")["Deadlines"].values)[1]
    assert (notice[1], notice[4]) == (datetime.fromisoformat("2090-03-01"), "1")
