"""The answer to a query, in Python and in the standard formats."""

import csv
import io
import json
import re
from collections.abc import Callable
from datetime import date, datetime
from decimal import Decimal
from typing import Any

from moot import BadInput
from moot.sparql._terms import PREFIXES

_JSON, _CSV = "application/sparql-results+json", "text/csv"
_TABLES = {
    "json": _JSON,
    "xml": "application/sparql-results+xml",
    "csv": _CSV,
    "tsv": "text/tab-separated-values",
}
_GRAPHS = {
    "turtle": "text/turtle",
    "ntriples": "application/n-triples",
    "json": "application/ld+json",
    "xml": "application/rdf+xml",
}
_READERS: dict[str, Callable[[str], object]] = {
    "integer": int,
    "double": float,
    "float": float,
    "decimal": Decimal,
    "boolean": lambda text: text == "true",
    "dateTime": datetime.fromisoformat,
    "date": date.fromisoformat,
}
_FORMULA = re.compile(r"[=+\-@\t\r]")
_NOT_XML = re.compile(rb"[\x00-\x08\x0b\x0c\x0e-\x1f]|\xef\xbf[\xbe\xbf]")
_NUMBER = re.compile(r"[+-]?[0-9]+(\.[0-9]+)?([eE][+-]?[0-9]+)?")


class Results:
    """The result of SELECT, ASK, CONSTRUCT or DESCRIBE."""

    def __init__(self, kind: str, data: bytes) -> None:
        self._kind, self._data = kind, data

    def __repr__(self) -> str:
        return f"<Results {self.boolean if self._kind == 'boolean' else self.rows!r:.200}>"

    @property
    def boolean(self) -> bool | None:
        """The answer to ASK, and None for the other forms."""
        return self._data == b"true" if self._kind == "boolean" else None

    @property
    def variables(self) -> list[str]:
        """For CONSTRUCT and DESCRIBE, these are subject, predicate and object."""
        header = self._table().partition(b"\n")[0].decode()
        return [] if self._kind == "boolean" else [name[1:] for name in header.split()]

    @property
    def rows(self) -> list[dict[str, Any]]:
        """IRIs are text, literals are the matching Python values, and what is unbound is None."""
        names = self.variables
        return [{name: _value(row.get(name)) for name in names} for row in self._bindings()]

    @property
    def formats(self) -> tuple[str, ...]:
        """The media types in which it can be written, the best first."""
        return tuple(self._formats.values())

    def serialize(self, format: str = "json") -> bytes:
        """Write it as a media type, or as json, xml, csv, tsv, turtle or ntriples."""
        import pyoxigraph as ox

        media = self._formats.get(format, format)
        if media not in self.formats:
            raise BadInput(f"This answer can be written as {', '.join(self._formats)}.")
        if self._kind == "triples":
            triples = ox.parse(self._data, ox.RdfFormat.N_TRIPLES, lenient=True)
            rdf = ox.RdfFormat.from_media_type(media)
            prefixes = PREFIXES if rdf == ox.RdfFormat.TURTLE else None
            written = ox.serialize(triples, format=rdf, prefixes=prefixes) or b""
        else:
            written = self._convert(media)
        if media.endswith("+xml"):  # XML has no way to spell these, and a parser would stop there.
            return _NOT_XML.sub("\N{REPLACEMENT CHARACTER}".encode(), written)
        return _inert(written) if media == _CSV else written

    @property
    def _formats(self) -> dict[str, str]:
        return _GRAPHS if self._kind == "triples" else _TABLES

    def _table(self) -> bytes:
        if self._kind != "triples":
            return self._data
        rows = (line.removesuffix(b" .").split(b" ", 2) for line in self._data.split(b"\n")[:-1])
        return b"?subject\t?predicate\t?object\n" + b"".join(b"\t".join(r) + b"\n" for r in rows)

    def _convert(self, media: str) -> bytes:
        import pyoxigraph as ox

        table = ox.parse_query_results(self._table(), ox.QueryResultsFormat.TSV)
        return table.serialize(format=ox.QueryResultsFormat.from_media_type(media)) or b""

    def _bindings(self) -> list[dict[str, Any]]:
        return list(json.loads(self._convert(_JSON)).get("results", {}).get("bindings", ()))


def _value(term: dict[str, Any] | None) -> Any:
    if term is None:
        return None
    if term["type"] == "bnode":
        return f"_:{term['value']}"
    read = _READERS.get(term.get("datatype", "").removeprefix(PREFIXES["xsd"]))
    try:
        return read(term["value"]) if read else term["value"]
    except (ValueError, ArithmeticError):
        return term["value"]


def _inert(table: bytes) -> bytes:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    csv.field_size_limit(max(csv.field_size_limit(), len(table)))
    written = io.StringIO()
    csv.writer(written).writerows(
        [
            f"'{cell}" if _FORMULA.match(cell) and not _NUMBER.fullmatch(cell) else cell
            for cell in row
        ]
        for row in csv.reader(io.StringIO(table.decode(), newline=""))
    )
    return written.getvalue().encode()
