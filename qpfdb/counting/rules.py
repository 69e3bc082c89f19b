"""Association rules from patterns."""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from qpfdb.core.criteria import item_ids
from qpfdb.core.errors import LimitError
from qpfdb.core.limits import DEFAULT_MAX_PATTERNS
from qpfdb.core.patterns import PatternTable
from qpfdb.core.progress import progress
from qpfdb.core.ragged import Ints, Longs, Ragged
from qpfdb.core.ratios import Ratios
from qpfdb.core.rule_options import RuleOptions
from qpfdb.core.significance import benjamini_hochberg
from qpfdb.core.thresholds import small_ratio
from qpfdb.counting import fisher
from qpfdb.counting.itemsets import ItemsetIndex
from qpfdb.counting.population import Population
from qpfdb.counting.redundancy import redundant

_BLOCK_ENTRIES = 2**23
_TESTED_TOGETHER = 2**17


def _ragged(matrix: Ints) -> Ragged:
    return Ragged(np.arange(len(matrix) + 1) * matrix.shape[1], np.ascontiguousarray(matrix).reshape(-1))


class Supports:
    """Itemsets with their supports: the patterns first, then whatever had to be counted from the tidlists."""

    def __init__(self, patterns: PatternTable, population: Population, limit: int) -> None:
        self._population, self._limit = population.of_items(patterns.items.values), limit
        self.known = PatternTable(patterns.items, {"support": patterns.support})
        self._index = ItemsetIndex(patterns.items)

    def rows_of(self, matrix: Ints) -> Ints:
        """Where in `known` each of these itemsets of one length is, after adding those that it lacks."""
        wanted = _ragged(matrix)
        rows = self._index.find(wanted)
        missing = np.flatnonzero(rows < 0)
        if len(missing):
            lacking = _ragged(matrix[missing])
            first = ItemsetIndex(lacking).find(lacking)
            distinct = first == np.arange(len(first))
            rows[missing] = len(self.known) + (np.cumsum(distinct) - 1)[first]
            self._add(_ragged(matrix[missing[distinct]]))
        return rows

    def _add(self, itemsets: Ragged) -> None:
        if len(self.known) + len(itemsets) > self._limit:
            raise LimitError(
                f"This needs the supports of more than {self._limit:,} itemsets. Mine fewer or shorter patterns."
            )
        counted = PatternTable(itemsets, {"support": self._population.supports_of(itemsets)})
        self.known = PatternTable.concat([self.known, counted])
        self._index = ItemsetIndex(self.known.items)

    def blocks(self, length: int, stop: int, width: int) -> Iterator[tuple[Longs, Ints]]:
        """The first `stop` known itemsets of this length, as rows and matrices small enough to copy `width` times."""
        rows = np.flatnonzero(self.known.items.lengths[:stop] == length)
        size = max(1, _BLOCK_ENTRIES // (length * width))
        for start in range(0, len(rows), size):
            block = rows[start : start + size]
            yield block, self.known.items.take(block).values.reshape(-1, length)


def _without(length: int, dropped: Longs) -> Longs:
    """For each row of positions in `dropped`, the other positions below `length`."""
    keep = np.ones((len(dropped), length), np.bool_)
    np.put_along_axis(keep, dropped, False, axis=1)
    return np.nonzero(keep)[1].reshape(len(dropped), -1)


def with_subsets(patterns: PatternTable, population: Population, limit: int) -> PatternTable:
    """The patterns, followed by each of their subsets that is not one of them."""
    supports = Supports(patterns, population, limit)
    longest = int(patterns.items.lengths.max(initial=0))
    if 2**longest - 1 > limit:
        raise LimitError(f"A pattern of {longest} items has more than {limit:,} subsets. Mine with a --max-length.")
    for length in range(longest, 1, -1):
        others = _without(length, np.arange(length)[:, None])
        for _, matrix in supports.blocks(length, len(supports.known), length):
            supports.rows_of(matrix[:, others].reshape(-1, length - 1))
    return supports.known


class Rules(NamedTuple):
    """Rules over distinct `sides`. The rows of `table` are lhs and rhs, as positions among the sides, and support."""

    sides: PatternTable
    table: Ints
    p_values: NDArray[np.float64]


def too_many_rules(limit: int) -> LimitError:
    return LimitError(
        f"There would be more than {limit:,} rules (--max-rules). Raise --min-confidence or "
        "--min-lift, or mine fewer patterns."
    )


def find_rules(patterns: PatternTable, population: Population, transactions: int, options: RuleOptions) -> Rules:
    """The rules that split one of these patterns, and that the options ask for."""
    sides, table = _strong_splits(patterns, population, transactions, options)
    p_values = np.empty(table.shape[1])
    for start in range(0, len(p_values), _TESTED_TOGETHER):
        progress("Testing rules", start / len(p_values))
        lhs, rhs, both = table[:, start : start + _TESTED_TOGETHER]
        p_values[start : start + len(both)] = fisher.one_sided(
            both, sides.support[lhs], sides.support[rhs], transactions
        )
    # Both tests are over all the strong rules, so neither changes what the other finds.
    keep = benjamini_hochberg(p_values, options.alpha) if options.significant else np.ones(len(p_values), np.bool_)
    if options.non_redundant:
        keep &= ~redundant(sides.items, sides.support, table)
    if not keep.all():
        table, p_values = table[:, keep], p_values[keep]
    used = np.zeros(len(sides), np.bool_)
    used[table[:2]] = True
    table[:2] = (np.cumsum(used, dtype=np.int32) - 1)[table[:2]]
    return Rules(sides.take(used), table, p_values)


def _strong_splits(
    patterns: PatternTable, population: Population, transactions: int, options: RuleOptions
) -> tuple[PatternTable, Ints]:
    """The sides and the table of the rules that have the confidence, the lift and a wanted right side."""
    confidence, lift, max_rhs = small_ratio(options.min_confidence), options.min_lift, options.max_rhs
    limit = options.max_rules
    if options.significant or options.non_redundant:
        limit = max(limit, DEFAULT_MAX_PATTERNS)
    may_follow = np.isin(np.arange(len(population.names)), item_ids(options.rhs, population.names))
    if options.rhs:
        patterns = patterns.take(patterns.items.keep_values(may_follow[patterns.items.values]).lengths > 0)
        max_rhs = min(max_rhs, len(options.rhs))
    lengths = np.bincount(patterns.items.lengths)
    shapes = [
        (int(length), size)
        for length in np.flatnonzero(lengths)
        for size in range(1, min(max_rhs, int(length) - 1) + 1)
    ]
    splits = sum(int(lengths[length]) * math.comb(length, size) for length, size in shapes)
    if splits > 20 * max(limit, DEFAULT_MAX_PATTERNS):
        raise LimitError(
            f"These patterns split in {splits:,} ways, too many to try. Lower --max-rhs, or raise --max-rules."
        )
    supports = Supports(patterns, population, len(patterns) + 2 * max(limit, DEFAULT_MAX_PATTERNS))
    found, total, tried = [np.empty((3, 0), np.int32)], 0, 0
    for length, size in shapes:
        right = np.array(list(combinations(range(length), size)))
        left = _without(length, right)
        for rows, matrix in supports.blocks(length, len(patterns), len(right)):
            progress("Finding rules", tried / splits)
            tried += len(rows) * len(right)
            both = np.repeat(patterns.support[rows], len(right))
            lefts = matrix.take(left, axis=1).reshape(-1, length - size)
            rights = matrix.take(right, axis=1).reshape(-1, size)
            if options.rhs:
                keep = may_follow[rights].all(axis=1)
                both, lefts, rights = both[keep], lefts[keep], rights[keep]
            lhs = supports.rows_of(lefts)
            keep = both * confidence.denominator >= supports.known.support[lhs] * confidence.numerator
            both, lhs = both[keep], lhs[keep]
            rhs = supports.rows_of(rights[keep])
            rules = np.array([lhs, rhs, both], np.int32)
            if lift:
                support = supports.known.support
                rules = rules[:, Ratios(both * transactions, support[lhs] * support[rhs]) >= lift]
            found.append(rules)
            total += rules.shape[1]
            if total > limit:
                raise too_many_rules(limit)
    return supports.known, np.hstack(found)
