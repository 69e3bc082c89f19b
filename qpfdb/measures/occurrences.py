"""What a measure is given."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from qpfdb.core.patterns import PatternTable
from qpfdb.core.picked import Picked
from qpfdb.core.ragged import Ints, Longs, Mask, Ragged

if TYPE_CHECKING:
    from qpfdb.counting.population import Calendar, Lines, Population, Weighting
    from qpfdb.counting.splits import Splits

Shared = TypeVar("Shared")


def _read_only(shared: Shared) -> Shared:
    """An array, or a group of them, that a measure cannot change: the search and other measures use it too."""
    held: Any = shared
    if isinstance(shared, np.ndarray):
        held = shared.view()
        held.flags.writeable = False
    elif isinstance(shared, Ragged) and not isinstance(shared, Picked):
        held = Ragged(_read_only(shared.offsets), _read_only(shared.values))
    elif isinstance(shared, PatternTable):
        held = PatternTable(_read_only(shared.items), {name: _read_only(each) for name, each in shared.columns.items()})
    elif isinstance(shared, tuple):
        held = type(shared)(*map(_read_only, shared))
    return held


class Occurrences:
    """A batch of patterns, and where they occur among a snapshot's counted transactions.

    Arrays have a row for each pattern unless they say otherwise. Each is worked out when it is first used, and is
    read-only. A *position* is a transaction's place among those searched, from 0. It keeps their order, but with
    `--by` or in partitions it skips transactions that hold none of these patterns. So use `ticks` or `calendar` for
    distances, and read them, and `lines`, only at the patterns' own positions.
    """

    def __init__(
        self,
        patterns: PatternTable,
        population: Population,
        positions: Ragged | None = None,
        drops_failures: bool = False,
    ) -> None:
        self._population, self._positions = population, positions
        # With a period it has `interesting_periods`, `periods`, `periodicity` and `uncovered_ticks`.
        self.patterns = _read_only(patterns)
        # Each pattern's item ids, in no particular order.
        self.items = self.patterns.items
        self.support = self.patterns.support
        # True if nobody sees the values of a pattern that fails, so `compute` may stop once it is sure to fail.
        self.drops_failures = drops_failures

    def __len__(self) -> int:
        return len(self.patterns)

    @property
    def max_period(self) -> int:
        """The run's period in ticks, or 0 without one."""
        return self._population.max_period or 0

    @property
    def span(self) -> int:
        """How many ticks the window spans, or 0 without a period."""
        return self._population.span

    @cached_property
    def transactions(self) -> Longs:
        """How many transactions count. Patterns of different segments can be in one batch."""
        if segments := self._population.segments:
            return segments.transactions[self._segments]
        return np.full(len(self), self._population.transactions)

    @cached_property
    def items_present(self) -> Longs:
        """How many distinct items occur in those transactions."""
        if segments := self._population.segments:
            return segments.items_present[self._segments]
        return np.full(len(self), np.count_nonzero(self.item_supports))

    @property
    def _segments(self) -> Ints:
        assert self._population.segments
        return self._population.segments.of_item[self.items.values[self.items.offsets[:-1]]]

    @cached_property
    def positions(self) -> Ragged:
        """The positions that hold each pattern, ascending."""
        known = self._positions
        return _read_only(self._population.counter.positions(self.patterns) if known is None else known)

    @property
    def ticks(self) -> Longs:
        """For each position, its tick from 1 to `span`. Several positions may share one. It needs a period."""
        timeline = self._population.source.timeline
        assert timeline is not None, 'a measure that reads ticks must say `needs = ("period",)`'
        return _read_only(timeline.ticks)

    @property
    def calendar(self) -> Calendar:
        """For each position, its tick with idle ticks counted. Without a period, ticks are days, steps or tids."""
        return _read_only(self._population.calendar)

    @property
    def lines(self) -> Lines:
        """For each position, its items and their values. It needs prices."""
        return _read_only(self._population.lines)

    @property
    def weighting(self) -> Weighting:
        """For each position, its weight. It needs a damped window."""
        return _read_only(self._population.weighting)

    @property
    def item_count(self) -> int:
        """How many item ids there are."""
        return len(self._population.names)

    @property
    def item_supports(self) -> Longs:
        """For each item id, its support."""
        return _read_only(self._population.item_supports)

    @property
    def item_ranks(self) -> Ints:
        """For each item id, its place by falling support. `branch_bound` is about items of lower rank."""
        return _read_only(self._population.item_ranks)

    def support_of(self, itemsets: Ragged) -> Longs:
        """The support of other non-empty itemsets that are made of these patterns' items, such as their subsets."""
        return self._population.supports_of(itemsets)

    def over_items(self, operation: np.ufunc, by_item: NDArray[Any]) -> NDArray[Any]:
        """Combine each pattern's entries in an array by item id, as in `over_items(np.maximum, item_supports)`."""
        return operation.reduceat(by_item[self.items.values], self.items.offsets[:-1])

    def splits(self, thorough: Mask) -> Splits:
        """The supports of each pattern's splits in two. Where `thorough` is false, only single items are split off."""
        return self._population.splitter.splits(self.patterns, thorough)
