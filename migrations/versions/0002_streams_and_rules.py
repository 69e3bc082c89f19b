"""Streams, rules and published copies."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

SCHEMA = "qpfdb_private"
INT, BIG, TEXT = sa.Integer(), sa.BigInteger(), sa.String()


def create(table: str, /, **columns: Any) -> None:
    op.create_table(table, *(sa.Column(column, kind) for column, kind in columns.items()), schema=SCHEMA)


def upgrade() -> None:
    added: dict[str, Any] = {
        "window_model": TEXT,
        "window_size": TEXT,
        "pane_size": TEXT,
        "keep": BIG,
        "publish": TEXT,
        "inputs": TEXT,
    }
    for column, kind in added.items():
        op.add_column("runs", sa.Column(column, kind), schema=SCHEMA)
    create("checkpoints", run_id=INT, snapshot=INT, first_tid=BIG, last_tid=BIG, next_node=BIG)
    create("tree_nodes", run_id=INT, node=BIG, pattern=TEXT, length=INT)
    create("tree_counts", run_id=INT, snapshot=INT, node=BIG, support=INT, previous_support=INT)
    create(
        "tree_measures", run_id=INT, snapshot=INT, node=BIG, support=INT, interesting_periods=INT, periods=INT,
        periodicity=BIG, first_tid=INT, last_tid=INT, first_moment=BIG, last_moment=BIG, previous_support=INT,
        previous_interesting_periods=INT, previous_periods=INT,
    )  # fmt: skip
    create("rule_sides", run_id=INT, snapshot=INT, side=INT, pattern=TEXT, support=BIG)
    create("rules", run_id=INT, snapshot=INT, lhs=INT, rhs=INT, support=INT)
    create("published", published_at=sa.DateTime(), store=TEXT)
