"""Choosing how to search when a measure has a bound.

Eclat finds a pattern far quicker than the bounded search does, but cannot use the bounds. So it goes first, and is
abandoned if the minimum support alone leaves too many patterns to measure.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from qpfdb.core.criteria import ResolvedCriteria
from qpfdb.core.fading import FULL_WEIGHT
from qpfdb.core.patterns import PatternTable
from qpfdb.core.ragged import Ragged
from qpfdb.counting.counter import count_tidlists, thresholds_of
from qpfdb.counting.population import Population
from qpfdb.counting.source import Source
from qpfdb.measures.judging import judge, screened
from qpfdb.measures.protocol import Measure
from qpfdb.miners.bounded import BoundedSearch
from qpfdb.miners.checking import checked_families
from qpfdb.miners.eclat import Eclat
from qpfdb.miners.families import Families
from qpfdb.miners.gating import Search
from qpfdb.miners.narrowing import TooManyPatternsError
from qpfdb.miners.protocol import Miner

# Work is counted in positions listed, and each pattern that is measured costs so many more.
_PATTERN_WORK = 4
# Eclat's patterns may take this much work for each occurrence of a frequent item, and this much in any case.
_WORK_PER_OCCURRENCE, _LEAST_WORK = 16, 2_000_000
# A damped window has faded once its average weight is below one part in so many.
_FADED = 2


def pruned_search(
    miner: Miner, source: Source, gates: Sequence[Measure], population: Population, criteria: ResolvedCriteria
) -> Search:
    """A search that finds at least what passes the `gates`, of which some have a bound."""
    # Eclat finds closed patterns directly, which saves more than bounds do.
    finds_closed = (criteria.closed or criteria.maximal) and not any(measure.depends_on_items for measure in gates)
    can_switch = type(miner) is Eclat and not finds_closed

    def bounded(asked: ResolvedCriteria) -> Iterable[Families]:
        return BoundedSearch(source, asked, gates, population, may_stop=criteria.top is not None).families()

    is_loose = (can_switch and criteria.min_count == 1) or (criteria.is_weighted and _has_faded(population))
    if is_loose and criteria.top is None:
        return bounded
    hopeless, occurrences = _hopeless_items(gates, population, criteria)
    source = replace(source, hidden=(*source.hidden, *hopeless))
    unbounded = partial(checked_families, miner, source)
    # In a damped window the count says little, so no miner could be left to it.
    if not (can_switch or criteria.is_weighted):
        return unbounded

    def search(asked: ResolvedCriteria) -> Iterable[Families]:
        found = _if_few(unbounded(asked), gates, population, max(_WORK_PER_OCCURRENCE * occurrences, _LEAST_WORK))
        return bounded(asked) if found is None else found

    return search


def _has_faded(population: Population) -> bool:
    """Whether most of a damped window's weight is gone, so that a count rules out far less than the weight does."""
    weights = population.weighting.each
    return bool(_FADED * weights.sum() < FULL_WEIGHT * np.count_nonzero(weights))


def _hopeless_items(
    gates: Sequence[Measure], population: Population, criteria: ResolvedCriteria
) -> tuple[list[int], int]:
    """The frequent items that a measure's bound keeps out of every pattern, and how often the others occur."""
    source = population.shared_source
    items, tidlists = source.tidlists(criteria.min_count)
    counts, hopeful = count_tidlists(tidlists, source, thresholds_of(source, criteria))
    singles = PatternTable.counted(Ragged.singles(items), counts)
    for measure in gates:
        if measure.prunes:
            hopeful &= judge(measure, singles, population, True, tidlists, drops_failures=True).bound
    hopeful |= ~source.is_root(items)
    return items[~hopeful].tolist(), int(singles.support[hopeful].sum())


def _if_few(
    batches: Iterable[Families], gates: Sequence[Measure], population: Population, budget: float
) -> list[Families] | None:
    """All of the batches, or None as soon as measuring them would take more work than the budget."""
    each_member = any(measure.depends_on_items for measure in gates)
    reads_positions = any(measure.reads_positions for measure in gates)
    by_positions, held = [measure for measure in gates if not measure.depends_on_items], []
    try:
        for batch in batches:
            listed = screened(by_positions, batch.rows, population) if reads_positions else 0
            work = (batch.rows.support * listed + _PATTERN_WORK).astype(float)
            if (budget := budget - (work * batch.members if each_member else work).sum()) < 0:
                return None
            held.append(batch)
    except TooManyPatternsError:
        return None
    return held
