"""From a specialist's notes to evidence."""

from ._detect.notes import BY_OUTSIDER, BY_SOURCE, EXTERNAL, GUESSED, LATERAL, Note, Notebook
from ._facts import Finding, Origin
from ._leads import leads_from

_WEIGHTS = {"informational": 0.1, "low": 0.3, "medium": 0.6, "high": 0.8, "critical": 1.0}
_DETAIL_LENGTH = 240


def finding_from(note: Note, notebook: Notebook, found_in: str) -> Finding:
    """`found_in` is the kind of record, so that its leads do not merely find it again."""
    detection, records = note.detection, tuple(note.samples.values())
    detail = " ".join(note.detail.split())
    if len(detail) > _DETAIL_LENGTH:
        detail = detail[: _DETAIL_LENGTH - 1] + "…"
    side = "outside" if note.outsiders else notebook.side(note.source or note.target)
    where = f"{note.host}: " if note.host else ""
    who = f" (from {note.source})" if note.source and note.source not in detail else ""
    return Finding(
        kind=detection.kind,
        summary=f"{where}{detection.says}{': ' if detail else ''}{detail}{who}",
        at=note.at,
        weight=_WEIGHTS[detection.level],
        title=detection.says,
        detail=detail + who,
        why=detection.why,
        level=detection.level,
        origin=Origin(path=note.path, record=records[0].record),
        until=note.until,
        count=note.count,
        tactics=detection.tactics,
        techniques=detection.techniques,
        argues=_argues(note, side),
        refutes=detection.refutes,
        attempt=detection.attempt,
        host=note.host,
        account=note.account,
        source=note.source,
        target=note.target,
        domain=note.domain,
        hash=note.hash,
        realm=note.realm,
        service=note.service,
        operation=note.operation,
        affected=note.affected,
        access_keys=tuple(filter(None, (note.key, note.issued_key))),
        strangers=len(note.outsiders),
        leads=tuple(leads_from(note, notebook, found_in)),
        records=records,
        rules=tuple(sorted(note.rules)),
    )


def _argues(note: Note, side: str) -> tuple[str, ...]:
    """Settle the claims that depend on where the acting address lies."""
    outside = side == "outside"
    settled = {
        BY_SOURCE: EXTERNAL if outside else LATERAL if side == "inside" else "",
        BY_OUTSIDER: EXTERNAL if outside else "",
        GUESSED: GUESSED if outside else "",
    }
    return tuple(filter(None, (settled.get(claim, claim) for claim in note.detection.argues)))
