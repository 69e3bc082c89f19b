"""Cutting a snapshot's window into the stretches that timelines show."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from qpfdb.charts.content import Stretches, Tick
from qpfdb.core.ragged import Longs, Ragged
from qpfdb.core.ticks import UNIT_LENGTHS, as_datetime, natural_unit, start_of, tick_of
from qpfdb.runs.stored import StoredSnapshot

# Each stays wide enough for a finger on a phone.
_MOST_STRETCHES = 70
# A window with fewer days than this is shown in hours, and so on down, unless a period names the unit.
_FEWEST_TICKS = 4


class TimeAxis:
    """The stretches of a window that has transactions. All of its segments share them."""

    def __init__(self, stored: StoredSnapshot) -> None:
        self._snapshot, self._skip_idle = stored.snapshot, stored.run.criteria.skip_idle
        self._times = stored.ledger.times(stored.snapshot.window)
        period_unit = stored.snapshot.tick_unit
        self._unit = self._showing_unit() if period_unit in (None, "tid") else str(period_unit)
        self._timeline = stored.ledger.timeline(stored.snapshot.window, self._unit, self._skip_idle)
        self._width = -(-self._timeline.span // _MOST_STRETCHES)
        if self._unit == "day" and self._width > 1 and not self._skip_idle:
            # In whole weeks, every stretch has the same closed and busy weekdays.
            self._width += -self._width % 7
        self.stretch_of_position: Longs = (self._timeline.ticks - 1) // self._width

    @cached_property
    def stretches(self) -> Stretches:
        span, width = self._timeline.span, self._width
        bounds = [(self._tick(first), self._tick(min(first + width - 1, span))) for first in range(1, span + 1, width)]
        return Stretches(self._unit, width, span, bounds, self._skip_idle and self._unit != "tid")

    def counts(self, positions: Ragged) -> Longs:
        """A table of how many of each row's positions fall in each stretch."""
        count = len(self.stretches.bounds)
        cells = self.stretch_of_position[positions.values] + positions.row_numbers() * count
        return np.bincount(cells, minlength=len(positions) * count).reshape(-1, count)

    def whole_ticks(self, first: Longs, last: Longs) -> tuple[Longs, Longs]:
        """The position at which the tick of each `first` starts, and the one after the tick of each `last`."""
        ticks = self._timeline.ticks
        return np.searchsorted(ticks, ticks[first]), np.searchsorted(ticks, ticks[last], "right")

    def tick_at(self, position: int) -> Tick:
        if self._times is None:
            return self._snapshot.window.first_tid + position
        return self._shown(tick_of(int(self._times[position]), self._unit))

    def _shown(self, tick: int) -> Tick:
        return tick if self._unit == "step" else as_datetime(start_of(tick, self._unit))

    def _tick(self, number: int) -> Tick:
        """The window's tick with this number, from 1."""
        window, ticks = self._snapshot.window, self._timeline.ticks
        if self._times is None:
            return window.first_tid + number - 1
        nearest = min(int(np.searchsorted(ticks, number)), len(ticks) - 1)
        time, offset = int(self._times[nearest]), number - int(ticks[nearest])
        if offset and self._skip_idle:
            # Only a window's own bounds can be busy ticks without a transaction inside it.
            time, offset = (window.start if offset < 0 else window.end) or 0, 0
        return self._shown(tick_of(time, self._unit) + offset)

    def _showing_unit(self) -> str:
        times, snapshot = self._times, self._snapshot
        if times is None or snapshot.time_kind != "timestamp":
            return natural_unit(snapshot.time_kind)
        for unit in ("day", "hour", "minute"):
            span = snapshot.window.timeline(times, unit, False).span
            if span >= _FEWEST_TICKS or not (times % UNIT_LENGTHS[unit]).any():
                return unit
        return "second"
