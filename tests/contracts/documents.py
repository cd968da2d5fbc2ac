"""Small Word and PDF files, made for the tests."""

import io
import zipfile
from importlib.resources import files

from PIL import Image
from reportlab.lib.utils import ImageReader
from reportlab.pdfgen.canvas import Canvas

EXAMPLES = files("moot.apps.contracts") / "_examples"
ENGLISH = (EXAMPLES / "en-supply.txt").read_text("utf-8")
CHINESE = (EXAMPLES / "zh-purchase.txt").read_text("utf-8")
BUYER, SELLER = "南宁白榆农业有限公司", "桂林远汀咨询有限公司"
SCAN = None
_NAMESPACE = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'


def english(*clauses):
    """A contract of 4 March 2024, whose clauses are numbered from 1."""
    opening = (
        "SERVICES AGREEMENT\n\nThis Agreement is made on 4 March 2024 between Alder Freight Ltd "
        '("Supplier") and Brook Stores Ltd ("Customer").'
    )
    return "\n\n".join([opening, *(f"{at}. {text}" for at, text in enumerate(clauses, 1))]) + "\n"


def chinese(*articles):
    opening = f"采购合同\n\n甲方：{BUYER}\n\n乙方：{SELLER}\n\n签订日期：2024年3月4日"
    numbered = (f"第{at}条 约定\n{text}" for at, text in zip("一二三四五", articles, strict=False))
    return "\n\n".join([opening, *numbered]) + "\n"


def run(text):
    return f"<w:r><w:t>{text}</w:t></w:r>"


def paragraph(text, level=None):
    listed = f'<w:numPr><w:ilvl w:val="{level}"/><w:numId w:val="1"/></w:numPr>'
    properties = "" if level is None else f"<w:pPr>{listed}</w:pPr>"
    return f"<w:p>{properties}{text if text.startswith('<') else run(text)}</w:p>"


def docx(
    *blocks, levels=(("decimal", "%1."), ("decimal", "%1.%2"), ("lowerLetter", "(%3)")), **more
):
    scheme = "".join(
        f'<w:lvl w:ilvl="{at}"><w:numFmt w:val="{style}"/><w:lvlText w:val="{text}"/></w:lvl>'
        for at, (style, text) in enumerate(levels)
    )
    parts = {
        "document": f"<w:body>{''.join(blocks)}</w:body>",
        "numbering": f'<w:abstractNum w:abstractNumId="0">{scheme}</w:abstractNum>'
        '<w:num w:numId="1"><w:abstractNumId w:val="0"/></w:num>',
        **more,
    }
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, xml in parts.items():
            archive.writestr(f"word/{name}.xml", f"<w:{name} {_NAMESPACE}>{xml}</w:{name}>")
    return out.getvalue()


def pdf(*pages, password=None):
    """Each page is a list of lines, or SCAN for a picture."""
    out = io.BytesIO()
    canvas = Canvas(out, encrypt=password)
    for lines in pages:
        if lines is SCAN:
            canvas.drawImage(ImageReader(Image.new("L", (40, 60), 200)), 0, 0, 595, 842)
        for number, line in enumerate(lines or ()):
            canvas.drawString(40, 800 - 16 * number, line)
        canvas.showPage()
    canvas.save()
    return out.getvalue()
