"""Contracts as they are filled in, signed and scanned, and those that cannot be understood."""

import io

import pypdfium2
import pytest
from reportlab.lib.utils import ImageReader
from reportlab.pdfgen.canvas import Canvas

from moot._text import ocr
from tests.contracts.documents import (
    BUYER,
    SCAN,
    SELLER,
    chinese,
    docx,
    english,
    paragraph,
    pdf,
    run,
)

LINES = [
    "This Agreement is made on 4 March 2024 between Alder Freight Ltd and Brook Stores Ltd.",
    "1. Payment. The Customer shall pay within thirty (60) days of each delivery.",
    "2. Term. This Agreement expires on 31 March 2026.",
]


def names(report):
    return [party["name"] for party in report["parties"]]


def checks(report):
    return [finding["check"] for finding in report["findings"]]


def sums(report):
    return [amount["value"] for amount in report["amounts"]]


def drawn(draw):
    """Give a PDF of the opening line, and of whatever else `draw` puts on the page."""
    out = io.BytesIO()
    canvas = Canvas(out)
    canvas.drawString(40, 800, LINES[0])
    draw(canvas)
    canvas.save()
    return out.getvalue()


def picture_of(lines):
    return pypdfium2.PdfDocument(pdf(lines))[0].render(200 / 72).to_pil()


@pytest.fixture
def no_ocr(monkeypatch):
    monkeypatch.setattr(ocr, "is_installed", lambda: False)


@pytest.mark.parametrize(
    "form", ["__{}____", "{}______", "___ {} ___", "＿＿{}＿＿", "【{}】", "【 {} 】"]
)
async def test_a_filled_in_chinese_form_reads_as_if_typed_out(reviewed, form):
    text = (
        "服务合同\n\n甲方（委托方）：{}\n\n乙方：{}\n\n第一条 期限\n"
        "本合同期限自{}年{}月{}日起至{}年{}月{}日止。\n\n第二条 价款\n"
        "费用为人民币{}元（大写：{}元整）。\n"
    )
    values = [BUYER, SELLER, 2025, 7, 1, 2026, 6, 30, 280000, "贰拾捌"]
    report = await reviewed(text.format(*map(form.format, values)))
    assert names(report) == [BUYER, SELLER]
    assert (report["effective_date"], report["end_date"]) == ("2025-07-01", "2026-06-30")
    assert (checks(report), report["notes"]) == (["words_vs_figures"], [])


async def test_a_date_survives_a_line_break(reviewed):
    term = "自__2025__年__8__月__1__日至__2026__年__7__月__\n31__日止。"
    report = await reviewed(chinese(f"委托期限\n{term}", "双方另行约定。" * 30, "其他。" * 60))
    assert report["end_date"] == "2026-07-31"


async def test_a_line_to_sign_on_is_no_blank(reviewed):
    report = await reviewed(english("Order by ______.", "Agreed.\n\nBy ______\n\nName: ______"))
    assert [(note["citation"], note["count"]) for note in report["notes"]] == [("clause 1", 1)]


async def test_a_filled_in_english_form(reviewed):
    report = await reviewed(
        "This Agreement is made this __4th__ day of __March__, 20_24_ between __Alder Freight "
        'Ltd____ ("Supplier") and ___Brook Stores Ltd___ ("Customer").\n\n'
        "1. Price. The price is __Five Thousand__ Dollars ($__6,000__)."
    )
    assert names(report) == ["Alder Freight Ltd", "Brook Stores Ltd"]
    assert (report["agreement_date"], checks(report)) == ("2024-03-04", ["words_vs_figures"])


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("发包人（全称）：", "承包人（全称）："),
        ("采购人（甲方）：", "供应商（乙方）："),
        ("甲方一：", "甲方二："),
        ("甲方（用人单位）名称：", "乙方（承包单位）名称："),
        ("买 方：", "卖 方："),
        ("出租方（以下简称甲方）：", "承租方（以下简称乙方）："),
        ("甲方/需方：", "乙方/供方："),
        ("委托方(甲方): ", "受托方(乙方): "),
    ],
)
async def test_chinese_party_labels(reviewed, first, second):
    assert names(await reviewed(f"合同\n\n{first}{BUYER}\n\n{second}{SELLER}\n")) == [BUYER, SELLER]


async def test_a_latin_name_under_a_chinese_label_is_whole(reviewed):
    report = await reviewed(chinese().replace(BUYER, "Alder Freight Limited"))
    assert names(report) == ["Alder Freight Limited", SELLER]


async def test_a_pdf_form_field_is_read_where_it_stands(reviewed):
    def draw(canvas):
        canvas.drawString(40, 760, "1. Price. The price is five thousand dollars (")
        canvas.drawString(360, 760, ") in all.")
        canvas.acroForm.textfield(name="sum", value="$6,000", x=280, y=756, width=70, height=16)

    assert checks(await reviewed(drawn(draw), "a.pdf")) == ["words_vs_figures"]


@pytest.mark.parametrize("how", ["white", "unpainted", "covered", "off the page"])
async def test_invisible_text_is_left_out(reviewed, how):
    def draw(canvas):
        canvas.drawString(40, 760, "1. Price. The price is $500.")
        text = canvas.beginText(40, -50 if how == "off the page" else 700)
        text.setFillGray(1 if how == "white" else 0)
        text.setTextRenderMode(3 if how == "unpainted" else 0)
        text.textLine("A surcharge of $900 applies.")
        canvas.drawText(text)
        if how == "covered":
            canvas.setFillGray(1)
            canvas.rect(30, 690, 400, 30, stroke=0, fill=1)

    report = await reviewed(drawn(draw), "a.pdf")
    assert (sums(report), [note["kind"] for note in report["notes"]]) == (["500"], ["hidden_text"])


async def test_docx_notes_headers_and_tracked_changes(reviewed):
    changed = (
        '<w:r><w:t xml:space="preserve">1. Cap. The cap is </w:t></w:r>'
        "<w:del><w:r><w:delText>$9</w:delText></w:r></w:del><w:ins><w:r><w:t>$1</w:t></w:r></w:ins>"
    )
    data = docx(
        paragraph(LINES[0]),
        paragraph(changed),
        endnotes=f"<w:endnote>{paragraph('A surcharge of $2 applies.')}</w:endnote>",
        header1=paragraph("Order value: $3"),
    )
    report = await reviewed(data, "a.docx")
    assert sums(report) == ["1", "2", "3"]
    assert [(note["kind"], note["count"]) for note in report["notes"]] == [("tracked_changes", 2)]


async def test_a_tables_total_is_compared_with_its_words(reviewed):
    rows = [("名称", "金额（元）"), ("打印机", "27,000.00"), ("合计", "贰万伍仟元整", "27,000.00")]
    cells = ("".join(f"<w:tc>{paragraph(cell)}</w:tc>" for cell in row) for row in rows)
    table = "".join(f"<w:tr>{row}</w:tr>" for row in cells)
    data = docx(*map(paragraph, chinese("价格如下。").split()), f"<w:tbl>{table}</w:tbl>")
    assert checks(await reviewed(data, "a.docx")) == ["words_vs_figures"]


SHIFTED = ["".join(chr(ord(c) - 29) if c.isalpha() else " " for c in line) for line in LINES * 3]
NOT_UNDERSTOOD = {
    "garbled.pdf": (pdf(SHIFTED), "garbled"),
    "scanned-page.pdf": (pdf(LINES[:1], SCAN), "were not read: 2"),
    "french.txt": (
        "Entre la société Aulne SAS et la société Ruisseau SARL, il a été convenu que le prix des "
        "prestations est de cinquante mille euros et que le contrat prend effet le 1er avril.",
        "French",
    ),
    "japanese.txt": (
        "甲と乙は、次のとおり契約を締結する。代金は月末までに支払うものとする。",
        "Japanese",
    ),
    "no-party.txt": ("This Agreement is made on 4 March 2024. The fee is $5.", "No party"),
    "no-date.txt": (LINES[0].replace("on 4 March 2024 ", ""), "No date"),
}


@pytest.mark.parametrize("name", NOT_UNDERSTOOD)
async def test_a_check_that_could_not_run_has_not_passed(reviewed, no_ocr, name):
    content, cause = NOT_UNDERSTOOD[name]
    report = await reviewed(content, name)
    assert report["status"] == "not_understood"
    assert cause in report["problems"][0]
    assert None in [check["passed"] for check in report["checks"]]


async def test_a_page_with_only_a_rule_on_it_is_blank(reviewed):
    def draw(canvas):
        canvas.showPage()
        canvas.line(40, 400, 500, 400)
        canvas.showPage()
        canvas.drawString(40, 800, LINES[2])

    assert (await reviewed(drawn(draw), "a.pdf"))["status"] == "reviewed"


async def test_the_scanned_back_of_a_sheet_is_blank(reviewed):
    def draw(canvas):
        canvas.showPage()
        canvas.drawImage(ImageReader(picture_of([" "])), 0, 0, 595, 842)

    assert (await reviewed(drawn(draw), "a.pdf"))["status"] == "reviewed"
    assert not ocr.is_blank(picture_of(["Void"]))


async def test_a_stamped_scan_is_named_and_is_read_once_ocr_is_installed(
    reviewed, monkeypatch, tmp_path
):
    def draw(canvas):
        canvas.showPage()
        canvas.drawImage(ImageReader(picture_of(LINES[1:])), 0, 0, 595, 842)
        canvas.drawString(20, 10, "Envelope 0A1B2C3D. A certified true copy of the original.")

    data, board, pages = drawn(draw), str(tmp_path / "reviews.db"), []
    with monkeypatch.context() as patch:
        patch.setattr(ocr, "is_installed", lambda: False)
        report = await reviewed(data, "a.pdf", board=board)
    assert (checks(report), report["end_date"]) == (["readable"], None)
    assert "ocr extra" in report["problems"][0]

    report = await reviewed(data, "a.pdf", board=board, progress=lambda *at: pages.append(at[1:]))
    assert (report["status"], report["end_date"], pages) == ("reviewed", "2026-03-31", [(1, 1)])
    assert (report["key_terms"]["end_date"]["ocr"], report["parties"][0]["ocr"]) == (True, False)
    (finding,) = report["findings"]
    assert (finding["quote"], "misreading" in finding["message"]) == ("thirty (60) days", True)


async def test_a_scans_own_text_layer_is_kept(reviewed, no_ocr):
    out = io.BytesIO()
    canvas = Canvas(out)
    canvas.drawImage(ImageReader(picture_of([""] * 10 + LINES * 2)), 0, 0, 595, 842)
    text = canvas.beginText(40, 640)
    text.setTextRenderMode(3)
    text.textLines(LINES)
    canvas.drawText(text)
    canvas.save()
    report = await reviewed(out.getvalue(), "a.pdf")
    assert (report["end_date"], report["key_terms"]["end_date"]["ocr"]) == ("2026-03-31", True)


async def test_a_sum_in_words_survives_a_line_break(reviewed):
    lead = "The Customer may end this Agreement at any time and for any reason. " * 4
    words = "It shall pay One Hundred Twelve\nThousand, Five Hundred Dollars ($112,500)."
    report = await reviewed(english(lead + words))
    assert (sums(report), checks(report)) == (["112500"], [])


@pytest.mark.parametrize("ruled", [False, True])
async def test_each_value_typed_over_a_line_goes_on_its_own_blank(reviewed, ruled):
    """The blanks are underscores or drawn rules, and the values are drawn after the form."""
    out, typed = io.BytesIO(), []
    canvas = Canvas(out)
    for row, line in enumerate(
        [
            'This Lease is between |John Smith| ("Landlord") and |Mary Jones| ("Tenant").',
            "1. Term. The term begins on |April 1, 2024| and ends on |March 31, 2025|.",
            "2. Rent. The rent is |nine hundred| dollars ($|950|) a month.",
        ]
    ):
        x, y = 40, 800 - 20 * row
        for at, text in enumerate(line.split("|")):
            printed = "_" * 15 if at % 2 else text
            width = canvas.stringWidth(printed)
            typed += [(x + 4, y, text)] if at % 2 else []
            if ruled and at % 2:
                canvas.line(x, y - 2, x + width, y - 2)
            else:
                canvas.drawString(x, y, printed)
            x += width
    for value in typed:
        canvas.drawString(*value)
    canvas.save()
    report = await reviewed(out.getvalue(), "lease.pdf")
    assert [party["name"] for party in report["parties"]] == ["John Smith", "Mary Jones"]
    assert (report["effective_date"], report["end_date"]) == ("2024-04-01", "2025-03-31")
    assert [one["check"] for one in report["findings"]] == ["words_vs_figures"]


def table(*rows):
    cells = ("".join(f"<w:tc>{paragraph(cell)}</w:tc>" for cell in row) for row in rows)
    return f"<w:tbl>{''.join(f'<w:tr>{row}</w:tr>' for row in cells)}</w:tbl>"


async def test_a_tables_labels_may_end_in_colons(reviewed):
    form = table(
        ["Employer:", "Harbor Labs, Inc.", "Employee:", "Maria Okafor"],
        ["Start date:", "04/15/2024", "End date:", "04/14/2025"],
    )
    report = await reviewed(docx(form), "form.docx")
    assert [party["name"] for party in report["parties"]] == ["Harbor Labs, Inc.", "Maria Okafor"]
    assert (report["effective_date"], report["end_date"]) == ("2024-04-15", "2025-04-14")


@pytest.mark.parametrize(("figure", "findings"), [("6000.00", 0), ("6100.00", 1)])
async def test_a_total_in_words_is_not_compared_with_the_last_item(reviewed, figure, findings):
    goods = table(
        ["桌", "10", "5000.00"],
        ["椅", "10", "1000.00"],
        ["合计人民币（大写）", "陆仟元整", "（小写）", figure],
    )
    report = await reviewed(docx(*map(paragraph, chinese("货物如下。").split()), goods), "a.docx")
    assert len(report["findings"]) == findings


async def test_an_old_style_list_gives_its_choice(reviewed):
    entries = '<w:listEntry w:val="England"/><w:listEntry w:val="Scotland"/>'
    field = (
        f'<w:r><w:fldChar><w:ffData><w:ddList><w:result w:val="1"/>{entries}</w:ddList></w:ffData>'
        "</w:fldChar></w:r>"
    )
    law = paragraph(run("This Agreement is governed by the laws of ") + field)
    assert (await reviewed(docx(law), "form.docx"))["governing_law"] == "Scotland"


async def test_text_in_an_embedded_file_is_not_passed_over(reviewed):
    report = await reviewed(docx(paragraph(english()), "<w:altChunk/>"), "merged.docx")
    assert report["status"] == "unreadable"
    assert "embedded" in report["problems"][0]
