"""Review contracts as text and as 200 dpi scans, and count the fields that agree.

    python -m benchmarks.contracts.scans ../shared/data/contracts [CACHE_FOLDER]

The English contracts are a seeded sample of ten that have at most four pages, because OCR takes
seconds a page. The Chinese ones are the bundled example, the same in traditional characters,
and a government form with its blanks filled in. Drawing them needs a Chinese font.
"""

import asyncio
import io
import json
import subprocess
import sys
import textwrap
from hashlib import sha256
from importlib.resources import files
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import Any

import pypdfium2
from opencc import OpenCC
from PIL import Image, ImageDraw, ImageFont

from benchmarks.contracts.corpus import filed_contracts
from moot._text import ocr
from moot._text.documents import read_content
from moot.apps.contracts import review

DPI = 200
FILLED_IN = {
    "甲方（委托人）：": "甲方（委托人）：____南宁白榆农业有限公司____",
    "乙方（受托人）：": "乙方（受托人）：____桂林远汀咨询有限公司____",
    "自 年 月 日至 年 月 日止": "自__2025__年__8__月__1__日至__2026__年__7__月__31__日止",
    "金额为： 元（大写： ）": "金额为：__86000__元（大写：__捌万陆仟伍佰元整__）",
    "年 月 日 年 月 日": "2025年7月21日 2025年7月22日",
}


def as_scan(pages: list[Image.Image]) -> bytes:
    out = io.BytesIO()
    pages[0].save(out, "PDF", save_all=True, append_images=pages[1:], resolution=DPI)
    return out.getvalue()


def typeset(text: str) -> list[Image.Image]:
    paths = subprocess.check_output(["fc-list", "-f", "%{file}\n", ":lang=zh-cn"], text=True)
    if not paths:
        sys.exit("There is no Chinese font. Install one, such as fonts-noto-cjk.")
    font = ImageFont.truetype(min(paths.splitlines(), key=lambda one: "Regular" not in one), 33)
    lines = [line for paragraph in text.split("\n") for line in textwrap.wrap(paragraph, 40)]
    pages = []
    for first in range(0, len(lines), 38):
        page = Image.new("L", (1654, 2339), 255)
        for row, line in enumerate(lines[first : first + 38]):
            ImageDraw.Draw(page).text((160, 180 + 52 * row), line, font=font)
        pages.append(page)
    return pages


def pairs(folder: Path) -> dict[str, tuple[bytes, bytes]]:
    """Give each contract as text and as a scan."""
    found = {}
    paths = [Path(case["path"]) for case in filed_contracts(folder)]
    short = [path for path in paths if len(pypdfium2.PdfDocument(path)) <= 4]
    for path in Random(0).sample(short, 10):
        pages = [page.render(DPI / 72).to_pil() for page in pypdfium2.PdfDocument(path)]
        found[path.stem] = path.read_bytes(), as_scan([page.convert("L") for page in pages])
    example = (files("moot.apps.contracts") / "_examples/zh-purchase.txt").read_text("utf-8")
    form = "\n\n".join(read_content((folder / "zh/mandate.docx").read_bytes(), "").paragraphs)
    for blank, filled in FILLED_IN.items():
        form = form.replace(blank, filled)
    chinese = {"example": example, "traditional": OpenCC("s2t").convert(example), "form": form}
    return found | {name: (text.encode(), as_scan(typeset(text))) for name, text in chinese.items()}


def fields(report: dict[str, Any]) -> dict[str, object]:
    return {
        "parties": sorted(party["name"] for party in report["parties"]),
        **{field: report[field] for field in ("agreement_date", "effective_date", "end_date")},
        "findings": sorted((one["check"], one["quote"]) for one in report["findings"]),
    }


def cache_recognition(folder: Path) -> None:
    recognise = ocr.recognise

    def cached(picture: Image.Image) -> list[ocr.Piece]:
        file = folder / f"{sha256(picture.tobytes()).hexdigest()}.json"
        if not file.exists():
            file.write_text(json.dumps(recognise(picture)))
        return [ocr.Piece(*piece) for piece in json.loads(file.read_text())]

    folder.mkdir(exist_ok=True)
    ocr.recognise = cached


def main(folder: Path) -> None:
    same = total = 0
    with TemporaryDirectory() as scratch:
        file = Path(scratch, "contract")
        for name, both in pairs(folder).items():
            read = []
            for data in both:
                file.write_bytes(data)
                read.append(fields(asyncio.run(review(file))))
            text, scan = read
            for field in text:
                total += 1
                same += text[field] == scan[field]
                if text[field] != scan[field]:
                    print(f"{name} {field}: {text[field]} as text, {scan[field]} as a scan")
    print(f"{same} of {total} fields agree: {same / total:.1%}")


if __name__ == "__main__":
    if sys.argv[2:]:
        cache_recognition(Path(sys.argv[2]))
    main(Path(sys.argv[1]))
