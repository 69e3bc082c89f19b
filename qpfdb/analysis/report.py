"""Gathering what a report or a plot shows. Only leading rows and summaries leave the database."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from qpfdb import charts
from qpfdb.analysis.advice import advice
from qpfdb.analysis.changes import Choice, compare
from qpfdb.analysis.findings import Examiner, leading_findings, table_order
from qpfdb.analysis.timelines import TimeAxis
from qpfdb.charts.content import Comparison, History, Item, Names, Report, Row, Selection, Stretches, Trend
from qpfdb.charts.figures import STRIPS
from qpfdb.charts.page import render
from qpfdb.core import compute as pc
from qpfdb.core.errors import InputError
from qpfdb.core.records import Snapshot
from qpfdb.runs.stored import StoredLedger, StoredSnapshot
from qpfdb.store import exports, lookup, pattern_queries, runs, summaries
from qpfdb.store.database import Database
from qpfdb.store.files import PathLike, resolved
from qpfdb.store.queries import Query
from qpfdb.store.session import Session

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

# How far a page reaches: the patterns in its table, those of them with a timeline, and so on.
LISTED_PATTERNS, TRACED_PATTERNS = 20_000, 2_000
LISTED_CHANGES, LISTED_ITEMS, EXAMINED_SEGMENTS = 5_000, 20_000, 12
_NO_STRETCHES = Stretches("tid", 1, 0, [])


def write_report(database: Database, run: str, number: int | None, segment: str | None, path: PathLike) -> None:
    if resolved(path).suffix.lower() not in (".html", ".htm"):
        raise InputError(f"A report is a web page, and {path} is not named like one. End its name in .html.")
    with database.transaction() as session:
        record = lookup.run_named(session, run)
        snapshot = lookup.snapshot_of(session, record, number, segment)
        stored = StoredSnapshot(record, snapshot, StoredLedger(session, lookup.dataset_of(session, record)))
        page = render(gather_report(stored, database.path.name if database.path else None)).encode()
    exports.write_file(database, resolved(path), lambda draft: draft.write_bytes(page))


def plot_run(session: Session, run: str, number: int | None, segment: str | None) -> Figure:
    stored = StoredSnapshot.open(session, run, number, segment)
    selection = _plotted(stored, _every_pattern(stored))
    return charts.notebook.figure(selection, _history(stored, selection.names))


def plot_patterns(session: Session, snapshot: Snapshot, patterns: Query) -> Figure:
    stored = StoredSnapshot.open(session, snapshot.run, snapshot.snapshot, snapshot.segment)
    return charts.notebook.figure(_plotted(stored, patterns))


def _every_pattern(stored: StoredSnapshot) -> Query:
    return pattern_queries.patterns_of(stored.run, stored.stored.dataset, stored.snapshot)


def _plotted(stored: StoredSnapshot, patterns: Query) -> Selection:
    rows = stored.stored.session.arrow(patterns.first(STRIPS).sql, patterns.parameters).to_pylist()
    if axis := TimeAxis(stored) if rows else None:
        Examiner(stored, axis, rows, stored.search.population).trace(STRIPS)
    return _selection(stored, patterns, rows, axis)


def _selection(stored: StoredSnapshot, patterns: Query, rows: list[Row], axis: TimeAxis | None) -> Selection:
    spots = summaries.spots(stored.stored.session, stored.run, stored.snapshot, patterns) if rows else []
    total, stretches = sum(spot["patterns"] for spot in spots), axis.stretches if axis else _NO_STRETCHES
    return Selection(stored.snapshot, total, rows, stretches, spots, _names(stored))


def _names(stored: StoredSnapshot) -> Names:
    if not stored.stored.dataset.has_names:
        return {}
    pairs = zip(stored.ledger.names.to_pylist(), stored.ledger.descriptions("name").to_pylist(), strict=True)
    return {item: name for item, name in pairs if name and name != item}


def gather_report(stored: StoredSnapshot, store: str | None) -> Report:
    session, dataset, run, snapshot = stored.stored.session, stored.stored.dataset, stored.run, stored.snapshot
    segments = runs.segments(session, run, snapshot) if snapshot.segment is None else []
    largest = sorted((part for part in segments if part.patterns), key=lambda part: -part.transactions)
    largest = largest[:EXAMINED_SEGMENTS]
    patterns = _every_pattern(stored)
    rows = summaries.shortest_patterns(session, run, patterns, LISTED_PATTERNS, largest)
    axis = TimeAxis(stored) if rows else None
    examined = _examined(stored, [stored.of_segment(part) for part in largest] or [stored], axis, rows) if axis else []
    selection = _selection(stored, patterns, sorted(rows, key=table_order), axis)
    history = _history(stored, selection.names)
    comparison = _comparison(stored) if history else None
    is_newest = runs.checkpoint(session, run).snapshot == snapshot.snapshot
    later = dataset.transactions - snapshot.window.last_tid
    items, item_count = _items(stored, selection, comparison)
    return Report(
        store=store,
        dataset=dataset.name,
        run=run,
        later_transactions=runs.pending_transactions(session, run.name) if history and is_newest else later,
        is_newest=is_newest,
        advice="" if snapshot.overflowed else advice(session, run, snapshot),
        selection=selection,
        findings=leading_findings(examined, comparison.leading if comparison else []),
        items=items,
        item_count=item_count,
        segments=largest,
        segment_count=len(segments),
        segments_with_patterns=sum(part.patterns > 0 for part in segments),
        history=history,
        comparison=comparison,
    )


def _examined(whole: StoredSnapshot, parts: list[StoredSnapshot], axis: TimeAxis, rows: list[Row]) -> list[list[Row]]:
    """Each part's rows, with their findings."""
    examined = [[row for row in rows if row.get("segment") == part.snapshot.segment] for part in parts]
    smallest_first, timelines_left = (
        sorted(zip(parts, examined, strict=True), key=lambda pair: len(pair[1])),
        TRACED_PATTERNS,
    )
    for done, (part, own) in enumerate(smallest_first):
        # The parts share the timelines equally, and what a small part does not need goes to the larger ones.
        timelines = min(len(own), timelines_left // (len(parts) - done))
        timelines_left -= timelines
        examiner = Examiner(part, axis, own, whole.search.population)
        examiner.test_associations()
        examiner.trace(timelines, whole.ledger.has_values)
    return examined


def _items(stored: StoredSnapshot, selection: Selection, comparison: Comparison | None) -> tuple[dict[str, Item], int]:
    """The items of the page's rows, and the commonest others; and how many items occur in all."""
    if not stored.snapshot.transactions and not comparison:
        return {}, 0
    names, supports = stored.ledger.names, stored.search.population.item_supports
    patterns = summaries.patterns_by_item(stored.stored.session, _every_pattern(stored))
    commonest = np.argsort(-supports, kind="stable")[: min(LISTED_ITEMS, np.count_nonzero(supports))]
    rows = selection.leading + (comparison.leading if comparison else [])
    items = sorted({item for row in rows for item in row["items"]}.union(names.take(commonest).to_pylist()))
    counts = supports[pc.index_in(pa.array(items, names.type), names).to_numpy()].tolist()
    found = {item: Item(count, patterns.get(item, 0)) for item, count in zip(items, counts, strict=True)}
    return found, int(np.count_nonzero(supports))


def _history(stored: StoredSnapshot, names: Names) -> History | None:
    session, newest = stored.stored.session, stored.snapshot
    if stored.run.window_model is None:
        return None
    kept = runs.snapshots(session, stored.run, newest.time_kind, segment=newest.segment)
    total, trends = summaries.leading_trends(session, stored.run, newest, STRIPS)
    snapshots = [snapshot for snapshot in kept if snapshot.snapshot <= newest.snapshot]
    return History(snapshots, total, [Trend(**trend) for trend in trends], names)


def _comparison(stored: StoredSnapshot) -> Comparison | None:
    session, newest = stored.stored.session, stored.snapshot
    if newest.snapshot == 1 or newest.overflowed:
        return None
    earlier = [
        each for each in runs.snapshots(session, stored.run, newest.time_kind) if each.snapshot < newest.snapshot
    ]
    if not earlier:
        return Comparison(None, newest.new + newest.lost, 0, summaries.new_and_lost(session, newest, LISTED_CHANGES))
    if (number := lookup.complete_before(session, stored.run, newest.snapshot)) is None:
        return None
    rows, before, _ = compare(session, Choice(newest.run, newest.snapshot, newest.segment), Choice(None, number, None))
    significant = int(np.count_nonzero(rows["significant"].to_numpy()))
    return Comparison(before, len(rows), significant, rows.slice(0, LISTED_CHANGES).to_pylist())
