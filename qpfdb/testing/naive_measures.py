"""The oracle's measures: each definition in slow, plain Python. It shares no code with what it checks.

Give a `NaiveMeasures` to the oracle as `passes`, and read each pattern's columns from it afterwards.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from datetime import datetime, timedelta
from fractions import Fraction
from itertools import combinations, pairwise
from statistics import median_low
from typing import Any

from qpfdb.testing.oracle import Itemset, Setting, Times

_LENGTHS = {"s": 1, "min": 60, "h": 3600, "d": 86_400, "w": 7 * 86_400}
_A_MONDAY = datetime(1900, 1, 1)
# The column that each option asks for.
_COLUMNS = {"season_length": "seasons", "significant": "p_value", "alpha": "p_value"}


def lability(items: Itemset, setting: Setting) -> int:
    assert setting.max_period
    ticks, delays = sorted({setting.ticks[tid] for tid in setting.holding(items)}), [0]
    for earlier, later in pairwise([setting.first_tick - 1, *ticks, setting.last_tick]):
        delays.append(max(0, delays[-1] + later - earlier - setting.max_period))
    return max(delays)


def seasons(items: Itemset, setting: Setting, season_length: int) -> list[list[int]]:
    """The tids of each season."""
    assert setting.max_period
    stretches: list[list[int]] = []
    for tid in setting.holding(items):
        if not stretches or setting.ticks[tid] - setting.ticks[stretches[-1][-1]] > setting.max_period:
            stretches.append([])
        stretches[-1].append(tid)
    return [tids for tids in stretches if len({setting.ticks[tid] for tid in tids}) >= season_length]


def typical_gap(items: Itemset, setting: Setting, times: Times) -> dict[str, Any]:
    """The columns `typical_gap`, `next_due` and `next_due_step`."""
    unit, tids = str(setting.criteria.get("max_period", "")).lstrip("0123456789.%"), setting.holding(items)
    moments: list[Any] = tids if times is None or unit == "tx" else [times[tid - 1] for tid in tids]
    dated, unit = isinstance(moments[0], datetime), unit or "d"
    if not dated:
        ticks = set(moments)
    elif unit == "mo":
        ticks = {12 * moment.year + moment.month - 1 for moment in moments}
    else:
        ticks = {(moment - _A_MONDAY) // timedelta(seconds=_LENGTHS[unit]) for moment in moments}
    if len(ticks) == 1:
        return {"typical_gap": None, "next_due": None, "next_due_step": None}
    gap = median_low(later - earlier for earlier, later in pairwise(sorted(ticks)))
    due = max(ticks) + gap
    if not dated:
        return {"typical_gap": gap, "next_due": None, "next_due_step": due}
    start = (
        datetime(due // 12, due % 12 + 1, 1) if unit == "mo" else _A_MONDAY + timedelta(seconds=due * _LENGTHS[unit])
    )
    return {"typical_gap": gap, "next_due": start, "next_due_step": None}


def all_confidence(items: Itemset, setting: Setting) -> Fraction:
    return Fraction(len(setting.holding(items)), max(len(setting.holding([item])) for item in items))


def rare_share(items: Itemset, setting: Setting) -> Fraction:
    return Fraction(len(setting.holding(items)), min(len(setting.holding([item])) for item in items))


def _split_supports(items: Itemset, setting: Setting) -> Iterator[tuple[int, int]]:
    for size in range(1, len(items) // 2 + 1):
        for part in combinations(items, size):
            yield len(setting.holding(part)), len(setting.holding(set(items) - set(part)))


def lift(items: Itemset, setting: Setting) -> Fraction | None:
    scaled = len(setting.baskets) * len(setting.holding(items))
    return min((Fraction(scaled, one * other) for one, other in _split_supports(items, setting)), default=None)


def p_value(items: Itemset, setting: Setting) -> Fraction | None:
    total, both = len(setting.baskets), len(setting.holding(items))

    def chance(one: int, other: int) -> Fraction:
        ways = sum(math.comb(one, k) * math.comb(total - one, other - k) for k in range(both, min(one, other) + 1))
        return Fraction(ways, math.comb(total, other))

    return max((chance(*supports) for supports in _split_supports(items, setting)), default=None)


def significance_level(items: Itemset, setting: Setting, alpha: Fraction) -> Fraction:
    present = len({item for basket in setting.baskets.values() for item in basket})
    return min(alpha / (2 ** (length - 1) * math.comb(present, length)) for length in range(2, len(items) + 1))


def value(items: Itemset, setting: Setting) -> Any:
    return sum(setting.baskets[tid][item] for tid in setting.holding(items) for item in items)


class NaiveMeasures:
    """The built-in measures that qpfdb's keywords ask for, with their thresholds.

    `columns` and `seasons` are keyed by the window's (first tid, last tid), the segment and the items.
    """

    def __init__(self, times: Times, **options: Any) -> None:
        self._times, self._options = times, options
        asked = [_COLUMNS.get(name, name[len("min_") :]) for name in options if name != "measure"]
        self._names = {*asked, *options.get("measure", ())}
        self.columns: dict[tuple[Any, ...], dict[str, Any]] = {}
        self.seasons: dict[tuple[Any, ...], list[list[int]]] = {}

    @property
    def defaults(self) -> dict[str, Any]:
        """The criteria whose default these options change."""
        return {"min_ratio": 0} if {"max_lability", "season_length"} & self._options.keys() else {}

    def __call__(self, items: Itemset, setting: Setting) -> bool:
        key = (min(setting.ticks), max(setting.ticks)), setting.criteria.get("segment"), items
        plain = (lability, all_confidence, rare_share, lift, p_value, value)
        own: dict[str, Any] = {each.__name__: each(items, setting) for each in plain if each.__name__ in self._names}
        if "typical_gap" in self._names:
            own |= typical_gap(items, setting, self._times)
        if "seasons" in self._names:
            self.seasons[key] = seasons(items, setting, self._options["season_length"])
            own["seasons"] = len(self.seasons[key])
        self.columns[key] = own
        return all(self._tests(items, setting, own))

    def _tests(self, items: Itemset, setting: Setting, own: dict[str, Any]) -> Iterator[bool]:
        options = {"min_seasons": 1, **self._options}
        for name, found in own.items():
            if f"min_{name}" in options:
                yield found is not None and Fraction(found) >= Fraction(str(options[f"min_{name}"]))
            if f"max_{name}" in options:
                yield found <= options[f"max_{name}"]
        if options.get("significant"):
            alpha = Fraction(str(options.get("alpha", 0.05)))
            yield len(items) > 1 and own["p_value"] <= significance_level(items, setting, alpha)
