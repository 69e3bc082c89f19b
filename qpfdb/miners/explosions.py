"""Refusing a result that is far too large, without counting all of it."""

from __future__ import annotations

import math
import time
from dataclasses import replace

from qpfdb.core.criteria import ResolvedCriteria
from qpfdb.core.ticks import Timeline
from qpfdb.kernels import eclat_arrays as arrays
from qpfdb.miners.eclat_tasks import Index, Problem, search_here
from qpfdb.miners.narrowing import too_many_patterns

_SECONDS = 2.0


def refuse_explosion(problem: Problem, criteria: ResolvedCriteria) -> None:
    """Try for a moment to prove that there are too many patterns, which counting on long bitsets is slow to do."""
    settings = problem.settings.copy()
    settings[arrays.GREEDY], settings[arrays.MAX_PERIOD] = True, 0
    if criteria.max_period is not None and criteria.min_ratio:
        # Only so many long periods fit in the window, so enough occurrences meet the ratio for certain.
        timeline = Timeline(problem.ticks, int(settings[arrays.SPAN]))
        long_periods = timeline.span // (criteria.max_period + 1)
        if criteria.min_ratio == 1 and long_periods:
            return
        periods = math.ceil(long_periods / (1 - criteria.min_ratio or 1))
        while timeline.fewest_ticks(int(settings[arrays.MIN_COUNT])) + 1 < periods:
            settings[arrays.MIN_COUNT] += settings[arrays.MIN_COUNT] // 8 + 1
            if settings[arrays.MIN_COUNT] > problem.size:
                return
    deadline = time.monotonic() + _SECONDS
    index = Index.build(problem, criteria.threads)
    for length in range(len(criteria.require) + 1, min(criteria.max_length, len(problem.items)) + 1):
        settings[arrays.MAX_LENGTH], proved, longest = length, 0, 0
        for _, found in search_here(
            replace(index, problem=replace(problem, settings=settings.copy())), criteria.threads
        ):
            longest = max(longest, int(found.fixed.max(initial=0)))
            certain = found.rows.support >= settings[arrays.MIN_COUNT]
            proved += int(found.within(criteria.min_length, criteria.max_length).members[certain].sum())
            if proved > criteria.max_patterns:
                raise too_many_patterns(criteria)
            if time.monotonic() > deadline:
                return
        if longest < length:
            return
