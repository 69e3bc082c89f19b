"""Some of a window's transactions as plain arrays, which is how they are written to a partition."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from qpfdb.core.patterns import POSITION_NAMES, PatternTable
from qpfdb.core.ragged import Ints, Ragged, offsets_of
from qpfdb.core.ticks import Timeline
from qpfdb.counting.population import Calendar, Lines, Population, Weighting
from qpfdb.counting.source import Source, tidlists_in
from qpfdb.measures.protocol import Measure
from qpfdb.measures.weighted_support import WeightedSupport


class Frame(NamedTuple):
    """What all the parts of a window share. `span` is 0 without a period, and `unit` is then the natural tick."""

    item_count: int
    max_period: int | None
    span: int
    unit: str


class Needs(NamedTuple):
    """What measures read of a transaction, besides its items and its tick."""

    calendar: bool
    lines: bool
    weights: bool

    @classmethod
    def of(cls, measures: Sequence[Measure]) -> Needs:
        calendar, lines = (
            any(each.reads_positions for each in measures),
            any("prices" in each.needs for each in measures),
        )
        return cls(calendar, lines, any(isinstance(each, WeightedSupport) for each in measures))


@dataclass(frozen=True, eq=False)
class Rows:
    """`columns` has each one's `position` in the window, and as needed its ticks, its weight and its `segment`.

    The baskets may be cut to the items that a search needs. The lines are always whole.
    """

    baskets: Ragged
    columns: Mapping[str, NDArray[Any]]
    lines: Lines | None = None

    def __len__(self) -> int:
        return len(self.baskets)

    @property
    def positions(self) -> Ints:
        return self.columns["position"]

    def take(self, rows: NDArray[Any], baskets: Ragged | None = None) -> Rows:
        """The rows at these places, with other baskets if those are given."""
        lines = None
        if self.lines is not None:
            items, values = self.lines
            offsets, entries = items.positions(rows)
            lines = Lines(Ragged(offsets, items.values[entries]), values[entries])
        columns = {name: column[rows] for name, column in self.columns.items()}
        return Rows(self.baskets.take(rows) if baskets is None else baskets, columns, lines)

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        arrays = {"length": self.baskets.lengths.astype(np.int32), "items": self.baskets.values, **self.columns}
        if self.lines is not None:
            items, values = self.lines
            arrays |= {"line_count": items.lengths, "line_items": items.values, "line_values": values}
        return arrays

    @classmethod
    def from_arrays(cls, parts: Sequence[dict[str, NDArray[Any]]]) -> Rows:
        """The parts end to end. They are emptied on the way, so that only one array at a time is held twice."""
        arrays = {name: _joined([part.pop(name) for part in parts]) for name in list(parts[0])}
        baskets, lines = Ragged(offsets_of(arrays.pop("length")), arrays.pop("items")), None
        if "line_count" in arrays:
            items = Ragged(offsets_of(arrays.pop("line_count")), arrays.pop("line_items"))
            lines = Lines(items, arrays.pop("line_values"))
        return cls(baskets, arrays, lines)

    def population(self, frame: Frame, threads: int, names: pa.Array | None = None) -> Population:
        """Just these transactions, with the ticks that they have in the window."""
        columns, names = self.columns, pa.nulls(frame.item_count) if names is None else names

        @cache
        def source() -> Source:
            timeline = None
            if frame.max_period:
                ticks = np.add(self.positions, 1, dtype=np.int64) if frame.unit == "tid" else columns["tick"]
                timeline = Timeline(ticks, frame.span)
            return Source(names, len(self), timeline, tidlists_in(self.baskets, frame.item_count, threads))

        def calendar() -> Calendar:
            assert "calendar" in columns, "a measure that reads the calendar must have `reads_positions = True`"
            return Calendar(frame.unit, columns["calendar"], columns.get("shift"))

        def lines() -> Lines:
            assert self.lines is not None, 'a measure that reads lines must say `needs = ("prices",)`'
            return self.lines

        def weighting() -> Weighting:
            return Weighting.of(columns["weight"], columns["total_weight"])

        return Population(names, len(self), frame.max_period, source, calendar, lines, read_weighting=weighting)

    def in_window(self, patterns: PatternTable) -> PatternTable:
        """Patterns that were found in these rows, with their first and last positions as the window numbers them."""
        names = [name for name in POSITION_NAMES if name in patterns.columns]
        return patterns.with_columns({name: self.positions[patterns[name]].astype(np.int64) for name in names})


def _joined(arrays: list[NDArray[Any]]) -> NDArray[Any]:
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)


def columns_of(population: Population, frame: Frame, needs: Needs) -> tuple[dict[str, NDArray[Any]], Lines | None]:
    """What `Rows` keeps of each of a population's transactions, apart from its items and its position."""
    columns = {"tick": timeline.ticks} if (timeline := population.source.timeline) and frame.unit != "tid" else {}
    if needs.calendar:
        _, columns["calendar"], shifts = population.calendar
        columns |= {} if shifts is None else {"shift": shifts}
    if needs.weights:
        columns["weight"], columns["total_weight"], _ = population.weighting
    return columns, population.lines if needs.lines else None
