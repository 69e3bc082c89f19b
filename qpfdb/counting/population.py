"""The transactions among which patterns are measured."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from qpfdb.core.ragged import Ints, Longs, Ragged
from qpfdb.counting.counter import Counter
from qpfdb.counting.source import Source


class Calendar(NamedTuple):
    """Each position's own tick, with idle ticks counted: a tid, a time step, or days and so on since 1970."""

    unit: str
    ticks: Longs


class Lines(NamedTuple):
    """Each position's items, and for each of those its value in ten-thousandths."""

    baskets: Ragged
    values: Longs


class Segments(NamedTuple):
    """Where one search covers several segments, each item id stands for one item in one segment."""

    of_item: Ints
    transactions: Longs
    items_present: Longs


@dataclass(frozen=True, eq=False)
class Population:
    """A window's counted transactions, before any narrowing. What only some measures need is read on demand.

    Patterns may hold any of `items`, or if that is None any item.
    """

    source: Source
    max_period: int | None
    read_calendar: Callable[[], Calendar]
    read_lines: Callable[[], Lines]
    items: Ints | None = None
    segments: Segments | None = None

    def of_items(self, items: Ints) -> Population:
        return replace(self, items=items)

    @cached_property
    def counter(self) -> Counter:
        items = np.arange(len(self.source.names), dtype=np.int32) if self.items is None else self.items
        return Counter(self.source, items, self.max_period)

    @cached_property
    def calendar(self) -> Calendar:
        return self.read_calendar()

    @cached_property
    def lines(self) -> Lines:
        return self.read_lines()

    @cached_property
    def item_supports(self) -> Longs:
        return self.source.supports()

    @cached_property
    def item_ranks(self) -> Ints:
        ranks = np.empty(len(self.item_supports), np.int32)
        ranks[np.argsort(-self.item_supports, kind="stable")] = np.arange(len(ranks))
        return ranks
