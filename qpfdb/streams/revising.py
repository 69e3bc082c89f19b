"""Bringing every run of a dataset in line with a correction, inside the correction's own transaction."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime

from qpfdb.core.changes import Change
from qpfdb.core.records import DatasetRecord, RunRecord, Snapshot
from qpfdb.core.windows import Window
from qpfdb.counting.workers import thread_count
from qpfdb.runs.revising import definition_for_revising, revise_batch, revise_rules
from qpfdb.runs.stored import StoredLedger
from qpfdb.store import datasets, runs
from qpfdb.store.session import Session
from qpfdb.streams.recent import RecentLedger
from qpfdb.streams.runner import StreamRunner
from qpfdb.streams.windows.panes import closed_windows


def revise(session: Session, change: Change) -> list[Snapshot]:
    """Recompute the snapshots that the change bears on. Returns those written that are kept."""
    now, written, is_revised = _now(), [], False
    for run in runs.find(session, dataset_id=change.after.dataset_id):
        if (stale_tid := change.first_stale_tid(run.criteria.level)) is not None:
            is_revised = True
            own = _revise_stream if run.window_model else revise_batch
            written += own(session, run, change, stale_tid, now, thread_count(None))
    if change.after.revision == change.before.revision and is_revised:
        datasets.save(session, change.after, replace(change.after, revision=change.after.revision + 1))
    return written


def reopen(session: Session, dataset: DatasetRecord, through: int) -> dict[str, int]:
    """Lower the time up to which the data is complete. Returns how many snapshots each stream has lost by that."""
    dataset = datasets.save(session, dataset, replace(dataset, complete_through=through, revision=dataset.revision + 1))
    lost, threads = {}, thread_count(None)
    for run in runs.find(session, dataset_id=dataset.dataset_id):
        if run.sizes and run.sizes.is_timed:
            ledger = RecentLedger(1, "item", threads)
            ledger.bind(session, dataset)
            ends, newest = ledger.clock_ends(run.sizes.unit), runs.checkpoint(session, run).snapshot
            if ends and (closed := closed_windows(ledger, run.sizes, ends)) < newest:
                sound = runs.outline(session, run, dataset.time_kind, closed)
                _go_on_from(session, run, dataset, sound, dataset.transactions + 1, _now(), threads)
                lost[run.name] = newest - closed
    return lost


def _now() -> datetime:
    return datetime.now(UTC).replace(tzinfo=None)


def _revise_stream(
    session: Session, run: RunRecord, change: Change, stale_tid: int, now: datetime, threads: int
) -> list[Snapshot]:
    sound = _last_sound(session, run, change.after, runs.checkpoint(session, run).snapshot, stale_tid)
    return _go_on_from(session, run, change.after, sound, stale_tid, now, threads)


def _go_on_from(
    session: Session,
    run: RunRecord,
    dataset: DatasetRecord,
    sound: Snapshot | None,
    stale_tid: int,
    now: datetime,
    threads: int,
) -> list[Snapshot]:
    """Delete the snapshots after the `sound` one, and take those that are due now."""
    newest, had_forgotten = runs.checkpoint(session, run).snapshot, runs.kept_numbers(session, run)[0] > 1
    runs.unselect(session, run, stale_tid)
    runs.rewind(session, run, sound)

    def runner() -> StreamRunner:
        return StreamRunner(session, run, dataset, definition_for_revising(run), threads)

    def write() -> list[Snapshot]:
        return runner().write(session, dataset, None, (newest, now))[0]

    number = sound.snapshot if sound else 0
    if not dataset.transactions:
        written = []
    elif not had_forgotten:
        written = write()
    else:
        # The patterns to go on from, or snapshots that are now among the newest, may have been forgotten.
        due = runner().outlines(session, dataset, now)
        first_kept = max(number + len(due) - run.keep + 1, 1) if run.keep else 1
        oldest, baseline = runs.kept_numbers(session, run)
        if baseline and (oldest <= first_kept or not run.keep):
            written = write()
        else:
            written, number = _from_outlines(session, run, dataset, due, first_kept, write), 0
    revise_rules(session, run, number)
    oldest = runs.kept_numbers(session, run)[0]
    return [snapshot for snapshot in written if snapshot.snapshot >= oldest]


def _from_outlines(
    session: Session,
    run: RunRecord,
    dataset: DatasetRecord,
    due: list[Snapshot],
    first_kept: int,
    write: Callable[[], list[Snapshot]],
) -> list[Snapshot]:
    """Mine only the snapshots that will be kept, and the complete one that the first of them is compared with."""
    runs.add_snapshots(session, run, due, kept=False)
    margin = 1
    while True:
        start = runs.outline(session, run, dataset.time_kind, first_kept - 1 - margin)
        runs.rewind(session, run, start, with_patterns=False)
        written = write()
        if start is None or any(each.snapshot < first_kept and not each.overflowed for each in written):
            return written
        margin *= 4


def _last_sound(
    session: Session, run: RunRecord, dataset: DatasetRecord, newest: int, stale_tid: int
) -> Snapshot | None:
    """The newest snapshot that the change leaves as it is."""
    assert run.sizes is not None
    if not run.sizes.is_timed or stale_tid == 1:
        return runs.outline(session, run, dataset.time_kind, newest, stale_tid) if stale_tid > 1 else None
    # A timed window must also end before the first changed transaction, or still be closed without one.
    ledger, unit, tid = StoredLedger(session, dataset), run.sizes.unit, min(stale_tid, dataset.transactions)
    clock = ledger.clock(Window(tid, tid), unit)
    assert clock is not None and dataset.first_moment is not None
    closed = run.sizes.closed_windows(dataset.first_moment, int(clock[0]))
    return runs.outline(session, run, dataset.time_kind, min(newest, closed), stale_tid)
