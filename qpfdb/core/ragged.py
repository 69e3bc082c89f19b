"""Rows of integers of unequal length, the shape shared by baskets, tidlists and itemsets."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

Ints = NDArray[np.int32]
Longs = NDArray[np.int64]
Mask = NDArray[np.bool_]

# Rows longer than this are quicker to copy whole than value by value.
_LONG_ROW = 100


def pooled(shape: int | tuple[int, ...], kind: type[np.generic]) -> NDArray[Any]:
    """Like `np.empty`, from Arrow's memory pool, which reuses pages where NumPy's would fault them in anew."""
    size = math.prod(shape) if isinstance(shape, tuple) else shape
    if size < 2**14:
        return np.empty(shape, kind)
    return np.frombuffer(pa.allocate_buffer(size * np.dtype(kind).itemsize), kind).reshape(shape)


def offsets_of(lengths: NDArray[Any]) -> Longs:
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def ranges_of(sizes: NDArray[Any], limit: int) -> list[tuple[int, int]]:
    """Cut the sizes into ranges that each sum to at most `limit`, or else have only one."""
    totals, cuts = offsets_of(sizes), [0]
    while cuts[-1] < len(sizes):
        reach = min(int(totals[cuts[-1]]) + limit, int(totals[-1]))
        cuts.append(max(int(np.searchsorted(totals, reach, "right")) - 1, cuts[-1] + 1))
    return list(pairwise(cuts))


@dataclass(frozen=True, eq=False)
class Ragged:
    """Row `i` is `values[offsets[i]:offsets[i + 1]]`. `offsets` runs from 0 to `len(values)`."""

    offsets: Longs
    values: Ints

    @classmethod
    def of(cls, rows: Iterable[Iterable[int]]) -> Ragged:
        lists = [list(row) for row in rows]
        offsets = offsets_of(np.array([len(row) for row in lists], np.int64))
        return cls(offsets, np.fromiter(chain.from_iterable(lists), np.int32, int(offsets[-1])))

    @classmethod
    def singles(cls, values: Ints) -> Ragged:
        """A row for each value."""
        return cls(np.arange(len(values) + 1), values)

    @classmethod
    def from_arrow(cls, lists: pa.Array | pa.ChunkedArray) -> Ragged:
        """From Arrow lists of integers with no nulls."""
        if isinstance(lists, pa.ChunkedArray):
            return cls.concat([cls.from_arrow(chunk) for chunk in lists.chunks if len(chunk)])
        offsets = lists.offsets.to_numpy().astype(np.int64)
        return cls(offsets - offsets[0], lists.flatten().to_numpy().astype(np.int32, copy=False))

    @classmethod
    def concat(cls, parts: Sequence[Ragged]) -> Ragged:
        if len(parts) <= 1:
            return parts[0] if parts else cls.of([])
        lengths = np.concatenate([part.lengths for part in parts])
        return cls(offsets_of(lengths), np.concatenate([part.values for part in parts]))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, row: int) -> Ints:
        return self.values[self.offsets[row] : self.offsets[row + 1]]

    def __iter__(self) -> Iterator[Ints]:
        return (self[row] for row in range(len(self)))

    @property
    def lengths(self) -> Longs:
        return self.offsets[1:] - self.offsets[:-1]

    def row_numbers(self) -> Ints:
        """The row of each value."""
        return np.repeat(np.arange(len(self), dtype=np.int32), self.lengths)

    def slice(self, start: int, stop: int) -> Ragged:
        offsets = self.offsets[start : stop + 1]
        return Ragged(offsets - offsets[0], self.values[offsets[0] : offsets[-1]])

    def take(self, rows: NDArray[Any]) -> Ragged:
        """The rows at these positions, or where this mask is true."""
        starts = self.offsets[:-1][rows]
        lengths = self.offsets[1:][rows] - starts
        offsets = offsets_of(lengths)
        if offsets[-1] > _LONG_ROW * len(lengths):
            pieces = zip(starts.tolist(), lengths.tolist(), strict=True)
            return Ragged(offsets, np.concatenate([self.values[start : start + size] for start, size in pieces]))
        return Ragged(offsets, self.values[np.repeat(starts - offsets[:-1], lengths) + np.arange(offsets[-1])])

    def positions(self, rows: NDArray[Any]) -> tuple[Longs, Longs]:
        """The offsets that these rows would have on their own, and where each of their values is now."""
        starts = self.offsets[:-1][rows]
        lengths = self.offsets[1:][rows] - starts
        offsets = offsets_of(lengths)
        return offsets, np.repeat(starts - offsets[:-1], lengths) + np.arange(offsets[-1])

    def joined(self, other: Ragged) -> Ragged:
        """Each row followed by the same row of `other`."""
        if not len(other.values):
            return self
        values = np.empty(len(self.values) + len(other.values), np.int32)
        values[np.arange(len(self.values)) + other.offsets[:-1].repeat(self.lengths)] = self.values
        values[np.arange(len(other.values)) + self.offsets[1:].repeat(other.lengths)] = other.values
        return Ragged(self.offsets + other.offsets, values)

    def keep_values(self, keep: Mask) -> Ragged:
        """The same rows, less the values where `keep` is false."""
        return Ragged(offsets_of(keep)[self.offsets], self.values[keep])

    def mapped(self, table: NDArray[Any]) -> Ragged:
        return Ragged(self.offsets, table.astype(np.int32, copy=False).take(self.values))

    def sorted_sets(self) -> Ragged:
        """Each row ascending and without repeats. Values must not be negative."""
        rising = np.ones(len(self.values) + 1, np.bool_)
        np.greater(self.values[1:], self.values[:-1], out=rising[1:-1])
        rising[self.offsets] = True
        if rising.all():
            return self
        keys = _sorted_pairs(self.row_numbers(), self.values)
        first = np.ones(len(keys), np.bool_)
        np.not_equal(keys[1:], keys[:-1], out=first[1:])
        ordered = Ragged(self.offsets, keys.astype(np.int32))
        return ordered if first.all() else ordered.keep_values(first)

    def inverted(self, size: int) -> Ragged:
        """For each value below `size`, the rows that hold it, ascending."""
        keys = _sorted_pairs(self.values, self.row_numbers())
        return Ragged(np.searchsorted(keys, np.arange(size + 1) << 32), keys.astype(np.int32))

    def to_arrow(self, names: pa.Array | None = None) -> pa.LargeListArray:
        """As Arrow lists: of the values, or of the `names` at those positions."""
        values = pa.array(self.values)
        return pa.LargeListArray.from_arrays(self.offsets, values if names is None else names.take(values))


def _sorted_pairs(major: Ints, minor: Ints) -> Longs:
    # One packed key sorts several times faster than lexsort on two.
    keys = major.astype(np.int64)
    keys <<= 32
    keys |= minor
    keys.sort()
    return keys
