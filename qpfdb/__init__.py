"""qpfdb: which items occur together, how regularly, and how that changes as data arrives.

`mine` mines without a store. `connect` opens a store, for runs that are kept, streams and SQL.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from qpfdb.core.errors import InputError, LimitError, MinerError, QpfdbError, StoreError, StoreLockedError

if TYPE_CHECKING:
    from qpfdb.api.dataset import Dataset
    from qpfdb.api.mining import mine
    from qpfdb.api.repository import Repository, connect, repair
    from qpfdb.api.results import Result
    from qpfdb.api.run import PatternResult, Run
    from qpfdb.api.stream import Stream
    from qpfdb.core.explanation import Explanation
    from qpfdb.core.records import Snapshot

__all__ = [
    "Dataset",
    "Explanation",
    "InputError",
    "LimitError",
    "MinerError",
    "PatternResult",
    "QpfdbError",
    "Repository",
    "Result",
    "Run",
    "Snapshot",
    "StoreError",
    "StoreLockedError",
    "Stream",
    "connect",
    "mine",
    "repair",
]

# Imported on first use, so that `qpfdb --help` needs no database and reading a store needs no Numba.
_MODULES = {
    "Dataset": "api.dataset",
    "Explanation": "core.explanation",
    "PatternResult": "api.run",
    "Repository": "api.repository",
    "Result": "api.results",
    "Run": "api.run",
    "Snapshot": "core.records",
    "Stream": "api.stream",
    "connect": "api.repository",
    "mine": "api.mining",
    "repair": "api.repository",
}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module 'qpfdb' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"qpfdb.{_MODULES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
