"""Marks: 64-bit hashes of transactions. They are stored, so the way they are computed must never change."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from qpfdb.core.ragged import Longs, Mask
from qpfdb.core.ticks import DAY
from qpfdb.core.transactions import Transactions

Hashes = NDArray[np.uint64]
_FEW = 32


def _mixed(numbers: NDArray[Any]) -> Hashes:
    """The finaliser of SplitMix64. It leaves 0 as it is, so what is absent adds nothing to a sum."""
    mixed = numbers.astype(np.uint64)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        mixed ^= mixed >> np.uint64(shift)
        mixed *= np.uint64(factor)
    return mixed ^ (mixed >> np.uint64(31))


def _sums(hashes: Hashes, offsets: NDArray[Any]) -> Hashes:
    totals = np.zeros(len(hashes) + 1, np.uint64)
    np.cumsum(hashes, out=totals[1:])
    return np.diff(totals[offsets])


def _of_column(column: pa.Array) -> Hashes:
    """A hash of each number or text; 0 for null and for empty text."""
    if pa.types.is_dictionary(column.type):
        return np.append(_of_column(column.dictionary), np.uint64(0))[column.indices.fill_null(-1).to_numpy()]
    if pa.types.is_integer(column.type):
        return _mixed(column.fill_null(0).to_numpy())
    texts = column.cast(pa.large_string()).fill_null("")
    _, offset_buffer, byte_buffer = texts.buffers()
    offsets = np.frombuffer(offset_buffer, np.int64)[texts.offset : texts.offset + len(texts) + 1]
    content = np.frombuffer(byte_buffer or b"", np.uint8)[offsets[0] : offsets[-1]]
    places = np.arange(offsets[0] + 1, offsets[-1] + 1) - np.repeat(offsets[:-1], np.diff(offsets))
    return _mixed(_sums(_mixed(places << 8 | content), offsets - offsets[0]))


def _weighted(name: str, column: pa.Array) -> Hashes:
    """The column's hashes, unlike those of the same values under another name."""
    return _of_column(column) * (_of_column(pa.array([name.lower()])) | np.uint64(1))


def item_marks(transactions: Transactions) -> Longs:
    """A mark for the item of each line."""
    return _of_column(transactions.names)[transactions.baskets.values].view(np.int64)


def line_marks(transactions: Transactions) -> Longs:
    """A mark for each line: its item with its amounts and descriptions."""
    places, items = transactions.baskets.values, _of_column(transactions.names)
    if not transactions.lines:
        return _mixed(items)[places].view(np.int64)
    return _mixed(sum((_weighted(*each) for each in transactions.lines.items()), items[places])).view(np.int64)


def marks_of(transactions: Transactions) -> Longs:
    """A mark for all that each transaction holds. It is the same once the transaction has been stored."""
    marks = _sums(line_marks(transactions).view(np.uint64), transactions.baskets.offsets)
    for name, column in transactions.attributes.items():
        marks += _mixed(_weighted(f"attribute {name}", column))
    if transactions.labels is not None:
        marks += _mixed(_weighted("label", transactions.labels.cast(pa.string())))
    if transactions.times is not None:
        marks += _mixed(_weighted("time", pa.array(transactions.times)))
    return marks.view(np.int64)


def days_of(transactions: Transactions) -> Longs | None:
    """The start of each transaction's calendar day, if times are dates."""
    times = transactions.times
    return times // DAY * DAY if times is not None and transactions.time_kind == "timestamp" else None


def identities_of(transactions: Transactions) -> Longs:
    """A mark for each label with its day."""
    assert transactions.labels is not None
    marks, days = _weighted("label", transactions.labels.cast(pa.string())), days_of(transactions)
    return (marks if days is None else marks + _mixed(days)).view(np.int64)


def outlines_of(transactions: Transactions) -> Longs:
    """A mark for the label, time and items, which do not depend on which other columns were read."""
    return marks_of(replace(transactions, attributes={}, lines={}))


def common_start(first: Longs, second: Longs) -> int:
    """How many marks are the same from the start."""
    size = min(len(first), len(second))
    differs = first[:size] != second[:size]
    return int(differs.argmax()) if differs.any() else size


def found_in(marks: Longs, others: Longs) -> Mask:
    """Which marks are among the others, each of those standing for only one: the earliest."""
    if len(others) < _FEW < len(marks):  # As where a long file completes one unfinished transaction.
        found, rows = np.zeros(len(marks), np.bool_), np.flatnonzero(np.isin(marks, others))
        found[rows] = _found_in(marks[rows], others)
        return found
    return _found_in(marks, others)


def _found_in(marks: Longs, others: Longs) -> Mask:
    order, others = np.argsort(marks, kind="stable"), np.sort(others)
    ranked = marks[order]
    found = np.empty(len(marks), np.bool_)
    repeats = np.arange(len(marks)) - ranked.searchsorted(ranked)
    found[order] = repeats < others.searchsorted(ranked, "right") - others.searchsorted(ranked)
    return found
