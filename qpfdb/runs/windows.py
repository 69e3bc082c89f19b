"""What decides a run's windows. A batch run has one; `streams.windows` has the models that move."""

from __future__ import annotations

from abc import ABC, abstractmethod
from bisect import bisect_left, bisect_right
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

from qpfdb.core.criteria import Criteria
from qpfdb.core.errors import InputError
from qpfdb.core.ragged import Longs
from qpfdb.core.records import Snapshot
from qpfdb.core.selection import Selection
from qpfdb.core.ticks import is_calendar, tick_of
from qpfdb.core.windows import Bound, Window, parse_bound
from qpfdb.runs.ledger import Ledger, chunks_of

SomeLedger = TypeVar("SomeLedger", bound=Ledger)


class WindowModel(ABC, Generic[SomeLedger]):
    @abstractmethod
    def next_selection(self, ledger: SomeLedger, criteria: Criteria, previous: Snapshot | None) -> Selection | None:
        """The transactions of the snapshot after `previous`, or None if there is none yet."""


@dataclass(frozen=True)
class Range(WindowModel[Ledger]):
    """The one window of a batch run: `--from` to `--to`, inclusive and clipped to the data."""

    start: Bound | None = None
    end: Bound | None = None

    def next_selection(self, ledger: Ledger, criteria: Criteria, previous: Snapshot | None) -> Selection | None:
        return None if previous else self.selection(ledger, criteria)

    def selection(self, ledger: Ledger, criteria: Criteria) -> Selection:
        window = Window(1, ledger.last_tid)
        if len(window) and (self.start is not None or self.end is not None):
            window = with_idle_bounds(ledger, self._clipped(ledger, window), criteria.tick_unit(ledger.time_kind))
        return criteria.selection(window)

    def _clipped(self, ledger: Ledger, window: Window) -> Window:
        clock = Clock(ledger, "day")
        if self.start is not None:
            is_time, value = parse_bound(self.start, "--from", ledger.time_kind)
            if is_time:
                value = min(max(value, clock[0]), clock[-1] + 1)
                window = replace(window, first_tid=bisect_left(clock, value) + 1, start=value)
            else:
                window = replace(window, first_tid=value)
        if self.end is not None:
            is_time, value = parse_bound(self.end, "--to", ledger.time_kind)
            if is_time:
                value = max(min(value, clock[-1]), clock[0] - 1)
                window = replace(window, last_tid=bisect_right(clock, value), end=value)
            else:
                window = replace(window, last_tid=min(value, ledger.last_tid))
        if window.last_tid < window.first_tid:
            raise InputError(
                "No transaction lies between --from and --to. Widen them; `qpfdb info` shows what a dataset spans."
            )
        return window


class Clock:
    """Each transaction's time on a unit's clock, by position. It reads a chunk at a time, for `bisect`."""

    def __init__(self, ledger: Ledger, unit: str) -> None:
        self._ledger, self._unit, self._chunks = ledger, unit, chunks_of(Window(1, ledger.last_tid))
        self._held: tuple[Window, Longs | None] | None = None

    def __len__(self) -> int:
        return self._ledger.last_tid

    def __getitem__(self, position: int) -> int:
        position %= len(self)
        chunk = self._chunks[position // len(self._chunks[0])]
        if self._held is None or self._held[0] != chunk:
            self._held = chunk, self._ledger.clock(chunk, self._unit)
        assert self._held[1] is not None
        return int(self._held[1][position + 1 - chunk.first_tid])


def with_idle_bounds(ledger: Ledger, window: Window, unit: str | None) -> Window:
    """The window, saying whether a transaction just outside it shares the tick of each of its bounds."""
    if unit is None or not is_calendar(unit):
        return window

    def idle(bound: int | None, inside: int, outside: int) -> bool:
        if bound is None or not 1 <= outside <= ledger.last_tid:
            return True
        clock = ledger.clock(Window(outside, outside), unit)
        return clock is None or tick_of(int(clock[0]), unit) != tick_of(bound + ledger.clock_shift(inside, unit), unit)

    return replace(
        window,
        idle_start=idle(window.start, window.first_tid, window.first_tid - 1),
        idle_end=idle(window.end, window.last_tid, window.last_tid + 1),
    )
