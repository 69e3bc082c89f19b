"""Reading a window from any table that has at most one row for each transaction."""

from __future__ import annotations

import numpy as np
import pyarrow as pa
from sqlalchemy import Table

from qpfdb.core.ragged import Mask
from qpfdb.core.records import DatasetRecord
from qpfdb.core.windows import Window
from qpfdb.store.session import Session


def window_rows(
    session: Session, table: Table, dataset: DatasetRecord, window: Window, columns: str, condition: str = "true"
) -> pa.Table:
    """`tid` and these columns, in order of tid."""
    rows = session.arrow(
        f"SELECT tid, {columns} FROM {table} WHERE dataset_id = ? AND tid BETWEEN ? AND ? AND {condition}",
        [dataset.dataset_id, window.first_tid, window.last_tid],
    )
    # Rows nearly always come in order already, and checking is far cheaper than ORDER BY.
    tids = rows["tid"].to_numpy()
    return rows if (tids[1:] > tids[:-1]).all() else rows.sort_by("tid")


def spread(values: pa.Array, present: Mask) -> pa.Array:
    """The values at the places where `present` is true, and null at the others."""
    return values if present.all() else values.take(pa.array(np.cumsum(present) - 1, mask=~present))


def has_row(rows: pa.Table, window: Window) -> Mask:
    """Which of the window's transactions are among these rows."""
    present = np.zeros(len(window), np.bool_)
    present[rows["tid"].to_numpy() - window.first_tid] = True
    return present
