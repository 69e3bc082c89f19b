"""What charts and the page are drawn from. Users' text is still raw here."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

from qpfdb.core.records import RunRecord, Snapshot

Row = dict[str, Any]
# The name of each item that has one.
Names = dict[str, str]
# The start of a calendar tick, an integer time or a tid.
Tick = datetime | int


@dataclass(frozen=True)
class Stretches:
    """A window cut into stretches of `width` ticks, the last maybe shorter: the first and last tick of each."""

    unit: str
    width: int
    ticks: int
    bounds: list[tuple[Tick, Tick]]
    # Whether only ticks that have a transaction are counted.
    skips_idle: bool = False


class Season(NamedTuple):
    """Its first and last stretch, and its first and last tick."""

    first_stretch: int
    last_stretch: int
    first: Tick
    last: Tick


@dataclass(frozen=True)
class Selection:
    """Some or all of a snapshot's patterns: `total` of them.

    `leading` are rows of the `patterns` view, with whatever `analysis.findings` has measured. `spots` cover all the
    patterns: each is the most frequent of `patterns` that would be drawn on top of each other.
    """

    snapshot: Snapshot
    total: int
    leading: list[Row]
    stretches: Stretches
    spots: list[Row]
    names: Names


class Trend(NamedTuple):
    """A pattern's share of transactions, by the number of each snapshot that has it."""

    items: list[str]
    segment: str | None
    shares: dict[int, float]


@dataclass(frozen=True)
class History:
    """A stream up to one snapshot, with the leading of its `total` patterns."""

    snapshots: list[Snapshot]
    total: int
    trends: list[Trend]
    names: Names


@dataclass(frozen=True)
class Comparison:
    """The leading of `total` changes. `before` is None where that snapshot is no longer kept."""

    before: Snapshot | None
    total: int
    significant: int
    leading: list[Row]


class Item(NamedTuple):
    """How many of the counted transactions hold an item, and how many of the snapshot's patterns."""

    support: int
    patterns: int


@dataclass(frozen=True)
class Report:
    """Everything on the page. Only streams have a `history`, and from their second snapshot a `comparison`."""

    # The store's file name, or None if it is in memory.
    store: str | None
    dataset: str
    run: RunRecord
    # How many of the dataset's transactions come after the window.
    later_transactions: int
    is_newest: bool
    # How to find patterns if there are none, or else what distorts them. It may be empty.
    advice: str
    selection: Selection
    # The leading rows for each kind of finding.
    findings: dict[str, list[Row]]
    # The items that can be searched for, out of the `item_count` that occur.
    items: dict[str, Item]
    item_count: int
    # The segments in which findings were sought, largest first, out of `segment_count`. Empty on a page of one.
    segments: list[Snapshot]
    segment_count: int
    segments_with_patterns: int
    history: History | None
    comparison: Comparison | None
