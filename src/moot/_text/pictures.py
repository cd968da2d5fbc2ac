"""A scan or a photograph that was saved as a PNG, JPEG or TIFF file."""

import io

from moot._text import ocr
from moot._text.content import Content, Progress, Unreadable
from moot._text.lines import reflow

SIGNATURES = (b"\x89PNG\r\n", b"\xff\xd8\xff", b"II*\0", b"MM\0*")
MOST_FRAMES = 2_000


def read_pictures(data: bytes, progress: Progress) -> Content:
    if not ocr.is_installed():
        raise Unreadable(f"This file is a picture. For OCR, {ocr.INSTALL}.")
    from PIL import Image, ImageOps, ImageSequence

    pages, blank = [], set()
    try:
        with Image.open(io.BytesIO(data), formats=("PNG", "JPEG", "TIFF")) as file:
            count = getattr(file, "n_frames", 1)
            if count > MOST_FRAMES:
                raise Unreadable(f"This scan is over the limit of {MOST_FRAMES:,} pages. Split it.")
            for number, frame in enumerate(ImageSequence.Iterator(file), 1):
                progress(number, count)
                picture = ImageOps.exif_transpose(frame).convert("RGBA")
                picture.thumbnail((ocr.LONGEST_SIDE, ocr.LONGEST_SIDE))
                paper = Image.new("RGBA", picture.size, "white")
                picture = Image.alpha_composite(paper, picture)
                if ocr.is_blank(picture):
                    blank.add(number)
                pages.append("" if number in blank else ocr.read_picture(picture))
    except (OSError, SyntaxError, Image.DecompressionBombError) as error:
        raise Unreadable("This picture is damaged or too large. Save it again as a PDF.") from error
    if not any(pages):
        raise Unreadable("OCR found nothing legible in this picture. Get a clearer copy.")
    unread = {number for number, text in enumerate(pages, 1) if not text} - blank
    return Content(
        reflow(pages),
        paged=True,
        scanned_pages=tuple(sorted(unread)),
        ocr_pages=tuple(number for number, text in enumerate(pages, 1) if text),
    )
