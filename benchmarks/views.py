"""A dashboard's queries, from a plain DuckDB connection, on ten million pattern rows in 1,000 snapshots."""

import duckdb

import qpfdb
from benchmarks import common

QUERIES = {
    "top 20 of the latest snapshot": "from latest_patterns order by support desc limit 20",
    "patterns with an item, latest snapshot": "from latest_patterns where list_contains(items, '{item}')",
    "patterns with an item, all snapshots": (
        "select snapshot, pattern, support from patterns where list_contains(items, '{item}')"
    ),
    "the same through `pattern_items`": "from pattern_items where item = '{item}'",
    "one pattern's history": "from patterns where run = 'r' and pattern = '{pattern}' order by snapshot",
    "one snapshot's changes": "from pattern_changes where run = 'r' and snapshot = 500",
    "one snapshot's tree": "from pattern_tree where run = 'r' and snapshot = 500",
    "one pattern's tids": "from pattern_tids('r', 500, ['{item}'])",
}


def main():
    with common.folder() as folder:
        with qpfdb.connect(folder / "store.duckdb") as repo:
            dataset = repo.load(common.arrow(common.generated(519_500)))
            dataset.stream(
                run="r",
                window="sliding",
                window_size=20_000,
                pane_size=500,
                min_support=27,
                max_period=1000,
                min_ratio=0.5,
            )
        with duckdb.connect(folder / "store.duckdb", read_only=True) as connection:
            snapshots, rows = connection.sql("select count(*), sum(patterns) from snapshots").fetchall()[0]
            pattern, item = connection.sql(
                "select pattern, items[1] from latest_patterns where length = 2 order by support desc, pattern"
            ).fetchall()[0]
            results = []
            for name, text in QUERIES.items():
                fetch = lambda text=text: connection.sql(text.format(item=item, pattern=pattern)).to_arrow_table()  # noqa: E731
                results.append([name, len(fetch()), common.ms(common.best(fetch, rounds=3))])
    common.table(f"Views over {rows:,} pattern rows in {snapshots:,} snapshots", ["Query", "Rows", "ms"], results)
