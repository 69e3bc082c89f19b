"""An input of any size as a list of pieces, and putting those in time order."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from qpfdb.core.ragged import Longs
from qpfdb.core.transactions import Transactions
from qpfdb.ingest.spill import Kept, drained, piece_bytes
from qpfdb.ingest.splicing import instants, joined, taken, with_used_texts

_SAMPLES = 256  # From each piece, to choose where the sorted pieces begin.


class Piece:
    """Some transactions, each with a *place*, which orders those of the same time, and perhaps a source id.

    They may be on disk, and are then read each time that they are asked for.
    """

    def __init__(
        self, transactions: Transactions | Kept[Transactions], places: Longs, source_ids: pa.Array | None = None
    ) -> None:
        self.kept = transactions if isinstance(transactions, Kept) else Kept(transactions)
        self._places, self._source_ids, self._length = Kept(places), Kept(source_ids), len(places)

    def __len__(self) -> int:
        return self._length

    @property
    def transactions(self) -> Transactions:
        return self.kept.get()

    @property
    def places(self) -> Longs:
        return self._places.get()

    @property
    def source_ids(self) -> pa.Array | None:
        return self._source_ids.get()


def used_names(pieces: Iterable[Piece]) -> pa.Array:
    """The item names of canonical pieces, in code-point order."""
    names = pa.array([], pa.string())
    for piece in pieces:
        names = united(names, piece.transactions.names)
    return names


def united(names: pa.Array, more: pa.Array) -> pa.Array:
    """Two sorted sets of names as one."""
    if not len(names):
        return more
    fresh = more.filter(pc.invert(pc.is_in(more, names)))
    return pa.concat_arrays([names, fresh]).sort() if len(fresh) else names


def in_order(pieces: list[Piece]) -> list[Piece]:
    """By time, then by place, then as they came. The list is used up. Several pieces must be canonical."""
    if _are_in_order(pieces):
        return pieces
    total = sum(piece.kept.size for piece in pieces)
    count = -(-total // piece_bytes(total))
    ranges = _cut_into_ranges(pieces, count) if count > 1 else [pieces]
    return [_sorted(list(drained(parts))) for parts in drained(ranges) if parts]


def _are_in_order(pieces: Sequence[Piece]) -> bool:
    last = None
    for piece in pieces:
        times, places = instants(piece.transactions), piece.places
        falls = (times[1:] < times[:-1]) | ((times[1:] == times[:-1]) & (places[1:] < places[:-1]))
        if falls.any() or (last is not None and (times[0], places[0]) < last):
            return False
        last = times[-1], places[-1]
    return True


def _cut_into_ranges(pieces: list[Piece], count: int) -> list[list[Piece]]:
    """So many lists of about equal size, in each of which all transactions go before those of the next."""
    bounds, first = _bounds(pieces, count), 0
    ranges: list[list[Piece]] = [[] for _ in range(count)]
    for piece in drained(pieces):
        whole, places, source_ids = piece.transactions, piece.places, piece.source_ids
        order = np.lexsort((places, times := instants(whole)))
        keys = times[order], places[order], first + order
        cuts = [0, *(_rows_before(keys, bound) for bound in bounds), len(order)]
        for parts, (start, stop) in zip(ranges, pairwise(cuts), strict=True):
            if len(rows := order[start:stop]):
                part = taken(whole, rows).canonical()
                part = replace(part, lines=with_used_texts(part.lines))
                parts.append(Piece(part, places[rows], None if source_ids is None else source_ids.take(rows)))
        first += len(piece)
    return ranges


def _bounds(pieces: Sequence[Piece], count: int) -> list[Longs]:
    """The time, the place and the row among all pieces at which each range but the first begins."""
    samples, weights, first = [], [], 0
    for piece in pieces:
        whole = piece.transactions
        ends = whole.baskets.offsets[1:] + np.arange(1, len(whole) + 1)
        rows = np.searchsorted(ends, np.linspace(0, ends[-1], _SAMPLES))
        samples.append(np.stack([instants(whole)[rows], piece.places[rows], first + rows]))
        weights.append(np.full(_SAMPLES, piece.kept.size))
        first += len(piece)
    keys = np.concatenate(samples, axis=1)
    order = np.lexsort(keys[::-1])
    totals = np.concatenate(weights)[order].cumsum()
    return list(keys.T[order[np.searchsorted(totals, np.arange(1, count) * (totals[-1] // count))]])


def _rows_before(keys: Sequence[Longs], bound: Longs) -> int:
    """How many rows go before the bound, where they are sorted by these keys in turn."""
    start, stop = 0, len(keys[0])
    for key, value in zip(keys, bound, strict=True):
        tied = key[start:stop]
        start, stop = start + int(tied.searchsorted(value)), start + int(tied.searchsorted(value, "right"))
    return start


def _sorted(parts: Sequence[Piece]) -> Piece:
    whole = joined(*(part.transactions for part in parts)) if len(parts) > 1 else parts[0].transactions
    places = np.concatenate([part.places for part in parts])
    order, source_ids = np.lexsort((places, instants(whole))), all_source_ids(parts)
    return Piece(taken(whole, order), places[order], None if source_ids is None else source_ids.take(order))


def all_source_ids(pieces: Sequence[Piece]) -> pa.Array | None:
    columns = [(piece.source_ids, len(piece)) for piece in pieces]
    if all(column is None for column, _ in columns):
        return None
    return pa.concat_arrays([pa.nulls(size, pa.int32()) if column is None else column for column, size in columns])
