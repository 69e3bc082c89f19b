"""Order lines, segments and corrections; settings as JSON; patterns named once by term ids, with any measures.

The runs of an older store still lack their coverage afterwards. `env.py` adds it, from the tidlists.
"""

import json
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

SCHEMA = "qpfdb_private"
INT, BIG, TEXT, FLAG = sa.Integer(), sa.BigInteger(), sa.String(), sa.Boolean()
REAL = sa.Double[float]()


def create(table: str, /, **columns: Any) -> None:
    op.create_table(table, *(sa.Column(column, kind) for column, kind in columns.items()), schema=SCHEMA)


def add(table: str, /, **columns: Any) -> None:
    for column, kind in columns.items():
        op.add_column(table, sa.Column(column, kind), schema=SCHEMA)


def upgrade() -> None:
    upgrade_datasets()
    upgrade_runs()
    upgrade_patterns()


def upgrade_datasets() -> None:
    add(
        "datasets", first_offset=INT, last_offset=INT, has_values=FLAG, attribute_names=sa.ARRAY(TEXT),
        category_version=INT, has_names=FLAG, revision=INT, complete_through=BIG,
    )  # fmt: skip
    add("items", name=TEXT, category=TEXT)
    add("transactions", utc_offset=INT, source_id=INT)
    create(
        "lines", dataset_id=INT, tid=INT, quantity=sa.ARRAY(BIG), value=sa.ARRAY(BIG), name=sa.ARRAY(INT),
        category=sa.ARRAY(INT),
    )  # fmt: skip
    create("descriptions", dataset_id=INT, description_id=INT, item_id=INT, kind=TEXT, text=TEXT, lines=BIG)
    create("attributes", dataset_id=INT, attribute_id=INT, tid=INT, value=TEXT)
    op.execute(
        f"""UPDATE {SCHEMA}.datasets
        SET has_values = false, attribute_names = [], category_version = 0, has_names = false, revision = 0"""
    )
    # Files that were loaded together share a stretch, so which of them held a transaction is unknown: 0.
    op.execute(
        f"""UPDATE {SCHEMA}.transactions t SET source_id = s.source_id FROM (
            SELECT dataset_id, unnest(generate_series(first_tid, last_tid)) AS tid, source_id FROM (
                SELECT dataset_id, first_tid, last_tid, if(count(*) = 1, min(source_id), 0) AS source_id
                FROM {SCHEMA}.sources GROUP BY dataset_id, first_tid, last_tid)
        ) s WHERE t.dataset_id = s.dataset_id AND t.tid = s.tid"""
    )
    set_aside("sources")
    create(
        "sources", dataset_id=INT, source_id=INT, name=TEXT, location=TEXT, digest=TEXT, size=BIG, start_digest=TEXT,
        transactions=BIG, end_digest=TEXT,
    )  # fmt: skip
    op.execute(
        f"""INSERT INTO {SCHEMA}.sources BY NAME
        SELECT DISTINCT dataset_id, source_id, name, location, digest FROM old_sources ORDER BY source_id;
        DROP TABLE old_sources"""
    )
    create("marks", dataset_id=INT, source_id=INT, position=INT, mark=BIG)
    create(
        "contributions", dataset_id=INT, identity=BIG, source_id=INT, mark=BIG, outline=BIG, items=sa.ARRAY(BIG),
        quantity=sa.ARRAY(BIG), value=sa.ARRAY(BIG),
    )  # fmt: skip
    create("deleted", dataset_id=INT, identity=BIG, content=BIG)


def set_aside(*tables: str) -> None:
    """Move tables' rows to temporary ones named old_..., and drop them."""
    for table in tables:
        op.execute(f"CREATE TEMPORARY TABLE old_{table} AS FROM {SCHEMA}.{table}")
        op.drop_table(table, schema=SCHEMA)


def inputs_of(run: sa.RowMapping) -> dict[str, Any]:
    """A stream goes on reading order lines as it did: without quantities, and without dates if it had none.

    Files without keys are read as before anyway. Their options stay, and with them the digests that they are known by.
    """
    inputs = json.loads(run["inputs"] or "{}")
    keyed = sa.text(
        f"""SELECT time_kind FROM {SCHEMA}.datasets WHERE dataset_id = :id
        AND EXISTS (FROM {SCHEMA}.transactions WHERE dataset_id = :id AND label IS NOT NULL)"""
    )
    if run["window_model"] and (kinds := op.get_bind().execute(keyed, {"id": run["dataset_id"]}).scalars().all()):
        inputs |= {"no_quantity": True} | ({"no_time": True} if kinds == ["none"] and not inputs.get("time") else {})
    return inputs


def upgrade_runs() -> None:
    criteria = (
        "min_support", "max_period", "min_ratio", "screen_nulls", "skip_idle", "min_length", "max_length", "require",
        "exclude", "closed", "maximal", "top", "max_patterns",
    )  # fmt: skip
    set_aside("runs", "checkpoints")
    create(
        "runs", run_id=INT, name=TEXT, dataset_id=INT, miner=TEXT, created_at=sa.DateTime(), criteria=TEXT,
        column_names=sa.ARRAY(TEXT), column_types=sa.ARRAY(TEXT), miner_options=TEXT, window_model=TEXT,
        window_options=TEXT, keep=BIG, publish=TEXT, inputs=TEXT,
    )  # fmt: skip
    copy = sa.text(
        f"""INSERT INTO {SCHEMA}.runs SELECT run_id, name, dataset_id, miner, created_at, :criteria, [], [], '{{}}',
            window_model, :window, keep, publish, :inputs
        FROM old_runs WHERE run_id = :run_id"""
    )
    for run in op.get_bind().execute(sa.text("SELECT * FROM old_runs ORDER BY run_id")).mappings().all():
        settings = {
            part: json.dumps({name: run[name] for name in names if run[name] is not None}, sort_keys=True)
            for part, names in (("criteria", criteria), ("window", ("window_size", "pane_size")))
        }
        op.get_bind().execute(copy, settings | {"run_id": run["run_id"], "inputs": json.dumps(inputs_of(run))})
    create(
        "checkpoints", run_id=INT, snapshot=INT, first_tid=BIG, last_tid=BIG, next_pattern_id=BIG, selected_tid=BIG,
        baseline=INT,
    )  # fmt: skip
    op.execute(f"INSERT INTO {SCHEMA}.checkpoints SELECT *, 0, snapshot FROM old_checkpoints")
    create("left_out", run_id=INT, tid=INT)
    # DuckDB 1.5 cannot commit a table that was altered after its rows were changed.
    add("snapshots", segment=TEXT, segment_id=INT, status=TEXT, revised_at=sa.DateTime(), drift=REAL, mark=INT)
    add("rules", segment_id=INT, p_value=REAL)
    op.execute(f"UPDATE {SCHEMA}.snapshots SET segment_id = 0, status = 'complete'")
    op.execute(f"UPDATE {SCHEMA}.rules SET segment_id = 0")
    op.execute(f"CREATE TABLE {SCHEMA}.past_snapshots AS FROM {SCHEMA}.snapshots LIMIT 0")
    create("rule_sets", run_id=INT, snapshot=INT, segment=TEXT, options=TEXT)
    create(
        "seasons", run_id=INT, snapshot=INT, pattern_id=BIG, season=INT, first_tid=INT, last_tid=INT, first_moment=BIG,
        last_moment=BIG, support=INT,
    )  # fmt: skip
    op.execute("DROP TABLE old_runs; DROP TABLE old_checkpoints")


# The items of a pattern's text. chr(8491) can part them, since no NFC text holds it.
ITEMS = r"""CASE
    WHEN contains(pattern, '"') THEN string_split(replace(
        regexp_replace(pattern, '(?:"((?:[^"]|"")*)"|([^,]+))(?:, |$)', chr(8491) || '\1\2', 'g'), '""', '"')[2:],
        chr(8491))
    ELSE string_split(pattern, ', ')
END"""


def upgrade_patterns() -> None:
    measured: dict[str, Any] = {
        "support": INT, "interesting_periods": INT, "periods": INT, "periodicity": BIG, "first_tid": INT,
        "last_tid": INT, "first_moment": BIG, "last_moment": BIG, "coverage": REAL, "integers": sa.ARRAY(BIG),
        "reals": sa.ARRAY(REAL),
    }  # fmt: skip
    keys = {"run_id": INT, "snapshot": INT, "pattern_id": BIG}
    set_aside("rule_sides")
    create("terms", term_id=INT, dataset_id=INT, level=TEXT, text=TEXT, name=TEXT)
    create("new_patterns", **keys, segment_id=INT, term_ids=sa.ARRAY(INT), length=INT, **measured)
    create("later_measures", **keys, **measured, previous_support=INT, previous_ratio=REAL)
    create("later_supports", **keys, support=INT, previous_support=INT)
    create("rule_sides", run_id=INT, snapshot=INT, segment_id=INT, side=INT, term_ids=sa.ARRAY(INT), support=BIG)
    counts = "support, interesting_periods, periods, periodicity, first_tid, last_tid, first_moment, last_moment"
    # Through the driver, since SQLAlchemy would take the colons of the pattern for parameters.
    driver: Any = op.get_bind().connection.driver_connection
    driver.execute(
        f"""
        CREATE TEMPORARY TABLE old_entries AS
        SELECT dataset_id, pattern, unnest(items) AS text FROM (
            SELECT *, {ITEMS} AS items FROM (
                SELECT DISTINCT dataset_id, pattern FROM {SCHEMA}.runs JOIN (
                    SELECT run_id, pattern FROM {SCHEMA}.patterns
                    UNION ALL SELECT run_id, pattern FROM {SCHEMA}.tree_nodes
                    UNION ALL SELECT run_id, pattern FROM old_rule_sides) USING (run_id)));

        INSERT INTO {SCHEMA}.terms SELECT row_number() OVER (ORDER BY dataset_id, text), dataset_id, 'item', text, NULL
        FROM (SELECT DISTINCT dataset_id, text FROM old_entries);

        -- Terms are numbered in the order of their texts, which is also their order within a pattern.
        CREATE TEMPORARY TABLE old_texts AS
        SELECT dataset_id, pattern, list_sort(list(term_id)) AS term_ids
        FROM old_entries JOIN {SCHEMA}.terms USING (dataset_id, text) GROUP BY dataset_id, pattern;

        CREATE TEMPORARY VIEW old_terms AS
        SELECT run_id, pattern, term_ids FROM old_texts JOIN {SCHEMA}.runs USING (dataset_id);

        CREATE TEMPORARY VIEW old_rows AS
        FROM {SCHEMA}.tree_measures UNION ALL BY NAME FROM {SCHEMA}.tree_counts;

        INSERT INTO {SCHEMA}.new_patterns BY NAME
        SELECT run_id, 1 AS snapshot, p.rowid AS pattern_id, 0 AS segment_id, term_ids, length, {counts}
        FROM {SCHEMA}.patterns p JOIN old_terms USING (run_id, pattern) ORDER BY run_id, pattern_id;

        -- A pattern that appeared in a snapshot that is no longer kept gets the snapshot 0.
        INSERT INTO {SCHEMA}.new_patterns BY NAME
        SELECT run_id, coalesce(snapshot, 0) AS snapshot, node AS pattern_id, 0 AS segment_id, term_ids, length,
            {counts}
        FROM {SCHEMA}.tree_nodes JOIN old_terms USING (run_id, pattern)
        LEFT JOIN (FROM old_rows WHERE previous_support IS NULL) USING (run_id, node) ORDER BY run_id, node;

        INSERT INTO {SCHEMA}.later_measures BY NAME
        SELECT run_id, snapshot, node AS pattern_id, {counts}, previous_support,
            previous_interesting_periods / previous_periods AS previous_ratio
        FROM {SCHEMA}.tree_measures WHERE previous_support IS NOT NULL;

        INSERT INTO {SCHEMA}.later_supports FROM {SCHEMA}.tree_counts WHERE previous_support IS NOT NULL;

        INSERT INTO {SCHEMA}.rule_sides SELECT run_id, snapshot, 0, side, term_ids, support
        FROM old_rule_sides JOIN old_terms USING (run_id, pattern) ORDER BY run_id, snapshot, side;

        DROP VIEW old_rows; DROP VIEW old_terms; DROP TABLE old_texts; DROP TABLE old_entries;
        DROP TABLE old_rule_sides;
        DROP VIEW IF EXISTS {SCHEMA}.tree_rows; DROP MACRO IF EXISTS {SCHEMA}.items_of;
        """
    )
    for table in ("patterns", "tree_nodes", "tree_counts", "tree_measures"):
        op.drop_table(table, schema=SCHEMA)
