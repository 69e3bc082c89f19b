"""Adding what would work to the refusal of a search that is too large. Whatever it names has been tried."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace

from qpfdb.core.errors import LimitError
from qpfdb.core.patterns import PatternTable
from qpfdb.core.thresholds import MinSupport
from qpfdb.miners.engine import Method
from qpfdb.runs.huge_baskets import remedy, without_huge_baskets
from qpfdb.runs.searching import Search
from qpfdb.runs.trials import time_limit

# A trial may search for so long, and so much longer for each occurrence of an item.
_TRIAL_SECONDS, _SECONDS_PER_OCCURRENCE = 0.2, 5e-8
_HUGE_BASKET_TRIAL_SECONDS = 1.5
# The support is bisected until it is known to within this factor.
_PRECISION = 1.05


def explained(search: Search, method: Method) -> Iterator[PatternTable]:
    """The search's patterns, or a refusal that says what would work."""
    try:
        yield from search.patterns(method)
    except LimitError as error:
        raise with_remedies(error, search, method) from None


def with_remedies(error: LimitError, search: Search, method: Method) -> LimitError:
    supports = search.population.source.reader.support_bounds()
    reading = _SECONDS_PER_OCCURRENCE * int(supports.sum())
    sentences = [error.message]
    for trimmed, baskets in without_huge_baskets(search):
        if _finds_any(trimmed, method, _HUGE_BASKET_TRIAL_SECONDS + reading) is not None:
            sentences.append(f"The cause is {baskets}. {remedy(trimmed)}")
            break
    # With segments, each has its own count.
    too_low = search.criteria.least_support(1 if search.selection.by else search.population.source.transactions)
    enough, finds_any = int(supports.max(initial=0)) + 1, False
    while enough > max(too_low + 1, too_low * _PRECISION):
        count = min(max(round(math.sqrt(too_low * enough)), too_low + 1), enough - 1)
        trial = replace(search, criteria=replace(search.criteria, min_support=MinSupport.parse(count)))
        vars(trial)["population"] = search.population
        if (found := _finds_any(trial, method, _TRIAL_SECONDS + reading)) is None:
            too_low = count
        else:
            enough, finds_any = count, found
    sentences.append(f"It fits with --min-support {enough}{'' if finds_any else ', but then finds no pattern'}.")
    return type(error)(" ".join(sentences))


def _finds_any(search: Search, method: Method, seconds: float) -> bool | None:
    """Whether the search finds a pattern, or None if it is refused or takes longer than this."""
    with time_limit(seconds):
        # A search counts all of its patterns before it gives the first.
        return next(filter(len, search.patterns(method)), None) is not None
    return None
