"""What the two ways of avoiding a search for each window share: finding itemsets to track, and reporting them."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from qpfdb.core.criteria import ResolvedCriteria
from qpfdb.core.patterns import PatternTable
from qpfdb.core.ragged import Longs, Ragged
from qpfdb.counting.population import Population
from qpfdb.counting.source import Source
from qpfdb.measures.judging import with_measures
from qpfdb.miners.eclat import Eclat
from qpfdb.miners.engine import Method, final_patterns, find_patterns
from qpfdb.miners.families import Families


def frequent_itemsets(
    source: Source, criteria: ResolvedCriteria, min_count: int, period: int | None, capacity: int
) -> PatternTable:
    """Those with this support that the criteria's lengths and items allow. More than `capacity` raises LimitError."""
    wanted = ResolvedCriteria(
        min_count=min_count,
        max_period=period,
        min_length=criteria.min_length,
        max_length=criteria.max_length,
        require=criteria.require,
        exclude=criteria.exclude,
        max_patterns=capacity,
        threads=criteria.threads,
        max_work=criteria.max_work,
    )
    found = find_patterns(Method(Eclat()), Population.of(source, period), wanted)
    return PatternTable.concat([*found] or [PatternTable.none(period is not None)])


def items_in(itemsets: Ragged) -> Longs:
    return np.flatnonzero(np.bincount(itemsets.values))


def reported(
    qualifying: PatternTable, method: Method, population: Population, criteria: ResolvedCriteria
) -> Iterable[PatternTable]:
    """A window's patterns, from those of `frequent_itemsets` that have its support and its ratio."""
    if method.gates or criteria.closed or criteria.maximal or len(qualifying) > criteria.max_patterns:
        return final_patterns(lambda _: [Families.of(qualifying)], method, population, criteria)
    return [with_measures(qualifying, method.measures, population).without(method.unwanted)] if len(qualifying) else []
