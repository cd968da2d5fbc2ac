"""The parties that are reported: those that were read, with a person's corrections."""

from typing import NamedTuple

from moot import Entry, View
from moot.apps.contracts._extract.names import name_key
from moot.apps.contracts._facts import Party, PartyCorrection

READER = "parties"  # the name of the source that reads them


class Member(NamedTuple):
    """`id` is the entry that gives the name. `key` is that of the name as it was read."""

    party: Party
    id: str
    key: str
    corrected_by: str | None = None


def roster(view: View) -> list[Member]:
    corrections = {entry.value.party: entry for entry in view.all(PartyCorrection)}
    members = []
    for entry in _as_read(view):
        key = name_key(entry.value.name)
        if said := corrections.pop(key, None):
            party = entry.value.model_copy(update={"name": said.value.name, "confidence": 1})
            members.append(Member(party, said.id, key, said.value.by))
        else:
            members.append(Member(entry.value, entry.id, key))
    for key, said in corrections.items():
        party = Party(clause=0, start=0, quote="", name=said.value.name, confidence=1)
        members.append(Member(party, said.id, key, said.value.by))
    return [member for member in members if member.party.name]


def _as_read(view: View) -> list[Entry[Party]]:
    """A rival counts only where the first reader found fewer than two parties."""
    entries = sorted(view.all(Party), key=lambda entry: (entry.value.clause, entry.value.start))
    own = [entry for entry in entries if entry.author == READER]
    found = []
    known: set[str] = set()
    for entry in own if len(own) >= 2 else own + entries:
        if name_key(entry.value.name) not in known:
            known.update(map(name_key, (entry.value.name, *entry.value.short_names)))
            found.append(entry)
    return found
