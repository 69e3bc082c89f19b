"""What the store knows about a dataset, a run and a snapshot."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from fractions import Fraction
from functools import cached_property
from typing import Any

from qpfdb.core.columns import Column
from qpfdb.core.criteria import CRITERIA_OPTIONS, LIMIT_NAMES, NARROWING_OPTIONS, Criteria
from qpfdb.core.display import counted, time_text
from qpfdb.core.fading import parse_decay
from qpfdb.core.options import option_text
from qpfdb.core.ticks import as_datetime, period_meaning
from qpfdb.core.transactions import TimeKind
from qpfdb.core.windows import Window, WindowSizes

OVERFLOW_WORDS = "overflow, too many patterns to store"


def user_time(moment: int | None, time_kind: TimeKind) -> datetime | int | None:
    return as_datetime(moment) if moment is not None and time_kind == "timestamp" else moment


@dataclass(frozen=True)
class DatasetRecord:
    """Moments are wall-clock times. Offsets are seconds ahead of UTC, or None until some time has had one.

    Transactions from before the first offset are taken to have `first_offset`. `category_version` rises whenever
    the category of an item that was already stored changes, and `revision` whenever stored transactions or
    snapshots do.
    """

    dataset_id: int
    name: str
    time_kind: TimeKind = "none"
    transactions: int = 0
    items: int = 0
    first_moment: int | None = None
    last_moment: int | None = None
    first_offset: int | None = None
    last_offset: int | None = None
    has_values: bool = False
    attribute_names: tuple[str, ...] = ()
    category_version: int = 0
    has_names: bool = False
    revision: int = 0
    complete_through: int | None = None


@dataclass(frozen=True)
class RunRecord:
    """`written` holds the criteria and the measures' options. A batch run's `window_options` hold its span."""

    run_id: int
    name: str
    dataset_id: int
    miner: str
    created_at: datetime
    written: dict[str, Any]
    # The measures' columns, apart from coverage, which every run with a period has.
    listed_columns: tuple[Column, ...] = ()
    miner_options: dict[str, Any] = field(default_factory=dict)
    window_model: str | None = None
    window_options: dict[str, Any] = field(default_factory=dict)
    keep: int | None = None
    publish: str | None = None
    inputs: dict[str, Any] = field(default_factory=dict)

    @cached_property
    def criteria(self) -> Criteria:
        return Criteria.parse(self.written, weighted=self.decay is not None)

    @property
    def decay(self) -> Fraction | None:
        """A damped window's."""
        return parse_decay(self.window_options["decay"]) if "decay" in self.window_options else None

    @property
    def columns(self) -> tuple[Column, ...]:
        return (*([Column("coverage")] if self.criteria.max_period else []), *self.listed_columns)

    @cached_property
    def sizes(self) -> WindowSizes | None:
        if self.window_model is None:
            return None
        return WindowSizes.parse(self.window_options["window_size"], self.window_options["pane_size"])

    def check_times(self, time_kind: TimeKind) -> None:
        """Refuse a period or a window that does not fit this kind of time."""
        unit = self.criteria.tick_unit(time_kind)
        if self.sizes:
            self.sizes.check(time_kind, unit)

    def describe(self, snapshot: Snapshot) -> list[str]:
        criteria, lines = self.criteria, [f"window: {snapshot.extent}"]
        lines += [OVERFLOW_WORDS] if snapshot.overflowed else []
        lines += [f"counting only where {criteria.where}"] if criteria.where else []
        lines += ["items are replaced by their categories"] if criteria.level == "category" else []
        screened = f" ({snapshot.null_transactions:,} null ones screened)" if criteria.screen_nulls else ""
        transactions = counted(snapshot.transactions, "transaction") + screened
        support = f"min support {criteria.min_support.text}"
        support += f", min count {criteria.min_count:,}" if "min_count" in self.written else ""
        if self.decay:
            lines.append(f"decay {self.window_options['decay']}: each pane leaves that share of every older weight")
            support = support.replace("min support", "min weighted support")
        if (limit := self.window_options.get("max_drift")) is not None:
            lines.append(f"max drift {limit}: older data is dropped when more of the patterns than that have changed")
        if criteria.by and snapshot.segment is None:
            lines += [f"by {criteria.by}: {transactions} in all", f"{support}, within each segment"]
        else:
            lines += [f"segment: {criteria.by} is {snapshot.segment!r}"] if criteria.by else []
            needed = "of the weight of" if self.decay else f"at least {snapshot.min_count:,} of"
            lines.append(f"{support}: {needed if snapshot.transactions else 'but there are'} {transactions}")
        if criteria.max_period and snapshot.max_period_ticks and snapshot.tick_unit:
            meaning = period_meaning(snapshot.max_period_ticks, snapshot.tick_unit, criteria.skip_idle)
            share = f"at least {float(criteria.min_ratio) * 100:.10g}% of periods are that short"
            share = share if criteria.min_ratio else "any share of periods may be longer"
            lines += [
                f"max period {criteria.max_period.text}: {meaning}",
                f"min ratio {self.written.get('min_ratio', 1)}: {share}",
            ]
        common = {option.name for option in CRITERIA_OPTIONS}
        narrowing = [option.name for option in NARROWING_OPTIONS if option.name not in LIMIT_NAMES]
        for words, names in (("measured with", sorted(self.written.keys() - common)), ("narrowed by", narrowing)):
            if given := [option_text(name, self.written[name]) for name in names if name in self.written]:
                lines.append(f"{words} {' '.join(given)}")
        return lines


@dataclass(frozen=True, repr=False)
class Snapshot:
    """A run's result over one window. `new` and `lost` count patterns against the complete snapshot before.

    `status` is "overflow" if the window passed `max_patterns`, and then it has no patterns. `revised_at` is when a
    correction last recomputed it, in UTC.

    In an adaptive window, `drift` is how far the patterns had moved from those at the mark before anything was dropped,
    and `mark` is the snapshot that the next one is compared with.

    In a run with `by`, each segment has a snapshot of its own, and the one without a segment adds them up.
    """

    run: str
    snapshot: int
    window: Window
    time_kind: TimeKind
    first_moment: int | None
    last_moment: int | None
    transactions: int
    null_transactions: int
    min_count: int
    max_period_ticks: int | None
    tick_unit: str | None
    patterns: int = 0
    new: int = 0
    lost: int = 0
    segment: str | None = None
    segment_id: int = 0
    status: str = "complete"
    revised_at: datetime | None = None
    drift: float | None = None
    mark: int | None = None

    @property
    def overflowed(self) -> bool:
        return self.status == "overflow"

    @property
    def _was_cut(self) -> bool:
        return self.drift is not None and self.mark in (None, self.snapshot)

    @property
    def first_tid(self) -> int | None:
        return self.window.first_tid if len(self.window) else None

    @property
    def last_tid(self) -> int | None:
        return self.window.last_tid if len(self.window) else None

    @property
    def first_time(self) -> datetime | int | None:
        return user_time(self.first_moment, self.time_kind)

    @property
    def last_time(self) -> datetime | int | None:
        return user_time(self.last_moment, self.time_kind)

    @property
    def extent(self) -> str:
        """The window in words."""
        tids = f"tids {self.first_tid:,} to {self.last_tid:,}" if len(self.window) else "no transactions"
        start = self.first_moment if self.window.start is None else self.window.start
        end = self.last_moment if self.window.end is None else self.window.end
        if start is None or end is None:
            return tids
        first, last = (time_text(user_time(moment, self.time_kind)) for moment in (start, end))
        return f"{first} to {last.removesuffix(' 23:59:59.999999').removesuffix('.999999')}, {tids}"

    def __str__(self) -> str:
        found = f"{counted(self.patterns, 'pattern')}, {self.new:,} new, {self.lost:,} lost"
        found = OVERFLOW_WORDS if self.overflowed else found
        if self.drift is not None:
            found += f"; drift {self.drift:.3g}" + (", so older data was dropped" if self._was_cut else "")
        found += " (revised)" if self.revised_at else ""
        segment = "" if self.segment is None else f", segment {self.segment!r}"
        return f"snapshot {self.snapshot}{segment}: {self.extent}: {found}"

    def __repr__(self) -> str:
        return f"<Run {self.run!r}, {self}>"


def revision_notes(revised: Sequence[Snapshot]) -> list[str]:
    """A sentence for each run among the snapshots that a correction wrote again."""
    lines, revised = [], [snapshot for snapshot in revised if snapshot.revised_at]
    for run in dict.fromkeys(snapshot.run for snapshot in revised):
        first, *later = [snapshot.snapshot for snapshot in revised if snapshot.run == run]
        numbers = f"snapshots {first} to {later[-1]}" if later else f"snapshot {first}"
        lines.append(f"Recomputed {numbers} of the run {run!r}.")
    return lines
