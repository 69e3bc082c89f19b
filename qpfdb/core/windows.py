"""Windows: the stretch of a dataset that one snapshot covers."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import date, datetime

import numpy as np

from qpfdb.core.errors import InputError, LimitError
from qpfdb.core.limits import MAX_EMPTY_PANES
from qpfdb.core.ragged import Longs
from qpfdb.core.ticks import (
    DAY,
    EPOCH,
    MICROSECOND,
    UNIT_LENGTHS,
    Timeline,
    as_datetime,
    is_calendar,
    parse_amount,
    start_of,
    tick_of,
    ticks_of,
)
from qpfdb.core.transactions import TimeKind

Bound = int | str | date | datetime
# Just past the year 9999, the last that a date can name.
_END_OF_TIME = (datetime.max - EPOCH) // MICROSECOND + 1
# A gap is a leap if it spans over so many panes and is longer than the history, taken to lie between these lengths.
_LEAP_PANES, _SHORTEST_LEAP, _CERTAIN_LEAP = 100, 31 * DAY, 300 * DAY


@dataclass(frozen=True)
class Window:
    """Tids `first_tid` to `last_tid`; none if the last is below the first.

    `start` and `end` are inclusive times, set where time and not a transaction bounds the window.
    `idle_start` and `idle_end` say that the dataset has no transaction on that time's tick, inside the
    window or out, which matters only when idle ticks are skipped.
    """

    first_tid: int
    last_tid: int
    start: int | None = None
    end: int | None = None
    idle_start: bool = True
    idle_end: bool = True

    def __len__(self) -> int:
        return self.last_tid - self.first_tid + 1

    def chunks(self, length: int) -> list[Window]:
        """Its tids in windows of at most this length."""
        firsts = range(self.first_tid, self.last_tid + 1, length)
        return [Window(first, min(first + length - 1, self.last_tid)) for first in firsts]

    def timeline(self, times: Longs | None, unit: str, skip_idle: bool) -> Timeline:
        """The ticks of this window, whose transactions have these times."""
        if unit == "tid" or times is None or not len(self):
            return Timeline.of_positions(len(self))
        ticks = ticks_of(times, unit)
        first = int(ticks[0]) if self.start is None else tick_of(self.start, unit)
        last = int(ticks[-1]) if self.end is None else tick_of(self.end, unit)
        if not skip_idle:
            return Timeline(ticks - (first - 1), last - first + 1)
        steps = np.ones(len(ticks), np.int64)
        steps[1:] = ticks[1:] != ticks[:-1]
        steps[0] += first < ticks[0] and not self.idle_start
        busy = np.cumsum(steps)
        return Timeline(busy, int(busy[-1]) + int(last > ticks[-1] and not self.idle_end))


def parse_bound(value: Bound, option: str, time_kind: TimeKind) -> tuple[bool, int]:
    """`--from`, `--to` or `--through` as (whether it is a time and not a tid, its value)."""
    text = str(value).strip()
    amount = parse_amount(text)
    if amount and (amount[1] == "tid" or (amount[1] is None and time_kind == "none")):
        return False, amount[0]
    try:
        if time_kind == "integer":
            return True, int(text)
        if time_kind == "timestamp" and text[4:5] == "-":
            time = (datetime.fromisoformat(text).replace(tzinfo=None) - EPOCH) // MICROSECOND
            whole_day = option != "--from" and len(text) == len("2026-01-31")
            return True, time + DAY - 1 if whole_day else time
    except ValueError:
        pass
    choices = {
        "none": "This dataset has no times, so give a tid from 1 (500)",
        "integer": "Give an integer time (500) or a tid (500tx)",
        "timestamp": "Give a date (2026-01-31), a time (2026-01-31T09:30) or a tid (500tx)",
    }
    raise InputError(f"{option} {text!r} is not possible. {choices[time_kind]}.")


@dataclass(frozen=True)
class WindowSizes:
    """A stream's first window and its panes. Sizes are in `unit`: "tid" for counts, or a calendar unit."""

    size: int
    pane: int
    unit: str
    pane_unit: str

    @classmethod
    def parse(cls, window_size: int | str, pane_size: int | str) -> WindowSizes:
        size, size_unit = _parse_size(window_size, "--window-size")
        pane, pane_unit = _parse_size(pane_size, "--pane-size")
        unit = size_unit
        if size_unit in UNIT_LENGTHS and pane_unit in UNIT_LENGTHS:
            unit = min(size_unit, pane_unit, key=UNIT_LENGTHS.__getitem__)
            size *= UNIT_LENGTHS[size_unit] // UNIT_LENGTHS[unit]
            pane *= UNIT_LENGTHS[pane_unit] // UNIT_LENGTHS[unit]
        elif size_unit != pane_unit:
            raise InputError(
                f"--window-size {window_size} and --pane-size {pane_size} cannot be combined. "
                "Give both as counts, both in months, or both in fixed units (s, min, h, d, w)."
            )
        return cls(size, pane, unit, pane_unit)

    @property
    def is_timed(self) -> bool:
        return self.unit != "tid"

    def check(self, time_kind: TimeKind, tick_unit: str | None) -> None:
        """Refuse durations without dates, and windows that would cut a tick in two."""
        if not self.is_timed:
            return
        if time_kind != "timestamp":
            raise InputError(
                "Window sizes that are durations need dates, and this dataset has none. "
                "Load it with --time, or give the sizes as counts of transactions."
            )
        if tick_unit is None or not is_calendar(tick_unit):
            return
        if "month" in (tick_unit, self.unit):
            whole = self.unit == "month" and tick_unit != "week"
        else:
            tick = UNIT_LENGTHS[tick_unit]
            whole = UNIT_LENGTHS[self.pane_unit] >= tick and self.size * UNIT_LENGTHS[self.unit] % tick == 0
        if not whole:
            raise InputError(
                f"Windows must hold whole ticks, and --max-period counts {tick_unit}s. "
                f"Write --window-size and --pane-size in {tick_unit}s, or --max-period in a smaller unit."
            )

    def pane_ends(self, times: Longs) -> Longs:
        """The first and last of these times in each pane. `check_leaps` finds the same in them as in all."""
        times = np.sort(times)
        changes = np.flatnonzero(np.diff(ticks_of(times, self.unit) // self.pane))
        return times[np.unique(np.concatenate([[0], changes, changes + 1, [len(times) - 1]]))]

    def check_leaps(self, held: tuple[int, int] | None, times: Longs, accepted: bool) -> None:
        """Refuse a stray date among times that join a dataset, whose first and last time are `held`.

        It would fill the stream with empty snapshots. Only a leap that is `accepted` may do so, up to a limit.
        """
        if not self.is_timed:
            return
        first, last = held or (_END_OF_TIME, _END_OF_TIME)
        before, after = np.sort(times[times < first]), np.sort(times[times > last])
        times = np.concatenate([before, held, after]) if held else before
        gaps, panes = np.diff(times), np.diff(ticks_of(times, self.unit)) // self.pane
        if held:
            gaps[len(before)] = panes[len(before)] = 0
        if not len(gaps):
            return
        at = int(gaps.argmax())
        history = int(times[-1] - times[0] - gaps[at])
        is_leap = panes[at] > _LEAP_PANES and gaps[at] > min(max(history, _SHORTEST_LEAP), _CERTAIN_LEAP)
        if panes[at] > MAX_EMPTY_PANES or (is_leap and not accepted):
            fix = "use a larger --pane-size" if panes[at] > MAX_EMPTY_PANES else "add --accept-leap if it is right"
            raise LimitError(
                f"The time leaps from {as_datetime(int(times[at]))} to {as_datetime(int(times[at + 1]))}, over "
                f"{panes[at]:,} of a stream's panes. Check for a mistyped date, or {fix}."
            )

    def times(self, first_time: int, snapshot: int, panes_dropped: int = 0) -> tuple[int, int]:
        """The first and last time inside a timed window, given the dataset's first time."""
        origin = tick_of(start_of(tick_of(first_time, self.pane_unit), self.pane_unit), self.unit)
        moved = (snapshot - 1) * self.pane
        start = origin + panes_dropped * self.pane
        stop = min(origin + moved + self.size, tick_of(_END_OF_TIME, self.unit) + 1)
        return start_of(start, self.unit), start_of(stop, self.unit) - 1

    def closed_windows(self, first_time: int, last_time: int) -> int:
        """How many timed windows the transaction at `last_time` has closed."""
        origin = tick_of(self.times(first_time, 1)[0], self.unit)
        return max(0, (tick_of(last_time, self.unit) - origin - self.size) // self.pane + 1)


def _parse_size(value: int | str, option: str) -> tuple[int, str]:
    amount = parse_amount(str(value).strip())
    if amount is None:
        raise InputError(
            f"{option} {str(value)!r} is not possible. Give a count of transactions from 1 (1000) "
            "or a duration (6h, 7d, 1w, 1mo)."
        )
    return amount[0], amount[1] or "tid"
