"""The damped window, the paper's time-fading model."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from qpfdb.core.criteria import Criteria
from qpfdb.core.fading import Decay, parse_decay
from qpfdb.core.options import Option
from qpfdb.core.records import RunRecord, Snapshot
from qpfdb.core.selection import Selection
from qpfdb.store import runs
from qpfdb.store.session import Session
from qpfdb.streams.windows.landmark import Landmark

if TYPE_CHECKING:
    from qpfdb.streams.recent import RecentLedger

DECAY = Option("decay", "the share of its weight that a transaction keeps at each pane (0.9)", parse_decay, metavar="D")


class Damped(Landmark):
    """Every transaction loses weight at each snapshot, and leaves when it has none."""

    options = (DECAY,)
    is_weighted = stays_in_memory = True

    def resume(self, session: Session, run: RunRecord, previous: Snapshot | None) -> None:
        self._decay = Decay(DECAY.parsed(self.written["decay"]))
        # Where each snapshot so far ended.
        self._last_tids = runs.last_tids(session, run, previous.snapshot if previous else 0)

    def next_selection(self, ledger: RecentLedger, criteria: Criteria, previous: Snapshot | None) -> Selection | None:
        if previous and previous.snapshot > len(self._last_tids):
            self._last_tids.append(previous.window.last_tid)
        if (grown := super().next_selection(ledger, criteria, previous)) is None:
            return None
        # A forecast may have added later snapshots.
        window, earlier = grown.window, self._last_tids[: previous.snapshot if previous else 0]
        fading = self._decay.fading([*earlier, window.last_tid])
        if faded := len(earlier) + 1 - len(fading.weights):
            window = self.after(ledger, window, faded, self._last_tids[faded - 1])
        return replace(grown, window=window, fading=fading)
