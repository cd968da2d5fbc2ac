"""Passing the fold's events to the inboxes that they concern."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

from moot._core.board.replica import Replica
from moot._core.model.fact import Fact
from moot._core.scheduler.inboxes import Inbox
from moot._core.scheduler.jobs import SourceJobs
from moot._core.scheduler.result import Hold
from moot._core.state.graph import HELD, CommitInfo, Node


@dataclass(slots=True)
class _Predicates:
    """The `where` functions that take one class.

    A team may have a thousand of them on a type, of which one matches. So they are asked in one
    tight loop, before any bookkeeping, and their refusals are counted in bulk.
    """

    tests: list[tuple[Callable[[Any], object], Inbox]] = field(default_factory=list)
    asked: int = 0


@dataclass(slots=True)
class _Route:
    inboxes: list[Inbox] = field(default_factory=list)
    predicates: dict[type[Fact], _Predicates] = field(default_factory=dict)
    sources: list[SourceJobs] = field(default_factory=list)
    """Those that may be able to start now, though the entry is no trigger of theirs."""


class Router:
    def __init__(self, replica: Replica) -> None:
        self._replica = replica
        self._inboxes: defaultdict[str, list[Inbox]] = defaultdict(list)
        self._sources: defaultdict[str, list[SourceJobs]] = defaultdict(list)
        self._routes: dict[str, _Route] = {}

    def subscribe(self, inbox: Inbox, regions: Iterable[str]) -> None:
        for region in regions:
            self._inboxes[region].append(inbox)

    def wake_on(self, source: SourceJobs, regions: Iterable[str]) -> None:
        for region in regions:
            self._sources[region].append(source)

    def route(self, node: Node, cause: CommitInfo) -> None:
        route = self._routes.get(node.kind.digest) or self._plan(node)
        if route.predicates and node.status in HELD:
            for kind, predicates in route.predicates.items():
                self._ask(predicates, kind, node, cause)
        for inbox in route.inboxes:
            inbox.see(node, cause)
        for source in route.sources:
            source.changed()

    def count_refusals(self) -> None:
        """Bring each source's count of predicates that said no up to date."""
        for route in self._routes.values():
            for predicates in route.predicates.values():
                asked, predicates.asked = predicates.asked, 0
                for _, inbox in predicates.tests if asked else ():
                    inbox.jobs.stops[Hold.CONDITION] += asked

    def _ask(
        self, predicates: _Predicates, kind: type[Fact], node: Node, cause: CommitInfo
    ) -> None:
        try:
            value = self._replica.view()._wrap(node, kind).value
            matches = [inbox for test, inbox in predicates.tests if test(value)]
        except (Exception, SystemExit):
            for _, inbox in predicates.tests:  # Each finds out whether it was the one that raised.
                inbox.see(node, cause)
            return
        predicates.asked += 1
        for inbox in matches:
            inbox.jobs.stops[Hold.CONDITION] -= 1
            inbox.see(node, cause, passed=True)

    def _plan(self, node: Node) -> _Route:
        route = self._routes[node.kind.digest] = _Route()
        regions = (node.kind.name, *node.kind.bases)
        route.sources += dict.fromkeys(
            one for name in regions for one in self._sources.get(name, ())
        )
        for inbox in dict.fromkeys(one for name in regions for one in self._inboxes.get(name, ())):
            where = inbox.trigger._where
            if node.kind.name == "moot.Presence" and not inbox.watches(node):
                continue
            if where and type(inbox) is Inbox and len(inbox.jobs.member.triggers) == 1:
                predicates = route.predicates.setdefault(inbox.kind_of(node), _Predicates())
                predicates.tests.append((where, inbox))
            else:
                route.inboxes.append(inbox)
        return route
