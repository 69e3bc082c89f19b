"""Describing a window as a snapshot, before its patterns are found."""

from __future__ import annotations

import logging
from dataclasses import replace
from datetime import datetime

import numpy as np

from qpfdb.core.criteria import Criteria
from qpfdb.core.errors import LimitError
from qpfdb.core.progress import note
from qpfdb.core.records import RunRecord, Snapshot
from qpfdb.core.selection import Selection, is_null
from qpfdb.core.windows import Window
from qpfdb.runs.ledger import Ledger, chunks_of


def period_ticks(criteria: Criteria, ledger: Ledger, window: Window, revising: bool = False) -> int | None:
    """The period in ticks. Only a percentage depends on the window.

    One that rounds down to 0 is refused, but is 1 when `revising`, so that it cannot block a correction.
    """
    if criteria.max_period is None or not ledger.last_tid:
        return None
    unit, is_share = criteria.max_period.unit(ledger.time_kind), criteria.max_period.is_share
    span = ledger.span(window, unit, criteria.skip_idle) if is_share else 0
    return 1 if revising and is_share and criteria.max_period.value * span < 1 else criteria.max_period.ticks(span)


def build_snapshot(
    run: str,
    criteria: Criteria,
    ledger: Ledger,
    selection: Selection,
    previous: Snapshot | None,
    revised_at: datetime | None = None,
) -> Snapshot:
    """The snapshot after `previous`. Only the transactions that arrived or left since then are looked at."""
    window = selection.window
    before = previous.window if previous else Window(window.first_tid, window.first_tid - 1)
    arrived = _tally(ledger, selection.over(Window(before.last_tid + 1, window.last_tid)))
    left = _tally(ledger, selection.over(Window(before.first_tid, window.first_tid - 1)))
    transactions, nulls = arrived - left + ((previous.transactions, previous.null_transactions) if previous else 0)
    first = last = None
    if len(window) and ledger.time_kind != "none":
        same_start = previous and len(before) and before.first_tid == window.first_tid
        ends = ledger.moments(np.array([window.last_tid if same_start else window.first_tid, window.last_tid]))
        assert ends is not None
        first, last = previous.first_moment if previous and same_start else int(ends[0]), int(ends[1])
    return Snapshot(
        run=run,
        snapshot=previous.snapshot + 1 if previous else 1,
        window=window,
        time_kind=ledger.time_kind,
        first_moment=first,
        last_moment=last,
        transactions=int(transactions),
        null_transactions=int(nulls),
        min_count=criteria.least_support(int(transactions)),
        # A percentage is resolved once, so that all of a stream's snapshots have the same period.
        max_period_ticks=previous.max_period_ticks
        if previous
        else period_ticks(criteria, ledger, window, bool(revised_at)),
        revised_at=revised_at,
        tick_unit=criteria.tick_unit(ledger.time_kind),
    )


def _tally(ledger: Ledger, selection: Selection) -> np.ndarray:
    """How many transactions count, and how many are null among those that would count without screening."""
    tally = np.zeros(2, np.int64)
    for chunk in filter(len, chunks_of(selection.window)):
        chosen, lengths = ledger.counted(replace(selection, window=chunk, screen_nulls=False)), ledger.lengths(chunk)
        lengths = lengths if chosen is None else lengths[chosen]
        nulls = np.count_nonzero(is_null(lengths))
        tally += len(lengths) - nulls * selection.screen_nulls, nulls
    return tally


def note_overflow(run: RunRecord, snapshot: Snapshot, error: LimitError) -> None:
    note(
        f"Snapshot {snapshot.snapshot} of the run {run.name!r} ({snapshot.extent}) overflowed, and has no patterns. "
        f"{error.message} To make the run again with other criteria, add --replace.",
        logging.WARNING,
    )
