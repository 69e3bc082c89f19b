"""A dataset's transactions as mining needs them, wherever they are. This is where a `Selection` is applied."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from qpfdb.core import compute as pc
from qpfdb.core.ragged import Ints, Longs, Mask, Ragged
from qpfdb.core.selection import Selection, is_null
from qpfdb.core.ticks import DAY, UNIT_LENGTHS, Timeline, is_elapsed
from qpfdb.core.transactions import TimeKind
from qpfdb.core.windows import Window
from qpfdb.counting.source import Source, TidlistReader
from qpfdb.partitions import budget
from qpfdb.runs import selecting

# What reading a few columns of one transaction takes, with the copies on the way.
_COLUMN_BYTES = 400


def chunks_of(window: Window) -> list[Window]:
    """The window in pieces whose columns fit in memory. Nearly always that is just the window."""
    length = max(budget.room() // _COLUMN_BYTES, 1)
    return [window] if len(window) <= length else window.chunks(length)


class Ledger(ABC):
    """Transactions up to `last_tid`, whose item ids are positions in `names`."""

    names: pa.Array
    time_kind: TimeKind
    last_tid: int
    # The first transaction's seconds ahead of UTC, or None if times have no offsets.
    first_offset: int | None
    has_values: bool
    attribute_names: Sequence[str]

    @abstractmethod
    def baskets(self, window: Window) -> Ragged:
        """Each transaction's distinct items."""

    @abstractmethod
    def lengths(self, window: Window) -> Longs: ...

    @abstractmethod
    def tidlists(self, window: Window) -> TidlistReader: ...

    @abstractmethod
    def times(self, window: Window) -> Longs | None:
        """Each transaction's time as it was written."""

    @abstractmethod
    def moments(self, tids: Longs) -> Longs | None:
        """The times of some scattered transactions."""

    @abstractmethod
    def utc_offsets(self, window: Window) -> Ints | None:
        """How many seconds each transaction's wall clock was ahead of UTC. None without offsets."""

    @abstractmethod
    def attribute_text(self, window: Window, name: str) -> pa.Array:
        """One of `attribute_names` for each transaction, null where it has none."""

    @abstractmethod
    def column(self, window: Window, name: str) -> pa.Array:
        """The "label", "length", "items" or "source" of each transaction, as `--where` sees it."""

    @abstractmethod
    def descriptions(self, kind: str) -> pa.Array:
        """The "name" or the "category" of each item by id, null where it has none."""

    @abstractmethod
    def line_values(self, window: Window) -> tuple[Ragged, Longs] | None:
        """The baskets and the value of each of their items, 0 where it had no price. None without any prices."""

    def entries(self, window: Window) -> int:
        """How many items are read for the window's baskets."""
        return int(self.lengths(window).sum())

    def passing(self, window: Window, where: str) -> Mask:
        """Which transactions pass a `--where` expression."""
        return selecting.passing(self, window, where)

    def segments(self, window: Window, attribute: str) -> tuple[pa.Array, Ints]:
        """The attribute's values in the window, sorted, and each transaction's position among them, or -1."""
        return selecting.segments(self, window, attribute)

    def counted(self, selection: Selection) -> Mask | None:
        """Which of the window's transactions count, or None if all do."""
        window, tests = selection.window, []
        if selection.screen_nulls:
            tests.append(~is_null(self.lengths(window)))
        if selection.where:
            tests.append(self.passing(window, selection.where))
        if selection.by:
            texts = self.attribute_text(window, selecting.attribute_named(self.attribute_names, selection.by))
            inside = texts.is_valid() if selection.segment is None else pc.equal(texts, selection.segment)
            tests.append(inside.fill_null(False).to_numpy(zero_copy_only=False))
        return np.logical_and.reduce(tests) if tests else None

    def source(self, selection: Selection, unit: str | None = None, skip_idle: bool = False) -> Source:
        """The selection as a miner sees it, with a timeline if `unit` names the tick."""
        window = selection.window
        timeline = None if unit is None else self.timeline(window, unit, skip_idle)
        return Source(self.names, len(window), timeline, self.tidlists(window), self.counted(selection))

    def timeline(self, window: Window, unit: str, skip_idle: bool) -> Timeline:
        clock = None if unit == "tid" else self.clock(window, unit)
        if clock is not None and self.first_offset is not None and len(window):
            # The window's bounds are wall-clock times, and take the offset of the transaction nearest to them.
            early, late = (self.clock_shift(tid, unit) for tid in (window.first_tid, window.last_tid))
            start = None if window.start is None else min(window.start + early, int(clock[0]))
            end = None if window.end is None else max(window.end + late, int(clock[-1]))
            window = replace(window, start=start, end=end)
        return window.timeline(clock, unit, skip_idle)

    def timelines(self, window: Window, pieces: Sequence[Window], unit: str, skip_idle: bool) -> Iterator[Timeline]:
        """The window's timeline, cut into these pieces of it. Only the last has the whole span."""
        previous = 0
        for piece in pieces:
            is_first, is_last = piece.first_tid == window.first_tid, piece.last_tid == window.last_tid
            # Overlapping by one transaction ties a piece's ticks to those before it.
            tids = piece.first_tid - (not is_first), piece.last_tid
            bounds = window.start if is_first else None, window.end if is_last else None
            own = self.timeline(Window(*tids, *bounds, window.idle_start, window.idle_end), unit, skip_idle)
            if not is_first:
                own = Timeline(own.ticks[1:] + (previous - own.ticks[0]), own.span + previous - int(own.ticks[0]))
            previous = int(own.ticks[-1]) if len(own.ticks) else 0
            yield own

    def span(self, window: Window, unit: str, skip_idle: bool) -> int:
        """How many ticks the window spans."""
        if unit == "tid":
            return len(window)
        return max(timeline.span for timeline in self.timelines(window, chunks_of(window), unit, skip_idle))

    def clock(self, window: Window, unit: str) -> Longs | None:
        """The times that this unit's ticks are cut from. They never go back, even where the wall clock does.

        Units shorter than a day count elapsed time, on a clock that keeps the first transaction's offset.
        Longer ones follow the wall clock, and wait while it repeats itself.
        """
        times = self.times(window)
        if times is None or self.first_offset is None or not len(window):
            return times
        if is_elapsed(unit):
            return times + self._shifts(window)
        return np.maximum(np.maximum.accumulate(times), self._latest_before(window.first_tid, int(times[0])))

    def clock_shift(self, tid: int, unit: str) -> int:
        """What turns a wall-clock time near this transaction into a time on the unit's clock."""
        return int(self._shifts(Window(tid, tid))[0]) if self.first_offset is not None and is_elapsed(unit) else 0

    def _shifts(self, window: Window) -> Longs:
        offsets = self.utc_offsets(window)
        assert offsets is not None and self.first_offset is not None
        return (self.first_offset - offsets.astype(np.int64)) * UNIT_LENGTHS["second"]

    def _latest_before(self, tid: int, time: int) -> int:
        """The latest wall-clock time up to this transaction, which has that time."""
        reach = 1024
        while tid > 1:
            earlier = self.times(Window(max(tid - reach, 1), tid - 1))
            assert earlier is not None
            # No two offsets differ by two days, so nothing before such a gap can be later.
            if reach >= tid or earlier[0] < time - 2 * DAY:
                return max(time, int(earlier.max()))
            reach *= 8
        return time


class LedgerView(Ledger):
    """Another ledger, seen differently. Whatever a subclass does not override comes from `base`."""

    def _look_at(self, base: Ledger) -> None:
        self.base, self.names, self.time_kind, self.last_tid = base, base.names, base.time_kind, base.last_tid
        self.first_offset, self.has_values = base.first_offset, base.has_values
        self.attribute_names = base.attribute_names

    def times(self, window: Window) -> Longs | None:
        return self.base.times(window)

    def moments(self, tids: Longs) -> Longs | None:
        return self.base.moments(tids)

    def utc_offsets(self, window: Window) -> Ints | None:
        return self.base.utc_offsets(window)

    def attribute_text(self, window: Window, name: str) -> pa.Array:
        return self.base.attribute_text(window, name)

    def column(self, window: Window, name: str) -> pa.Array:
        return self.base.column(window, name)

    def descriptions(self, kind: str) -> pa.Array:
        return self.base.descriptions(kind)

    def line_values(self, window: Window) -> tuple[Ragged, Longs] | None:
        return self.base.line_values(window)
