"""Classification: rivals post labels in their own words, and one source weighs them."""

from collections import defaultdict
from collections.abc import Sequence

from moot import Alias, Entry, Settled, Source, Turn, on
from moot.apps.contracts._classify.rules import label_by_rules, usual_name
from moot.apps.contracts._classify.statistical import label_by_statistics
from moot.apps.contracts._facts import Clause, Contract, Label, Retyping, TypeOpinion, Typing
from moot.apps.contracts._sources.text import NEW_TEXT, Origin, Text

ACCEPTED = 0.9  # the summed confidence that gives a clause a type
DISPUTED = 0.75  # support from which a type that falls short is still shown


@on(NEW_TEXT, reads=Clause, writes=Label)
async def wording(origin: Origin, turn: Turn) -> None:
    Text(origin, turn).read_each(label_by_rules)


@on(NEW_TEXT, reads=Clause, writes=Label)
async def statistics(origin: Origin, turn: Turn) -> None:
    if turn.peek().all(Contract)[0].value.language == "en":
        Text(origin, turn).read_each(label_by_statistics)


class Aliases(Source):
    """Fills the alias table with the labels in use. An alias that a person posted stays."""

    name = "aliases"
    watches = Label
    writes = Alias

    async def act(self, new: list[Entry[Label]], turn: Turn) -> None:
        for name in sorted({entry.value.name for entry in new}):
            if name != usual_name(name) and not turn.get(Alias, name):
                turn.post(Alias(label=name, canonical=usual_name(name)), because=())


class Typist(Source):
    name = "typist"
    watches = Settled(TypeOpinion, Alias)
    writes = (Typing,)
    owns = ("Typing.types", "Typing.disputed")

    async def act(self, percept: object, turn: Turn) -> None:
        labels: dict[int, list[Entry[Label]]] = defaultdict(list)
        for entry in turn.all(Label):
            labels[entry.value.clause].append(entry)
        names = {entry.value.label: entry.value.canonical for entry in turn.all(Alias)}
        wanted = {
            index: (_weigh(index, entries, names), [entry.id for entry in entries])
            for index, entries in labels.items()
        }
        for said in turn.all(Retyping):
            index = said.value.clause
            wanted[index] = Typing(clause=index, types=said.value.types), [said.id]
        for typing, grounds in wanted.values():
            turn.post(typing, because=grounds)


def _weigh(index: int, entries: Sequence[Entry[Label]], names: dict[str, str]) -> Typing:
    support: dict[str, float] = defaultdict(float)
    objection: dict[str, float] = defaultdict(float)
    for entry in entries:
        label = entry.value
        side = objection if label.against else support
        side[names.get(label.name, label.name)] += label.confidence
    types = [kind for kind in support if round(support[kind] - objection[kind], 2) >= ACCEPTED]
    disputed = [kind for kind in support if kind not in types and support[kind] >= DISPUTED]
    return Typing(clause=index, types=tuple(sorted(types)), disputed=tuple(sorted(disputed)))


SOURCES = (wording, statistics, Aliases(), Typist())
