"""What the window models share: a first window, and then a snapshot after each pane."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np

from qpfdb.core.criteria import Criteria
from qpfdb.core.errors import LimitError
from qpfdb.core.options import Option
from qpfdb.core.patterns import PatternTable
from qpfdb.core.records import RunRecord, Snapshot
from qpfdb.core.selection import Selection
from qpfdb.core.windows import Window, WindowSizes
from qpfdb.runs.ledger import chunks_of
from qpfdb.runs.searching import Search
from qpfdb.runs.windows import WindowModel
from qpfdb.store.session import Session

if TYPE_CHECKING:
    from qpfdb.streams.recent import RecentLedger


def _size_text(value: object) -> str:
    return str(value).strip()


SIZE_OPTIONS = (
    Option("window_size", "transactions (10000) or a duration (28d)", _size_text, metavar="N"),
    Option("pane_size", "how much arrives between snapshots (1000 or 7d)", _size_text, metavar="N"),
)


class Mined(NamedTuple):
    """A snapshot with all of its patterns in at most one piece, or else with the limit that they passed."""

    snapshot: Snapshot
    search: Search
    patterns: list[PatternTable]
    overflow: LimitError | None = None


# Mines a snapshot. Given the one before, it may go on from what it found there.
Mine = Callable[[Snapshot, Search, Snapshot | None], Mined]


class PaneModel(WindowModel["RecentLedger"]):
    """A subclass says how many panes have left the window. `written` holds the sizes and its own `options`."""

    options: ClassVar[tuple[Option, ...]] = ()
    # Whether transactions have weights, to which the minimum support then applies.
    is_weighted: ClassVar[bool] = False
    # Whether each snapshot reads the whole window or its start, however long it is.
    stays_in_memory: ClassVar[bool] = False
    # Whether a window is known only once it has been mined.
    depends_on_patterns: ClassVar[bool] = False

    def __init__(self, written: Mapping[str, Any]) -> None:
        self.written, self.sizes = written, WindowSizes.parse(written["window_size"], written["pane_size"])
        self.check()

    def check(self) -> None:
        """Refuse settings that this model cannot work with."""

    def resume(self, session: Session, run: RunRecord, previous: Snapshot | None) -> None:
        """Read what the snapshots after this one need to know of the run's past. It is called before any is taken."""

    def take(
        self, ledger: RecentLedger, draft: Snapshot, search: Search, previous: Snapshot | None, mine: Mine
    ) -> Mined:
        """The snapshot after `previous`, starting from a draft of it over the next selection."""
        return mine(draft, search, previous)

    def after(self, ledger: RecentLedger, window: Window, snapshot: int, last_tid: int) -> Window:
        """The window less everything up to the end of an earlier snapshot, which had this last tid."""
        if not self.sizes.is_timed or (ends := ledger.clock_ends(self.sizes.unit)) is None:
            return replace(window, first_tid=last_tid + 1)
        shift = ledger.clock_shift(min(last_tid + 1, ledger.last_tid), self.sizes.unit)
        return replace(window, first_tid=last_tid + 1, start=self.sizes.times(ends[0], snapshot)[1] + 1 - shift)

    @abstractmethod
    def panes_dropped(self, snapshot: int) -> int:
        """How many panes have left the start of the window by this snapshot."""

    @property
    def meaning(self) -> object:
        """Equal for settings that cut the same windows, however they were written."""
        return type(self), self.sizes, [option.parsed(self.written.get(option.name)) for option in self.options]

    def next_selection(self, ledger: RecentLedger, criteria: Criteria, previous: Snapshot | None) -> Selection | None:
        number = previous.snapshot + 1 if previous else 1
        if self.sizes.is_timed:
            window = self._timed_window(ledger, number)
        else:
            window = self._counted_window(ledger, criteria, previous.window if previous else Window(1, 0), number)
        return None if window is None else criteria.selection(window)

    def _counted_window(self, ledger: RecentLedger, criteria: Criteria, before: Window, number: int) -> Window | None:
        last = _counted_after(ledger, criteria, before.last_tid, self.sizes.pane if number > 1 else self.sizes.size)
        if last is None:
            return None
        leaving = (self.panes_dropped(number) - self.panes_dropped(number - 1)) * self.sizes.pane if number > 1 else 0
        left = _counted_after(ledger, criteria, before.first_tid - 1, leaving) if leaving else None
        return Window(before.first_tid if left is None else left + 1, last)

    def _timed_window(self, ledger: RecentLedger, number: int) -> Window | None:
        unit, dropped = self.sizes.unit, self.panes_dropped(number)
        if (ends := ledger.clock_ends(unit)) is None or closed_windows(ledger, self.sizes, ends) < number:
            return None
        start, end = self.sizes.times(ends[0], number, dropped)
        while True:
            clock = ledger.clock(ledger.held, unit)
            assert clock is not None
            if (len(clock) and clock[-1] > end) or not ledger.read_more():
                break
        first, stop = ledger.first_tid_at(start, unit) if dropped else 1, ledger.first_tid_at(end + 1, unit)
        # A window's bounds are stored as wall-clock times.
        early, late = (ledger.clock_shift(min(tid, ledger.last_tid), unit) for tid in (first, stop - 1))
        return Window(first, stop - 1, start - early, end - late)


def closed_windows(ledger: RecentLedger, sizes: WindowSizes, clock_ends: tuple[int, int]) -> int:
    """How many timed windows the last transaction or `--through` has closed."""
    (first, last), through = clock_ends, ledger.complete_until(sizes.unit)
    return sizes.closed_windows(first, last if through is None else max(last, through))


def _counted_after(ledger: RecentLedger, criteria: Criteria, tid: int, count: int) -> int | None:
    """The tid of the `count`th transaction that counts after `tid`, or None if it has not arrived."""
    reach = count
    while True:
        while ledger.held.last_tid < tid + reach and ledger.read_more():
            pass
        ahead = Window(tid + 1, min(tid + reach, ledger.held.last_tid))
        lacking = count
        for chunk in chunks_of(ahead):
            if (counted := ledger.counted(criteria.selection(chunk))) is None:
                return ahead.last_tid if len(ahead) == count else None
            if len(places := np.flatnonzero(counted)) >= lacking:
                return chunk.first_tid + int(places[lacking - 1])
            lacking -= len(places)
        if ahead.last_tid == ledger.last_tid:
            return None
        reach *= 2
