"""Mining a stored dataset once, and storing the run."""

from __future__ import annotations

from itertools import count

import numpy as np

from qpfdb.api.mining import Plan
from qpfdb.core.criteria import Criteria, item_ids
from qpfdb.core.errors import InputError
from qpfdb.core.patterns import quoted_names
from qpfdb.core.progress import note, progress
from qpfdb.core.records import DatasetRecord, Snapshot
from qpfdb.core.windows import Bound
from qpfdb.miners.protocol import Miner
from qpfdb.runs.stored import StoredLedger
from qpfdb.store import lookup, runs, tables
from qpfdb.store.patterns import RowBuffer, measure_columns, text_columns
from qpfdb.store.session import Session


def claim_run_name(session: Session, dataset: str, name: str | None, replace: bool) -> str:
    """A name that is free, if need be by dropping the batch run that `replace` gives up."""
    if name is None:
        if replace:
            raise InputError("--replace needs --run, to name the run that it replaces.")
        taken = {run.name for run in runs.find(session)}
        return next(fresh for number in count(1) if (fresh := f"{dataset}-{number}") not in taken)
    if existing := lookup.find_run(session, name):
        if existing.window_model:
            raise InputError(f"The run {name!r} is a stream. Choose another --run, or remove it with `qpfdb drop`.")
        if not replace:
            raise InputError(f"The run {name!r} already exists. Add --replace, or choose another --run.")
        runs.drop(session, existing)
    return name


def store_run(
    session: Session,
    dataset: DatasetRecord,
    name: str,
    criteria: Criteria,
    miner: tuple[str, Miner],
    bounds: tuple[Bound | None, Bound | None],
    threads: int,
) -> None:
    if not dataset.transactions:
        raise InputError(f"The dataset {dataset.name!r} has no transactions yet. Append some first.")
    progress("Reading tidlists")
    ledger = StoredLedger(session, dataset)
    plan = Plan.of(ledger, criteria, *bounds, threads)
    for item, found in zip(criteria.exclude, item_ids(criteria.exclude, ledger.names), strict=True):
        if found < 0:
            note(f"The dataset has no item {item!r} to --exclude.")
    window, times = plan.window, ledger.times(plan.window)
    run = runs.create(session, name, dataset.dataset_id, miner[0], criteria.written)
    rows, quoted, total = RowBuffer(tables.patterns, run_id=run.run_id), quoted_names(ledger.names), 0
    for patterns in plan.patterns(miner[1]):
        measures = measure_columns(
            patterns, window.first_tid, lambda tids: None if times is None else times[tids - window.first_tid]
        )
        rows.add(session, text_columns(patterns.items, quoted) | measures)
        total += len(patterns)
    rows.flush(session)
    nulls = int(np.count_nonzero(ledger.nulls(window)))
    snapshot = Snapshot(
        run=name,
        snapshot=1,
        window=window,
        time_kind=dataset.time_kind,
        first_moment=None if times is None else int(times[0]),
        last_moment=None if times is None else int(times[-1]),
        transactions=len(window) - nulls * criteria.screen_nulls,
        null_transactions=nulls,
        min_count=plan.criteria.min_count,
        max_period_ticks=plan.criteria.max_period,
        tick_unit=plan.unit,
        patterns=total,
        new=total,
    )
    runs.add_snapshots(session, run, [snapshot])
