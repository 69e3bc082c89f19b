"""The rules of periods, each written once, and counting the periods of lists of occurrences.

Counts are *open* while more occurrences may follow: they lack the final period, and keep LAST_TICK instead.
"""

from __future__ import annotations

from typing import Any, NamedTuple

from qpfdb.core.patterns import COUNTS, FIRST, INTERESTING, LAST, PERIODICITY, PERIODS, SUPPORT, UNCOVERED
from qpfdb.kernels.jit import Ints, Longs, OutFlags, OutLongs, OutTable, Rows, helper, kernel, unsigned

# The row of a table of open counts that holds the tick of the last occurrence, or 0.
LAST_TICK = COUNTS


class Thresholds(NamedTuple):
    """What a search tests each pattern against."""

    min_count: int
    # In ticks, or 0 in a run without a period.
    max_period: int = 0
    # The window's ticks are numbered 1 to `span`.
    span: int = 0
    # The minimum ratio, as a fraction with 31-bit terms.
    ratio_top: int = 0
    ratio_bottom: int = 1
    # No frequent pattern has fewer periods.
    fewest_periods: int = 0
    max_uncovered: int = 2**63 - 1


@helper
def meets_ratio(interesting: Any, periods: Any, thresholds: Thresholds) -> Any:
    return interesting * thresholds.ratio_bottom >= thresholds.ratio_top * periods


@helper
def may_reach_ratio(interesting: int, periods: int, thresholds: Thresholds) -> bool:
    """Whether a frequent superset could reach the ratio: the paper's mai test.

    A superset gains no interesting period, has at least `fewest_periods`, and keeps at least one long
    period if there is one.
    """
    return meets_ratio(interesting, max(thresholds.fewest_periods, min(periods, interesting + 1)), thresholds)


@helper
def is_potential(counts: Longs, thresholds: Thresholds) -> bool:
    """Whether a frequent pattern with these counts, or a superset of it, could be a result."""
    return counts[UNCOVERED] <= thresholds.max_uncovered and may_reach_ratio(
        counts[INTERESTING], counts[PERIODS], thresholds
    )


@helper
def overdue(gap: int, max_period: int) -> int:
    """How many ticks a gap after an occurrence leaves uncovered."""
    return max(gap - max_period, 0)


@helper
def uncovered_between(previous: int, tick: int, max_period: int) -> int:
    """The uncovered ticks before `tick`, since the occurrence at `previous` or, if that is 0, since the start."""
    return overdue(tick - previous, max_period) if previous else tick - 1


@helper
def add_final_period(counts: OutLongs, last_tick: int, thresholds: Thresholds) -> None:
    """Close one pattern's counts with the period from its last occurrence to the end of the window."""
    final = thresholds.span - last_tick
    counts[INTERESTING] += final <= thresholds.max_period
    counts[PERIODS] += 1
    counts[PERIODICITY] = max(counts[PERIODICITY], final)
    counts[UNCOVERED] += uncovered_between(last_tick, thresholds.span + 1, thresholds.max_period)


@helper
def count_gaps(positions: Ints, ticks: Longs, previous: int, max_period: int) -> tuple[int, int, int, int]:
    """Of the gaps up to each occurrence from the tick `previous`: how many, the long ones, the longest, the overdue."""
    periods = long = longest = uncovered = 0
    for at in range(len(positions)):
        tick = ticks[unsigned(positions[at])]
        gap = tick - previous
        previous = tick
        periods += gap > 0
        long += gap > max_period
        uncovered += overdue(gap, max_period)
        longest = max(longest, gap)
    return periods, long, longest, uncovered


@helper
def add_occurrences(positions: Ints, ticks: Longs, max_period: int, counts: OutLongs) -> None:
    """Extend one pattern's open counts by later occurrences. The support is left as it is."""
    if not len(positions):
        return
    periods, long, longest, uncovered = count_gaps(positions, ticks, counts[LAST_TICK], max_period)
    if not counts[LAST_TICK]:
        # The start of the window was treated as an occurrence, but it covers no tick.
        first = ticks[positions[0]]
        uncovered += uncovered_between(0, first, max_period) - overdue(first, max_period)
        counts[FIRST] = positions[0]
    counts[INTERESTING] += periods - long
    counts[PERIODS] += periods
    counts[PERIODICITY] = max(counts[PERIODICITY], longest)
    counts[UNCOVERED] += uncovered
    counts[LAST] = positions[len(positions) - 1]
    counts[LAST_TICK] = ticks[counts[LAST]]


@helper
def add_periods(counts: OutLongs, more: Longs) -> None:
    """Add the periods that were counted in another stretch."""
    counts[INTERESTING] += more[INTERESTING]
    counts[PERIODS] += more[PERIODS]
    counts[UNCOVERED] += more[UNCOVERED]
    counts[PERIODICITY] = max(counts[PERIODICITY], more[PERIODICITY])


@kernel
def count_periods(tidlists: Rows, ticks: Longs, thresholds: Thresholds, table: OutTable, potential: OutFlags) -> None:
    """Fill a column of `table`, which starts at 0, with each tidlist's closed counts, and mark the potential ones."""
    for column in range(len(potential)):
        own, counts = tidlists.values[tidlists.offsets[column] : tidlists.offsets[column + 1]], table[:, column]
        counts[SUPPORT] = len(own)
        add_occurrences(own, ticks, thresholds.max_period, counts)
        add_final_period(counts, counts[LAST_TICK], thresholds)
        potential[column] = is_potential(counts, thresholds)


@kernel
def close_counts(table: OutTable, thresholds: Thresholds) -> None:
    """Add the final period to each column of open counts."""
    for column in range(table.shape[1]):
        add_final_period(table[:, column], table[LAST_TICK, column], thresholds)
