"""Recognising, creating and upgrading a store's schema."""

from __future__ import annotations

import re
from functools import cache
from pathlib import Path

from sqlalchemy import Connection

from qpfdb.model.errors import InputError
from qpfdb.store.tables import SCHEMA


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
            WHERE schema_name = 'main' AND NOT internal AND NOT temporary AND NOT contains(sql, '{SCHEMA}')"""
        ).scalars()
    )


def upgrade(connection: Connection, revision: str = "head") -> None:
    """Run the revisions inside the connection's transaction."""
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(_folder("migrations")).replace("%", "%%"))
    command.upgrade(config, revision)


def install_views(connection: Connection) -> None:
    """Run the files of sql/, whose numbers put each after what it uses."""
    scripts = [path.read_text("utf-8") for path in sorted(_folder("sql").glob("*.sql"))]
    views = {name for script in scripts for name in re.findall(r"CREATE OR REPLACE VIEW (\w+) AS", script)}
    if taken := sorted(views.intersection(user_objects(connection))):
        raise InputError(
            f"This version of qpfdb needs the name {taken[0]!r} for a view, but a table or view of yours has it. "
            "Rename yours with any DuckDB client, then run `qpfdb upgrade`."
        )
    connection.connection.driver_connection.execute("\n".join(scripts))  # type: ignore[union-attr]
