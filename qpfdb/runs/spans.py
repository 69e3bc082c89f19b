"""The span of time that a batch run covers, which it keeps through corrections."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from dataclasses import asdict, dataclass
from typing import Any

from qpfdb.core.records import Snapshot
from qpfdb.core.ticks import UNIT_LENGTHS
from qpfdb.core.windows import Window
from qpfdb.runs.ledger import Ledger
from qpfdb.runs.windows import Clock, with_idle_bounds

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
        if ledger.time_kind == "none" or not ledger.last_tid or self.first is None or self.last is None:
            return Window(1, 0)
        days, elapsed = Clock(ledger, "day"), Clock(ledger, "second")

        def instant(moment: int, offset: int | None) -> int:
            """On the clock of elapsed time, which keeps the first transaction's offset."""
            own = ledger.first_offset
            return moment if own is None or offset is None else moment + (own - offset) * _SECOND

        start = None if self.start is None else min(max(self.start, days[0]), days[-1] + 1)
        end = None if self.end is None else max(min(self.end, days[-1]), days[0] - 1)
        low = (
            bisect_left(elapsed, instant(self.first, self.first_offset)) if start is None else bisect_left(days, start)
        )
        high = bisect_right(elapsed, instant(self.last, self.last_offset)) if end is None else bisect_right(days, end)
        if high <= low:
            return Window(1, 0)
        return with_idle_bounds(ledger, Window(low + 1, high, start, end), unit)
