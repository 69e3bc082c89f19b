"""Seeded random inputs. The same seed always gives the same case, and the oracle accepts every one."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from itertools import accumulate
from random import Random
from typing import Any

import pyarrow as pa

from qpfdb.core.transactions import TimeKind
from qpfdb.testing import oracle

# Their order by code point is not their order as numbers, nor ignoring case.
_ITEMS = ("a", "b", "c", "B", "10", "9", "é", "x, y")
_TIME_KINDS: tuple[TimeKind, ...] = ("none", "integer", "timestamp")
_UNIT_SECONDS = {"s": 1, "min": 60, "h": 3600, "d": 86_400, "w": 7 * 86_400, "mo": 30 * 86_400}
_FIRST_TIMES = (datetime(1969, 12, 20, 23, 30), datetime(2024, 2, 25), datetime(2026, 12, 27, 11, 59, 58))


@dataclass(frozen=True)
class Case:
    """Baskets, their times if any, criteria, and the `start` and `end` of a batch run if any."""

    baskets: list[list[str]]
    times: list[Any] | None
    criteria: dict[str, Any]
    bounds: dict[str, Any] = field(default_factory=dict)

    @property
    def inputs(self) -> dict[str, Any]:
        """The input options with which to read `data`."""
        return {} if self.times is None else {"time": "time"}

    def data(self, start: int = 0, stop: int | None = None) -> Any:
        """The transactions, or a slice of them, in a form that qpfdb reads."""
        if self.times is None:
            return self.baskets[start:stop]
        items = pa.array(self.baskets, pa.list_(pa.string()))
        return pa.table({"items": items, "time": self.times})[start:stop]

    def expected(self) -> dict[oracle.Itemset, oracle.Measures]:
        return oracle.mine(self.baskets, self.times, **self.bounds, **self.criteria)


def random_case(seed: int, *, time_kind: TimeKind | None = None, bounded: bool = True) -> Case:
    """Up to 40 transactions, some empty or repeating an item, with any mix of criteria."""
    random = Random(seed)
    items = random.sample(_ITEMS, random.randint(1, 7))
    chances = [random.choice((0.15, 0.4, 0.6, 0.8, 0.9, 1)) for _ in items]
    baskets = []
    for _ in range(random.randint(1, 40)):
        basket = [item for item, chance in zip(items, chances, strict=True) if random.random() < chance]
        basket = basket[: random.choice((0, 1))] if random.random() < 0.12 else basket
        basket += basket[: random.choice((0, 0, 0, 1))]
        baskets.append(random.sample(basket, len(basket)))
    return _case(random, items, baskets, time_kind, bounded, (1, 2, 3, 5))


def long_case(seed: int, *, time_kind: TimeKind | None = None, bounded: bool = True) -> Case:
    """Hundreds or thousands of transactions over a few items, dense or sparse, which go missing for long."""
    random = Random(seed)
    items = random.sample(_ITEMS, random.randint(4, 7))
    size, busy = random.choice((256, 449, 700, 1500, 2500)), random.choice((1, 1, 0.5, 0.2))
    baskets: list[list[str]] = [[] for _ in range(size)]
    positions = [position for position in range(size) if random.random() < busy]
    for item in items:
        chance, holes = random.choice((0.1, 0.5, 0.8, 0.97, 1)), set[int]()
        for _ in range(random.randint(0, 5)):
            begin = random.randrange(-20, size)
            holes.update(range(begin, begin + random.choice((3, 9, 20, 70, 150))))
        for position in positions:
            if position not in holes and random.random() < chance:
                baskets[position].append(item)
    return _case(random, items, baskets, time_kind, bounded, (1, 2, 4, 8, 17, 40, 70, 140))


def _case(
    random: Random,
    items: list[str],
    baskets: list[list[str]],
    time_kind: TimeKind | None,
    bounded: bool,
    periods: tuple[int, ...],
) -> Case:
    time_kind, unit = time_kind or random.choice(_TIME_KINDS), random.choice(list(_UNIT_SECONDS))
    times = _times(random, len(baskets), time_kind, unit)
    criteria: dict[str, Any] = {"min_support": random.choice((1, 2, 3, 5, "2%", "10%", 0.07, 0.25, 0.5))}
    if random.random() < 0.7:
        suffix = random.choice(("tx", *[unit if time_kind == "timestamp" else ""] * 3))
        criteria["max_period"] = f"{random.choice(periods)}{suffix}"
        if not suffix and len(baskets) >= 10 and random.random() < 0.25:
            criteria["max_period"] = random.choice(("10%", "29%"))
        if random.random() < 0.85:
            criteria["min_ratio"] = random.choice((0, 0.3, 0.5, 0.6, "75%", 0.8, 0.95))
        if random.random() < 0.3:
            criteria["skip_idle"] = True
        if random.random() < 0.3:
            criteria[random.choice(("min_coverage", "min_coverage", "max_coverage"))] = random.choice((0.3, "2/3", 0.9))
    if random.random() < 0.1:
        criteria["min_count"] = random.choice((2, 4))
    criteria |= _narrowing(random, items)
    if "top" in criteria and random.random() < 0.5:
        del criteria["min_support"]
    case = Case(baskets, times, criteria, _bounds(random, len(baskets), times) if bounded else {})
    try:
        oracle.mine([[]] * len(baskets), times, **case.bounds, **criteria)
    except ValueError:  # The range is empty, or too short for the period.
        return _case(random, items, baskets, time_kind, bounded, periods)
    return case


def _times(random: Random, size: int, time_kind: TimeKind, unit: str) -> list[Any] | None:
    if time_kind == "none":
        return None
    gaps = random.choice(((1, 1, 1, 2, 5), (0, 1, 1, 3), (0, 0, 0, 0, 1, 2), (0,) * (size // 8) + (1, 4)))
    steps = list(accumulate(random.choices(gaps, k=size), initial=random.randint(-9, 9)))[1:]
    if time_kind == "integer":
        return steps
    first, seconds = random.choice(_FIRST_TIMES), _UNIT_SECONDS[unit] * random.choice((0.4, 1))
    return [first + timedelta(seconds=step * seconds) for step in steps]


def _narrowing(random: Random, items: list[str]) -> dict[str, Any]:
    shuffled, shortest = random.sample([*items, "absent"], len(items) + 1), random.randint(1, 3)
    choices = {
        "screen_nulls": True,
        "min_length": shortest,
        "max_length": shortest + random.randint(0, 2),
        "require": shuffled[1 : random.randint(2, 3)],
        "exclude": shuffled[:1],
        "closed": True,
        "maximal": True,
        "top": random.choice((1, 2, 5, 12, 200)),
    }
    chance = random.choice((0, 0.2, 0.2, 0.4))
    return {name: value for name, value in choices.items() if random.random() < chance}


def _bounds(random: Random, size: int, times: list[Any] | None) -> dict[str, Any]:
    bounds = {}
    for name, tid in zip(("start", "end"), sorted(random.choices(range(1, size + 3), k=2)), strict=True):
        choices: list[Any] = [f"{tid}tx"]
        if times is None:
            choices.append(tid)
        elif isinstance(near := times[min(tid, size) - 1], int):
            choices += [near, near + random.randint(-4, 4)]
        else:
            shift = (times[-1] - times[0]) / size * random.uniform(-3, 3)
            choices += [near, near.date(), (near + shift).isoformat()]
        if random.random() < 0.2:
            bounds[name] = random.choice(choices)
    return bounds
