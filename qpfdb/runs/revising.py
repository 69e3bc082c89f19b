"""Recomputing a batch run, and any run's rules, after a correction."""

from __future__ import annotations

import logging
from datetime import datetime

from qpfdb.core.changes import Change
from qpfdb.core.errors import LimitError
from qpfdb.core.progress import note
from qpfdb.core.records import RunRecord, Snapshot
from qpfdb.core.ticks import DAY
from qpfdb.core.windows import Window
from qpfdb.miners.engine import Method
from qpfdb.miners.registry import find_miner
from qpfdb.runs.categories import at_level
from qpfdb.runs.definition import Definition, measures_of
from qpfdb.runs.refusals import explained
from qpfdb.runs.rules import recompute_rules
from qpfdb.runs.searching import Search
from qpfdb.runs.snapshots import build_snapshot, note_overflow
from qpfdb.runs.spans import Span
from qpfdb.runs.stored import StoredLedger
from qpfdb.runs.writer import UNSTORED, SnapshotWriter, store_left_out
from qpfdb.store import rules, runs
from qpfdb.store.session import Session


def definition_for_revising(run: RunRecord) -> Definition:
    """Every miner finds the same patterns, so the run's own need not be installed."""
    return Definition(run.criteria, measures_of(run), find_miner(None))


def revise_batch(
    session: Session, run: RunRecord, change: Change, stale_tid: int, now: datetime, threads: int
) -> list[Snapshot]:
    """Mine the run again if its transactions have changed, and return its new snapshot if so."""
    dataset, criteria = change.after, run.criteria
    [old] = runs.snapshots(session, run, dataset.time_kind)
    window = _window_now(session, run, old, change)
    if window == old.window and (stale_tid > window.last_tid or not len(window)):
        return []
    definition, ledger = definition_for_revising(run), at_level(StoredLedger(session, dataset), criteria.level)
    selection = criteria.selection(window)
    snapshot = build_snapshot(run.name, criteria, ledger, selection, None, now)
    search = Search(ledger, selection, criteria, snapshot.max_period_ticks, threads)
    method = Method(definition.miner.instance(), definition.measures, UNSTORED)
    runs.rewind(session, run, None)
    runs.unselect(session, run, 1)
    writer = SnapshotWriter(session, run, dataset)
    try:
        snapshot = writer.add(session, snapshot, search, explained(search, method) if snapshot.transactions else [])
    except LimitError as error:
        runs.rewind(session, run, None)
        writer = SnapshotWriter(session, run, dataset)
        snapshot = writer.add_overflow(snapshot, search)
        note_overflow(run, snapshot, error)
    writer.flush(session, dataset)
    store_left_out(session, run, ledger, window)
    revise_rules(session, run, 0)
    return [snapshot]


def _window_now(session: Session, run: RunRecord, old: Snapshot, change: Change) -> Window:
    """The run's span of time or, without times, its surviving transactions."""
    window, places = old.window, change.places
    if not change.is_correction:
        return window
    if "span" not in run.window_options:  # A run from an older format.
        runs.amend(session, run, {"window_options": Span.of(old).written})
    span = Span(**run.window_options.get("span", Span.of(old).written["span"]))
    if span.last is None:
        if places is None or change.first_tid > window.last_tid:
            return window
        first = min(window.first_tid, change.first_tid + int(places.searchsorted(window.first_tid)))
        last = change.first_tid + int(places.searchsorted(window.last_tid, "right")) - 1
        return Window(first, last) if first <= last else Window(1, 0)
    # No two offsets differ by two days.
    reach = max(span.last, span.end or span.last) + (0 if change.after.first_offset is None else 2 * DAY)
    is_beyond = change.earliest is None or change.earliest > reach
    if len(window) and change.first_tid > window.last_tid + 1 and is_beyond:
        return window
    return span.window(StoredLedger(session, change.after), run.criteria.tick_unit(change.after.time_kind))


def revise_rules(session: Session, run: RunRecord, after: int) -> None:
    """Find the rules of the snapshots after this one again, where there were any."""
    for number in runs.snapshots_with_rules(session, run, after):
        try:
            recompute_rules(session, run, number)
        except LimitError as error:
            rules.delete_rules(session, run, number)
            note(f"Snapshot {number} of the run {run.name!r} has lost its rules. {error.message}", logging.WARNING)
