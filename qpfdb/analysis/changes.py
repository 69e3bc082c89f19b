"""Comparing two snapshots, with exact measures on both sides."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from qpfdb.core.criteria import Criteria, ResolvedCriteria
from qpfdb.core.errors import InputError
from qpfdb.core.patterns import COUNT_NAMES, PatternTable, pattern_texts, quoted_names
from qpfdb.core.ragged import Ints, Mask, Ragged
from qpfdb.core.records import Snapshot
from qpfdb.core.thresholds import small_ratio
from qpfdb.counting.counter import meets
from qpfdb.counting.itemsets import ItemsetIndex
from qpfdb.measures.coverage import Coverage
from qpfdb.measures.judging import judge
from qpfdb.runs.stored import StoredLedger, StoredSnapshot
from qpfdb.store import lookup, runs
from qpfdb.store.session import Session

# Keeping this share of a level is being near it, and less than that is far from it. The slack makes 4/5 near.
_NEAR, _FAR = 0.8 - 1e-12, 0.5 - 1e-12
# A pattern has stopped if it has been absent so many times longer than it ever was, or may be.
_STOPPED = 3
_CHANGED = ("up", "down", "level")
_LOST = ("collapsed", "fell", "slipped", "narrowed out", "criteria differ", "stopped")
_NEW = ("emerged", "rose", "edged in", "narrowed in", "criteria differ")


class Choice(NamedTuple):
    """One side of a comparison, as the user named it."""

    run: str | None
    snapshot: int | None
    segment: str | None


@dataclass(frozen=True)
class _Side:
    """One snapshot's view of every itemset that is compared."""

    snapshot: Snapshot
    criteria: Criteria
    measured: PatternTable
    stored: Mask
    share: np.ndarray
    ratio: np.ndarray
    coverage: np.ndarray
    periodicity: np.ndarray
    current_gap: np.ndarray

    @classmethod
    def of(cls, side: StoredSnapshot, itemsets: Ragged, rows: Ints, own_ids: Ints) -> _Side:
        """`rows` says where the side has stored each itemset, and `own_ids` what it calls each item."""
        stored, known, snapshot = rows >= 0, side.patterns, side.snapshot
        columns = {name: np.zeros(len(itemsets), np.int64) for name in COUNT_NAMES if name in known.columns}
        coverage = np.zeros(len(itemsets))
        itemsets = itemsets.mapped(own_ids)
        lacking = (itemsets.keep_values(itemsets.values < 0).lengths == 0) & ~stored
        counted = side.count(itemsets.take(lacking)) if lacking.any() else None
        for name, column in columns.items():
            column[stored] = known[name][rows[stored]]
            column[lacking] = 0 if counted is None else counted[name]
        measured = PatternTable(itemsets, columns)
        ratio = periodicity = gap = np.full(len(itemsets), np.nan)
        if known.is_periodic and (timeline := side.search.population.source.timeline):
            seen = measured.support > 0
            ratio = np.where(seen, columns["interesting_periods"] / np.maximum(columns["periods"], 1), 0)
            periodicity = np.where(seen, columns["periodicity"], timeline.span)
            gap = timeline.span - np.append(timeline.ticks, 0)[np.where(seen, columns["last_position"], -1)]
            coverage[stored] = known["coverage"][rows[stored]]
            if counted is not None:
                coverage[lacking] = np.nan_to_num(
                    judge(Coverage(), counted, side.search.population).columns["coverage"]
                )
        else:
            coverage[:] = np.nan
        share = measured.support / max(snapshot.transactions, 1)
        return cls(snapshot, side.run.criteria, measured, stored, share, ratio, coverage, periodicity, gap)

    @property
    def period(self) -> object:
        return self.snapshot.max_period_ticks, self.snapshot.tick_unit, self.criteria.skip_idle

    def meets(self, criteria: Criteria) -> Mask:
        min_count = criteria.least_support(self.snapshot.transactions)
        return meets(self.measured, ResolvedCriteria(min_count, min_ratio=small_ratio(criteria.min_ratio)))

    def columns(self, prefix: str) -> dict[str, pa.Array]:
        counts = {"support": self.measured.support, "periodicity": self.periodicity, "current_gap": self.current_gap}
        shares = {"relative_support": self.share, "periodic_ratio": self.ratio, "coverage": self.coverage}
        return {
            prefix + name: pa.array(values, mask=np.isnan(values)).cast(pa.int64() if name in counts else pa.float64())
            for name, values in (counts | shares).items()
        }


def compare(session: Session, own: Choice, other: Choice) -> tuple[pa.Table, Snapshot, Snapshot]:
    """The differences, the snapshot that they are from, and the one that they are to."""
    after = StoredSnapshot.open(session, *own)
    name, number = other.run or after.run.name, other.snapshot
    if other.run is None and other.snapshot is None:
        name, number = (name, after.snapshot.snapshot) if other.segment is not None else _predecessor(session, after)
    run = lookup.run_named(session, name)
    if other.segment is not None or not (run.criteria.by and own.segment):
        before = StoredSnapshot.open(session, name, number, other.segment)
    else:
        # The same segment, which may have had no transactions yet.
        whole = lookup.snapshot_of(session, run, number)
        absent = replace(whole, segment=after.snapshot.segment, segment_id=-1, transactions=0, patterns=0, min_count=1)
        found = runs.snapshots(session, run, whole.time_kind, snapshot=whole.snapshot, segment=absent.segment)
        before = StoredSnapshot(run, [*found, absent][0], StoredLedger(session, lookup.dataset_of(session, run)))
    return _differences(before, after), before.snapshot, after.snapshot


def _predecessor(session: Session, after: StoredSnapshot) -> tuple[str, int | None]:
    run, number = after.run, after.snapshot.snapshot
    if run.window_model and number > 1:
        if run.keep == 1:
            raise InputError(
                f"With --keep 1 the run {run.name!r} has no earlier snapshot. Keep more, or query pattern_changes."
            )
        return run.name, number - 1
    earlier = [other for other in runs.find(session, dataset_id=run.dataset_id) if other.run_id < run.run_id]
    earlier = [other for other in earlier if runs.checkpoint(session, other).snapshot]
    if run.window_model or not earlier:
        first = (
            f"snapshot of the run {run.name!r}"
            if run.window_model
            else f"run on {lookup.dataset_of(session, run).name!r}"
        )
        raise InputError(f"This is the first {first}, so nothing comes before it. Name another run with --against.")
    return earlier[-1].name, None


def _differences(before: StoredSnapshot, after: StoredSnapshot) -> pa.Table:
    # The two may be of different datasets, so items get ids among the names of both.
    names = pc.unique(pa.concat_arrays([after.ledger.names, before.ledger.names]))
    old_items = before.patterns.items.mapped(pc.index_in(before.ledger.names, names).to_numpy())
    old_rows = ItemsetIndex(old_items).find(after.patterns.items)
    lost = np.ones(len(old_items), np.bool_)
    lost[old_rows[old_rows >= 0]] = False
    itemsets = Ragged.concat([after.patterns.items, old_items.take(lost)])
    new_rows = np.where(np.arange(len(itemsets)) < len(old_rows), np.arange(len(itemsets)), -1)
    old, new = (
        _Side.of(side, itemsets, rows, pc.index_in(names, side.ledger.names).fill_null(-1).to_numpy())
        for side, rows in ((before, np.concatenate([old_rows, np.flatnonzero(lost)])), (after, new_rows))
    )
    shift = np.nan_to_num(new.ratio - old.ratio) * (old.period == new.period)
    # A change weighs as the share of transactions that it concerns.
    rise, steadier = new.share - old.share, shift * np.maximum(old.share, new.share)
    change = np.where(np.abs(rise) >= np.abs(steadier), rise, steadier)
    trends = np.where(change > 0, 0, np.where(change < 0, 1, 2))
    stopped = new.current_gap > _STOPPED * np.maximum(old.periodicity, new.snapshot.max_period_ticks or 0)
    lost_by = np.where(stopped & (new.share > 0) & (old.period == new.period), len(_LOST) - 1, _distance(new, old))
    trends = np.where(new.stored, trends, len(_CHANGED) + lost_by)
    trends = np.where(old.stored, trends, len(_CHANGED) + len(_LOST) + _distance(old, new))
    table = pa.table(
        {
            "pattern": pattern_texts(itemsets, quoted_names(names)).cast(pa.string()),
            "items": itemsets.to_arrow(names).cast(pa.list_(pa.string())),
            "status": pa.array(["new", "lost", "changed"]).take(old.stored + (old.stored & new.stored).astype(np.int8)),
            "trend": pa.array([*_CHANGED, *_LOST, *_NEW]).take(trends),
            **old.columns("previous_"),
            **new.columns(""),
            "change": change,
        }
    )
    # The columns of coverage and names come last, so that the others keep their places.
    table = table.select(sorted(table.column_names, key=lambda name: name.endswith("coverage")))
    if any(side.stored.dataset.has_names and side.run.criteria.level == "item" for side in (before, after)):
        known = [
            side.ledger.descriptions("name").take(pc.index_in(names, side.ledger.names)) for side in (after, before)
        ]
        table = table.append_column(
            "names", pattern_texts(itemsets, quoted_names(pc.coalesce(*known, names))).cast(pa.string())
        )
    differs = (old.stored != new.stored) | (old.measured.support != new.measured.support) | (change != 0)
    order = pc.sort_indices(
        pa.table({"size": -np.abs(change), "pattern": table["pattern"]}),
        [("size", "ascending"), ("pattern", "ascending")],
    ).to_numpy()
    return table.take(order[differs[order]])


def _distance(absent: _Side, present: _Side) -> np.ndarray:
    """How far each itemset is, where it is no pattern, from where it is one: a position in `_LOST` or `_NEW`."""
    same_period, meets = absent.period == present.period, absent.meets(absent.criteria)
    with np.errstate(divide="ignore", invalid="ignore"):
        kept = np.fmin(absent.share / present.share, absent.ratio / present.ratio if same_period else np.nan)
        reached = np.fmin(
            absent.measured.support / absent.snapshot.min_count, absent.ratio / float(absent.criteria.min_ratio)
        )
    near_miss = ~meets & (reached >= _NEAR)
    by_criteria = absent.meets(present.criteria) | ~near_miss | (not same_period)
    return np.select([(kept < _FAR) & ~near_miss, kept < _NEAR, meets, by_criteria], [0, 1, 3, 4], 2)
