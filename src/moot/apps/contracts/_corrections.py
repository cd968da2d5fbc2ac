"""A person's corrections. The sources re-derive whatever rested on the old reading."""

from collections.abc import Mapping, Sequence
from datetime import date
from difflib import get_close_matches

from moot import BadInput, Board, Fact, Turn, View
from moot.apps.contracts._case import Case
from moot.apps.contracts._classify.rules import TYPES, usual_name
from moot.apps.contracts._extract.currencies import could_be, currencies_for
from moot.apps.contracts._extract.names import name_key
from moot.apps.contracts._facts import (
    FIELDS,
    Amendment,
    Correction,
    CurrencyCorrection,
    KeyTerm,
    PartyCorrection,
    Quantity,
    Quoted,
    Retyping,
)
from moot.apps.contracts._intake.script import simplified
from moot.apps.contracts._rejections import REASON, EarlierReadings
from moot.apps.contracts._roster import roster

_REJECTABLE = (Quoted, Amendment, Correction, Retyping, PartyCorrection, CurrencyCorrection)


async def correct(board: Board, values: Mapping[str, str], reject: Sequence[str], by: str) -> None:
    """Make all of the corrections, or none of them."""

    def write(turn: Turn) -> None:
        for about, value in values.items():
            turn.post(_correction(turn, about.strip(), value.strip(), by), because=())
        for id in _current(board.view(), reject):
            entry = turn.entry(id)
            if entry is None or not isinstance(entry.value, _REJECTABLE):
                raise BadInput(
                    f"This contract has no reading, finding, amendment or correction {id!r}."
                )
            turn.retract(id, reason=REASON)

    await board.transact(write, author=by)


def _current(view: View, ids: Sequence[str]) -> list[str]:
    """An id may come from a report that was made before the contract was read again.

    A key term's id stands for the reading that gave it its value.
    """
    chosen = {
        entry.id: entry.value.readings[0].id
        for entry in view.page(KeyTerm, limit=None, history=True)
        if entry.value.readings
    }
    ids = [chosen.get(id, id) for id in ids]
    earlier = EarlierReadings(view)
    later = {one.id: earlier.successors(one) for one in earlier.entries if one.id in ids}
    return [current for id in ids for current in later.get(id) or [id]]


def _correction(view: View, about: str, value: str, by: str) -> Fact:
    word, _, which = about.partition(" ")
    if word.lower() == "party":
        return _party(view, which.strip(), value, by)
    if about.lower() == "currency":
        return _currency(view, value, by)
    if word.lower() == "clause":
        index = _clause_index(view, simplified(which.strip()))
        types = sorted({usual_name(name.strip()) for name in value.split(",")} - {""})
        for kind in types:
            # A person may coin a type, but one that is nearly a known one is a slip.
            if kind not in TYPES and (meant := get_close_matches(kind, TYPES, cutoff=0.85)):
                raise BadInput(f"{kind!r} is not a type of clause. Did you mean {meant[0]}?")
        return Retyping(clause=index, types=tuple(types), by=by)
    field = about.lower().replace(" ", "_").replace("-", "_")
    if field not in FIELDS:
        raise BadInput(
            f"{about!r} cannot be set. Use {', '.join(FIELDS)}, currency, 'party NAME' "
            "or 'clause NUMBER'."
        )
    if value and field.endswith("date"):
        try:
            value = date.fromisoformat(value).isoformat()
        except ValueError:
            raise BadInput(f"{value!r} is not a date. Write it as YYYY-MM-DD.") from None
        if not "1900" <= value < "2200":
            raise BadInput(f"{value} is out of range. Give a date from 1900 to 2199.")
    return Correction(field=field, value=value, by=by)


def _party(view: View, which: str, name: str, by: str) -> PartyCorrection:
    """Rename or remove the party that `which` names, or add one if it is empty."""
    members = roster(view)
    if not which:
        if not name_key(name):
            raise BadInput("Give the party's name, as in 'party=Alder Ltd'.")
        return PartyCorrection(party=name_key(simplified(name)), name=name, by=by)
    key = name_key(simplified(which))
    found = [one for one in members if key in (one.key, name_key(simplified(one.party.name)))] or [
        one
        for one in members
        if key in map(name_key, (*one.party.short_names, one.party.role or "-"))
    ]
    if len(found) != 1 or not key:
        names = "; ".join(one.party.name for one in members) or "none"
        raise BadInput(
            f"{which!r} does not name one party. The parties are: {names}. "
            "To add one, write 'party=NAME'."
        )
    return PartyCorrection(party=found[0].key, name=name, by=by)


def _currency(view: View, code: str, by: str) -> CurrencyCorrection:
    signs = {entry.value.shared_sign for entry in view.all(Quantity)} - {""}
    if not signs:
        raise BadInput("Every sum in this contract names its currency, so none can be set.")
    if not any(could_be(sign, code.upper()) for sign in signs):
        raise BadInput(
            f"The sums here cannot be in {code!r}. Use one of {', '.join(currencies_for(signs))}."
        )
    return CurrencyCorrection(currency=code.upper(), by=by)


def _clause_index(view: View, number: str) -> int:
    """A number names a clause of the contract as amended, and # any that the report lists."""
    case = Case(view)
    in_force = {clause.index for clause in case.stages[-1]}
    found = {
        at: clause.index
        for at, clause in enumerate(case.listed)
        if number == f"#{at}" or (number and number == clause.number and clause.index in in_force)
    }
    if not found:
        raise BadInput(f"No clause is numbered {number!r}. Give its number, or # and its index.")
    if len(found) > 1:
        choices = ", ".join(f"'clause #{at}'" for at in found)
        raise BadInput(f"Several clauses are numbered {number}. Use one of {choices}.")
    return next(iter(found.values()))
