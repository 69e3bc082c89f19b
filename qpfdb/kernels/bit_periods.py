"""The periods of a set of occurrences that is given as a bitset."""

from __future__ import annotations

from typing import Any, NamedTuple

from qpfdb.core.patterns import FIRST, INTERESTING, LAST, PERIODICITY, PERIODS, SUPPORT, UNCOVERED
from qpfdb.kernels.instructions import leading_zeros, popcount, trailing_zeros
from qpfdb.kernels.jit import ALL, ONE, ZERO, Longs, OutLongs, OutWords, Words, helper, unsigned
from qpfdb.kernels.periods import Thresholds, add_final_period, overdue, uncovered_between

BLOCK_SIZES = SHARED = 7
GAPS_SIZE = 8


class Ruler(NamedTuple):
    """The ticks of a bitset's positions, and what lets a scan skip the gaps that are too short to matter."""

    ticks: OutLongs
    # Entry k is the longest gap that can lack an aligned block of 2**k zero bits. Entry SHARED counts the ticks
    # if several positions share one; then only entry 0 is set.
    gaps: OutLongs
    # A bit for the last position of each tick.
    tick_ends: OutWords


@helper
def blank_ruler(ruler: Ruler) -> None:
    """Disable gap skipping, so that every bit is scanned. That is the quickest way for sparse bitsets."""
    for level in range(BLOCK_SIZES):
        ruler.gaps[level] = 2**63 - 1
    ruler.gaps[SHARED] = 0


@helper
def make_ruler(ruler: Ruler, size: int) -> None:
    """Fill the ruler's other arrays from its first `size` ticks."""
    ticks, gaps, tick_ends = ruler.ticks[:size], ruler.gaps, ruler.tick_ends
    last = len(ticks) - 1
    repeats = 0
    for word in range((last >> 6) + 1):
        ends = ALL
        for position in range(word << 6, min((word + 1) << 6, last)):
            same = ticks[unsigned(position)] == ticks[unsigned(position + 1)]
            ends ^= unsigned(same) << unsigned(position & 63)
        tick_ends[word] = ends
        repeats += popcount(~ends)
    gaps[SHARED] = len(ticks) - repeats if repeats else 0
    for level in range(1 if repeats else BLOCK_SIZES):
        size = 1 << level
        longest = 0
        for start in range(0, last, size):
            longest = max(longest, ticks[unsigned(min(start + 2 * size - 1, last))] - ticks[unsigned(start)])
        gaps[level] = longest


@helper
def _occupied_ticks(word: Any, ends: Any, carry: Any) -> tuple[Any, Any]:
    """The last position of each tick that has a bit, and the carry to the next word. Adding ones moves bits there."""
    total = (word & ~ends) + ~ends + carry
    return (total | word) & ends, unsigned((total < ~ends) | ((total == ~ends) & (carry == ONE)))


@helper
def _walk_missing_ticks(bits: Words, ruler: Ruler, first: int, last: int, max_period: int) -> tuple[int, int, int, int]:
    """Visit each tick between the first and the last bit that has no bit."""
    ticks, tick_ends = ruler.ticks, ruler.tick_ends
    occupied = long = longest = uncovered = latest = 0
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
                step = ticks[unsigned(position + 1)] - ticks[unsigned(position)]
                uncovered += min(overdue(gap, max_period), step)
        latest = (at << 6) + 63 - leading_zeros(word) if word else latest
    return occupied, long, longest, uncovered


@helper
def _walk_bits(bits: Words, ruler: Ruler, first: int, max_period: int) -> tuple[int, int, int, int]:
    """Visit each tick that has a bit."""
    ticks, tick_ends, shared = ruler.ticks, ruler.tick_ends, ruler.gaps[SHARED]
    previous, occupied = ticks[unsigned(first)], 1
    long = longest = uncovered = 0
    carry = ZERO
    for at in range(len(bits)):
        word = bits[at]
        if shared:
            word, carry = _occupied_ticks(word, tick_ends[at], carry)
        while word:
            tick = ticks[unsigned((at << 6) + trailing_zeros(word))]
            word &= word - ONE
            gap = tick - previous
            previous = tick
            occupied += gap > 0
            long += gap > max_period
            uncovered += overdue(gap, max_period)
            longest = max(longest, gap)
    return occupied, long, longest, uncovered


@helper
def _holes(word: Any, tops: Any) -> Any:
    """Of the top bits of the word's blocks, those whose block is all zeros."""
    return ~(((word & ~tops) + ~tops) | word) & tops


@helper
def _scan_holes(bits: Words, ticks: Longs, first: int, last: int, level: int, max_period: int) -> tuple[int, int, int]:
    """Visit each gap that holds an aligned block of 2**level zeros."""
    size = unsigned(1 << level)
    tops = (ALL // (ALL >> (unsigned(64) - size))) << (size - ONE)
    long = longest = uncovered = 0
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
        uncovered += overdue(gap, max_period)
        longest = max(longest, gap)
    return long, longest, uncovered


@helper
def count_bit_periods(bits: Words, ruler: Ruler, thresholds: Thresholds, node: OutLongs) -> None:
    """Fill the counts in `node`, which comes with its SUPPORT and its parent's PERIODICITY.

    It takes the cheapest of three scans. Each looks at the gaps between the first and the last bit, and returns
    how many are long, the longest, and the ticks that they leave uncovered. Two count the occupied ticks as well.
    """
    ticks, gaps, max_period = ruler.ticks, ruler.gaps, thresholds.max_period
    low, high = 0, len(bits) - 1
    while not bits[unsigned(low)]:
        low += 1
    while not bits[unsigned(high)]:
        high -= 1
    first = (low << 6) + trailing_zeros(bits[unsigned(low)])
    last = (high << 6) + 63 - leading_zeros(bits[unsigned(high)])
    first_tick, last_tick = ticks[unsigned(first)], ticks[unsigned(last)]
    known = max(node[PERIODICITY], first_tick, thresholds.span - last_tick)
    # Gaps up to this length change no count, so the scan may pass over them.
    harmless = min(known, max_period)
    level = BLOCK_SIZES - 1
    while level >= 0 and gaps[unsigned(level)] > harmless:
        level -= 1
    if len(bits) < gaps[SHARED] < node[SUPPORT] and gaps[0] <= harmless:
        occupied, long, longest, uncovered = _walk_missing_ticks(bits, ruler, first, last, max_period)
    elif gaps[SHARED] or level < 0 or node[SUPPORT] << level < len(bits) << 5:
        occupied, long, longest, uncovered = _walk_bits(bits, ruler, first, max_period)
    else:
        long, longest, uncovered = _scan_holes(bits, ticks, first, last, level, max_period)
        occupied = node[SUPPORT]
    node[PERIODS] = occupied
    node[INTERESTING] = occupied - long - (first_tick > max_period)
    node[PERIODICITY] = max(known, longest)
    node[UNCOVERED] = uncovered + uncovered_between(0, first_tick, max_period)
    node[FIRST], node[LAST] = first, last
    add_final_period(node, last_tick, thresholds)
