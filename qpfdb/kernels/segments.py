"""Splitting tidlists by segment."""

from __future__ import annotations

from typing import NamedTuple

from qpfdb.kernels.jit import Ints, Longs, OutInts, OutLongs, OutRows, Rows, kernel, unsigned


class SegmentLists(NamedTuple):
    """Room for a tidlist for each item and segment where the item is frequent."""

    items: OutInts
    segments: OutInts
    tidlists: OutRows
    # For each segment, how many items occur in it at all. It starts at 0.
    items_present: OutLongs


@kernel
def split_tidlists(
    tidlists: Rows, segments: Ints, min_counts: Longs, counts: OutLongs, cursors: OutLongs, out: SegmentLists
) -> int:
    """Split each tidlist by the segment of each position, and return the number of lists.

    `counts` and `cursors` are scratch, with an entry for each segment. `counts` starts at 0.
    """
    offsets, values = out.tidlists
    offsets[0] = written = 0
    for item in range(len(tidlists.offsets) - 1):
        own = tidlists.values[tidlists.offsets[item] : tidlists.offsets[item + 1]]
        for position in own:
            counts[unsigned(segments[unsigned(position)])] += 1
        for position in own:
            segment = unsigned(segments[unsigned(position)])
            if counts[segment]:
                out.items_present[segment] += 1
                cursors[segment] = -1
                if counts[segment] >= min_counts[segment]:
                    out.items[written], out.segments[written], cursors[segment] = item, segment, offsets[written]
                    offsets[written + 1] = offsets[written] + counts[segment]
                    written += 1
                counts[segment] = 0
            if cursors[segment] >= 0:
                values[unsigned(cursors[segment])] = position
                cursors[segment] += 1
    return written
