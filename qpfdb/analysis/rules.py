"""Association rules of a stored snapshot."""

from __future__ import annotations

from fractions import Fraction
from typing import Any

import numpy as np
import pyarrow as pa

from qpfdb.api.results import needed
from qpfdb.core.errors import InputError
from qpfdb.core.limits import DEFAULT_MAX_PATTERNS
from qpfdb.core.patterns import Patterns, quoted_names
from qpfdb.core.records import Snapshot
from qpfdb.core.thresholds import Number, exact_share, number_text, parse_share, small_ratio, whole_number
from qpfdb.counting.rules import find_rules, with_subsets
from qpfdb.runs.stored import StoredSnapshot
from qpfdb.store.database import Database
from qpfdb.store.patterns import as_ids, replace_rules
from qpfdb.store.session import Session


def store_rules(
    session: Session,
    run: str,
    snapshot: int | None,
    min_confidence: Number,
    min_lift: Number | None,
    max_rhs: int,
    max_rules: int | None,
) -> None:
    """Replace the snapshot's rules."""
    confidence = small_ratio(parse_share(min_confidence, "--min-confidence"))
    lift = Fraction(0) if min_lift is None else exact_share(number_text(min_lift))
    if lift is None:
        raise InputError(f"--min-lift {str(min_lift)!r} is not possible. Give a number from 0, such as 1.5.")
    max_rhs = whole_number(max_rhs, "--max-rhs")
    limit = DEFAULT_MAX_PATTERNS if max_rules is None else whole_number(max_rules, "--max-rules")
    stored = StoredSnapshot.open(session, run, snapshot)
    sides, rules = find_rules(
        stored.patterns, stored.source(), stored.snapshot.transactions, confidence, lift, max_rhs, limit
    )
    replace_rules(session, stored.run, stored.snapshot, sides, quoted_names(stored.ledger.names), rules)


def mlxtend_frame(database: Database, run: str, snapshot: Snapshot, rows: pa.Table) -> Any:
    pandas = needed("pandas")
    with database.transaction() as session:
        stored = StoredSnapshot.open(session, run, snapshot.snapshot)
        patterns = Patterns(as_ids(rows["items"], stored.ledger.names), rows["support"].to_numpy()[None, :])
        complete = with_subsets(patterns, stored.source(), DEFAULT_MAX_PATTERNS)
    names = np.array(stored.ledger.names.to_pylist(), object)
    return pandas.DataFrame(
        {
            "support": complete.support / max(snapshot.transactions, 1),
            "itemsets": pandas.Series([frozenset(names[items]) for items in complete.items], dtype=object),
            "is_pattern": np.arange(len(complete)) < len(patterns),
        }
    )
