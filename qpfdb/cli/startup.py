"""Starting the program's own process quickly. None of this suits a process that calls `main` among other work."""

from __future__ import annotations

import sys


class _NoPandas:
    def find_spec(self, name: str, *_: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name)


def spare_pandas() -> None:
    """Arrow's first conversion imports pandas if it can, which takes longer than most commands. None needs it."""
    import pyarrow as pa

    sys.meta_path.insert(0, finder := _NoPandas())
    pa.array([])
    sys.meta_path.remove(finder)
