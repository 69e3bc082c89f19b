"""What a correction did to a dataset, as far as its runs need to know."""

from __future__ import annotations

from dataclasses import dataclass

from qpfdb.core.ragged import Longs
from qpfdb.core.records import DatasetRecord


@dataclass(frozen=True, eq=False)
class Change:
    """Transactions before `first_tid` are unchanged. `earliest` is the lowest time among the added ones.

    If stored ones were moved or removed, `places` has an entry for each transaction from `first_tid` on: its old tid,
    or that of the one it replaces, or else one past the old end.
    """

    before: DatasetRecord
    after: DatasetRecord
    first_tid: int
    earliest: int | None = None
    places: Longs | None = None

    @property
    def is_correction(self) -> bool:
        """Whether transactions changed within what a snapshot may have covered."""
        through = self.before.complete_through
        return self.places is not None or (
            through is not None and self.earliest is not None and self.earliest <= through
        )

    def first_stale_tid(self, level: str) -> int | None:
        """The first transaction that a run at this level may now see differently, if any."""
        before, after = self.before, self.after
        recategorised = level == "category" and before.category_version != after.category_version
        if recategorised or (self.is_correction and before.first_offset != after.first_offset):
            return 1
        return self.first_tid if self.is_correction else None
