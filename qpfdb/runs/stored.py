"""A stored dataset as a ledger, and a stored snapshot ready to be counted again."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from qpfdb.core.errors import InputError
from qpfdb.core.patterns import Patterns
from qpfdb.core.ragged import Ints, Longs, Mask, Ragged
from qpfdb.core.records import DatasetRecord, RunRecord, Snapshot
from qpfdb.core.windows import Window
from qpfdb.counting.counter import measure
from qpfdb.counting.source import Source, TidlistReader
from qpfdb.runs.ledger import Ledger
from qpfdb.store import attributes, datasets, lines, lookup, sources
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

    @property
    def attribute_names(self) -> Sequence[str]:
        return self.dataset.attribute_names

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
