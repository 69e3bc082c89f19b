"""Whether transactions that were just read are those that a dataset holds."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from qpfdb.core.records import DatasetRecord
from qpfdb.core.transactions import Transactions
from qpfdb.core.windows import Window
from qpfdb.store import attributes, datasets, lines
from qpfdb.store.session import Session


def agrees(session: Session, dataset: DatasetRecord, names: pa.Array, window: Window, given: Transactions) -> bool:
    """Whether the window holds these canonical transactions. A column that only one side has is not compared."""
    if not _same_baskets(session, dataset, names, window, given):
        return False
    pairs = _details(session, dataset, window, given, given.lines)
    return all(stored.null_count == len(stored) or stored.equals(new) for stored, new in pairs)


def holds_exactly(session: Session, dataset: DatasetRecord, given: Transactions) -> bool:
    """Whether the dataset is these canonical transactions, with nothing more and nothing less."""
    window = Window(1, dataset.transactions)
    if len(given) != len(window) or tuple(given.attributes) != dataset.attribute_names:
        return False
    return (
        _same_baskets(session, dataset, datasets.item_names(session, dataset), window, given)
        and np.array_equal(datasets.read_utc_offsets(session, dataset, window), given.utc_offsets)  # type: ignore[arg-type]
        and all(stored.equals(new) for stored, new in _details(session, dataset, window, given, lines.KINDS))
    )


def _same_baskets(
    session: Session, dataset: DatasetRecord, names: pa.Array, window: Window, given: Transactions
) -> bool:
    stored = datasets.read_transactions(session, dataset, window, names, labels=True)
    ids = pc.index_in(given.names, names).fill_null(-1).to_numpy()
    labels = pa.nulls(len(given), pa.string()) if given.labels is None else given.labels.cast(pa.string())
    return bool(
        np.array_equal(stored.baskets.offsets, given.baskets.offsets)
        and np.array_equal(stored.baskets.values, ids[given.baskets.values])
        and np.array_equal(stored.times, given.times)  # type: ignore[arg-type]
        and labels.equals(stored.labels)
    )


def _details(
    session: Session, dataset: DatasetRecord, window: Window, given: Transactions, kinds: Iterable[str]
) -> Iterator[tuple[pa.Array, pa.Array]]:
    """Each given attribute, and each of these columns of lines, as stored and as given."""
    for name, values in given.attributes.items():
        yield attributes.read(session, dataset, window, name), values.cast(pa.string())
    for kind in kinds:
        stored = lines.read(session, dataset, window, kind, given.baskets.lengths)
        stored = stored.dictionary_decode() if pa.types.is_dictionary(stored.type) else stored
        yield stored, given.lines.get(kind, pa.nulls(len(stored))).cast(stored.type)
