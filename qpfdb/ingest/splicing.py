"""Picking, joining and merging transactions in memory."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from qpfdb.core.descriptions import DESCRIPTIONS
from qpfdb.core.ragged import Ints, Longs, Ragged, offsets_of
from qpfdb.core.ticks import UNIT_LENGTHS
from qpfdb.core.transactions import AMOUNT_SCALE, Transactions

_CODED_TEXT = pa.dictionary(pa.int32(), pa.string())


def instants(transactions: Transactions) -> Longs:
    """What transactions are ordered by: all the same without times."""
    if transactions.times is None:
        return np.zeros(len(transactions), np.int64)
    if transactions.utc_offsets is None:
        return transactions.times
    return transactions.times - transactions.utc_offsets.astype(np.int64) * UNIT_LENGTHS["second"]


def taken(whole: Transactions, rows: Longs) -> Transactions:
    offsets, entries = whole.baskets.positions(rows)
    return replace(
        whole,
        baskets=Ragged(offsets, whole.baskets.values[entries]),
        labels=None if whole.labels is None else whole.labels.take(rows),
        times=None if whole.times is None else whole.times[rows],
        utc_offsets=None if whole.utc_offsets is None else whole.utc_offsets[rows],
        attributes={name: column.take(rows) for name, column in whole.attributes.items()},
        lines={kind: column.take(entries) for kind, column in whole.lines.items()},
        sources=None,
    )


def used_only(texts: pa.Array, codes: Ints) -> tuple[pa.Array, Ints]:
    """The texts that these codes stand for, and the codes among those. -1 stays -1."""
    used = np.zeros(len(texts) + 1, np.bool_)
    used[codes] = True
    renumbered = np.append(used[:-1].cumsum() - 1, -1).astype(np.int32)
    return texts.filter(used[:-1]), renumbered.take(codes)


def with_used_texts(columns: Mapping[str, pa.Array]) -> dict[str, pa.Array]:
    """The same columns, with no more in any dictionary than they use."""
    compact = dict(columns)
    for name, column in columns.items():
        if pa.types.is_dictionary(column.type):
            texts, codes = used_only(column.dictionary, column.indices.fill_null(-1).to_numpy())
            compact[name] = pa.DictionaryArray.from_arrays(pa.array(codes, mask=codes < 0), texts, safe=False)
    return compact


def joined_baskets(parts: Sequence[Any]) -> tuple[pa.Array, Ragged]:
    """The `names` and the `baskets` of all parts as one of each."""
    coded = pa.concat_arrays([part.names.cast(pa.large_string()) for part in parts]).dictionary_encode()
    codes = coded.indices.to_numpy()
    # Filled in place: the baskets are the bulk of the memory.
    offsets = np.zeros(sum(map(len, parts)) + 1, np.int64)
    values = np.empty(sum(len(part.baskets.values) for part in parts), np.int32)
    row = 0
    for part in parts:
        start, baskets = offsets[row], part.baskets
        values[start : start + len(baskets.values)] = codes.take(baskets.values)
        offsets[row : row + len(baskets) + 1] = baskets.offsets + start
        codes, row = codes[len(part.names) :], row + len(baskets)
    return coded.dictionary.cast(pa.string()), Ragged(offsets, values)


def _stacked(columns: Sequence[pa.Array | None], sizes: Sequence[int], kind: Any) -> pa.Array:
    pairs = zip(columns, sizes, strict=True)
    return pa.concat_arrays([pa.nulls(size, kind) if column is None else column.cast(kind) for column, size in pairs])


def joined(*given: Transactions) -> Transactions:
    """One after the other, canonical. A column that only some have is null in the others, except for UTC offsets."""
    parts = list(filter(len, given)) or [given[-1]]
    if len(parts) == 1:
        return parts[0].canonical()
    sizes, entries = list(map(len, parts)), [len(part.baskets.values) for part in parts]
    lines = {}
    for kind in dict.fromkeys(kind for part in parts for kind in part.lines):
        columns = [part.lines.get(kind) for part in parts]
        lines[kind] = _stacked(columns, entries, _CODED_TEXT if kind in DESCRIPTIONS else pa.int64())
    spelled = {name.lower(): name for part in reversed(parts) for name in part.attributes}
    folded = [{name.lower(): column for name, column in part.attributes.items()} for part in parts]
    order = dict.fromkeys(name for own in folded for name in own)
    labels, times, offsets = (
        [part.labels for part in parts],
        [part.times for part in parts if part.times is not None],
        None,
    )
    if known := [part.utc_offsets[0] for part in parts if part.utc_offsets is not None]:
        offsets = np.concatenate([with_offsets(part, known[0]).utc_offsets for part in parts])
    return Transactions(
        *joined_baskets(parts),
        None if all(own is None for own in labels) else _stacked(labels, sizes, pa.string()),
        np.concatenate(times) if len(times) == len(parts) else None,
        parts[0].time_kind,
        offsets,
        {spelled[name]: _stacked([own.get(name) for own in folded], sizes, pa.string()) for name in order},
        lines,
    ).canonical()


def with_offsets(transactions: Transactions, offset: int | None) -> Transactions:
    """Times that have no offset from UTC take this one."""
    if offset is None or transactions.utc_offsets is not None:
        return transactions
    return replace(transactions, utc_offsets=np.full(len(transactions), offset, np.int32))


def merged(rows: Transactions, groups: Longs) -> Transactions:
    """A transaction for each group from 0, as if its rows had been read together.

    Amounts add up, a missing quantity counting 1; the time is the earliest, and any text is the first one given.
    """
    order = np.lexsort((instants(rows), groups))
    earliest = taken(rows, order[np.unique(groups[order], return_index=True)[1]])
    entries = pa.table({"group": groups[rows.baskets.row_numbers()], "item": rows.baskets.values})
    for kind, column in rows.lines.items():
        column = column.fill_null(AMOUNT_SCALE) if kind == "quantity" else column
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
