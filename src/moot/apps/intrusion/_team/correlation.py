"""The sources that see every finding: they pass leads round, and put findings together."""

from datetime import timedelta

from moot import Revived, Settled, Source, TimelineEvent, Turn, View, Withdrawn, on

from .._facts import EDITION, Finding, Incidents, Lead, Reading, Settings
from .._incidents import Findings, incidents, steps, told_apart, urgent


def findings_in(view: View) -> Findings:
    return told_apart({entry.id: entry.value for entry in view.all(Finding)})


@on(Settled(Finding), writes=Lead, timeout=None)
def dispatcher(_: list[Finding], turn: Turn[None]) -> None:
    """Post the leads of new findings, for whoever can use them.

    It waits for a lull, so that one pass through a file follows many.
    """
    for entry in turn.new:
        for lead in entry.value.leads if isinstance(entry.value, Finding) else ():
            turn.post(lead.model_copy(update={"edition": EDITION}), because=(entry.id,))


class Correlator(Source):
    """Sorts the findings into incidents, whenever they have changed."""

    name = "correlator"
    # A conclusion rests on its supports, and so outlives the sorting that it was drawn from. When
    # an earlier sorting comes back, the advocates have to be woken again.
    watches = (Settled(Finding, Reading), Withdrawn(Finding), Revived(Finding))
    requires = Settings
    timeout = None

    def act(self, _: object, turn: Turn[None]) -> Incidents:
        (settings,) = turn.all(Settings)
        findings = findings_in(turn)
        groups = incidents(findings, timedelta(hours=settings.value.thresholds.related_hours))
        return Incidents(
            groups=tuple(map(tuple, groups)),
            supports=tuple(sorted(findings)),
            urgent=tuple(urgent(findings, groups)),
        )


@on(Incidents, where=lambda case: case.groups, reads=Finding, writes=TimelineEvent)
def timeline(case: Incidents, turn: Turn[None]) -> None:
    """Tell the gravest incident step by step."""
    findings = findings_in(turn)
    for first, *_ in steps(findings, filter(findings.__contains__, case.groups[0])):
        finding = findings[first]
        event = TimelineEvent(at=finding.at, stage=finding.stage, description=finding.summary)
        turn.post(event, because=(first, turn.new[0].id))
