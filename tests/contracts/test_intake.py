import pytest

from moot._text import docx as docx_reader
from moot.apps.contracts._intake import files
from tests.contracts.documents import CHINESE, ENGLISH, SCAN, docx, paragraph, pdf, run


def texts(report):
    return [clause["text"] for clause in report["clauses"]]


async def test_automatic_numbers_are_counted(reviewed):
    section_break = paragraph("", 0).replace("</w:pPr>", "<w:sectPr/></w:pPr>")
    items = [
        ("Fees", 0),
        ("Fees are due.", 1),
        ("in cash;", 2),
        ("on time.", 2),
        ("Tax is due.", 1),
    ]
    blocks = [paragraph(*item) for item in [*items, ("Term", 0), ("It lasts.", 1)]]
    assert texts(await reviewed(docx(section_break, *blocks), "a.docx")) == [
        "1. Fees\n1.1 Fees are due.\n(a) in cash;\n(b) on time.",
        "1.2 Tax is due.",
        "2. Term\n2.1 It lasts.",
    ]


async def test_chinese_articles_are_counted(reviewed):
    blocks = [paragraph("保密", 0), paragraph("双方应当保密。")] * 11
    report = await reviewed(docx(*blocks, levels=[("chineseCounting", "第%1条")]), "a.docx")
    assert [clause["number"] for clause in report["clauses"]][-3:] == [
        "第九条",
        "第十条",
        "第十一条",
    ]


async def test_tracked_changes_tables_and_controls_read_as_accepted(reviewed):
    changed = f"{run('The fee is ')}<w:del><w:r><w:delText>$5</w:delText></w:r></w:del>"
    cells = "".join(f"<w:tc>{paragraph(text)}</w:tc>" for text in ("Deposit", "$20"))
    data = docx(
        paragraph(f"{changed}<w:ins>{run('$7')}</w:ins>"),
        f"<w:tbl><w:tr>{cells}</w:tr><w:tr><w:trPr><w:del/></w:trPr>{cells}</w:tr></w:tbl>",
        f"<w:sdt><w:sdtContent>{paragraph('Freight is $30.')}</w:sdtContent></w:sdt>",
    )
    report = await reviewed(data, "a.docx")
    assert texts(report) == ["The fee is $7\nDeposit | $20\nFreight is $30."]


async def test_hidden_and_struck_text_is_left_out_and_a_raised_digit_kept_apart(reviewed):
    def styled(style, text):
        return f"<w:r><w:rPr><w:{style}/></w:rPr><w:t>{text}</w:t></w:r>"

    runs = [
        styled("strike", "$7"),
        styled('strike w:val="0"', "$500"),
        styled('vertAlign w:val="superscript"', "1"),
        styled("vanish", " or $99"),
    ]
    report = await reviewed(docx(paragraph("".join(runs))), "a.docx")
    assert (texts(report), report["amounts"][0]["value"]) == (["$500¹"], "500")


async def test_markdown_loses_its_markup_and_keeps_its_redactions(reviewed):
    text = (
        "## 1. Fees\n\nIt is **$5** or [**].\n\n| Item | Sum |\n|---|---|\n\n## 2. Tax\n\nNo tax."
    )
    assert texts(await reviewed(text, "a.md")) == [
        "1. Fees\nIt is $5 or [**].\nItem | Sum",
        "2. Tax\nNo tax.",
    ]


async def test_a_cover_gives_the_title_and_its_contents_are_not_clauses(reviewed):
    report = await reviewed("SUPPLY AGREEMENT\nbetween\n\n1. Fees ........ 2\n\n1. Fees. Pay $5.")
    assert report["title"] == "SUPPLY AGREEMENT"
    assert [clause["number"] for clause in report["clauses"]] == [None, "1"]


async def test_chinese_lines_that_only_look_full_are_not_joined(reviewed):
    lines = [
        "Confidential - Ref 2024/17",
        "借 款 協 議",
        "第一條 乙方應當按照本協議的約定按時歸還全部借款。",
        "甲方（签字）：王建国 乙方（盖章）：云杉科技有限公司",
        "2024年3月15日",
    ]
    report = await reviewed("\n".join(lines))
    assert (report["title"], report["agreement_date"]) == (lines[1], "2024-03-15")
    assert report["clauses"][1]["number"] == "第一條"


async def test_a_pdf_loses_its_furniture_and_keeps_its_pages(reviewed):
    bodies = [
        [
            "1. Scope. The work is described in the order, and either side may ask for its termi-",
            "nation by a non-",
            "exclusive agent. The termination takes effect on the expiry of a notice of",
        ],
        ["thirty (60) days.", "2. Fees. The fee is $500."],
        ["3. Tax. Tax is extra."],
    ]
    pages = [["Alder Confidential", *body, f"Page {n} of 3"] for n, body in enumerate(bodies, 1)]
    report = await reviewed(pdf(*pages), "a.pdf")
    scope, fees, tax = report["clauses"][-3:]
    assert "its termination by a non-exclusive agent" in scope["text"]
    assert scope["text"].endswith("a notice of thirty (60) days.")
    assert [scope["page"], fees["page"], tax["page"]] == [1, 2, 3]
    assert [(one["number"], one["page"]) for one in report["findings"]] == [("1", 2)]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [(ENGLISH, "utf-16"), (ENGLISH, "utf-8-sig"), (CHINESE, "gb18030"), (CHINESE, "utf-16")],
    ids=["utf-16", "bom", "gb18030", "zh-utf-16"],
)
async def test_text_reads_alike_however_it_was_saved(reviewed, text, encoding):
    saved = text.replace("\n", "\r\n").encode(encoding)
    assert texts(await reviewed(saved)) == texts(await reviewed(text))


BAD = {
    "scan.pdf": (pdf(SCAN, SCAN), "OCR"),
    "locked.pdf": (pdf(["The fee is $5."], password="secret"), "encrypted"),
    "cut.pdf": (pdf(["The fee is $5."])[:200], "damaged"),
    "cut.docx": (docx(paragraph("The fee is $5."))[:150], "damaged"),
    "old.doc": (b"\xd0\xcf\x11\xe0" + bytes(600), "save it as DOCX"),
    "renamed.docx": (b"\xd0\xcf\x11\xe0" + bytes(600), "legacy"),
    "locked.docx": (b"\xd0\xcf\x11\xe0" + "EncryptedPackage".encode("utf-16-le"), "encrypted"),
    "deep.docx": (docx("<w:sdt>" * 200 + "</w:sdt>" * 200), "nests"),
    "blank.docx": (docx(paragraph(" ")), "no text"),
    "empty.txt": (b"", "empty"),
    "photo.png": (b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 4, "picture"),
    "program.txt": (bytes(range(256)) * 4, "not a PDF"),
    "long.txt": (b"word " * 700_000, "limit"),
}


@pytest.mark.parametrize("name", BAD)
async def test_an_unreadable_file_is_named_and_never_clean(reviewed, name):
    data, cause = BAD[name]
    report = await reviewed(data, name)
    assert report["status"] == "unreadable"
    assert report["checks"] == [{"check": "readable", "passed": False}]
    assert cause in report["findings"][0]["message"]


async def test_scanned_pages_among_others_are_a_finding(reviewed):
    report = await reviewed(pdf(["1. Fees. The fee is $500."], SCAN), "a.pdf")
    assert report["amounts"][0]["value"] == "500"
    assert "were not read: 2." in report["findings"][0]["message"]


async def test_an_empty_page_is_a_finding_unless_it_is_the_last(reviewed):
    report = await reviewed(pdf(["1. Fees. Pay $500."], [], ["3. Tax. It is extra."], []), "a.pdf")
    assert "were not read: 2." in report["findings"][0]["message"]


@pytest.mark.parametrize(("module", "limit"), [(files, "MOST_BYTES"), (docx_reader, "MOST_XML")])
async def test_sizes_are_limited(reviewed, monkeypatch, module, limit):
    monkeypatch.setattr(module, limit, 300)
    report = await reviewed(docx(paragraph("word " * 200)), "a.docx")
    assert "Split it" in report["problems"][0]


async def test_the_encoding_is_judged_on_the_whole_file(reviewed):
    text = "The goods are as described in the order.\n\n" * 6_000 + "The fee is €5,000."
    (fee,) = (await reviewed(text))["amounts"]
    assert (fee["currency"], fee["value"]) == ("EUR", "5000")
