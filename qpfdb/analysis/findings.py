"""Measuring a report's patterns, whatever they were mined with, and picking those that are worth a sentence."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice, pairwise, zip_longest
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from qpfdb.analysis.timelines import TimeAxis
from qpfdb.charts.content import Row, Season
from qpfdb.core import compute as pc
from qpfdb.core.patterns import PatternTable
from qpfdb.core.ragged import Longs, Mask, Ragged, offsets_of
from qpfdb.core.transactions import AMOUNT_SCALE
from qpfdb.core.windows import Window
from qpfdb.counting import fisher
from qpfdb.counting.population import Population
from qpfdb.counting.splits import SHORT_LENGTH
from qpfdb.measures.judging import judge
from qpfdb.measures.lift import Lift
from qpfdb.measures.p_value import PValue
from qpfdb.measures.seasons import Seasons, list_seasons
from qpfdb.measures.value import Value
from qpfdb.runs.stored import StoredSnapshot

_SHOWN = 5
# The risk of calling any pattern of a segment seasonal, or any stopped, by chance.
_ALPHA = 0.01
_BATCH_POSITIONS = 2**22
# Steady: it occurs in this share of the stretches that have transactions, which must be at least this many.
_STEADY_SHARE, _FEWEST_STRETCHES = 0.9, 4
# It must also keep at least this much of its average share in each quarter of the transactions.
_LEAST_OF_AVERAGE = 0.5
# The fewest above-average stretches in a season, and the longest step from one of them to the next.
_SEASON_STRETCHES, _SEASON_STEP = 3, 2
# Seasonal: it is this many times commoner in season, and its seasons hold at most this share of all transactions.
_TIMES_COMMONER, _MOST_IN_SEASON = 4, 0.6
# Stopped: it has been absent this many times longer than ever before.
_TIMES_LONGER = 3


class _Spans(NamedTuple):
    """For each season: its pattern's row, the positions of its first and last occurrence, and its support."""

    rows: Longs
    first: Longs
    last: Longs
    support: Longs


def table_order(row: Row) -> tuple[object, ...]:
    """Real associations by lift, then other combinations, then single items."""
    strength = row["lift"] if "together" in row.get("findings", ()) else 0
    return -strength, row["length"] == 1, -row["support"], row["length"], row["items"], row.get("segment") or ""


class Examiner:
    """Adds measures to the rows of one segment's patterns, in place.

    A row's `findings` maps each kind of finding that holds for it to its strength, by which they are ranked.
    """

    def __init__(self, stored: StoredSnapshot, axis: TimeAxis, rows: list[Row], shared: Population) -> None:
        """`shared` is any population of the same window, whose lines are then read only once."""
        self._stored, self._axis, self._rows = stored, axis, rows
        items = pa.array([row["items"] for row in rows])
        ids = pc.index_in(items.flatten(), stored.ledger.names).to_numpy()
        itemsets = Ragged(items.offsets.to_numpy().astype(np.int64), ids)
        self._patterns = PatternTable(itemsets, {"support": np.array([row["support"] for row in rows], np.int64)})
        self._population = replace(stored.search.population.of_items(ids), read_lines=lambda: shared.lines)
        source = self._population.source
        counted = np.ones(source.size, np.bool_) if source.counted is None else source.counted
        # Absence is measured in counted transactions, so that a closed shop stops nothing.
        self._counted_up_to: Longs = np.cumsum(counted, dtype=np.int64)
        self._total = int(self._counted_up_to[-1])
        self._sizes = np.bincount(axis.stretch_of_position[counted], minlength=len(axis.stretches.bounds))
        for row in rows:
            row["findings"] = {}

    def test_associations(self) -> None:
        lengths = self._patterns.items.lengths
        places = np.flatnonzero((lengths > 1) & (lengths <= SHORT_LENGTH))
        patterns = self._patterns.take(places)
        lifts = judge(Lift(), patterns, self._population).columns["lift"]
        significant = np.zeros(len(places), np.bool_)
        significant[lifts > 1] = judge(PValue(significant=True), patterns.take(lifts > 1), self._population).passes
        for place, lift, real in zip(places.tolist(), lifts.tolist(), significant.tolist(), strict=True):
            self._rows[place]["lift"] = lift
            if real:
                self._rows[place]["findings"]["together"] = lift

    def trace(self, limit: int, with_values: bool = False) -> None:
        """Follow some patterns through time: half of them the strongest associations, the rest the most frequent."""
        rows, support = self._rows, self._patterns.support
        strongest = sorted(range(len(rows)), key=lambda place: table_order(rows[place]))[: limit // 2]
        commonest = np.argsort(-support, kind="stable")[:limit].tolist()
        places = np.array([*dict.fromkeys(strongest + commonest)][:limit])
        batches = np.cumsum(support[places]) // _BATCH_POSITIONS
        for start, stop in pairwise([0, *np.flatnonzero(np.diff(batches)) + 1, len(places)]):
            patterns, batch = self._patterns.take(places[start:stop]), [rows[place] for place in places[start:stop]]
            positions = self._population.counter.positions(patterns)
            self._trace_batch(batch, patterns, positions, _ALPHA / len(places))
            if with_values and "value" not in batch[0]:
                values = judge(Value(), patterns, self._population, positions=positions).columns["value"]
                for row, value in zip(batch, values.tolist(), strict=True):
                    row["value"] = value / AMOUNT_SCALE

    def _trace_batch(self, rows: list[Row], patterns: PatternTable, positions: Ragged, level: float) -> None:
        """`level` is the highest p-value that counts, given how many patterns are traced."""
        counts, support = self._axis.counts(positions), positions.lengths
        last = positions.values[positions.offsets[1:] - 1]
        own_seasons = "season_length" in self._stored.run.written
        spans = self._mined_seasons(positions) if own_seasons else self._fitted_seasons(positions, counts)
        inside, size, seasonal = self._test_seasons(spans, support, None if own_seasons else level)
        seasons = self._shown_seasons(spans, seasonal | own_seasons)
        stopped, up_to_last = self._test_stopped(positions, level)
        stopped[stopped] = ~self._occurs_later(patterns.take(stopped).items)
        busy, present = np.count_nonzero(self._sizes), np.count_nonzero(counts, axis=1)
        steady = (busy >= _FEWEST_STRETCHES) & (present >= _STEADY_SHARE * busy) & self._keeps_its_share(positions)
        unevenness = np.abs(counts / support[:, None] - self._sizes / self._total).sum(axis=1) / 2
        for at, row in enumerate(rows):
            row |= {"timeline": counts[at].tolist(), "last_seen": self._axis.tick_at(int(last[at]))}
            row["season_spans"] = seasons[at]
            # A single season that was already under way when the window began may as well be an ending.
            if stopped[at] and not (seasonal[at] and seasons[at][-1].first_stretch >= _SEASON_STEP):
                row |= {
                    "transactions_since": self._total - int(up_to_last[at]),
                    "season_spans": seasons[at] * own_seasons,
                }
                row["findings"]["stopped"] = support[at] / up_to_last[at] * row["transactions_since"]
            elif seasonal[at]:
                row["share_in_season"] = float(inside[at] / size[at])
                row["share_off_season"] = float((support[at] - inside[at]) / (self._total - size[at]))
                row["findings"]["seasonal"] = inside[at] - row["share_off_season"] * size[at]
            elif steady[at]:
                row |= {"stretches_present": int(present[at]), "busy_stretches": int(busy)}
                row["findings"]["steady"] = present[at] - unevenness[at]

    def _keeps_its_share(self, positions: Ragged) -> Mask:
        """Whether no quarter of the transactions holds far less than a quarter of a pattern's occurrences."""
        quarters = 4 * (self._counted_up_to[positions.values] - 1) // self._total
        counts = np.bincount(quarters + 4 * positions.row_numbers(), minlength=4 * len(positions)).reshape(-1, 4)
        return counts.min(axis=1) >= _LEAST_OF_AVERAGE * positions.lengths / 4

    def _occurs_later(self, itemsets: Ragged) -> Mask:
        """Whether each itemset is in a stored transaction after the window, such as one that waits for its pane."""
        search = self._stored.search
        later = Window(search.selection.window.last_tid + 1, search.ledger.last_tid)
        if not len(later) or not len(itemsets):
            return np.zeros(len(itemsets), np.bool_)
        population = replace(search, selection=search.selection.over(later), period=None).population
        return population.of_items(itemsets.values).counter.supports(itemsets) > 0

    def _mined_seasons(self, positions: Ragged) -> _Spans:
        """The seasons as the run defines them."""
        timeline, period = self._population.source.timeline, self._population.max_period
        assert timeline is not None and period is not None
        length = Seasons(season_length=self._stored.run.written["season_length"]).season_length
        found = list_seasons(positions, timeline.ticks, period, length)
        return _Spans(found.rows, found.first_positions, found.last_positions, found.support)

    def _fitted_seasons(self, positions: Ragged, counts: Longs) -> _Spans:
        """The runs of stretches in which a pattern has more than its average share of transactions."""
        above = counts * self._total > positions.lengths[:, None] * self._sizes
        stretches = Ragged(offsets_of(above.sum(axis=1)), np.nonzero(above)[1].astype(np.int32))
        found = list_seasons(stretches, np.cumsum(self._sizes > 0), _SEASON_STEP, _SEASON_STRETCHES)
        # Where each pattern's occurrences in each stretch begin among all the positions.
        starts, row_cells = offsets_of(counts.ravel()), found.rows * counts.shape[1]
        start, stop = starts[row_cells + found.first_positions], starts[row_cells + found.last_positions + 1]
        first, last = positions.values[[start, stop - 1]].astype(np.int64)
        return _Spans(found.rows, first, last, stop - start)

    def _test_seasons(self, spans: _Spans, support: Longs, level: float | None) -> tuple[Longs, Longs, Mask]:
        """Each pattern's support in season, all transactions in its seasons, and whether it is seasonal."""
        start, stop = spans.first, spans.last + 1
        # A season is of whole ticks, unless the run counts it in transactions.
        if level is not None or self._stored.snapshot.tick_unit != "tid":
            start, stop = self._axis.whole_ticks(spans.first, spans.last)
        before = np.append(0, self._counted_up_to)
        inside, size = (
            np.bincount(spans.rows, each, len(support)).astype(np.int64)
            for each in (spans.support, before[stop] - before[start])
        )
        seasonal = (size > 0) & (size <= _MOST_IN_SEASON * self._total)
        seasonal &= inside * (self._total - size) >= _TIMES_COMMONER * (support - inside) * size
        if level is not None:
            # The seasons were fitted to these occurrences, so allow for every choice of their first and last ticks.
            seasons = np.bincount(spans.rows, minlength=len(support))[seasonal]
            choices = (min(self._axis.stretches.ticks, self._total) ** 2 / 2) ** seasons
            chance = fisher.one_sided(inside[seasonal], support[seasonal], size[seasonal], self._total)
            seasonal[seasonal] = chance <= level / choices
        return inside, size, seasonal

    def _shown_seasons(self, spans: _Spans, wanted: Mask) -> list[list[Season]]:
        axis, seasons = self._axis, [list[Season]() for _ in wanted]
        for row, first, last in zip(*(each[wanted[spans.rows]].tolist() for each in spans[:3]), strict=True):
            stretches = axis.stretch_of_position[[first, last]].tolist()
            seasons[row].append(Season(stretches[0], stretches[1], axis.tick_at(first), axis.tick_at(last)))
        return seasons

    def _test_stopped(self, positions: Ragged, level: float) -> tuple[Mask, Longs]:
        """Whether each pattern has stopped, and how many transactions count up to its last occurrence."""
        places, support = self._counted_up_to[positions.values], positions.lengths
        gaps = np.diff(places, prepend=0)
        gaps[positions.offsets[:-1]] = 0
        up_to_last = places[positions.offsets[1:] - 1]
        stopped = self._total - up_to_last > _TIMES_LONGER * np.maximum.reduceat(gaps, positions.offsets[:-1])
        stopped[stopped] = (
            fisher.one_sided(support[stopped], support[stopped], up_to_last[stopped], self._total) <= level
        )
        return stopped, up_to_last


def leading_findings(segments: Sequence[list[Row]], changes: list[Row]) -> dict[str, list[Row]]:
    """The strongest few of each kind. The segments, each given as its rows, take turns."""
    found = {"changed": list(islice(_distinct(row for row in changes if row["significant"]), _SHOWN))}
    for kind in ("together", "steady", "seasonal", "stopped"):
        ranked = [sorted((row for row in rows if kind in row["findings"]), key=_strength(kind)) for rows in segments]
        turns = zip_longest(*map(_distinct, ranked))
        found[kind] = list(islice((row for turn in turns for row in turn if row), _SHOWN))
    return found


def _strength(kind: str) -> Callable[[Row], tuple[object, ...]]:
    # Of patterns with the same transactions the longest leads, since it tells the most.
    return lambda row: (-row["findings"][kind], -row["support"], -row["length"], row["items"])


def _distinct(rows: Iterable[Row]) -> Iterator[Row]:
    """The rows that share no item with an earlier one of their segment, which would tell the same story."""
    used: set[tuple[str | None, str]] = set()
    for row in rows:
        if used.isdisjoint(own := {(row.get("segment"), item) for item in row["items"]}):
            used |= own
            yield row
