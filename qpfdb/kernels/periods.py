"""The periodic measures of a set of occurrences, given as a list or as a bitset."""

from __future__ import annotations

from typing import Any

from qpfdb.core.patterns import FIRST, INTERESTING, LAST, PERIODICITY, PERIODS, SUPPORT
from qpfdb.kernels.instructions import leading_zeros, popcount, trailing_zeros
from qpfdb.kernels.jit import (
    ALL,
    ONE,
    ZERO,
    Ints,
    Longs,
    OutFlags,
    OutLongs,
    OutTable,
    OutWords,
    Table,
    Words,
    helper,
    kernel,
    unsigned,
)

# A ruler describes the ticks of a bitset's positions. Entry k is the longest gap that can lack an aligned
# block of 2**k zero bits, and entry SHARED counts the ticks if positions share them; then only entry 0 is set.
BLOCK_SIZES = SHARED = 7
RULER_SIZE = 8
# The row of an open measures table that holds the tick of the last occurrence.
LAST_TICK = 6


@helper
def is_potential(interesting: int, periods: int, fewest_periods: int, top: int, bottom: int) -> bool:
    """Whether a frequent superset could reach the ratio `top / bottom`: the paper's mai test.

    A superset gains no interesting period, has at least `fewest_periods`, and keeps at least one long
    period if there is one.
    """
    return interesting * bottom >= top * max(fewest_periods, min(periods, interesting + 1))


@kernel
def mark_potential(table: Table, fewest_periods: int, top: int, bottom: int, out: OutFlags) -> None:
    for column in range(len(out)):
        out[column] = is_potential(table[INTERESTING, column], table[PERIODS, column], fewest_periods, top, bottom)


@helper
def add_occurrences(positions: Ints, ticks: Longs, max_period: int, table: OutTable, column: int) -> None:
    """Extend an open column of measures, one without its final period, by later occurrences."""
    if not len(positions):
        return
    previous, longest = table[LAST_TICK, column], table[PERIODICITY, column]
    periods = long = 0
    for at in range(len(positions)):
        tick = ticks[unsigned(positions[at])]
        gap = tick - previous
        previous = tick
        periods += gap > 0
        long += gap > max_period
        longest = max(longest, gap)
    if not table[PERIODS, column]:
        table[FIRST, column] = positions[0]
    table[INTERESTING, column] += periods - long
    table[PERIODS, column] += periods
    table[PERIODICITY, column] = longest
    table[LAST, column] = positions[len(positions) - 1]
    table[LAST_TICK, column] = previous


@kernel
def measure_tidlists(offsets: Longs, tids: Ints, ticks: Longs, max_period: int, table: OutTable) -> None:
    """The open measures of each tidlist."""
    for column in range(len(offsets) - 1):
        table[SUPPORT, column] = offsets[column + 1] - offsets[column]
        add_occurrences(tids[offsets[column] : offsets[column + 1]], ticks, max_period, table, column)


@helper
def blank_ruler(ruler: OutLongs) -> None:
    """A ruler that promises nothing, so every bit is visited. For sparse bitsets that is the quickest way."""
    for level in range(BLOCK_SIZES):
        ruler[level] = 2**63 - 1
    ruler[SHARED] = 0


@helper
def make_ruler(ticks: Longs, ruler: OutLongs, tick_ends: OutWords) -> None:
    """Fill a ruler for these ticks, and mark in `tick_ends` the last position of each tick."""
    last = len(ticks) - 1
    repeats = 0
    for word in range((last >> 6) + 1):
        ends = ALL
        for position in range(word << 6, min((word + 1) << 6, last)):
            same = ticks[unsigned(position)] == ticks[unsigned(position + 1)]
            ends ^= unsigned(same) << unsigned(position & 63)
        tick_ends[word] = ends
        repeats += popcount(~ends)
    ruler[SHARED] = len(ticks) - repeats if repeats else 0
    for level in range(1 if repeats else BLOCK_SIZES):
        size = 1 << level
        longest = 0
        for start in range(0, last, size):
            longest = max(longest, ticks[unsigned(min(start + 2 * size - 1, last))] - ticks[unsigned(start)])
        ruler[level] = longest


@helper
def _occupied_ticks(word: Any, ends: Any, carry: Any) -> tuple[Any, Any]:
    """The last position of each tick that has a bit, and the carry to the next word. Adding ones moves bits there."""
    total = (word & ~ends) + ~ends + carry
    return (total | word) & ends, unsigned((total < ~ends) | ((total == ~ends) & (carry == ONE)))


@helper
def _walk_missing_ticks(
    bits: Words, ticks: Longs, tick_ends: Words, first: int, last: int, max_period: int
) -> tuple[int, int, int]:
    """Visit each tick between the first and last bit that has none: (occupied ticks, long gaps, the longest)."""
    occupied = long = longest = latest = 0
    counted = -1
    carry = ZERO
    for at in range(first >> 6, len(bits)):
        word, carry = _occupied_ticks(bits[unsigned(at)], tick_ends[unsigned(at)], carry)
        occupied += popcount(word)
        missing = tick_ends[unsigned(at)] & ~word
        while missing:
            position = (at << 6) + trailing_zeros(missing)
            earlier = word & ~(ALL << unsigned(position & 63))
            missing &= missing - ONE
            if first < position < last:
                before = (at << 6) + 63 - leading_zeros(earlier) if earlier else latest
                gap = ticks[unsigned(position + 1)] - ticks[unsigned(before)]
                longest = max(longest, gap)
                # Several missing ticks in a row are one gap.
                long += (gap > max_period) & (before != counted)
                counted = before if gap > max_period else counted
        latest = (at << 6) + 63 - leading_zeros(word) if word else latest
    return occupied, long, longest


@helper
def _walk_bits(bits: Words, ticks: Longs, ruler: Longs, tick_ends: Words, max_period: int) -> tuple[int, int, int]:
    """Visit each tick that has a bit: (periods, long ones, the longest), all but the final period."""
    previous = periods = long = longest = 0
    carry = ZERO
    for at in range(len(bits)):
        word = bits[at]
        if ruler[SHARED]:
            word, carry = _occupied_ticks(word, tick_ends[at], carry)
        while word:
            tick = ticks[unsigned((at << 6) + trailing_zeros(word))]
            word &= word - ONE
            gap = tick - previous
            previous = tick
            periods += gap > 0
            long += gap > max_period
            longest = max(longest, gap)
    return periods, long, longest


@helper
def _holes(word: Any, tops: Any) -> Any:
    """Of the top bits of the word's blocks, those whose block is all zeros."""
    return ~(((word & ~tops) + ~tops) | word) & tops


@helper
def _scan_holes(bits: Words, ticks: Longs, first: int, last: int, level: int, max_period: int) -> tuple[int, int]:
    """Visit each gap that holds an aligned block of 2**level zeros: (long ones, the longest)."""
    size = unsigned(1 << level)
    tops = (ALL // (ALL >> (unsigned(64) - size))) << (size - ONE)
    long = longest = 0
    at, last_word = first >> 6, last >> 6
    ahead = ALL << unsigned(first & 63)
    while at <= last_word:
        if level > 3 and not at & 7 and at + 8 <= last_word:
            # Large holes are rare, so look at several words at once.
            eight, any_hole = bits[at : at + 8], ZERO
            for lane in range(8):
                any_hole |= _holes(eight[lane], tops)
            if not any_hole:
                at += 8
                ahead = ALL
                continue
        word = bits[unsigned(at)]
        holes = _holes(word, tops) & ahead
        if not holes:
            at += 1
            ahead = ALL
            continue
        hole = trailing_zeros(holes)
        if (at << 6) + hole > last:
            break
        back, before = at, word & ~(ALL << unsigned(hole))
        while not before:
            back -= 1
            before = bits[unsigned(back)]
        after = word & (ALL << unsigned(hole))
        while not after:
            at += 1
            after = bits[unsigned(at)]
        ahead = ALL << unsigned(trailing_zeros(after))
        gap = (
            ticks[unsigned((at << 6) + trailing_zeros(after))]
            - ticks[unsigned((back << 6) + 63 - leading_zeros(before))]
        )
        long += gap > max_period
        longest = max(longest, gap)
    return long, longest


@helper
def measure_bits(
    bits: Words, ticks: Longs, ruler: Longs, tick_ends: Words, span: int, max_period: int, node: OutLongs
) -> None:
    """Fill the measures in `node`, which comes with its SUPPORT and its parent's PERIODICITY."""
    low, high = 0, len(bits) - 1
    while not bits[low]:
        low += 1
    while not bits[high]:
        high -= 1
    first = (low << 6) + trailing_zeros(bits[low])
    last = (high << 6) + 63 - leading_zeros(bits[high])
    final = span - ticks[last]
    known = max(node[PERIODICITY], ticks[first], final)
    # Gaps up to this length change no measure, so the scan may pass over them.
    harmless = min(known, max_period)
    level = BLOCK_SIZES - 1
    while level >= 0 and ruler[level] > harmless:
        level -= 1
    if len(bits) < ruler[SHARED] < node[SUPPORT] and ruler[0] <= harmless:
        periods, long, longest = _walk_missing_ticks(bits, ticks, tick_ends, first, last, max_period)
        long += ticks[first] > max_period
    elif ruler[SHARED] or level < 0 or node[SUPPORT] << level < len(bits) << 5:
        periods, long, longest = _walk_bits(bits, ticks, ruler, tick_ends, max_period)
    else:
        long, longest = _scan_holes(bits, ticks, first, last, level, max_period)
        periods = node[SUPPORT]
        long += ticks[first] > max_period
    node[PERIODS] = periods + 1
    node[INTERESTING] = periods - long + (final <= max_period)
    node[PERIODICITY] = max(known, longest)
    node[FIRST] = first
    node[LAST] = last
