"""Picking, joining and merging transactions in memory."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from qpfdb.core.descriptions import DESCRIPTIONS
from qpfdb.core.ragged import Longs, Ragged, offsets_of
from qpfdb.core.ticks import UNIT_LENGTHS
from qpfdb.core.transactions import Transactions


def instants(transactions: Transactions) -> Longs:
    """What transactions are ordered by: all the same without times."""
    if transactions.times is None:
        return np.zeros(len(transactions), np.int64)
    if transactions.utc_offsets is None:
        return transactions.times
    return transactions.times - transactions.utc_offsets.astype(np.int64) * UNIT_LENGTHS["second"]


def taken(whole: Transactions, rows: Longs) -> Transactions:
    entries = Ragged(whole.baskets.offsets, np.arange(len(whole.baskets.values), dtype=np.int32)).take(rows)
    return replace(
        whole,
        baskets=entries.mapped(whole.baskets.values),
        labels=None if whole.labels is None else whole.labels.take(rows),
        times=None if whole.times is None else whole.times[rows],
        utc_offsets=None if whole.utc_offsets is None else whole.utc_offsets[rows],
        attributes={name: column.take(rows) for name, column in whole.attributes.items()},
        lines={kind: column.take(entries.values) for kind, column in whole.lines.items()},
        sources=None,
    )


def _stacked(columns: Sequence[pa.Array | None], sizes: Sequence[int], kind: Any) -> pa.Array:
    pairs = zip(columns, sizes, strict=True)
    return pa.concat_arrays([pa.nulls(size, kind) if column is None else column.cast(kind) for column, size in pairs])


def joined(first: Transactions, second: Transactions) -> Transactions:
    """One after the other, canonical. A column that only one has is null in the other, except for UTC offsets."""
    if not len(first) or not len(second):
        return (first if len(first) else second).canonical()
    parts, sizes = (first, second), [len(first), len(second)]
    names = pc.unique(pa.concat_arrays([part.names.cast(pa.string()) for part in parts]))
    baskets = [part.baskets.mapped(pc.index_in(part.names.cast(pa.string()), names).to_numpy()) for part in parts]
    lines = {}
    for kind in {**first.lines, **second.lines}:
        columns, entries = [part.lines.get(kind) for part in parts], [len(each.values) for each in baskets]
        is_text = kind in DESCRIPTIONS
        column = _stacked(columns, entries, pa.string() if is_text else pa.int64())
        lines[kind] = column.dictionary_encode() if is_text else column
    spelled = {name.lower(): name for name in (*second.attributes, *first.attributes)}
    folded = [{name.lower(): column for name, column in part.attributes.items()} for part in parts]
    order = dict.fromkeys(name for own in folded for name in own)
    offsets = None
    if (known := second.utc_offsets if first.utc_offsets is None else first.utc_offsets) is not None:
        offsets = np.concatenate(
            [np.full(len(part), known[0]) if part.utc_offsets is None else part.utc_offsets for part in parts]
        )
    return Transactions(
        names,
        Ragged.concat(baskets),
        _stacked([part.labels for part in parts], sizes, pa.string()),
        None if first.times is None or second.times is None else np.concatenate([first.times, second.times]),
        first.time_kind,
        offsets,
        {spelled[name]: _stacked([own.get(name) for own in folded], sizes, pa.string()) for name in order},
        lines,
    ).canonical()


def merged(rows: Transactions, groups: Longs) -> Transactions:
    """A transaction for each group from 0, as if its rows had been read together.

    Amounts add up, the time is the earliest, and any text is the first one given.
    """
    order = np.lexsort((instants(rows), groups))
    earliest = taken(rows, order[np.unique(groups[order], return_index=True)[1]])
    entries = pa.table({"group": groups[rows.baskets.row_numbers()], "item": rows.baskets.values})
    for kind, column in rows.lines.items():
        entries = entries.append_column(kind, column.cast(pa.string()) if kind in DESCRIPTIONS else column)
    ways = {kind: "first" if kind in DESCRIPTIONS else "sum" for kind in rows.lines}
    entries = entries.group_by(["group", "item"], use_threads=False).aggregate(list(ways.items()))
    entries = entries.sort_by([("group", "ascending"), ("item", "ascending")])
    lines = {kind: entries[f"{kind}_{way}"].combine_chunks() for kind, way in ways.items()}
    lengths = np.bincount(entries["group"].to_numpy(), minlength=len(earliest))

    def first_given(texts: pa.Array) -> pa.Array:
        table = pa.table({"group": groups, "text": texts}).group_by("group", use_threads=False)
        return table.aggregate([("text", "first")]).sort_by("group")["text_first"].combine_chunks()

    return replace(
        earliest,
        baskets=Ragged(offsets_of(lengths), entries["item"].to_numpy()),
        attributes={name: first_given(column.cast(pa.string())) for name, column in rows.attributes.items()},
        lines={kind: column.dictionary_encode() if kind in DESCRIPTIONS else column for kind, column in lines.items()},
    )
