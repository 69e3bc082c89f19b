"""`pyarrow.compute`, imported on first use: it is slow to import, and reading a store needs none of it."""

from typing import Any


def __getattr__(name: str) -> Any:
    if name.startswith("__"):
        raise AttributeError(name)
    import pyarrow.compute

    return getattr(pyarrow.compute, name)
