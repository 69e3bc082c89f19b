"""Advice is followed here, and must then find patterns."""

import re
from datetime import date, timedelta
from pathlib import Path
from random import Random

import pytest

import qpfdb
from qpfdb.testing import random_case
from tests import naive_answers as naive


def changes_in(advice):
    """Each way that the advice names, as keywords."""
    ways = []
    for way in re.sub(r" \(.*?\)", "", advice.partition("To find some, mine ")[2]).removesuffix(".").split(", or "):
        given, _, dropped = way.partition("without ")
        change = {flag: value or True for flag, value in re.findall(r"--([a-z-]+)(?: (\d\S*))?", given)}
        change |= dict.fromkeys(re.findall(r"--([a-z-]+)", dropped))
        assert change, advice
        ways.append({flag.replace("-", "_"): value for flag, value in change.items()})
    return ways


def follow(dataset, **criteria):
    run = dataset.mine(**criteria)
    assert not len(run.patterns())
    ways = changes_in(run.advice())
    for change in ways:
        assert len(dataset.mine(**criteria | change).patterns()), (criteria, change)
    return ways


@pytest.mark.parametrize(
    ("criteria", "expected"),
    [
        ({"min_support": 4}, [{"min_support": "3"}]),
        ({"min_support": "90%", "min_count": 9}, [{"min_support": "3", "min_count": "3"}]),
        ({"min_support": 2, "min_length": 3}, [{"min_length": "2"}, {"min_support": "1"}]),
        (
            {"min_support": 2, "max_period": 1, "exclude": "a"},
            [{"max_period": "2"}, {"min_ratio": "0.666"}, {"exclude": None}],
        ),
        ({"min_support": 4, "min_length": 4}, [{"min_length": "1", "min_support": "3"}]),
        (
            {"min_support": 2, "min_length": 2, "require": "c", "max_patterns": 1},
            [{"min_length": "1"}, {"require": None}, {"min_support": "1", "top": "1"}],
        ),
    ],
)
def test_the_nearest_settings_are_named(repo, criteria, expected):
    dataset = repo.load([["a", "b"], ["a"], ["a", "b", "c"], ["c"]])
    ways = follow(dataset, **criteria)
    assert ways == expected


@pytest.mark.parametrize(
    ("criteria", "option", "step"),
    [
        ({"min_lift": 9}, "min_lift", 0.01),
        ({"min_all_confidence": 0.99}, "min_all_confidence", 0.001),
        ({"min_rare_share": 0.99}, "min_rare_share", 0.001),
        ({"max_period": 1, "min_coverage": 0.99}, "min_coverage", 0.001),
        ({"max_period": 1, "max_lability": 1}, "max_lability", -1),
        ({"max_period": 2, "season_length": 60}, "season_length", 1),
        ({"max_period": 2, "season_length": 3, "min_seasons": 30}, "min_seasons", 1),
        ({"min_value": 10**6}, "min_value", 1),
    ],
)
def test_a_measures_threshold_is_moved_no_further_than_it_must(repo, criteria, option, step):
    lines = naive.order_lines(naive.random_baskets(Random(1), 100))
    lines["data"] = lines["data"].append_column("price", [["1.5"] * len(lines["data"])])
    dataset, criteria = repo.load(**lines, price="price"), {"min_support": 10, "min_length": 2} | criteria
    [value] = [way[option] for way in follow(dataset, **criteria) if option in way]
    assert not len(dataset.mine(**criteria | {option: f"{float(value) + step:g}"}).patterns())


def test_a_switch_is_left_out_with_its_level(repo):
    dataset = repo.load([["a", "b"], ["a"], ["b"], ["c"]])
    assert {"significant": None, "alpha": None} in follow(dataset, min_support=1, significant=True, alpha=0.01)
    assert follow(repo.load([["a"], ["a"]], "singles"), min_support=2, screen_nulls=True) == [{"screen_nulls": None}]


def test_advice_works_on_random_cases(repo):
    followed = 0
    for seed in range(60):
        case = random_case(seed)
        criteria = case.criteria | case.bounds | ({"min_support": "90%"} if seed % 2 else {})
        dataset = repo.load(case.data(), f"d{seed}", **case.inputs)
        run = dataset.mine(**criteria)
        if not len(run.patterns()) and "has no item" not in run.advice() and any(case.baskets):
            followed += len(follow(dataset, **criteria))
    assert followed > 25


def test_a_closed_week_is_blamed(cli):
    days = [date(2025, 12, 1) + timedelta(day) for day in range(56) if not 21 <= day < 28]
    Path("shop.csv").write_text("order,item,date\n" + "".join(f"o{day},tea,{day}\n" for day in days))
    line = ["mine", "s.duckdb", "shop.csv", "--min-support", 5, "--max-period", "1w"]
    said = cli(*line).out
    assert "with --skip-idle (no transaction falls in 1 of the 8 ISO weeks), or with --max-period 2w, or" in said
    assert "1 periodic-frequent pattern" in cli(*line, "--skip-idle").out


def test_a_real_shop_that_closes_for_christmas(repo, shared):
    dataset = repo.load(shared / "data/online-retail", item="StockCode")
    assert follow(dataset, min_support="2%", max_period="1w")[:2] == [{"skip_idle": True}, {"max_period": "2w"}]


def test_a_segment_and_a_hopeless_run_get_advice_too(repo):
    dataset = repo.load(**naive.order_lines([["a"], ["a"], ["b"]], shop=list("xxy")))
    assert follow(dataset, min_support=3, by="shop") == [{"min_support": "2"}]
    assert "No looser setting" in dataset.mine(min_support=1, min_lift=2).advice()
    assert "no item 'z'" in dataset.mine(min_support=1, require="z").advice()


def test_a_threshold_that_is_either_too_high_or_explodes_gets_a_length(repo, monkeypatch):
    monkeypatch.setattr("qpfdb.analysis.remedies._SECONDS", 0.6)
    lines = [
        {"order": order, "item": f"i{item}", "price": 1 + order * item % 7}
        for order in range(24)
        for item in Random(order).sample(range(60), 50)
    ]
    [way] = follow(repo.load(lines, price="price"), min_value=10**6)
    assert way.keys() == {"min_value", "max_length"}


@pytest.mark.parametrize("in_stream", [False, True])
def test_a_share_is_kept_when_a_small_segment_or_window_explodes(repo, caplog, in_stream):
    baskets = [["a"]] * 8 + [["a", "b"]] * 2 + [list("abcdefgh"), ["a"]]
    dataset = repo.load(**naive.order_lines(baskets, shop=list("xxxxxxxxxxyy")))
    criteria = {"min_support": "30%", "max_patterns": 50}
    if in_stream:
        criteria |= {"window": "sliding", "window_size": 2, "pane_size": 2}
        dataset.stream(run="live", **criteria)
        assert "It fits with min_count 2 added." in caplog.text
        assert not any(each.overflowed for each in dataset.stream(run="fits", **criteria, min_count=2).snapshots())
    else:
        with pytest.raises(qpfdb.LimitError, match="It fits with min_count 2 added"):
            dataset.mine(**criteria, by="shop")
        assert [row["pattern"] for row in dataset.mine(**criteria, by="shop", min_count=2).patterns()] == ["a", "a"]


def test_a_name_given_for_a_code_is_answered_with_the_code(cli):
    Path("shop.csv").write_text("order,item,name,shop\n1,7,Green tea in a tin,x\n1,8,Jam,x\n2,9,Oats,y\n")
    cli("load", "s.duckdb", "shop.csv", "--item", "item", "--item-name", "name", "--attribute", "shop")
    mine, hint = ["mine", "s.duckdb", "--min-support", 1], "That is a name, so give its code: '8'."
    assert hint in cli(*mine, "--require", "Jam").out
    assert hint in cli(*mine, "--exclude", "jam").err
    said = cli("explain", "s.duckdb", "Jam", "tea", status=2).err
    assert hint in said and "Did you mean '7' (Green tea in a tin)?" in said
    assert "has the shop 'z'" in cli("explain", "s.duckdb", 7, "--by", "shop", "--segment", "z", status=2).err


def test_an_empty_answer_says_what_to_do(cli):
    Path("b.dat").write_text("a\nb c\n")
    cli("mine", "s.duckdb", "b.dat", "--min-support", 1, "--where", "length = 1", "--run", "first")
    assert "patterns of two or more items" in cli("rules", "s.duckdb", "--min-confidence", 0.5).err
    assert "use --dataset b, without --run" in cli("explain", "s.duckdb", "--run", "first", "b").err
    assert "1 of 2 transactions" in cli("explain", "s.duckdb", "--dataset", "b", "b").out
    said = cli("mine", "s.duckdb", "--min-support", 5, "--where", "label = 'x'").out
    assert "min support 5: but there are 0 transactions" in said and """--where "label = 'x'".""" in said
    assert "LINE 2: nope from runs" in cli("sql", "s.duckdb", "select\nnope from runs", status=2).err
