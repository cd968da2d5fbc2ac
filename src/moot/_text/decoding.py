"""The one place where bytes become text."""

from moot._extras import needs_extra


def encoding_of(data: bytes, *, extra: str) -> str | None:
    """Name the encoding of `data`, judged on all of it, or give None if it is not text.

    `extra` is the extra to recommend if the detector is not installed.
    """
    with needs_extra(extra):
        import chardet

    sample = data.replace(b"\x1b", b" ")  # A log with colour codes is still text.
    era = chardet.EncodingEra.MODERN_WEB
    return chardet.detect(sample, encoding_era=era, max_bytes=len(sample) or 1)["encoding"]


def decode(data: bytes, *, extra: str) -> str | None:
    """Give `data` as text, or None if it is not text."""
    encoding = encoding_of(data, extra=extra)
    return None if encoding is None else data.decode(encoding, "replace")
