"""Mining each segment of a window on its own.

An item in one segment never shares a transaction with an item in another. So if each pair of an item and a segment
is treated as an item, one search serves all the segments that have the same minimum support.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from qpfdb.core.criteria import ResolvedCriteria
from qpfdb.core.patterns import POSITION_NAMES, PatternTable
from qpfdb.core.progress import progress, without_progress
from qpfdb.core.ragged import Ints, Longs, Ragged, pooled
from qpfdb.core.ticks import Timeline
from qpfdb.counting.population import Calendar, Lines, Population, Segments, Weighting
from qpfdb.counting.source import GivenTidlists, Source
from qpfdb.kernels.jit import OutRows, as_rows
from qpfdb.kernels.segments import SegmentLists, split_tidlists
from qpfdb.miners.engine import Method, find_patterns
from qpfdb.miners.narrowing import too_many_patterns


def find_by_segment(
    method: Method, population: Population, criteria: ResolvedCriteria, segments: Ints, min_counts: Longs
) -> Iterator[PatternTable]:
    """Every segment's patterns, with the column `segment`.

    `segments` has the segment of each counted position, and -1 elsewhere. `min_counts` has each one's minimum support.
    """
    items, owners, tidlists, items_present = _split(population.source, segments, min_counts)
    transactions = np.bincount(segments[segments >= 0], minlength=len(min_counts))
    # The top k and the required items are about a whole search, so then each segment needs its own.
    apart = criteria.top is not None or bool(criteria.require)
    group_of = np.arange(len(min_counts)) if apart else np.unique(min_counts, return_inverse=True)[1]
    lists_by_group = _grouped(group_of[owners], len(min_counts))
    positions_by_group = _grouped(np.append(group_of, len(min_counts))[segments], len(min_counts) + 1)
    places = np.empty(len(segments), np.int32)
    places[positions_by_group.values] = np.arange(len(segments)) - positions_by_group.offsets[:-1].repeat(
        positions_by_group.lengths
    )
    total, groups = 0, np.flatnonzero(lists_by_group.lengths)
    for done, group in enumerate(groups.tolist()):
        progress("Mining segments", done / len(groups))
        lists, positions = lists_by_group[group], positions_by_group[group]
        own_items, own_segments = items[lists], owners[lists]
        own = _population_of(
            population, positions, segments, own_items, tidlists.take(lists).mapped(places), own_segments
        )
        own = replace(own, segments=Segments(own_segments, transactions, items_present))
        asked = replace(
            criteria,
            min_count=int(min_counts[own_segments[0]]),
            require=tuple(int(np.append(np.flatnonzero(own_items == item), -1)[0]) for item in criteria.require),
            exclude=tuple(np.flatnonzero(np.isin(own_items, criteria.exclude)).tolist()),
        )
        for patterns in without_progress(find_patterns(method, own, asked)):
            if (total := total + len(patterns)) > criteria.max_patterns:
                raise too_many_patterns(asked)
            first_items = patterns.items.values[patterns.items.offsets[:-1]]
            columns = {name: positions[patterns[name]] for name in POSITION_NAMES if name in patterns.columns}
            columns["segment"] = own_segments[first_items]
            widened = {name: column.astype(np.int64) for name, column in columns.items()}
            yield PatternTable(patterns.items.mapped(own_items), patterns.columns).with_columns(widened)


def _split(source: Source, segments: Ints, min_counts: Longs) -> tuple[Ints, Ints, Ragged, Longs]:
    """Each frequent pair of an item and a segment with its positions, and how many items occur in each segment."""
    items, tidlists = source.tidlists()
    entries = len(tidlists.values)
    room = min(entries // int(min_counts.min(initial=2**31)), len(items) * len(min_counts))
    rows = OutRows(pooled(room + 1, np.int64), pooled(entries, np.int32))
    out = SegmentLists(pooled(room, np.int32), pooled(room, np.int32), rows, np.zeros(len(min_counts), np.int64))
    counts, cursors = np.zeros((2, len(min_counts)), np.int64)
    count = split_tidlists(as_rows(tidlists), segments, min_counts, counts, cursors, out)
    split = Ragged(rows.offsets[: count + 1], rows.values[: rows.offsets[count]])
    return items[out.items[:count]], out.segments[:count], split, out.items_present


def _grouped(groups: Longs, count: int) -> Ragged:
    """For each of `count` groups, the places that have it, ascending."""
    return Ragged.singles(groups.astype(np.int32)).inverted(count)


def _population_of(
    whole: Population, positions: Ints, segments: Ints, items: Ints, tidlists: Ragged, owners: Ints
) -> Population:
    """Just these positions. Item id `i` is `items[i]` in the segment `owners[i]`, and has the tidlist `i`.

    One more id, which occurs nowhere, stands for the items of all other lines.
    """
    timeline, names = whole.source.timeline, whole.source.names
    timeline = timeline and Timeline(timeline.ticks[positions], timeline.span)

    def calendar() -> Calendar:
        unit, ticks, shifts = whole.calendar
        return Calendar(unit, ticks[positions], None if shifts is None else shifts[positions])

    def lines() -> Lines:
        baskets, values = whole.lines
        entries = Ragged(baskets.offsets, np.arange(len(values), dtype=np.int32)).take(positions)
        wanted = segments[positions].repeat(entries.lengths).astype(np.int64) << 32 | baskets.values[entries.values]
        keys = owners.astype(np.int64) << 32 | items
        order = np.argsort(keys)
        ids = order[np.searchsorted(keys, wanted, sorter=order).clip(max=len(keys) - 1)]
        ids = np.where(keys[ids] == wanted, ids, len(items)).astype(np.int32)
        return Lines(Ragged(entries.offsets, ids), values[entries.values])

    def weighting() -> Weighting:
        return Weighting(*(column[positions] for column in whole.weighting))

    tidlists = Ragged(np.append(tidlists.offsets, tidlists.offsets[-1]), tidlists.values)
    source = Source(names.take(np.append(items, 0)), len(positions), timeline, GivenTidlists(tidlists))
    return Population(
        source.names, source.size, whole.max_period, lambda: source, calendar, lines, read_weighting=weighting
    )
