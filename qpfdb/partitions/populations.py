"""Populations that hold only a part of their window, or none of it, and still give measures the window's figures."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any

import numpy as np

from qpfdb.core.patterns import POSITION_NAMES, PatternTable
from qpfdb.core.ragged import Ints, Longs, Ragged, ranges_of
from qpfdb.counting.population import Listed, Population
from qpfdb.partitions import budget, passes
from qpfdb.partitions.listing import occurrences
from qpfdb.partitions.rows import Needs
from qpfdb.partitions.splits import PassSplitter
from qpfdb.partitions.stretches import Stretches


@dataclass(eq=False)
class Whole:
    """All the transactions that count, each question to which takes a pass."""

    stretches: Stretches
    known_totals: tuple[int, Longs] | None = None

    @property
    def totals(self) -> tuple[int, Longs]:
        """How many they are, and each item's support."""
        self.known_totals = self.known_totals or passes.totals(self.stretches)
        return self.known_totals

    def supports_of(self, itemsets: Ragged) -> Longs:
        supports, longer = self.totals[1][itemsets.values[itemsets.offsets[:-1]]], itemsets.lengths > 1
        if longer.any():
            supports[longer] = passes.supports(self.stretches, itemsets.take(longer))
        return supports

    @cached_property
    def splitter(self) -> PassSplitter:
        return PassSplitter(self.supports_of)


@dataclass(frozen=True, eq=False)
class Part(Population):
    """Some transactions of a whole, among them all that hold the patterns to be measured."""

    whole: Whole = field(kw_only=True)
    positions: Ints | None = field(kw_only=True, default=None)

    @classmethod
    def within(cls, whole: Whole, population: Population, **more: Any) -> Any:
        own = {each.name: getattr(population, each.name) for each in fields(Population)}
        return cls(**own | more, whole=whole)

    @property
    def transactions(self) -> int:
        return self.whole.totals[0]

    @property
    def span(self) -> int:
        return self.whole.stretches.frame.span

    @cached_property
    def item_supports(self) -> Longs:
        return self.whole.totals[1]

    @cached_property
    def splitter(self) -> Any:
        return self.whole.splitter

    def supports_of(self, itemsets: Ragged) -> Longs:
        return self.whole.supports_of(itemsets)

    def in_window(self, positions: Any) -> Any:
        return positions if self.positions is None else self.positions[positions].astype(np.int64)


@dataclass(frozen=True, eq=False)
class Scanned(Part):
    """A population that is too large to hold. The patterns to be measured occur only in `stretches`."""

    stretches: Stretches = field(kw_only=True)
    needs: Needs = field(kw_only=True)

    @property
    def support_bounds(self) -> Longs:
        return self.item_supports

    def listed(self, patterns: PatternTable) -> Iterator[Listed]:
        # Popular items are in longer transactions than most.
        length = 2 * int(self.item_supports.sum()) // max(self.transactions, 1) if self.needs.lines else 0
        costs = budget.bytes_to_mine(patterns.support, 0, patterns.support * length)
        if not budget.is_possible(needed := int(costs.max(initial=0))):
            raise budget.too_little_memory(
                f"A measure needs all {int(patterns.support.max()):,} occurrences of one pattern at once, which do "
                "not fit in memory",
                needed,
                "leave out the commonest items with --exclude",
            )
        batches = [patterns.slice(start, stop) for start, stop in ranges_of(costs, budget.room())]
        found = occurrences(self.stretches, [batch.items for batch in batches], self.needs)
        for batch, (rows, positions) in zip(batches, found, strict=True):
            names = [name for name in POSITION_NAMES if name in batch.columns]
            batch = batch.with_columns({name: np.searchsorted(rows.positions, batch[name]) for name in names})
            part = Part.within(self.whole, rows.population(self.stretches.frame, 1), positions=rows.positions)
            yield Listed(batch, part, positions)
