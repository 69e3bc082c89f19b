"""Seasons: the stretches of time in which a pattern occurs regularly."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from qpfdb.core.columns import Column
from qpfdb.core.criteria import ResolvedCriteria
from qpfdb.core.errors import InputError
from qpfdb.core.options import Option
from qpfdb.core.ragged import Mask, Ragged, offsets_of
from qpfdb.core.thresholds import parse_count, parse_whole
from qpfdb.kernels.jit import Longs, OutLongs, OutTable, Rows, as_rows, kernel, unsigned
from qpfdb.measures.occurrences import Occurrences
from qpfdb.measures.protocol import Measure, Values


class SeasonList(NamedTuple):
    """Seasons by pattern and then by time. Each array has an entry for each season."""

    rows: Longs
    # From 1 within each pattern.
    numbers: Longs
    first_positions: Longs
    last_positions: Longs
    support: Longs


class Seasons(Measure):
    """How many seasons a pattern has, for recurring patterns.

    A superset can split a season in two, so the count does not prune. How many seasons there is room for does.
    """

    columns = (Column("seasons", int, "how many regular stretches have at least --season-length ticks"),)
    options = (
        Option("season_length", "the fewest ticks with an occurrence that make a season", parse_count, metavar="N"),
        Option("min_seasons", "the fewest seasons (default: 1)", parse_whole, metavar="K", default=1),
    )
    needs = ("period",)
    depends_on_items = False

    season_length: int
    min_seasons: int

    def __init__(self, **given: Any) -> None:
        super().__init__(**given)
        if given.get("season_length") is None:
            raise InputError(
                f"{'--min-seasons' if given else 'The measure seasons'} needs --season-length, which says on how many "
                "ticks a pattern must occur within a season."
            )

    @property
    def has_threshold(self) -> bool:
        return self.min_seasons > 0

    def compute(self, found: Occurrences) -> Values:
        seasons, room, _ = _cut(found.positions, found.ticks, found.max_period, self.season_length, 0)
        return {"seasons": seasons, "room": room}

    def screen(self, found: Occurrences) -> Mask:
        return found.patterns["interesting_periods"] >= self.min_seasons * (self.season_length - 1)

    def bound(self, found: Occurrences, values: Values) -> Mask:
        return values["room"] >= self.min_seasons

    def defaults(self) -> dict[str, Any]:
        return {"min_ratio": 0, "min_support": 1} if self.has_threshold else {"min_ratio": 0}

    def tighten(self, criteria: ResolvedCriteria, span: int) -> ResolvedCriteria:
        ticks = min(self.season_length * self.min_seasons, span + 1)
        return replace(criteria, min_count=max(criteria.min_count, ticks))


def list_seasons(positions: Ragged, ticks: Longs, max_period: int, season_length: int) -> SeasonList:
    """The seasons of patterns that occur at these positions. `ticks` has the tick of each position."""
    counts, _, listed = _cut(positions, ticks, max_period, season_length, len(positions.values) // season_length)
    offsets, rows = offsets_of(counts), np.arange(len(counts)).repeat(counts)
    starts, stops = listed[:, : offsets[-1]]
    first, last = positions.values[[starts, stops - 1]].astype(np.int64)
    return SeasonList(rows, np.arange(len(rows)) - offsets[rows] + 1, first, last, stops - starts)


def seasons_of(ticks: Longs, max_period: int, season_length: int) -> list[tuple[int, int]]:
    """One itemset's seasons, from the tick of each of its transactions: the first and last index into `ticks`."""
    whole = Ragged(np.array([0, len(ticks)]), np.arange(len(ticks), dtype=np.int32))
    found = list_seasons(whole, np.ascontiguousarray(ticks, np.int64), max_period, season_length)
    return list(zip(found.first_positions.tolist(), found.last_positions.tolist(), strict=True))


def _cut(positions: Ragged, ticks: Longs, max_period: int, length: int, most_listed: int) -> tuple[Longs, Longs, Longs]:
    seasons, room = np.zeros((2, len(positions)), np.int64)
    listed = np.empty((2, most_listed), np.int64)
    _cut_stretches(as_rows(positions), ticks, max_period, length, seasons, room, listed)
    return seasons, room, listed


@kernel
def _cut_stretches(
    positions: Rows, ticks: Longs, max_period: int, length: int, seasons: OutLongs, room: OutLongs, listed: OutTable
) -> None:
    """Count each row's seasons, and how many its stretches have room for. Both start at 0.

    While it has room, `listed` gets a column for each season: where it starts and stops in `positions.values`.
    """
    written = 0
    for row in range(len(seasons)):
        at, stop = positions.offsets[row], positions.offsets[row + 1]
        while at < stop:
            start, distinct, previous = at, 1, ticks[unsigned(positions.values[at])]
            while at < stop:
                tick = ticks[unsigned(positions.values[unsigned(at)])]
                if tick - previous > max_period:
                    break
                distinct += tick > previous
                previous, at = tick, at + 1
            if distinct >= length:
                seasons[row] += 1
                room[row] += distinct // length
                if written < listed.shape[1]:
                    listed[0, written], listed[1, written] = start, at
                    written += 1
