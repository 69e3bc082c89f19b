"""qpfdb: which items occur together, how regularly, and how that changes as data arrives.

`mine` mines without a store. `connect` opens a store, for runs that are kept, streams and SQL.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from qpfdb.model.errors import InputError, LimitError, MinerError, QpfdbError, StoreError, StoreLockedError

if TYPE_CHECKING:
    from qpfdb.model.explanation import Explanation
    from qpfdb.model.records import Snapshot
    from qpfdb.repository.dataset import Dataset
    from qpfdb.repository.mining import mine
    from qpfdb.repository.repository import Repository, connect
    from qpfdb.repository.results import PatternResult, Result
    from qpfdb.repository.run import Run
    from qpfdb.repository.stream import Stream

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
]

# Imported on first use, so that `qpfdb --help` needs no database and reading a store needs no Numba.
_MODULES = {
    "Dataset": "repository.dataset",
    "Explanation": "model.explanation",
    "PatternResult": "repository.results",
    "Repository": "repository.repository",
    "Result": "repository.results",
    "Run": "repository.run",
    "Snapshot": "model.records",
    "Stream": "repository.stream",
    "connect": "repository.repository",
    "mine": "repository.mining",
}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module 'qpfdb' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"qpfdb.{_MODULES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
