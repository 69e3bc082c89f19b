"""A stored run, and its patterns."""

from __future__ import annotations

from functools import partial
from html import escape
from typing import TYPE_CHECKING, Any

import qpfdb.runs
from qpfdb import analysis, partitions
from qpfdb.api.results import Changes, Result, needed
from qpfdb.core.criteria import Items, item_names
from qpfdb.core.display import counted, inert
from qpfdb.core.errors import InputError
from qpfdb.core.options import written_options
from qpfdb.core.records import RunRecord, Snapshot
from qpfdb.core.rule_options import RULE_OPTIONS
from qpfdb.core.thresholds import Number
from qpfdb.store import lookup, pattern_queries, runs, workbooks
from qpfdb.store.database import Database
from qpfdb.store.engine import spill_folder, within_memory
from qpfdb.store.files import PathLike
from qpfdb.store.queries import Query

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

    from qpfdb.core.explanation import Explanation


class Run:
    """One set of criteria on one dataset."""

    def __init__(self, database: Database, name: str) -> None:
        self._database, self.name = database, name

    def _record(self) -> RunRecord:
        with self._database.transaction() as session:
            return lookup.run_named(session, self.name)

    @property
    def criteria(self) -> dict[str, Any]:
        """The criteria and the measures' options, as they were given."""
        return dict(self._record().written)

    @property
    def is_stream(self) -> bool:
        """Whether it takes a snapshot after each pane."""
        return self._record().window_model is not None

    @property
    def dataset_name(self) -> str:
        """The dataset that it mines."""
        with self._database.transaction() as session:
            return lookup.dataset_of(session, self._record()).name

    def snapshot(self, number: int | None = None, *, segment: str | None = None) -> Snapshot:
        """A snapshot's window, resolved thresholds and counts.

        Args:
            number: The snapshot. The default is the newest.
            segment: In a run with `by`, one segment. The default adds them all up.
        """
        with self._database.transaction() as session:
            return lookup.snapshot_of(session, self._record(), number, segment)

    def snapshots(self) -> list[Snapshot]:
        """Every kept snapshot, oldest first."""
        with self._database.transaction() as session:
            record = self._record()
            return runs.snapshots(session, record, lookup.dataset_of(session, record).time_kind)

    def segments(self, snapshot: int | None = None) -> list[Snapshot]:
        """Each segment's part of a snapshot, in a run with `by`.

        Args:
            snapshot: The default is the newest.
        """
        with self._database.transaction() as session:
            return runs.segments(session, self._record(), self.snapshot(snapshot))

    def patterns(
        self,
        *,
        snapshot: int | None = None,
        segment: str | None = None,
        contains: Items | None = None,
        sort: str | None = None,
    ) -> PatternResult:
        """A snapshot's patterns, highest support first or, in a damped window, highest weighted support.

        Args:
            snapshot: The default is the newest.
            segment: In a run with `by`, only this segment's.
            contains: Only those that hold this item, or all of these.
            sort: Another column to sort by. The highest values come first, except of text, p-values, gaps and
                `next_due`. To choose, add a direction: "support:asc" or "p_value:desc".

        Example:
            >>> import qpfdb
            >>> run = qpfdb.connect().load([["tea", "jam"], ["tea", "jam"], ["tea"]]).mine(min_support=2)
            >>> [(row["pattern"], row["support"]) for row in run.patterns(contains="tea")]
            [('tea', 3), ('jam, tea', 2)]
        """
        with self._database.transaction() as session:
            record = self._record()
            dataset, found = lookup.dataset_of(session, record), lookup.snapshot_of(session, record, snapshot, segment)
            lookup.check_complete(found)
            chosen_by: workbooks.Settings = [("--contains", item) for item in item_names(contains)]
            chosen_by += [] if sort is None else [("--sort", sort)]
            sort = "weighted_support" if sort is None and record.criteria.is_weighted else sort
            query = pattern_queries.patterns_of(record, dataset, found, item_names(contains), sort)
            shown = pattern_queries.main_columns(record, dataset, found, sort)
            return PatternResult(self._database, query, shown, self, found, chosen_by)

    def rules(
        self,
        min_confidence: Number | None = None,
        *,
        min_lift: Number | None = None,
        max_rhs: int = 1,
        rhs: Items | None = None,
        non_redundant: bool = False,
        significant: bool = False,
        alpha: Number | None = None,
        snapshot: int | None = None,
        segment: str | None = None,
        max_rules: int | None = None,
        memory: str | int | None = None,
    ) -> Result:
        """Find a snapshot's association rules, and store them in place of any that it had. The highest lift is first.

        Args:
            min_confidence: From 0 to 1. Without it, the rules that are already stored are returned.
            min_lift: Such as 1.5.
            max_rhs: The most items in a consequent.
            rhs: Only consequents that are made of this item, or of these.
            non_redundant: Leave out a rule if one with the same consequent and only part of its antecedent is at
                least as confident.
            significant: Only the rules that chance does not explain, by the Benjamini-Hochberg procedure.
            alpha: The expected share of the significant rules that are chance. The default is 0.05.
            snapshot: The default is the newest.
            segment: In a run with `by`, only this segment's. The default is every segment's.
            max_rules: Refuse more rules than this. The default is 50 million.
            memory: Count within about this much memory, as for `Dataset.mine`.

        Example:
            >>> import qpfdb
            >>> run = qpfdb.connect().load([["tea", "jam"], ["tea", "jam"], ["tea"]]).mine(min_support=2)
            >>> [(row["lhs"], row["rhs"]) for row in run.rules(0.9)]
            [('jam', 'tea')]
        """
        given = {
            "min_confidence": min_confidence, "min_lift": min_lift, "max_rhs": None if max_rhs == 1 else max_rhs,
            "rhs": item_names(rhs), "non_redundant": non_redundant, "significant": significant, "alpha": alpha,
            "max_rules": max_rules,
        }  # fmt: skip
        written = written_options(given, RULE_OPTIONS)
        if min_confidence is None and written.keys() - {"max_rules"}:
            raise InputError("Finding rules needs min_confidence. With no options, the stored rules are returned.")
        with within_memory(memory), self._database.transaction(write=min_confidence is not None) as session:
            record, found = self._record(), self.snapshot(snapshot, segment=segment)
            lookup.check_complete(found)
            if min_confidence is not None:
                qpfdb.runs.rules.store_rules(session, record, found, written)
            query, shown = pattern_queries.rules_of(record, lookup.dataset_of(session, record), found)
        return self._of_rules(query, shown, found)

    def recommend(self, items: Items, *, snapshot: int | None = None, segment: str | None = None) -> Result:
        """The items outside a basket that a stored rule with a lift above 1 leads to, the most confident first.

        Each comes with its most confident rule. Call `rules` first, to store some.

        Args:
            items: The basket: one item or several.
            snapshot: The default is the newest.
            segment: In a run with `by`, only by this segment's rules. The default gives each segment's rows.

        Example:
            >>> import qpfdb
            >>> run = qpfdb.connect().load([["tea", "jam"], ["tea", "jam"], ["tea"], ["milk"]]).mine(min_support=2)
            >>> rules = run.rules(0.5)
            >>> [(row["item"], row["confidence"]) for row in run.recommend(["jam", "milk"])]
            [('tea', 1.0)]
        """
        with self._database.transaction() as session:
            found = self.snapshot(snapshot, segment=segment)
            lookup.check_complete(found)
            query, shown = analysis.recommend.recommendations(session, self._record(), found, item_names(items))
        return self._of_rules(query, shown, found, *(("basket", item) for item in item_names(items)))

    def _of_rules(self, query: Query, shown: list[str], snapshot: Snapshot, *chosen_by: tuple[str, object]) -> Result:
        own: dict[str, Any] = {"snapshot": snapshot, "with_rules": True}
        settings = partial(workbooks.settings_of, **own, chosen_by=chosen_by)
        return Result(self._database, query, shown, partial(runs.version, **own), settings)

    def explain(self, items: Items, *, snapshot: int | None = None, segment: str | None = None) -> Explanation:
        """The measures and history of any itemset in a snapshot's window, and why it is or is not a pattern.

        Args:
            items: One item or several.
            snapshot: The default is the newest.
            segment: The segment to look in, which a run with `by` needs.

        Example:
            >>> import qpfdb
            >>> run = qpfdb.connect().load([["tea", "jam"], ["tea"], ["tea"]]).mine(min_support=2)
            >>> run.explain(["jam", "tea"]).failures
            ['its support 1 is below --min-support 2']
        """
        with within_memory(None), self._database.transaction() as session:
            return analysis.explain.explain_in_run(session, self.name, snapshot, segment, item_names(items))

    def changes(
        self,
        *,
        snapshot: int | None = None,
        segment: str | None = None,
        against: str | Run | None = None,
        against_snapshot: int | None = None,
        against_segment: str | None = None,
        alpha: Number | None = None,
    ) -> Changes:
        """What is new, lost or changed since another snapshot, segment or run: significant changes first.

        By default a stream's snapshot is compared with the one before, and a batch run with its dataset's run before.

        Args:
            snapshot: The default is the newest.
            segment: In a run with `by`, only this segment. The default compares each segment with itself.
            against: The other run.
            against_snapshot: The other snapshot.
            against_segment: The other segment. Alone, it compares two segments of one snapshot.
            alpha: The share of the significant changes that may be chance. The default is 0.05.
        """
        other = against.name if isinstance(against, Run) else against
        with self._database.transaction() as session:
            side = analysis.changes.Choice
            compared = analysis.changes.compare(
                session, side(self.name, snapshot, segment), side(other, against_snapshot, against_segment), alpha
            )
            settings = workbooks.settings_of_changes(session, *compared[1:], alpha)
        return Changes(self._database, *compared, settings)

    def report(self, path: PathLike, *, snapshot: int | None = None, segment: str | None = None) -> None:
        """Write one HTML page that works offline: findings, patterns to search and a stream's changes.

        Args:
            path: The page to write, which must end in .html.
            snapshot: The default is the newest.
            segment: In a run with `by`, only this segment. The default shows them side by side.
        """
        analysis.report.write_report(self._database, self.name, snapshot, segment, path)

    def plot(self, *, snapshot: int | None = None, segment: str | None = None) -> Figure:
        """A plotly figure of the snapshot's patterns and, for a stream, of the trends up to it.

        Args:
            snapshot: The default is the newest.
            segment: The segment to show, which a run with `by` needs.
        """
        with self._database.transaction() as session:
            return analysis.report.plot_run(session, self.name, snapshot, segment)

    def describe(self, snapshot: int | Snapshot | None = None) -> list[str]:
        """The window, the resolved thresholds and the narrowing, a line each.

        Args:
            snapshot: A snapshot or its number. The default is the newest.
        """
        return self._record().describe(snapshot if isinstance(snapshot, Snapshot) else self.snapshot(snapshot))

    def advice(self, snapshot: int | None = None, *, segment: str | None = None) -> str:
        """For an empty snapshot, settings that find patterns. For another, a warning about huge baskets, or "".

        Args:
            snapshot: The default is the newest.
            segment: In a run with `by`, one segment. The default is the largest.
        """
        with (
            within_memory(None),
            partitions.workspace.working_in(spill_folder(self._database.path)),
            self._database.transaction() as session,
        ):
            return analysis.advice.advice(session, self._record(), self.snapshot(snapshot, segment=segment))

    def __str__(self) -> str:
        if self._database.closed:
            return f"Run {self.name!r} of a closed repository"
        with self._database.transaction() as session:
            if (record := lookup.find_run(session, self.name)) is None:
                return f"Run {self.name!r}, which is not stored"
            newest = runs.checkpoint(session, record).snapshot
        kind = f"{record.window_model} stream " if record.window_model else ""
        if not newest:
            return f"Run {self.name!r}: {kind}on {self.dataset_name!r}, no snapshot yet"
        size = counted(self.snapshot().patterns, record.criteria.kind + " pattern")
        size += f" in {counted(len(self.segments()), 'segment')}" if record.criteria.by else ""
        size = "an overflow" if self.snapshot().overflowed else size
        return f"Run {self.name!r}: {kind}on {self.dataset_name!r}, {size}" + (f" in snapshot {newest}" if kind else "")

    def __repr__(self) -> str:
        return f"<{self}>"

    def _repr_html_(self) -> str | None:
        if self._database.closed or not self.snapshots():
            return None
        lines = "<br>".join(escape(inert(line)) for line in self.describe())
        table = "" if self.snapshot().overflowed else self.patterns()._repr_html_()
        return f"<p><b>{escape(str(self))}</b><br>{lines}</p>{table}"


class PatternResult(Result):
    """A snapshot's patterns: in the order asked for, then by falling support, then the shortest, then by items."""

    def __init__(
        self,
        database: Database,
        query: Query,
        shown: list[str],
        run: Run,
        snapshot: Snapshot,
        chosen_by: workbooks.Settings,
    ) -> None:
        settings = partial(workbooks.settings_of, snapshot=snapshot, chosen_by=chosen_by)
        super().__init__(database, query, shown, partial(runs.version, snapshot=snapshot), settings)
        self.run, self.snapshot = run, snapshot

    def plot(self) -> Figure:
        """A plotly figure of these patterns: when the leading ones occur, and support against periodic ratio."""
        assert isinstance(self._rows, Query)
        with self._session() as session:
            return analysis.report.plot_patterns(session, self.snapshot, self._rows)

    def to_mlxtend(self) -> Any:
        """A pandas frame for mlxtend's `association_rules`, which needs every subset of a pattern too.

        Subsets that these patterns lack are counted from the tidlists, and have `is_pattern` false.
        """
        pandas = needed("pandas")
        with self._session() as session:
            columns = analysis.rules.mlxtend_columns(session, self.snapshot, self.to_arrow())
        return pandas.DataFrame(columns | {"itemsets": pandas.Series(columns["itemsets"], dtype=object)})
