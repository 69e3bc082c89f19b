"""Finding each window's patterns by the cheaper of two exact ways: updating the tree, or mining again."""

from __future__ import annotations

from qpfdb.core.criteria import ResolvedCriteria
from qpfdb.core.errors import LimitError
from qpfdb.core.patterns import PatternTable
from qpfdb.core.records import Snapshot
from qpfdb.core.windows import Window
from qpfdb.counting.source import Source
from qpfdb.miners.eclat import Eclat
from qpfdb.miners.engine import Method
from qpfdb.runs.refusals import explained
from qpfdb.runs.searching import Search
from qpfdb.streams.maintenance import PatternTree

# Update incrementally only when the window spans at least so many panes, and has so many transactions,
# both for each pattern and in all.
MIN_PANES = 16
MIN_TRANSACTIONS_PER_PATTERN = 4
MIN_TRANSACTIONS = 10_000


class WindowMiner:
    def __init__(self, method: Method) -> None:
        self._method = method
        self.tree: PatternTree | None = None
        self._failures = self._rest_until = 0

    def patterns(self, search: Search, snapshot: Snapshot, previous: Snapshot | None) -> list[PatternTable]:
        """All of the snapshot's patterns, in at most one piece."""
        resolved = search.resolved(snapshot.transactions)
        if previous and self._updating_pays(search, snapshot, previous):
            self._update(search, snapshot, resolved, capacity=4 * previous.patterns + 20_000)
        else:
            self.tree = None
        if self.tree is None:
            found = list(explained(search, self._method))
        else:
            found = list(self.tree.patterns(self._method, search.population, resolved))
        return [PatternTable.concat(found)] if found else []

    def _updating_pays(self, search: Search, snapshot: Snapshot, previous: Snapshot) -> bool:
        criteria, window = search.criteria, snapshot.window
        if type(self._method.miner) is not Eclat or criteria.top or criteria.by or snapshot.snapshot < self._rest_until:
            return False
        if search.selection.fading:
            return False  # Every weight changes at each snapshot.
        left = window.first_tid - previous.window.first_tid
        # The tree tracks every frequent pattern, and cannot undo a period.
        if any(measure.prunes for measure in self._method.gates) or (criteria.max_period and left):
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
