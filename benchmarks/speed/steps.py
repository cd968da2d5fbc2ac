"""The cost of a step, for sources that do nothing."""

from collections.abc import Iterator
from functools import partial

from benchmarks.speed import floors, graphs, teams
from benchmarks.speed.pairing import Row, compare, interleave

UNIT = "µs a step"


def relay(repeats: int) -> Iterator[Row]:
    arms = {
        "Moot": partial(teams.relay, "memory"),
        "LangGraph": partial(graphs.relay, "memory"),
        "LangGraph with no saver": partial(graphs.relay, "none"),
    }
    samples = interleave(arms, repeats)
    yield compare("Relay, memory", UNIT, samples, "LangGraph")
    yield compare("Relay, memory", UNIT, samples, "LangGraph with no saver")
    arms = {
        "Moot": partial(teams.relay, "sqlite"),
        "LangGraph": partial(graphs.relay, "sqlite"),
        "bare store": floors.sqlite_relay,
    }
    samples = interleave(arms, repeats)
    yield compare("Relay, SQLite", UNIT, samples, "LangGraph")
    yield compare("Relay, SQLite", UNIT, samples, "bare store")


def fan_out(repeats: int) -> Iterator[Row]:
    for title, store in (("memory", "memory"), ("SQLite", "sqlite")):
        arms = {"Moot": partial(teams.fan_out, store), "LangGraph": partial(graphs.fan_out, store)}
        samples = interleave(arms, repeats)
        yield compare(f"Fan-out to 100, {title}", UNIT, samples, "LangGraph")


def idle(repeats: int) -> Iterator[Row]:
    arms = {
        "Moot": partial(teams.relay, "memory", teams.idle_sources()),
        "picky": partial(teams.relay, "memory", teams.picky_sources()),
        "the relay alone": partial(teams.relay, "memory"),
        "LangGraph": partial(graphs.relay, "memory", idle=1000),
    }
    samples = interleave(arms, repeats)
    yield compare("Relay beside 1,000 idle sources", UNIT, samples, "the relay alone")
    yield compare("Relay beside 1,000 idle sources", UNIT, samples, "LangGraph")
    title = "Relay beside 1,000 predicates on its type"
    yield compare(title, UNIT, samples, "the relay alone", ours="picky")


def straggler(repeats: int) -> Iterator[Row]:
    arms = {"Moot": teams.straggler, "LangGraph": graphs.straggler, "critical path": lambda: 500.0}
    samples = interleave(arms, min(repeats, 3))
    yield compare("Straggler", "ms", samples, "critical path")
    yield compare("Straggler", "ms", samples, "LangGraph")
