"""Finding the patterns of the commonest items, where even one item's transactions do not fit in memory.

Their itemsets are counted level by level, as in Apriori, with one pass for each length.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from qpfdb.core.criteria import ResolvedCriteria
from qpfdb.core.ragged import Ints, Ragged
from qpfdb.counting.counter import meets
from qpfdb.counting.itemsets import ItemsetIndex
from qpfdb.measures.judging import judge
from qpfdb.measures.protocol import Measure
from qpfdb.miners.families import Families
from qpfdb.partitions import budget, passes
from qpfdb.partitions.planning import Plan
from qpfdb.partitions.populations import Scanned

# What a candidate takes, with the counts that are on their way from workers.
_CANDIDATE_BYTES = 500


def head_families(
    plan: Plan, population: Scanned, gates: Sequence[Measure], criteria: ResolvedCriteria
) -> Iterator[Families]:
    """What the first partition holds. It has passed those of the `gates` that have a bound."""
    required, stop, words = plan.ranking.required, plan.ranges[0][1], 0
    # Each row is an itemset as rising ranks, and the rows are sorted.
    level = np.arange(required, dtype=np.int32)[None, :] if required else np.arange(stop, dtype=np.int32)[:, None]
    while len(level):
        words += level.size * population.transactions // 64
        if words > criteria.max_work:
            raise _too_many(plan)
        patterns, hopeful = passes.counted(population.stretches, _ragged(plan.ranking.items[level]), criteria)
        patterns, level = patterns.take(hopeful), level[hopeful]
        passing, hopeful = meets(patterns, criteria), np.ones(len(level), np.bool_)
        for measure in gates:
            if measure.prunes:
                verdict = judge(measure, patterns, population, with_bounds=True, drops_failures=True)
                patterns = patterns.with_columns(verdict.columns)
                passing, hopeful = passing & verdict.passes, hopeful & verdict.bound
        yield Families.of(patterns.take(passing))
        if level.shape[1] == criteria.max_length or not hopeful.any():
            return
        if level.shape[1] == required:
            level = np.column_stack([level.repeat(stop - required, 0), np.arange(required, stop, dtype=np.int32)])
        else:
            level = _candidates(level[hopeful], plan)


def _candidates(level: Ints, plan: Plan) -> Ints:
    """The itemsets with one more item, all of whose subsets with the required items are in the level."""
    rows, starts = np.arange(len(level)), np.flatnonzero((level[1:, :-1] != level[:-1, :-1]).any(axis=1)) + 1
    later_siblings = np.append(starts, len(level))[np.searchsorted(starts, rows, "right")] - rows - 1
    if not budget.is_possible(int(later_siblings.sum()) * _CANDIDATE_BYTES):
        raise _too_many(plan)
    lefts = rows.repeat(later_siblings)
    rights = lefts + 1 + np.arange(len(lefts)) - np.searchsorted(lefts, lefts)
    joined = np.column_stack([level[lefts], level[rights, -1]])
    joined = joined[plan.frequent[tuple(joined[:, -2:].clip(max=len(plan.frequent) - 1).T)]]
    index = ItemsetIndex(_ragged(level))
    for left_out in range(plan.ranking.required, level.shape[1] - 1):
        joined = joined[index.find(_ragged(np.delete(joined, left_out, axis=1))) >= 0]
    return joined


def _ragged(matrix: Ints) -> Ragged:
    return Ragged(np.arange(len(matrix) + 1) * matrix.shape[1], matrix.ravel())


def _too_many(plan: Plan) -> Exception:
    return budget.too_little_memory(
        "Some items are in too many transactions to search in memory, and form too many itemsets to count on disk",
        plan.largest,
        "raise --min-support, give a --max-length, or --exclude the commonest items",
    )
