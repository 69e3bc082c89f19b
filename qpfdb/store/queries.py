"""Queries whose results stay in the database until they are asked for."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import duckdb
import pyarrow as pa

from qpfdb.core.errors import InputError, StoreError
from qpfdb.store import schema, statements, targets
from qpfdb.store.database import Database
from qpfdb.store.engine import first_line, is_interrupt
from qpfdb.store.session import Parameters, Session
from qpfdb.store.statements import Statement
from qpfdb.store.torn import is_checksum_error

_TRANSACTION_WORDS = {"begin", "start", "commit", "end", "rollback", "abort"}
_USER_ERRORS = (
    duckdb.ProgrammingError,
    duckdb.DataError,
    duckdb.IntegrityError,
    duckdb.NotSupportedError,
    duckdb.IOException,
    duckdb.TransactionException,
)


@dataclass(frozen=True)
class Query:
    """`order` is kept apart from the text, so that counting needs no sort."""

    text: str
    parameters: Parameters = None
    order: str = ""
    limit: int | None = None
    # Given a count, returns a cheaper query that still includes that many leading rows.
    leading: Callable[[int], str] | None = None

    def first(self, rows: int) -> Query:
        return replace(self, limit=rows if self.limit is None else min(rows, self.limit))

    @property
    def sql(self) -> str:
        text = self.leading(self.limit) if self.leading and self.limit is not None else self.text
        text = f"{text} ORDER BY {self.order}" if self.order else text
        return text if self.limit is None else f"SELECT * FROM ({text}\n) LIMIT {self.limit}"

    def count(self, session: Session) -> int:
        rows = session.arrow(f"SELECT count(*) FROM ({self.text}\n)", self.parameters)[0][0].as_py()
        return rows if self.limit is None else min(rows, self.limit)


def run_sql(database: Database, text: str, parameters: Parameters, read_only: bool) -> Query | pa.Table:
    """Run a user's SQL in one transaction. A lone SELECT is only checked, and comes back as a query."""
    if parameters is not None and not isinstance(parameters, list | tuple | dict):
        raise InputError(f"Give the query's parameters as a list or a dict, such as [{parameters!r}].")
    script = statements.split(text)
    if not script or any(statement.body[0] in _TRANSACTION_WORDS for statement in script):
        raise InputError("Give one or more SQL statements, without BEGIN or COMMIT: each call is one transaction.")
    _check_not_lasting(script)
    read_only = read_only or database.read_only
    write = not (read_only or all(statement.is_query for statement in script))
    resets = [statement.reset for statement in script if statement.reset]
    with database.transaction(write=write) as session, user_sql(), _followed_by(session, resets):
        for statement in script:
            if read_only:
                _check_parses(session, statement)
                statements.check_reads(statement)
            else:
                statements.check_writes(statement, partial(_check_target, database))
        if write:
            session.memory.clear()
        for statement in script[:-1]:
            _check_plan(session, statement, None, read_only)
            session.arrow(statement.text)
        last = script[-1]
        _check_plan(session, last, parameters, read_only)
        query = Query(last.text.strip(), parameters)
        if len(script) == 1 and _kinds(session, last) == ["SELECT"] and last.is_query and _can_nest(session, query):
            session.arrow(query.first(0).sql, parameters)
            return query
        return session.arrow(last.text, parameters)


def _check_not_lasting(script: list[Statement]) -> None:
    """Refuse a setting that is meant to outlast the call, since it would affect qpfdb's own SQL too."""
    if script[-1].reset:
        raise InputError(
            f"`{script[-1].text.strip()}` holds only for the statements that follow it in the same call. "
            "Put your query after it, with a semicolon between them."
        )
    for name in filter(None, (statement.temporary_name for statement in script)):
        if name in schema.view_names():
            raise InputError(f"A temporary {name!r} would hide qpfdb's own view. Give it another name.")


@contextmanager
def _followed_by(session: Session, resets: list[str]) -> Iterator[None]:
    """Put settings back, whatever happens. A rollback does not, and a failed transaction runs nothing until then."""

    def reset() -> None:
        for text in resets:
            with suppress(duckdb.Error):
                session.driver.execute(text)

    if resets:
        session.on_rollback.append(reset)
    try:
        yield
    finally:
        reset()


def _kinds(session: Session, statement: Statement) -> list[str]:
    return [parsed.type.name for parsed in session.driver.extract_statements(statement.text)]


def _check_parses(session: Session, statement: Statement) -> None:
    """Report a syntax error as such. PRAGMA and IMPORT are skipped: DuckDB 1.5 acts on them while parsing."""
    if statement.body[0] not in ("pragma", "import"):
        _kinds(session, statement)


def _check_target(database: Database, path: Path, replaced: bool) -> None:
    if not replaced:
        targets.check_not_store(database, path)
    elif database.path and database.path.is_relative_to(path):
        raise InputError(f"{path} is or holds the store. Write somewhere else.")
    else:
        # DuckDB writes to tmp_NAME first, and may clear a folder or write through the links in it.
        for file in (path, path.parent / f"tmp_{path.name}", *(path.rglob("*") if path.is_dir() else ())):
            targets.check_overwritable(database, file.resolve())


def _check_plan(session: Session, statement: Statement, parameters: Parameters, read_only: bool) -> None:
    """Views and macros can hide a function that writes. A query's plan shows it."""
    query = statement.inner
    # DuckDB 1.5 splits a PIVOT into several statements, and cannot explain it.
    if statement.runs_query and len(_kinds(session, query)) == 1:
        try:
            plans = session.driver.execute(f"EXPLAIN (FORMAT JSON)\n{query.text}", parameters).fetchall()
        except _USER_ERRORS as error:
            # The error quotes a line of the query. Number it as the user would, without the line of EXPLAIN.
            error.args = (re.sub(r"(?m)^LINE (\d+):", lambda found: f"LINE {int(found[1]) - 1}:", str(error)),)
            raise
        for _, plan in plans:
            steps = json.loads(plan)
            for step in steps:
                statements.check_operator(step["name"].strip().lower(), read_only)
                steps += step["children"]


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
        if is_checksum_error(str(error)):
            raise
        _check_room(error)
        hint = "Add --write, or connect without read_only." if "read-only mode" in str(error) else ""
        raise InputError(f"The query failed. {str(error).strip()}\n{hint}".strip()) from error


def parts_of(rows: pa.RecordBatchReader) -> Iterator[pa.RecordBatch]:
    """The batches of a user's query. Once it is under way, Arrow reports its failure as an OSError."""
    try:
        yield from rows
    except OSError as error:
        if is_interrupt(error):
            raise KeyboardInterrupt from error
        _check_room(error)
        raise InputError(f"The query failed. {str(error).strip()}") from error


def _check_room(error: Exception) -> None:
    """A full disk under DuckDB's own spill files is no fault of the query."""
    if "Could not write file" in (message := first_line(error)) and "duckdb_temp_" in message:
        raise StoreError(
            f"The query does not fit in memory, and cannot be spilled to disk ({message}). Free some space there, "
            "or give it more memory. Nothing of it was stored."
        ) from error


@contextmanager
def in_utc(session: Session) -> Iterator[None]:
    """DuckDB's zoned times carry no zone of their own, and would otherwise take the machine's."""
    before = session.driver.execute("SELECT current_setting('TimeZone')").fetchone()[0]
    with _followed_by(session, [f"SET TimeZone = '{before}'"]):
        session.driver.execute("SET TimeZone = 'UTC'")
        yield
