"""A stream's dataset: its recent transactions in memory, and the rest in the store."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from qpfdb.core.ragged import Ints, Longs, Mask, Ragged
from qpfdb.core.records import DatasetRecord
from qpfdb.core.transactions import Transactions
from qpfdb.core.windows import Window
from qpfdb.counting.source import TidlistReader
from qpfdb.runs.ledger import Ledger, MemoryLedger
from qpfdb.runs.stored import StoredLedger
from qpfdb.store import datasets
from qpfdb.store.session import Session

_READ_AHEAD = 100_000


class RecentLedger(Ledger):
    """Answers from memory for the tids that it holds, which start at `first_tid`. `bind` it to each session."""

    def __init__(self, first_tid: int, threads: int) -> None:
        self._threads = threads
        self.names = datasets.NO_NAMES
        self._hold(Transactions(self.names, Ragged.of([])), first_tid)

    def _hold(self, transactions: Transactions, first_tid: int) -> None:
        self._memory = MemoryLedger(replace(transactions, names=self.names), self._threads, first_tid, repeats=False)

    def bind(self, session: Session, dataset: DatasetRecord) -> None:
        self._stored = StoredLedger(session, dataset, self.names)
        self.time_kind, self.last_tid = dataset.time_kind, dataset.transactions
        if self.names is not self._stored.names:
            self.names = self._stored.names
            self._hold(self._memory.transactions, self._memory.first_tid)

    @property
    def held(self) -> Window:
        return Window(self._memory.first_tid, self._memory.last_tid)

    def read_more(self) -> bool:
        """Hold more of the stored transactions, if there are any."""
        held = self.held
        more = Window(held.last_tid + 1, min(held.last_tid + max(_READ_AHEAD, len(held) // 2), self.last_tid))
        if len(more) <= 0:
            return False
        old = self._memory.transactions
        new = datasets.read_transactions(self._stored.session, self._stored.dataset, more, self.names)
        times = new.times if old.times is None or new.times is None else np.concatenate([old.times, new.times])
        self._hold(replace(new, baskets=Ragged.concat([old.baskets, new.baskets]), times=times), held.first_tid)
        return True

    def forget_before(self, tid: int) -> None:
        """Let go of older transactions, once they are worth the copying."""
        held = self.held
        if tid - held.first_tid > len(held) // 4:
            self._hold(self._memory.transactions.slice(tid - held.first_tid, len(held)), tid)

    def _holder(self, window: Window) -> Ledger:
        held = self.held
        return self._memory if held.first_tid <= window.first_tid and window.last_tid <= held.last_tid else self._stored

    def times(self, window: Window) -> Longs | None:
        return self._holder(window).times(window)

    def nulls(self, window: Window) -> Mask:
        return self._holder(window).nulls(window)

    def tidlists(self, window: Window) -> TidlistReader:
        return self._holder(window).tidlists(window)

    @property
    def attribute_names(self) -> Sequence[str]:
        return self._stored.attribute_names

    def attribute_text(self, window: Window, name: str) -> pa.Array:
        return self._stored.attribute_text(window, name)

    def column(self, window: Window, name: str) -> pa.Array:
        return self._stored.column(window, name)

    def descriptions(self, kind: str) -> pa.Array:
        return self._stored.descriptions(kind)

    def line_values(self, window: Window) -> tuple[Ragged, Longs] | None:
        return self._stored.line_values(window)

    def utc_offsets(self, window: Window) -> Ints | None:
        return self._stored.utc_offsets(window)

    def moments(self, tids: Longs) -> Longs | None:
        """The times of some transactions, none of them later than those held."""
        if self.time_kind == "none":
            return None
        moments, older = np.empty(len(tids), np.int64), tids < self._memory.first_tid
        if (times := self._memory.transactions.times) is not None:
            moments[~older] = times[tids[~older] - self._memory.first_tid]
        if older.any() and (stored := self._stored.moments(tids[older])) is not None:
            moments[older] = stored
        return moments
