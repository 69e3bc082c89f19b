"""Ticks: the units in which periods are measured."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from fractions import Fraction
from typing import Any

import numpy as np

from qpfdb.core.errors import InputError
from qpfdb.core.ragged import Ints, Longs
from qpfdb.core.thresholds import Number, exact_share
from qpfdb.core.transactions import TimeKind

EPOCH = datetime(1970, 1, 1)
MICROSECOND = timedelta(microseconds=1)
_SECOND = 1_000_000
DAY = 86_400 * _SECOND
# Months have no fixed length.
UNIT_LENGTHS = {
    "second": _SECOND,
    "minute": 60 * _SECOND,
    "hour": 3600 * _SECOND,
    "day": DAY,
    "week": 7 * DAY,
}
_SUFFIXES = {"tx": "tid", "s": "second", "min": "minute", "h": "hour", "d": "day", "w": "week", "mo": "month"}
_AMOUNT = re.compile(rf"(\d{{1,15}}) ?({'|'.join(_SUFFIXES)})?", re.ASCII)
# 1970 began on a Thursday, and ISO weeks begin on Monday.
_WEEK_SHIFT = 3 * DAY


def parse_amount(text: str) -> tuple[int, str | None] | None:
    """`28d` as (28, "day") and `5` as (5, None); None for anything else, zero included."""
    match = _AMOUNT.fullmatch(text)
    return (int(match[1]), _SUFFIXES.get(match[2])) if match and int(match[1]) else None


def is_calendar(unit: str | None) -> bool:
    return unit == "month" or unit in UNIT_LENGTHS


def is_elapsed(unit: str) -> bool:
    """Whether the unit counts elapsed time where clocks change. Days and longer go by the wall clock."""
    return UNIT_LENGTHS.get(unit, DAY) < DAY


def ticks_of(times: Longs, unit: str) -> Longs:
    """The tick that each time falls in."""
    if unit == "month":
        return times.view("datetime64[us]").astype("datetime64[M]").view(np.int64)
    if unit == "step":
        return times
    return (times + _WEEK_SHIFT if unit == "week" else times) // UNIT_LENGTHS[unit]


def tick_of(time: int, unit: str) -> int:
    return int(ticks_of(np.array([time], np.int64), unit)[0])


def starts_of(ticks: Any, unit: str) -> Any:
    """The time at which each calendar tick begins."""
    if unit == "month":
        return np.asarray(ticks, "datetime64[M]").astype("datetime64[us]").view(np.int64)
    return ticks * UNIT_LENGTHS[unit] - (_WEEK_SHIFT if unit == "week" else 0)


def start_of(tick: int, unit: str) -> int:
    return int(starts_of(tick, unit))


def as_datetime(time: int) -> datetime:
    return EPOCH + time * MICROSECOND


def natural_unit(time_kind: TimeKind) -> str:
    """The unit in which to show a dataset's history when no period names one."""
    return {"none": "tid", "integer": "step", "timestamp": "day"}[time_kind]


def unit_noun(unit: str, amount: int = 2) -> str:
    noun = {"tid": "transaction", "step": "time step", "week": "ISO week"}.get(unit, unit)
    return noun if amount == 1 else f"{noun}s"


def period_meaning(ticks: int, unit: str, skip_idle: bool) -> str:
    noun = unit_noun(unit) if unit in ("tid", "step", "week") else f"calendar {unit}s"
    meaning = f"in consecutive {noun}" if ticks == 1 else f"at most {ticks:,} {noun} apart"
    return f"{meaning}, not counting idle ones" if skip_idle and unit != "tid" else meaning


@dataclass(frozen=True)
class MaxPeriod:
    """A number of ticks, or a share of those that the window spans."""

    text: str = field(compare=False)
    value: Fraction
    is_share: bool
    written_unit: str | None

    @classmethod
    def parse(cls, value: Number) -> MaxPeriod:
        text = str(value).strip()
        if amount := parse_amount(text):
            return cls(text, Fraction(amount[0]), False, amount[1])
        share = exact_share(text) if text.endswith("%") else None
        if not share or share > 1:
            raise ValueError(
                "Give a whole number from 1 (5 or 5tx), a percentage up to 100 (0.5%) or, for dated data, "
                "a duration (30s, 15min, 6h, 2d, 1w, 1mo)."
            )
        return cls(text, share, True, None)

    def unit(self, time_kind: TimeKind) -> str:
        """The tick that this period means on a dataset with that kind of time."""
        if is_calendar(self.written_unit) and time_kind != "timestamp":
            fix = (
                "If its integer times count from 1970, load it with --date-format unix or unix-ms"
                if time_kind == "integer"
                else "Name its column of dates with --time"
            )
            raise InputError(
                f"--max-period {self.text} needs dates, and this dataset has none. "
                f"{fix}, or give a plain number such as 5."
            )
        if self.written_unit is None and time_kind == "timestamp":
            number = 2 if self.is_share else self.text
            raise InputError(
                f"--max-period {self.text} is ambiguous on dated data. Name the unit: {number}d for days "
                f"(or s, min, h, w, mo), or {number}tx for transactions."
            )
        return self.written_unit or natural_unit(time_kind)

    def ticks(self, span: int) -> int:
        ticks = math.floor(self.value * span) if self.is_share else int(self.value)
        if not ticks:
            raise InputError(
                f"--max-period {self.text} of the window's {span:,} ticks rounds down to 0. "
                "Give a larger percentage, or a number of ticks."
            )
        return ticks


@dataclass(frozen=True, eq=False)
class Timeline:
    """The tick of each transaction of a window, numbered so that the window spans 1 to `span`."""

    ticks: Longs
    span: int

    @classmethod
    def of_positions(cls, count: int) -> Timeline:
        return cls(np.arange(1, count + 1), count)

    def histogram(self, positions: Ints, cells: int) -> list[int]:
        """How many of these transactions fall in each of at most `cells` equal stretches, the last maybe shorter."""
        width = max(1, -(-self.span // cells))
        return np.bincount((self.ticks[positions] - 1) // width, minlength=-(-self.span // width)).tolist()

    def fewest_ticks(self, transactions: int) -> int:
        """The fewest distinct ticks that can hold this many transactions."""
        starts = np.flatnonzero(self.ticks[1:] != self.ticks[:-1]) + 1
        if len(starts) + 1 >= len(self.ticks):
            return transactions
        sizes = np.diff(starts, prepend=0, append=len(self.ticks))
        return int(np.searchsorted(np.cumsum(np.sort(sizes)[::-1]), transactions)) + 1
