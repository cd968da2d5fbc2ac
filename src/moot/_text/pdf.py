"""The text layer of a PDF."""

from contextlib import closing

from moot._extras import needs_extra
from moot._text.content import Content, Unreadable
from moot._text.lines import reflow

MOST_PAGES = 2_000
_LEAST_TEXT = 100  # characters: a scan may still carry a stamped header or page number
_LEAST_COVER = 0.5  # of the page: a smaller picture is a logo or a signature


def read_pdf(data: bytes) -> Content:
    pages, scanned = _pages(data)
    if len(scanned) == len(pages) or not any(page.strip() for page in pages):
        raise Unreadable(
            "This PDF has no text layer, so it is probably scanned. "
            "Run OCR on it (with ocrmypdf, for example) and review the result."
        )
    return Content(reflow(pages), paged=True, scanned_pages=tuple(scanned))


def _pages(data: bytes) -> tuple[list[str], list[int]]:
    with needs_extra("contracts"):
        import pypdfium2 as pdfium

    pages, scanned = [], []
    try:
        with closing(pdfium.PdfDocument(data)) as document:
            if len(document) > MOST_PAGES:
                raise Unreadable(f"This PDF is over the limit of {MOST_PAGES:,} pages. Split it.")
            for number, page in enumerate(document, 1):
                pages.append(page.get_textpage().get_text_range())
                if len(pages[-1].strip()) < _LEAST_TEXT:
                    pictures = page.get_objects([pdfium.raw.FPDF_PAGEOBJ_IMAGE])
                    cover = sum(_area(*picture.get_bounds()) for picture in pictures)
                    # PDFium gives a damaged page as an empty one. Only the last is often blank.
                    empty = not pages[-1].strip() and number < len(document)
                    if empty or cover >= _LEAST_COVER * _area(*page.get_bbox()):
                        scanned.append(number)
                page.close()
    except pdfium.PdfiumError as error:
        if error.err_code in (pdfium.raw.FPDF_ERR_PASSWORD, pdfium.raw.FPDF_ERR_SECURITY):
            raise Unreadable(
                "This PDF is encrypted. Open it with its password and save a copy without one."
            ) from error
        raise Unreadable("This PDF is damaged. Get a fresh copy, or export it again.") from error
    return pages, scanned


def _area(left: float, bottom: float, right: float, top: float) -> float:
    return abs((right - left) * (top - bottom))
