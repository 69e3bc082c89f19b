"""The default miner: Eclat over bitsets."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import starmap

import numpy as np

from qpfdb.core.criteria import NO_MAX_LENGTH, ResolvedCriteria
from qpfdb.counting.counter import NO_TICKS, potential_items, thresholds_of
from qpfdb.counting.source import Source
from qpfdb.kernels import eclat_arrays as arrays
from qpfdb.miners.eclat_tasks import Index, Problem, search_here
from qpfdb.miners.families import Families
from qpfdb.miners.protocol import FamilyMiner
from qpfdb.miners.work import within_limits


class Eclat(FamilyMiner):
    """Vertical search over bitsets: the fastest, and it narrows as it searches."""

    def families(self, source: Source, criteria: ResolvedCriteria) -> Iterator[Families]:
        if (problem := problem_of(source, criteria)) is None:
            return
        index, mode, threads = Index.build(problem, criteria.threads), problem.goal.mode, criteria.threads

        def labelled(number: int, found: Families) -> Families:
            if mode == arrays.CLOSED and criteria.max_length < NO_MAX_LENGTH:
                # Of a family that outgrows the limit, just the longest members have no superset left.
                found = found.within(np.minimum(found.longest, criteria.max_length), NO_MAX_LENGTH)
            return replace(found, reduced=mode == arrays.MAXIMAL or not criteria.maximal, task=number)

        steps = search_here(index, threads)
        yield from within_limits(starmap(labelled, steps), criteria, len(problem.tidlists.values), lambda: index)


def problem_of(source: Source, criteria: ResolvedCriteria) -> Problem | None:
    """What Eclat has to search, or None if there can be no pattern."""
    thresholds = thresholds_of(source, criteria)
    items, tidlists, roots = potential_items(source, thresholds)
    if criteria.require:
        # Only transactions with the required items count, so none is more frequent than they are.
        required = np.isin(items, criteria.require)
        if np.count_nonzero(required) < len(criteria.require):
            return None
        items = items[np.argsort(~required, kind="stable")]
    goal = arrays.Goal(_mode(criteria), criteria.max_length, len(criteria.require))
    ticks = source.timeline.ticks if source.timeline and thresholds.max_period else NO_TICKS
    if not len(wanted := np.flatnonzero(source.is_root(items))):
        return None
    return Problem(items, roots, tidlists, source.size, ticks, thresholds, goal, range(wanted[0], wanted[-1] + 1))


def _mode(criteria: ResolvedCriteria) -> int:
    # A maximal pattern is closed. Finding it directly needs supersets to fail whenever a subset does.
    if criteria.maximal and criteria.max_period is None and criteria.max_length == NO_MAX_LENGTH:
        return arrays.MAXIMAL
    return arrays.CLOSED if criteria.closed or criteria.maximal else arrays.EVERY
