"""Results: rows that stay in the database until they are asked for."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from pathlib import Path
from typing import Any, Self

import pyarrow as pa

from qpfdb.core import compute as pc
from qpfdb.core.display import counted, html_table, text_table
from qpfdb.core.errors import InputError
from qpfdb.core.records import Snapshot
from qpfdb.store import exports, workbooks
from qpfdb.store.database import Database
from qpfdb.store.files import PathLike, resolved
from qpfdb.store.queries import Query, user_sql
from qpfdb.store.session import Session

_PREVIEW_ROWS = 10


class Result:
    """Rows to convert, iterate over as dicts, count with `len`, or write to a file."""

    def __init__(
        self,
        database: Database,
        rows: Query | pa.Table,
        shown: Sequence[str] | None = None,
        version: Callable[[Session], object] = lambda _: None,
        settings: Callable[[Session], workbooks.Settings] = lambda _: [],
    ) -> None:
        """`shown` are the main columns. `version` changes if the rows are replaced. `settings` go into workbooks."""
        self._settings = settings
        self._database, self._rows, self._shown, self._version = database, rows, shown, version
        with database.transaction() as session:
            self._asked = version(session)

    @contextmanager
    def _session(self) -> Iterator[Session]:
        with self._database.transaction() as session, user_sql():
            if self._version(session) != self._asked:
                raise InputError("These rows have since been replaced or dropped. Ask for them again.")
            yield session

    def head(self, rows: int = _PREVIEW_ROWS) -> Self:
        """Only the first rows.

        Args:
            rows: How many.
        """
        if not isinstance(rows, int) or not 0 <= rows < 2**62:
            raise InputError(f"The number of rows must be a whole number from 0, not {rows!r}.")
        first = copy(self)
        first._rows = self._rows.first(rows) if isinstance(self._rows, Query) else self._rows.slice(0, rows)
        first._settings = lambda session: [*self._settings(session), ("--limit", rows)]
        return first

    def to_arrow(self) -> pa.Table:
        """Every row and column."""
        if not isinstance(self._rows, Query):
            return self._rows
        with self._session() as session:
            return session.arrow(self._rows.sql, self._rows.parameters)

    def to_pandas(self) -> Any:
        """The same as a pandas frame."""
        needed("pandas")
        return self.to_arrow().to_pandas()

    def to_polars(self) -> Any:
        """The same as a Polars frame."""
        return needed("polars").from_arrow(self.to_arrow())

    def write(self, path: PathLike, raw: bool = False) -> None:
        """Write a .csv, .xlsx, .jsonl, .json, .parquet or .spmf file.

        Args:
            path: The file. Its ending decides the format.
            raw: Do not guard the CSV cells that a spreadsheet would run as formulas.
        """
        form = exports.format_of(Path(path))

        def fill(draft: Path) -> None:
            with self._session() as session:
                settings = self._settings(session) if form == "xlsx" else []
            with self._batches() as rows:
                if form == "xlsx":
                    workbooks.write_workbook(rows, draft, self._shown or (), settings)
                else:
                    exports.write_rows(rows, draft, form, raw)

        exports.write_file(self._database, resolved(path), fill)

    def text_chunks(self, form: str, raw: bool = False) -> Iterator[bytes]:
        """The rows as text, piece by piece. Run no other query meanwhile.

        Args:
            form: "csv", "json", "jsonl" or "spmf".
            raw: Do not guard the CSV cells that a spreadsheet would run as formulas.
        """
        with self._batches() as rows:
            yield from exports.text_chunks(rows, form, raw)

    def to_text(self) -> str:
        """Every row, with the main columns, as a table for a terminal."""
        return text_table(*self._cells())

    def __len__(self) -> int:
        if not isinstance(self._rows, Query):
            return len(self._rows)
        with self._session() as session:
            return self._rows.count(session)

    def __iter__(self) -> Iterator[dict[str, Any]]:
        for batch in self.to_arrow().to_batches(10_000):
            yield from batch.to_pylist()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.to_arrow().__arrow_c_stream__(requested_schema)

    def __repr__(self) -> str:
        if self._database.closed:
            return "<Result of a closed repository>"
        return f"{self.head().to_text()}\n({self._caption()})"

    def _repr_html_(self) -> str | None:
        return None if self._database.closed else html_table(*self.head()._cells(), self._caption())

    def _caption(self) -> str:
        total = len(self)
        return counted(total, "row") if total <= _PREVIEW_ROWS else f"the first {_PREVIEW_ROWS} of {total:,} rows"

    def _cells(self) -> tuple[list[str], list[list[Any]]]:
        table = self.to_arrow()
        table = table.select(self._shown) if self._shown else table
        return table.column_names, [column.to_pylist() for column in table.columns]

    @contextmanager
    def _batches(self) -> Iterator[pa.RecordBatchReader]:
        if not isinstance(self._rows, Query):
            yield self._rows.to_reader()
            return
        with self._session() as session, session.batches(self._rows.sql, self._rows.parameters) as rows:
            yield rows


class Changes(Result):
    """The patterns that are new, lost or changed from the snapshot `before` to the snapshot `after`."""

    def __init__(
        self, database: Database, rows: pa.Table, before: Snapshot, after: Snapshot, settings: workbooks.Settings
    ) -> None:
        # Trends go by shares, which the counts hide where the windows differ in size.
        same_size = before.transactions == after.transactions and "segment" not in rows.column_names
        shown = ["support"] if same_size else ["support", "relative_support"]
        if {"weighted_support", "previous_weighted_support"} <= set(rows.column_names):
            shown = ["support", "weighted_support"]
        shown += ["periodic_ratio", "coverage"] if before.tick_unit or after.tick_unit else []
        both = [side + name for name in shown for side in ("previous_", "")]
        main = ["segment", "pattern", "status", "trend", *both, "p_value", "significant", "names"]
        super().__init__(
            database, rows, [name for name in main if name in rows.column_names], settings=lambda _: settings
        )
        self.before, self.after, self._compared = before, after, settings

    def only(self, status: str) -> Changes:
        """Just the "new", "lost" or "changed" ones.

        Args:
            status: Which of those to keep.
        """
        if status not in ("new", "lost", "changed"):
            raise InputError(f"A status is new, lost or changed, not {status!r}.")
        rows = self.to_arrow().filter(pc.field("status") == status)
        return Changes(self._database, rows, self.before, self.after, [*self._compared, ("--status", status)])


def needed(package: str) -> Any:
    """An optional package, or an error that says how to get it."""
    try:
        return __import__(package)
    except ImportError as error:
        raise InputError(f"This needs {package}. Install it with: pip install {package}") from error
