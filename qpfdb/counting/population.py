"""The transactions among which patterns are measured."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, NoReturn

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from qpfdb.core.patterns import PatternTable
from qpfdb.core.ragged import Ints, Longs, Ragged
from qpfdb.counting.counter import Counter, position_batches
from qpfdb.counting.source import Source, TidlistReader
from qpfdb.counting.splits import Splitter

# A whole, where shares are summed as integers.
SHARE_UNITS = 2**48


class Calendar(NamedTuple):
    """Each position's own tick, with idle ticks counted: a tid, a time step, or days and so on since 1970."""

    unit: str
    ticks: Longs
    # Ticks shorter than a day ignore changes of the clock. This has how far each is ahead of its wall clock, in
    # microseconds. None if times have no offsets.
    shifts: Longs | None = None


class Lines(NamedTuple):
    """Each position's items, and for each of those its value in ten-thousandths."""

    baskets: Ragged
    values: Longs


class Weighting(NamedTuple):
    """For each position of a damped window: its weight, its segment's total, and the one as a share of the other."""

    each: Longs
    totals: Longs
    # In `SHARE_UNITS`, rounded up.
    shares: Longs

    @classmethod
    def of(cls, each: Longs, totals: Longs) -> Weighting:
        """A position that does not count weighs 0."""
        return cls(each, totals, np.ceil(each / np.maximum(totals, 1) * SHARE_UNITS).astype(np.int64))


class Segments(NamedTuple):
    """Where one search covers several segments, each item id stands for one item in one segment."""

    of_item: Ints
    transactions: Longs
    items_present: Longs


class Listed(NamedTuple):
    """Patterns, a population with all of their transactions, and their positions there if those are listed already."""

    patterns: PatternTable
    population: Population
    positions: Ragged | None


class _RememberedTidlists:
    """Keeps the tidlists of its first read, and serves later reads of those items from them."""

    def __init__(self, reader: TidlistReader) -> None:
        self._reader = reader
        self._first: tuple[Ints, Ragged] | None = None

    def support_bounds(self) -> Longs:
        return self._reader.support_bounds()

    def has_exact_bounds(self) -> bool:
        return self._reader.has_exact_bounds()

    def read(self, items: Ints) -> Ragged:
        known, tidlists = self._first = self._first or (items, self._reader.read(items))
        if np.array_equal(items, known):
            return tidlists
        rows = np.full(len(self.support_bounds()), -1)
        rows[known] = np.arange(len(known))
        return tidlists.take(rows[items]) if (rows[items] >= 0).all() else self._reader.read(items)


def _unavailable() -> NoReturn:
    raise AssertionError("this population has only a source")


@dataclass(frozen=True, eq=False)
class Population:
    """A window's counted transactions, before any narrowing. They are read only when something needs them.

    Patterns may hold any of `items`, or if that is None any item.
    """

    names: pa.Array
    size: int
    max_period: int | None
    read_source: Callable[[], Source]
    read_calendar: Callable[[], Calendar]
    read_lines: Callable[[], Lines]
    items: Ints | None = None
    segments: Segments | None = None
    # The window's ticks, if that is known without reading it.
    known_span: int | None = None
    read_weighting: Callable[[], Weighting] = field(default_factory=lambda: _unavailable)

    @classmethod
    def of(cls, source: Source, max_period: int | None) -> Population:
        """For a search without measures, which reads only the source."""
        return cls(source.names, source.size, max_period, lambda: source, _unavailable, _unavailable)

    def of_items(self, items: NDArray[Any], known_span: int | None = None) -> Population:
        shared: dict[str, Any] = {"read_source": lambda: self.source, "read_weighting": lambda: self.weighting}
        return replace(self, items=items, known_span=known_span, **shared)

    def with_new_splitter(self) -> Population:
        """The same, with all that was read, for a trial whose splits must not count against this one's limit."""
        other = copy(self)
        vars(other).pop("splitter", None)
        return other

    @cached_property
    def source(self) -> Source:
        return self.read_source()

    @cached_property
    def shared_source(self) -> Source:
        """The source, such that a search and its measures read the frequent items' tidlists only once."""
        return replace(self.source, reader=_RememberedTidlists(self.source.reader))

    @property
    def transactions(self) -> int:
        return self.source.transactions

    @property
    def support_bounds(self) -> Longs:
        """For each item id, a number that its support does not exceed."""
        return self.source.reader.support_bounds()

    def supports_of(self, itemsets: Ragged) -> Longs:
        return self.counter.supports(itemsets)

    def listed(self, patterns: PatternTable) -> Iterator[Listed]:
        """The patterns in batches whose positions can be listed in bounded memory."""
        return (Listed(batch, self, None) for batch in position_batches(patterns))

    def in_window(self, positions: NDArray[Any]) -> NDArray[Any]:
        """These positions as the window numbers them."""
        return positions

    @property
    def span(self) -> int:
        """How many ticks the window spans, or 0 without a period."""
        if self.known_span is not None:
            return self.known_span
        return self.source.timeline.span if self.source.timeline else 0

    @cached_property
    def counter(self) -> Counter:
        items = np.arange(len(self.names), dtype=np.int32) if self.items is None else self.items
        return Counter(self.shared_source, items, self.max_period)

    @cached_property
    def splitter(self) -> Splitter:
        return Splitter(self.counter)

    @cached_property
    def calendar(self) -> Calendar:
        return self.read_calendar()

    @cached_property
    def lines(self) -> Lines:
        return self.read_lines()

    @cached_property
    def weighting(self) -> Weighting:
        return self.read_weighting()

    @cached_property
    def item_supports(self) -> Longs:
        return self.source.supports()

    @cached_property
    def item_ranks(self) -> Ints:
        ranks = np.empty(len(self.item_supports), np.int32)
        ranks[np.argsort(-self.item_supports, kind="stable")] = np.arange(len(ranks))
        return ranks
