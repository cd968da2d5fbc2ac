"""The text of a PDF: its text layer where that is sound, and OCR where it is not."""

from contextlib import closing
from threading import Lock
from typing import Any, Literal, NamedTuple

from moot._extras import needs_extra
from moot._text import ocr
from moot._text.content import Content, Progress, Unreadable
from moot._text.legibility import is_garbled
from moot._text.lines import reflow

with needs_extra("contracts"):
    import pypdfium2 as pdfium

    from moot._text.pdf_forms import filled_text
    from moot._text.pdf_objects import Drawing

MOST_PAGES = 2_000
_NEW_TEXT = 20  # characters that OCR must add to a scan's stamp for the scan to count as read
_ONE_AT_A_TIME = Lock()  # PDFium is not thread-safe.


class _Page(NamedTuple):
    text: str
    state: Literal["text", "recognised", "scan", "garbled", "empty"]
    hidden_text: bool = False


def read_pdf(data: bytes, progress: Progress) -> Content:
    pages = _pages(data, progress)

    def numbers(*states: str) -> tuple[int, ...]:
        return tuple(number for number, page in enumerate(pages, 1) if page.state in states)

    if not numbers("text", "recognised", "garbled") or not any(p.text.strip() for p in pages):
        raise Unreadable(
            "This PDF has no text layer, and OCR found nothing legible. Get a clearer copy."
            if ocr.is_installed()
            else f"This PDF has no text layer, so it is probably scanned. For OCR, {ocr.INSTALL}."
        )
    return Content(
        reflow([page.text for page in pages]),
        paged=True,
        scanned_pages=numbers("scan", "empty"),
        garbled_pages=numbers("garbled"),
        ocr_pages=numbers("recognised"),
        hidden_text=any(page.hidden_text for page in pages),
    )


def _pages(data: bytes, progress: Progress) -> list[_Page]:
    try:
        with _ONE_AT_A_TIME, closing(pdfium.PdfDocument(data)) as document:
            if len(document) > MOST_PAGES:
                raise Unreadable(f"This PDF is over the limit of {MOST_PAGES:,} pages. Split it.")
            if document.get_formtype() != pdfium.raw.FORMTYPE_XFA_FULL:
                document.init_forms()
            pages = [_text_layer(document, index) for index in range(len(document))]
            pictures = [at for at, page in enumerate(pages) if page.state in ("scan", "garbled")]
            for count, index in enumerate(pictures if ocr.is_installed() else (), 1):
                progress(count, len(pictures))
                pages[index] = _recognised(document, index, pages[index])
            return pages
    except pdfium.PdfiumError as error:
        if error.err_code in (pdfium.raw.FPDF_ERR_PASSWORD, pdfium.raw.FPDF_ERR_SECURITY):
            raise Unreadable(
                "This PDF is encrypted. Open it with its password and save a copy without one."
            ) from error
        raise Unreadable("This PDF is damaged. Get a fresh copy, or export it again.") from error


def _text_layer(document: Any, index: int) -> _Page:
    with closing(document[index]) as page:
        drawing = Drawing(page)
        own_layer = drawing.has_own_text_layer()
        scan = not own_layer and drawing.is_scan()
        hidden = not own_layer and drawing.hide_invisible_text()
        text = filled_text(page, document.formenv and document.formenv.raw, drawing.rules())
        # With no text at all, its letters may have been turned into outlines.
        scan = scan or (not text.strip() and drawing.shows_writing())
        blank = drawing.has_only_rules() or index + 1 == len(document)
    if scan:
        return _Page(text, "scan")
    if is_garbled(text):
        return _Page(text, "garbled")
    if text.strip():
        return _Page(text, "recognised" if own_layer else "text", hidden)
    # PDFium gives a damaged page as an empty one. The last is often blank.
    return _Page("", "text" if blank else "empty")


def _recognised(document: Any, index: int, layer: _Page) -> _Page:
    with closing(document[index]) as page:
        scale = ocr.LONGEST_SIDE / max(*page.get_size(), 1)
        picture = page.render(scale=scale).to_pil()
    if ocr.is_blank(picture):
        return _Page("", "text")
    text = ocr.read_picture(picture)
    known = 0 if layer.state == "garbled" else len("".join(layer.text.split()))
    if len("".join(text.split())) < known + _NEW_TEXT or is_garbled(text):
        return layer
    return _Page(text, "recognised")
