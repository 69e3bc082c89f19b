"""Everything known about one itemset in one window, and how it reads."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from qpfdb.core.display import cell_text, counted, inert, time_text
from qpfdb.core.ticks import unit_noun

Time = datetime | int | None

_BARS = "·▁▂▃▄▅▆▇█"
_IN_TICKS = ("lability", "typical_gap")


@dataclass(frozen=True)
class Sighting:
    """A transaction."""

    tid: int
    time: Time

    def __str__(self) -> str:
        return f"tid {self.tid:,}" if self.time is None else f"{time_text(self.time)} (tid {self.tid:,})"


@dataclass(frozen=True)
class Gap:
    """A period: its length in ticks, and the occurrences around it. None is an edge of the window."""

    ticks: int
    after: Sighting | None
    before: Sighting | None


@dataclass(frozen=True)
class Season:
    """A stretch in which an itemset occurs regularly: its first and last transaction, and how many it has."""

    first: Sighting
    last: Sighting
    support: int


@dataclass(frozen=True, repr=False)
class Explanation:
    """An itemset's measures and history. `failures` says why it is no pattern, and is empty if it is one.

    Without a period, gaps are in days, time steps or transactions, and the periodic ratio is None.
    `timeline` counts occurrences in equal stretches of the window. `labels` go with `tids`, and `names` with
    `items`. `measures` has the value of every measure's column that the data allows. `seasons` needs a season's
    length among the criteria.
    """

    items: list[str]
    context: str
    failures: list[str]
    support: int
    transactions: int
    interesting_periods: int | None
    periods: int
    tick_unit: str
    ticks_covered: int
    ticks: int
    first_seen: Sighting | None
    last_seen: Sighting | None
    current_gap: Gap
    longest_gap: Gap
    max_period_ticks: int | None
    timeline: list[int]
    tids: list[int]
    labels: list[str | None]
    names: list[str | None]
    measures: dict[str, Any]
    seasons: list[Season]

    @property
    def is_pattern(self) -> bool:
        return not self.failures

    @property
    def relative_support(self) -> float:
        return self.support / max(self.transactions, 1)

    @property
    def periodic_ratio(self) -> float | None:
        return None if self.interesting_periods is None else self.interesting_periods / self.periods

    @property
    def periodicity(self) -> int:
        return self.longest_gap.ticks

    @property
    def coverage(self) -> float:
        """The share of ticks with an occurrence within the period up to them or, without a period, on them."""
        return self.ticks_covered / max(self.ticks, 1)

    def to_text(self, labels: int | None = 10) -> str:
        """For a terminal, a fact on each line.

        Args:
            labels: How many of the newest transactions to list. None lists them all.
        """
        facts = {
            "verdict": "a pattern" if self.is_pattern else "not a pattern: " + "; ".join(self.failures),
            "support": f"{self.support:,} of {counted(self.transactions, 'transaction')} ({self.relative_support:.2%})",
        }
        if self.support:
            if self.max_period_ticks is not None:
                short = f"{self.interesting_periods:,} of {self.periods:,} periods"
                facts["periodic ratio"] = (
                    f"{self.periodic_ratio:.4g}: {short} are at most {self._span(self.max_period_ticks)}"
                )
            overdue = self.max_period_ticks is not None and self.current_gap.ticks > self.max_period_ticks
            peak = max(self.timeline)
            facts["coverage"] = f"{self.coverage:.4g}: {self.ticks_covered:,} of {self._span(self.ticks)}"
            for name, value in self.measures.items():
                if value is not None and name not in facts:
                    facts[name.replace("_", " ")] = self._span(value) if name in _IN_TICKS else cell_text(value)
            facts |= {f"season {number}": self._season(season) for number, season in enumerate(self.seasons, 1)}
            facts |= {
                "first seen": str(self.first_seen),
                "last seen": str(self.last_seen),
                "current gap": self._gap(self.current_gap) + (", longer than the period" if overdue else ""),
                "longest gap": self._gap(self.longest_gap),
                "timeline": "".join(_BARS[-(-count * (len(_BARS) - 1) // peak)] for count in self.timeline),
            }
            keys = [str(tid) if label is None else label for tid, label in zip(self.tids, self.labels, strict=True)]
            earlier = len(keys) - labels if labels is not None and len(keys) > labels else 0
            listed = "; ".join(keys[earlier:]) + (f" (and {earlier:,} earlier)" if earlier else "")
            facts["labels" if any(self.labels) else "tids"] = listed
        named = (
            item if name is None else f"{item} ({name})" for item, name in zip(self.items, self.names, strict=True)
        )
        width = max(14, *map(len, facts))
        lines = [
            f"{' + '.join(named)} in {self.context}",
            *(f"  {name:<{width}} {fact}" for name, fact in facts.items()),
        ]
        return "\n".join(map(inert, lines))

    def _span(self, ticks: int) -> str:
        return f"{ticks:,} {unit_noun(self.tick_unit, ticks)}"

    def _season(self, season: Season) -> str:
        def when(seen: Sighting) -> str:
            if isinstance(seen.time, datetime) and self.tick_unit in ("day", "week", "month"):
                return str(seen.time.date())
            return str(seen)

        return f"{when(season.first)} to {when(season.last)}, support {season.support:,}"

    def _gap(self, gap: Gap) -> str:
        return f"{self._span(gap.ticks)}, from {gap.after or 'the start'} to {gap.before or 'the end'}"

    def __repr__(self) -> str:
        return self.to_text()
