"""A selection that is read a stretch at a time, and mined in partitions."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from itertools import pairwise

import numpy as np

from qpfdb.core.criteria import ResolvedCriteria
from qpfdb.core.patterns import PatternTable
from qpfdb.core.ragged import Ints, Longs, Ragged
from qpfdb.core.ticks import Timeline, natural_unit
from qpfdb.core.transactions import code_point_ranks
from qpfdb.core.windows import Window
from qpfdb.counting.population import Population
from qpfdb.counting.source import Source, TidlistReader
from qpfdb.miners.engine import Method
from qpfdb.partitions import budget, workspace
from qpfdb.partitions.folders import Folder
from qpfdb.partitions.jobs import Spent
from qpfdb.partitions.populations import Scanned, Whole
from qpfdb.partitions.rows import Frame, Needs, Rows, columns_of
from qpfdb.partitions.search import find_in_partitions
from qpfdb.partitions.segments import find_by_segment_in_partitions
from qpfdb.partitions.stretches import Spilled, Stretch, Stretches, spill
from qpfdb.partitions.undivided import Undivided
from qpfdb.runs.makeup import Makeup


@dataclass(eq=False)
class LedgerStretches(Stretches):
    """`unit` is the tick of the period, if there is one."""

    makeup: Makeup
    unit: str | None
    period: int | None
    threads: int
    # While it is set, the transactions stay in their folder for the next search.
    _keeper: ExitStack | None = None
    _kept: tuple[Needs, Whole] | None = None

    def __post_init__(self) -> None:
        self.ledger, self.selection = self.makeup.ledger, self.makeup.selection
        self.skip_idle = self.makeup.criteria.skip_idle

    @cached_property
    def frame(self) -> Frame:  # type: ignore[override]
        span = 0 if self.unit is None else self.ledger.span(self.selection.window, self.unit, self.skip_idle)
        return Frame(len(self.ledger.names), self.period, span, self.unit or natural_unit(self.ledger.time_kind))

    @cached_property
    def _windows(self) -> list[Window]:
        return self._cut(self.selection.window, max(workspace.current().stretch_bytes(self.threads), 1))

    def _cut(self, window: Window, limit: int) -> list[Window]:
        entries = self.ledger.entries(window)
        size = budget.bytes_to_mine(len(window), entries, entries * self.ledger.has_values)
        if size <= limit or len(window) == 1:
            return [window]
        # With a tenth to spare, few pieces have to be cut again.
        count = min(11 * size // (10 * limit) + 1, len(window))
        cuts = [window.first_tid + len(window) * number // count for number in range(count + 1)]
        return [piece for first, stop in pairwise(cuts) for piece in self._cut(Window(first, stop - 1), limit)]

    def __len__(self) -> int:
        return len(self._windows)

    def __iter__(self) -> Iterator[Stretch]:
        if self.unit is None:
            return (self._stretch(window, None) for window in self._windows)
        timelines = self.ledger.timelines(self.selection.window, self._windows, self.unit, self.skip_idle)
        return map(self._stretch, self._windows, (replace(each, span=self.frame.span) for each in timelines))

    def _stretch(self, window: Window, timeline: Timeline | None) -> Stretch:
        ledger, selection = self.ledger, self.selection.over(window)
        start = window.first_tid - self.selection.window.first_tid
        positions = np.arange(start, start + len(window), dtype=np.int32)
        source = Source(
            ledger.names, len(window), timeline, _Later(partial(ledger.tidlists, window)), ledger.counted(selection)
        )
        population = self.makeup.population(window, self.unit, self.period, lambda: source)

        def rows(needs: Needs) -> Rows:
            columns, lines = columns_of(population, self.frame, needs)
            if selection.by:
                columns["segment"] = self.makeup.segments_in(window)
            every = Rows(ledger.baskets(window), {"position": positions, **columns}, lines)
            return every if source.counted is None else every.take(np.flatnonzero(source.counted))

        return Stretch(population, positions, rows)

    def scanned(self, population: Population) -> Population:
        """The selection's population, such that counting and measuring in it take passes and little memory."""
        needs = Needs(True, self.ledger.has_values, self.selection.fading is not None)
        return Scanned.within(Whole(self), population, stretches=self, needs=needs)

    @contextmanager
    def kept(self) -> Iterator[None]:
        """Let the searches inside share one copy of the transactions."""
        if self._keeper:
            yield
            return
        with ExitStack() as self._keeper:
            try:
                yield
            finally:
                self._keeper = self._kept = None

    def patterns(
        self, method: Method, resolve: Callable[[int], ResolvedCriteria], min_counts: Longs | None
    ) -> Iterator[PatternTable]:
        """`resolve` gives the criteria for so many transactions, and `min_counts` the support of each segment."""
        space, needs, names = workspace.current(), Needs.of(method.measures), self.ledger.names
        with ExitStack() as stack:
            if self._kept and self._kept[0] == needs:
                whole = self._kept[1]
            else:
                folder = (self._keeper or stack).enter_context(space.folder())
                whole = Whole(spill(self, needs, folder, space, self.threads))
                self._kept = (needs, whole) if self._keeper else None
            criteria, stretches = resolve(whole.totals[0]), whole.stretches
            assert isinstance(stretches, Spilled)
            if min_counts is None:
                yield from find_in_partitions(method, whole, names, criteria, space, Spent())
            else:
                yield from find_by_segment_in_partitions(method, stretches, names, criteria, min_counts, space)

    def sent(
        self, method: Method, resolve: Callable[[int], ResolvedCriteria], min_counts: Longs | None, folder: Folder
    ) -> Undivided:
        """Copy the transactions to a folder, as a search that one worker can make."""
        spilled = spill(self, Needs.of(method.measures), folder, workspace.current(), self.threads).detached
        counted = (self.ledger.counted(self.selection.over(window)) for window in self._windows)
        transactions = len(self.selection.window) - sum(int((~mask).sum()) for mask in counted if mask is not None)
        return Undivided(spilled, method, code_point_ranks(self.ledger.names), resolve(transactions), min_counts)


class _Later:
    """A reader of tidlists that is opened only if it is used. Copying transactions needs none."""

    def __init__(self, open_reader: Callable[[], TidlistReader]) -> None:
        self._reader = cache(open_reader)

    def support_bounds(self) -> Longs:
        return self._reader().support_bounds()

    def has_exact_bounds(self) -> bool:
        return self._reader().has_exact_bounds()

    def read(self, items: Ints) -> Ragged:
        return self._reader().read(items)
