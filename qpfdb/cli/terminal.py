"""Results on standard output; notes and a progress line on standard error."""

from __future__ import annotations

import logging
import shutil
import sys
import threading
import time
from collections.abc import Callable
from typing import Self

from qpfdb.core.display import inert
from qpfdb.core.progress import logger

_BAR = 20
_QUIET_SECONDS = 0.5

# Before so long, the pace says little.
_SECONDS_TO_JUDGE_PACE = 2


def _time_left(seconds: float, share: float | None) -> str:
    if not share or seconds < _SECONDS_TO_JUDGE_PACE:
        return ""
    left = seconds * (1 - share) / share
    return f", about {left / 60:,.0f} min left" if left > 90 else f", about {max(left, 1):.0f} s left"


class _Notes(logging.Handler):
    def __init__(self, show: Callable[[str], None]) -> None:
        super().__init__()
        self._show = show

    def emit(self, record: logging.LogRecord) -> None:
        self._show(getattr(record, "with_flags", None) or record.getMessage())


class Terminal:
    """Inside `with`, it shows the library's notes, and a thread redraws the progress line as time passes."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._work: tuple[str, float | None] | None = None
        self._since = self._step_since = 0.0
        self._drawn = 0
        self._done = threading.Event()

    def __enter__(self) -> Self:
        self._notes, self._level = _Notes(self.note), logger.level
        logger.addHandler(self._notes)
        logger.setLevel(logging.INFO)
        if sys.stderr.isatty():
            threading.Thread(target=self._redraw, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        logger.removeHandler(self._notes)
        logger.setLevel(self._level)
        self._done.set()
        self.idle()

    def result(self, text: str = "") -> None:
        self.idle()
        print(inert(text, keep="\n"), flush=True)

    def data(self, chunk: bytes) -> None:
        """CSV or JSON: exact for a file or a pipe, and inert on a terminal."""
        self.idle()
        sys.stdout.buffer.write(inert(chunk.decode(), keep="\n").encode() if sys.stdout.isatty() else chunk)

    def note(self, text: str) -> None:
        with self._lock:
            self._draw("")
            print(inert(text, keep="\n"), file=sys.stderr, flush=True)

    def progress(self, text: str, share: float | None) -> None:
        if self._work is None or self._work[0] != text:
            self._step_since = time.monotonic()
        if self._work is None:
            self._since = self._step_since
        self._work = text, share

    def idle(self) -> None:
        with self._lock:
            self._work = None
            self._draw("")

    def _redraw(self) -> None:
        while not self._done.wait(0.1):
            with self._lock:
                if self._work and (seconds := time.monotonic() - self._since) > _QUIET_SECONDS:
                    text, share = self._work
                    bar = "" if share is None else f" [{'#' * int(share * _BAR):-<{_BAR}}] {share:4.0%}"
                    left = _time_left(time.monotonic() - self._step_since, share)
                    self._draw(f"{inert(text)}{bar} {seconds:.0f} s{left}"[: shutil.get_terminal_size().columns - 1])

    def _draw(self, line: str) -> None:
        if line or self._drawn:
            print(f"\r{line:<{self._drawn}}", end="" if line else "\r", file=sys.stderr, flush=True)
        self._drawn = len(line)
