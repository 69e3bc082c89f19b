"""Recognising, creating and upgrading a store's schema."""

from __future__ import annotations

import re
from functools import cache
from pathlib import Path

from sqlalchemy import Connection
from sqlalchemy.schema import CreateTable

from qpfdb.core.errors import InputError
from qpfdb.store.tables import SCHEMA, metadata


def _folder(name: str) -> Path:
    """An install has sql/ and migrations/ inside the package, and a checkout has them beside it."""
    package = Path(__file__).resolve().parents[1]
    return package / name if (package / name).is_dir() else package.parent / name


@cache
def revisions() -> list[str]:
    """The known revisions in order, from their file names: importing Alembic would slow every command."""
    return sorted(path.name.partition("_")[0] for path in _folder("migrations").glob("versions/[0-9]*.py"))


def head_revision() -> str:
    return revisions()[-1]


def stored_revision(connection: Connection) -> str | None:
    found = connection.exec_driver_sql(
        f"SELECT 1 FROM duckdb_tables() WHERE schema_name = '{SCHEMA}' AND table_name = 'alembic_version'"
    )
    if not found.first():
        return None
    return connection.exec_driver_sql(f"SELECT max(version_num) FROM {SCHEMA}.alembic_version").scalar()


def user_objects(connection: Connection) -> list[str]:
    """The names of the tables and views in schema `main` that qpfdb did not make."""
    return list(
        connection.exec_driver_sql(
            f"""SELECT lower(table_name) FROM duckdb_tables() WHERE schema_name = 'main' AND NOT temporary
            UNION ALL SELECT lower(view_name) FROM duckdb_views()
            WHERE schema_name = 'main' AND NOT internal AND NOT temporary
                AND NOT (contains(sql, '{SCHEMA}') AND starts_with(coalesce(comment, ''), 'One row per'))"""
        ).scalars()
    )


def create(connection: Connection) -> None:
    """Make the newest format in an empty database, without the time that Alembic and its revisions take."""
    made = [f"{CreateTable(table).compile(connection)};" for table in metadata.tables.values()]
    connection.connection.driver_connection.execute(  # type: ignore[union-attr]
        f"""CREATE SCHEMA {SCHEMA};
        CREATE TABLE {SCHEMA}.alembic_version (version_num VARCHAR PRIMARY KEY);
        INSERT INTO {SCHEMA}.alembic_version VALUES ('{head_revision()}');
        {"".join(made)}
        {_script()}"""
    )


def upgrade(connection: Connection, revision: str = "head") -> None:
    """Run the revisions inside the connection's transaction."""
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(_folder("migrations")).replace("%", "%%"))
    command.upgrade(config, revision)


@cache
def _script() -> str:
    """The files of sql/, whose numbers put each after what it uses."""
    return "\n".join(path.read_text("utf-8") for path in sorted(_folder("sql").glob("*.sql")))


def view_names() -> set[str]:
    return set(re.findall(r"CREATE OR REPLACE VIEW (\w+) AS", _script()))


def install_views(connection: Connection) -> None:
    if taken := sorted(view_names().intersection(user_objects(connection))):
        raise InputError(
            f"This version of qpfdb needs the name {taken[0]!r} for a view, but a table or view of yours has it. "
            "Rename yours with any DuckDB client, then run `qpfdb upgrade`."
        )
    connection.connection.driver_connection.execute(_script())  # type: ignore[union-attr]
