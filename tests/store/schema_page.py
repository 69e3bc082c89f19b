"""Writes docs/schema.md from the comments in sql/: `python -m tests.store.schema_page`."""

import re
from importlib.resources import files
from itertools import groupby
from pathlib import Path

import qpfdb

PAGE = Path(__file__).parents[2] / "docs" / "schema.md"
_COLUMNS = """
    SELECT v.view_name, v.comment AS about, c.column_name, c.data_type, c.comment
    FROM duckdb_views() v JOIN duckdb_columns() c ON c.table_oid = v.view_oid
    WHERE v.schema_name = 'main' AND NOT v.internal ORDER BY v.view_oid, c.column_index"""
_OPENING = """# Schema

<!-- Generated from the comments in sql/ by `python -m tests.store.schema_page`. -->

These views and macros are in schema `main` of every store and published copy. They are plain SQL, so any
DuckDB client runs them. The tables behind them, in `qpfdb_private`, may change with each format.
[Queries](queries.md) has examples.
"""


def page():
    with qpfdb.connect() as repository:
        columns = list(repository.sql(_COLUMNS))
    parts = [_OPENING]
    for (view, about), own in groupby(columns, lambda column: (column["view_name"], column["about"])):
        rows = "".join(f"| `{c['column_name']}` | `{c['data_type']}` | {c['comment']} |\n" for c in own)
        parts.append(f"## {view}\n\n{about}\n\n| Column | Type | Meaning |\n|---|---|---|\n{rows}")
    # A macro's description is the comment above it in its file.
    for script in sorted(Path(str(files("qpfdb.sql"))).glob("*.sql")):
        for comment, name, parameters in re.findall(
            r"((?:-- .*\n)*)CREATE OR REPLACE MACRO (\w+)(\(.*?\))", script.read_text("utf-8")
        ):
            parts.append(f"## {name}\n\n`{name}{parameters}`\n\n{re.sub('(?m)^-- ', '', comment)}")
    return "\n".join(parts)


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
