"""Finding each window's patterns by the cheaper of two exact ways: updating the tree, or mining again."""

from __future__ import annotations

from qpfdb.core.criteria import ResolvedCriteria
from qpfdb.core.errors import LimitError
from qpfdb.core.patterns import Patterns
from qpfdb.core.records import RunRecord, Snapshot
from qpfdb.core.windows import Window
from qpfdb.miners.eclat import Eclat
from qpfdb.miners.engine import find_patterns
from qpfdb.streams.maintenance import PatternTree
from qpfdb.miners.protocol import Miner
from qpfdb.counting.source import Source
from qpfdb.runs.ledger import Ledger

# Updating pays once a window is this many panes long, and has this many transactions for each pattern.
MIN_PANES = 16
MIN_TRANSACTIONS_PER_PATTERN = 4
MIN_TRANSACTIONS = 10_000


class WindowMiner:
    def __init__(self, run: RunRecord, ledger: Ledger, miner: Miner, threads: int) -> None:
        self._run, self._ledger, self._miner, self._threads = run, ledger, miner, threads
        self.tree: PatternTree | None = None
        self._failures = self._rest_until = 0

    def patterns(self, snapshot: Snapshot, previous: Snapshot | None) -> Patterns:
        criteria, names = self._run.criteria, self._ledger.names
        resolved = criteria.resolve(snapshot.transactions, snapshot.max_period_ticks, names, self._threads)
        if previous and self._updating_pays(snapshot, previous):
            self._update(snapshot, resolved, capacity=4 * previous.patterns + 20_000)
        else:
            self.tree = None
        if self.tree is not None:
            found = self.tree.patterns(resolved, names)
        else:
            found = find_patterns(self._miner, self._source(snapshot.window, True), resolved)
        return Patterns.concat([*found] or [Patterns.none(criteria.max_period is not None)])

    def _source(self, window: Window, with_timeline: bool) -> Source:
        criteria = self._run.criteria
        unit = criteria.tick_unit(self._ledger.time_kind) if with_timeline else None
        return self._ledger.source(window, criteria.screen_nulls, unit, criteria.skip_idle)

    def _updating_pays(self, snapshot: Snapshot, previous: Snapshot) -> bool:
        criteria, window = self._run.criteria, snapshot.window
        if type(self._miner) is not Eclat or criteria.top or snapshot.snapshot < self._rest_until:
            return False
        if criteria.max_period and self._run.window_model == "sliding":
            return False
        moved = window.last_tid - previous.window.last_tid + window.first_tid - previous.window.first_tid
        needed = max(MIN_PANES * moved, MIN_TRANSACTIONS_PER_PATTERN * previous.patterns, MIN_TRANSACTIONS)
        # A tree that exists is worth keeping through one large pane.
        return len(window) >= (needed if self.tree is None else needed // 2) and snapshot.transactions > 0

    def _update(self, snapshot: Snapshot, criteria: ResolvedCriteria, capacity: int) -> None:
        tree, self.tree = self.tree, None
        try:
            if tree is not None and tree.can_reach(snapshot.window, criteria):
                tree.advance(snapshot.window, criteria, capacity)
            else:
                tree = PatternTree(self._source, snapshot.window, criteria, capacity)
            self.tree = tree
        except LimitError:
            # Too many patterns lie just below the threshold. Mine afresh for a while, longer each time.
            self._failures += 1
            self._rest_until = snapshot.snapshot + 2 ** min(self._failures, 8)
