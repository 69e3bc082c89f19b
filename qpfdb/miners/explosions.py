"""Refusing a result that is far too large, without counting all of it."""

from __future__ import annotations

import math
import time
from dataclasses import replace

from qpfdb.core.criteria import ResolvedCriteria
from qpfdb.core.ticks import Timeline
from qpfdb.kernels.periods import Thresholds
from qpfdb.miners.eclat_tasks import Index, Problem, search_here
from qpfdb.miners.narrowing import too_many_patterns

_SECONDS = 2.0


def refuse_explosion(problem: Problem, criteria: ResolvedCriteria) -> None:
    """Try for a moment to prove that there are too many patterns, which counting on long bitsets is slow to do."""
    if criteria.max_uncovered is not None:
        return
    min_count = criteria.min_count
    if criteria.max_period is not None and criteria.min_ratio:
        # Only so many long periods fit in the window, so enough occurrences meet the ratio for certain.
        timeline = Timeline(problem.ticks, problem.thresholds.span)
        long_periods = timeline.span // (criteria.max_period + 1)
        if criteria.min_ratio == 1 and long_periods:
            return
        periods = math.ceil(long_periods / (1 - criteria.min_ratio or 1))
        while timeline.fewest_ticks(min_count) + 1 < periods:
            min_count += min_count // 8 + 1
            if min_count > problem.size:
                return
    deadline = time.monotonic() + _SECONDS
    index = Index.build(problem, criteria.threads)
    for length in range(len(criteria.require) + 1, min(criteria.max_length, len(problem.items)) + 1):
        goal, proved, longest = problem.goal._replace(max_length=length, greedy=True), 0, 0
        probe = replace(index, problem=replace(problem, thresholds=Thresholds(min_count), goal=goal))
        for _, found in search_here(probe, criteria.threads):
            longest = max(longest, int(found.fixed.max(initial=0)))
            certain = found.rows.support >= min_count
            proved += int(found.within(criteria.min_length, criteria.max_length).members[certain].sum())
            if proved > criteria.max_patterns:
                raise too_many_patterns(criteria)
            if time.monotonic() > deadline:
                return
        if longest < length:
            return
