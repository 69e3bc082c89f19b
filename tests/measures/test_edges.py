"""The built-in measures' defaults, refusals and limits."""

import re
from collections import Counter
from datetime import datetime
from decimal import Decimal
from itertools import chain, combinations
from random import Random

import numpy as np
import pyarrow as pa
import pytest

import qpfdb
from qpfdb.measures.seasons import seasons_of
from qpfdb.miners.bounded import BoundedSearch


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--max-lability 3", "--max-lability 3 needs --max-period"),
        ("--season-length 3", "--season-length 3 needs --max-period"),
        ("--max-period 2 --min-seasons 2", "--min-seasons needs --season-length"),
        ("--max-period 2 --measure seasons", "seasons needs --season-length"),
        ("--max-period 2 --max-lability 2d", "Give a whole number from 0"),
        ("--alpha 0.01", "--alpha needs --significant"),
        ("--significant --alpha 1", "above 0 and below 1"),
        ("--min-value 5", "needs prices.*--price"),
        ("--min-value 5%", "Give an amount"),
    ],
)
def test_a_measure_says_what_it_lacks(cli, tmp_path, options, message):
    (tmp_path / "shop.dat").write_text("a b\na b\n")
    cli("load", "s.duckdb", "shop.dat")
    said = cli("mine", "s.duckdb", "--min-support", 1, *options.split(), status=2).err
    assert all(part in said for part in message.split(".*"))


@pytest.mark.parametrize("options", [{"min_lift": 1.5}, {"significant": True}])
def test_too_many_splits_are_refused_with_a_fix_that_works(miner, monkeypatch, options):
    monkeypatch.setattr("qpfdb.counting.splits.MAX_SPLITS", 1000)
    baskets = [list("abcdefghij"), ["z"]] * 50
    with pytest.raises(qpfdb.LimitError, match="Limit them with max_length 3, or at most 6"):
        qpfdb.mine(baskets, miner=miner, min_support=2, **options)
    assert len(qpfdb.mine(baskets, miner=miner, min_support=2, max_length=6, **options)) == 45 + 120 + 210 + 252 + 210


def shop_with_wholesale(repo, huge):
    """400 small orders, and some that each hold most of 150 items."""
    random = Random(0)
    baskets = [random.sample(range(150), 3 if order >= huge else 140) for order in range(400 + huge)]
    lines = [
        {"order": order, "item": f"i{item}", "price": 1} for order, basket in enumerate(baskets) for item in basket
    ]
    return repo.load(pa.Table.from_pylist(lines), transaction="order", item="item", price="price")


@pytest.mark.parametrize("huge", [6, 20])
def test_an_exploding_search_is_refused_early_with_fixes_that_work(repo, monkeypatch, huge):
    shop, level, measured = shop_with_wholesale(repo, huge), BoundedSearch._level, []

    def counting(search, itemsets, *rest):
        # The trials of higher supports run for a set time, so their work depends on the machine.
        measured.append(len(itemsets) * (search._criteria.min_count == 1))
        return level(search, itemsets, *rest)

    monkeypatch.setattr(BoundedSearch, "_level", counting)
    with pytest.raises(qpfdb.LimitError, match=f"With min_value 30.*cause is {huge} baskets") as refusal:
        shop.mine(min_value=30)
    assert 0 < sum(measured) < 1_000_000
    length, where = re.search(r'--max-length (\d+).*--where "(.*)"', refusal.value.message).groups()
    assert int(length) > 1
    shop.mine(min_value=30, max_length=int(length))
    shop.mine(min_value=30, where=where)


def test_a_search_within_the_limit_survives_its_estimate(monkeypatch):
    random = Random(1)
    baskets = [random.sample(range(14), 11) for _ in range(30)]
    expected = qpfdb.mine(baskets, min_support=1, min_all_confidence=0.1)
    monkeypatch.setattr("qpfdb.miners.bounded._PROBE_AFTER", 0)
    monkeypatch.setattr("qpfdb.miners.bounded._PROBE_NODES", 20)
    monkeypatch.setattr("qpfdb.miners.bounded.candidate_limit", lambda criteria: 3 * 2**14)
    assert qpfdb.mine(baskets, min_support=1, min_all_confidence=0.1) == expected
    monkeypatch.setattr("qpfdb.miners.bounded.candidate_limit", lambda criteria: 2**13)
    with pytest.raises(qpfdb.LimitError, match="more than 8,192 patterns"):
        qpfdb.mine(baskets, min_support=1, min_all_confidence=0.1)


def test_one_long_pattern_is_measured_or_refused():
    def lifts(length):
        baskets = [[f"i{item}" for item in range(length)], ["y"], ["z"]] * 2
        return qpfdb.mine(baskets, min_support=2, maximal=True, min_length=2, measure="lift")["lift"].to_pylist()

    assert lifts(20) == [3]
    with pytest.raises(qpfdb.LimitError, match="up to 21 items"):
        lifts(21)


def test_a_long_pattern_that_fails_at_once_needs_no_splits():
    items = [f"i{item}" for item in range(40)]
    assert len(qpfdb.mine([items, items, ["z"]], min_support=2, min_length=39, min_lift=2)) == 0


def test_values_are_exact_up_to_their_limit(repo):
    lines = pa.table({"order": [1, 2], "item": ["a", "a"], "price": ["99999999999999.9999", "0.0001"]})
    shop = repo.load(lines, transaction="order", item="item", price="price")
    with pytest.raises(qpfdb.LimitError, match="Leave out the largest with where"):
        shop.mine(min_value=1)
    shop.mine(min_value=1, where="label = '1'")
    assert [row["value"] for row in repo.sql("from patterns")] == [Decimal("99999999999999.9999")]
    assert len(shop.mine(min_value="1e30", where="label = '1'").patterns()) == 0


def test_next_due_is_on_the_wall_clock_after_the_clocks_change():
    times = ["2026-03-29T00:30+01:00", "2026-03-29T03:30+02:00", "2026-03-29T05:30+02:00"]
    orders = pa.table({"items": [["a"]] * 3, "time": times})
    (row,) = qpfdb.mine(orders, time="time", min_support=1, max_period="2h", measure="typical_gap").to_pylist()
    assert (row["typical_gap"], row["next_due"]) == (2, datetime(2026, 3, 29, 7))


def test_one_itemsets_seasons():
    assert seasons_of(np.array([1, 1, 2, 4, 9, 9, 9, 20, 21, 23]), 2, 3) == [(0, 3), (7, 9)]
    assert seasons_of(np.array([], int), 2, 3) == []


def test_seasons_go_with_their_snapshots(repo):
    windows = {"window": "sliding", "window_size": 4, "pane_size": 2, "keep": 1}
    repo.load([], "d").stream(run="r", **windows, max_period=1, season_length=2).push([["a"]] * 10)
    rows = repo.sql("select snapshot, pattern, first_tid, last_tid from pattern_seasons")
    assert [tuple(row.values()) for row in rows] == [(4, "a", 7, 10)]
    assert [row["n"] for row in repo.sql("select count(*) as n from qpfdb_private.seasons")] == [1]


@pytest.mark.parametrize("by", [None, "shop"])
def test_values_in_long_and_short_transactions_add_up(repo, by):
    random, items = Random(3), [f"i{number:02}" for number in range(70)]
    baskets = [
        {item: random.randint(0, 99) for item in random.sample(items, size)} for size in (3, 60, 48, 49, 9, 70, 20, 55)
    ]
    lines = [
        {"order": order, "item": item, "price": price, "shop": "xy"[order % 2]}
        for order, basket in enumerate(baskets)
        for item, price in basket.items()
    ]
    expected = Counter()
    for order, basket in enumerate(baskets):
        for itemset in chain(combinations(sorted(basket), 1), combinations(sorted(basket), 2)):
            expected[by and "xy"[order % 2], itemset] += sum(basket[item] for item in itemset)
    run = repo.load(lines, price="price", attribute="shop").mine(min_value=400, max_length=2, by=by)
    found = {(row.get("segment"), tuple(row["items"])): row["value"] for row in run.patterns()}
    assert found and found == {key: value for key, value in expected.items() if value >= 400}


def test_the_limit_on_values_holds_in_long_transactions(repo):
    lines = [{"order": 1, "item": f"i{number}", "price": "2000000000000"} for number in range(50)]
    with pytest.raises(qpfdb.LimitError, match="too much for the column value"):
        repo.load(lines, price="price").mine(min_value=1, max_length=1)
