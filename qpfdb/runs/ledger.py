"""A dataset's transactions as mining needs them, whether they are stored or in memory."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from qpfdb.core.criteria import Criteria
from qpfdb.core.descriptions import commonest, tally
from qpfdb.core.errors import InputError
from qpfdb.core.ragged import Ints, Longs, Mask, Ragged
from qpfdb.core.ticks import is_calendar, tick_of
from qpfdb.core.transactions import TimeKind, Transactions
from qpfdb.core.windows import Bound, Window, parse_bound
from qpfdb.miners.source import Source, TidlistReader, tidlists_in
from qpfdb.runs import selecting


class Ledger(ABC):
    """Transactions up to `last_tid`, whose item ids are positions in `names`."""

    names: pa.Array
    time_kind: TimeKind
    last_tid: int

    @abstractmethod
    def times(self, window: Window) -> Longs | None: ...

    @abstractmethod
    def nulls(self, window: Window) -> Mask:
        """Which transactions hold fewer than two items."""

    @abstractmethod
    def tidlists(self, window: Window) -> TidlistReader: ...

    @property
    @abstractmethod
    def attribute_names(self) -> Sequence[str]: ...

    @abstractmethod
    def attribute_text(self, window: Window, name: str) -> pa.Array:
        """One of `attribute_names` for each transaction, null where it has none."""

    @abstractmethod
    def column(self, window: Window, name: str) -> pa.Array:
        """The "label", "length", "items" or "source" of each transaction, as `--where` sees it."""

    @abstractmethod
    def descriptions(self, kind: str) -> pa.Array:
        """The "name" or the "category" of each item by id, null where it has none."""

    @abstractmethod
    def line_values(self, window: Window) -> tuple[Ragged, Longs] | None:
        """The baskets and the value of each of their items, 0 where it had no price. None without any prices."""

    @abstractmethod
    def utc_offsets(self, window: Window) -> Ints | None:
        """How many seconds each transaction's wall clock was ahead of UTC. None without offsets."""

    def passing(self, window: Window, where: str) -> Mask:
        """Which transactions pass a `--where` expression."""
        return selecting.passing(self, window, where)

    def segments(self, window: Window, attribute: str) -> tuple[pa.Array, Ints]:
        """The attribute's values in the window, sorted, and each transaction's position among them, or -1."""
        return selecting.segments(self, window, attribute)

    def source(self, window: Window, screen_nulls: bool, unit: str | None = None, skip_idle: bool = False) -> Source:
        """The window as a miner sees it, with a timeline if `unit` names the tick."""
        timeline = None
        if unit is not None:
            timeline = window.timeline(None if unit == "tid" else self.times(window), unit, skip_idle)
        counted = ~self.nulls(window) if screen_nulls else None
        return Source(self.names, len(window), timeline, self.tidlists(window), counted)

    def window_between(self, start: Bound | None, end: Bound | None, criteria: Criteria) -> Window:
        """The window of a batch run: `--from` to `--to`, inclusive and clipped to the data."""
        window = whole = Window(1, self.last_tid)
        if (start is None and end is None) or not self.last_tid:
            return whole
        times = self.times(whole)
        if start is not None:
            is_time, value = parse_bound(start, "--from", self.time_kind)
            if is_time and times is not None:
                value = min(max(value, int(times[0])), int(times[-1]) + 1)
                window = replace(window, first_tid=int(np.searchsorted(times, value)) + 1, start=value)
            else:
                window = replace(window, first_tid=value)
        if end is not None:
            is_time, value = parse_bound(end, "--to", self.time_kind)
            if is_time and times is not None:
                value = max(min(value, int(times[-1])), int(times[0]) - 1)
                window = replace(window, last_tid=int(np.searchsorted(times, value, "right")), end=value)
            else:
                window = replace(window, last_tid=min(value, self.last_tid))
        if window.last_tid < window.first_tid:
            raise InputError(
                "No transaction lies between --from and --to. Widen them; `qpfdb info` shows what a dataset spans."
            )
        unit = criteria.tick_unit(self.time_kind)
        if times is None or unit is None or not is_calendar(unit):
            return window

        def idle(bound: int | None, neighbour: int) -> bool:
            inside = bound is not None and 1 <= neighbour <= self.last_tid
            return not inside or tick_of(int(times[neighbour - 1]), unit) != tick_of(bound or 0, unit)

        return replace(
            window,
            idle_start=idle(window.start, window.first_tid - 1),
            idle_end=idle(window.end, window.last_tid + 1),
        )


class MemoryLedger(Ledger):
    """Transactions in memory, the first of which has `first_tid`."""

    def __init__(self, transactions: Transactions, threads: int, first_tid: int = 1, repeats: bool = True) -> None:
        self.transactions, self.first_tid, self._threads, self._repeats = (
            transactions,
            first_tid,
            threads,
            repeats,
        )
        self.names, self.time_kind = transactions.names, transactions.time_kind
        self.last_tid = first_tid + len(transactions) - 1

    def positions(self, window: Window) -> tuple[int, int]:
        return window.first_tid - self.first_tid, window.last_tid - self.first_tid + 1

    def times(self, window: Window) -> Longs | None:
        times = self.transactions.times
        return None if times is None else times[slice(*self.positions(window))]

    @cached_property
    def _nulls(self) -> Mask:
        baskets = self.transactions.baskets
        return (baskets.sorted_sets() if self._repeats else baskets).lengths < 2

    def nulls(self, window: Window) -> Mask:
        return self._nulls[slice(*self.positions(window))]

    def tidlists(self, window: Window) -> TidlistReader:
        return tidlists_in(self.transactions.baskets.slice(*self.positions(window)), len(self.names), self._threads)

    @property
    def attribute_names(self) -> Sequence[str]:
        return tuple(self.transactions.attributes)

    def attribute_text(self, window: Window, name: str) -> pa.Array:
        return self.transactions.attributes[name][slice(*self.positions(window))].cast(pa.string())

    def column(self, window: Window, name: str) -> pa.Array:
        start, stop = self.positions(window)
        if name in ("label", "source"):
            texts = self.transactions.labels if name == "label" else self.transactions.sources
            return pa.nulls(len(window), pa.string()) if texts is None else texts[start:stop].cast(pa.string())
        baskets = self.transactions.baskets.slice(start, stop)
        if name == "length":
            return pa.array((baskets.sorted_sets() if self._repeats else baskets).lengths, pa.int32())
        ordered = Transactions(self.names, baskets).canonical()
        return ordered.baskets.to_arrow(ordered.names)

    def descriptions(self, kind: str) -> pa.Array:
        if (texts := self.transactions.lines.get(kind)) is None:
            return pa.nulls(len(self.names), pa.string())
        return commonest(tally(self.transactions.baskets.values, texts)[0], len(self.names))

    def line_values(self, window: Window) -> tuple[Ragged, Longs] | None:
        if "value" not in self.transactions.lines:
            return None
        part = self.transactions.slice(*self.positions(window))
        return part.baskets, part.lines["value"].fill_null(0).to_numpy()

    def utc_offsets(self, window: Window) -> Ints | None:
        offsets = self.transactions.utc_offsets
        return None if offsets is None else offsets[slice(*self.positions(window))]
