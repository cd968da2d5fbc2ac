"""Writing decisions and rulings, each tied to exactly the state of the subject that it is about.

Both carry reads of the subject's conclusions and of their supports. The fold withdraws them while
those reads give other answers, and brings them back if the change is undone.
"""

from collections.abc import Callable, Iterable

from moot._core.board.history import view_at
from moot._core.board.session import Session
from moot._core.errors import BadInput
from moot._core.model.builtin import RUNTIME
from moot._core.model.canonical import spell
from moot._core.model.receipt import Receipt, WriteReason, refusal
from moot._core.model.records import Ending, Read, Revoke, StoredJustification
from moot._core.reasoning.answers import option
from moot._core.reasoning.arbiter import (
    Decision,
    Outcome,
    Resolution,
    Ruling,
    conflict_id,
    is_in_flux,
    outcome,
)
from moot._core.reasoning.backlog import backlog
from moot._core.reasoning.escalation import POLICY
from moot._core.reasoning.subjects import CONCLUSION, DECISION, RULING, subject, subjects
from moot._core.reasoning.vocabulary import UNKNOWN
from moot._core.state.draft import Draft, Write
from moot._core.state.view import View


async def settle_conflict(
    session: Session, question_id: str, choice: str, by: str, note: str
) -> Receipt:
    """Decide the subject whose conflict has an id, if it is still in that state."""

    def find(view: View) -> Outcome | None:
        about = backlog(view).conflicts.get(question_id)
        return None if about is None else outcome(view, about)

    return await _settle(session, find, choice, by, note)


async def decide(
    session: Session, about: str, verdict: str, by: str, note: str, seen: int | None
) -> Receipt:
    shown = None if seen is None else outcome(await view_at(session.replica, seen), about)

    def find(view: View) -> Outcome | None:
        found = outcome(view, about)
        if shown is not None and _state_of(shown) != _state_of(found):
            return found if found.reason is Resolution.DECIDED else None
        if not found.sides:
            known = ", ".join(list(subjects(view._state).by_name)[:20]) or "there are none"
            raise BadInput(f"Nothing has been concluded about {about!r}. Subjects: {known}.")
        return found

    return await _settle(session, find, verdict, by, note)


def _state_of(found: Outcome) -> str | None:
    return conflict_id(found) if found.sides else None


async def _settle(
    session: Session, find: Callable[[View], Outcome | None], choice: str, by: str, note: str
) -> Receipt:
    await session.replica.catch_up()
    view = session.replica.view()
    found = find(view)
    shown = found and _state_of(found)
    while found and _state_of(found) == shown and not is_in_flux(view, found.about):
        if found.reason is Resolution.DECIDED:
            return refusal(WriteReason.REJECTED)
        verdict = option(choice, (*(side.verdict for side in found.sides), UNKNOWN))
        fact = Decision(about=found.about, verdict=verdict, by=by, note=note)
        write = Write.of(fact, by, _justification(view, found, personal=True))
        draft = _draft(view, by, [write])
        for old in subject(view._state, found.about).decisions[-1:]:  # It must never come back.
            draft.ops.append(Revoke(old.id, (old.position,)))
        result = await session.commit_as_author(draft)
        if result.ending is not Ending.STALE:
            return result.receipts[0]
        view = session.replica.view()
        found = find(view)
    return refusal(WriteReason.STALE_VERSION)


def rulings(view: View, due: Iterable[str], round: int) -> Draft | None:
    """Draft a ruling for each of some subjects. One that was made before comes back as it was."""
    writes = []
    for about in due:
        found = outcome(view, about)
        if not found.verdict:
            continue
        justification = _justification(view, found, personal=False)
        decided, policy = view.find(Decision, about=about), view._state.live(POLICY, spell(()))
        justification.because += tuple(entry.id for entry in decided)
        justification.reads += (
            Read("find", DECISION, bool(decided), where=(("about", spell(about)),)),
            Read(
                "get", POLICY, policy is not None, key=spell(()), id=policy.id if policy else None
            ),
        )
        write = Write.of(
            Ruling(about=about, verdict=found.verdict, reason=found.reason), RUNTIME, justification
        )
        if (old := subject(view._state, about).rulings.get(write.raw)) and not old.rejected:
            write.id = old.id
        writes.append(write)
    return _draft(view, RUNTIME, writes, round) if writes else None


def _justification(view: View, found: Outcome, *, personal: bool) -> StoredJustification:
    nodes = view._state.nodes
    conclusions = [entry for side in found.sides for entry in side.conclusions]
    held = tuple(entry.id for entry in conclusions if view.stands(entry.id))
    cited = dict.fromkeys(id for entry in conclusions for id in entry.value.supports if id in nodes)
    reads = (
        Read("find", CONCLUSION, bool(held), where=(("about", spell(found.about)),)),
        *(Read("entry", nodes[id].kind.name, view.stands(id), id=id) for id in cited),
    )
    return StoredJustification(held, reads=reads, personal=personal)


def _draft(view: View, author: str, writes: list[Write], round: int = 0) -> Draft:
    """Make a draft that holds only if no conclusion has changed, nor any support."""
    regions = {CONCLUSION, DECISION, POLICY, RULING}
    draft = Draft(
        author, round=round, snapshot=view.position, writes=writes, regions=regions, alone=True
    )
    cited = [read for write in writes for read in write.justification.reads if read.call == "entry"]
    draft.checks.append(
        ("supports", lambda state: all(state.holds(r.id or "") == r.found for r in cited))
    )
    return draft
