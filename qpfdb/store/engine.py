"""How every connection to a store is made."""

from __future__ import annotations

from sqlalchemy import URL, Engine, NullPool, create_engine

# BI drivers lag behind DuckDB, so files are written in a format that old clients read.
STORAGE_VERSION = "v1.0.0"


def make_engine(path: str | None, read_only: bool = False) -> Engine:
    """An engine whose connections let go of the file when they close. No path: in memory."""
    config = {
        "storage_compatibility_version": STORAGE_VERSION,
        "autoinstall_known_extensions": False,
        "python_enable_replacements": False,
    }
    return create_engine(
        URL.create("duckdb", database=path or ":memory:"),
        poolclass=NullPool,
        connect_args={"read_only": read_only, "config": config},
    )
