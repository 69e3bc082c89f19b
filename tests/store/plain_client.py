"""Prints all that a DuckDB client without qpfdb sees in each file, as JSON."""

import json
import sys

import duckdb


def read(connection):
    columns = connection.execute(
        "SELECT table_name, column_name, comment FROM duckdb_columns() WHERE schema_name = 'main' AND NOT internal"
    ).fetchall()
    views = {view: connection.execute(f"FROM {view} ORDER BY ALL").fetchall() for view in {row[0] for row in columns}}
    tids = [
        (run, snapshot, items, connection.execute("FROM pattern_tids(?, ?, ?)", [run, snapshot, items]).fetchall())
        for run, snapshot, items in connection.execute(
            "SELECT run, snapshot, items FROM latest_patterns ORDER BY ALL"
        ).fetchall()
    ]
    return {"columns": sorted(columns), "views": views, "tids": tids}


if __name__ == "__main__":
    seen = []
    for path in sys.argv[1:]:
        with duckdb.connect(path, read_only=True, config={"autoload_known_extensions": False}) as direct:
            seen.append(read(direct))
    with duckdb.connect() as attaching:
        attaching.execute(f"ATTACH '{path}' AS other (READ_ONLY); USE other")
        seen.append(read(attaching))
    assert "qpfdb" not in sys.modules
    print(json.dumps({"version": duckdb.__version__, "seen": seen}, default=str))
