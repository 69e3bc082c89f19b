"""Counting in one pass over stretches, whatever their number. The functions that take stretches run on workers."""

from __future__ import annotations

import numpy as np

from qpfdb.core.criteria import ResolvedCriteria
from qpfdb.core.patterns import COUNTS, PatternTable
from qpfdb.core.ragged import Longs, Mask, Ragged
from qpfdb.core.ticks import Timeline
from qpfdb.counting.counter import Counter, open_counts, thresholds_of
from qpfdb.counting.source import GivenTidlists, Source
from qpfdb.kernels.jit import as_rows
from qpfdb.kernels.partitions import FIRST_TICK, append_inner, close_and_test, count_inner
from qpfdb.partitions.stretches import Stretch, Stretches


def totals(stretches: Stretches) -> tuple[int, Longs]:
    """How many transactions count, and the support of each item id."""
    transactions, supports = 0, np.zeros(stretches.frame.item_count, np.int64)
    for more, own in stretches.scan("Counting items", _totals):
        transactions, supports = transactions + more, supports + own
    return transactions, supports


def _totals(stretches: Stretches) -> tuple[int, Longs]:
    transactions, supports = 0, np.zeros(stretches.frame.item_count, np.int64)
    for stretch in stretches:
        transactions += stretch.population.transactions
        supports += stretch.population.item_supports
    return transactions, supports


def supports(stretches: Stretches, itemsets: Ragged) -> Longs:
    return sum(stretches.scan("Counting itemsets", _supports, itemsets), np.zeros(len(itemsets), np.int64))


def _supports(stretches: Stretches, itemsets: Ragged) -> Longs:
    return sum((_counter(each, itemsets).supports(itemsets) for each in stretches), np.zeros(len(itemsets), np.int64))


def _counter(stretch: Stretch, itemsets: Ragged) -> Counter:
    return Counter(stretch.population.source, itemsets.values, None)


def counted(stretches: Stretches, itemsets: Ragged, criteria: ResolvedCriteria) -> tuple[PatternTable, Mask]:
    """The itemsets with their counts, and which of them could be a result or part of one."""
    _, max_period, span, _ = stretches.frame
    potential = np.ones(len(itemsets), np.bool_)
    if not max_period:
        table = supports(stretches, itemsets)[None, :]
    else:
        table = open_counts(len(itemsets), True)
        for inner in stretches.scan("Counting itemsets", _inner_counts, itemsets):
            append_inner(inner, max_period, np.zeros(1, np.int32), table)
        # A window of one transaction gives the thresholds that hold however transactions share their ticks.
        single = Source(None, 1, Timeline(np.ones(1, np.int64), span), GivenTidlists(Ragged.of([])))
        close_and_test(table, thresholds_of(single, criteria), potential)
    patterns = PatternTable.counted(itemsets, table[:COUNTS])
    return patterns, potential & (patterns.support >= criteria.min_count)


def _inner_counts(stretches: Stretches, itemsets: Ragged) -> Longs:
    table, max_period = np.zeros((FIRST_TICK + 1, len(itemsets)), np.int64), stretches.frame.max_period
    for stretch in stretches:
        (ranked, lookup), timeline = _counter(stretch, itemsets).prepared(itemsets), stretch.population.source.timeline
        assert timeline is not None and max_period is not None
        row = 0
        while row < len(itemsets):
            row = count_inner(as_rows(ranked), row, lookup, timeline.ticks, stretch.positions, max_period, table)
    return table
