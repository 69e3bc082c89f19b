"""The private tables, as the newest revision leaves them. A test holds the two equal.

There are no keys or constraints: they double the cost of writing, and block deletes and migrations.
A *moment* is a time as `Transactions` holds it: the user's integer, or microseconds since 1970.
"""

from typing import Any

from sqlalchemy import ARRAY, BigInteger, Boolean, Column, DateTime, Integer, MetaData, String, Table

from qpfdb.core.records import RunRecord

SCHEMA = "qpfdb_private"
metadata = MetaData(schema=SCHEMA)

INT, BIG, TEXT, FLAG, TIME = Integer(), BigInteger(), String(), Boolean(), DateTime()


def _table(table: str, /, **columns: Any) -> Table:
    return Table(table, metadata, *(Column(name, kind) for name, kind in columns.items()))


datasets = _table(
    "datasets", dataset_id=INT, name=TEXT, time_kind=TEXT, transactions=BIG, items=BIG, first_moment=BIG,
    last_moment=BIG, first_offset=INT, last_offset=INT, has_values=FLAG, attribute_names=ARRAY(TEXT),
    category_version=INT,
)  # fmt: skip

# A row for each stretch of tids that came from a file. `location` hashes its paths, `digest` one of its
# content and options, and `opening` one of its first transaction.
sources = _table(
    "sources", dataset_id=INT, source_id=INT, first_tid=BIG, last_tid=BIG, name=TEXT, location=TEXT, digest=TEXT,
    opening=TEXT,
)  # fmt: skip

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

# An option that was not given is NULL.
runs = _table(
    "runs", run_id=INT, name=TEXT, dataset_id=INT, miner=TEXT, created_at=TIME, min_support=TEXT, max_period=TEXT,
    min_ratio=TEXT, screen_nulls=FLAG, skip_idle=FLAG, min_length=BIG, max_length=BIG, require=ARRAY(TEXT),
    exclude=ARRAY(TEXT), closed=FLAG, maximal=FLAG, top=BIG, max_patterns=BIG, window_model=TEXT, window_size=TEXT,
    pane_size=TEXT, keep=BIG, publish=TEXT, inputs=TEXT,
)  # fmt: skip

snapshots = _table(
    "snapshots", run_id=INT, snapshot=INT, first_tid=BIG, last_tid=BIG, start_moment=BIG, end_moment=BIG,
    idle_start=FLAG, idle_end=FLAG, first_moment=BIG, last_moment=BIG, transactions=BIG, null_transactions=BIG,
    min_count=BIG, max_period_ticks=BIG, tick_unit=TEXT, patterns=BIG, new=BIG, lost=BIG,
)  # fmt: skip

# The patterns of batch runs.
patterns = _table(
    "patterns", run_id=INT, pattern=TEXT, length=INT, support=BIG, interesting_periods=BIG, periods=BIG,
    periodicity=BIG, first_tid=BIG, last_tid=BIG, first_moment=BIG, last_moment=BIG,
)  # fmt: skip

checkpoints = _table("checkpoints", run_id=INT, snapshot=INT, first_tid=BIG, last_tid=BIG, next_node=BIG)

# A stream writes a pattern's text once, when it appears, and only numbers for each snapshot.
tree_nodes = _table("tree_nodes", run_id=INT, node=BIG, pattern=TEXT, length=INT)

# A row without support is a pattern just lost. Each row repeats the snapshot before, which may not be kept.
tree_counts = _table("tree_counts", run_id=INT, snapshot=INT, node=BIG, support=INT, previous_support=INT)

# The same for runs with a period. Writing its columns as NULL for the others would take four times as long.
tree_measures = _table(
    "tree_measures", run_id=INT, snapshot=INT, node=BIG, support=INT, interesting_periods=INT, periods=INT,
    periodicity=BIG, first_tid=INT, last_tid=INT, first_moment=BIG, last_moment=BIG, previous_support=INT,
    previous_interesting_periods=INT, previous_periods=INT,
)  # fmt: skip

rule_sides = _table("rule_sides", run_id=INT, snapshot=INT, side=INT, pattern=TEXT, support=BIG)

rules = _table("rules", run_id=INT, snapshot=INT, lhs=INT, rhs=INT, support=INT)

# Has a row only in a published copy, with the file name of its store.
published = _table("published", published_at=TIME, store=TEXT)


def counts_of(run: RunRecord) -> Table:
    """Where a stream keeps its snapshots' numbers."""
    return tree_measures if run.criteria.max_period else tree_counts
