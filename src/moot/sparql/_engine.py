"""The child process that holds the triples and runs SPARQL. It imports nothing of Moot's.

Oxigraph cannot be interrupted, and a deep enough query overflows its stack. Here either costs only
this process. Requests and replies are MessagePack maps, each after its length in eight bytes.
"""

import faulthandler
import io
import re
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from msgspec import msgpack
from pyoxigraph import (
    DefaultGraph,
    NamedNode,
    Quad,
    QueryBoolean,
    QueryResultsFormat,
    QueryTriples,
    RdfFormat,
    Store,
    parse,
)

_MEMORY_PER_BYTE = 25
"""Room for the store, its mirror and two dumps, for each byte of N-Triples."""

_REMOTE = re.compile(r"service|load", re.IGNORECASE | re.ASCII)
_FROM = re.compile(r"from", re.IGNORECASE | re.ASCII)
_READING = re.compile(r"where|delete|clear|drop|add|move|copy", re.IGNORECASE | re.ASCII)
_ESCAPE = re.compile(r"\\\\|\\(?:u|U0000)00([46][1-9A-Fa-f]|[57][0-9Aa])")
_NOT_KEYWORDS = re.compile(r""""[^"\n]*"|'[^'\n]*'|<[^<>\s]*>|#.*|[?$:@][\w-]*""")


class Refusal(Exception):
    """The arguments are a code, and a detail."""


class _Capped(io.BytesIO):
    """Each format that is written here has one line for a row."""

    def __init__(self, lines: int, size: int) -> None:
        super().__init__()
        self._lines, self._size = lines, size

    def write(self, data: Any) -> int:
        self._lines -= bytes(data).count(b"\n")
        if self._lines < 0:
            raise Refusal("rows", "")
        if self.tell() + len(data) > self._size:
            raise Refusal("bytes", "")
        return super().write(data)


class Engine:
    def __init__(self, settings: dict[str, Any]) -> None:
        self._settings, self._prefixes = settings, settings["prefixes"]
        self._store, self._shared = Store(), NamedNode(settings["graph"])
        self._store.add_graph(self._shared)
        self._graphs: list[NamedNode | DefaultGraph] = [self._shared]
        self._loaded = 0

    def change(self, remove: bytes, add: bytes, add_blank: bytes) -> None:
        """Loading is the fast way in, but renames blank nodes."""
        self._loaded += len(add) + len(add_blank)
        for graph in self._graphs:
            for quad in _quads(remove, graph):
                self._store.remove(quad)
            self._store.load(add, RdfFormat.N_TRIPLES, to_graph=graph, lenient=True)
            self._store.extend(_quads(add_blank, graph))

    def query(self, text: str) -> tuple[str, bytes]:
        rows, size = self._settings["max_rows"], self._settings["max_bytes"]
        with self._limited():
            _refuse_remote(text, lambda probe: Store().query(probe, prefixes=self._prefixes))
            # Oxigraph lets `default_graph` override the query's own FROM.
            default = None if self._names_graphs(text) else self._shared
            found = self._store.query(text, prefixes=self._prefixes, default_graph=default)
            if isinstance(found, QueryBoolean):
                return "boolean", b"true" if found else b"false"
            if isinstance(found, QueryTriples):
                found.serialize(output := _Capped(rows, size), RdfFormat.N_TRIPLES)
                return "triples", output.getvalue()
            found.serialize(output := _Capped(rows + 1, size), QueryResultsFormat.TSV)
            return "rows", output.getvalue()

    def update(self, text: str) -> tuple[list[list[str]], list[list[str]], bool]:
        """Return what an update would add and remove, and whether that depends on the data."""
        with self._limited():
            _refuse_remote(text, lambda probe: Store().update(probe, prefixes=self._prefixes))
            try:
                Store().update(_misspelt(text, _READING), prefixes=self._prefixes)
            except (SyntaxError, RuntimeError):
                added, removed = self._try_out(text)
                return self._terms(added), self._terms(removed), True
            (scratch := Store()).update(text, prefixes=self._prefixes)
            return self._terms(list(scratch)), [], False

    def _names_graphs(self, query: str) -> bool:
        """Return whether a query has a FROM or FROM NAMED clause."""
        try:
            if (probe := _misspelt(query, _FROM)) != query:
                with suppress(RuntimeError):  # It has been parsed.
                    Store().query(probe, prefixes=self._prefixes)
        except SyntaxError:
            return True
        return False

    def _try_out(self, text: str) -> tuple[list[Quad], list[Quad]]:
        """Run an update, compare, and undo it. Only what the board commits may stay."""
        store = self._store
        if len(self._graphs) == 1:  # An update cannot be told which graph is the default one.
            store.update(f"ADD {self._shared} TO DEFAULT")
            self._graphs.append(DefaultGraph())
        before = self._dump()
        store.update(text, prefixes=self._prefixes)
        after = self._dump()
        differences = after - before, before - after
        if sum(map(len, differences)) > 2 * self._settings["max_rows"]:
            raise Refusal("changes", "")
        added, removed = (
            list(parse(b"\n".join(lines), RdfFormat.N_QUADS, lenient=True)) for lines in differences
        )
        for quad in added:
            store.remove(quad)
        store.extend(removed)
        for graph in set(store.named_graphs()) - {self._shared}:
            store.remove_graph(graph)
        store.add_graph(self._shared)
        return added, removed

    def _dump(self) -> set[bytes]:
        return set((self._store.dump(format=RdfFormat.N_QUADS) or b"").split(b"\n"))

    def _terms(self, quads: list[Quad]) -> list[list[str]]:
        for quad in quads:
            if quad.graph_name not in (self._shared, DefaultGraph()):
                raise Refusal("graph", str(quad.graph_name))
        triples = sorted({(str(q.subject), str(q.predicate), _object(q)) for q in quads})
        if len(triples) > self._settings["max_rows"]:
            raise Refusal("changes", "")
        if sum(len(term) for triple in triples for term in triple) > self._settings["max_bytes"]:
            raise Refusal("bytes", "")
        return list(map(list, triples))

    @contextmanager
    def _limited(self) -> Iterator[None]:
        # The parent kills this at the timeout. The watchdog is for when the parent has died.
        faulthandler.dump_traceback_later(2 * self._settings["timeout"] + 1, exit=True)
        _limit("RLIMIT_DATA", self._settings["max_memory"] + _MEMORY_PER_BYTE * self._loaded)
        try:
            yield
        finally:
            _limit("RLIMIT_DATA", None)
            faulthandler.cancel_dump_traceback_later()


def _object(quad: Quad) -> str:
    return str(quad.triple).split(" ", 2)[2]


def _quads(text: bytes, graph: NamedNode | DefaultGraph) -> Iterator[Quad]:
    triples = parse(text, RdfFormat.N_TRIPLES, lenient=True)
    return (Quad(one.subject, one.predicate, one.object, graph) for one in triples)


def _misspelt(text: str, words: re.Pattern[str]) -> str:
    """Spoil each occurrence of some words. Only where one is a keyword does that break the text.

    So the real parser says what is a keyword, and no second one can come to disagree with it.
    """
    text = _ESCAPE.sub(lambda found: chr(int(found[1], 16)) if found[1] else found[0], text)
    return words.sub(lambda found: found[0][:2] + "q" + found[0][3:], text)


def _refuse_remote(text: str, run: Callable[[str], object]) -> None:
    if (probe := _misspelt(text, _REMOTE)) == text:
        return
    try:
        with suppress(RuntimeError):  # It has been parsed, which is all that matters here.
            run(probe)
    except SyntaxError:
        # The text is refused either way. This only chooses the more helpful message.
        if word := _REMOTE.search(_NOT_KEYWORDS.sub(" ", _ESCAPE.sub("", text))):
            raise Refusal("remote", word[0].upper()) from None
        raise


def _limit(name: str, value: int | None) -> None:
    if sys.platform != "win32":
        import resource

        with suppress(ValueError, OSError):
            hard = resource.getrlimit(getattr(resource, name))[1]
            resource.setrlimit(getattr(resource, name), (hard if value is None else value, hard))


def _requests() -> Iterator[dict[str, Any]]:
    while header := sys.stdin.buffer.read(8):
        yield msgpack.decode(sys.stdin.buffer.read(int.from_bytes(header)))


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    requests = _requests()
    engine = Engine(next(requests))
    _limit("RLIMIT_CORE", 0)
    _limit("RLIMIT_NOFILE", 3)  # A second guard: with no descriptor to spare, there is no socket.
    for request in requests:
        try:
            reply = {"value": getattr(engine, request.pop("call"))(**request)}
        except Refusal as refusal:
            reply = {"refused": refusal.args}
        except SyntaxError as error:
            reply = {"refused": ("syntax", str(error))}
        except (RuntimeError, OSError, ValueError) as error:
            reply = {"refused": ("failed", str(error))}
        data = msgpack.encode(reply)
        sys.stdout.buffer.write(len(data).to_bytes(8) + data)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    main()
