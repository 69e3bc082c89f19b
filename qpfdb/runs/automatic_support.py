"""Choosing the minimum support of a batch run that was given no threshold."""

from __future__ import annotations

import numpy as np

from qpfdb.core.criteria import Criteria
from qpfdb.core.progress import note, progress, silenced
from qpfdb.core.ragged import Longs
from qpfdb.core.selection import Selection
from qpfdb.miners.narrowing import TooManyPatternsError
from qpfdb.runs.ledger import Ledger
from qpfdb.runs.searching import Search
from qpfdb.runs.trials import varied

_ITEMSETS, _LEAST_COUNT = 1_000, 2
# A trial gives up once it has found this many itemsets.
_TRIAL_ITEMSETS = 50_000


def with_min_support(criteria: Criteria, ledger: Ledger, selection: Selection, threads: int) -> Criteria:
    """The criteria, with a minimum support chosen for these transactions if they lack one."""
    if criteria.bounds_support:
        return criteria
    progress("Choosing a minimum support")
    selecting = {name: criteria.written.get(name) for name in ("screen_nulls", "where", "by", "level")}
    plain = Criteria.parse({name: value for name, value in selecting.items() if value})
    with silenced(), Search(ledger, selection, plain, None, threads).shared() as search:
        count = _lowest_count(search)
    note(
        f"No threshold was given, so --min-support is {count}: the lowest count from {_LEAST_COUNT} at which at most "
        f"{_ITEMSETS:,} itemsets of two or more items are frequent{' in all segments together' if criteria.by else ''}."
    )
    return Criteria.parse({**criteria.written, "min_support": str(count)})


def _lowest_count(search: Search) -> int:
    # The answer is above `too_low`, and at most `enough`.
    too_low = _LEAST_COUNT - 1
    enough = max(int(search.population.support_bounds.max(initial=0)) + 1, _LEAST_COUNT)
    while enough - too_low > 1:
        count = (too_low + enough) // 2
        supports = _supports(search, count)
        if supports is None:
            too_low = count
        elif len(supports) > _ITEMSETS:
            return int(np.sort(supports)[-_ITEMSETS - 1]) + 1
        else:
            enough = count
    return enough


def _supports(search: Search, min_count: int) -> Longs | None:
    """The supports of the frequent itemsets of two or more items, or None if they are too many to list."""
    limits = {"min_support": min_count, "min_length": 2, "max_patterns": _TRIAL_ITEMSETS}
    trial, method = varied(search, {**search.criteria.written, **limits})
    try:
        return np.concatenate([np.empty(0, np.int64), *(patterns.support for patterns in trial.patterns(method))])
    except TooManyPatternsError:
        return None
