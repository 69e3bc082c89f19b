"""The periods of a set of occurrences that is given as a bitset."""

from __future__ import annotations

from typing import Any, NamedTuple

from qpfdb.core.patterns import FIRST, INTERESTING, LAST, PERIODICITY, PERIODS, SUPPORT, UNCOVERED
from qpfdb.kernels.bitsets import padded
from qpfdb.kernels.instructions import (
    VECTOR,
    leading_zeros,
    load_vector,
    nonzero_words,
    popcount,
    previous_words,
    store_vector,
    trailing_zeros,
    vector_of,
)
from qpfdb.kernels.jit import ALL, ONE, ZERO, Longs, OutInts, OutLongs, OutWords, Words, helper, unsigned
from qpfdb.kernels.periods import Thresholds, add_final_period, count_gaps, overdue, uncovered_between

_DOUBLINGS = SHARED = 6
GAPS_SIZE = 7
# A scan marks the words of interest among so many, and then visits those.
_SCANNED_WORDS = 64
_LISTED_AT_ONCE = 8


class Ruler(NamedTuple):
    """The ticks of a bitset's positions, and what lets a scan skip the gaps that are too short to matter."""

    ticks: OutLongs
    # Entry k is the longest gap between two bits that are 2**k places apart. Entry SHARED counts the ticks if
    # several positions share one; then only entry 0 is set.
    gaps: OutLongs
    # A bit for the last position of each tick.
    tick_ends: OutWords
    # Room for `_SCANNED_WORDS` words.
    marks: OutWords
    # Room for each position, and `_LISTED_AT_ONCE` more.
    places: OutInts


@helper
def blank_ruler(ruler: Ruler) -> None:
    """Disable gap skipping, so that every bit is scanned. That is the quickest way for sparse bitsets."""
    for level in range(_DOUBLINGS):
        ruler.gaps[level] = 2**62
    ruler.gaps[SHARED] = 0


@helper
def make_ruler(ruler: Ruler, size: int) -> None:
    """Fill the ruler's other arrays from its first `size` ticks."""
    ticks, gaps, tick_ends = ruler.ticks[:size], ruler.gaps, ruler.tick_ends
    last = len(ticks) - 1
    distinct = 0
    for word in range(padded((last >> 6) + 1)):
        ends = unsigned(word == last >> 6) << unsigned(last & 63)
        for position in range(word << 6, min((word + 1) << 6, last)):
            differs = ticks[unsigned(position)] != ticks[unsigned(position + 1)]
            ends |= unsigned(differs) << unsigned(position & 63)
        tick_ends[word] = ends
        distinct += popcount(ends)
    gaps[SHARED] = distinct if distinct < size else 0
    for level in range(1 if gaps[SHARED] else _DOUBLINGS):
        later, longest = ticks[max(min(1 << level, last), 0) :], 0
        for at in range(len(later)):
            longest = max(longest, later[at] - ticks[at])
        gaps[level] = longest


@helper
def _occupied_ticks(word: Any, ends: Any) -> Any:
    """Those `ends` whose tick has a bit in the same word; also for vectors. Adding ones moves bits to the end."""
    inner = ends ^ ALL
    return ((word & inner) + inner | word) & ends


@helper
def _take_mark(marks: OutWords, hits: Any) -> tuple[Any, int]:
    """Clear the first bit of `marks`. `hits` says which words have any. Returns the new hits, and the bit's place."""
    at = trailing_zeros(hits)
    word = marks[unsigned(at)]
    marks[unsigned(at)] = rest = word & (word - ONE)
    return hits ^ unsigned(not rest) << unsigned(at), (at << 6) + trailing_zeros(word)


@helper
def _bit_before(bits: Words, position: int) -> int:
    """There must be one."""
    at = position >> 6
    word = bits[unsigned(at)] & ~(ALL << unsigned(position & 63))
    at -= not word
    word = word if word else bits[unsigned(at)]
    while not word:
        at -= 1
        word = bits[unsigned(at)]
    return (at << 6) + 63 - leading_zeros(word)


@helper
def _bit_from(bits: Words, position: int) -> int:
    """The first bit at or after a position. There must be one."""
    at = position >> 6
    word = bits[unsigned(at)] & ALL << unsigned(position & 63)
    while not word:
        at += 1
        word = bits[unsigned(at)]
    return (at << 6) + trailing_zeros(word)


@helper
def _walk_missing_ticks(bits: Words, ruler: Ruler, first: int, last: int, max_period: int) -> tuple[int, int, int, int]:
    """Visit each tick that has no bit in the word where it ends. It is missing unless an earlier word has one."""
    ticks, tick_ends = ruler.ticks, ruler.tick_ends
    missing = long = longest = uncovered = 0
    # The bits around the gap that was counted last.
    before, after = last, first
    for start in range(0, len(bits), _SCANNED_WORDS):
        hits, at, stop = ZERO, 0, min(_SCANNED_WORDS, len(bits) - start)
        while at < stop:
            ends = load_vector(tick_ends, start + at)
            empty = ends ^ _occupied_ticks(load_vector(bits, start + at), ends)
            store_vector(ruler.marks, at, empty)
            hits |= nonzero_words(empty) << unsigned(at)
            at += VECTOR
        while hits:
            hits, place = _take_mark(ruler.marks, hits)
            position = (start << 6) + place
            if after < position < last:
                before, after = _bit_before(bits, position), _bit_from(bits, position)
                gap = ticks[unsigned(after)] - ticks[unsigned(before)]
                long += gap > max_period
                uncovered += overdue(gap, max_period)
                longest = max(longest, gap)
            missing += ticks[unsigned(before if position < last else last)] != ticks[unsigned(position)]
    return ruler.gaps[SHARED] - missing, long, longest, uncovered


@helper
def _list_bits(bits: Words, ruler: Ruler) -> int:
    """Write the places of the bits to the ruler, and return how many. Of several in one tick, some are left out."""
    places, count = ruler.places, 0
    for start in range(0, len(bits), _SCANNED_WORDS):
        hits, at, stop = ZERO, 0, min(_SCANNED_WORDS, len(bits) - start)
        while at < stop:
            hits |= nonzero_words(load_vector(bits, start + at)) << unsigned(at)
            at += VECTOR
        while hits:
            at = start + trailing_zeros(hits)
            word, hits = bits[unsigned(at)], hits & (hits - ONE)
            if ruler.gaps[SHARED]:
                word = _occupied_ticks(word, ruler.tick_ends[unsigned(at)] | ONE << unsigned(63))
            written, count = count, count + popcount(word)
            # Writing a few too many is quicker than guessing wrongly where a word's bits end.
            while True:
                for _ in range(_LISTED_AT_ONCE):
                    places[unsigned(written)] = (at << 6) + trailing_zeros(word)
                    word, written = word & (word - ONE), written + 1
                if not word:
                    break
    return count


@helper
def _harmless_distance(gaps: Longs, harmless: int) -> int:
    """How many places apart, up to 63, two bits can be with no more than `harmless` ticks between them."""
    distance = 0
    for level in range(_DOUBLINGS - 1, -1, -1):
        fits = gaps[level] <= harmless
        distance += fits << level
        harmless -= fits * gaps[level]
    return distance


@helper
def _scan_runs(bits: Words, ruler: Ruler, first: int, zeros: int, max_period: int) -> tuple[int, int, int]:
    """Visit each bit that follows a run of at least so many zeros, from 1 to 63."""
    long = longest = uncovered = 0
    before, reach = vector_of(ZERO), vector_of((ONE << unsigned(zeros)) - ONE)
    for start in range(0, len(bits), _SCANNED_WORDS):
        hits, at, stop = ZERO, 0, min(_SCANNED_WORDS, len(bits) - start)
        while at < stop:
            words = load_vector(bits, start + at)
            # Spread each bit over the `zeros` places after it. A bit that none reaches ends a run.
            near = words << 1
            for level in range(_DOUBLINGS):
                near = near | near << min(max(zeros - (1 << level), 0), 1 << level)
            near = near | reach >> leading_zeros(previous_words(before, words) | 1)
            ends, before = words & (near ^ ALL), words
            store_vector(ruler.marks, at, ends)
            hits |= nonzero_words(ends) << unsigned(at)
            at += VECTOR
        while hits:
            hits, place = _take_mark(ruler.marks, hits)
            end = (start << 6) + place
            if end == first:
                continue
            gap = ruler.ticks[unsigned(end)] - ruler.ticks[unsigned(_bit_before(bits, end))]
            long += gap > max_period
            uncovered += overdue(gap, max_period)
            longest = max(longest, gap)
    return long, longest, uncovered


@helper
def count_bit_periods(bits: Words, ruler: Ruler, thresholds: Thresholds, node: OutLongs) -> int:
    """Fill the counts in `node`, which comes with its SUPPORT and its parent's PERIODICITY. Returns the steps taken.

    It takes the cheapest of three scans. Each looks at the gaps between the first and the last bit, and returns
    how many are long, the longest, and the ticks that they leave uncovered. Two count the occupied ticks as well.
    """
    ticks, gaps, max_period, support = ruler.ticks, ruler.gaps, thresholds.max_period, node[SUPPORT]
    low, high = 0, len(bits) - VECTOR
    while not nonzero_words(load_vector(bits, low)):
        low += VECTOR
    while not nonzero_words(load_vector(bits, high)):
        high -= VECTOR
    low += trailing_zeros(nonzero_words(load_vector(bits, low)))
    high += 63 - leading_zeros(nonzero_words(load_vector(bits, high)))
    first = (low << 6) + trailing_zeros(bits[unsigned(low)])
    last = (high << 6) + 63 - leading_zeros(bits[unsigned(high)])
    first_tick, last_tick = ticks[unsigned(first)], ticks[unsigned(last)]
    known = max(node[PERIODICITY], first_tick, thresholds.span - last_tick)
    # Gaps up to this length change no count, so the scan may pass over them.
    harmless = min(known, max_period)
    distance = 0 if gaps[SHARED] else _harmless_distance(gaps, harmless)
    if 0 < gaps[SHARED] < support and gaps[0] <= harmless:
        occupied, long, longest, uncovered = _walk_missing_ticks(bits, ruler, first, last, max_period)
        steps = len(bits) + 8 * (gaps[SHARED] - occupied)
    elif 4 * support * distance <= 5 * (last - first):
        places = ruler.places[: _list_bits(bits, ruler)]
        later, long, longest, uncovered = count_gaps(places, ticks, first_tick, max_period)
        occupied, steps = later + 1, len(bits) + 5 * len(places)
    else:
        long, longest, uncovered = _scan_runs(bits, ruler, first, distance, max_period)
        occupied, steps = support, len(bits) + 8 * long
    node[PERIODS] = occupied
    node[INTERESTING] = occupied - long - (first_tick > max_period)
    node[PERIODICITY] = max(known, longest)
    node[UNCOVERED] = uncovered + uncovered_between(0, first_tick, max_period)
    node[FIRST], node[LAST] = first, last
    add_final_period(node, last_tick, thresholds)
    return steps
