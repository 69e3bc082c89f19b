"""Order lines: quantities, values, names, categories, attributes, offsets and each transaction's file."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

SCHEMA = "qpfdb_private"
INT, BIG, TEXT, FLAG = sa.Integer(), sa.BigInteger(), sa.String(), sa.Boolean()


def create(table: str, /, **columns: Any) -> None:
    op.create_table(table, *(sa.Column(column, kind) for column, kind in columns.items()), schema=SCHEMA)


def add(table: str, /, **columns: Any) -> None:
    for column, kind in columns.items():
        op.add_column(table, sa.Column(column, kind), schema=SCHEMA)


def upgrade() -> None:
    upgrade_datasets()


def upgrade_datasets() -> None:
    add(
        "datasets", first_offset=INT, last_offset=INT, has_values=FLAG, attribute_names=sa.ARRAY(TEXT),
        category_version=INT,
    )  # fmt: skip
    add("items", name=TEXT, category=TEXT)
    add("transactions", utc_offset=INT, source_id=INT)
    create(
        "lines", dataset_id=INT, tid=INT, quantity=sa.ARRAY(BIG), value=sa.ARRAY(BIG), name=sa.ARRAY(INT),
        category=sa.ARRAY(INT),
    )  # fmt: skip
    create("descriptions", dataset_id=INT, description_id=INT, item_id=INT, kind=TEXT, text=TEXT, lines=BIG)
    create("attributes", dataset_id=INT, attribute_id=INT, tid=INT, value=TEXT)
    op.execute(f"UPDATE {SCHEMA}.datasets SET has_values = false, attribute_names = [], category_version = 0")
    # Files that were loaded together share a stretch, so which of them held a transaction is unknown: 0.
    op.execute(
        f"""UPDATE {SCHEMA}.transactions t SET source_id = s.source_id FROM (
            SELECT dataset_id, unnest(generate_series(first_tid, last_tid)) AS tid, source_id FROM (
                SELECT dataset_id, first_tid, last_tid, if(count(*) = 1, min(source_id), 0) AS source_id
                FROM {SCHEMA}.sources GROUP BY dataset_id, first_tid, last_tid)
        ) s WHERE t.dataset_id = s.dataset_id AND t.tid = s.tid"""
    )
