"""Starting and ending the program quickly. Only `importing` suits a process that calls `main` among other work."""

from __future__ import annotations

import atexit
import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from importlib import import_module
from typing import NoReturn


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


@contextmanager
def importing(names: Sequence[str]) -> Iterator[None]:
    """Import these modules on another thread, while the code inside waits for DuckDB. That code must not need them."""

    def load() -> None:
        with suppress(Exception):  # The command will meet the same error, and report it.
            for name in names:
                import_module(name)

    thread, interval = threading.Thread(target=load, name="qpfdb-imports"), sys.getswitchinterval()
    # By default each return from DuckDB would wait 5 ms, and the imports would be over before its work began.
    sys.setswitchinterval(0.0002)
    try:
        thread.start()
        yield
        thread.join()
    finally:
        sys.setswitchinterval(interval)


def sharing_compilation() -> AbstractContextManager[None]:
    from qpfdb.counting.workers import thread_count
    from qpfdb.kernels.companions import compiled_beside_search

    return compiled_beside_search() if thread_count(None) > 1 else nullcontext()


def skipping_teardown() -> Callable[[], NoReturn]:
    """A way to exit with success that runs the exit handlers added since, but does not free each module and object."""
    succeeded = False

    @atexit.register
    def leave() -> None:
        if succeeded:
            with suppress(OSError):
                sys.stdout.flush()
                os._exit(0)

    def succeed() -> NoReturn:
        nonlocal succeeded
        succeeded = True
        sys.exit(0)

    return succeed
