"""Finding and storing a snapshot's association rules, with the options that would find them again."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from qpfdb.core.patterns import PatternTable
from qpfdb.core.ragged import Ragged
from qpfdb.core.records import RunRecord, Snapshot
from qpfdb.core.rule_options import RuleOptions
from qpfdb.counting.rules import find_rules, too_many_rules
from qpfdb.runs.stored import StoredLedger, StoredSnapshot
from qpfdb.store import lookup, runs
from qpfdb.store import rules as stored
from qpfdb.store.session import Session
from qpfdb.store.terms import Terms


def store_rules(session: Session, run: RunRecord, snapshot: Snapshot, given: Mapping[str, Any]) -> None:
    """Replace the snapshot's rules. For the whole window of a run with segments, replace those of each segment."""
    options = RuleOptions.parse(given)
    _replace(session, run, snapshot, options)
    stored.record_options(session, run, snapshot, options.written)


def recompute_rules(session: Session, run: RunRecord, snapshot_number: int) -> None:
    """Find a snapshot's rules again from their stored options, after its patterns have changed.

    It needs the snapshot's rows in `rule_sets`, and does nothing without them. Any old rules are deleted.
    """
    if not (recorded := stored.options_of(session, run, snapshot_number)):
        return
    stored.delete_rules(session, run, snapshot_number)
    time_kind = lookup.dataset_of(session, run).time_kind
    for segment, written in recorded:
        # A segment may have no transactions left.
        for snapshot in runs.snapshots(session, run, time_kind, snapshot=snapshot_number, segment=segment):
            _replace(session, run, snapshot, RuleOptions.parse(written))


def _replace(session: Session, run: RunRecord, snapshot: Snapshot, options: RuleOptions) -> None:
    dataset = lookup.dataset_of(session, run)
    whole = StoredSnapshot(run, snapshot, StoredLedger(session, dataset))
    parts = runs.segments(session, run, snapshot) if run.criteria.by and snapshot.segment is None else [snapshot]
    owners = Ragged.singles(whole.patterns["segment_id"].astype(np.int32))
    rows = owners.inverted(max((part.segment_id for part in parts), default=0) + 1)
    stored.delete_rules(session, run, snapshot.snapshot, snapshot.segment_id)
    writer, terms, total = stored.RuleWriter(session, run, snapshot), Terms(dataset, run.criteria.level), 0
    for part in parts:
        patterns, population = whole.patterns.take(rows[part.segment_id]), whole.of_segment(part).search.population
        sides, rules = find_rules(patterns, population, part.transactions, options)
        if (total := total + rules.shape[1]) > options.max_rules:
            raise too_many_rules(options)
        writer.add(
            part.segment_id, PatternTable(terms.ids_of(session, sides.items, population.names), sides.columns), rules
        )
    terms.flush(session, dataset)
    writer.flush()
