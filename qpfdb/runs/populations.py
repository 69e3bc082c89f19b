"""A window of a ledger as the population that measures read."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from qpfdb.core.ticks import is_elapsed, natural_unit, ticks_of
from qpfdb.core.windows import Window
from qpfdb.counting.population import Calendar, Lines, Population, Weighting
from qpfdb.counting.source import Source
from qpfdb.runs.ledger import Ledger


def population_of(
    ledger: Ledger,
    window: Window,
    unit: str | None,
    period: int | None,
    read_source: Callable[[], Source],
    weighting: Callable[[Window], Weighting],
) -> Population:
    """`unit` is the tick of the period, if there is one."""

    def calendar() -> Calendar:
        own = unit or natural_unit(ledger.time_kind)
        if own == "tid" or (clock := ledger.clock(window, own)) is None:
            return Calendar(own, np.arange(len(window)) + window.first_tid)
        times = ledger.times(window) if ledger.first_offset is not None and is_elapsed(own) else None
        return Calendar(own, ticks_of(clock, own), None if times is None else clock - times)

    def lines() -> Lines:
        found = ledger.line_values(window)
        assert found is not None, 'a measure that reads lines must say `needs = ("prices",)`'
        return Lines(*found)

    return Population(
        ledger.names, len(window), period, read_source, calendar, lines, read_weighting=lambda: weighting(window)
    )
