"""Transactions in memory as a ledger."""

from __future__ import annotations

from functools import cached_property

import pyarrow as pa

from qpfdb.core.descriptions import commonest, tally
from qpfdb.core.ragged import Ints, Longs, Ragged
from qpfdb.core.transactions import Transactions
from qpfdb.core.windows import Window
from qpfdb.counting.source import TidlistReader, tidlists_in
from qpfdb.runs.ledger import Ledger


class MemoryLedger(Ledger):
    def __init__(self, transactions: Transactions, threads: int) -> None:
        self._transactions, self._threads = transactions, threads
        self.names, self.time_kind, self.last_tid = transactions.names, transactions.time_kind, len(transactions)
        offsets = transactions.utc_offsets
        self.first_offset = int(offsets[0]) if offsets is not None and len(offsets) else None
        self.has_values, self.attribute_names = "value" in transactions.lines, tuple(transactions.attributes)

    def _part(self, window: Window) -> Transactions:
        whole = len(window) == self.last_tid
        return self._transactions if whole else self._transactions.slice(window.first_tid - 1, window.last_tid)

    @cached_property
    def _sets(self) -> Ragged:
        return self._transactions.baskets.sorted_sets()

    def baskets(self, window: Window) -> Ragged:
        return self._sets.slice(window.first_tid - 1, window.last_tid)

    def lengths(self, window: Window) -> Longs:
        return self.baskets(window).lengths

    def tidlists(self, window: Window) -> TidlistReader:
        return tidlists_in(self._part(window).baskets, len(self.names), self._threads)

    def times(self, window: Window) -> Longs | None:
        return self._part(window).times

    def moments(self, tids: Longs) -> Longs | None:
        times = self._transactions.times
        return None if times is None else times[tids - 1]

    def utc_offsets(self, window: Window) -> Ints | None:
        return self._part(window).utc_offsets

    def attribute_text(self, window: Window, name: str) -> pa.Array:
        return self._part(window).attributes[name].cast(pa.string())

    def column(self, window: Window, name: str) -> pa.Array:
        if name == "length":
            return pa.array(self.lengths(window), pa.int32())
        if name == "items":
            ordered = Transactions(self.names, self.baskets(window)).canonical()
            return ordered.baskets.to_arrow(ordered.names)
        texts = self._part(window).labels if name == "label" else self._part(window).sources
        return pa.nulls(len(window), pa.string()) if texts is None else texts.cast(pa.string())

    def descriptions(self, kind: str) -> pa.Array:
        if (texts := self._transactions.lines.get(kind)) is None:
            return pa.nulls(len(self.names), pa.string())
        return commonest(tally(self._transactions.baskets.values, texts)[0], len(self.names))

    def line_values(self, window: Window) -> tuple[Ragged, Longs] | None:
        part = self._part(window)
        return (part.baskets, part.lines["value"].fill_null(0).to_numpy()) if self.has_values else None
