"""Lability: how far a pattern ever falls behind its period."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from qpfdb.core.columns import Column
from qpfdb.core.criteria import ResolvedCriteria
from qpfdb.core.options import Option
from qpfdb.core.ragged import Mask
from qpfdb.core.thresholds import parse_whole
from qpfdb.kernels.jit import Longs, OutLongs, Rows, as_rows, kernel, unsigned
from qpfdb.measures.occurrences import Occurrences
from qpfdb.measures.protocol import Measure, Values


class Lability(Measure):
    """The most delay that a pattern builds up, for stable periodic patterns.

    Each period adds what it takes beyond `max_period`, and a shorter one pays some back. Removing an occurrence
    joins two periods and loses one allowance, so a superset is never more stable.
    """

    columns = (Column("lability", int, "the most ticks by which it falls behind the period"),)
    options = (Option("max_lability", "the most ticks of delay that may build up", parse_whole, metavar="L"),)
    needs = ("period",)
    depends_on_items = False

    max_lability: int | None

    def compute(self, found: Occurrences) -> Values:
        highest = np.empty(len(found), np.int64)
        _highest_delays(as_rows(found.positions), found.ticks, found.max_period, found.span, highest)
        return {"lability": highest}

    def screen(self, found: Occurrences) -> Mask:
        return found.patterns["periodicity"] <= found.max_period + (self.max_lability or 0)

    def bound(self, found: Occurrences, values: Values) -> Mask:
        return self.passes(found, values)

    def defaults(self) -> dict[str, Any]:
        return {"min_ratio": 0} if self.has_threshold else {}

    def tighten(self, criteria: ResolvedCriteria, span: int) -> ResolvedCriteria:
        if self.max_lability is None or criteria.max_period is None:
            return criteria
        # The periods add up to the span, and together may overrun by at most the lability.
        fewest_periods = -((self.max_lability - span) // criteria.max_period)
        return replace(criteria, min_count=max(criteria.min_count, fewest_periods - 1))


@kernel
def _highest_delays(positions: Rows, ticks: Longs, max_period: int, span: int, out: OutLongs) -> None:
    for row in range(len(out)):
        previous = delay = highest = 0
        for position in positions.values[positions.offsets[row] : positions.offsets[row + 1]]:
            tick = ticks[unsigned(position)]
            delay = max(0, delay + (tick - previous - max_period if tick > previous else 0))
            previous, highest = tick, max(highest, delay)
        out[row] = max(highest, delay + span - previous - max_period)
