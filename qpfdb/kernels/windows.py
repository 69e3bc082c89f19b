"""Counting itemsets in several overlapping windows at once.

An itemset's transactions are a bitset over those of its rarest item, its *root*. Its support in any window then takes
two counts of bits. The windows all hold one of its occurrences, the *pivot*, so the gaps before that and the gaps
after it are each added up once, outwards, and a window's periods are the sum of two such totals.
"""

from __future__ import annotations

from typing import NamedTuple

from qpfdb.core.patterns import COUNTS, FIRST, INTERESTING, LAST, PERIODS, SUPPORT
from qpfdb.kernels.instructions import popcount, trailing_zeros
from qpfdb.kernels.itemsets import Lookup, is_held
from qpfdb.kernels.jit import (
    ONE,
    ZERO,
    Ints,
    Longs,
    OutInts,
    OutLongs,
    OutTable,
    OutWords,
    Rows,
    helper,
    kernel,
    unsigned,
)
from qpfdb.kernels.layout import first_at_least
from qpfdb.kernels.periods import (
    LAST_TICK,
    Thresholds,
    add_final_period,
    add_occurrences,
    add_periods,
    count_gaps,
    meets_ratio,
)


class Windows(NamedTuple):
    """Stretches of positions, in order. Neither end ever moves back, and the last starts before the first stops."""

    # The windows' starts, and then their stops.
    bounds: Longs
    min_counts: Longs
    # The tick before each window's first, and its last.
    ticks_before: Longs
    last_ticks: Longs


class Room(NamedTuple):
    """Scratch arrays."""

    # For each item: the root that its bitset was last made for, at first -1, and that bitset.
    made_for: OutInts
    bits: OutWords
    # An itemset's bitset, and how many of its bits come before each word.
    common: OutWords
    before: OutInts
    # How many of the root's transactions, and of the itemset's, come before each of the bounds.
    root_places: OutInts
    places: OutInts
    # Open counts: a row for each window's gaps before the pivot, one for the gaps after it, and one for their sum.
    sums: OutTable
    # A timeline of one position, 0, for a window's first period.
    origin: OutInts
    opening: OutLongs


class Found(NamedTuple):
    """Each window's itemsets. `counts` has a row for each count of each window."""

    sizes: OutLongs
    rows: OutTable
    counts: OutTable


@helper
def _intersect(itemset: Ints, root: int, own: Ints, lookup: Lookup, room: Room) -> None:
    """Leave the itemset's bitset in the room, and how many of its transactions come before each bound."""
    words, common = unsigned(len(own) // 64 + 1), room.common
    for at in range(words):
        common[at] = ~ZERO
    for item in itemset:
        start = unsigned(item) * words
        if room.made_for[unsigned(item)] != root:
            room.made_for[unsigned(item)] = root
            for at in range(words):
                word, tids = ZERO, own[64 * at : 64 * at + 64]
                for bit in range(len(tids)):
                    word |= unsigned(item == root or is_held(item, tids[bit], lookup)) << unsigned(bit)
                room.bits[start + at] = word
        for at in range(words):
            common[at] &= room.bits[start + at]
    total = 0
    for at in range(words):
        room.before[at] = total
        total += popcount(common[at])
    for bound in range(len(room.places)):
        place = unsigned(room.root_places[bound])
        at = place >> unsigned(6)
        room.places[bound] = room.before[at] + popcount(common[at] & ((ONE << (place & unsigned(63))) - ONE))


@helper
def _add_gaps(positions: Ints, first: int, last: int, ticks: Longs, max_period: int, counts: OutLongs) -> None:
    """Add the gaps between these two occurrences to open counts."""
    if first < last:
        counts[LAST_TICK] = ticks[unsigned(positions[unsigned(first)])]
        add_occurrences(positions[first + 1 : last + 1], ticks, max_period, counts)


@helper
def _clear(counts: OutLongs) -> None:
    for count in range(LAST_TICK + 1):
        counts[count] = 0


@helper
def _note_periodic(
    row: int, positions: Ints, windows: Windows, ticks: Longs, thresholds: Thresholds, room: Room, found: Found
) -> None:
    """Add an itemset with these positions to each window where it has the support and the ratio."""
    count, period = len(windows.min_counts), thresholds.max_period
    firsts, ends, after, counts = room.places[:count], room.places[count:], room.sums[count], room.sums[count + 1]
    gaps, long, _, _ = count_gaps(positions, ticks, 0, period)
    # A window's periods are some of these gaps, its first period and its final one.
    if not meets_ratio(gaps - long + 2, thresholds.fewest_periods, thresholds):
        return
    pivot = reached = min(firsts[count - 1], len(positions) - 1)
    _clear(counts)
    for window in range(count - 1, -1, -1):
        _add_gaps(positions, firsts[window], reached, ticks, period, counts)
        reached = min(reached, firsts[window])
        _clear(room.sums[window])
        add_periods(room.sums[window], counts)
    _clear(after)
    reached = pivot
    for window in range(count):
        first, last = firsts[window], ends[window] - 1
        if last - first + 1 < windows.min_counts[window]:
            continue
        _clear(counts)
        room.opening[0] = ticks[unsigned(positions[unsigned(first)])] - windows.ticks_before[window]
        add_occurrences(room.origin[:1], room.opening, period, counts)
        if last < pivot:  # It does not occur in the part that the windows share.
            _add_gaps(positions, first, last, ticks, period, counts)
        else:
            _add_gaps(positions, reached, last, ticks, period, after)
            reached = last
            add_periods(counts, room.sums[window])
            add_periods(counts, after)
        final = windows.last_ticks[window] - ticks[unsigned(positions[unsigned(last)])]
        add_final_period(counts, thresholds.span - final, thresholds)
        if meets_ratio(counts[INTERESTING], counts[PERIODS], thresholds):
            counts[SUPPORT] = last - first + 1
            counts[FIRST] = positions[first] - windows.bounds[window]
            counts[LAST] = positions[last] - windows.bounds[window]
            size = unsigned(found.sizes[window])
            found.rows[window, size] = row
            for kind in range(COUNTS):
                found.counts[window * COUNTS + kind, size] = counts[kind]
            found.sizes[window] += 1


@kernel
def count_in_windows(
    itemsets: Rows,
    roots: Ints,
    order: Longs,
    lookup: Lookup,
    windows: Windows,
    ticks: Longs,
    thresholds: Thresholds,
    room: Room,
    found: Found,
) -> None:
    """List the itemsets that qualify in each window, with their counts. `order` has their rows grouped by root.

    The thresholds must be those of the lowest minimum count, with a `span` that reaches every window's last tick.
    """
    (tid_offsets, tids), count, current = lookup.tidlists, len(windows.min_counts), -1
    for row in order:
        root = roots[row]
        own = tids[tid_offsets[root] : tid_offsets[root + 1]]
        if root != current:
            current = root
            for bound in range(2 * count):
                room.root_places[bound] = first_at_least(own, 0, len(own), windows.bounds[bound])
        _intersect(itemsets.values[itemsets.offsets[row] : itemsets.offsets[row + 1]], root, own, lookup, room)
        is_frequent = False
        for window in range(count):
            support = room.places[unsigned(count + window)] - room.places[window]
            enough = support >= windows.min_counts[window]
            is_frequent |= enough
            if not thresholds.max_period:
                # Writing in any case, and counting only what is kept, spares a branch that is hard to predict.
                size = unsigned(found.sizes[window])
                found.rows[window, size], found.counts[window, size] = row, support
                found.sizes[window] += enough
        if is_frequent and thresholds.max_period:
            listed = 0
            for at in range(len(own) // 64 + 1):
                word = room.common[at]
                while word:
                    lookup.positions[unsigned(listed)] = own[unsigned((at << 6) + trailing_zeros(word))]
                    word &= word - ONE
                    listed += 1
            _note_periodic(row, lookup.positions[:listed], windows, ticks, thresholds, room, found)
