"""Runs the revisions in one transaction, then makes the views anew."""

from alembic import context
from sqlalchemy import Connection, make_url, text

from qpfdb import runs
from qpfdb.store.engine import make_engine
from qpfdb.store.schema import head_revision, install_views
from qpfdb.store.session import Session
from qpfdb.store.tables import SCHEMA, metadata


def migrate(connection: Connection) -> None:
    import duckdb_sqlalchemy.alembic_impl  # noqa: F401  (teaches Alembic the dialect)

    connection.execute(text(f"CREATE SCHEMA IF NOT EXISTS {SCHEMA}"))
    context.configure(connection, target_metadata=metadata, version_table_schema=SCHEMA)
    before = context.get_context().get_current_revision()
    context.run_migrations()
    if before != context.get_context().get_current_revision() == head_revision():
        install_views(connection)
        if before in ("0001", "0002"):
            runs.upgrading.add_coverage(Session(connection))
            runs.upgrading.complete_rules(Session(connection))


if given := context.config.attributes.get("connection"):
    migrate(given)
else:
    default = make_url(context.config.get_main_option("sqlalchemy.url", "")).database
    with make_engine(context.get_x_argument(as_dictionary=True).get("store", default)).begin() as opened:
        migrate(opened)
