"""What Ctrl-C does to a command, and what to say about it."""

from __future__ import annotations

import signal
import threading
from types import FrameType
from typing import Self

from qpfdb.store.interrupts import finished

# These commit again and again, so no commit is their last step.
_STEPWISE = ("stream", "demo")
# The step that completes these has the command's name. For any other it is a commit.
_OWN_STEP = ("publish", "compact", "upgrade", "repair")


class Interrupts:
    """Inside `with`, a first Ctrl-C that comes after the command's change is stored lets the command finish."""

    def __init__(self) -> None:
        self.command = ""
        self.came_too_late = False
        self._before = finished.copy()
        self._handler = signal.getsignal(signal.SIGINT)
        self._active = callable(self._handler) and threading.current_thread() is threading.main_thread()

    def __enter__(self) -> Self:
        if self._active:
            signal.signal(signal.SIGINT, self._on_interrupt)
        return self

    def __exit__(self, *_: object) -> None:
        if self._active:
            signal.signal(signal.SIGINT, self._handler)

    def _has_stored(self) -> bool:
        step = self.command if self.command in _OWN_STEP else "commit"
        return finished[step] > self._before[step]

    def _on_interrupt(self, number: int, frame: FrameType | None) -> None:
        if self._has_stored() and self.command not in _STEPWISE and not self.came_too_late:
            self.came_too_late = True
        elif callable(self._handler):
            self._handler(number, frame)

    def outcome(self) -> str:
        """What an interrupted command leaves."""
        if not self._has_stored():
            return "Nothing was stored."
        if self.command in _STEPWISE:
            return "What was committed until now stays."
        return "The change was already stored, and only the output is cut short."
