"""Where the dates go under a timeline, and how tall its bars are."""

from __future__ import annotations

import math
from collections.abc import Sequence
from datetime import datetime
from itertools import pairwise

from qpfdb.charts.content import Tick
from qpfdb.charts.wording import MONTHS

# A place along the bars, where bar `i` runs from `i` to `i + 1`, and its label.
Mark = tuple[float, str]

_MOST_MONTHS, _OTHER_MARKS = 13, 4
_FEWEST_DAYS_FOR_MONTHS = 75
# A spike is over this many times the third highest bar. Timelines with fewer bars than the second number have none.
_SPIKE, _FEWEST_BARS = 2, 6


def marks(starts: Sequence[Tick], unit: str) -> list[Mark]:
    """Labels for bars that start at these ticks: the months if there are several, and otherwise a few of the ticks."""
    dates = [start for start in starts if isinstance(start, datetime)]
    if dates and (dates[-1] - dates[0]).days >= _FEWEST_DAYS_FOR_MONTHS:
        return _month_marks(dates)
    places = range(0, len(starts), math.ceil(len(starts) / _OTHER_MARKS) or 1)
    # These labels are long, and need room after them.
    return [(place, _short_text(starts[place], unit)) for place in places if place <= 0.85 * len(starts)]


def _short_text(tick: Tick, unit: str) -> str:
    if not isinstance(tick, datetime):
        return f"{tick:,}"
    day = f"{tick.day} {MONTHS[tick.month - 1]}"
    if unit == "second":
        return f"{tick:%H:%M:%S}"
    return f"{day} {tick:%H:%M}" if unit in ("hour", "minute") else day


def _month_marks(starts: list[datetime]) -> list[Mark]:
    first, last = (12 * date.year + date.month - 1 for date in (starts[0], starts[-1]))
    needed = (last - first + 1) / _MOST_MONTHS
    step = next((step for step in (1, 2, 3, 6) if step >= needed), 12 * math.ceil(needed / 12))
    found = []
    for month in range(first + -first % step, last + 1, step):
        begins = datetime(month // 12, month % 12 + 1, 1)
        label = MONTHS[month % 12] if month % 12 or step == 1 else str(begins.year)
        for place, (start, following) in enumerate(pairwise(starts)):
            if start <= begins < following:
                found.append((round(place + (begins - start) / (following - start), 2), label))
    return found


def scale_top(values: Sequence[float | None]) -> float:
    """The value that fills a timeline's height. One or two spikes pass it, so that they do not flatten the rest."""
    highest = sorted(filter(None, values), reverse=True)
    return min(highest[0], _SPIKE * highest[2]) if len(highest) >= _FEWEST_BARS else max(highest, default=1)
