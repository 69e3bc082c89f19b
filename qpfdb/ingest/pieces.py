"""An input of any size as a list of pieces, and putting those in time order."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from qpfdb.core.errors import LimitError
from qpfdb.core.limits import MAX_ITEMS
from qpfdb.core.ragged import Longs, Ragged
from qpfdb.core.transactions import Transactions
from qpfdb.ingest.spill import Kept, drained, first_round, in_groups, piece_bytes
from qpfdb.ingest.splicing import instants, joined, taken, with_used_texts

_SAMPLES = 256  # From each piece, to choose where the sorted pieces begin.
_FEW_NAMES = 2**16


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

    def parts(self, row_sets: Iterable[Longs]) -> Iterator[Piece]:
        """A canonical piece for each of these sets of rows."""
        whole, places, source_ids = self.transactions, self.places, self.source_ids
        for rows in row_sets:
            part = taken(whole, rows).canonical()
            part = replace(part, lines=with_used_texts(part.lines))
            yield Piece(part, places[rows], None if source_ids is None else source_ids.take(rows))


def rows_by_owner(owners: Longs, count: int) -> list[tuple[int, Longs]]:
    """Each of so many owners that has rows, and those rows."""
    members = Ragged.singles(owners.astype(np.int32, copy=False)).inverted(count)
    return [(number, members[number].astype(np.int64)) for number in np.flatnonzero(members.lengths).tolist()]


class NameSet:
    """The item names of many pieces."""

    def __init__(self) -> None:
        self._parts: list[pa.Array] = []
        self._waiting = 0

    def add(self, names: pa.Array) -> None:
        """These names must be distinct."""
        self._parts.append(names)
        self._waiting += len(names)
        # Merging only when the number has doubled keeps the work linear.
        if self._waiting > max(2 * len(self._parts[0]), _FEW_NAMES):
            self.distinct()

    def distinct(self) -> pa.Array:
        if len(self._parts) != 1:
            self._parts = [pc.unique(pa.chunked_array(self._parts, pa.string()))]
            self._waiting = len(self._parts[0])
        check_item_count(len(self._parts[0]))
        return self._parts[0]


def check_item_count(count: int) -> None:
    if count > MAX_ITEMS:
        raise LimitError(
            f"The input has more than {MAX_ITEMS:,} distinct items. "
            "Check that --item names the right column and that no ids are read as items."
        )


def used_names(pieces: Sequence[Piece]) -> pa.Array:
    """The item names of canonical pieces, in code-point order."""
    names = NameSet()
    for piece in pieces:
        names.add(piece.transactions.names)
    return names.distinct().sort() if len(pieces) > 1 else names.distinct()


def in_order(pieces: list[Piece]) -> list[Piece]:
    """By time, then by place, then as they came. The list is used up. Several pieces must be canonical."""
    if _are_in_order(pieces):
        return pieces
    count = _pieces_needed(pieces)
    ways, ordered = first_round(count), []
    for parts in _ranges(pieces, ways):
        if ways == count:
            ordered.append(_sorted(parts))
        else:
            larger = list(map(_sorted, drained(in_groups(parts, [part.kept.size for part in parts]))))
            ordered += map(_sorted, _ranges(larger, _pieces_needed(larger)))
    return ordered


def _pieces_needed(pieces: Sequence[Piece]) -> int:
    total = sum(piece.kept.size for piece in pieces)
    return -(-total // piece_bytes(total))


def _are_in_order(pieces: Sequence[Piece]) -> bool:
    last = None
    for piece in pieces:
        times, places = instants(piece.transactions), piece.places
        falls = (times[1:] < times[:-1]) | ((times[1:] == times[:-1]) & (places[1:] < places[:-1]))
        if falls.any() or (last is not None and (times[0], places[0]) < last):
            return False
        last = times[-1], places[-1]
    return True


def _ranges(pieces: list[Piece], count: int) -> Iterator[list[Piece]]:
    """Up to so many lists of about equal size, in each of which all transactions go before those of the next."""
    if count <= 1:
        return iter([list(drained(pieces))])
    bounds, first = _bounds(pieces, count), 0
    ranges: list[list[Piece]] = [[] for _ in range(count)]
    for piece in drained(pieces):
        order = np.lexsort((places := piece.places, times := instants(piece.transactions)))
        keys = times[order], places[order], first + order
        cuts = [0, *(_rows_before(keys, bound) for bound in bounds), len(order)]
        rows = {number: order[start:stop] for number, (start, stop) in enumerate(pairwise(cuts)) if start < stop}
        for number, part in zip(rows, piece.parts(rows.values()), strict=True):
            ranges[number].append(part)
        first += len(piece)
    return filter(None, drained(ranges))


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


def _sorted(given: list[Piece]) -> Piece:
    parts = list(drained(given))
    whole = joined(*(part.transactions for part in parts)) if len(parts) > 1 else parts[0].transactions
    places = np.concatenate([part.places for part in parts])
    order, source_ids = np.lexsort((places, instants(whole))), all_source_ids(parts)
    return Piece(taken(whole, order), places[order], None if source_ids is None else source_ids.take(order))


def all_source_ids(pieces: Sequence[Piece]) -> pa.Array | None:
    columns = [(piece.source_ids, len(piece)) for piece in pieces]
    if all(column is None for column, _ in columns):
        return None
    return pa.concat_arrays([pa.nulls(size, pa.int32()) if column is None else column for column, size in columns])
