"""Compiling, in a second process, the small kernels that follow a search. Numba compiles on only one core."""

from __future__ import annotations

import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from qpfdb.kernels import eclat, families, jit, periods

_COMPANIONS = (families.count_members, families.list_members, families.copy_to_members, periods.count_periods)


@contextmanager
def compiled_beside_search() -> Iterator[None]:
    """Should the search have to be compiled, have them in the disk cache by the time that it is ready."""
    started: list[subprocess.Popen[bytes]] = []

    def start(function: Callable[..., Any]) -> None:
        if function.__module__ == eclat.__name__ and not started:
            with suppress(OSError):  # They are then compiled here.
                nowhere = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
                started.append(subprocess.Popen([sys.executable, "-P", "-m", __name__], **nowhere))  # type: ignore[call-overload]

    jit.before_compiling.append(start)
    try:
        yield
    finally:
        jit.before_compiling.remove(start)
        for process in started:
            process.kill()
            process.wait()


if __name__ == "__main__":
    for companion in _COMPANIONS:
        companion.prepare()  # type: ignore[union-attr]
