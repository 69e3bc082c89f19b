"""The default miner: Eclat over bitsets."""

from __future__ import annotations

import math
import time
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from qpfdb.core.criteria import NO_MAX_LENGTH, ResolvedCriteria
from qpfdb.core.progress import without_progress
from qpfdb.kernels import eclat_arrays as arrays
from qpfdb.miners.eclat_tasks import Index, Problem, search_here
from qpfdb.miners.explosions import refuse_explosion
from qpfdb.miners.families import Families
from qpfdb.miners.measures import potential_items
from qpfdb.miners.source import Source

_PROBE_AFTER_SECONDS = 3.0


class Eclat:
    """Vertical search over bitsets: the fastest, and it narrows as it searches."""

    def mine(self, source: Source, criteria: ResolvedCriteria) -> Iterator[Families]:
        items, tidlists, roots, fewest_periods = potential_items(source, criteria)
        if criteria.require:
            # Only transactions with the required items count, so none is more frequent than they are.
            required = np.isin(items, criteria.require)
            if np.count_nonzero(required) < len(criteria.require):
                return
            items = items[np.argsort(~required, kind="stable")]
        if not len(items):
            return
        mode = _mode(criteria)
        settings = np.zeros(arrays.SETTINGS_SIZE, np.int64)
        settings[arrays.MIN_COUNT], settings[arrays.MAX_LENGTH] = criteria.min_count, criteria.max_length
        settings[arrays.REQUIRED], settings[arrays.MODE] = len(criteria.require), mode
        ticks = np.empty(0, np.int64)
        if source.timeline is not None and criteria.max_period is not None:
            ticks, settings[arrays.SPAN] = source.timeline.ticks, source.timeline.span
            settings[arrays.MAX_PERIOD], settings[arrays.FEWEST_PERIODS] = criteria.max_period, fewest_periods
            settings[[arrays.RATIO_TOP, arrays.RATIO_BOTTOM]] = criteria.min_ratio.as_integer_ratio()
        problem = Problem(items, roots, tidlists, source.size, ticks, settings)
        probe_at = time.monotonic() + _PROBE_AFTER_SECONDS if mode == arrays.EVERY and not criteria.top else math.inf
        for number, found in self.search(problem, criteria.threads):
            if time.monotonic() > probe_at:
                probe_at = math.inf
                with without_progress():
                    refuse_explosion(problem, criteria)
            if mode == arrays.CLOSED and criteria.max_length < NO_MAX_LENGTH:
                # Of a family that outgrows the limit, just the longest members have no superset left.
                found = found.within(np.minimum(found.longest, criteria.max_length), NO_MAX_LENGTH)
            yield replace(found, reduced=mode == arrays.MAXIMAL or not criteria.maximal, task=number)

    def search(self, problem: Problem, threads: int) -> Iterator[tuple[int, Families]]:
        return search_here(Index.build(problem, threads), threads)


def _mode(criteria: ResolvedCriteria) -> int:
    # A maximal pattern is closed. Finding it directly needs supersets to fail whenever a subset does.
    if criteria.maximal and criteria.max_period is None and criteria.max_length == NO_MAX_LENGTH:
        return arrays.MAXIMAL
    return arrays.CLOSED if criteria.closed or criteria.maximal else arrays.EVERY
