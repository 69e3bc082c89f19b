"""Recommending items from a snapshot's stored rules."""

from __future__ import annotations

import shlex

from qpfdb.core.errors import InputError
from qpfdb.core.progress import note
from qpfdb.core.records import RunRecord, Snapshot
from qpfdb.runs.item_lookup import about_unknown
from qpfdb.runs.stored import StoredLedger, StoredSnapshot
from qpfdb.store import lookup, pattern_queries, rules
from qpfdb.store.queries import Query
from qpfdb.store.session import Session


def recommendations(session: Session, run: RunRecord, snapshot: Snapshot, basket: list[str]) -> tuple[Query, list[str]]:
    """The query for what to offer with a basket, and the columns that a terminal has room for."""
    if not basket:
        raise InputError("Give at least one item of the basket.")
    segments = [segment for segment, _ in rules.options_of(session, run, snapshot.snapshot)]
    if not any(None in (segment, snapshot.segment) or segment == snapshot.segment for segment in segments):
        where = f" in snapshot {snapshot.snapshot}" if run.window_model else ""
        where += "" if snapshot.segment is None else f" for the segment {snapshot.segment!r}"
        choice = f"--run {shlex.quote(run.name)}" + (f" --snapshot {snapshot.snapshot}" if run.window_model else "")
        raise InputError(
            f"The run {run.name!r} has no stored rules{where}. Find them first, with "
            f"`qpfdb rules STORE {choice} --min-confidence 0.1` or, in Python, the run's `rules` method."
        )
    stored = StoredSnapshot(run, snapshot, StoredLedger(session, lookup.dataset_of(session, run)))
    # A basket may well hold something that had not been sold yet, so this is no error.
    if unknown := about_unknown(stored.ledger, basket):
        note(unknown)
    return pattern_queries.recommendations(run, stored.stored.dataset, snapshot, basket)
