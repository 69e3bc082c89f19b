"""Mining a stored dataset once, and storing the run."""

from __future__ import annotations

from itertools import count

from qpfdb.core.errors import InputError
from qpfdb.core.progress import note, progress
from qpfdb.core.records import DatasetRecord
from qpfdb.counting.workers import thread_count
from qpfdb.miners.engine import Method
from qpfdb.runs.automatic_support import with_min_support
from qpfdb.runs.categories import at_level
from qpfdb.runs.definition import Definition, check_prices
from qpfdb.runs.item_lookup import about_unknown
from qpfdb.runs.refusals import explained
from qpfdb.runs.searching import Search
from qpfdb.runs.snapshots import build_snapshot
from qpfdb.runs.spans import Span
from qpfdb.runs.stored import StoredLedger
from qpfdb.runs.windows import Range
from qpfdb.runs.writer import UNSTORED, SnapshotWriter, store_left_out
from qpfdb.store import lookup, runs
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
    session: Session, dataset: DatasetRecord, name: str, definition: Definition, bounds: Range, threads: int | None
) -> None:
    if not dataset.transactions:
        raise InputError(f"The dataset {dataset.name!r} has no transactions yet. Append some first.")
    progress("Reading tidlists")
    criteria, miner = definition.criteria, definition.miner
    ledger = at_level(StoredLedger(session, dataset), criteria.level)
    check_prices(definition.measures, ledger)
    if unknown := about_unknown(ledger, criteria.exclude, "to --exclude", criteria.level):
        note(unknown)
    selection = bounds.selection(ledger, criteria)
    criteria = with_min_support(criteria, ledger, selection, thread_count(threads))
    snapshot = build_snapshot(name, criteria, ledger, selection, None)
    details = {"miner_options": miner.written, "window_options": Span.of(snapshot, ledger).written}
    run = runs.create(session, name, dataset, criteria, definition.columns, miner.name, **details)
    search = Search(ledger, selection, criteria, snapshot.max_period_ticks, thread_count(threads))
    writer = SnapshotWriter(session, run, dataset)
    writer.add(session, snapshot, search, explained(search, Method(miner.instance(), definition.measures, UNSTORED)))
    writer.flush(session, dataset)
    store_left_out(session, run, ledger, selection.window)
