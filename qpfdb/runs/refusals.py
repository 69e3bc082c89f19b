"""Adding what would work to the refusal of a search that is too large. Whatever it names has been tried."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace

from qpfdb.core.errors import LimitError
from qpfdb.core.patterns import PatternTable
from qpfdb.core.thresholds import MinSupport
from qpfdb.measures.weighted_support import WeightedSupport
from qpfdb.miners.engine import Method
from qpfdb.runs.huge_baskets import remedy, without_huge_baskets
from qpfdb.runs.searching import Search
from qpfdb.runs.trials import pass_seconds, time_limit, trying

# A trial may search for so long, and so much longer for each occurrence of an item.
_TRIAL_SECONDS, _SECONDS_PER_OCCURRENCE = 0.2, 5e-8
_HUGE_BASKET_TRIAL_SECONDS = 1.5
# The support is bisected until it is known to within this factor. In partitions, each trial takes passes.
_PRECISION, _PRECISION_IN_PARTITIONS = 1.05, 1.5
# A damped window takes no count, so there the support rises in so many steps to 100%.
_SHARE_STEPS = 10_000


def explained(search: Search, method: Method, in_stream: bool = False) -> Iterator[PatternTable]:
    """The search's patterns, or a refusal that says what would work."""
    with search.shared(method):
        try:
            yield from search.patterns(method)
            return
        except LimitError as error:
            # The traceback would keep the search's memory, and its tasks on a cluster, while the trials run.
            refusal = type(error)(error.message)
        raise with_remedies(refusal, search, method, in_stream)


def with_remedies(error: LimitError, search: Search, method: Method, in_stream: bool) -> LimitError:
    with trying(search, method):
        return type(error)(" ".join([error.message, *_remedies(search, method, in_stream)]))


def _remedies(search: Search, method: Method, in_stream: bool) -> Iterator[str]:
    supports = search.population.support_bounds
    reading = _SECONDS_PER_OCCURRENCE * int(supports.sum()) + pass_seconds(search, method)
    precision = _PRECISION if search.has_room(method) else _PRECISION_IN_PARTITIONS
    for trimmed, baskets in without_huge_baskets(search):
        if _finds_any(trimmed, method, _HUGE_BASKET_TRIAL_SECONDS + reading) is not None:
            yield f"The cause is {baskets}. {remedy(trimmed)}"
            break
    criteria = search.criteria
    if criteria.is_weighted:
        too_low = max(math.floor(criteria.min_support.value * _SHARE_STEPS) * criteria.min_support.is_share, 1)
        enough = _SHARE_STEPS + 1
    else:
        # With segments, each has its own count.
        too_low = criteria.least_support(1 if search.selection.by else search.population.transactions)
        enough = int(supports.max(initial=0)) + 1

    def support_at(step: int) -> MinSupport:
        return MinSupport.parse(f"{100 * step / _SHARE_STEPS:g}%" if criteria.is_weighted else step)

    # A count in place of a share would lower the threshold of the larger segments or windows.
    keeps_share = criteria.min_support.is_share and not criteria.is_weighted and bool(in_stream or criteria.by)

    def trial_at(step: int) -> tuple[Search, Method]:
        if keeps_share:
            return replace(search, criteria=replace(criteria, min_count=step)).sharing(search), method
        return _with_support(search, method, support_at(step))

    finds_any = False
    while enough > max(too_low + 1, too_low * precision):
        step = min(max(round(math.sqrt(too_low * enough)), too_low + 1), enough - 1)
        if (found := _finds_any(*trial_at(step), _TRIAL_SECONDS + reading)) is None:
            too_low = step
        else:
            enough, finds_any = step, found
    if not (criteria.is_weighted and enough > _SHARE_STEPS):
        outcome = "" if finds_any else ", but then finds no pattern"
        setting = f"--min-count {enough} added" if keeps_share else f"--min-support {support_at(enough).text}"
        yield f"It fits with {setting}{outcome}."


def _with_support(search: Search, method: Method, support: MinSupport) -> tuple[Search, Method]:
    trial = replace(search, criteria=replace(search.criteria, min_support=support)).sharing(search)
    measures = [WeightedSupport(support) if isinstance(each, WeightedSupport) else each for each in method.measures]
    return trial, replace(method, measures=measures)


def _finds_any(search: Search, method: Method, seconds: float) -> bool | None:
    """Whether the search finds a pattern, or None if it is refused or takes longer than this."""
    with time_limit(seconds):
        # A search counts all of its patterns before it gives the first.
        return next(filter(len, search.patterns(method)), None) is not None
    return None
