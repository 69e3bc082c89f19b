"""Association rules of a stored snapshot."""

from __future__ import annotations

from fractions import Fraction
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from qpfdb.core.limits import DEFAULT_MAX_PATTERNS
from qpfdb.core.options import parsed_value
from qpfdb.core.patterns import PatternTable
from qpfdb.core.ragged import Ragged, offsets_of
from qpfdb.core.records import RunRecord, Snapshot
from qpfdb.core.thresholds import Number, parse_number, parse_share, small_ratio, whole_number
from qpfdb.counting.rules import RuleThresholds, find_rules, too_many_rules, with_subsets
from qpfdb.runs.stored import StoredLedger, StoredSnapshot
from qpfdb.store import lookup, runs
from qpfdb.store.patterns import RuleWriter
from qpfdb.store.session import Session
from qpfdb.store.terms import Terms


def store_rules(
    session: Session,
    run: RunRecord,
    snapshot: Snapshot,
    min_confidence: Number,
    min_lift: Number | None,
    max_rhs: int,
    max_rules: int | None,
) -> None:
    """Replace the snapshot's rules. For the whole window of a run with segments, replace those of each segment."""
    thresholds = RuleThresholds(
        confidence=small_ratio(parsed_value("--min-confidence", parse_share, min_confidence)),
        lift=Fraction(0) if min_lift is None else parsed_value("--min-lift", parse_number, min_lift),
        max_rhs=whole_number(max_rhs, "--max-rhs"),
        max_rules=DEFAULT_MAX_PATTERNS if max_rules is None else whole_number(max_rules, "--max-rules"),
    )
    dataset = lookup.dataset_of(session, run)
    whole = StoredSnapshot(run, snapshot, StoredLedger(session, dataset))
    parts = runs.segments(session, run, snapshot) if run.criteria.by and snapshot.segment is None else [snapshot]
    owners = Ragged.singles(whole.patterns["segment_id"].astype(np.int32))
    rows = owners.inverted(max((part.segment_id for part in parts), default=0) + 1)
    writer, terms, total = RuleWriter(session, run, snapshot), Terms(dataset, run.criteria.level), 0
    for part in parts:
        patterns, population = whole.patterns.take(rows[part.segment_id]), whole.of_segment(part).search.population
        sides, rules = find_rules(patterns, population, part.transactions, thresholds)
        if (total := total + rules.shape[1]) > thresholds.max_rules:
            raise too_many_rules(thresholds)
        writer.add(
            part.segment_id, PatternTable(terms.ids_of(session, sides.items, population.names), sides.columns), rules
        )
    terms.flush(session, dataset)
    writer.flush()


def mlxtend_columns(session: Session, snapshot: Snapshot, rows: pa.Table) -> dict[str, Any]:
    """These patterns and their subsets, as the columns of the frame that mlxtend takes."""
    stored = StoredSnapshot.open(session, snapshot.run, snapshot.snapshot, snapshot.segment)
    offsets = offsets_of(pc.list_value_length(rows["items"]).to_numpy())
    items = Ragged(offsets, pc.index_in(pc.list_flatten(rows["items"]), stored.ledger.names).to_numpy())
    patterns = PatternTable(items, {"support": rows["support"].to_numpy()})
    complete = with_subsets(patterns, stored.search.population, DEFAULT_MAX_PATTERNS)
    names = np.array(stored.ledger.names.to_pylist(), object)
    return {
        "support": complete.support / max(snapshot.transactions, 1),
        "itemsets": [frozenset(names[items]) for items in complete.items],
        "is_pattern": np.arange(len(complete)) < len(patterns),
    }
