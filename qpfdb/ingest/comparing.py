"""Whether transactions that were just read are those that a dataset holds."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from qpfdb.core.ragged import Longs, Mask, offsets_of
from qpfdb.core.records import DatasetRecord
from qpfdb.core.transactions import Transactions
from qpfdb.core.windows import Window
from qpfdb.ingest.marks import marks_of
from qpfdb.ingest.pieces import Piece
from qpfdb.ingest.spill import piece_bytes, size_of
from qpfdb.ingest.splicing import joined, taken
from qpfdb.store import datasets
from qpfdb.store.session import Session

_FIRST_GUESS_BYTES = 2000  # For one stored transaction.


def stored_parts(
    session: Session, dataset: DatasetRecord, tids: Longs | range, names: pa.Array = datasets.NO_NAMES
) -> Iterator[tuple[Window, Transactions]]:
    """Windows of about a piece's size that together hold these ascending tids, each with its transactions."""
    done, length = 0, piece_bytes() // _FIRST_GUESS_BYTES
    while done < len(tids):
        names = datasets.item_names(session, dataset, names)
        stop = bisect_right(tids, int(tids[done]) + length)
        window = Window(int(tids[done]), int(tids[stop - 1]))
        part = datasets.read_transactions(session, dataset, window, names)
        yield window, part
        done, length = stop, min(4 * length + 1, piece_bytes() * len(part) // size_of(replace(part, names=None)))


def _stored_in_parts(session: Session, dataset: DatasetRecord, tids: Longs) -> Iterator[Transactions]:
    for window, part in stored_parts(session, dataset, tids):
        start, stop = tids.searchsorted([window.first_tid, window.last_tid + 1])
        yield taken(part, tids[start:stop] - window.first_tid)


def stored_at(session: Session, dataset: DatasetRecord, tids: Longs) -> Transactions:
    """The transactions with these tids, of which there must be some."""
    distinct, rows = np.unique(tids, return_inverse=True)
    parts = list(_stored_in_parts(session, dataset, distinct))
    return taken(joined(*parts) if len(parts) > 1 else parts[0], rows)


def stored_hashes(
    session: Session, dataset: DatasetRecord, tids: Longs, hashes_of: Callable[[Transactions], Longs]
) -> Longs:
    """A mark or the like for each of the transactions with these ascending tids."""
    return np.concatenate([tids[:0], *map(hashes_of, _stored_in_parts(session, dataset, tids))])


def agree(stored: Transactions, given: Transactions) -> Mask:
    """Which pairs have the same content. A column that only one of a pair has is not compared."""

    def marks(own: Transactions, other: Transactions) -> Longs:
        shared = {name.lower() for name in other.attributes}
        attributes = {name: column for name, column in own.attributes.items() if name.lower() in shared}
        lines = {
            kind: _only_where(column, _has_any(other, kind).repeat(own.baskets.lengths))
            for kind, column in own.lines.items()
            if kind in other.lines
        }
        return marks_of(replace(own, attributes=attributes, lines=lines))

    return marks(stored, given) == marks(given, stored)


def _has_any(transactions: Transactions, kind: str) -> Mask:
    """Which transactions have a line with something in this column."""
    return np.diff(offsets_of(np.asarray(transactions.lines[kind].is_valid()))[transactions.baskets.offsets]) > 0


def _only_where(column: pa.Array, keep: Mask) -> pa.Array:
    return column if keep.all() else column.take(pa.array(np.arange(len(keep)), mask=~keep))


def holds_exactly(session: Session, dataset: DatasetRecord, pieces: Sequence[Piece]) -> bool:
    """Whether the dataset is these canonical transactions, with nothing more and nothing less."""
    if sum(map(len, pieces)) != dataset.transactions:
        return False
    first_tid = 1
    for piece in pieces:
        given, stored = piece.transactions, stored_at(session, dataset, np.arange(first_tid, first_tid + len(piece)))
        first_tid += len(piece)
        if not (
            tuple(given.attributes) == dataset.attribute_names
            and stored.time_kind == given.time_kind
            and ("value" in given.lines) == dataset.has_values
            and np.array_equal(stored.utc_offsets, given.utc_offsets)  # type: ignore[arg-type]
            and np.array_equal(marks_of(stored), marks_of(given))
        ):
            return False
    return True
