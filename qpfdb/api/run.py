"""A stored run."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any

from qpfdb.api.results import PatternResult, Result
from qpfdb.core.criteria import Items, item_names
from qpfdb.core.display import counted, inert
from qpfdb.core.errors import InputError
from qpfdb.core.records import RunRecord, Snapshot
from qpfdb.core.thresholds import Number
from qpfdb.store import lookup, queries, runs
from qpfdb.store.database import Database
from qpfdb.store.files import PathLike

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

    from qpfdb.analysis.changes import Changes
    from qpfdb.core.explanation import Explanation


class Run:
    """One set of criteria on one dataset. Wherever a snapshot's number is left out, the newest is meant."""

    def __init__(self, database: Database, name: str) -> None:
        self._database, self.name = database, name

    def _record(self) -> RunRecord:
        with self._database.transaction() as session:
            return lookup.run_named(session, self.name)

    @property
    def criteria(self) -> dict[str, Any]:
        """The criteria as they were given."""
        return dict(self._record().written)

    @property
    def is_stream(self) -> bool:
        return self._record().window_model is not None

    @property
    def dataset_name(self) -> str:
        with self._database.transaction() as session:
            return lookup.dataset_of(session, self._record()).name

    def snapshot(self, number: int | None = None) -> Snapshot:
        """A snapshot's window, resolved thresholds and counts."""
        with self._database.transaction() as session:
            return lookup.snapshot_of(session, self._record(), number)

    def snapshots(self) -> list[Snapshot]:
        """Every kept snapshot, oldest first."""
        with self._database.transaction() as session:
            record = self._record()
            return runs.snapshots(session, record, lookup.dataset_of(session, record).time_kind)

    def patterns(self, *, snapshot: int | None = None, contains: Items | None = None) -> PatternResult:
        """The snapshot's patterns, or those that hold every item of `contains`."""
        found = self.snapshot(snapshot)
        return PatternResult(
            self._database, queries.patterns_of(self.name, found.snapshot, item_names(contains)), self, found
        )

    def rules(
        self,
        min_confidence: Number | None = None,
        *,
        min_lift: Number | None = None,
        max_rhs: int = 1,
        snapshot: int | None = None,
        max_rules: int | None = None,
    ) -> Result:
        """Find the association rules of a snapshot, and store them in place of any that it had.

        A consequent has at most `max_rhs` items. The strongest lift comes first. With no thresholds, this just
        returns the rules that are stored.
        """
        found = self.snapshot(snapshot)
        if min_confidence is not None:
            from qpfdb.analysis.rules import store_rules

            with self._database.transaction(write=True) as session:
                store_rules(session, self.name, found.snapshot, min_confidence, min_lift, max_rhs, max_rules)
        elif min_lift is not None or max_rhs != 1:
            raise InputError("Finding rules needs min_confidence. With no thresholds, the stored rules are returned.")
        shown, version = (
            ["lhs", "rhs", "support", "confidence", "lift"],
            partial(runs.version, snapshot=found, with_rules=True),
        )
        return Result(self._database, queries.rules_of(self.name, found.snapshot), shown, version)

    def explain(self, items: Items, *, snapshot: int | None = None) -> Explanation:
        """The measures and history of any itemset in a snapshot's window, and why it is or is not a pattern."""
        from qpfdb.analysis.explain import explain_in_run

        with self._database.transaction() as session:
            return explain_in_run(session, self.name, snapshot, item_names(items))

    def changes(
        self, *, snapshot: int | None = None, against: str | Run | None = None, against_snapshot: int | None = None
    ) -> Changes:
        """What is new, lost or changed since another snapshot or run, the largest changes first.

        By default a stream's snapshot is compared with the one before, and a batch run with its dataset's
        run before.
        """
        from qpfdb.analysis.changes import compare

        other = against.name if isinstance(against, Run) else against
        return compare(self._database, self.name, snapshot, other, against_snapshot)

    def report(self, path: PathLike, *, snapshot: int | None = None) -> None:
        """Write one HTML page that works offline: the leading patterns and, for a stream, its trends and changes."""
        from qpfdb.analysis.report import write_report

        write_report(self._database, self, path, snapshot)

    def plot(self, *, snapshot: int | None = None) -> Figure:
        """A plotly figure of the snapshot's patterns and, for a stream, of the trends up to it."""
        from qpfdb.analysis.report import plot_run

        return plot_run(self._database, self, snapshot)

    def describe(self, snapshot: int | Snapshot | None = None) -> list[str]:
        """The window, the resolved thresholds and the narrowing, a line each."""
        return self._record().describe(snapshot if isinstance(snapshot, Snapshot) else self.snapshot(snapshot))

    def advice(self, snapshot: int | None = None) -> str:
        """Which criterion to relax, for a snapshot that has no patterns."""
        from qpfdb.analysis.advice import advice
        from qpfdb.runs.stored import StoredSnapshot

        with self._database.transaction() as session:
            return advice(StoredSnapshot.open(session, self.name, snapshot))

    def __str__(self) -> str:
        if self._database.closed:
            return f"Run {self.name!r} of a closed repository"
        with self._database.transaction() as session:
            if (record := lookup.find_run(session, self.name)) is None:
                return f"Run {self.name!r}, which is not stored"
            newest, _ = runs.checkpoint(session, record)
        kind = f"{record.window_model} stream " if record.window_model else ""
        if not newest:
            return f"Run {self.name!r}: {kind}on {self.dataset_name!r}, no snapshot yet"
        size = counted(self.snapshot().patterns, record.criteria.kind + " pattern")
        return f"Run {self.name!r}: {kind}on {self.dataset_name!r}, {size}" + (f" in snapshot {newest}" if kind else "")

    def __repr__(self) -> str:
        return f"<{self}>"

    def _repr_html_(self) -> str | None:
        from html import escape

        if self._database.closed or not self.snapshots():
            return None
        lines = "<br>".join(escape(inert(line)) for line in self.describe())
        return f"<p><b>{escape(str(self))}</b><br>{lines}</p>{self.patterns()._repr_html_()}"
