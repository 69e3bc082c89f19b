"""Finding the patterns of one selection."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qpfdb import runs
from qpfdb.core.criteria import Criteria, ResolvedCriteria
from qpfdb.core.patterns import PatternTable
from qpfdb.core.ragged import Ints
from qpfdb.core.selection import Selection
from qpfdb.counting.population import Population
from qpfdb.miners.eclat import Eclat
from qpfdb.miners.engine import Method, find_patterns
from qpfdb.miners.segments import find_by_segment
from qpfdb.partitions import budget, workspace
from qpfdb.runs.ledger import Ledger, chunks_of
from qpfdb.runs.populations import population_of
from qpfdb.runs.segmenting import Segmentation, segmentation_of


@dataclass(frozen=True)
class Search:
    """A selection of a ledger with a run's criteria, and its period in ticks. Nothing is read until it is needed."""

    ledger: Ledger
    selection: Selection
    criteria: Criteria
    period: int | None
    threads: int = 1

    @property
    def unit(self) -> str | None:
        return self.criteria.tick_unit(self.ledger.time_kind) if self.period else None

    def _bytes(self, with_lines: bool) -> int:
        """What mining the window whole would take, or more if that is still little."""
        count = len(self.selection.window)
        most = budget.bytes_to_mine(count, count * len(self.ledger.names), count * len(self.ledger.names))
        if most <= budget.room():
            return most
        return budget.bytes_to_mine(count, self._entries, self._entries * with_lines)

    @cached_property
    def _entries(self) -> int:
        return self.ledger.entries(self.selection.window)

    @cached_property
    def fits(self) -> bool:
        """Whether the window may be read into memory whole."""
        return self._bytes(False) <= budget.room()

    @cached_property
    def population(self) -> Population:
        """If the window does not fit, only its `source`, `counter`, `calendar` and `lines` would read all at once."""
        ledger, selection, unit, skip_idle = self.ledger, self.selection, self.unit, self.criteria.skip_idle
        whole = population_of(
            ledger, selection.window, unit, self.period, lambda: ledger.source(selection, unit, skip_idle)
        )
        return whole if self.fits else self.stretches.scanned(whole)

    @cached_property
    def stretches(self) -> runs.partitioned.LedgerStretches:
        segmentation = (lambda: self.segmentation) if self.selection.by else None
        return runs.partitioned.LedgerStretches(
            self.ledger, self.selection, self.unit, self.period, self.criteria.skip_idle, self.threads, segmentation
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
        return self.criteria.resolve(transactions, self.period, self.ledger.names, self.threads)

    @cached_property
    def segmentation(self) -> Segmentation:
        return segmentation_of(self.ledger, self.selection, self.criteria)

    def segments_at(self, positions: NDArray[Any]) -> Ints:
        """The segment of each of these positions, or -1 where it does not count."""
        if self.segmentation.of_position is not None:
            return self.segmentation.of_position[positions]
        segments, tids = np.empty(len(positions), np.int32), positions + self.selection.window.first_tid
        for chunk in chunks_of(self.selection.window):
            if (inside := (tids >= chunk.first_tid) & (tids <= chunk.last_tid)).any():
                own = self.segmentation.within(self.ledger, self.selection.over(chunk))
                segments[inside] = own[tids[inside] - chunk.first_tid]
        return segments

    def is_partitioned(self, method: Method) -> bool:
        with_lines = any("prices" in measure.needs for measure in method.measures)
        if (needed := self._bytes(with_lines)) <= budget.room():
            return workspace.current().cluster is not None and len(self.selection.window) > 0
        if type(method.miner) is not Eclat:
            raise budget.too_little_memory(
                f"The window's {len(self.selection.window):,} transactions do not fit in memory, and only the default "
                "miner works in partitions",
                needed,
                "leave out --miner",
            )
        return True

    def patterns(self, method: Method) -> Iterator[PatternTable]:
        """The patterns in pieces. With `by`, their column `segment` has positions in the segmentation's `texts`."""
        if self.is_partitioned(method):
            segmentation = self.segmentation if self.selection.by else None
            return self.stretches.patterns(method, self.resolved, segmentation)
        if self.selection.by is None:
            return find_patterns(method, self.population, self.resolved())
        segments, min_counts = self.segments_at(np.arange(len(self.selection.window))), self.segmentation.min_counts
        return find_by_segment(method, self.population, self.resolved(), segments, min_counts)
