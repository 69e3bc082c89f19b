"""Keeping a stream's published copy fresh."""

from __future__ import annotations

import time
from pathlib import Path

from qpfdb.store import copies
from qpfdb.store.database import Database

# Resting four times as long as a copy took keeps publishing to a fifth of the time.
_REST = 4


class Publisher:
    """`stale` says that the store has changed since the last copy."""

    def __init__(self, database: Database, target: Path) -> None:
        copies.check_replaceable(database, target)
        self._database, self._target = database, target
        self._mark: object = None
        self._due = 0.0
        self.stale = True

    def refresh(self, now: bool = False) -> None:
        """Publish if there is something new and, unless `now`, enough time has passed."""
        started = time.monotonic()
        if self.stale and (now or started >= self._due):
            self._mark = copies.publish(self._database, self._target, self._mark, patient=True)
            self.stale, finished = False, time.monotonic()
            self._due = finished + _REST * (finished - started)
