"""The attributes of transactions. An attribute's id is its position in the dataset's `attribute_names`."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import pyarrow as pa

from qpfdb.core.errors import InputError
from qpfdb.core.records import DatasetRecord
from qpfdb.core.transactions import Transactions
from qpfdb.core.windows import Window
from qpfdb.store import tables
from qpfdb.store.session import Session
from qpfdb.store.window_rows import has_row, spread, window_rows


def find_id(dataset: DatasetRecord, name: str) -> int | None:
    """Case does not tell attributes apart, since SQL could not."""
    return next((number for number, own in enumerate(dataset.attribute_names) if own.lower() == name.lower()), None)


def append(session: Session, dataset: DatasetRecord, added: Transactions) -> DatasetRecord:
    """Store the attributes of transactions that follow the dataset's own. Returns it with any new attribute names."""
    written: dict[int, str] = {}
    for name, values in added.attributes.items():
        if (attribute_id := find_id(dataset, name)) is None:
            attribute_id = len(dataset.attribute_names)
            dataset = replace(dataset, attribute_names=(*dataset.attribute_names, name))
        if written.setdefault(attribute_id, name) != name:
            raise InputError(
                f"The attributes {written[attribute_id]!r} and {name!r} differ only in case, so --where could not "
                "tell them apart. Leave one out, or rename its column."
            )
        tids = np.arange(dataset.transactions + 1, dataset.transactions + 1 + len(added), dtype=np.int32)
        rows = pa.table({"tid": tids, "value": values.cast(pa.string())}).drop_null()
        session.insert(tables.attributes, rows, dataset_id=dataset.dataset_id, attribute_id=attribute_id)
    return dataset


def read(session: Session, dataset: DatasetRecord, window: Window, name: str) -> pa.Array:
    """The attribute's text for each of the window's transactions, null where it has none."""
    if (attribute_id := find_id(dataset, name)) is None:
        return pa.nulls(len(window), pa.string())
    rows = window_rows(session, tables.attributes, dataset, window, "value", f"attribute_id = {attribute_id}")
    return spread(rows["value"].combine_chunks(), has_row(rows, window))
