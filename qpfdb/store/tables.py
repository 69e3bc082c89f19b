"""The private tables, as the newest revision leaves them. A test holds the two equal.

There are no keys or constraints: they double the cost of writing, and block deletes and migrations.
A *moment* is a time as `Transactions` holds it: the user's integer, or microseconds since 1970.
"""

from typing import Any

from sqlalchemy import ARRAY, BigInteger, Boolean, Column, DateTime, Double, Integer, MetaData, String, Table

from qpfdb.core.records import RunRecord

SCHEMA = "qpfdb_private"
metadata = MetaData(schema=SCHEMA)

INT, BIG, REAL, TEXT, FLAG, TIME = Integer(), BigInteger(), Double[float](), String(), Boolean(), DateTime()


def _table(table: str, /, **columns: Any) -> Table:
    return Table(table, metadata, *(Column(name, kind) for name, kind in columns.items()))


datasets = _table(
    "datasets", dataset_id=INT, name=TEXT, time_kind=TEXT, transactions=BIG, items=BIG, first_moment=BIG,
    last_moment=BIG, first_offset=INT, last_offset=INT, has_values=FLAG, attribute_names=ARRAY(TEXT),
    category_version=INT, has_names=FLAG, revision=INT, complete_through=BIG,
)  # fmt: skip

# See `SourceRecord`.
sources = _table(
    "sources", dataset_id=INT, source_id=INT, name=TEXT, location=TEXT, digest=TEXT, size=BIG, start_digest=TEXT,
    transactions=BIG, end_digest=TEXT,
)  # fmt: skip

# A hash of each transaction that was read from a file, in its order. Corrections leave these as they are.
marks = _table("marks", dataset_id=INT, source_id=INT, position=INT, mark=BIG)

# What each source gave to a transaction whose lines came from several. `items` are hashes. See ingest/merging.py.
contributions = _table(
    "contributions", dataset_id=INT, identity=BIG, source_id=INT, mark=BIG, outline=BIG, items=ARRAY(BIG),
    quantity=ARRAY(BIG), value=ARRAY(BIG),
)  # fmt: skip

# Hashes of each labelled transaction that was deleted, so that reading it again does not bring it back.
deleted = _table("deleted", dataset_id=INT, identity=BIG, content=BIG)

# `name` and `category` are the item's commonest in `descriptions`.
items = _table("items", dataset_id=INT, item_id=INT, item=TEXT, name=TEXT, category=TEXT)

# `item_ids` are in the code-point order of their items. `source_id` is NULL without a file, and 0 if it is unknown.
transactions = _table(
    "transactions", dataset_id=INT, tid=INT, label=TEXT, moment=BIG, size=INT, item_ids=ARRAY(INT), utc_offset=INT,
    source_id=INT,
)  # fmt: skip

# Lists that run beside a transaction's `item_ids`, kept apart so that plain baskets do not pay for them.
# `quantity` and `value` are in units of 1 / AMOUNT_SCALE. `name` and `category` are description ids.
lines = _table(
    "lines", dataset_id=INT, tid=INT, quantity=ARRAY(BIG), value=ARRAY(BIG), name=ARRAY(INT), category=ARRAY(INT)
)

# Each name or category that an item was given, and by how many lines.
descriptions = _table("descriptions", dataset_id=INT, description_id=INT, item_id=INT, kind=TEXT, text=TEXT, lines=BIG)

attributes = _table("attributes", dataset_id=INT, attribute_id=INT, tid=INT, value=TEXT)

# A row for each item of each appended stretch, so that an append rewrites nothing.
tidlists = _table("tidlists", dataset_id=INT, item_id=INT, first_tid=INT, last_tid=INT, support=INT, tids=ARRAY(INT))

# `criteria`, `miner_options`, `window_options` and `inputs` are JSON objects, so a new option needs no migration.
# The two lists name the measures' columns, apart from coverage, and give their types.
runs = _table(
    "runs", run_id=INT, name=TEXT, dataset_id=INT, miner=TEXT, created_at=TIME, criteria=TEXT, column_names=ARRAY(TEXT),
    column_types=ARRAY(TEXT), miner_options=TEXT, window_model=TEXT, window_options=TEXT, keep=BIG, publish=TEXT,
    inputs=TEXT,
)  # fmt: skip

_SNAPSHOT: dict[str, Any] = {
    "run_id": INT, "snapshot": INT, "first_tid": BIG, "last_tid": BIG, "start_moment": BIG, "end_moment": BIG,
    "idle_start": FLAG, "idle_end": FLAG, "first_moment": BIG, "last_moment": BIG, "transactions": BIG,
    "null_transactions": BIG, "min_count": BIG, "max_period_ticks": BIG, "tick_unit": TEXT, "patterns": BIG, "new": BIG,
    "lost": BIG, "segment": TEXT, "segment_id": INT, "status": TEXT, "revised_at": TIME, "drift": REAL, "mark": INT,
}  # fmt: skip

# Segment 0 is the whole window. A run with segments has a row for each of them as well.
snapshots = _table("snapshots", **_SNAPSHOT)

# The whole windows of snapshots that are no longer kept. A correction goes on from one of them.
past_snapshots = _table("past_snapshots", **_SNAPSHOT)

# `left_out` is complete for the stream up to `selected_tid`. The next snapshot is compared with `baseline`, the
# newest that did not overflow.
checkpoints = _table(
    "checkpoints", run_id=INT, snapshot=INT, first_tid=BIG, last_tid=BIG, next_pattern_id=BIG, selected_tid=BIG,
    baseline=INT,
)  # fmt: skip

# The transactions that do not count, for a run whose selection SQL cannot repeat.
left_out = _table("left_out", run_id=INT, tid=INT)

# See `terms.py`. `level` is "item" or "category".
terms = _table("terms", term_id=INT, dataset_id=INT, level=TEXT, text=TEXT, name=TEXT)

# A measure's value is at its place in the run's `column_names`, in `integers` or in `reals`.
_MEASURED: dict[str, Any] = {
    "support": INT, "interesting_periods": INT, "periods": INT, "periodicity": BIG, "first_tid": INT, "last_tid": INT,
    "first_moment": BIG, "last_moment": BIG, "coverage": REAL, "integers": ARRAY(BIG), "reals": ARRAY(REAL),
}  # fmt: skip

# Each pattern, in the snapshot where it appears. `term_ids` are in the code-point order of their texts. The row
# stays for as long as later ones refer to it, even if its own snapshot is no longer kept.
new_patterns = _table(
    "new_patterns", run_id=INT, snapshot=INT, pattern_id=BIG, segment_id=INT, term_ids=ARRAY(INT), length=INT,
    **_MEASURED,
)  # fmt: skip

# The pattern in each later snapshot. A row without support is a pattern just lost.
later_measures = _table(
    "later_measures", run_id=INT, snapshot=INT, pattern_id=BIG, **_MEASURED, previous_support=INT, previous_ratio=REAL
)

# The same for runs that have only supports. Writing the other columns as NULL would take four times as long.
later_supports = _table("later_supports", run_id=INT, snapshot=INT, pattern_id=BIG, support=INT, previous_support=INT)

rule_sides = _table("rule_sides", run_id=INT, snapshot=INT, segment_id=INT, side=INT, term_ids=ARRAY(INT), support=BIG)

rules = _table("rules", run_id=INT, snapshot=INT, lhs=INT, rhs=INT, support=INT, segment_id=INT, p_value=REAL)

# The options that each stored set of rules was found with, as a JSON object. `segment` is NULL for all segments.
rule_sets = _table("rule_sets", run_id=INT, snapshot=INT, segment=TEXT, options=TEXT)

# Each season of each pattern, in a run that measures them.
seasons = _table(
    "seasons", run_id=INT, snapshot=INT, pattern_id=BIG, season=INT, first_tid=INT, last_tid=INT, first_moment=BIG,
    last_moment=BIG, support=INT,
)  # fmt: skip

# Has a row only in a published copy, with the file name of its store.
published = _table("published", published_at=TIME, store=TEXT)


def later_rows_of(run: RunRecord) -> Table:
    return later_measures if run.columns else later_supports
