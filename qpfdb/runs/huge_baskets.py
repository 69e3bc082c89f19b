"""Noticing when a few huge baskets, such as wholesale orders, cause most of a result or an explosion."""

from __future__ import annotations

import shlex
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from qpfdb.core.display import counted
from qpfdb.core.patterns import PatternTable
from qpfdb.core.ragged import Longs, Mask, Ragged
from qpfdb.measures.judging import judge
from qpfdb.measures.weighted_support import WeightedSupport
from qpfdb.runs.ledger import chunks_of
from qpfdb.runs.searching import Search

_ROUND_LENGTHS = [digit * 10**power for power in range(6, 0, -1) for digit in (5, 2, 1)]
# Huge baskets are at most one in so many, and at least so many times the median length.
_ONE_IN, _TIMES_MEDIAN = 50, 4
# To save a run that is refused, more of them may go.
_ONE_IN_IF_REFUSED = 10


def _length_counts(search: Search) -> Longs:
    """How many of the transactions that count have each length."""
    counts = np.zeros(1, np.int64)
    for chunk in chunks_of(search.selection.window):
        lengths, mask = (
            search.ledger.column(chunk, "length").to_numpy(),
            search.ledger.counted(search.selection.over(chunk)),
        )
        counts, before = np.bincount(lengths if mask is None else lengths[mask], minlength=len(counts)), counts
        counts[: len(before)] += before
    return counts


def _trimmed(search: Search, one_in: int = _ONE_IN) -> Iterator[tuple[Search, str]]:
    """The search without its longest baskets, and then without more of them; and those baskets in words."""
    selection, counts = search.selection, _length_counts(search)
    total, running, fewer = int(counts.sum()), np.cumsum(counts), 0
    median = np.searchsorted(running, [(total - 1) // 2, total // 2], "right").mean()
    for limit in _ROUND_LENGTHS:
        huge = int(counts[limit + 1 :].sum())
        if huge > fewer:
            if huge > max(total // one_in, 1) or limit < _TIMES_MEDIAN * median:
                return
            where = f"({selection.where}) and length <= {limit}" if selection.where else f"length <= {limit}"
            words = f"{counted(huge, 'basket')} of more than {limit} items"
            yield replace(search, selection=replace(selection, where=where)), words
            fewer = huge


def remedy(trimmed: Search) -> str:
    where = trimmed.selection.where or ""
    quoted = shlex.quote(where) if set(where) & set('"$`\\!') else f'"{where}"'
    return f"To leave out such baskets, use --where {quoted}."


def _are_frequent(search: Search, itemsets: Ragged) -> Mask:
    population, criteria = search.population.of_items(itemsets.values), search.criteria
    patterns = PatternTable(itemsets, {"support": population.supports_of(itemsets)})
    frequent = patterns.support >= criteria.least_support(population.transactions)
    if criteria.is_weighted:
        frequent[frequent] = judge(WeightedSupport(criteria.min_support), patterns.take(frequent), population).passes
    return frequent


def cause_of_result(search: Search, read_sample: Callable[[], PatternTable]) -> str | None:
    """What to say if most of a sample of the result is frequent only through huge baskets."""
    sample = None
    for trimmed, baskets in _trimmed(search):
        sample = sample or read_sample()
        if (share := 1 - np.mean(_are_frequent(trimmed, sample.items))) > 0.5:
            return f"About {share:.0%} of these patterns are frequent only because of {baskets}. {remedy(trimmed)}"
    return None


def without_huge_baskets(search: Search) -> list[tuple[Search, str]]:
    """The trimmed searches that might save one that was refused, the gentler first, each with its baskets in words."""
    shares = _ONE_IN, _ONE_IN_IF_REFUSED
    trials = {baskets: trimmed for one_in in shares for trimmed, baskets in list(_trimmed(search, one_in))[-1:]}
    return [(trimmed, baskets) for baskets, trimmed in trials.items()]
