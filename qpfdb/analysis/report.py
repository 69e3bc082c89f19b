"""Gathering what a report or a plot shows. Only leading rows and summaries leave the database."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from qpfdb import charts
from qpfdb.analysis.advice import advice
from qpfdb.analysis.changes import Choice, compare
from qpfdb.charts.content import Comparison, History, Names, Report, Row, Selection, Stretches
from qpfdb.charts.figures import STRIPS
from qpfdb.charts.page import render
from qpfdb.core.criteria import item_ids
from qpfdb.core.display import time_text
from qpfdb.core.errors import InputError
from qpfdb.core.explanation import Sighting
from qpfdb.core.ragged import Ints, Longs
from qpfdb.core.records import Snapshot, user_time
from qpfdb.core.ticks import UNIT_LENGTHS, Timeline, as_datetime, natural_unit, start_of, tick_of
from qpfdb.runs.stored import StoredSnapshot
from qpfdb.store import exports, pattern_queries, runs, summaries
from qpfdb.store.database import Database
from qpfdb.store.files import PathLike, resolved
from qpfdb.store.queries import Query
from qpfdb.store.session import Session

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

TABLE_ROWS = 1_000
_STRETCHES = 200
# A window with fewer days than this is shown in hours, and so on down, unless a period names the unit.
_FEWEST_TICKS = 4


def write_report(database: Database, run: str, number: int | None, segment: str | None, path: PathLike) -> None:
    if resolved(path).suffix.lower() not in (".html", ".htm"):
        raise InputError(f"A report is a web page, and {path} is not named like one. End its name in .html.")
    with database.transaction() as session:
        page = render(_report(StoredSnapshot.open(session, run, number, segment))).encode()
    exports.write_file(database, resolved(path), lambda draft: draft.write_bytes(page))


def plot_run(session: Session, run: str, number: int | None, segment: str | None) -> Figure:
    stored = StoredSnapshot.open(session, run, number, segment)
    return charts.notebook.figure(_selection(stored, _every_pattern(stored), STRIPS), _history(stored))


def plot_patterns(session: Session, snapshot: Snapshot, patterns: Query) -> Figure:
    stored = StoredSnapshot.open(session, snapshot.run, snapshot.snapshot, snapshot.segment)
    return charts.notebook.figure(_selection(stored, patterns, STRIPS))


def _every_pattern(stored: StoredSnapshot) -> Query:
    return pattern_queries.patterns_of(stored.run, stored.stored.dataset, stored.snapshot)


def _report(stored: StoredSnapshot) -> Report:
    run, snapshot, history = stored.run, stored.snapshot, _history(stored)
    description = run.describe(snapshot)
    if run.window_model:
        sizes = "window size {window_size}, pane size {pane_size}".format_map(run.window_options)
        description = [f"{run.window_model} stream: {sizes}", *description]
    return Report(
        dataset=stored.stored.dataset.name,
        kind=run.criteria.kind,
        description=description,
        advice=None if snapshot.patterns else advice(stored.stored.session, run, snapshot),
        selection=_selection(stored, _every_pattern(stored), TABLE_ROWS),
        history=history,
        comparison=_comparison(stored.stored.session, history) if history and snapshot.snapshot > 1 else None,
    )


def _selection(stored: StoredSnapshot, patterns: Query, rows: int) -> Selection:
    session, snapshot = stored.stored.session, stored.snapshot
    leading = session.arrow(patterns.first(rows).sql, patterns.parameters).to_pylist()
    if not leading:
        return Selection(snapshot, 0, [], Stretches("tid", 1, 0, []), [], _names(stored))
    stretches, leading = _with_timelines(stored, leading)
    spots = summaries.spots(session, snapshot, patterns)
    return Selection(snapshot, sum(spot["patterns"] for spot in spots), leading, stretches, spots, _names(stored))


def _names(stored: StoredSnapshot) -> Names:
    if not stored.stored.dataset.has_names:
        return {}
    pairs = zip(stored.ledger.names.to_pylist(), stored.ledger.descriptions("name").to_pylist(), strict=True)
    return {item: name for item, name in pairs if name and name != item}


def _with_timelines(stored: StoredSnapshot, rows: list[Row]) -> tuple[Stretches, list[Row]]:
    snapshot = stored.snapshot
    times = stored.ledger.times(snapshot.window)
    unit = snapshot.tick_unit or _showing_unit(snapshot, times)
    source = stored.ledger.source(stored.search.selection, unit, stored.run.criteria.skip_idle)
    assert source.timeline is not None
    sizes = source.timeline.histogram(np.arange(source.size, dtype=np.int32), _STRETCHES)
    ends = np.cumsum(sizes)
    items = sorted({item for row in rows for item in row["items"]})
    tidlists = source.tidlists_of(np.array(item_ids(items, stored.ledger.names), np.int32))
    bitsets = {item: _bitset(positions, source.size) for item, positions in zip(items, tidlists, strict=True)}

    def traced(row: Row) -> Row:
        shared = np.bitwise_and.reduce([bitsets[item] for item in row["items"]])
        positions = np.flatnonzero(np.unpackbits(shared).view(np.bool_))
        last = int(positions[-1])
        time = None if times is None else user_time(int(times[last]), snapshot.time_kind)
        return row | {
            "timeline": np.diff(np.searchsorted(positions, ends), prepend=0).tolist(),
            "last_seen": Sighting(snapshot.window.first_tid + last, time),
        }

    return _stretches(stored, source.timeline, times, unit, len(sizes)), [traced(row) for row in rows]


def _bitset(positions: Ints, size: int) -> np.ndarray:
    # Starting the miners' compiled kernel would take longer than all the rest of a batch run's report.
    held = np.zeros(size, np.bool_)
    held[positions] = True
    return np.packbits(held)


def _showing_unit(snapshot: Snapshot, times: Longs | None) -> str:
    if times is None or snapshot.time_kind != "timestamp":
        return natural_unit(snapshot.time_kind)
    for unit in ("day", "hour", "minute"):
        if snapshot.window.timeline(times, unit, False).span >= _FEWEST_TICKS or not (times % UNIT_LENGTHS[unit]).any():
            return unit
    return "second"


def _stretches(stored: StoredSnapshot, timeline: Timeline, times: Longs | None, unit: str, count: int) -> Stretches:
    window, span = stored.snapshot.window, timeline.span

    def name(tick: int) -> str:
        if unit == "tid" or times is None:
            return f"tid {window.first_tid + tick - 1:,}"
        nearest = min(int(np.searchsorted(timeline.ticks, tick)), len(times) - 1)
        offset = tick - int(timeline.ticks[nearest])
        time = int(times[nearest])
        if offset and stored.run.criteria.skip_idle:
            # Only a window's own bounds can be busy ticks without a transaction inside it.
            time, offset = (window.start if offset < 0 else window.end) or 0, 0
        tick = tick_of(time, unit) + offset
        return str(tick) if unit == "step" else time_text(as_datetime(start_of(tick, unit)))

    width = -(-span // count)
    bounds = [(name(first), name(min(first + width - 1, span))) for first in range(1, span + 1, width)]
    return Stretches(unit, width, span, bounds)


def _history(stored: StoredSnapshot) -> History | None:
    session, newest = stored.stored.session, stored.snapshot
    if stored.run.window_model is None:
        return None
    kept = runs.snapshots(session, stored.run, newest.time_kind, segment=newest.segment)
    snapshots = [snapshot for snapshot in kept if snapshot.snapshot <= newest.snapshot]
    return History(snapshots, *summaries.leading_histories(session, newest, STRIPS), _names(stored))


def _comparison(session: Session, history: History) -> Comparison:
    newest = history.snapshots[-1]
    if len(history.snapshots) > 1:
        own, earlier = Choice(newest.run, newest.snapshot, newest.segment), Choice(None, None, None)
        rows, before, _ = compare(session, own, earlier)
        return Comparison(before, len(rows), rows.slice(0, TABLE_ROWS).to_pylist())
    return Comparison(None, newest.new + newest.lost, summaries.new_and_lost(session, newest, TABLE_ROWS))
