"""What a selection's transactions are like, for its window or any part of that: segments, weights, ticks and lines."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qpfdb.core.criteria import Criteria
from qpfdb.core.ragged import Ints, Longs
from qpfdb.core.selection import Selection
from qpfdb.core.ticks import is_elapsed, natural_unit, ticks_of
from qpfdb.core.windows import Window
from qpfdb.counting.population import Calendar, Lines, Population, Weighting
from qpfdb.counting.source import Source
from qpfdb.runs.ledger import Ledger, chunks_of
from qpfdb.runs.segmenting import Segmentation, segmentation_of


@dataclass(frozen=True)
class Makeup:
    """It holds no population, so one that refers to it is freed without waiting for the garbage collector."""

    ledger: Ledger
    selection: Selection
    criteria: Criteria

    def population(
        self, window: Window, unit: str | None, period: int | None, source: Callable[[], Source]
    ) -> Population:
        """`unit` is the tick of the period, if there is one."""
        ledger = self.ledger

        def calendar() -> Calendar:
            own = unit or natural_unit(ledger.time_kind)
            if own == "tid" or (clock := ledger.clock(window, own)) is None:
                return Calendar(own, np.arange(len(window)) + window.first_tid)
            times = ledger.times(window) if ledger.first_offset is not None and is_elapsed(own) else None
            return Calendar(own, ticks_of(clock, own), None if times is None else clock - times)

        def lines() -> Lines:
            found = ledger.line_values(window)
            assert found is not None, 'a measure that reads lines must say `needs = ("prices",)`'
            return Lines(*found)

        return Population(
            ledger.names,
            len(window),
            period,
            source,
            calendar,
            lines,
            read_weighting=lambda: self._weighting_in(window),
        )

    @cached_property
    def segmentation(self) -> Segmentation:
        return segmentation_of(self.ledger, self.selection, self.criteria)

    def segments_in(self, window: Window) -> Ints:
        """The segment of each transaction in the window or a part of it, or -1 where it does not count."""
        if (known := self.segmentation.of_position) is not None:
            return known[window.first_tid - self.selection.window.first_tid :][: len(window)]
        return self.segmentation.within(self.ledger, self.selection.over(window))

    def segments_at(self, positions: NDArray[Any]) -> Ints:
        """The same for scattered positions of the window."""
        segments, tids = np.empty(len(positions), np.int32), positions + self.selection.window.first_tid
        for chunk in chunks_of(self.selection.window):
            if (inside := (tids >= chunk.first_tid) & (tids <= chunk.last_tid)).any():
                segments[inside] = self.segments_in(chunk)[tids[inside] - chunk.first_tid]
        return segments

    def _weights_in(self, window: Window) -> Longs:
        assert self.selection.fading is not None
        counted, weights = self.ledger.counted(self.selection.over(window)), self.selection.fading.weights_in(window)
        return weights if counted is None else weights * counted

    @cached_property
    def total_weights(self) -> Longs:
        """The weight of a damped window, or of each of its segments."""
        chunks = chunks_of(self.selection.window)
        if self.selection.by is None:
            return np.array([sum(int(self._weights_in(chunk).sum()) for chunk in chunks)])
        count = len(self.segmentation.texts) + 1
        sums = [np.bincount(self.segments_in(chunk) + 1, self._weights_in(chunk), count) for chunk in chunks]
        return np.array(sums, np.int64).sum(axis=0)[1:]

    def _weighting_in(self, window: Window) -> Weighting:
        segments = self.segments_in(window) if self.selection.by else np.zeros(len(window), np.int32)
        return Weighting.of(self._weights_in(window), np.append(self.total_weights, 0)[segments])

    def min_counts(self) -> Longs | None:
        """The support that a pattern needs in each segment, if there are segments."""
        if self.selection.by is None:
            return None
        if self.selection.fading is None:
            return self.segmentation.min_counts
        return np.array([self.criteria.least_support_for(total) for total in self.total_weights.tolist()], np.int64)
