"""Cutting a stream's next window, and describing it."""

from __future__ import annotations

import numpy as np

from qpfdb.core.records import DatasetRecord, RunRecord, Snapshot
from qpfdb.core.windows import Window, WindowModel
from qpfdb.streams.recent import RecentLedger


def next_snapshot(
    run: RunRecord, dataset: DatasetRecord, ledger: RecentLedger, previous: Snapshot | None
) -> Snapshot | None:
    """The snapshot after `previous`, still without its patterns; None while its pane is unfinished."""
    criteria, model = run.criteria, run.windows
    assert model is not None
    number = previous.snapshot + 1 if previous else 1
    before = previous.window if previous else Window(1, 0)
    if model.is_timed:
        window = _timed_window(model, dataset, ledger, before, number)
    else:
        window = _counted_window(model, ledger, before, criteria.screen_nulls)
    if window is None:
        return None
    nulls = _count_nulls(ledger, Window(before.last_tid + 1, window.last_tid))
    nulls += (previous.null_transactions if previous else 0) - _count_nulls(
        ledger, Window(before.first_tid, window.first_tid - 1)
    )
    transactions = len(window) - nulls * criteria.screen_nulls
    first = last = None
    if len(window) and dataset.time_kind != "none":
        ends = ledger.moments(np.array([max(window.first_tid, ledger.held.first_tid), window.last_tid]))
        assert ends is not None
        first, last = dataset.first_moment if window.first_tid == 1 else int(ends[0]), int(ends[1])
    unit, period = criteria.tick_unit(dataset.time_kind), previous.max_period_ticks if previous else None
    if criteria.max_period and unit and period is None:
        period = criteria.max_period.ticks(window.timeline(ledger.times(window), unit, criteria.skip_idle).span)
    return Snapshot(
        run=run.name,
        snapshot=number,
        window=window,
        time_kind=dataset.time_kind,
        first_moment=first,
        last_moment=last,
        transactions=transactions,
        null_transactions=nulls,
        min_count=criteria.min_support.count(transactions),
        max_period_ticks=period,
        tick_unit=unit,
    )


def _count_nulls(ledger: RecentLedger, window: Window) -> int:
    return int(np.count_nonzero(ledger.nulls(window))) if len(window) else 0


def _counted_window(model: WindowModel, ledger: RecentLedger, before: Window, screen_nulls: bool) -> Window | None:
    def counted_after(tid: int, count: int) -> int | None:
        """The tid of the `count`th transaction that counts after `tid`."""
        reach = count
        while True:
            while ledger.held.last_tid < tid + reach and ledger.read_more():
                pass
            ahead = Window(tid + 1, min(tid + reach, ledger.held.last_tid))
            if not screen_nulls:
                return ahead.last_tid if len(ahead) == count else None
            counted = np.flatnonzero(~ledger.nulls(ahead))
            if len(counted) >= count:
                return ahead.first_tid + int(counted[count - 1])
            if ahead.last_tid == ledger.last_tid:
                return None
            reach *= 2

    last = counted_after(before.last_tid, model.pane if len(before) else model.size)
    if last is None:
        return None
    left = counted_after(before.first_tid - 1, model.pane) if len(before) and model.model == "sliding" else 0
    return Window((left or 0) + 1, last)


def _timed_window(
    model: WindowModel, dataset: DatasetRecord, ledger: RecentLedger, before: Window, number: int
) -> Window | None:
    if dataset.first_moment is None or dataset.last_moment is None:
        return None
    if model.closed_windows(dataset.first_moment, dataset.last_moment) < number:
        return None
    start, end = model.times(dataset.first_moment, number)
    while True:
        times = ledger.times(ledger.held)
        if times is not None and len(times) and times[-1] > end:
            break
        ledger.read_more()
    first, stop = np.searchsorted(times, [start, end + 1]) + ledger.held.first_tid
    return Window(int(first) if model.model == "sliding" else 1, int(stop) - 1, start, end)
