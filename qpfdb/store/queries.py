"""Queries whose results stay in the database until they are asked for."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

import duckdb
import pyarrow as pa

from qpfdb.core.errors import InputError
from qpfdb.store.session import Parameters, Session

_USER_ERRORS = (
    duckdb.ProgrammingError,
    duckdb.DataError,
    duckdb.IntegrityError,
    duckdb.NotSupportedError,
    duckdb.IOException,
)


@dataclass(frozen=True)
class Query:
    """`order` is kept apart from the text, so that counting needs no sort."""

    text: str
    parameters: Parameters = None
    order: str = ""
    limit: int | None = None

    def first(self, rows: int) -> Query:
        return replace(self, limit=rows if self.limit is None else min(rows, self.limit))

    @property
    def sql(self) -> str:
        text = f"{self.text} ORDER BY {self.order}" if self.order else self.text
        return text if self.limit is None else f"SELECT * FROM ({text}\n) LIMIT {self.limit}"

    def count(self, session: Session) -> int:
        rows = session.arrow(f"SELECT count(*) FROM ({self.text}\n)", self.parameters)[0][0].as_py()
        return rows if self.limit is None else min(rows, self.limit)


def patterns_of(run: str, snapshot: int, contains: Sequence[str]) -> Query:
    # The test on the text is only a quick first sieve.
    tests = " AND contains(pattern, replace(?, '\"', '\"\"')) AND list_contains(items, ?)" * len(contains)
    parameters = [run, snapshot, *(item for item in contains for _ in range(2))]
    return Query(
        f"SELECT * FROM patterns WHERE run = ? AND snapshot = ?{tests}", parameters, "support DESC, length, items"
    )


def rules_of(run: str, snapshot: int) -> Query:
    order = "lift DESC, confidence DESC, support DESC, lhs, rhs"
    return Query("SELECT * FROM rules WHERE run = ? AND snapshot = ?", [run, snapshot], order)


def run_statements(session: Session, text: str, parameters: Parameters, read_only: bool) -> Query | pa.Table:
    """Run a user's SQL. A lone SELECT is only checked, and comes back as a query."""
    if parameters is not None and not isinstance(parameters, list | tuple | dict):
        raise InputError(f"Give the query's parameters as a list or a dict, such as [{parameters!r}].")
    with user_sql():
        statements = session.driver.extract_statements(text)
        kinds = {statement.type.name for statement in statements}
        if not kinds or "TRANSACTION" in kinds:
            raise InputError("Give one or more SQL statements, without BEGIN or COMMIT: each call is one transaction.")
        if read_only and kinds & {"INSERT", "UPDATE", "DELETE", "DROP", "ALTER", "MERGE_INTO"}:
            raise InputError("The store is open read-only. To change it, add --write, or connect without read_only.")
        query = Query(text.strip().rstrip(";"), parameters)
        if kinds == {"SELECT"} and len(statements) == 1 and _can_nest(session, query):
            session.arrow(query.first(0).sql, parameters)
            return query
        return session.arrow(text, parameters)


def _can_nest(session: Session, query: Query) -> bool:
    try:
        return len(session.driver.extract_statements(query.first(0).sql)) == 1
    except duckdb.ParserException:
        return False


@contextmanager
def user_sql() -> Iterator[None]:
    """Report a failure as a fault in the query, not in the store."""
    try:
        yield
    except _USER_ERRORS as error:
        hint = "Add --write, or connect without read_only." if "read-only mode" in str(error) else ""
        raise InputError(f"The query failed. {str(error).strip()}\n{hint}".strip()) from error


@contextmanager
def in_utc(session: Session) -> Iterator[None]:
    """DuckDB's zoned times carry no zone of their own, and would otherwise take the machine's."""
    before = session.driver.execute("SELECT current_setting('TimeZone')").fetchone()[0]
    session.driver.execute("SET TimeZone = 'UTC'")
    yield
    session.driver.execute("SET TimeZone = ?", [before])
