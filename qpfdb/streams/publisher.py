"""Keeping a stream's published copy fresh."""

from __future__ import annotations

import time
from contextlib import suppress
from pathlib import Path

from qpfdb.core.errors import QpfdbError, StoreLockedError
from qpfdb.core.progress import note
from qpfdb.store import copies
from qpfdb.store.database import Database

# Resting four times as long as a copy took keeps publishing to a fifth of the time.
_REST = 4
_RETRY_SECONDS = 1.0


class Publisher:
    """`stale` says that the store has changed since the last copy."""

    def __init__(self, database: Database, target: Path, remembered: bool) -> None:
        # Only a target that was just named is refused: trouble with a copy must not keep a stream from restarting.
        with suppress(QpfdbError if remembered else StoreLockedError):
            copies.check_replaceable(database, target)
        note(f"Publishing to {target}." + (" The run remembers that; --publish '' stops it." if remembered else ""))
        self._database, self._target = database, target
        self._mark: object = None
        self._due, self._failing = 0.0, False
        self.stale = True

    def refresh(self, now: bool = False) -> None:
        """Publish if there is something new and, unless `now`, enough time has passed.

        Only with `now` is a failure raised: otherwise the caller would take a commit that succeeded for a failed one.
        """
        if (not self.stale and self._target.exists()) or not (now or time.monotonic() >= self._due):
            return
        with self._database.exclusively(patient=True):
            started = time.monotonic()
        try:
            self._mark = copies.publish(self._database, self._target, self._mark)
            self.stale = self._failing = False
        except (QpfdbError, OSError) as error:
            if now:
                raise
            if not self._failing:
                note(f"The published copy is behind, and will be tried again: {error}")
            self._failing = True
        finished = time.monotonic()
        self._due = finished + max(_REST * (finished - started), _RETRY_SECONDS if self._failing else 0)
