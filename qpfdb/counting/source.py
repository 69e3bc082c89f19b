"""The read-only view of one window that a miner is given."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np
import pyarrow as pa

from qpfdb.core.ragged import Ints, Longs, Mask, Ragged, offsets_of, pooled
from qpfdb.core.ticks import Timeline
from qpfdb.counting.workers import Threads
from qpfdb.kernels import layout
from qpfdb.kernels.instructions import LANES
from qpfdb.kernels.jit import OutRows, as_rows


class TidlistReader(Protocol):
    """Where a source's tidlists come from: the store, or baskets in memory."""

    def support_bounds(self) -> Longs:
        """For each item id, a number that its support in the window does not exceed."""

    def has_exact_bounds(self) -> bool:
        """Whether those numbers are the supports themselves."""
        return True

    def read(self, items: Ints) -> Ragged:
        """For each of these distinct items, the window positions that hold it, ascending."""


class BasketTidlists(TidlistReader):
    """Tidlists made on demand from baskets, which may repeat items."""

    def __init__(self, baskets: Ragged, item_count: int, threads: int) -> None:
        self._baskets = baskets
        self._item_count = item_count
        self._threads = Threads(threads, len(baskets.values) // 5)

    @cached_property
    def _counts(self) -> tuple[Longs, dict[int, Longs]]:
        """Each item's support, and how much of it comes before the basket at which each thread starts."""

        def count(start: int, stop: int) -> tuple[int, Longs]:
            counts, seen = np.zeros(self._item_count, np.int64), np.full(self._item_count, -1, np.int32)
            layout.count_items(self._baskets.offsets, self._baskets.values, start, stop, seen, counts)
            return start, counts

        total, before = np.zeros(self._item_count, np.int64), {}
        for start, counts in self._threads.shared(count, len(self._baskets)):
            before[start], total = total, total + counts
        return total, before

    def support_bounds(self) -> Longs:
        return self._counts[0]

    def read(self, items: Ints) -> Ragged:
        supports, before = self._counts
        offsets = offsets_of(supports[items])
        entries = int(offsets[-1])
        # Each thread's spare entry has a cache line of its own.
        spares = {start: entries + LANES * number for number, start in enumerate(before, 1)}
        tids = pooled(max(spares.values()) + 1, np.int32)

        def fill(start: int, stop: int) -> None:
            seen = np.full(self._item_count, 2**31 - 1, np.int32)
            seen[items] = -1
            cursors = before[start].copy()
            cursors[items] += offsets[:-1]
            layout.fill_tidlists(as_rows(self._baskets), start, stop, seen, cursors, tids, spares[start])

        self._threads.shared(fill, len(self._baskets))
        return Ragged(offsets, tids[:entries])


class DenseTidlists(TidlistReader):
    """The same for baskets that hold a good share of all items: one pass marks them in a table of bits."""

    def __init__(self, baskets: Ragged, item_count: int, threads: int) -> None:
        self._item_count, self._threads = item_count, Threads(threads, len(baskets.values) // 8)
        self._table = np.zeros((len(baskets) + 63) // 64 * item_count, np.uint64)

        def mark(start: int, stop: int) -> None:
            stop = min(64 * stop, len(baskets))
            layout.mark_items(baskets.offsets, baskets.values, 64 * start, stop, item_count, self._table)

        self._threads.shared(mark, len(self._table) // item_count)
        self._supports = np.bitwise_count(self._table).reshape(-1, item_count).sum(axis=0, dtype=np.int64)

    def support_bounds(self) -> Longs:
        return self._supports

    def read(self, items: Ints) -> Ragged:
        offsets = offsets_of(self._supports[items])
        tids = pooled(int(offsets[-1]), np.int32)

        def fill(low: int, high: int) -> None:
            layout.list_marks(self._table, self._item_count, items[low:high], offsets[low:], tids)

        self._threads.shared(fill, len(items))
        return Ragged(offsets, tids)


@dataclass(frozen=True, eq=False)
class GivenTidlists(TidlistReader):
    """Tidlists that are already made, one for each item id."""

    tidlists: Ragged

    def support_bounds(self) -> Longs:
        return self.tidlists.lengths

    def read(self, items: Ints) -> Ragged:
        return self.tidlists.take(items)


def tidlists_in(baskets: Ragged, item_count: int, threads: int) -> TidlistReader:
    dense = 8 * len(baskets.values) > item_count * max(len(baskets), 1024)
    return (DenseTidlists if dense else BasketTidlists)(baskets, item_count, threads)


class Roots(NamedTuple):
    """Where a source is a partition: the window's rank of each item id, and the range of ranks that it answers for.

    Only patterns whose last item in that order is in the range are wanted. Other items lack some of their positions.
    """

    ranks: Ints
    first: int
    stop: int

    def among(self, items: Ints) -> Mask:
        return (self.ranks[items] >= self.first) & (self.ranks[items] < self.stop)


@dataclass(frozen=True, eq=False)
class Source:
    """One window's transactions, at positions 0 to `size - 1`. An item's id is its position in `names`.

    Transactions that do not count keep their positions and ticks, but hold no items here. Excluded items are absent.
    `timeline` is None in a run without a period.
    """

    names: pa.Array
    size: int
    timeline: Timeline | None
    reader: TidlistReader
    counted: Mask | None = None
    hidden: tuple[int, ...] = ()
    roots: Roots | None = None

    @property
    def transactions(self) -> int:
        """How many positions count."""
        return self.size if self.counted is None else int(np.count_nonzero(self.counted))

    def tidlists(self, min_count: int = 1) -> tuple[Ints, Ragged]:
        """The items with at least this support, most frequent first, and the positions that hold each."""
        bounds = self.reader.support_bounds().copy()
        bounds[list(self.hidden)] = 0
        items = np.flatnonzero(bounds >= min_count).astype(np.int32)
        items = items[np.argsort(-bounds[items] if self.roots is None else self.roots.ranks[items], kind="stable")]
        tidlists = self.tidlists_of(items)
        supports = tidlists.lengths
        if np.array_equal(supports, bounds[items]):
            return items, tidlists
        order = np.lexsort((items, -supports))[: np.count_nonzero(supports >= min_count)]
        return items[order], tidlists.take(order)

    def is_root(self, items: Ints) -> Mask:
        """Whether the patterns in which each of these items comes last are wanted."""
        return np.ones(len(items), np.bool_) if self.roots is None else self.roots.among(items)

    def supports(self) -> Longs:
        """The support of each item id."""
        if self.counted is None and not self.hidden and self.reader.has_exact_bounds():
            return self.reader.support_bounds()
        items, tidlists = self.tidlists()
        supports = np.zeros(len(self.names), np.int64)
        supports[items] = tidlists.lengths
        return supports

    def tidlists_of(self, items: Ints) -> Ragged:
        """The positions that hold each of these distinct items."""
        tidlists = self.reader.read(items)
        return tidlists if self.counted is None else tidlists.keep_values(self.counted[tidlists.values])

    def baskets(self, min_count: int = 1) -> Ragged:
        """Each position's items that have at least this support, most frequent first."""
        items, tidlists = self.tidlists(min_count)
        return rows_of(tidlists, self.size, 1)[0].mapped(items)

    def holding(self, items: tuple[int, ...]) -> Source:
        """The source in which only transactions with all these items count."""
        hits = np.bincount(self.tidlists_of(np.array(items, np.int32)).values, minlength=self.size)
        return replace(self, counted=hits == len(items))


def rows_of(tidlists: Ragged, size: int, threads: int) -> tuple[Ragged, Ints]:
    """For each of `size` positions, the numbers of the tidlists that hold it, ascending.

    Also returns, for each entry of the tidlists, how many numbers come before it in its row.
    """
    entries = len(tidlists.values)
    offsets, values, places = np.zeros(size + 1, np.int64), pooled(entries + LANES, np.int32), pooled(entries, np.int32)
    workers = Threads(threads, entries // 5)

    def fill(low: int, high: int) -> None:
        scratch = np.empty(len(tidlists), np.int64), np.empty(min(size, layout.BLOCK), np.int64)
        layout.fill_rows(as_rows(tidlists), low, high, *scratch, OutRows(offsets, values), places)

    workers.shared(fill, size)
    return Ragged(offsets, values[:entries]), places


def bitsets_of(tidlists: Ragged, size: int, threads: int) -> np.ndarray:
    """The tidlists as bitsets of `size` bits, end to end."""
    words = (size + 63) // 64
    bits = np.zeros(len(tidlists) * words, np.uint64)
    workers = Threads(threads, len(tidlists.values) // 8)

    def fill(low: int, high: int) -> None:
        layout.fill_bitsets(tidlists.offsets[low : high + 1], tidlists.values, words, bits[low * words :])

    workers.shared(fill, len(tidlists))
    return bits
