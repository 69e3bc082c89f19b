"""Comparing two snapshots, with exact measures on both sides."""

from __future__ import annotations

from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from qpfdb.analysis.sides import sides_of
from qpfdb.analysis.trends import trends_of
from qpfdb.core.alpha import ALPHA
from qpfdb.core.errors import InputError
from qpfdb.core.patterns import pattern_texts, quoted_names
from qpfdb.core.records import Snapshot
from qpfdb.core.significance import benjamini_hochberg
from qpfdb.core.thresholds import Number
from qpfdb.runs.stored import StoredLedger, StoredSnapshot
from qpfdb.store import lookup, runs
from qpfdb.store.session import Session


class Choice(NamedTuple):
    """One side of a comparison, as the user named it."""

    run: str | None
    snapshot: int | None
    segment: str | None


def compare(
    session: Session, own: Choice, other: Choice, alpha: Number | None = None
) -> tuple[pa.Table, Snapshot, Snapshot]:
    """The differences, the snapshot that they are from, and the one that they are to."""
    level, run = ALPHA.parsed(alpha), lookup.run_named(session, own.run)
    snapshot = lookup.snapshot_of(session, run, own.snapshot, own.segment, segment_required=other.segment is not None)
    after = StoredSnapshot(run, snapshot, StoredLedger(session, lookup.dataset_of(session, run)))
    before = _other_side(session, after, other)
    for side in (after, before):
        lookup.check_complete(side.snapshot)
    if run.criteria.by and run.criteria.by.lower() != (before.run.criteria.by or "").lower():
        # The two runs' segments do not pair up, so one must be named.
        lookup.snapshot_of(session, run, own.snapshot, own.segment, segment_required=True)
    return _differences(before, after, level), before.snapshot, after.snapshot


def _other_side(session: Session, after: StoredSnapshot, other: Choice) -> StoredSnapshot:
    name, number = other.run or after.run.name, other.snapshot
    if other.run is None and other.snapshot is None:
        name, number = (name, after.snapshot.snapshot) if other.segment is not None else _predecessor(session, after)
    run = lookup.run_named(session, name)
    snapshot = lookup.snapshot_of(session, run, number, other.segment)
    if run.criteria.by and other.segment is None:
        if after.run.criteria.by is None:
            raise InputError(
                f"The run {run.name!r} has a result for each {run.criteria.by}. Choose one with --against-segment."
            )
        if (segment := after.snapshot.segment) is not None:
            # The same segment, which may have had no transactions yet.
            found = runs.snapshots(session, run, snapshot.time_kind, snapshot=snapshot.snapshot, segment=segment)
            absent = replace(snapshot, segment=segment, segment_id=-1, transactions=0, patterns=0, min_count=1)
            snapshot = [*found, absent][0]
    return StoredSnapshot(run, snapshot, StoredLedger(session, lookup.dataset_of(session, run)))


def _predecessor(session: Session, after: StoredSnapshot) -> tuple[str, int | None]:
    run, number = after.run, after.snapshot.snapshot
    if run.window_model and number > 1:
        if run.keep == 1:
            raise InputError(
                f"With --keep 1 the run {run.name!r} has no earlier snapshot. Keep more, or query pattern_changes."
            )
        return run.name, lookup.complete_before(session, run, number) or number - 1
    earlier = [other for other in runs.find(session, dataset_id=run.dataset_id) if other.run_id < run.run_id]
    earlier = [other for other in earlier if runs.checkpoint(session, other).snapshot]
    if run.window_model or not earlier:
        first = (
            f"snapshot of the run {run.name!r}"
            if run.window_model
            else f"run on {lookup.dataset_of(session, run).name!r}"
        )
        raise InputError(f"This is the first {first}, so nothing comes before it. Name another run with --against.")
    return earlier[-1].name, None


def _differences(before: StoredSnapshot, after: StoredSnapshot, alpha: Fraction) -> pa.Table:
    compared, old, new = sides_of(before, after)
    names, itemsets, p_values = compared.names, compared.itemsets, new.p_values(old)
    significant = benjamini_hochberg(p_values, alpha)
    trends, change = trends_of(old, new, significant)
    columns = {
        "pattern": pattern_texts(itemsets, quoted_names(names)).cast(pa.string()),
        "items": itemsets.to_arrow(names).cast(pa.list_(pa.string())),
        "status": pa.array(["new", "lost", "changed"]).take(old.stored + (old.stored & new.stored).astype(np.int8)),
        "trend": trends,
        **old.columns("previous_"),
        **new.columns(""),
        "change": change,
    }
    # The rest come last, so that a reader who goes by position finds the others where they always were.
    columns |= {name: columns.pop(name) for name in ("previous_coverage", "coverage")}
    columns |= {"p_value": p_values, "significant": significant}
    for name, side in (("previous_weighted_support", old), ("weighted_support", new)):
        columns |= {name: side.weighted_share} if side.criteria.is_weighted else {}
    if any(side.stored.dataset.has_names and side.run.criteria.level == "item" for side in (before, after)):
        known = [
            side.ledger.descriptions("name").take(pc.index_in(names, side.ledger.names)) for side in (after, before)
        ]
        columns["names"] = pattern_texts(itemsets, quoted_names(pc.coalesce(*known, names))).cast(pa.string())
    if compared.segments is not None:
        columns["segment"] = compared.segments.take(compared.groups)
    differs = (old.stored != new.stored) | (old.measured.support != new.measured.support) | (change != 0) | significant
    differs |= old.weighted_share != new.weighted_share
    keys = {"noise": ~significant, "size": -np.abs(change), "pattern": columns["pattern"], "segment": compared.groups}
    order = pc.sort_indices(pa.table(keys), [(key, "ascending") for key in keys]).to_numpy()
    return pa.table(columns).take(order[differs[order]])
