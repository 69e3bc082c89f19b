"""Measuring the same itemsets in two snapshots, and testing whether their shares differ."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from qpfdb.core.criteria import Criteria, ResolvedCriteria
from qpfdb.core.patterns import COUNT_NAMES, PatternTable
from qpfdb.core.ragged import Ints, Longs, Mask, Ragged
from qpfdb.core.thresholds import small_ratio
from qpfdb.counting import fisher
from qpfdb.counting.counter import Counter, meets, position_batches
from qpfdb.counting.itemsets import ItemsetIndex
from qpfdb.counting.source import GivenTidlists, Source
from qpfdb.measures.coverage import Coverage
from qpfdb.measures.judging import judge
from qpfdb.measures.weighted_support import WeightedSupport
from qpfdb.runs.stored import StoredSnapshot
from qpfdb.store import runs

Reals = NDArray[np.float64]


@dataclass(frozen=True)
class Compared:
    """The patterns of either side. The sides may be of different datasets, so item ids are positions in `names`.

    Where each segment is compared with itself, `groups` has each row's position in `segments`. Otherwise it is 0.
    """

    names: pa.Array
    itemsets: Ragged
    segments: pa.Array | None
    groups: Ints


def sides_of(before: StoredSnapshot, after: StoredSnapshot) -> tuple[Compared, Side, Side]:
    """For the whole windows of runs with segments, a row is an itemset in one segment."""
    names = pc.unique(pa.concat_arrays([after.ledger.names, before.ledger.names]))
    segments, groups = None, [np.zeros(len(side.patterns), np.int32) for side in (before, after)]
    if after.run.criteria.by and after.snapshot.segment is None:
        segments, groups = _segments_of(before, after)
    old_items = before.patterns.items.mapped(pc.index_in(before.ledger.names, names).to_numpy())
    keys = [
        items if segments is None else items.joined(Ragged.singles(own))
        for items, own in zip((old_items, after.patterns.items), groups, strict=True)
    ]
    old_rows = ItemsetIndex(keys[0]).find(keys[1])
    lost = np.ones(len(old_items), np.bool_)
    lost[old_rows[old_rows >= 0]] = False
    itemsets = Ragged.concat([after.patterns.items, old_items.take(lost)])
    compared = Compared(names, itemsets, segments, np.append(groups[1], groups[0][lost]))
    new_rows = np.append(np.arange(len(old_rows)), np.full(np.count_nonzero(lost), -1))
    return compared, Side(before, compared, np.append(old_rows, np.flatnonzero(lost))), Side(after, compared, new_rows)


def _segments_of(*sides: StoredSnapshot) -> tuple[pa.Array, list[Ints]]:
    """The segments of all sides, and for each side's patterns their positions among those."""
    parts = [runs.segments(side.stored.session, side.run, side.snapshot) for side in sides]
    texts = sorted({part.segment or "" for own in parts for part in own})
    places, groups = {text: place for place, text in enumerate(texts)}, []
    for side, own in zip(sides, parts, strict=True):
        by_id = np.zeros(max((part.segment_id for part in own), default=0) + 1, np.int32)
        by_id[[part.segment_id for part in own]] = [places[part.segment or ""] for part in own]
        groups.append(by_id[side.patterns["segment_id"]])
    return pa.array(texts, pa.string()), groups


class Side:
    """One snapshot's view of every compared itemset. `rows` says where it has stored each, or is -1."""

    def __init__(self, side: StoredSnapshot, compared: Compared, rows: Longs) -> None:
        self._side, self._compared, self._source = side, compared, side.search.population.source
        self.snapshot, self.criteria, self.stored = side.snapshot, side.run.criteria, rows >= 0
        self._itemsets = compared.itemsets.mapped(
            pc.index_in(compared.names, side.ledger.names).fill_null(-1).to_numpy()
        )
        # Its dataset may lack some of the other side's items.
        self._countable = self._itemsets.keep_values(self._itemsets.values < 0).lengths == 0
        self.transactions = self._transactions_among(self._counts)
        self.measured = self._measure(rows)
        self.share = self.measured.support / np.maximum(self.transactions, 1)
        # The share that a damped window's minimum support applies to.
        self.weighted_share = self._weighted_shares() if self.criteria.is_weighted else self.share
        self.ratio = self.periodicity = self.current_gap = np.full(len(rows), np.nan)
        if timeline := self._source.timeline:
            seen, counts = self.measured.support > 0, self.measured.columns
            self.ratio = np.where(seen, counts["interesting_periods"] / np.maximum(counts["periods"], 1), 0)
            self.periodicity = np.where(seen, counts["periodicity"], timeline.span)
            self.current_gap = timeline.span - np.append(timeline.ticks, 0)[np.where(seen, counts["last_position"], -1)]

    @property
    def period(self) -> object:
        return self.snapshot.max_period_ticks, self.snapshot.tick_unit, self.criteria.skip_idle

    def support_reached(self, criteria: Criteria) -> Reals:
        """Each itemset's support as a multiple of what it would need here under those criteria."""
        sizes, places = np.unique(self.transactions, return_inverse=True)
        needed = np.array([criteria.least_support(size) for size in sizes.tolist()], np.int64)[places]
        if criteria.is_weighted and criteria.min_support.is_share:
            return np.minimum(self.measured.support / needed, self.weighted_share / float(criteria.min_support.value))
        return self.measured.support / needed

    def meets(self, criteria: Criteria) -> Mask:
        regular = meets(self.measured, ResolvedCriteria(0, min_ratio=small_ratio(criteria.min_ratio)))
        return regular & (self.support_reached(criteria) >= 1)

    def columns(self, prefix: str) -> dict[str, pa.Array]:
        counts = {"support": self.measured.support, "periodicity": self.periodicity, "current_gap": self.current_gap}
        shares = {"relative_support": self.share, "periodic_ratio": self.ratio, "coverage": self.measured["coverage"]}
        return {
            prefix + name: pa.array(values, mask=np.isnan(values)).cast(pa.int64() if name in counts else pa.float64())
            for name, values in (counts | shares).items()
        }

    def p_values(self, other: Side) -> Reals:
        """Fisher's two-sided test of each itemset's share here against its share there."""
        return fisher.two_sided(*self._sample_beside(other), *other._sample_beside(self))

    def _sample_beside(self, other: Side) -> tuple[Longs, Longs]:
        """Each itemset's support and sample size, counting only transactions that the other side lacks.

        Shared ones would make the sides look alike. A side that has no others is taken whole.
        """
        own, shared = self._counts.copy(), np.zeros(0, np.int64)
        if self._side.run.dataset_id == other._side.run.dataset_id:
            shared = np.flatnonzero(other._counts) + (other.snapshot.window.first_tid - self.snapshot.window.first_tid)
        own[shared[(shared >= 0) & (shared < len(own))]] = False
        sizes, support = self._transactions_among(own), self.measured.support.copy()
        partly = (sizes > 0) & (sizes < self.transactions) & (support > 0)
        if partly.any():
            support[partly] = self._count(partly, replace(self._source, counted=own), None).support
        return support, np.where(sizes > 0, sizes, self.transactions)

    @cached_property
    def _counts(self) -> Mask:
        """A mask of the window's transactions that count."""
        return np.ones(self._source.size, np.bool_) if self._source.counted is None else self._source.counted

    @cached_property
    def _groups(self) -> Ints:
        """For each position that counts, its segment's place among those compared."""
        segmentation = self._side.search.segmentation
        places = pc.index_in(segmentation.texts, self._compared.segments).fill_null(0).to_numpy()
        return np.append(places, 0)[self._side.search.makeup.segments_in(self.snapshot.window)].astype(np.int32)

    def _transactions_among(self, chosen: Mask) -> Longs:
        """For each itemset, how many of the chosen positions are in its segment."""
        if self._compared.segments is None:
            return np.full(len(self._itemsets), np.count_nonzero(chosen))
        return np.bincount(self._groups[chosen], minlength=len(self._compared.segments))[self._compared.groups]

    def _measure(self, rows: Longs) -> PatternTable:
        """The counts and the coverage of each itemset, which are counted now if they are not stored."""
        known, lacking = self._side.patterns, self._countable & ~self.stored
        columns: dict[str, np.ndarray] = {
            name: np.zeros(len(rows), np.int64) for name in COUNT_NAMES if name in known.columns
        }
        columns |= {"coverage": np.zeros(len(rows))} if known.is_periodic else {}
        for name, column in columns.items():
            column[self.stored] = known[name][rows[self.stored]]
        if lacking.any():
            counted = self._count(lacking, self._source, self._side.search.period)
            if counted.is_periodic:
                counted = counted.with_columns(judge(Coverage(), counted, self._side.search.population).columns)
            for name in columns.keys() & counted.columns.keys():
                columns[name][lacking] = np.nan_to_num(counted[name])
        return PatternTable(self._itemsets, {"coverage": np.full(len(rows), np.nan)} | columns)

    def _weighted_shares(self) -> Reals:
        shares, seen = np.zeros(len(self._itemsets)), self.measured.support > 0
        if seen.any():
            counter, itemsets = self._counter(seen, self._source, None)
            population = self._side.search.population
            shares[seen] = np.concatenate(
                [
                    judge(WeightedSupport(), batch, population, positions=counter.positions(batch)).columns[
                        "weighted_support"
                    ]
                    for batch in position_batches(PatternTable(itemsets, {"support": self.measured.support[seen]}))
                ]
            )
        return shares

    def _count(self, rows: Mask, source: Source, period: int | None) -> PatternTable:
        counter, itemsets = self._counter(rows, source, period)
        return counter.count(itemsets)

    def _counter(self, rows: Mask, source: Source, period: int | None) -> tuple[Counter, Ragged]:
        """A counter for these rows, and their itemsets as it knows them."""
        itemsets = self._itemsets.take(rows)
        if (segments := self._compared.segments) is not None:
            # Each segment becomes one more item, so that a single pass counts in all of them.
            items, ids = np.unique(itemsets.values, return_inverse=True)
            members = Ragged.singles(self._groups).inverted(len(segments))
            tidlists = Ragged.concat([source.tidlists_of(items), members])
            source = replace(source, names=pa.nulls(len(tidlists)), reader=GivenTidlists(tidlists))
            own_segments = Ragged.singles(self._compared.groups[rows] + len(items))
            itemsets = Ragged(itemsets.offsets, ids.astype(np.int32)).joined(own_segments)
        return Counter(source, itemsets.values, period), itemsets
