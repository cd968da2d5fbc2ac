"""The arguments of a call that waits, as they are shown and as they are run.

A waiting call is validated again in whichever process resumes it, and that need not give the same:
a default may be a new id or the time, and a set has no fixed order.
"""

from dataclasses import dataclass
from typing import Any, Self

from moot.llm._projection import quoted

Json = dict[str, Any]

_ABSENT = object()


@dataclass(frozen=True, slots=True)
class Arguments:
    schema: Json
    given: Json
    """What the model sent, with any changing default fixed at its first value."""
    shown: Json
    """What the tool will receive."""

    @classmethod
    def of(cls, schema: Json, sent: Json, first: Json, now: Json) -> Self:
        """`first` and `now` are the validated arguments when the call was first made, and now."""
        fields = schema.get("properties", {})
        given, shown = _settled(sent, _flat(first, sent, fields), _flat(now, sent, fields))
        return cls(schema, {k: v for k, v in given.items() if k in sent or k in fields}, shown)

    def form(self) -> Json | None:
        """Make the tool's schema a form in which every argument may be edited, and none has to."""
        if not self.shown:
            return None
        defaults = self._defaults()
        fields = {
            name: {**field, "default": defaults[name]} if name in defaults else field
            for name, field in self.schema.get("properties", {}).items()
        }
        return {"additionalProperties": False, **self.schema, "properties": fields, "required": []}

    def edits(self, values: Json) -> Json:
        """Return those of a form's values that were changed. It may send back all that it shows."""
        defaults = self._defaults()
        return {k: v for k, v in values.items() if k not in defaults or defaults[k] != v}

    def _defaults(self) -> Json:
        """An edit is validated like the model's input, so a form must not show converted values."""
        alike = {k: v for k, v in self.given.items() if _kind(v) is _kind(self.shown.get(k, v))}
        return self.shown | alike


def _kind(value: object) -> type:
    return float if type(value) is int else type(value)


def _flat(arguments: Json, sent: Json, fields: Json) -> Json:
    """A tool whose only parameter is a model has that model's fields as its arguments."""
    match list(arguments.items()):
        case [(name, dict() as inner)] if not inner.keys().isdisjoint(fields) and (
            name not in fields or not isinstance(sent.get(name), dict)
        ):
            return inner
    return arguments


def _settled(sent: Any, first: Any, now: Any) -> tuple[Any, Any]:
    """Return the value to validate and the one to show. Any other change is shown as it is now."""
    if first == now:
        return sent, now
    if sent is _ABSENT:
        return first, first
    if all(isinstance(one, dict) for one in (sent, first, now)):
        pairs = {k: _settled(sent.get(k, _ABSENT), first.get(k, v), v) for k, v in now.items()}
        fixed = {name: given for name, (given, _) in pairs.items() if given is not _ABSENT}
        return sent | fixed, {name: shown for name, (_, shown) in pairs.items()}
    if all(isinstance(one, list) for one in (sent, first, now)):
        if sorted(map(quoted, first)) == sorted(map(quoted, now)):
            return sent, first
        if len(sent) == len(first) == len(now):
            items = list(map(_settled, sent, first, now))
            return [given for given, _ in items], [shown for _, shown in items]
    return sent, now
