"""Datasets and batch runs."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

SCHEMA = "qpfdb_private"
INT, BIG, TEXT, FLAG, TIME = sa.Integer(), sa.BigInteger(), sa.String(), sa.Boolean(), sa.DateTime()


def create(table: str, /, **columns: Any) -> None:
    op.create_table(table, *(sa.Column(column, kind) for column, kind in columns.items()), schema=SCHEMA)


def upgrade() -> None:
    create(
        "datasets", dataset_id=INT, name=TEXT, time_kind=TEXT, transactions=BIG, items=BIG, first_moment=BIG,
        last_moment=BIG,
    )  # fmt: skip
    create(
        "sources", dataset_id=INT, source_id=INT, first_tid=BIG, last_tid=BIG, name=TEXT, location=TEXT, digest=TEXT,
        opening=TEXT,
    )  # fmt: skip
    create("items", dataset_id=INT, item_id=INT, item=TEXT)
    create("transactions", dataset_id=INT, tid=INT, label=TEXT, moment=BIG, size=INT, item_ids=sa.ARRAY(INT))
    create("tidlists", dataset_id=INT, item_id=INT, first_tid=INT, last_tid=INT, support=INT, tids=sa.ARRAY(INT))
    create(
        "runs", run_id=INT, name=TEXT, dataset_id=INT, miner=TEXT, created_at=TIME, min_support=TEXT, max_period=TEXT,
        min_ratio=TEXT, screen_nulls=FLAG, skip_idle=FLAG, min_length=BIG, max_length=BIG, require=sa.ARRAY(TEXT),
        exclude=sa.ARRAY(TEXT), closed=FLAG, maximal=FLAG, top=BIG, max_patterns=BIG,
    )  # fmt: skip
    create(
        "snapshots", run_id=INT, snapshot=INT, first_tid=BIG, last_tid=BIG, start_moment=BIG, end_moment=BIG,
        idle_start=FLAG, idle_end=FLAG, first_moment=BIG, last_moment=BIG, transactions=BIG, null_transactions=BIG,
        min_count=BIG, max_period_ticks=BIG, tick_unit=TEXT, patterns=BIG, new=BIG, lost=BIG,
    )  # fmt: skip
    create(
        "patterns", run_id=INT, pattern=TEXT, length=INT, support=BIG, interesting_periods=BIG, periods=BIG,
        periodicity=BIG, first_tid=BIG, last_tid=BIG, first_moment=BIG, last_moment=BIG,
    )  # fmt: skip
