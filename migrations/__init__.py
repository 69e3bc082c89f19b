"""The Alembic revisions, shipped as `qpfdb.migrations`."""
