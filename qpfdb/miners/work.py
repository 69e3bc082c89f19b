"""The limit on a search's work, and telling early that a search is far past it or past the limit on patterns.

Work is counted in steps, not seconds, so a search that is refused on one machine is refused on all.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from random import Random
from statistics import fmean
from typing import NamedTuple

import numpy as np

from qpfdb.core.criteria import ResolvedCriteria
from qpfdb.core.limits import WORK_UNIT
from qpfdb.core.progress import listening, progress
from qpfdb.miners.eclat_tasks import Index, dive
from qpfdb.miners.families import Families
from qpfdb.miners.narrowing import candidate_limit, too_many_candidates, too_many_patterns, too_much_work

# A search is first estimated after so many steps, and so many more for each occurrence of an item. It is
# estimated again each time that its work has doubled.
_FIRST_ESTIMATE, _STEPS_PER_OCCURRENCE = 1_500_000_000, 50
# Each time it gets so many independent estimates. At first each takes this share of the work so far, over so
# many roots.
_ESTIMATES, _ESTIMATE_SHARE, _SAMPLED_ROOTS = 3, 1 / 16, 48
# A search is refused early only if every estimate is so many times the limit. An estimate is right on average, so
# it is `n` times too high with a chance of 1 / `n` at the very most.
_FAR_PAST_WORK, _FAR_PAST_PATTERNS = 1.5, 20


class Estimate(NamedTuple):
    work: float
    patterns: float


class Overseer:
    """Follows a search that is one of several `parts` of a larger one. It can raise to stop it."""

    parts = 1

    def count(self, steps: int) -> None:
        """Hear of more work."""

    def consider(self, estimates: Sequence[Estimate], reduced: bool) -> None:
        """Hear of independent estimates of the search's whole size."""


_overseer: ContextVar[Overseer | None] = ContextVar("overseer", default=None)


@contextmanager
def overseen(overseer: Overseer) -> Iterator[None]:
    """For the searches that start inside."""
    token = _overseer.set(overseer)
    try:
        yield
    finally:
        _overseer.reset(token)


def estimate(index: Index, criteria: ResolvedCriteria, seed: int, budget: int) -> Estimate:
    """The size of a whole Eclat search, from random dives that take about `budget` steps."""
    random, ranges = Random(seed), index.problem.root_ranges(_SAMPLED_ROOTS)
    work = patterns = 0.0
    for first, stop in ranges:
        root = random.randrange(first, stop)
        steps, found, weights = dive(index, root, random.randrange(1, 2**63), budget // len(ranges))
        work += (stop - first) * steps
        patterns += (stop - first) * np.sum(found.within(criteria.min_length, criteria.max_length).members * weights)
    return Estimate(work, patterns)


def within_limits(
    batches: Iterable[Families], criteria: ResolvedCriteria, occurrences: int, index: Callable[[], Index] | None
) -> Iterator[Families]:
    """A search's batches, while it stays within `max_work`. With Eclat's `index` of it, its size is estimated too."""
    done = checks = 0
    sizes: list[float] = []
    overseer = _overseer.get() or Overseer()
    first_estimate = _FIRST_ESTIMATE // overseer.parts + _STEPS_PER_OCCURRENCE * occurrences
    batches = iter(batches)
    while True:
        # Until there is an estimate, the search's own rough progress will do.
        with listening(None) if sizes else nullcontext():
            if (batch := next(batches, None)) is None:
                return
        overseer.count(batch.work)
        if (done := done + batch.work) > criteria.max_work:
            raise too_much_work(criteria)
        # A search for the top k is cut short as soon as it has enough, so its whole size does not matter.
        while index and criteria.top is None and done > first_estimate << checks:
            budget = int((first_estimate << checks) * _ESTIMATE_SHARE) >> checks // 2
            estimates = [estimate(index(), criteria, checks * _ESTIMATES + each, budget) for each in range(_ESTIMATES)]
            refuse_if_far_past(Estimate(*np.min(estimates, axis=0)), criteria, batch.reduced)
            overseer.consider(estimates, batch.reduced)
            sizes += [each.work for each in estimates]
            checks += 1
        if sizes:
            progress("Mining", min(done / fmean(sizes), 0.99))
        yield batch


def refuse_if_far_past(least: Estimate, criteria: ResolvedCriteria, reduced: bool) -> None:
    # Patterns that are still to be narrowed to the closed or maximal ones are only candidates.
    are_results = reduced or not (criteria.closed or criteria.maximal)
    if least.patterns > _FAR_PAST_PATTERNS * (criteria.max_patterns if are_results else candidate_limit(criteria)):
        raise (too_many_patterns if are_results else too_many_candidates)(criteria)
    if least.work > _FAR_PAST_WORK * criteria.max_work:
        raise too_much_work(criteria, least.work / WORK_UNIT)
