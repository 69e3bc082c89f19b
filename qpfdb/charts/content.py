"""What charts and the page are drawn from. Users' text is still raw here."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from qpfdb.core.records import Snapshot

Row = dict[str, Any]
# The name of each item that has one.
Names = dict[str, str]


@dataclass(frozen=True)
class Stretches:
    """A window cut into stretches of `width` ticks, the last maybe shorter: the first and last tick of each."""

    unit: str
    width: int
    ticks: int
    bounds: list[tuple[str, str]]


@dataclass(frozen=True)
class Selection:
    """Some or all of a snapshot's patterns: `total` of them.

    `leading` are rows of the `patterns` view, each with a `timeline` (its support in each stretch), and the tid
    and time at which it was `last_seen`. `spots` cover all the patterns: each is the most frequent of `patterns`
    that would be drawn on top of each other.
    """

    snapshot: Snapshot
    total: int
    leading: list[Row]
    stretches: Stretches
    spots: list[Row]
    names: Names


@dataclass(frozen=True)
class History:
    """A stream up to one snapshot. `supports` holds the leading of its `total` patterns, by snapshot number."""

    snapshots: list[Snapshot]
    total: int
    supports: dict[tuple[str, ...], dict[int, int]]
    names: Names


@dataclass(frozen=True)
class Comparison:
    """The leading of `total` changes. `before` is None where that snapshot is no longer kept."""

    before: Snapshot | None
    total: int
    leading: list[Row]


@dataclass(frozen=True)
class Report:
    """`advice` is for a snapshot without patterns. Only streams have a `history`, and later a `comparison`."""

    dataset: str
    kind: str
    description: list[str]
    advice: str | None
    selection: Selection
    history: History | None
    comparison: Comparison | None
