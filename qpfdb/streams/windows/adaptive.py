"""The adaptive window, whose size follows the data."""

from __future__ import annotations

from dataclasses import replace
from fractions import Fraction
from typing import TYPE_CHECKING

import numpy as np

from qpfdb.core.criteria import Criteria
from qpfdb.core.options import Option
from qpfdb.core.ragged import Ragged
from qpfdb.core.records import RunRecord, Snapshot
from qpfdb.core.selection import Selection
from qpfdb.core.thresholds import parse_share
from qpfdb.counting.itemsets import ItemsetIndex
from qpfdb.runs.searching import Search
from qpfdb.runs.snapshots import build_snapshot
from qpfdb.store import runs
from qpfdb.store.session import Session
from qpfdb.streams.windows.landmark import Landmark
from qpfdb.streams.windows.panes import Mine, Mined

if TYPE_CHECKING:
    from qpfdb.streams.recent import RecentLedger

MAX_DRIFT = Option(
    "max_drift", "the share of patterns that may change before old data is dropped (0.3)", parse_share, metavar="D"
)
_ANY_WORK = 10**9


class Adaptive(Landmark):
    """Grows until its patterns have drifted too far from those at its mark, and then drops everything up to there.

    A window that overflows has no patterns to compare. It has no drift, and the mark waits for a complete snapshot.
    """

    options = (MAX_DRIFT,)
    depends_on_patterns = True

    def resume(self, session: Session, run: RunRecord, previous: Snapshot | None) -> None:
        self._max_drift = MAX_DRIFT.parsed(self.written["max_drift"])
        self._mark = previous and runs.outline(session, run, previous.time_kind, previous.mark or 0)
        self._remembered: Ragged | None = None
        self._segment_ids: dict[str, int] = {}

    def next_selection(self, ledger: RecentLedger, criteria: Criteria, previous: Snapshot | None) -> Selection | None:
        grown = super().next_selection(ledger, criteria, previous)
        if grown is None or previous is None:
            return grown
        return grown.over(replace(grown.window, first_tid=previous.window.first_tid, start=previous.window.start))

    def take(
        self, ledger: RecentLedger, draft: Snapshot, search: Search, previous: Snapshot | None, mine: Mine
    ) -> Mined:
        mark, drift = self._mark, None
        if mark and self._remembered is None:
            self._remembered = self._keys(_mined_again(mark, search, mine))
        found = mine(draft, search, previous)
        if mark and self._remembered is not None and not found.overflow:
            drift = _drift(self._remembered, self._keys(found))
            if drift > self._max_drift:
                selection = search.selection.over(self.after(ledger, draft.window, mark.snapshot, mark.window.last_tid))
                draft = build_snapshot(draft.run, search.criteria, ledger, selection, previous, draft.revised_at)
                found, mark = mine(draft, replace(search, selection=selection), None), None
        if mark is None and not found.overflow:
            mark, self._remembered = found.snapshot, self._keys(found)
        self._mark = mark
        figures = {"drift": None if drift is None else float(drift), "mark": mark.snapshot if mark else None}
        return found._replace(snapshot=replace(found.snapshot, **figures))  # type: ignore[arg-type]

    def _keys(self, found: Mined) -> Ragged:
        """What identifies each pattern: its items, and its segment if the run has any."""
        if not found.patterns:
            return Ragged.of([])
        [patterns] = found.patterns
        if found.search.criteria.by is None:
            return patterns.items
        known = self._segment_ids
        ids = [known.setdefault(text, -1 - len(known)) for text in found.search.segmentation.texts.to_pylist()]
        return patterns.items.joined(Ragged.singles(np.array(ids, np.int32)[patterns["segment"]]))


def _mined_again(mark: Snapshot, search: Search, mine: Mine) -> Mined:
    """The patterns at the mark, whose snapshot may no longer be kept. They fitted then, whatever the limits are now."""
    criteria = replace(
        search.criteria, max_patterns=max(search.criteria.max_patterns, mark.patterns), max_work=_ANY_WORK
    )
    found = mine(mark, replace(search, selection=search.selection.over(mark.window), criteria=criteria), None)
    if found.overflow:
        raise found.overflow
    return found


def _drift(remembered: Ragged, present: Ragged) -> Fraction:
    both = int(np.count_nonzero(ItemsetIndex(remembered).find(present) >= 0))
    either = len(remembered) + len(present) - both
    return Fraction(either - both, max(either, 1))
