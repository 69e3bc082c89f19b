"""The span of time that a batch run covers, which it keeps through corrections."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from qpfdb.core.records import Snapshot
from qpfdb.core.ticks import UNIT_LENGTHS
from qpfdb.core.windows import Window
from qpfdb.runs.ledger import Ledger
from qpfdb.runs.windows import with_idle_bounds

_SECOND = UNIT_LENGTHS["second"]


@dataclass(frozen=True)
class Span:
    """`start` and `end` are the window's own bounds. Where it has none, its first and last transactions bound it."""

    start: int | None
    end: int | None
    first: int | None
    last: int | None
    first_offset: int | None = None
    last_offset: int | None = None

    @classmethod
    def of(cls, snapshot: Snapshot, ledger: Ledger | None = None) -> Span:
        """`ledger` gives the offsets, and must be the one that the snapshot was taken from."""
        window = snapshot.window
        offsets = [ledger.utc_offsets(Window(tid, tid)) for tid in (window.first_tid, window.last_tid) if ledger]
        ends = [int(each[0]) for each in offsets if each is not None]
        return cls(window.start, window.end, snapshot.first_moment, snapshot.last_moment, *ends)

    @property
    def written(self) -> dict[str, Any]:
        return {"span": asdict(self)}

    def window(self, ledger: Ledger, unit: str | None) -> Window:
        """The transactions that lie in the span now. There may be none."""
        whole = Window(1, ledger.last_tid)
        times, clock, offsets = ledger.times(whole), ledger.clock(whole, "day"), ledger.utc_offsets(whole)
        if times is None or clock is None or not len(whole) or self.first is None or self.last is None:
            return Window(1, 0)
        instants = times if offsets is None else times - offsets.astype(np.int64) * _SECOND

        def instant(moment: int, offset: int | None) -> int:
            return moment if offsets is None else moment - (int(offsets[0]) if offset is None else offset) * _SECOND

        start = None if self.start is None else min(max(self.start, int(clock[0])), int(clock[-1]) + 1)
        end = None if self.end is None else max(min(self.end, int(clock[-1])), int(clock[0]) - 1)
        low = (
            instants.searchsorted(instant(self.first, self.first_offset))
            if start is None
            else clock.searchsorted(start)
        )
        high = (
            instants.searchsorted(instant(self.last, self.last_offset), "right")
            if end is None
            else clock.searchsorted(end, "right")
        )
        if high <= low:
            return Window(1, 0)
        return with_idle_bounds(ledger, Window(int(low) + 1, int(high), start, end), unit)
