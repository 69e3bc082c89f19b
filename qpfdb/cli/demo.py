"""The demo: a made-up shop in which regularity tells more than frequency does."""

from __future__ import annotations

import random
import shlex
from argparse import Namespace
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import chain
from typing import Any

import pyarrow as pa

from qpfdb.api.dataset import Dataset
from qpfdb.api.repository import Repository
from qpfdb.cli.common import writing
from qpfdb.cli.terminal import Terminal
from qpfdb.core.display import text_table
from qpfdb.core.errors import InputError
from qpfdb.core.explanation import Explanation

_OPENING, _DAYS = datetime(2026, 1, 5, 8), 183
_DAILY = {"min_support": 100, "max_period": "1d"}
_RUNS: dict[str, dict[str, Any]] = {
    "rare": {"min_support": 20, "measure": "all_confidence"},
    "frequent": _DAILY | {"min_ratio": 0},
    "every-day": _DAILY,
    "nearly-daily": _DAILY | {"min_ratio": 0.9},
}


@dataclass(frozen=True)
class _Habit:
    """Products that a share of the orders hold together on the given days."""

    products: tuple[str, ...]
    share: float
    days: range = range(_DAYS)
    missed_days: tuple[int, ...] = ()


_HABITS = [
    # Regular: every day, or all but a few.
    _Habit(("bread", "butter"), 0.22),
    _Habit(("coffee", "croissant"), 0.20, missed_days=(23, 71, 72, 130)),
    _Habit(("pasta", "tomatoes"), 0.14, missed_days=(40, 99, 151)),
    _Habit(("milk",), 0.02),
    # Seasonal: one ends, one begins in the last week.
    _Habit(("porridge", "honey"), 0.16, range(147)),
    _Habit(("strawberries", "cream"), 0.40, range(175, _DAYS)),
    # Sporadic: many sales on few days.
    _Habit(("beer", "crisps"), 0.55, range(5, _DAYS, 14)),
    _Habit(("charcoal", "sausages"), 0.60, range(97, _DAYS, 11)),
]
_RARER_HABITS = [
    # Three weeks around Easter.
    _Habit(("chocolate eggs", "hot cross buns"), 0.18, range(70, 92)),
    # Rare, dear, and never apart.
    _Habit(("champagne", "oysters"), 0.006),
]
_CATALOGUE = {
    "bakery": {"bread": "2.40", "croissant": "1.30", "hot cross buns": "2.00"},
    "dairy": {"butter": "2.80", "cheese": "4.50", "cream": "1.60", "eggs": "3.10", "milk": "1.20"},
    "drinks": {"beer": "6.00", "champagne": "42.00", "coffee": "3.20", "tea": "2.50"},
    "fresh": {
        "apples": "2.20",
        "bananas": "1.10",
        "oysters": "18.00",
        "sausages": "4.80",
        "strawberries": "3.50",
        "tomatoes": "1.90",
    },
    "household": {"charcoal": "7.00", "soap": "1.50"},
    "pantry": {
        "chocolate eggs": "4.00",
        "crisps": "1.40",
        "honey": "4.20",
        "jam": "2.60",
        "pasta": "1.50",
        "porridge": "2.10",
        "rice": "1.80",
    },
}
_FINDINGS = {
    "Sold every single day, which is all that strictly periodic mining finds": "periodic_ratio = 1",
    "Sold nearly every day, which strictly periodic mining misses": "periodic_ratio >= 0.9 AND periodicity IN (2, 3)",
    "Sold in bursts, which plain frequent mining cannot tell from the others": "periodic_ratio < 0.5",
}
_EXTRAS = ["apples", "bananas", "cheese", "eggs", "jam", "rice", "soap", "tea"]


def synthetic_orders() -> pa.Table:
    """Order lines, the same every time."""
    chance, rarer_chance = random.Random(2026).random, random.Random(1).random
    details = {product: (price, group) for group, prices in _CATALOGUE.items() for product, price in prices.items()}
    lines: list[tuple[Any, ...]] = []
    for day in range(_DAYS):
        for order in range(40):
            products = _bought(_HABITS, day, chance) + [extra for extra in _EXTRAS if chance() < 0.01]
            products = products + _bought(_RARER_HABITS, day, rarer_chance) or ["milk"]
            channel = "online" if rarer_chance() < (0.6 if "pasta" in products else 0.2) else "counter"
            label, sold = f"SYN-{day * 40 + order + 1:05}", _OPENING + timedelta(days=day, minutes=15 * order)
            lines += [(label, product, sold, *details[product], channel) for product in products]
    return pa.table(list(zip(*lines, strict=True)), names=["order", "product", "sold", "price", "category", "channel"])


def _bought(habits: list[_Habit], day: int, chance: Callable[[], float]) -> list[str]:
    today = [habit for habit in habits if day in habit.days and day not in habit.missed_days]
    return [product for habit in today if chance() < habit.share for product in habit.products]


def _regular_pairs(repository: Repository) -> Iterator[tuple[str, str]]:
    for heading, condition in _FINDINGS.items():
        pairs = repository.sql(
            "SELECT pattern, support, periodic_ratio, coverage, periodicity AS longest_gap "
            f"FROM patterns WHERE run = 'frequent' AND length = 2 AND {condition} "
            "ORDER BY support DESC, pattern LIMIT 2"
        )
        yield heading, pairs.to_text()


def _explained_pairs(repository: Repository) -> Iterator[tuple[str, str]]:
    """`explain` gives these measures without compiling their kernels, which would slow the first demo."""

    def explained(condition: str, **criteria: Any) -> list[tuple[str, Explanation]]:
        pairs = repository.sql(
            f"SELECT pattern, items FROM patterns WHERE length = 2 AND {condition} "
            "ORDER BY support DESC, pattern LIMIT 2"
        )
        return [(pair["pattern"], repository.explain(pair["items"], **criteria)) for pair in pairs]

    def table(header: list[str], rows: list[list[Any]]) -> str:
        return text_table(header, [[row[place] for row in rows] for place in range(len(header))])

    seasonal = explained(
        "run = 'frequent' AND periodic_ratio >= 0.9 AND coverage < 0.9", max_period="2d", season_length=7
    )
    rows = [
        [pattern, season.support, str(season.first.time)[:10], str(season.last.time)[:10]]
        for pattern, found in seasonal
        for season in found.seasons
    ]
    yield "Sold daily for a season (--season-length 7)", table(["pattern", "support", "from", "to"], rows)
    columns = ["all_confidence", "lift", "p_value", "value"]
    rare = explained("run = 'rare' AND support < 100 AND all_confidence > 0.5")
    rows = [[pattern, found.support, *(found.measures[name] for name in columns)] for pattern, found in rare]
    yield "Too rare for that threshold, but never apart and worth a lot", table(["pattern", "support", *columns], rows)


def demo(options: Namespace, terminal: Terminal) -> None:
    with writing(options.store or ":memory:", create=True) as repository:
        with repository.atomic():
            shop = _shop(repository)
            for name, criteria in _RUNS.items():
                shop.mine(run=name, replace=True, **criteria)
        terminal.result(
            f"A synthetic shop, made up for this demo: {len(shop):,} orders over {_DAYS} days.\n"
            "Pairs sold at least 100 times. periodic_ratio is the share of their gaps that are one day at most,\n"
            "and coverage the share of days on which they sold."
        )
        for heading, table in chain(_regular_pairs(repository), _explained_pairs(repository)):
            terminal.result(f"\n{heading}:\n{table}")
    store = shlex.quote(options.store or "demo.duckdb")
    steps = [
        f"qpfdb patterns {store}",
        f"qpfdb explain {store} honey porridge",
        f"qpfdb mine {store} --min-support 20 --significant --measure lift",
        f"qpfdb report {store} --output report.html",
    ]
    terminal.note("\n  ".join(["\nTry next:", *([] if options.store else [f"qpfdb demo {store}"]), *steps]))


def _shop(repository: Repository) -> Dataset:
    """The demo's dataset, in a store that holds nothing else that the demo could overwrite."""
    names = [dataset.name for dataset in repository.datasets()]
    if names not in ([], ["synthetic-shop"]):
        raise InputError(f"{repository.path} holds your own data. Give the demo a new file, such as demo.duckdb.")
    columns: dict[str, Any] = {"transaction": "order", "item": "product", "time": "sold", "attribute": "channel"}
    if names:
        return repository.dataset()
    return repository.load(synthetic_orders(), "synthetic-shop", price="price", category="category", **columns)
