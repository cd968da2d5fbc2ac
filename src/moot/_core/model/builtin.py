"""Facts that the runtime itself understands."""

from pydantic import Field, JsonValue

from moot._core.model.fact import PUBLIC, Fact

RUNTIME = "moot"
"""The author of what the runtime itself writes."""


class Setting(Fact, key="name", name="moot.Setting"):
    """A value that every source may read with `view.setting`. The last one posted holds."""

    name: str
    value: JsonValue


class Alias(Fact, key="label", name="moot.Alias"):
    """One label for a canonical name, which `view.canonical` looks up."""

    label: str
    canonical: str


class Presence(Fact, name="moot.Presence"):
    """Someone who is sending heartbeats. It is withdrawn after `timeout` seconds of silence."""

    name: str
    timeout: float = Field(gt=0, allow_inf_nan=False)


Setting.__rules__.blind = Alias.__rules__.blind = True
PUBLIC.update((Setting.__rules__.name, Alias.__rules__.name))
Presence.__rules__.reserved = Presence.__rules__.pinned = True
