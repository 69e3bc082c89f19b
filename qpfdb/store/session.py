"""One database transaction: statements through SQLAlchemy Core, bulk rows as Arrow."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import repeat
from pathlib import Path
from typing import Any

import pyarrow as pa
from sqlalchemy import Connection, Executable, RowMapping, Table, func, select

Parameters = Sequence[Any] | Mapping[str, Any] | None

_BATCH_ROWS = 122_880


class Session:
    def __init__(self, connection: Connection, path: Path | None = None) -> None:
        self.connection, self.path = connection, path
        self.driver: Any = connection.connection.driver_connection
        self.on_rollback: list[Callable[[], None]] = []

    def execute(self, statement: Executable) -> None:
        self.connection.execute(statement)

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
        return self.driver.sql(query, params=parameters).to_arrow_reader(_BATCH_ROWS)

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
        fixed = "".join(f", {int(value)} AS {name}" for name, value in constants.items())
        # DuckDB keeps what is registered until the transaction ends, so it gets a reader that lets go of each batch.
        waiting = rows.to_batches(_BATCH_ROWS)[::-1]
        batches = map(list.pop, repeat(waiting, len(waiting)))  # No Python runs here for Ctrl-C to break.
        with self.holding(pa.RecordBatchReader.from_batches(rows.schema, batches)) as name:
            self.driver.execute(f"INSERT INTO {table.fullname} BY NAME SELECT *{fixed} FROM {name}")
