"""One database transaction: statements through SQLAlchemy Core, bulk rows as Arrow."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import repeat
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from sqlalchemy import Connection, Delete, Executable, Insert, RowMapping, Table, Update, func, select

Parameters = Sequence[Any] | Mapping[str, Any] | None
Memory = dict[Any, Any]

# DuckDB compresses so many rows together.
ROW_GROUP = 122_880


class Session:
    """`memory` holds what is known about each of some small tables, and outlives the transaction.

    A statement costs more than most small steps, and nobody else can write while the connection is open. Every write
    through this class drops or corrects its table's entry. SQL that goes to the `driver` must drop it too.
    """

    def __init__(self, connection: Connection, path: Path | None = None, memory: Memory | None = None) -> None:
        self.memory = {} if memory is None else memory
        self.connection, self.path = connection, path
        self.driver: Any = connection.connection.driver_connection
        self.on_rollback: list[Callable[[], None]] = []

    def execute(self, statement: Insert | Update | Delete) -> None:
        self.memory.pop(statement.table, None)
        self.connection.execute(statement)

    def records(self, table: Table, **wanted: object) -> list[dict[str, Any]]:
        """The rows of a small table that have these values. It is read only once."""
        if table not in self.memory:
            rows = self.driver.execute(f"SELECT {', '.join(table.c.keys())} FROM {table}").fetchall()
            self.memory[table] = [dict(zip(table.c.keys(), row, strict=True)) for row in rows]
        return [dict(row) for row in self.memory[table] if wanted.items() <= row.items()]

    def add_records(self, table: Table, records: Sequence[Mapping[str, Any]]) -> None:
        """Add rows that each give the same columns."""
        if len(records) != 1:
            self.insert(table, pa.Table.from_pylist(records))
            return
        self.memory.pop(table, None)
        names, marks = ", ".join(records[0]), ", ".join("?" * len(records[0]))
        self.driver.execute(f"INSERT INTO {table} ({names}) VALUES ({marks})", _plain(records[0].values()))

    def update(self, table: Table, changes: Mapping[str, Any], **wanted: int) -> None:
        """Change the `records` that have these values."""
        if changes:
            settings, tests = (" = ?, ".join(changes), " = ? AND ".join(wanted))
            values = _plain([*changes.values(), *wanted.values()])
            self.driver.execute(f"UPDATE {table} SET {settings} = ? WHERE {tests} = ?", values)
            for row in self.memory.get(table, ()):
                if wanted.items() <= row.items():
                    row.update(zip(changes, values, strict=False))

    def rows(self, statement: Executable) -> Sequence[RowMapping]:
        return self.connection.execute(statement).mappings().all()

    def scalar(self, statement: Executable) -> Any:
        # DuckDB 2 refuses to register rows while a result is only partly fetched.
        return next(iter(self.connection.execute(statement).scalars().all()), None)

    def next_id(self, column: Any) -> int:
        return (self.scalar(select(func.max(column))) or 0) + 1

    def arrow(self, query: str, parameters: Parameters = None) -> pa.Table:
        rows = self.driver.sql(query, params=parameters)
        return pa.table({}) if rows is None else rows.to_arrow_table()

    def batches(self, query: str, parameters: Parameters = None) -> pa.RecordBatchReader:
        """A result read piece by piece. Nothing else may run in this session meanwhile."""
        return self.driver.sql(query, params=parameters).to_arrow_reader(ROW_GROUP)

    @contextmanager
    def holding(self, rows: pa.Table | pa.RecordBatchReader) -> Iterator[str]:
        """The name under which queries can read these rows."""
        self.driver.register("qpfdb_rows", rows)
        yield "qpfdb_rows"
        self.driver.unregister("qpfdb_rows")

    def insert(self, table: Table, rows: Mapping[str, Any] | pa.Table, **constants: int) -> None:
        """Add rows given by column. A column that is None or absent stays NULL."""
        if not isinstance(rows, pa.Table):
            rows = pa.table({name: column for name, column in rows.items() if column is not None})
        if not len(rows):
            return
        self.memory.pop(table, None)
        size = min(len(rows), ROW_GROUP)
        # Giving every column in its place spares a view and the binding of names, a third of a small insert's time.
        filled = dict.fromkeys(table.c.keys(), pa.nulls(size))
        filled |= {name: pa.array(np.full(size, value, np.int32)) for name, value in constants.items()}
        waiting = []
        # Batches of any other size would be compressed, joined, and compressed again.
        for start in reversed(range(0, len(rows), ROW_GROUP)):
            part = rows.slice(start, ROW_GROUP).combine_chunks()
            columns = filled if len(part) == size else {name: each[: len(part)] for name, each in filled.items()}
            waiting += pa.table(columns | dict(zip(part.column_names, part.columns, strict=True))).to_batches()[::-1]
        # DuckDB may keep its source until the transaction ends, so it gets a reader that lets go of each batch.
        batches = map(list.pop, repeat(waiting, len(waiting)))  # No Python runs here for Ctrl-C to break.
        self.driver.from_arrow(pa.RecordBatchReader.from_batches(waiting[0].schema, batches)).insert_into(str(table))


def _plain(values: Iterable[Any]) -> list[Any]:
    """The values as DuckDB would give them back."""
    return [
        list(value) if isinstance(value, tuple) else value.item() if isinstance(value, np.generic) else value
        for value in values
    ]
