"""Choosing which changes to a read make its activation's results outdated.

Redoing everything on every change would rewrite a chat's earlier replies and send mails twice. So
what the activation wrote decides. A keyed fact says what holds now, and follows every change. A
plain fact is a record of its moment, and follows only retractions. A lasting fact has happened, and
follows nothing. `docs/concepts.md` gives the rules in full.
"""

from collections.abc import Iterable, Mapping
from enum import IntEnum

from msgspec.structs import replace

from moot._core.board.writer import Writer
from moot._core.model.fact import Rules
from moot._core.model.records import Follow, Read
from moot._core.state.draft import Write

MEMBER = "member"
"""The `call` of the read that stands for one entry of a gathered group."""

Reads = Mapping[Read, Rules]


class Wrote(IntEnum):
    """What an activation wrote. A mix counts as the highest."""

    NOTHING = 0
    STATE = 1
    RECORD = 2
    EFFECT = 3


def kind_of_result(rules: Rules) -> Wrote:
    if rules.effect:
        return Wrote.EFFECT
    return Wrote.STATE if rules.key is not None or rules.personal else Wrote.RECORD


def for_results(
    reads: Reads, writer: Writer, wrote: Wrote, *, timer: bool, keyed_trigger: bool
) -> tuple[Read, ...]:
    """Return an activation's reads, each with what it follows."""
    own = {read for read, rules in reads.items() if writer.may_write(rules)}
    if wrote is Wrote.NOTHING and (timer or not writer.writes or writer.has_effects):
        wrote = Wrote.EFFECT  # It may have done something outside that left no trace here.
    elif wrote is Wrote.STATE and (timer or own):
        wrote = Wrote.RECORD
    # Having written nothing may be its way of saying that a key should have no value.
    states = [kind_of_result(rules) is Wrote.STATE for rules in writer.writes]
    speaks_of_state = not own and (all(states) or (keyed_trigger and any(states)))

    def mode(read: Read, rules: Rules) -> Follow:
        if read.follow is not Follow.ALL or read.call == MEMBER:
            return read.follow
        if wrote is Wrote.EFFECT:
            return Follow.NEVER
        if read in own:
            return Follow.RETRACTIONS if rules.key is None else Follow.WITHDRAWALS
        if writer.strict or wrote is Wrote.STATE:
            return Follow.ALL
        missed = not read.found and (read.key is not None or read.call == "find")
        if wrote is Wrote.RECORD or not (missed or speaks_of_state):
            return Follow.RETRACTIONS
        watched = rules.name in writer.watches or not writer.watches.isdisjoint(rules.bases)
        return Follow.ALL_BUT_NEWS if watched else Follow.ALL

    return _with_modes((read, mode(read, rules)) for read, rules in reads.items())


def for_questions(reads: Reads, writer: Writer) -> tuple[Read, ...]:
    """Return the reads that void a question, whatever else its turn wrote."""
    return tuple(
        read
        for read, rules in reads.items()
        if read.follow is Follow.ALL and not writer.may_write(rules)
    )


def for_transaction(reads: Reads, writes: Iterable[Write]) -> tuple[Read, ...]:
    """Return the reads that void a question which a transaction asked."""
    written = {name for write in writes for name in (write.kind.name, *write.kind.bases)}
    return _with_modes(
        (read, Follow.WITHDRAWALS if read.found and rules.key is None else Follow.ALL)
        for read, rules in reads.items()
        if rules.name not in written
    )


def _with_modes(modes: Iterable[tuple[Read, Follow]]) -> tuple[Read, ...]:
    chosen = []
    for read, mode in modes:
        nothing_to_lose = not read.found and mode in (Follow.RETRACTIONS, Follow.WITHDRAWALS)
        chosen.append(replace(read, follow=Follow.NEVER if nothing_to_lose else mode))
    return tuple(chosen)
