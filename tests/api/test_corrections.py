"""The correction invariant: every view shows what a fresh store would, had the data been right."""

import csv
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta, timezone
from random import Random

import pytest

import qpfdb

VIEWS = "SELECT view_name FROM duckdb_views() WHERE schema_name = 'main' AND NOT internal ORDER BY 1"
START = datetime(2026, 3, 2)
INPUTS = {"transaction": "label", "item": "item", "price": "price", "category": "category", "item_name": "name"}
INPUTS |= {"attribute": "country", "format": "long"}


@dataclass(frozen=True)
class Sale:
    """`lines` has each item's quantity, name and category. `file` is where it came from."""

    label: str
    time: datetime | None
    country: str
    lines: dict
    file: str = ""


def write(path, sales):
    with path.open("w", newline="") as file:
        rows = csv.writer(file)
        rows.writerow(
            ["label", "item", "quantity", "name", "category", "price", "country"] + ["time"] * bool(sales[0].time)
        )
        for sale in sales:
            for item, details in sale.lines.items():
                rows.writerow([sale.label, item, *details, 2, sale.country] + [sale.time] * bool(sale.time))
    return path


def views(repo):
    """Every view's rows, less what tells when they were made, and the files' names."""
    found = {}
    for view in repo.sql(VIEWS).to_arrow()[0].to_pylist():
        rows = repo.sql(f"SELECT COLUMNS(lambda c: c NOT IN ('created_at', 'revised_at', 'source')) FROM {view}")
        found[view] = sorted(map(repr, rows.to_arrow().to_pylist()))
    return found


class History:
    """A store that is corrected step by step, beside the plain list of what it should hold."""

    def __init__(self, seed, folder, models):
        self.random, self.folder, self.dated = Random(seed), folder, seed % 4 != 3
        self.sales, self.files, self.count, self.day, self.through = [], [], 0, 0, None
        self.batches, self.streams, self.rules = {}, {}, {}
        self.repo = qpfdb.connect(folder / "s.duckdb")
        self.sales = self.ordered(self.made(range(5), 25))
        self.shop = self.repo.load(self.file(self.sales), "shop", **INPUTS)
        self.day = 5
        self.add_batch()
        for keep, model in zip((None, self.random.choice((1, 2, 3))), models, strict=True):
            self.add_stream(keep, model)

    def made(self, days, count):
        random, sales = self.random, []
        for _ in range(count):
            self.count += 1
            time = START + timedelta(random.choice(days), hours=random.choice((0, 9, 9, 17))) if self.dated else None
            sales.append(Sale(f"T{self.count}", time, random.choice(["UK", "UK", "FR", ""]), self.lines()))
        return sales

    def lines(self):
        random = self.random
        items = random.sample("abcdef", random.randint(1, 4)) + [f"rare{random.randrange(30)}"] * (
            random.random() < 0.2
        )
        return {item: (random.randint(1, 3), item + random.choice("xy"), random.choice("PPQR")) for item in items}

    def ordered(self, sales):
        return sorted(sales, key=lambda sale: sale.time or START)

    def file(self, sales):
        self.files.append(write(self.folder / f"{len(self.files)}.csv", sales))
        return self.files[-1]

    def criteria(self):
        period = {"max_period": "2d" if self.dated else 4, "min_ratio": 0.5}
        extras = [
            period,
            {"by": "country"},
            {"level": "category"},
            {"where": "country <> 'FR'"},
            {"screen_nulls": True},
        ]
        chosen = {"min_support": self.random.choice((2, "25%"))}
        for extra in extras:
            chosen |= extra if self.random.random() < 0.3 else {}
        return chosen

    def add_batch(self):
        name, criteria = f"batch{len(self.batches)}", self.criteria()
        first = self.random.randrange(len(self.sales) // 2)
        covered = self.sales[first:]
        start = covered[0].time if self.dated else first + 1
        self.shop.mine(run=name, start=start, end=covered[-1].time, **criteria).rules(0.6)
        self.batches[name] = criteria, (start, covered[-1].time) if self.dated else {sale.label for sale in covered}

    def add_stream(self, keep, model):
        random, name = self.random, f"stream{len(self.streams)}"
        sizes = ("3d", "1d") if self.dated and random.random() < 0.7 else (10, 4)
        settings = {"window": model, "window_size": sizes[0], "pane_size": sizes[1]}
        settings |= self.criteria() | {"keep": keep, "max_patterns": random.choice((None, 9, 14))}
        settings |= {"damped": {"decay": 0.05, "min_support": "25%"}, "adaptive": {"max_drift": 0.3}}.get(model, {})
        self.streams[name] = settings, (live := self.shop.stream(run=name, **settings))
        if not keep and (complete := [each for each in live.snapshots() if not each.overflowed]):
            live.rules(0.6, snapshot=complete[-1].snapshot)
            self.rules[name] = complete[-1].snapshot

    def send(self, sales, **options):
        path, live = self.file(sales), self.random.choice(list(self.streams.values()))[1]
        ways = [self.shop.append, live.push, lambda *given, **more: list(live.feed(*given, **more))]
        (way := self.random.choice(ways))(path, **INPUTS, **options)
        if way == live.push:
            self.files.pop().rename(self.folder / "pushed")

    def append(self):
        new = self.ordered(self.made([self.day, self.day + 1], 6))
        self.day += self.random.choice((2, 3))
        self.send(self.sales[-2:] + new)
        self.sales = self.ordered(self.sales + new)

    def late(self):
        new = self.made(range(self.random.choice((-2, self.day - 3)), self.day), 3)
        self.send(new)
        self.sales = self.ordered(self.sales + new)

    def correct(self):
        way, chosen = self.random.choice(("replace", "merge")), self.random.sample(self.sales[-15:], 2)
        new = {
            sale.label: replace(sale, lines=self.lines() | {f"new{len(self.files)}": (1, "n", "P")}) for sale in chosen
        }
        with pytest.raises(qpfdb.InputError, match="other content"):
            self.shop.append(write(self.folder / "refused.csv", list(new.values())), **INPUTS)
        self.send(list(new.values()), on_conflict=way)
        for sale in chosen if way == "merge" else ():
            for item, (quantity, *texts) in sale.lines.items():
                new[sale.label].lines[item] = (quantity + new[sale.label].lines.get(item, [0])[0], *texts)
        self.sales = [new.get(sale.label, sale) for sale in self.sales]

    def delete(self):
        random = self.random
        labels = [sale.label for sale in random.choice((self.sales[:2], self.sales[-6:], random.sample(self.sales, 2)))]
        assert self.shop.delete(f"label in {tuple(labels)}").transactions == len(labels)
        self.sales = [sale for sale in self.sales if sale.label not in labels]

    def restart(self):
        self.repo.close()
        self.repo = qpfdb.connect(self.folder / "s.duckdb")
        self.shop = self.repo.dataset()
        self.streams = {name: (settings, self.repo.stream(name)) for name, (settings, _) in self.streams.items()}
        list(self.streams["stream0"][1].feed(*self.files, **INPUTS))

    def close_windows(self):
        if self.dated:
            self.through = (START + timedelta(self.day)).date()
            list(self.streams["stream1"][1].feed(through=self.through))

    def fresh(self):
        repo = qpfdb.connect()
        shop = repo.load(write(self.folder / "fresh.csv", self.sales), "shop", **INPUTS)
        for name, (criteria, span) in self.batches.items():
            if not self.dated:
                tids = [tid for tid, sale in enumerate(self.sales, 1) if sale.label in span]
                span = tids[0], tids[-1]
            shop.mine(run=name, start=span[0], end=span[1], **criteria).rules(0.6)
        for name, (settings, _) in self.streams.items():
            live = shop.stream(run=name, **settings)
            list(live.feed(through=self.through))
            if self.rules.get(name) not in [each.snapshot for each in live.snapshots()]:
                self.rules.pop(name, None)
            elif not live.snapshot(self.rules[name]).overflowed:
                live.rules(0.6, snapshot=self.rules[name])
        return repo


# The model of a stream that keeps every snapshot, and of one that does not.
MODELS = [("sliding", "landmark"), ("damped", "adaptive"), ("landmark", "sliding")]
MODELS += [("sliding", "sliding"), ("adaptive", "damped")]


@pytest.mark.parametrize("seed", range(len(MODELS)))
def test_every_view_equals_a_fresh_stores(tmp_path, seed):
    history = History(seed, tmp_path, MODELS[seed % len(MODELS)])
    steps = ["append", "append", "late", "correct", "delete", "restart", "close_windows", "add_batch"]
    history.random.shuffle(steps)
    for number, step in enumerate(["append", *steps]):
        getattr(history, step)()
        if number % 4 == 0 or step == "delete":
            for _, live in history.streams.values():
                list(live.catch_up())
            with history.fresh() as fresh:
                expected = views(fresh)
            for view, rows in views(history.repo).items():
                assert rows == expected[view], (view, steps[:number])
    assert history.repo.check() == []
    history.repo.close()


@pytest.mark.parametrize("late", [[0, 1], [5, 9], [10, 11, 12]])
def test_late_times_with_offsets_across_a_change_of_the_clock(late):
    summer, winter = timezone(timedelta(hours=2)), timezone(timedelta(hours=1))
    instants = [datetime(2025, 10, 25, 23, tzinfo=UTC) + timedelta(minutes=20 * step) for step in range(15)]
    times = [time.astimezone(summer if step < 6 else winter).isoformat() for step, time in enumerate(instants)]
    rows = [{"order": step, "item": "ab"[step % 2], "date": time} for step, time in enumerate(times)]
    criteria, found = {"min_support": 1, "max_period": "1h", "min_ratio": 0.1}, []
    for held_back in ([], late):
        with qpfdb.connect() as repo:
            shop = repo.load([row for row in rows if row["order"] not in held_back])
            shop.stream(run="live", window="sliding", window_size="2h", pane_size="1h", **criteria)
            if 0 not in late:
                shop.mine(run="batch", **criteria)
            if held_back:
                shop.append([rows[step] for step in held_back])
            found.append(views(repo))
            assert repo.check() == []
    assert found[0] == found[1] and found[0]["patterns"]
