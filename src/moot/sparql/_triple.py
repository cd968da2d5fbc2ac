"""Free-form triples, and the line between them and Moot's own."""

from moot import Fact
from moot._extras import needs_extra
from moot.sparql._terms import PREFIXES, A, type_iri

_OWN_SUBJECTS = tuple(f"<{PREFIXES[name]}" for name in ("entry", "agent", "task"))
_OWN_PREDICATES = (A, *(f"<{PREFIXES[name]}" for name in ("prop", "meta", "prov")))
_OWN_TYPES = {type_iri(name) for name in ("AgentStatus", "Lock", "LockRequest", "Claim")}


class Triple(Fact, key=("subject", "predicate", "object"), name="moot.sparql.Triple"):
    """A statement made by SPARQL Update. Each term is in N-Triples syntax."""

    # Keyed and not merged, since a merged value that was deleted could never be inserted again.
    subject: str
    predicate: str
    object: str


def is_own(triple: Triple) -> bool:
    """Return whether a triple would read as a statement of Moot's. Annotating an entry does not."""
    if triple.subject.startswith(_OWN_SUBJECTS):
        return triple.predicate.startswith(_OWN_PREDICATES)
    return triple.predicate == A and triple.object in _OWN_TYPES


def line(triple: Triple) -> str:
    """Return nothing for one that was posted as a plain fact, and that an update would refuse."""
    with needs_extra("sparql"):
        from pyoxigraph import RdfFormat, parse

    text = f"{triple.subject} {triple.predicate} {triple.object} .\n"
    try:
        (quad,) = parse(text, RdfFormat.N_TRIPLES)
    except (SyntaxError, ValueError):
        return ""
    read = Triple(subject=str(quad.subject), predicate=str(quad.predicate), object=str(quad.object))
    return "" if is_own(read) else f"{quad.triple} .\n"
