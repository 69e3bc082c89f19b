import csv
from datetime import date, datetime

import pandas as pd
import pyarrow as pa
import pytest

import qpfdb
from qpfdb.store import datasets
from qpfdb.testing import long_case, random_case

MINERS = ["eclat", "qpf-growth"]
BAKERY = {"no_header": True, "transaction": 3, "item": 4, "time": [1, 2]}


def baskets(text):
    return [list(basket) for basket in text.split("/")]


def supports(run):
    return {"".join(row["items"]): row["support"] for row in run.patterns()}


def test_stored_runs_match_the_oracle(repo, stored, monkeypatch):
    monkeypatch.setattr(datasets, "_STRETCH_ENTRIES", 700)
    for seed in range(45):
        case = (long_case if seed % 5 == 0 else random_case)(seed)
        cut = seed % len(case.baskets) + 1
        dataset = repo.load(case.data(0, cut), f"d{seed}", **case.inputs)
        if cut < len(case.baskets):
            dataset.append(case.data(cut), **case.inputs)
        run = dataset.mine(miner=MINERS[seed % 2], **case.criteria, **case.bounds)
        assert stored(repo, run.name).get(1, {}) == case.expected(), seed
    assert repo.check() == []


@pytest.mark.parametrize("miner", MINERS)
def test_table_1_of_the_paper(repo, shared, miner):
    repo.load(shared / "data/worked-example.dat").mine(min_support=3, max_period=2, min_ratio=0.8, miner=miner)
    rows = {row["pattern"]: (row["support"], row["periodic_ratio"]) for row in repo.sql("from patterns")}
    assert rows == {
        "a": (6, 6 / 7),
        "b": (5, 5 / 6),
        "a, b": (5, 5 / 6),
        "c": (4, 0.8),
        "d": (4, 0.8),
        "c, d": (4, 0.8),
    }


@pytest.mark.parametrize("miner", MINERS)
def test_table_2_of_the_paper(repo, shared, miner):
    rows = list(csv.DictReader((shared / "expected/paper-table-2.csv").read_text().splitlines()))
    assert len(rows) == 36
    for row in rows:
        criteria = {name: row[name] for name in ("min_support", "max_period", "min_ratio")}
        repo.load_once(shared / "data" / row["file"]).mine(run="cell", replace=True, miner=miner, **criteria)
        [found] = repo.sql("select count(*) as patterns, coalesce(max(length), 0) as max_length from patterns")
        assert found == {name: int(row[name]) for name in found}, row


@pytest.mark.parametrize("miner", MINERS)
@pytest.mark.parametrize("skip_idle", [False, True])
def test_what_the_bakery_sells_nearly_every_day(repo, shared, miner, skip_idle):
    rows = csv.DictReader((shared / "expected/bakery-daily.csv").read_text().splitlines())
    names = ["pattern", "support", "interesting_periods", "periods", "periodicity"]
    expected = sorted([row[name] for name in names] for row in rows if row["skip_idle"] == str(skip_idle).lower())
    bakery = repo.load(shared / "data/bakery.csv", **BAKERY)
    run = bakery.mine(min_support=80, max_period="1d", min_ratio=0.8, skip_idle=skip_idle, miner=miner)
    assert sorted([str(row[name]) for name in names] for row in run.patterns()) == expected


@pytest.mark.parametrize(
    ("data", "criteria", "expected"),
    [
        ([["p", "q"]] * 7 + [["z"]] * 93, {"min_support": 0.07}, {"p": 7, "q": 7, "pq": 7, "z": 93}),
        (baskets("a/a/a/a/a/b"), {"min_support": 5 / 6}, {"a": 5}),
        (baskets("x/x/y/y"), {"min_support": 0.5}, {"x": 2, "y": 2}),
        (baskets("ab/a"), {"min_support": 1}, {"a": 2, "b": 1, "ab": 1}),
        (baskets("aab/a"), {"min_support": 1}, {"a": 2, "b": 1, "ab": 1}),
        (baskets("ab/ba"), {"min_support": 2}, {"a": 2, "b": 2, "ab": 2}),
        ([("a", float("nan")), ("a", None)], {"min_support": 1}, {"a": 2}),
        (pd.DataFrame({501: [True, True], 502: [False, True]}), {"min_support": 2}, {"501": 2}),
        (baskets("a/b"), {"min_support": 1.0}, {}),
        (baskets("ab/ac/bc"), {"min_support": 1, "require": "a"}, {"a": 2, "ab": 1, "ac": 1}),
        (baskets("a/a/ab/b/c"), {"top": 2}, {"a": 3, "b": 2}),
        ([["a"] if tid % 29 == 0 else [] for tid in range(1, 101)], {"min_support": 3, "max_period": "29%"}, {"a": 3}),
    ],
)
def test_cases_that_other_tools_get_wrong(repo, data, criteria, expected):
    assert supports(repo.load(data).mine(**criteria)) == expected
    assert {"".join(row["items"]): row["support"] for row in qpfdb.mine(data, **criteria).to_pylist()} == expected


def timed(rows, **criteria):
    table = pa.table({"time": [time for time, _ in rows], "items": [list(items) for _, items in rows]})
    return {"".join(row["items"]): row for row in qpfdb.mine(table, time="time", **criteria).to_pylist()}


def test_time_starts_with_the_data():
    found = timed([(date(2026, 3, day), "a") for day in (1, 2, 3)], min_support=3, max_period="1d")
    assert (found["a"]["periods"], found["a"]["interesting_periods"], found["a"]["periodicity"]) == (4, 4, 1)


def test_the_last_period_runs_to_the_end_of_the_data():
    rows = [(1, "a"), (2, "a"), (10, "b")]
    assert timed(rows, min_support=2, max_period=2) == {}
    assert timed(rows, min_support=2, max_period=2, min_ratio=0)["a"]["periodicity"] == 8


def test_items_of_one_day_must_still_share_a_basket():
    rows = [(date(2026, 3, day), item) for day in range(1, 9) for item in "ab"]
    assert timed(rows, min_support=1, max_period="1d").keys() == {"a", "b"}


def test_a_burst_is_one_occurrence_in_time():
    rows = [(date(2026, 3, 1), "z"), *[(date(2026, 3, 15), "a")] * 100, (date(2026, 3, 30), "z")]
    assert timed(rows, min_support=100, max_period="1d", min_ratio=0)["a"]["periodic_ratio"] == 0


def test_nothing_found_keeps_the_columns(repo):
    assert qpfdb.mine(baskets("a/b"), min_support=1.0).column_names == ["items", "support"]
    run = repo.load(baskets("a/b")).mine(min_support=1.0)
    assert "periodic_ratio" in run.patterns().to_pandas().columns
    assert len(run.rules(0.5)) == 0


def test_views_show_times_and_awkward_items(repo):
    awkward = ['say "hi"', "tea, green", '"', "a,b", "two\nlines", "007"]
    table = pa.table(
        {"order": ["x"] * 6 + ["y"], "item": [*awkward, "007"], "time": [date(2026, 1, 1)] * 6 + [date(2026, 1, 4)]}
    )
    run = repo.load(table, transaction="order", item="item", time="time").mine(
        min_support=1, max_period="1d", min_ratio=0
    )
    rows = {row["pattern"]: row for row in run.patterns()}
    whole = '"""", 007, "a,b", "say ""hi""", "tea, green", two\nlines'
    assert len(rows) == 63 and rows[whole]["items"] == sorted(awkward)
    assert (rows["007"]["first_time"], rows["007"]["last_time"]) == (datetime(2026, 1, 1), datetime(2026, 1, 4))
    assert [(row["label"], row["basket"]) for row in repo.sql("from transactions order by tid")] == [
        ("x", whole),
        ("y", "007"),
    ]
    assert {row["pattern"] for row in repo.sql("from pattern_tree where is_pattern")} == rows.keys()
    assert all(len(run.patterns(contains=item)) == 32 for item in awkward)


def test_drill_down_and_tree(repo):
    repo.load(baskets("ab/a/ab//abc")).mine(run="r", min_support=1, min_length=3)
    assert repo.sql("from pattern_tids('r', 1, ['a', 'b'])").to_arrow()["tid"].to_pylist() == [1, 3, 5]
    assert len(repo.sql("from pattern_tids('r', 1, ['a', 'nothing'])")) == 0
    tree = repo.sql("select pattern, parent, item, depth, support, is_pattern from pattern_tree order by depth")
    assert [tuple(row.values()) for row in tree] == [
        ("a", None, "a", 1, None, False),
        ("a, b", "a", "b", 2, None, False),
        ("a, b, c", "a, b", "c", 3, 1, True),
    ]
    assert [row["items"] for row in repo.sql("from transactions where tid > 3 order by tid")] == [[], ["a", "b", "c"]]


def test_run_names(repo):
    shop = repo.load(baskets("ab/a"), "shop")
    assert [shop.mine(min_support=1).name, shop.mine(min_support=2).name] == ["shop-1", "shop-2"]
    with pytest.raises(qpfdb.InputError, match="replace"):
        shop.mine(min_support=2, run="shop-1")
    with pytest.raises(qpfdb.LimitError):
        shop.mine(min_support=1, run="shop-1", replace=True, max_patterns=2)
    assert len(repo.run("shop-1").patterns()) == 3
    assert supports(shop.mine(min_support=2, run="shop-1", replace=True)) == {"a": 2}
    assert repo.run().name == "shop-1"


def test_reprs_tell_what_a_thing_is_and_escape_html(repo):
    shop = repo.load([["<b>", "x"], ["<b>"]], "shop")
    run = shop.mine(min_support=1)
    assert repr(shop) == "<Dataset 'shop': 2 transactions, 2 items>"
    assert "3 frequent patterns" in repr(run) and "1 dataset, 1 run" in repr(repo)
    assert "<b>, x" in repr(run.patterns())
    assert "<td>&lt;b&gt;, x</td>" in run._repr_html_()


def test_results_convert(repo):
    patterns = repo.load(baskets("ab/a")).mine(min_support=1).patterns()
    for frame in (patterns.to_pandas(), patterns.to_polars()):
        assert list(frame["pattern"]) == ["a", "b", "a, b"]
    assert list(qpfdb.mine(baskets("ab/ab"), min_support=1, min_length=2).to_pandas()["items"][0]) == ["a", "b"]
    repo.close()
    with pytest.raises(qpfdb.InputError, match="closed"):
        patterns.to_arrow()
