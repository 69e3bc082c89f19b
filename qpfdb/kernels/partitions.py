"""Loops over one stretch of a window that is mined in partitions. Baskets hold ranks, 0 being the most frequent."""

from __future__ import annotations

from typing import NamedTuple

from qpfdb.core.patterns import FIRST, LAST, SUPPORT
from qpfdb.kernels.itemsets import Lookup, find_itemset
from qpfdb.kernels.jit import (
    Flags,
    Ints,
    Longs,
    OutFlags,
    OutInts,
    OutLongs,
    OutRows,
    OutTable,
    Rows,
    Table,
    kernel,
    unsigned,
)
from qpfdb.kernels.periods import LAST_TICK, Thresholds, add_final_period, add_occurrences, add_periods, is_potential

_BUDGET = 50_000_000
_FETCHED_ROWS = 128
# Inner counts have only the periods between two occurrences. This row holds the tick of the first one.
FIRST_TICK = LAST_TICK + 1


class Census(NamedTuple):
    """What is counted of each rank."""

    supports: OutLongs
    # How many items its transactions hold in all.
    reach: OutLongs
    # A square of the first `width` ranks. A pair is counted in either of its two cells.
    pairs: OutInts
    width: int


class Cut(NamedTuple):
    """What a partition keeps of a basket: its roots, and the ranks below `limit` that are frequent with one of them."""

    first_root: int
    stop_root: int
    limit: int
    # A square with a row for each of the first `width` ranks, and one more that stands for all others.
    frequent: Flags
    width: int
    # The item id of each rank.
    ids: Ints


@kernel
def look_up(values: Ints, table: Ints, out: OutInts) -> None:
    """NumPy's `take` would first copy the values into 64 bits."""
    for at in range(len(values)):
        out[at] = table[unsigned(values[at])]


@kernel
def take_census(baskets: Rows, census: Census, scratch: OutInts) -> None:
    """Add the baskets to the census. `scratch` is longer than any basket."""
    (offsets, ranks), (supports, reach, pairs, width) = baskets, census
    for row in range(len(offsets) - 1):
        count, length = 0, offsets[row + 1] - offsets[row]
        for at in range(unsigned(offsets[row]), unsigned(offsets[row + 1])):
            supports[unsigned(ranks[at])] += 1
            reach[unsigned(ranks[at])] += length
            scratch[unsigned(count)] = ranks[at]
            count += ranks[at] < width
        for later in range(1, count):
            start = scratch[unsigned(later)] * width
            for earlier in range(later):
                pairs[unsigned(start + scratch[unsigned(earlier)])] += 1


@kernel
def cut_baskets(baskets: Rows, rows: Ints, cut: Cut, roots: OutInts, out: OutRows) -> None:
    """Write these rows, each of which has a root, as the item ids that are kept.

    `roots` is scratch. It and `out` need room for one more.
    """
    (offsets, ranks), (first_root, stop_root, limit, frequent, width, ids) = baskets, cut
    out.offsets[0] = written = 0
    for number in range(len(rows)):
        if not number % _FETCHED_ROWS:
            # The rows lie far apart. A loop without branches waits for many of them to reach the cache at once.
            for ahead in range(number, min(number + _FETCHED_ROWS, len(rows))):
                first, last = offsets[unsigned(rows[ahead])], offsets[unsigned(rows[ahead] + 1)] - 1
                out.offsets[unsigned(ahead + 1)] = ranks[unsigned(first)] + ranks[unsigned(last)]
        row = unsigned(rows[number])
        start, stop, count = unsigned(offsets[row]), unsigned(offsets[1:][row]), 0
        for at in range(start, stop):
            roots[unsigned(count)] = min(ranks[at], width) * (width + 1)
            count += (ranks[at] >= first_root) & (ranks[at] < stop_root)
        # Most rows have one root or two, which need no loop.
        one, other = roots[0], roots[unsigned(count - 1)]
        for at in range(start, stop):
            rank = ranks[at]
            keep, column = (rank >= first_root) & (rank < stop_root), min(rank, width)
            keep |= frequent[unsigned(one + column)] | frequent[unsigned(other + column)]
            for root in range(1, count - 1):
                keep |= frequent[unsigned(roots[unsigned(root)] + column)]
            out.values[unsigned(written)] = ids[unsigned(rank)]
            written += keep & (rank < limit)
        out.offsets[number + 1] = written


@kernel
def count_inner(
    itemsets: Rows, first_row: int, lookup: Lookup, ticks: Longs, positions: Ints, max_period: int, table: OutTable
) -> int:
    """Add each itemset's occurrences in a stretch to its inner counts, and return the row to go on from.

    `positions` has the window position of each of the stretch's own.
    """
    work = 0
    for row in range(first_row, len(itemsets.offsets) - 1):
        if work > _BUDGET:
            return row
        count, spent = find_itemset(itemsets.values[itemsets.offsets[row] : itemsets.offsets[row + 1]], lookup, True)
        work += spent
        if count:
            own, counts = lookup.positions[:count], table[:, row]
            if not counts[SUPPORT]:
                counts[FIRST] = positions[own[0]]
                counts[FIRST_TICK] = counts[LAST_TICK] = ticks[own[0]]
            add_occurrences(own, ticks, max_period, counts)
            counts[SUPPORT] += count
            counts[LAST] = positions[own[count - 1]]
    return len(itemsets.offsets) - 1


@kernel
def append_inner(inner: Table, max_period: int, zero: Ints, table: OutTable) -> None:
    """Extend open counts by the inner counts of later transactions. `zero` holds just 0."""
    for column in range(table.shape[1]):
        later, counts = inner[:, column], table[:, column]
        if later[SUPPORT]:
            add_occurrences(zero, later[FIRST_TICK:], max_period, counts)
            if not counts[SUPPORT]:
                counts[FIRST] = later[FIRST]
            counts[SUPPORT] += later[SUPPORT]
            add_periods(counts, later)
            counts[LAST], counts[LAST_TICK] = later[LAST], later[LAST_TICK]


@kernel
def close_and_test(table: OutTable, thresholds: Thresholds, potential: OutFlags) -> None:
    """Add the final period to each column of open counts, and mark the potential ones."""
    for column in range(table.shape[1]):
        add_final_period(table[:, column], table[LAST_TICK, column], thresholds)
        potential[column] = is_potential(table[:, column], thresholds)
