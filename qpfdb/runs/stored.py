"""A stored dataset as a ledger, and a stored snapshot ready to be counted again."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from qpfdb.core.errors import InputError
from qpfdb.core.fading import Decay
from qpfdb.core.patterns import PatternTable
from qpfdb.core.ragged import Ints, Longs, Mask, Ragged
from qpfdb.core.records import DatasetRecord, RunRecord, Snapshot
from qpfdb.core.windows import Window
from qpfdb.counting.counter import Counter
from qpfdb.counting.source import TidlistReader
from qpfdb.runs.categories import at_level
from qpfdb.runs.ledger import Ledger
from qpfdb.runs.searching import Search
from qpfdb.store import attributes, datasets, lines, lookup, patterns, runs, sources, terms
from qpfdb.store.session import Session


class StoredLedger(Ledger):
    """Valid while its session lasts. `known` are item names that were read earlier."""

    def __init__(self, session: Session, dataset: DatasetRecord, known: pa.Array = datasets.NO_NAMES) -> None:
        self.session, self.dataset = session, dataset
        self.names = datasets.item_names(session, dataset, known)
        self.time_kind, self.last_tid, self.first_offset = dataset.time_kind, dataset.transactions, dataset.first_offset
        self.has_values, self.attribute_names = dataset.has_values, dataset.attribute_names
        # The window that was read last, which is nearly always the one that is wanted next.
        self._times: tuple[Window, Longs] = Window(1, 0), np.empty(0, np.int64)
        self._passing: dict[tuple[Window, str], Mask] = {}

    def baskets(self, window: Window) -> Ragged:
        return datasets.read_baskets(self.session, self.dataset, window)

    def lengths(self, window: Window) -> Longs:
        return datasets.read_column(self.session, self.dataset, window, "size").to_numpy()

    def entries(self, window: Window) -> int:
        return datasets.count_entries(self.session, self.dataset, window)

    def times(self, window: Window) -> Longs | None:
        if self.time_kind == "none":
            return None
        if self._times[0] != window:
            self._times = window, datasets.read_times(self.session, self.dataset, window)
        return self._times[1]

    def passing(self, window: Window, where: str) -> Mask:
        if (window, where) not in self._passing:
            self._passing = {(window, where): super().passing(window, where)}
        return self._passing[window, where]

    def tidlists(self, window: Window) -> TidlistReader:
        return datasets.StoredTidlists(self.session, self.dataset, window)

    def attribute_text(self, window: Window, name: str) -> pa.Array:
        return attributes.read(self.session, self.dataset, window, name)

    def column(self, window: Window, name: str) -> pa.Array:
        if name == "items":
            return datasets.read_baskets(self.session, self.dataset, window).to_arrow(self.names)
        if name != "source":
            return datasets.read_column(self.session, self.dataset, window, "size" if name == "length" else name)
        source_ids = datasets.read_column(self.session, self.dataset, window, "source_id")
        names = sources.file_names(self.session, self.dataset.dataset_id, source_ids)
        if names.null_count > source_ids.null_count:
            raise InputError(
                f"--where uses source, but the dataset {self.dataset.name!r} has no record of which file some "
                "transactions came from. Load the files again, into another --dataset or with `qpfdb load --replace`."
            )
        return names

    def descriptions(self, kind: str) -> pa.Array:
        return lines.read_descriptions(self.session, self.dataset, kind)

    def line_values(self, window: Window) -> tuple[Ragged, Longs] | None:
        if not self.dataset.has_values:
            return None
        baskets = datasets.read_baskets(self.session, self.dataset, window)
        return baskets, lines.read(self.session, self.dataset, window, "value", baskets.lengths).fill_null(0).to_numpy()

    def utc_offsets(self, window: Window) -> Ints | None:
        return datasets.read_utc_offsets(self.session, self.dataset, window)

    def moments(self, tids: Longs) -> Longs | None:
        if self.time_kind == "none":
            return None
        window, times = self._times
        if window.first_tid <= tids.min(initial=window.first_tid) and tids.max(initial=0) <= window.last_tid:
            return times[tids - window.first_tid]
        distinct, places = np.unique(tids, return_inverse=True)
        return datasets.read_column_at(self.session, self.dataset, "moment", distinct).to_numpy()[places]


@dataclass(frozen=True)
class StoredSnapshot:
    """A snapshot with its window's selection and period, so that any itemset is measured as it would be."""

    run: RunRecord
    snapshot: Snapshot
    stored: StoredLedger

    @classmethod
    def open(cls, session: Session, run_name: str | None, number: int | None, segment: str | None) -> StoredSnapshot:
        """In a run with segments, one of them must be named."""
        run = lookup.run_named(session, run_name)
        snapshot = lookup.snapshot_of(session, run, number, segment, segment_required=True)
        return cls(run, snapshot, StoredLedger(session, lookup.dataset_of(session, run)))

    @cached_property
    def ledger(self) -> Ledger:
        """The dataset at the run's level."""
        return at_level(self.stored, self.run.criteria.level)

    def of_segment(self, snapshot: Snapshot) -> StoredSnapshot:
        """Another snapshot of the run, which shares what has been read of the dataset."""
        other = StoredSnapshot(self.run, snapshot, self.stored)
        vars(other)["ledger"] = self.ledger
        return other

    @cached_property
    def search(self) -> Search:
        criteria, snapshot = self.run.criteria, self.snapshot
        selection = criteria.selection(snapshot.window, snapshot.segment)
        if decay := self.run.decay:
            last_tids = runs.last_tids(self.stored.session, self.run, snapshot.snapshot)
            selection = replace(selection, fading=Decay(decay).fading(last_tids))
        return Search(self.ledger, selection, criteria, snapshot.max_period_ticks)

    @cached_property
    def patterns(self) -> PatternTable:
        return self.sample(None)

    def sample(self, size: int | None) -> PatternTable:
        """About so many of the patterns with their counts, always the same ones. None gives them all."""
        session, one_in = self.stored.session, 1 if size is None else self.snapshot.patterns // size + 1
        found = patterns.read_counts(session, self.run, self.snapshot, one_in)
        items = terms.item_ids_of(session, self.stored.dataset, self.run.criteria.level, found.items, self.ledger.names)
        return PatternTable(items, found.columns)

    def count(self, itemsets: Ragged) -> PatternTable:
        return Counter(self.search.population.source, itemsets.values, self.search.period).count(itemsets)
