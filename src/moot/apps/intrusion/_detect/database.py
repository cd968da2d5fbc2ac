"""Bulk reads from a database, at once or page by page."""

import logging
import re
from dataclasses import dataclass, field
from functools import lru_cache

from moot._extras import needs_extra

from .._events import Event
from .counting import Recent, seconds_of
from .notes import BY_OUTSIDER, TAKEN, Detection, Notebook

BULK_READ = Detection(
    "bulk-read",
    "One query read a table in bulk",
    "Applications fetch a page of rows at a time. Whole tables are read to be copied.",
    "high",
    ("collection",),
    ("T1213.006",),
    argues=(BY_OUTSIDER, TAKEN),
)
PAGED_READ = Detection(
    "paged-read",
    "A table was read page after page",
    "It copies a table while each query stays small. Exports and indexers do the same.",
    "medium",
    ("collection",),
    ("T1213.006",),
    argues=(TAKEN,),
    doubtful=True,
)

_READ = re.compile(
    r"(?:[\s(]|/\*.{0,2000}?\*/|--[^\n]*+)*+(select|with|table|fetch|copy\b.{0,500}\bto)\b",
    re.IGNORECASE | re.DOTALL,
)
_PAGE_SIZE = re.compile(
    r"\b(?:limit\s++(?:\d++\s*+,\s*+)?|fetch\s++(?:first|next)\s++|top[\s(]++)(\d{1,9})\b",
    re.IGNORECASE,
)
# OFFSET 500, MySQL's LIMIT 500, 100, or a bound on the key.
_PAGE_START = re.compile(
    r"\boffset\s++\d++|(?<=\blimit)\s++\d++\s*+,"
    r"|(?P<key>id[`\"\]]?\s*+(?:[<>]=?\s*+'?[\w-]++|between\s++\d++\s++and\s++\d++))",
    re.IGNORECASE,
)
_DIALECTS = {"postgresql": "postgres", "mysql": "mysql", "mssql": "tsql"}
_LONGEST_PARSED = 20_000
_SHORT_FORM = re.compile(r"(^|\()\s*+table\s", re.IGNORECASE)
_COMMENT = re.compile(r"/\*[^*]*+\*/")


@dataclass(slots=True)
class _Paging:
    first: Event
    last: Event
    starts: set[int] = field(default_factory=set)
    rows: int = 0


class BulkReads:
    """Goes by the rows that a query returned. Where the log lacks them, a page is taken as full."""

    def __init__(self, notebook: Notebook) -> None:
        self._notebook = notebook
        self._pagings: Recent[int, _Paging] = Recent(self._judge)

    def see(self, event: Event) -> None:
        rows, query = event.db_response_returned_rows or 0, event.db_query_text
        # MongoDB logs no statement, and counts only what it returned.
        if query and not _READ.match(query):
            return
        if rows >= self._notebook.thresholds.bulk_rows:
            detail = f"{_reader(event)} read {rows:,} rows of {_tables(event)}"
            self._notebook.note(BULK_READ, event, detail)
        elif query and event.event_outcome != "failure":
            self._turn_page(event, _COMMENT.sub("", query))

    def _turn_page(self, event: Event, query: str) -> None:
        rows, found = event.db_response_returned_rows, list(_PAGE_START.finditer(query))
        if not found or not (size := _page_size(query, found, rows)):
            return
        starts = tuple(start[0] for start in found)
        key = hash((_reader(event), _PAGE_START.sub("", query)))
        paging, limits = self._pagings.get(key), self._notebook.thresholds
        if paging and abs(seconds_of(event) - seconds_of(paging.last)) > limits.burst_seconds:
            self._judge(key, paging)
            paging = None
        paging = paging or self._pagings.put(key, _Paging(event, event))
        if hash(starts) not in paging.starts and (rows is None or rows >= size):
            paging.starts.add(hash(starts))
            paging.last, paging.rows = event, paging.rows + size

    def _judge(self, _: int, paging: _Paging) -> None:
        first, pages, limits = paging.first, len(paging.starts), self._notebook.thresholds
        if paging.rows >= limits.bulk_rows and pages >= limits.read_pages:
            did = "asked for" if first.db_response_returned_rows is None else "read"
            what = f"{paging.rows:,} rows of {_tables(first)}, in {pages:,} pages"
            note = self._notebook.note(PAGED_READ, first, f"{_reader(first)} {did} {what}", pages)
            note.reach(paging.last)

    def close(self) -> None:
        self._pagings.close()


def _page_size(query: str, starts: list[re.Match[str]], rows: int | None) -> int:
    """Give the rows of a full page, or 0 if the query is not known to be one."""
    bounds = "".join(start["key"] or "" for start in starts).lower()
    # An application that polls for new rows also moves its key on, and mostly gets none.
    if rows is None and bounds:
        return 0
    if "between" in bounds or {"<", ">"} <= set(bounds):
        return rows or 0
    return max(map(int, _PAGE_SIZE.findall(query)), default=0)


def _reader(event: Event) -> str:
    return " at ".join(filter(None, (event.user_name, event.source_ip))) or "a client"


def _tables(event: Event) -> str:
    """Name the tables that a statement reads, or else its database."""
    text = event.db_query_text
    dialect = _DIALECTS.get(event.event_dataset) or ("mysql" if "`" in text else "postgres")
    names = _tables_in(text, dialect) if 0 < len(text) <= _LONGEST_PARSED else ""
    return names or event.db_namespace or "an unnamed table"


@lru_cache(maxsize=256)
def _tables_in(statement: str, dialect: str) -> str:
    with needs_extra("logs"):
        import sqlglot
        from sqlglot import exp

    logging.getLogger("sqlglot").setLevel(logging.ERROR)  # It would print the log's text.
    try:
        # sqlglot does not know PostgreSQL's short form of SELECT * FROM.
        tree = sqlglot.parse_one(_SHORT_FORM.sub(r"\1 select * from ", statement), read=dialect)
    except (sqlglot.errors.SqlglotError, RecursionError):
        return ""
    made_up = {each.alias for each in tree.find_all(exp.CTE)}
    tables = (table for table in tree.find_all(exp.Table, bfs=False) if table.name)
    names = (".".join(part.name for part in table.parts) for table in tables)
    return ", ".join(name for name in dict.fromkeys(names) if name not in made_up)
