"""A stored dataset as a ledger, and a stored snapshot ready to be counted again."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from qpfdb.core.patterns import Patterns
from qpfdb.core.ragged import Longs, Mask, Ragged
from qpfdb.core.records import DatasetRecord, RunRecord, Snapshot
from qpfdb.core.windows import Window
from qpfdb.counting.counter import measure
from qpfdb.counting.source import Source, TidlistReader
from qpfdb.runs.ledger import Ledger
from qpfdb.store import datasets, lookup
from qpfdb.store.patterns import read_patterns
from qpfdb.store.session import Session


class StoredLedger(Ledger):
    """Valid while its session lasts. `known` are item names that were read earlier."""

    def __init__(self, session: Session, dataset: DatasetRecord, known: pa.Array = datasets.NO_NAMES) -> None:
        self.session, self.dataset = session, dataset
        self.names = datasets.item_names(session, dataset, known)
        self.time_kind, self.last_tid = dataset.time_kind, dataset.transactions

    def times(self, window: Window) -> Longs | None:
        return None if self.time_kind == "none" else datasets.read_times(self.session, self.dataset, window)

    def nulls(self, window: Window) -> Mask:
        return datasets.read_nulls(self.session, self.dataset, window)

    def tidlists(self, window: Window) -> TidlistReader:
        return datasets.StoredTidlists(self.session, self.dataset, window)

    def moments(self, tids: Longs) -> Longs | None:
        """The times of some scattered transactions."""
        if self.time_kind == "none":
            return None
        distinct, places = np.unique(tids, return_inverse=True)
        return datasets.read_column_at(self.session, self.dataset, "moment", distinct).to_numpy()[places]


@dataclass(frozen=True)
class StoredSnapshot:
    """A snapshot with its window's bounds, screening and period, so that any itemset is measured as it would be."""

    run: RunRecord
    snapshot: Snapshot
    ledger: StoredLedger

    @classmethod
    def open(cls, session: Session, run_name: str | None, number: int | None) -> StoredSnapshot:
        run = lookup.run_named(session, run_name)
        return cls(
            run, lookup.snapshot_of(session, run, number), StoredLedger(session, lookup.dataset_of(session, run))
        )

    def source(self, unit: str | None = None) -> Source:
        criteria = self.run.criteria
        return self.ledger.source(self.snapshot.window, criteria.screen_nulls, unit, criteria.skip_idle)

    @cached_property
    def patterns(self) -> Patterns:
        return read_patterns(self.ledger.session, self.run, self.snapshot, self.ledger.names)[0]

    def sample(self, size: int) -> Patterns:
        """About so many of the patterns, always the same ones."""
        one_in = self.snapshot.patterns // size + 1
        return read_patterns(self.ledger.session, self.run, self.snapshot, self.ledger.names, one_in)[0]

    def measure(self, itemsets: Ragged) -> Longs:
        return measure(self.source(self.snapshot.tick_unit), itemsets, self.snapshot.max_period_ticks)
