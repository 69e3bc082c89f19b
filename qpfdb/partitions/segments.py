"""Mining the segments of a window in partitions. Small ones share a partition, and a large one is divided again."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np
import pyarrow as pa

from qpfdb.core.criteria import ResolvedCriteria
from qpfdb.core.patterns import PatternTable
from qpfdb.core.ragged import Longs, Ragged
from qpfdb.core.transactions import code_point_ranks
from qpfdb.miners.engine import Method
from qpfdb.miners.narrowing import too_many_patterns
from qpfdb.partitions import budget
from qpfdb.partitions.jobs import Shelf, Spent, run_jobs
from qpfdb.partitions.planning import packed
from qpfdb.partitions.populations import Whole
from qpfdb.partitions.rows import Rows
from qpfdb.partitions.search import find_in_partitions
from qpfdb.partitions.stretches import Spilled
from qpfdb.partitions.undivided import Undivided
from qpfdb.partitions.workspace import Workspace


def find_by_segment_in_partitions(
    method: Method, stretches: Spilled, names: pa.Array, criteria: ResolvedCriteria, min_counts: Longs, space: Workspace
) -> Iterator[PatternTable]:
    """As `find_by_segment`, for transactions that have been spilled with their segments."""
    costs = sum(stretches.scan("Counting segments", _costs, len(min_counts)), np.zeros(len(min_counts), np.int64))
    if not costs.any():
        return
    # On a cluster, a segment with more than one thread's share would keep the others waiting.
    limit = min(space.room, int(costs.sum()) // (space.cluster.threads if space.cluster else 1))
    large = np.flatnonzero(costs > limit)
    cuts = {0, *(stop for _, stop in packed(np.where(costs > limit, 0, costs), space)), *large, *(large + 1)}
    ranges = [(int(first), int(stop)) for first, stop in pairwise(sorted(cuts)) if costs[first:stop].any()]

    def found(parts: list[Spilled], shelf: Shelf) -> Iterator[PatternTable]:
        jobs, name_ranks, spent = [], code_point_ranks(names), Spent()
        for part, (first, stop) in zip(parts, ranges, strict=True):
            if costs[first] > limit:
                own = replace(criteria, min_count=int(min_counts[first]))
                for patterns in find_in_partitions(method, Whole(part), names, own, space, spent):
                    yield patterns.with_columns({"segment": np.full(len(patterns), first)})
            else:
                jobs.append(
                    Undivided(part.detached, method, name_ranks, criteria, min_counts[first:stop], first).families
                )
        yield from (batch.rows for batch in run_jobs(jobs, space, shelf, criteria, spent, criteria.max_patterns))

    with space.folder() as folder:
        total, firsts = 0, np.array([first for first, _ in ranges])
        for patterns in found(stretches.divided(folder, partial(_divide, firsts), len(ranges)), Shelf(folder)):
            if (total := total + len(patterns)) > criteria.max_patterns:
                raise too_many_patterns(replace(criteria, min_count=int(min_counts[patterns["segment"][0]])))
            yield patterns


def _costs(stretches: Spilled, count: int) -> Longs:
    costs = np.zeros(count, np.int64)
    for _, rows in stretches.numbered():
        lines = 0 if rows.lines is None else rows.lines.baskets.lengths
        # The tidlists are held again for each segment.
        np.add.at(costs, rows.columns["segment"], budget.bytes_to_mine(1, rows.baskets.lengths, lines) * 3 // 2)
    return costs


def _divide(firsts: Longs, rows: Rows) -> Iterator[Rows]:
    owners = np.searchsorted(firsts, rows.columns["segment"], "right") - 1
    return map(rows.take, Ragged.singles(owners.astype(np.int32)).inverted(len(firsts)))
