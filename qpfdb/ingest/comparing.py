"""Whether transactions that were just read are those that a dataset holds."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from qpfdb.core.ragged import Longs, Mask
from qpfdb.core.records import DatasetRecord
from qpfdb.core.transactions import Transactions
from qpfdb.core.windows import Window
from qpfdb.ingest.marks import marks_of
from qpfdb.ingest.splicing import taken
from qpfdb.store import datasets
from qpfdb.store.session import Session


def stored_at(session: Session, dataset: DatasetRecord, tids: Longs) -> Transactions:
    """The transactions with these tids, of which there must be some."""
    window = Window(int(tids.min()), int(tids.max()))
    around = datasets.read_transactions(session, dataset, window, datasets.item_names(session, dataset))
    return taken(around, tids - window.first_tid)


def agree(stored: Transactions, given: Transactions) -> Mask:
    """Which pairs have the same content. A column that only one side has is not compared."""

    def marks(own: Transactions, other: Transactions) -> Longs:
        shared = {name.lower() for name in other.attributes}
        attributes = {name: column for name, column in own.attributes.items() if name.lower() in shared}
        lines = {kind: column for kind, column in own.lines.items() if kind in other.lines}
        return marks_of(replace(own, attributes=attributes, lines=lines))

    return marks(stored, given) == marks(given, stored)


def holds_exactly(session: Session, dataset: DatasetRecord, given: Transactions) -> bool:
    """Whether the dataset is these canonical transactions, with nothing more and nothing less."""
    if len(given) != dataset.transactions or tuple(given.attributes) != dataset.attribute_names:
        return False
    if not len(given):
        return True
    stored = stored_at(session, dataset, np.arange(1, len(given) + 1))
    return (
        stored.time_kind == given.time_kind
        and ("value" in given.lines) == dataset.has_values
        and np.array_equal(stored.utc_offsets, given.utc_offsets)  # type: ignore[arg-type]
        and np.array_equal(marks_of(stored), marks_of(given))
    )
