"""Finding the patterns of one selection."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

from qpfdb import runs
from qpfdb.core.criteria import Criteria, ResolvedCriteria
from qpfdb.core.patterns import PatternTable
from qpfdb.core.ragged import Longs
from qpfdb.core.selection import Selection
from qpfdb.counting.population import Population
from qpfdb.miners.eclat import Eclat
from qpfdb.miners.engine import Method, find_patterns
from qpfdb.miners.segments import find_by_segment
from qpfdb.partitions import budget, workspace
from qpfdb.runs.ledger import Ledger
from qpfdb.runs.makeup import Makeup
from qpfdb.runs.segmenting import Segmentation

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
    def makeup(self) -> Makeup:
        return Makeup(self.ledger, self.selection, self.criteria)

    @cached_property
    def population(self) -> Population:
        """If the window does not fit, only its `source`, `counter`, `calendar` and `lines` would read all at once."""
        ledger, selection, unit, skip_idle = self.ledger, self.selection, self.unit, self.criteria.skip_idle
        whole = self.makeup.population(
            selection.window, unit, self.period, lambda: ledger.source(selection, unit, skip_idle)
        )
        return whole if self.fits else self.stretches.scanned(whole)

    @cached_property
    def stretches(self) -> runs.partitioned.LedgerStretches:
        return runs.partitioned.LedgerStretches(self.makeup, self.unit, self.period, self.threads)

    @contextmanager
    def shared(self, method: Method | None = None) -> Iterator[Search]:
        """For several trials that are `sharing` this search, so that it is copied to a folder at most once."""
        with nullcontext() if self.has_room(method) and not workspace.current().cluster else self.stretches.kept():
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
        return replace(resolved, min_count=self.criteria.least_support_for(int(self.makeup.total_weights.sum())))

    @property
    def segmentation(self) -> Segmentation:
        return self.makeup.segmentation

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
        return self._patterns(method, self.makeup.min_counts())

    def patterns_as_one(self, method: Method) -> Iterator[PatternTable]:
        """The same for a selection of at most one segment, without that column."""
        return self._patterns(method, None)

    def _patterns(self, method: Method, min_counts: Longs | None) -> Iterator[PatternTable]:
        if self.is_partitioned(method):
            return self.stretches.patterns(method, self.resolved, min_counts)
        if min_counts is None:
            return find_patterns(method, self.population, self.resolved())
        segments = self.makeup.segments_in(self.selection.window)
        return find_by_segment(method, self.population, self.resolved(), segments, min_counts)

    def sent(self, method: Method, folder: Folder) -> Undivided:
        """The search as one worker can make it, from a copy in this folder."""
        return self.stretches.sent(method, self.resolved, self.makeup.min_counts(), folder)
