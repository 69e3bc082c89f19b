"""Taking a stream's snapshots and writing them with their checkpoint."""

from __future__ import annotations

import time
from dataclasses import replace

import numpy as np

from qpfdb.core.errors import LimitError, MinerError
from qpfdb.core.patterns import Patterns, quoted_names
from qpfdb.core.progress import progress, without_progress
from qpfdb.core.records import DatasetRecord, RunRecord, Snapshot
from qpfdb.counting.itemsets import ItemsetIndex
from qpfdb.miners.protocol import Miner
from qpfdb.store import runs, tables
from qpfdb.store.patterns import RowBuffer, measure_columns, previous_columns, read_patterns, text_columns
from qpfdb.store.session import Session
from qpfdb.streams.recent import RecentLedger
from qpfdb.streams.window_miner import WindowMiner
from qpfdb.streams.windowing import next_snapshot

# A landmark window up to this long stays in memory. A longer one is read from the tidlists when needed.
HELD_LANDMARK = 200_000


class SnapshotWriter:
    """A run's state at its checkpoint. After a failed transaction it is ahead of the store: make a new one."""

    def __init__(self, session: Session, run: RunRecord, dataset: DatasetRecord, miner: Miner, threads: int) -> None:
        self.run = run
        self.number, self._next_node = runs.checkpoint(session, run)
        self._previous = next(iter(runs.snapshots(session, run, dataset.time_kind, snapshot=self.number)), None)
        self.ledger = RecentLedger(self._first_needed_tid(None), threads)
        self.ledger.bind(session, dataset)
        self._miner = WindowMiner(run, self.ledger, miner, threads)
        self._patterns, self._nodes = Patterns.none(run.criteria.max_period is not None), np.empty(0, np.int64)
        if self._previous:
            self._patterns, keys = read_patterns(session, run, self._previous, self.ledger.names)
            self._nodes = keys["node"].to_numpy()
        self._quoted = quoted_names(self.ledger.names)

    def _first_needed_tid(self, block_start: int | None) -> int:
        if self._previous is None:
            return 1
        window = self._previous.window
        if self.run.window_model == "sliding" or len(window) <= HELD_LANDMARK:
            return window.first_tid
        return min(window.last_tid, block_start or window.last_tid)

    def write(self, session: Session, dataset: DatasetRecord, seconds: float | None) -> tuple[list[Snapshot], bool]:
        """Store the snapshots that are due, or with `seconds` about that long's worth, and say if more are due."""
        self.ledger.bind(session, dataset)
        if len(self._quoted) < len(self.ledger.names):
            self._quoted = quoted_names(self.ledger.names)
        counts, nodes = (
            RowBuffer(table, run_id=self.run.run_id) for table in (tables.counts_of(self.run), tables.tree_nodes)
        )
        written: list[Snapshot] = []
        started = time.monotonic()
        while snapshot := next_snapshot(self.run, dataset, self.ledger, self._previous):
            if written and seconds is not None and time.monotonic() - started > seconds:
                break
            progress(f"Snapshot {snapshot.snapshot}", snapshot.window.last_tid / dataset.transactions)
            try:
                with without_progress():
                    patterns = self._miner.patterns(snapshot, self._previous)
            except (LimitError, MinerError):
                if written and seconds is not None:
                    break  # Keep what is done. The next call meets the same error with nothing to lose.
                raise
            written.append(self._record(session, snapshot, patterns, counts, nodes))
            tree = self._miner.tree
            self.ledger.forget_before(self._first_needed_tid(None if tree is None else tree.block_start))
        if written:
            counts.flush(session)
            nodes.flush(session)
            runs.add_snapshots(session, self.run, written)
            runs.move_checkpoint(session, self.run, written[-1], self._next_node)
            if self.run.keep and self.number > self.run.keep:
                runs.forget_snapshots(session, self.run, self.number - self.run.keep + 1)
        return written, snapshot is not None

    def _record(
        self, session: Session, snapshot: Snapshot, patterns: Patterns, counts: RowBuffer, nodes: RowBuffer
    ) -> Snapshot:
        """Add the snapshot's rows. A pattern keeps its node for as long as it lasts."""
        before = self._patterns
        rows = ItemsetIndex(before.items).find(patterns.items)
        new = rows < 0
        fresh = self._next_node + np.arange(np.count_nonzero(new))
        own = np.append(self._nodes, 0)[rows]
        own[new] = fresh
        lost = np.ones(len(before), np.bool_)
        lost[rows[~new]] = False
        earlier = before.measures[:, rows] if len(before) else patterns.measures

        def keys(nodes: np.ndarray) -> dict[str, np.ndarray]:
            return {"snapshot": np.full(len(nodes), snapshot.snapshot, np.int32), "node": nodes}

        measures = measure_columns(patterns, snapshot.window.first_tid, self.ledger.moments)
        counts.add(session, keys(own) | measures | previous_columns(earlier, absent=new))
        counts.add(session, keys(self._nodes[lost]) | previous_columns(before.measures[:, lost]))
        nodes.add(session, {"node": fresh} | text_columns(patterns.items.take(new), self._quoted))
        self._previous = replace(snapshot, patterns=len(patterns), new=len(fresh), lost=int(np.count_nonzero(lost)))
        self._patterns, self._nodes, self.number = patterns, own, snapshot.snapshot
        self._next_node += len(fresh)
        return self._previous
