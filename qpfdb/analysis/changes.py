"""Comparing two snapshots, with exact measures on both sides."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from qpfdb.api.results import Result
from qpfdb.core.criteria import Criteria
from qpfdb.core.errors import InputError
from qpfdb.core.patterns import INTERESTING, LAST, PERIODICITY, PERIODS, Patterns, pattern_texts, quoted_names
from qpfdb.core.ragged import Ints, Mask, Ragged
from qpfdb.core.records import Snapshot
from qpfdb.core.thresholds import small_ratio
from qpfdb.counting.itemsets import ItemsetIndex
from qpfdb.runs.stored import StoredSnapshot
from qpfdb.store import lookup, runs
from qpfdb.store.database import Database
from qpfdb.store.session import Session

# Keeping this share of a level is being near it, and less than that is far from it. The slack makes 4/5 near.
_NEAR, _FAR = 0.8 - 1e-12, 0.5 - 1e-12
# A pattern has stopped if it has been absent so many times longer than it ever was, or may be.
_STOPPED = 3
_CHANGED = ("up", "down", "level")
_LOST = ("collapsed", "fell", "slipped", "narrowed out", "criteria differ", "stopped")
_NEW = ("emerged", "rose", "edged in", "narrowed in", "criteria differ")


class Changes(Result):
    """The patterns that are new, lost or changed from the snapshot `before` to the snapshot `after`."""

    def __init__(self, database: Database, rows: pa.Table, before: Snapshot, after: Snapshot) -> None:
        # Trends go by shares, which the counts hide where the windows differ in size.
        shown = ["support", *["relative_support"] * (before.transactions != after.transactions)]
        shown += ["periodic_ratio"] if before.tick_unit or after.tick_unit else []
        both = [side + name for name in shown for side in ("previous_", "")]
        super().__init__(database, rows, ["pattern", "status", "trend", *both])
        self.before, self.after = before, after

    def only(self, status: str) -> Changes:
        """Just the "new", "lost" or "changed" ones."""
        if status not in ("new", "lost", "changed"):
            raise InputError(f"A status is new, lost or changed, not {status!r}.")
        return Changes(self._database, self.to_arrow().filter(pc.field("status") == status), self.before, self.after)


@dataclass(frozen=True)
class _Side:
    """One snapshot's view of every itemset that is compared."""

    snapshot: Snapshot
    criteria: Criteria
    measured: Patterns
    stored: Mask
    share: np.ndarray
    ratio: np.ndarray
    periodicity: np.ndarray
    current_gap: np.ndarray

    @classmethod
    def of(cls, side: StoredSnapshot, itemsets: Ragged, rows: Ints, own_ids: Ints) -> _Side:
        """`rows` says where the side has stored each itemset, and `own_ids` what it calls each item."""
        stored, known, snapshot = rows >= 0, side.patterns, side.snapshot
        measures = np.zeros((len(known.measures), len(itemsets)), np.int64)
        measures[:, stored] = known.measures[:, rows[stored]]
        itemsets = itemsets.mapped(own_ids)
        possible = itemsets.keep_values(itemsets.values < 0).lengths == 0
        if (lacking := possible & ~stored).any():
            measures[:, lacking] = side.measure(itemsets.take(lacking))
        measured = Patterns(itemsets, measures)
        ratio = periodicity = gap = np.full(len(itemsets), np.nan)
        if timeline := side.source(snapshot.tick_unit).timeline:
            seen = measured.support > 0
            ratio = np.where(seen, measures[INTERESTING] / np.maximum(measures[PERIODS], 1), 0)
            periodicity = np.where(seen, measures[PERIODICITY], timeline.span)
            gap = timeline.span - np.append(timeline.ticks, 0)[np.where(seen, measures[LAST], -1)]
        share = measured.support / max(snapshot.transactions, 1)
        return cls(snapshot, side.run.criteria, measured, stored, share, ratio, periodicity, gap)

    @property
    def period(self) -> object:
        return self.snapshot.max_period_ticks, self.snapshot.tick_unit, self.criteria.skip_idle

    def meets(self, criteria: Criteria) -> Mask:
        min_count = criteria.min_support.count(self.snapshot.transactions)
        return self.measured.meets(min_count, small_ratio(criteria.min_ratio))

    def columns(self, prefix: str) -> dict[str, pa.Array]:
        counts = {"support": self.measured.support, "periodicity": self.periodicity, "current_gap": self.current_gap}
        shares = {"relative_support": self.share, "periodic_ratio": self.ratio}
        return {
            prefix + name: pa.array(values, mask=np.isnan(values)).cast(pa.int64() if name in counts else pa.float64())
            for name, values in (counts | shares).items()
        }


def compare(
    database: Database, run: str, snapshot: int | None, against: str | None, against_snapshot: int | None
) -> Changes:
    with database.transaction() as session:
        after = StoredSnapshot.open(session, run, snapshot)
        if against is None and against_snapshot is None:
            against, against_snapshot = _predecessor(session, after)
        before = StoredSnapshot.open(session, against or run, against_snapshot)
        return Changes(database, _differences(before, after), before.snapshot, after.snapshot)


def _predecessor(session: Session, after: StoredSnapshot) -> tuple[str, int | None]:
    run, number = after.run, after.snapshot.snapshot
    if run.window_model and number > 1:
        if run.keep == 1:
            raise InputError(
                f"With --keep 1 the run {run.name!r} has no earlier snapshot. Keep more, or query pattern_changes."
            )
        return run.name, number - 1
    earlier = [other for other in runs.find(session, dataset_id=run.dataset_id) if other.run_id < run.run_id]
    earlier = [other for other in earlier if runs.checkpoint(session, other)[0]]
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
