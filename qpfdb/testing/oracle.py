"""The definitions, spelled out in slow, plain Python. It shares no code with what it checks.

It expects well-formed options. A range with no transactions, or a period of 0 ticks, is a ValueError.

Four keywords have plain Python in place of qpfdb's own options. `selected` says whether a tid passes `where`.
`segments` has each transaction's value of `by`, or None, and `segment` picks the one whose patterns are returned.
`passes(items, setting)` is one more threshold, for a measure that the oracle does not know.
"""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta
from fractions import Fraction
from itertools import combinations, count, pairwise
from typing import Any, NamedTuple

Itemset = tuple[str, ...]
Baskets = Iterable[Iterable[str]]
# Integers or datetimes, one for each basket.
Times = Sequence[Any] | None

_UNITS = {
    "s": timedelta(seconds=1),
    "min": timedelta(minutes=1),
    "h": timedelta(hours=1),
    "d": timedelta(days=1),
    "w": timedelta(weeks=1),
}
_A_MONDAY = datetime(2001, 1, 1)
_INSTANT = timedelta(microseconds=1)


class Measures(NamedTuple):
    """A pattern's measures. Without a period it has only a support and, in a damped window, its weighted support."""

    support: int
    interesting_periods: int | None = None
    periods: int | None = None
    periodicity: int | None = None
    first_tid: int | None = None
    last_tid: int | None = None
    coverage: float | None = None
    weighted_support: float | None = None


class Setting(NamedTuple):
    """Where an itemset is measured: what a naive measure may look at."""

    # Each counted transaction's items by tid. A mapping gives each item's value as well.
    baskets: dict[int, Any]
    # Each tid's tick, and the first and last tick that the window spans. Without a period, they are tids.
    ticks: dict[int, int]
    first_tick: int
    last_tick: int
    max_period: int | None
    criteria: dict[str, Any]

    def holding(self, items: Iterable[str]) -> list[int]:
        return [tid for tid, basket in self.baskets.items() if all(item in basket for item in items)]


class Snapshot(NamedTuple):
    """One window of a stream. An empty one has no tids."""

    first_tid: int | None
    last_tid: int | None
    transactions: int
    min_count: int
    patterns: dict[Itemset, Measures]
    drift: float | None = None


class Rule(NamedTuple):
    """A rule's measures. `support` is a count, and a rule that always holds has infinite conviction."""

    support: int
    confidence: float
    lift: float
    leverage: float
    conviction: float


def mine(
    baskets: Baskets,
    times: Times = None,
    *,
    first_tid: int | None = None,
    last_tid: int | None = None,
    start: Any = None,
    end: Any = None,
    **criteria: Any,
) -> dict[Itemset, Measures]:
    """The patterns of a batch run, bounded by tids or by `start` and `end`. With `top`, the best first."""
    window = _batch_window(baskets, times, first_tid, last_tid, start, end)
    return _snapshot(window, _period(window, criteria), criteria).patterns


def stream(
    baskets: Baskets,
    times: Times = None,
    *,
    window: str,
    window_size: int | str,
    pane_size: int | str,
    decay: float | str | None = None,
    max_drift: float | str | None = None,
    **criteria: Any,
) -> list[Snapshot]:
    """Every snapshot of a "landmark", "sliding", "damped" or "adaptive" stream."""
    whole = _whole(baskets, times)
    size, pane, sliding = _amount(window_size), _amount(pane_size), window == "sliding"
    if size[1] in ("", "tx"):
        windows = list(_count_windows(whole, size[0], pane[0], sliding, criteria))
    else:
        windows = list(_duration_windows(whole, size, pane, sliding))
    period = _period(windows[0], criteria) if windows else None
    if window == "adaptive":
        return list(_adaptive_snapshots(windows, _exact(max_drift), period, criteria))
    if window == "damped":
        windows = list(_damped_windows(windows, _exact(decay)))
    return [_snapshot(each, period, criteria) for each in windows]


def rules(
    baskets: Baskets,
    times: Times = None,
    *,
    min_confidence: float | str,
    min_lift: float | str | None = None,
    max_consequent: int = 1,
    first_tid: int | None = None,
    last_tid: int | None = None,
    start: Any = None,
    end: Any = None,
    **criteria: Any,
) -> dict[tuple[Itemset, Itemset], Rule]:
    """The rules, keyed by (lhs, rhs), that split a pattern of the run in two."""
    window = _batch_window(baskets, times, first_tid, last_tid, start, end)
    counted = [window.baskets[tid - 1] for tid in window.in_segment(criteria)]

    def share(items: Itemset) -> Fraction:
        return Fraction(sum(set(basket).issuperset(items) for basket in counted), len(counted))

    found = {}
    for items, measures in _snapshot(window, _period(window, criteria), criteria).patterns.items():
        for length in range(1, min(max_consequent, len(items) - 1) + 1):
            for rhs in combinations(items, length):
                lhs = tuple(item for item in items if item not in rhs)
                confidence = share(items) / share(lhs)
                lift = confidence / share(rhs)
                if confidence >= _exact(min_confidence) and lift >= _exact(min_lift or 0):
                    found[lhs, rhs] = Rule(
                        measures.support,
                        float(confidence),
                        float(lift),
                        float(share(items) - share(lhs) * share(rhs)),
                        float((1 - share(rhs)) / (1 - confidence)) if confidence < 1 else math.inf,
                    )
    return found


@dataclass(frozen=True)
class _Window:
    """Some tids of a whole dataset, and the inclusive times that bound them, where times do."""

    baskets: list[Any]
    times: Any
    tids: list[int]
    start: Any = None
    end: Any = None
    weights: dict[int, int] | None = None

    def after(self, earlier: _Window) -> _Window:
        """What is left once everything up to the end of an earlier landmark window is dropped."""
        dropped = set(earlier.tids)
        start = None if earlier.end is None else earlier.end + _INSTANT
        return self.part([tid for tid in self.tids if tid not in dropped], start, self.end)

    def part(self, tids: Iterable[int], start: Any = None, end: Any = None) -> _Window:
        inside = [tid for tid in tids if start is None or self.times[tid - 1] >= start]
        inside = [tid for tid in inside if end is None or self.times[tid - 1] <= end]
        return _Window(self.baskets, self.times, inside, start, end)

    def counted(self, criteria: dict[str, Any]) -> list[int]:
        fewest = 2 if criteria.get("screen_nulls") else 0
        selected: Callable[[int], bool] = criteria.get("selected") or (lambda _: True)
        segments = criteria.get("segments")
        tids = [tid for tid in self.tids if len(self.baskets[tid - 1]) >= fewest and selected(tid)]
        return [tid for tid in tids if segments is None or segments[tid - 1] is not None]

    def in_segment(self, criteria: dict[str, Any]) -> list[int]:
        segments = criteria.get("segments")
        return [tid for tid in self.counted(criteria) if segments is None or segments[tid - 1] == criteria["segment"]]

    def ticks(self, criteria: dict[str, Any]) -> tuple[dict[int, int], int, int]:
        """Each tid's tick, and the first and last tick that the window spans."""
        unit = "" if "%" in str(criteria["max_period"]) else _amount(criteria["max_period"])[1]
        if unit == "tx" or self.times is None:
            return {tid: tid for tid in self.tids}, self.tids[0], self.tids[-1]
        ticks = {tid: _tick(self.times[tid - 1], unit) for tid in self.tids}
        first = ticks[self.tids[0]] if self.start is None else _tick(self.start, unit)
        last = ticks[self.tids[-1]] if self.end is None else _tick(self.end, unit)
        if not criteria.get("skip_idle"):
            return ticks, first, last
        busy = sorted(tick for tick in {_tick(each, unit) for each in self.times} if first <= tick <= last)
        numbers = {tick: number for number, tick in enumerate(busy, 1)}
        return {tid: numbers[tick] for tid, tick in ticks.items()}, 1, len(busy)


def _exact(number: object) -> Fraction:
    text = str(number)
    return Fraction(text[:-1]) / 100 if text.endswith("%") else Fraction(text)


def _amount(written: object) -> tuple[int, str]:
    number, unit = re.findall(r"(\d+) ?([a-z]*)", str(written))[0]
    return int(number), unit


def _tick(moment: Any, unit: str) -> int:
    if not unit:
        return moment
    return moment.year * 12 + moment.month - 1 if unit == "mo" else (moment - _A_MONDAY) // _UNITS[unit]


def _later(moment: datetime, amount: int, unit: str) -> datetime:
    if unit != "mo":
        return moment + amount * _UNITS[unit]
    year, month = divmod(_tick(moment, unit) + amount, 12)
    return moment.replace(year=year, month=month + 1)


def _moment(value: Any, time_of_day: time = time.min) -> Any:
    """An integer or a datetime. A date stands for that time of its day."""
    if isinstance(value, str):
        if value.removeprefix("-").isdigit():
            return int(value)
        value = date.fromisoformat(value) if len(value) == 10 else datetime.fromisoformat(value)
    return datetime.combine(value, time_of_day) if type(value) is date else value


def _whole(baskets: Baskets, times: Times) -> _Window:
    sets = [basket if isinstance(basket, Mapping) else frozenset(basket) for basket in baskets]
    moments = None if times is None else [_moment(each) for each in times]
    return _Window(sets, moments, list(range(1, len(sets) + 1)))


def _batch_window(
    baskets: Baskets, times: Times, first_tid: int | None, last_tid: int | None, start: Any, end: Any
) -> _Window:
    whole = _whole(baskets, times)
    if not whole.tids:
        return whole
    if start is not None and (times is None or str(start).endswith("tx")):
        first_tid, start = _amount(start)[0], None
    if end is not None and (times is None or str(end).endswith("tx")):
        last_tid, end = _amount(end)[0], None
    window = whole.part(
        whole.tids[(first_tid or 1) - 1 : last_tid],
        None if start is None else max(_moment(start), whole.times[0]),
        None if end is None else min(_moment(end, time.max), whole.times[-1]),
    )
    if not window.tids:
        raise ValueError("no transaction lies in the range")
    return window


def _count_windows(whole: _Window, size: int, pane: int, sliding: bool, criteria: dict[str, Any]) -> Iterator[_Window]:
    counted = whole.counted(criteria)
    for arrived in range(size, len(counted) + 1, pane):
        left = counted[: arrived - size] if sliding else []
        yield whole.part(range(max(left, default=0) + 1, counted[arrived - 1] + 1))


def _duration_windows(whole: _Window, size: tuple[int, str], pane: tuple[int, str], sliding: bool) -> Iterator[_Window]:
    if not whole.tids:
        return
    step, unit = pane
    origin = _later(_A_MONDAY, _tick(whole.times[0], unit) - _tick(_A_MONDAY, unit), unit)
    for panes in count():
        moved = _later(origin, panes * step, unit)
        stop = _later(moved, *size)
        if whole.times[-1] < stop:
            return
        yield whole.part(whole.tids, moved if sliding else origin, stop - _INSTANT)


def _damped_windows(landmarks: list[_Window], decay: Fraction) -> Iterator[_Window]:
    for now, window in enumerate(landmarks):
        weights: dict[int, int] = {}
        for then, earlier in enumerate(landmarks[: now + 1]):
            weight = math.floor(2**20 * decay ** (now - then))
            weights = dict.fromkeys(earlier.tids, weight) | weights
            window = window if weight else window.after(earlier)
        yield replace(window, weights=weights)


def _adaptive_snapshots(
    landmarks: list[_Window], max_drift: Fraction, period: int | None, criteria: dict[str, Any]
) -> Iterator[Snapshot]:
    def patterns(window: _Window) -> set[tuple[str | None, Itemset]]:
        """Those of all segments, which share one window."""
        segments = set(criteria["segments"]) - {None} if criteria.get("segments") else {None}
        own = {segment: _snapshot(window, period, criteria | {"segment": segment}) for segment in segments}
        return {(segment, items) for segment, snapshot in own.items() for items in snapshot.patterns}

    dropped, mark, remembered = None, None, set()
    for landmark in landmarks:
        window, drift = landmark.after(dropped) if dropped else landmark, None
        if mark:
            present = patterns(window)
            drift = Fraction(len(remembered ^ present), len(remembered | present) or 1)
            if drift > max_drift:
                window, dropped, mark = landmark.after(mark), mark, None
        if not mark:
            mark, remembered = landmark, patterns(window)
        yield _snapshot(window, period, criteria)._replace(drift=None if drift is None else float(drift))


def _period(window: _Window, criteria: dict[str, Any]) -> int | None:
    written = criteria.get("max_period")
    if written is None:
        return None
    if "%" not in str(written):
        return _amount(written)[0]
    if not window.tids:
        return None
    _, first, last = window.ticks(criteria)
    period = math.floor(_exact(written) * (last - first + 1))
    if not period:
        raise ValueError("the period rounds down to 0")
    return period


def _snapshot(window: _Window, period: int | None, criteria: dict[str, Any]) -> Snapshot:
    floor = criteria.get("min_count") or 1
    if not window.tids:
        return Snapshot(None, None, 0, floor, {})
    counted = window.in_segment(criteria)
    support = str(criteria.get("min_support") or 1)
    min_count = int(support) if support.isdigit() else math.ceil(_exact(support) * len(counted))
    min_count = max(min_count if counted and window.weights is None else 1, floor)
    ticks = window.ticks(criteria if period else {"max_period": "1tx"})
    setting = Setting({tid: window.baskets[tid - 1] for tid in counted}, *ticks, period, criteria)
    patterns = {}
    weights = window.weights or dict.fromkeys(counted, 1)
    total = sum(weights[tid] for tid in counted)
    least_weight = 0 if window.weights is None or support.isdigit() else _exact(support) * total

    def is_frequent(tids: list[int]) -> bool:
        return len(tids) >= min_count and (not least_weight or sum(weights[tid] for tid in tids) >= least_weight)

    for items, tids in _frequent(window.baskets, (), counted, is_frequent):
        measures = Measures(len(tids)) if period is None else _periodic(tids, setting, period)
        if measures and window.weights:
            measures = measures._replace(weighted_support=sum(weights[tid] for tid in tids) / total)
        if measures and ("passes" not in criteria or criteria["passes"](items, setting)):
            patterns[items] = measures
    return Snapshot(window.tids[0], window.tids[-1], len(counted), min_count, _narrowed(patterns, criteria))


def _periodic(tids: list[int], setting: Setting, period: int) -> Measures | None:
    """The measures of a pattern with these tids, or None if they miss the ratio or the coverage."""
    first, last, own = setting.first_tick, setting.last_tick, sorted({setting.ticks[tid] for tid in tids})
    gaps = [b - a for a, b in pairwise([first - 1, *own, last])]
    # Each occurrence covers its own tick and those that follow within the period, until the next one takes over.
    covered = sum(min(tick + period, following) - tick for tick, following in pairwise([*own, last + 1]))
    interesting, coverage = sum(gap <= period for gap in gaps), Fraction(covered, last - first + 1)
    given = {name: value for name, value in setting.criteria.items() if value is not None}
    min_ratio = given.get("min_ratio", 0 if {"min_coverage", "max_coverage"} & given.keys() else 1)
    least, most = _exact(given.get("min_coverage", 0)), _exact(given.get("max_coverage", 1))
    if Fraction(interesting, len(gaps)) < _exact(min_ratio) or not least <= coverage <= most:
        return None
    return Measures(len(tids), interesting, len(gaps), max(gaps), tids[0], tids[-1], float(coverage))


def _frequent(
    baskets: list[Any], prefix: Itemset, tids: list[int], is_frequent: Callable[[list[int]], bool]
) -> Iterator[tuple[Itemset, list[int]]]:
    """The frequent itemsets that begin with `prefix`, which occurs in `tids`, and the tids of each."""
    for item in sorted({item for tid in tids for item in baskets[tid - 1]}):
        if not prefix or item > prefix[-1]:
            holding = [tid for tid in tids if item in baskets[tid - 1]]
            if is_frequent(holding):
                yield (*prefix, item), holding
                yield from _frequent(baskets, (*prefix, item), holding, is_frequent)


def _items(written: Any) -> set[str]:
    return {written} if isinstance(written, str) else set(written or ())


def _narrowed(patterns: dict[Itemset, Measures], criteria: dict[str, Any]) -> dict[Itemset, Measures]:
    def supersets(items: Itemset, among: list[Itemset]) -> Iterator[Itemset]:
        own = set(items)
        return (other for other in among if len(other) > len(items) and own.issubset(other))

    kept = [items for items in patterns if _items(criteria.get("exclude")).isdisjoint(items)]
    kept = [items for items in kept if _items(criteria.get("require")).issubset(items)]
    shortest, longest = criteria.get("min_length") or 1, criteria.get("max_length") or math.inf
    kept = [items for items in kept if shortest <= len(items) <= longest]
    if criteria.get("closed"):
        kept = [
            items
            for items in kept
            if all(patterns[other].support != patterns[items].support for other in supersets(items, kept))
        ]
    if criteria.get("maximal"):
        kept = [items for items in kept if not any(supersets(items, kept))]
    if criteria.get("top"):
        kept = sorted(kept, key=lambda items: (-patterns[items].support, len(items), items))[: criteria["top"]]
    return {items: patterns[items] for items in kept}
