import subprocess
import sys
from datetime import date, datetime, timedelta
from random import Random

import pyarrow as pa
import pytest

import qpfdb
from qpfdb.analysis import one_itemset
from qpfdb.measures import Column, Measure, registry
from qpfdb.testing import random_case
from tests import naive_answers as naive
from tests.shops import Shop

ALWAYS = ["all_confidence", "rare_share", "lift", "p_value", "typical_gap", "value"]


@pytest.mark.parametrize("interpreted_items", [0, 10**6])
def test_explain_gives_the_values_that_mining_would(repo, monkeypatch, interpreted_items):
    monkeypatch.setattr(one_itemset, "_INTERPRETED_ITEMS", interpreted_items)
    lengths = set()
    for seed in range(12):
        shop = Shop.of(random_case(seed), seed)
        kept = ("max_period", "screen_nulls", "skip_idle", "where", "by", "level")
        criteria = {name: value for name, value in shop.case.criteria.items() if name in kept} | shop.case.bounds
        criteria |= {"min_support": 1} | ({"min_ratio": 0} if "max_period" in criteria else {})
        dataset = repo.load(shop.data(), f"d{seed}", **shop.inputs)
        plain = dataset.mine(**criteria)
        measured = dataset.mine(**criteria, measure=ALWAYS + ["lability"] * ("max_period" in criteria))
        columns = [column.name for column in measured._record().columns]
        rows = list(measured.patterns(sort="length"))
        for row in rows[:: len(rows) // 3 + 1]:
            found = plain.explain(row["items"], segment=row.get("segment")).measures
            assert {name: found[name] for name in columns} == {name: row[name] for name in columns}, seed
            assert ("lability" in found) == ("max_period" in criteria)
            lengths.add(row["length"])
    assert lengths >= {1, 2, 3, 4}


def test_seasons_are_shown_as_dates(repo):
    days = [date(2026, 1, 1) + timedelta(day) for day in (0, 1, 1, 2, 10, 20, 22, 23, 24)]
    repo.load(pa.table({"order": range(9), "item": ["buns"] * 9, "date": days}), transaction="order", item="item")
    found = repo.explain("buns", max_period="2d", season_length=3)
    assert [(season.first.time, season.last.tid, season.support) for season in found.seasons] == [
        (datetime(2026, 1, 1), 4, 4),
        (datetime(2026, 1, 21), 9, 4),
    ]
    assert "2026-01-21 to 2026-01-25, support 4" in repr(found) and "value" not in found.measures
    assert repo.explain("buns", max_period="2d").seasons == []


class Broken(Measure):
    columns = (Column("broken"),)

    def compute(self, found):
        raise RuntimeError("no luck")


def test_a_measure_that_fails_or_refuses_leaves_the_others(cli, monkeypatch):
    monkeypatch.setattr(registry.registry(), "measures", [Broken, *registry.registry().measures])
    items = [f"i{number}" for number in range(30)]
    with qpfdb.connect("s.duckdb") as repo:
        repo.load([items, items[:3]])
    done = cli("explain", "s.duckdb", *items)
    assert "all confidence 0.5" in done.out and "lift" not in done.out
    assert "broken is left out" in done.err and "no luck" in done.err and "lift is left out" in done.err


def test_explaining_a_small_itemset_starts_no_compiler(tmp_path):
    lines = naive.order_lines(naive.random_baskets(Random(1), 100))
    lines["data"] = lines["data"].append_column("price", [["1.5"] * len(lines["data"])])
    with qpfdb.connect(tmp_path / "s.duckdb") as repo:
        repo.load(**lines, price="price")
    line = "-X importtime -m qpfdb explain s.duckdb a b c --max-period 9 --season-length 2"
    done = subprocess.run([sys.executable, *line.split()], capture_output=True, text=True, cwd=tmp_path, check=True)
    assert all(name in done.stdout for name in ("lift", "lability", "typical gap", "value", "season 1"))
    assert "qpfdb.cli" in done.stderr and " numba\n" not in done.stderr


def test_items_are_counted_only_within_the_window(repo):
    lines = [{"order": step, "item": item, "time": step} for step in (1, 2, 3) for item in ("ab" if step > 1 else "a")]
    dataset = repo.load(lines)
    for start, expected in ((1, 2 / 3), (2, 1)):
        assert dataset.mine(min_support=1, start=start).explain(["a", "b"]).measures["all_confidence"] == expected
