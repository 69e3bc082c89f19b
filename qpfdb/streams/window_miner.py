"""Finding each window's patterns by the cheapest of three exact ways: in a group, by updating the tree, or alone."""

from __future__ import annotations

from collections.abc import Iterable

from qpfdb.core.criteria import ResolvedCriteria
from qpfdb.core.errors import LimitError
from qpfdb.core.patterns import PatternTable
from qpfdb.core.records import Snapshot
from qpfdb.core.windows import Window
from qpfdb.counting.source import Source
from qpfdb.miners.eclat import Eclat
from qpfdb.miners.engine import Method
from qpfdb.partitions import workspace
from qpfdb.runs.refusals import explained
from qpfdb.runs.searching import Search
from qpfdb.streams.lookahead import Forecast, Lookahead
from qpfdb.streams.maintenance import PatternTree
from qpfdb.streams.spreading import Spreader

# Update incrementally only when the window spans at least so many panes, and has so many transactions,
# both for each pattern and in all.
MIN_PANES = 16
MIN_TRANSACTIONS_PER_PATTERN = 4
MIN_TRANSACTIONS = 10_000
# Groups that are mined ahead hold about so many windows in all.
_WINDOWS_HELD = 4


class WindowMiner:
    def __init__(self, method: Method) -> None:
        self._method = method
        self.tree: PatternTree | None = None
        self._lookahead, self._spreader = Lookahead(method), Spreader(method)
        self._failures = self._rest_until = 0

    def patterns(
        self, search: Search, snapshot: Snapshot, previous: Snapshot | None, forecast: Forecast
    ) -> list[PatternTable]:
        """All of the snapshot's patterns, in at most one piece."""
        if self._can_track(search):
            tracked = self._tracked(search, snapshot, previous, forecast)
        else:
            self.tree, tracked = (
                None,
                self._spreader.patterns(search, (selection for _, selection in forecast(snapshot))),
            )
        found = list(explained(search, self._method, in_stream=True) if tracked is None else tracked)
        return [PatternTable.concat(found)] if found else []

    def _can_track(self, search: Search) -> bool:
        """Whether it makes sense to keep count of every frequent pattern. Weights would all change at each snapshot."""
        is_pruned = search.criteria.top or any(measure.prunes for measure in self._method.gates)
        if type(self._method.miner) is not Eclat or is_pruned or search.criteria.by or search.selection.fading:
            return False
        return not workspace.current().cluster and search.has_room(self._method, _WINDOWS_HELD)

    def _tracked(
        self, search: Search, snapshot: Snapshot, previous: Snapshot | None, forecast: Forecast
    ) -> Iterable[PatternTable] | None:
        resolved = search.resolved(snapshot.transactions)
        grouped = self._lookahead.patterns(search, snapshot, resolved, forecast)
        if grouped is None and previous and self._updating_pays(search, snapshot, previous):
            self._update(search, snapshot, resolved, capacity=4 * previous.patterns + 20_000)
        else:
            self.tree = None
        return grouped if self.tree is None else self.tree.patterns(self._method, search.population, resolved)

    def _updating_pays(self, search: Search, snapshot: Snapshot, previous: Snapshot) -> bool:
        window = snapshot.window
        left = window.first_tid - previous.window.first_tid
        # The tree cannot undo a period.
        if snapshot.snapshot < self._rest_until or (search.criteria.max_period and left):
            return False
        moved = window.last_tid - previous.window.last_tid + left
        needed = max(MIN_PANES * moved, MIN_TRANSACTIONS_PER_PATTERN * previous.patterns, MIN_TRANSACTIONS)
        # A tree that exists is worth keeping through one large pane.
        return len(window) >= (needed if self.tree is None else needed // 2) and snapshot.transactions > 0

    def _update(self, search: Search, snapshot: Snapshot, criteria: ResolvedCriteria, capacity: int) -> None:
        ledger, selection, unit, skip_idle = search.ledger, search.selection, search.unit, search.criteria.skip_idle

        def sources(window: Window, with_timeline: bool) -> Source:
            return ledger.source(selection.over(window), unit if with_timeline else None, skip_idle)

        tree, self.tree = self.tree, None
        try:
            if tree is not None and tree.can_reach(snapshot.window, criteria):
                tree.advance(snapshot.window, criteria, capacity)
            else:
                tree = PatternTree(sources, snapshot.window, criteria, capacity)
            self.tree = tree
        except LimitError:
            # Too many patterns lie just below the threshold. Mine afresh for a while, longer each time.
            self._failures += 1
            self._rest_until = snapshot.snapshot + 2 ** min(self._failures, 8)
