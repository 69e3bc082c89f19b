"""Finding the patterns of one selection."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from qpfdb.core.criteria import Criteria, ResolvedCriteria
from qpfdb.core.patterns import PatternTable
from qpfdb.core.ragged import Ints, Longs
from qpfdb.core.selection import Selection, is_null
from qpfdb.core.ticks import is_elapsed, natural_unit, ticks_of
from qpfdb.counting.population import Calendar, Lines, Population, Weighting
from qpfdb.miners.engine import Method, find_patterns
from qpfdb.miners.segments import find_by_segment
from qpfdb.runs.ledger import Ledger


class Segmentation(NamedTuple):
    """A window's segments. The last three arrays have an entry for each of `texts`."""

    texts: pa.Array
    # For each position, its segment; -1 if it does not count.
    of_position: Ints
    transactions: Longs
    null_transactions: Longs
    min_counts: Longs


@dataclass(frozen=True)
class Search:
    """A selection of a ledger with a run's criteria, and its period in ticks. Nothing is read until it is needed."""

    ledger: Ledger
    selection: Selection
    criteria: Criteria
    period: int | None
    threads: int = 1

    def forget(self) -> None:
        """Free what has been read. It refers back to the search, so it would wait for the garbage collector."""
        for name in vars(self).keys() - self.__dataclass_fields__.keys():
            del vars(self)[name]

    @property
    def unit(self) -> str | None:
        return self.criteria.tick_unit(self.ledger.time_kind) if self.period else None

    @cached_property
    def population(self) -> Population:
        ledger, window = self.ledger, self.selection.window

        def calendar() -> Calendar:
            unit = self.unit or natural_unit(ledger.time_kind)
            if unit == "tid" or (clock := ledger.clock(window, unit)) is None:
                return Calendar(unit, np.arange(len(window)) + window.first_tid)
            times = ledger.times(window) if ledger.first_offset is not None and is_elapsed(unit) else None
            return Calendar(unit, ticks_of(clock, unit), None if times is None else clock - times)

        def lines() -> Lines:
            found = ledger.line_values(window)
            assert found is not None, 'a measure that reads lines must say `needs = ("prices",)`'
            return Lines(*found)

        def weighting() -> Weighting:
            assert self.selection.fading is not None
            counted, weights = self.population.source.counted, self.selection.fading.weights_in(window)
            segments = self.segmentation.of_position if self.selection.by else None
            return Weighting.of(weights if counted is None else weights * counted, segments)

        return Population(
            names=ledger.names,
            size=len(window),
            max_period=self.period,
            read_source=lambda: ledger.source(self.selection, self.unit, self.criteria.skip_idle),
            read_calendar=calendar,
            read_lines=lines,
            read_weighting=weighting,
        )

    def resolved(self, transactions: int | None = None) -> ResolvedCriteria:
        """The criteria as numbers. Giving the count of transactions, where it is known, spares reading them."""
        transactions = self.population.source.transactions if transactions is None else transactions
        resolved = self.criteria.resolve(transactions, self.period, self.ledger.names, self.threads)
        if self.selection.fading is None:
            return resolved
        return replace(resolved, min_count=self.criteria.least_support_for(int(self.population.weighting.each.sum())))

    @cached_property
    def segmentation(self) -> Segmentation:
        assert self.selection.by is not None
        texts, codes = self.ledger.segments(self.selection.window, self.selection.by)
        chosen = self.ledger.counted(replace(self.selection, screen_nulls=False))
        assert chosen is not None
        nulls = np.bincount(codes[chosen & is_null(self.ledger.lengths(self.selection.window))], minlength=len(texts))
        codes = np.where(self.population.source.counted, codes, -1)  # type: ignore[arg-type]
        sizes = np.bincount(codes[codes >= 0], minlength=len(texts))
        distinct, places = np.unique(sizes, return_inverse=True)
        min_counts = np.array([self.criteria.least_support(int(size)) for size in distinct], np.int64)[places]
        return Segmentation(texts, codes, sizes, nulls, min_counts)

    def patterns(self, method: Method) -> Iterator[PatternTable]:
        """The patterns in pieces. With `by`, their column `segment` has positions in the segmentation's `texts`."""
        if self.selection.by is None:
            return find_patterns(method, self.population, self.resolved())
        segments, min_counts = self.segmentation.of_position, self.segmentation.min_counts
        if self.selection.fading:
            totals = np.bincount(segments + 1, self.population.weighting.each, len(min_counts) + 1)[1:]
            min_counts = np.array([self.criteria.least_support_for(int(total)) for total in totals], np.int64)
        return find_by_segment(method, self.population, self.resolved(), segments, min_counts)
