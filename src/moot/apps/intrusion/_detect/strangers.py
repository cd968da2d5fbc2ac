"""Sums up the internet's background noise: outside addresses that tried something and failed."""

from collections import Counter, defaultdict
from dataclasses import replace
from itertools import islice

from .notes import Note, Notebook

_NAMED = 3
_SAMPLES = 5


def summed_up(notebook: Notebook) -> list[Note]:
    """Give the notes, with one for each kind of attempt on each target that many strangers made."""
    did_more = notebook.got_further | {
        note.source
        for note in notebook.notes
        if note.source and note.detection.is_alert and not note.detection.attempt
    }
    kept: list[Note] = []
    crowds: dict[tuple[str, ...], list[Note]] = defaultdict(list)
    for note in notebook.notes:
        detection = note.detection
        outside = note.outsiders or notebook.side(note.source) == "outside"
        # Whoever calls a cloud's API has a key to it, and is no stranger.
        if detection.attempt and outside and not note.operation and note.source not in did_more:
            crowds[detection.kind, detection.level, note.host, note.realm, note.service].append(
                note
            )
        else:
            kept.append(note)
    for notes in crowds.values():
        addresses: Counter[str] = Counter()
        for note in notes:
            addresses.update(note.outsiders or {note.source: note.count})
        many = len(addresses) >= notebook.thresholds.summed_strangers
        kept += [_sum(notes, addresses)] if many and len(notes) > 1 else notes
    return kept


def _sum(notes: list[Note], addresses: Counter[str]) -> Note:
    busiest = max(notes, key=lambda note: (not note.outsiders, note.count))
    named = ", ".join(address for address, _ in addresses.most_common(_NAMED))
    count = sum(note.count for note in notes)
    others = (note for note in notes if note.path == busiest.path)
    samples = (item for note in (busiest, *others) for item in islice(note.samples.items(), 1))
    return replace(
        busiest,
        detail=f"{count:,} tries from {len(addresses):,} outside addresses, most from {named}. "
        f"The busiest: {busiest.detail}",
        at=min(note.at for note in notes),
        until=max(note.until for note in notes),
        count=count,
        source="",
        target="",
        account="",
        tried=(),
        samples=dict(islice(dict(samples).items(), _SAMPLES)),
        rules={rule for note in notes for rule in note.rules},
        outsiders=addresses,
    )
