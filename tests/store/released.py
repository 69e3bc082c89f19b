"""A store with every kind of run. formats/0002.duckdb.xz is what `fill` made under the release of that format."""

import random
from datetime import datetime, timedelta

import pyarrow as pa

ITEMS = ["a, b", 'say "hi"', '"', "naïve ☃", "007", "NULL", "two\nlines"]
STREAMS = {
    "plain": {
        "window": "landmark",
        "window_size": 10,
        "pane_size": 5,
        "min_support": "30%",
        "exclude": ["007", "a, b"],
    },
    "kept": {"window": "sliding", "window_size": 12, "pane_size": 4, "min_support": 3, "keep": 2, "screen_nulls": True},
    "daily": {"window": "sliding", "window_size": "7d", "pane_size": "2d", "min_support": 2, "max_period": "2d"}
    | {"min_ratio": 0.5, "skip_idle": True, "keep": 3, "closed": True},
    "growing": {"window": "landmark", "window_size": 8, "pane_size": 8, "min_support": 4, "max_period": "5tx"}
    | {"min_ratio": "2/3", "miner": "qpf-growth", "max_patterns": 999},
    "waiting": {"window": "landmark", "window_size": 50, "pane_size": 1, "top": 4},
}


def sales(start, stop):
    chance = random.Random(7)
    rows = [
        {"items": chance.sample(ITEMS, chance.randint(1, 5)), "time": datetime(2026, 1, 1) + timedelta(hours=hours)}
        for hours in sorted(chance.sample(range(900), 60))
    ]
    return pa.Table.from_pylist(rows[start:stop])


def fill(repository):
    shop = repository.load(sales(0, 40), "shop", time="time")
    shop.mine(run="frequent", min_support=5, require='"', max_length=3).rules(0.6, max_rhs=2)
    shop.mine(run="regular", min_support=4, max_period="3d", min_ratio=0.7, start="2026-01-03", end="2026-01-20")
    for name, settings in STREAMS.items():
        shop.stream(run=name, **settings)
    repository.run("daily").rules(0.9, min_lift=1.1)
    repository.load([["x", "007"], ["x"], []], "other").mine(run="small", min_support=1, max_period=1, min_ratio=0)
    repository.sql("create table mine as select 1 as kept; create view best as from patterns where support > 20")


def go_on(repository):
    repository.dataset("shop").append(sales(40, 60), time="time")
    for name in STREAMS:
        assert list(repository.stream(name).catch_up())
