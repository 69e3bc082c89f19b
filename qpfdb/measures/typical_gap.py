"""The typical gap between a pattern's occurrences, and when the next one is due."""

from __future__ import annotations

from datetime import datetime

import numpy as np

from qpfdb.core.columns import MISSING, Column
from qpfdb.core.ticks import is_calendar, starts_of
from qpfdb.kernels.jit import Longs, OutLongs, Rows, as_rows, kernel, unsigned
from qpfdb.measures.occurrences import Occurrences
from qpfdb.measures.protocol import Measure, Values


class TypicalGap(Measure):
    """The median gap between a pattern's occurrences, and when the next is due.

    Idle ticks count, because the answer is a point in the calendar. A pattern on a single tick has no value.
    """

    columns = (
        Column("typical_gap", int, "the lower median of the gaps between its occurrences, in ticks"),
        Column("next_due", datetime, "the start of the tick that long after its last occurrence, if ticks are dates"),
        Column("next_due_step", int, "that tick, if ticks are integer times or tids"),
    )
    depends_on_items = False

    def compute(self, found: Occurrences) -> Values:
        positions, calendar, gaps = found.positions, found.calendar, np.empty(len(found), np.int64)
        _median_gaps(as_rows(positions), calendar.ticks, np.empty(found.support.max(), np.int64), gaps)
        last, dated = positions.values[positions.offsets[1:] - 1], is_calendar(calendar.unit)
        due = calendar.ticks[last] + gaps
        if dated:
            due = starts_of(due, calendar.unit) - (0 if calendar.shifts is None else calendar.shifts[last])
        return {
            "typical_gap": np.where(gaps > 0, gaps, MISSING),
            "next_due": np.where((gaps > 0) & dated, due, MISSING),
            "next_due_step": np.where((gaps > 0) & (not dated), due, MISSING),
        }


@kernel
def _median_gaps(positions: Rows, ticks: Longs, gaps: OutLongs, out: OutLongs) -> None:
    """Each row's lower median gap, or 0 if it has none. `gaps` is scratch, as long as the longest row."""
    for row in range(len(out)):
        own = positions.values[positions.offsets[row] : positions.offsets[row + 1]]
        count = low = high = 0
        for at in range(1, len(own)):
            gaps[count] = gap = ticks[unsigned(own[at])] - ticks[unsigned(own[at - 1])]
            count, high = count + (gap > 0), max(high, gap)
        # Bisect for the lowest value that half of the gaps are within.
        while low < high:
            middle, within = low + (high - low) // 2, 0
            for at in range(count):
                within += gaps[unsigned(at)] <= middle
            low, high = (low, middle) if 2 * within >= count else (middle + 1, high)
        out[row] = low
