"""The default miner: Eclat over bitsets."""

from __future__ import annotations

import math
import time
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from qpfdb.core.criteria import NO_MAX_LENGTH, ResolvedCriteria
from qpfdb.core.progress import listening
from qpfdb.counting.counter import NO_TICKS, potential_items, thresholds_of
from qpfdb.counting.source import Source
from qpfdb.kernels import eclat_arrays as arrays
from qpfdb.miners.eclat_tasks import Index, Problem, search_here
from qpfdb.miners.explosions import refuse_explosion
from qpfdb.miners.families import Families
from qpfdb.miners.protocol import FamilyMiner

_PROBE_AFTER_SECONDS = 3.0


class Eclat(FamilyMiner):
    """Vertical search over bitsets: the fastest, and it narrows as it searches."""

    def families(self, source: Source, criteria: ResolvedCriteria) -> Iterator[Families]:
        thresholds = thresholds_of(source, criteria)
        items, tidlists, roots = potential_items(source, thresholds)
        if criteria.require:
            # Only transactions with the required items count, so none is more frequent than they are.
            required = np.isin(items, criteria.require)
            if np.count_nonzero(required) < len(criteria.require):
                return
            items = items[np.argsort(~required, kind="stable")]
        if not len(wanted := np.flatnonzero(source.is_root(items))):
            return
        mode = _mode(criteria)
        goal = arrays.Goal(mode, criteria.max_length, len(criteria.require))
        ticks = source.timeline.ticks if source.timeline and thresholds.max_period else NO_TICKS
        problem = Problem(items, roots, tidlists, source.size, ticks, thresholds, goal, range(wanted[0], wanted[-1] + 1))
        probe_at = time.monotonic() + _PROBE_AFTER_SECONDS if mode == arrays.EVERY and not criteria.top else math.inf
        for number, found in search_here(Index.build(problem, criteria.threads), criteria.threads):
            if time.monotonic() > probe_at:
                probe_at = math.inf
                with listening(None):
                    refuse_explosion(problem, criteria)
            if mode == arrays.CLOSED and criteria.max_length < NO_MAX_LENGTH:
                # Of a family that outgrows the limit, just the longest members have no superset left.
                found = found.within(np.minimum(found.longest, criteria.max_length), NO_MAX_LENGTH)
            yield replace(found, reduced=mode == arrays.MAXIMAL or not criteria.maximal, task=number)


def _mode(criteria: ResolvedCriteria) -> int:
    # A maximal pattern is closed. Finding it directly needs supersets to fail whenever a subset does.
    if criteria.maximal and criteria.max_period is None and criteria.max_length == NO_MAX_LENGTH:
        return arrays.MAXIMAL
    return arrays.CLOSED if criteria.closed or criteria.maximal else arrays.EVERY
