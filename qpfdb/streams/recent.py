"""A stream's dataset: its recent transactions in memory, and the rest in the store."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from qpfdb.core.ragged import Ints, Longs, Mask, Ragged
from qpfdb.core.records import DatasetRecord
from qpfdb.core.windows import Window
from qpfdb.counting.source import TidlistReader, tidlists_in
from qpfdb.partitions import budget
from qpfdb.runs.categories import at_level
from qpfdb.runs.ledger import LedgerView
from qpfdb.runs.stored import StoredLedger
from qpfdb.runs.windows import Clock
from qpfdb.store import datasets
from qpfdb.store.session import Session

_READ_AHEAD = 100_000
# Baskets alone take a fifth of what mining them does, so those of so many windows that just fit may be held.
_HELD_ROOMS = 1.5


class RecentLedger(LedgerView):
    """Answers from memory for the tids in `held`. `bind` it to each session before using it there."""

    def __init__(self, first_tid: int, level: str, threads: int) -> None:
        self.held, self.item_names = Window(first_tid, first_tid - 1), datasets.NO_NAMES
        self._level, self._threads, self._needed_from = level, threads, first_tid
        self._baskets = Ragged.of([])
        # Whatever else has been asked for about each held transaction. A column may lag behind `held`.
        self._columns: dict[object, Any] = {}

    def bind(self, session: Session, dataset: DatasetRecord) -> None:
        stored = StoredLedger(session, dataset, self.item_names)
        self._dataset, self.item_names = dataset, stored.names
        self._look_at(at_level(stored, self._level))

    def read_more(self) -> bool:
        """Hold more of the stored transactions, if there are any. Where memory is short, the oldest make way."""
        if budget.bytes_to_mine(len(self.held), len(self._baskets.values)) > _HELD_ROOMS * budget.room():
            self._drop_before(self.held.last_tid - len(self.held) // 2)
        held = self.held
        more = Window(held.last_tid + 1, min(held.last_tid + max(_READ_AHEAD, len(held) // 2), self.last_tid))
        if len(more) <= 0:
            return False
        self._baskets = Ragged.concat([self._baskets, self.base.baskets(more)])
        self.held = Window(held.first_tid, more.last_tid)
        return True

    def forget_before(self, tid: int) -> None:
        """Let go of older transactions, once they are worth the copying."""
        self._needed_from = tid
        if tid - self.held.first_tid > len(self.held) // 4:
            self._drop_before(tid)

    def _drop_before(self, tid: int) -> None:
        dropped = tid - self.held.first_tid
        self._baskets = self._baskets.slice(dropped, len(self.held))
        self._columns = {key: column[dropped:] for key, column in self._columns.items()}
        self.held = Window(tid, self.held.last_tid)

    def first_tid_at(self, time: int, unit: str) -> int:
        """Among the transactions that are held or had to make way, the first at this time or later."""
        clock = self.clock(self.held, unit)
        assert clock is not None
        if self._needed_from >= self.held.first_tid or (clock[:1] < time).any():
            return int(np.searchsorted(clock, time)) + self.held.first_tid
        return bisect_left(Clock(self.base, unit), time, self._needed_from - 1, self.held.first_tid - 1) + 1

    def holds(self, window: Window) -> bool:
        return self.held.first_tid <= window.first_tid and window.last_tid <= self.held.last_tid

    def _recall(self, key: object, read: Callable[[Window], Any], window: Window) -> Any:
        """A column's values in the window: from memory if the window is held."""
        if not self.holds(window):
            return read(window)
        column, first = self._columns.get(key), self.held.first_tid
        if column is None or first + len(column) <= window.last_tid:
            more = read(Window(first + (0 if column is None else len(column)), self.held.last_tid))
            join = np.concatenate if isinstance(more, np.ndarray) else pa.concat_arrays
            column = self._columns[key] = more if column is None else join([column, more])
        return column[window.first_tid - first : window.last_tid - first + 1]

    def baskets(self, window: Window) -> Ragged:
        if not self.holds(window):
            return self.base.baskets(window)
        return self._baskets.slice(window.first_tid - self.held.first_tid, window.last_tid - self.held.first_tid + 1)

    def lengths(self, window: Window) -> Longs:
        return self.baskets(window).lengths if self.holds(window) else self.base.lengths(window)

    def entries(self, window: Window) -> int:
        return len(self.baskets(window).values) if self.holds(window) else self.base.entries(window)

    def tidlists(self, window: Window) -> TidlistReader:
        if not self.holds(window):
            return self.base.tidlists(window)
        return tidlists_in(self.baskets(window), len(self.names), self._threads)

    def times(self, window: Window) -> Longs | None:
        return None if self.time_kind == "none" else self._recall("times", self.base.times, window)

    def utc_offsets(self, window: Window) -> Ints | None:
        return None if self.first_offset is None else self._recall("offsets", self.base.utc_offsets, window)

    def passing(self, window: Window, where: str) -> Mask:
        return self._recall(("where", where), partial(self.base.passing, where=where), window)

    def attribute_text(self, window: Window, name: str) -> pa.Array:
        return self._recall(("attribute", name), partial(self.base.attribute_text, name=name), window)

    def moments(self, tids: Longs) -> Longs | None:
        """The times of some transactions, none of them later than those held."""
        if (times := self.times(self.held)) is None:
            return None
        moments, older = np.empty(len(tids), np.int64), tids < self.held.first_tid
        moments[~older] = times[tids[~older] - self.held.first_tid]
        if older.any() and (stored := self.base.moments(tids[older])) is not None:
            moments[older] = stored
        return moments

    def complete_until(self, unit: str) -> int | None:
        """The time on this unit's clock before which `--through` has declared the data complete."""
        through = self._dataset.complete_through
        return None if through is None else through + 1 + self.clock_shift(self.last_tid, unit)

    def clock_ends(self, unit: str) -> tuple[int, int] | None:
        """The dataset's first and last time on this unit's clock, or None if it has no times."""
        first, last = self._dataset.first_moment, self._dataset.last_moment
        if first is None or last is None:
            return None
        clock = None if self.first_offset is None else self.clock(Window(self.last_tid, self.last_tid), unit)
        return first, last if clock is None else int(clock[0])
