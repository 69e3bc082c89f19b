"""Finding the patterns of one selection."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from qpfdb import runs
from qpfdb.core.criteria import Criteria, ResolvedCriteria
from qpfdb.core.patterns import PatternTable
from qpfdb.core.ragged import Ints, Longs
from qpfdb.core.selection import Selection
from qpfdb.core.windows import Window
from qpfdb.counting.population import Population, Weighting
from qpfdb.miners.eclat import Eclat
from qpfdb.miners.engine import Method, find_patterns
from qpfdb.miners.segments import find_by_segment
from qpfdb.partitions import budget, workspace
from qpfdb.runs.ledger import Ledger, chunks_of
from qpfdb.runs.populations import population_of
from qpfdb.runs.segmenting import Segmentation, segmentation_of

if TYPE_CHECKING:
    from qpfdb.partitions.folders import Folder
    from qpfdb.partitions.undivided import Undivided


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

    def bytes_to_mine(self, method: Method | None = None) -> int:
        """The memory that mining the window whole would take."""
        with_lines = method is not None and any("prices" in measure.needs for measure in method.measures)
        return budget.bytes_to_mine(len(self.selection.window), self._entries, self._entries * with_lines)

    def has_room(self, method: Method | None = None, copies: int = 1) -> bool:
        """Whether so many such windows can be mined whole at once. A small one needs no count of its items."""
        count, room = len(self.selection.window), budget.room() // copies
        most = count * len(self.ledger.names)
        return budget.bytes_to_mine(count, most, most) <= room or self.bytes_to_mine(method) <= room

    @cached_property
    def _entries(self) -> int:
        return self.ledger.entries(self.selection.window)

    @cached_property
    def fits(self) -> bool:
        """Whether the window may be read into memory whole."""
        return self.has_room()

    @cached_property
    def population(self) -> Population:
        """If the window does not fit, only its `source`, `counter`, `calendar` and `lines` would read all at once."""
        ledger, selection, unit, skip_idle = self.ledger, self.selection, self.unit, self.criteria.skip_idle
        whole = population_of(
            ledger,
            selection.window,
            unit,
            self.period,
            lambda: ledger.source(selection, unit, skip_idle),
            self._weighting_in,
        )
        return whole if self.fits else self.stretches.scanned(whole)

    @cached_property
    def stretches(self) -> runs.partitioned.LedgerStretches:
        ticks = self.unit, self.period, self.criteria.skip_idle
        return runs.partitioned.LedgerStretches(
            self.ledger, self.selection, *ticks, self.threads, self._segments_in, self._weighting_in
        )

    @contextmanager
    def shared(self) -> Iterator[Search]:
        """For several trials that are `sharing` this search, so that it is copied to a folder at most once."""
        with nullcontext() if self.fits and not workspace.current().cluster else self.stretches.kept():
            yield self

    def sharing(self, other: Search) -> Search:
        """This search, with what another of the same transactions and ticks has read."""
        vars(self)["population"] = other.population
        vars(self).update({name: vars(other)[name] for name in ("_entries", "stretches") if name in vars(other)})
        return self

    def resolved(self, transactions: int | None = None) -> ResolvedCriteria:
        """The criteria as numbers. Giving the count of transactions, where it is known, spares reading them."""
        transactions = self.population.transactions if transactions is None else transactions
        resolved = self.criteria.resolve(transactions, self.period, self.ledger.names, self.threads)
        if self.selection.fading is None:
            return resolved
        return replace(resolved, min_count=self.criteria.least_support_for(int(self._total_weights.sum())))

    @cached_property
    def segmentation(self) -> Segmentation:
        return segmentation_of(self.ledger, self.selection, self.criteria)

    def _segments_in(self, window: Window) -> Ints:
        """The segment of each transaction in the window or a part of it, or -1 where it does not count."""
        if (known := self.segmentation.of_position) is not None:
            return known[window.first_tid - self.selection.window.first_tid :][: len(window)]
        return self.segmentation.within(self.ledger, self.selection.over(window))

    def segments_at(self, positions: NDArray[Any]) -> Ints:
        segments, tids = np.empty(len(positions), np.int32), positions + self.selection.window.first_tid
        for chunk in chunks_of(self.selection.window):
            if (inside := (tids >= chunk.first_tid) & (tids <= chunk.last_tid)).any():
                segments[inside] = self._segments_in(chunk)[tids[inside] - chunk.first_tid]
        return segments

    def _weights_in(self, window: Window) -> Longs:
        assert self.selection.fading is not None
        counted, weights = self.ledger.counted(self.selection.over(window)), self.selection.fading.weights_in(window)
        return weights if counted is None else weights * counted

    @cached_property
    def _total_weights(self) -> Longs:
        """The weight of a damped window, or of each of its segments."""
        chunks = chunks_of(self.selection.window)
        if self.selection.by is None:
            return np.array([sum(int(self._weights_in(chunk).sum()) for chunk in chunks)])
        count = len(self.segmentation.texts) + 1
        sums = [np.bincount(self._segments_in(chunk) + 1, self._weights_in(chunk), count) for chunk in chunks]
        return np.array(sums, np.int64).sum(axis=0)[1:]

    def _weighting_in(self, window: Window) -> Weighting:
        segments = self._segments_in(window) if self.selection.by else np.zeros(len(window), np.int32)
        return Weighting.of(self._weights_in(window), np.append(self._total_weights, 0)[segments])

    def _min_counts(self) -> Longs | None:
        """The support that a pattern needs in each segment, if there are segments."""
        if self.selection.by is None:
            return None
        if self.selection.fading is None:
            return self.segmentation.min_counts
        return np.array([self.criteria.least_support_for(total) for total in self._total_weights.tolist()], np.int64)

    def is_partitioned(self, method: Method) -> bool:
        if self.has_room(method):
            return workspace.current().cluster is not None and len(self.selection.window) > 0
        if type(method.miner) is not Eclat:
            raise budget.too_little_memory(
                f"The window's {len(self.selection.window):,} transactions do not fit in memory, and only the default "
                "miner works in partitions",
                self.bytes_to_mine(method),
                "leave out --miner",
            )
        return True

    def patterns(self, method: Method) -> Iterator[PatternTable]:
        """The patterns in pieces. With `by`, their column `segment` has positions in the segmentation's `texts`."""
        min_counts = self._min_counts()
        if self.is_partitioned(method):
            return self.stretches.patterns(method, self.resolved, min_counts)
        if min_counts is None:
            return find_patterns(method, self.population, self.resolved())
        segments = self._segments_in(self.selection.window)
        return find_by_segment(method, self.population, self.resolved(), segments, min_counts)

    def sent(self, method: Method, folder: Folder) -> Undivided:
        """The search as one worker can make it, from a copy in this folder."""
        return self.stretches.sent(method, self.resolved, self._min_counts(), folder)
