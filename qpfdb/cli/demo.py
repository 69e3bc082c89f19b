"""The demo: a made-up shop in which regularity tells more than frequency does."""

from __future__ import annotations

import random
import shlex
from argparse import Namespace
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

import pyarrow as pa

from qpfdb.api.dataset import Dataset
from qpfdb.api.repository import Repository
from qpfdb.cli.common import writing
from qpfdb.cli.terminal import Terminal
from qpfdb.core.errors import InputError

_OPENING, _DAYS = datetime(2026, 1, 5, 8), 183
_CRITERIA: dict[str, Any] = {"min_support": 100, "max_period": "1d"}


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
    _Habit(("milk",), 0.30),
    # Seasonal: one ends, one begins in the last week.
    _Habit(("porridge", "honey"), 0.16, range(147)),
    _Habit(("strawberries", "cream"), 0.40, range(175, _DAYS)),
    # Sporadic: many sales on few days.
    _Habit(("beer", "crisps"), 0.55, range(5, _DAYS, 14)),
    _Habit(("charcoal", "sausages"), 0.60, range(97, _DAYS, 11)),
]
_FINDINGS = {
    "Sold every single day, which is all that strictly periodic mining finds": "periodic_ratio = 1",
    "Sold nearly every day, which strictly periodic mining misses": "periodic_ratio >= 0.9 AND periodicity IN (2, 3)",
    "Sold daily for a season, which it misses too": "periodic_ratio >= 0.85 AND periodicity > 30",
    "Sold in bursts, which plain frequent mining cannot tell from the others": "periodic_ratio < 0.5",
}
_EXTRAS = ["apples", "bananas", "cheese", "eggs", "jam", "rice", "soap", "tea"]


def synthetic_orders() -> pa.Table:
    """Order lines, the same every time."""
    chance = random.Random(2026).random
    lines: list[tuple[str, str, datetime]] = []
    for day in range(_DAYS):
        today = [habit for habit in _HABITS if day in habit.days and day not in habit.missed_days]
        for order in range(40):
            products = [product for habit in today if chance() < habit.share for product in habit.products]
            products += [extra for extra in _EXTRAS if chance() < 0.01] or ([] if products else ["milk"])
            sold = _OPENING + timedelta(days=day, minutes=15 * order)
            lines += [(f"SYN-{day * 40 + order + 1:05}", product, sold) for product in products]
    return pa.table(list(zip(*lines, strict=True)), names=["order", "product", "sold"])


def demo(options: Namespace, terminal: Terminal) -> None:
    with writing(options.store or ":memory:", create=True) as repository:
        with repository.atomic():
            shop = _shop(repository)
            runs: dict[str, Any] = {"frequent": {"min_ratio": 0}, "every-day": {}, "nearly-daily": {"min_ratio": 0.9}}
            for name, ratio in runs.items():
                shop.mine(run=name, replace=True, **_CRITERIA | ratio)
        terminal.result(
            f"A synthetic shop, made up for this demo: {len(shop):,} orders over {_DAYS} days.\n"
            "Pairs sold at least 100 times; periodic_ratio is the share of their gaps that are one day at most."
        )
        for heading, condition in _FINDINGS.items():
            pairs = repository.sql(
                "SELECT pattern, support, periodic_ratio, periodicity AS longest_gap, last_time::DATE AS last_sold "
                f"FROM patterns WHERE run = 'frequent' AND length = 2 AND {condition} "
                "ORDER BY support DESC, pattern LIMIT 2"
            )
            terminal.result(f"\n{heading}:\n{pairs.to_text()}")
    store = shlex.quote(options.store or "demo.duckdb")
    steps = [
        f"qpfdb patterns {store}",
        f"qpfdb explain {store} honey porridge",
        f"qpfdb report {store} --output report.html",
    ]
    terminal.note("\n  ".join(["\nTry next:", *([] if options.store else [f"qpfdb demo {store}"]), *steps]))


def _shop(repository: Repository) -> Dataset:
    """The demo's dataset, in a store that holds nothing else that the demo could overwrite."""
    names = [dataset.name for dataset in repository.datasets()]
    if names not in ([], ["synthetic-shop"]):
        raise InputError(f"{repository.path} holds your own data. Give the demo a new file, such as demo.duckdb.")
    if names:
        return repository.dataset()
    return repository.load(synthetic_orders(), "synthetic-shop", transaction="order", item="product", time="sold")
