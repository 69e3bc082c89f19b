"""Damped and adaptive windows. The stream invariant and the correction invariant cover them too."""

import math
import re
import shlex
from collections import Counter
from fractions import Fraction
from random import Random

import pytest

import qpfdb
from qpfdb.core.fading import Decay
from qpfdb.miners import bounded
from qpfdb.testing import oracle, random_case
from tests.api.test_streams import assert_matches, random_stream
from tests.measures.test_built_in import assert_rows, comparable, measured

SIZES = {"window_size": 2, "pane_size": 2}
DAMPED = {"window": "damped", "decay": 0.5, **SIZES}
DRINKS = [["tea"]] * 4 + [["coffee"]] * 2


@pytest.mark.parametrize("factor", ["1/2", "3/4", "0.9", "0.99", "1/3", "1e-9", f"{2**100 - 1}/{2**101}"])
def test_weights_are_exact(factor):
    exact = [math.floor(2**20 * Fraction(factor) ** age) for age in range(300)]
    assert Decay(Fraction(factor)).weights(300) == [weight for weight in exact if weight]


@pytest.mark.parametrize(("model", "seeds"), [("damped", 12), ("adaptive", 8)])
def test_with_measures_selections_and_keep(repo, monkeypatch, model, seeds):
    seen = Counter()
    for seed in range(seeds):
        # Small inputs would never need the search that prunes by weight.
        monkeypatch.setattr("qpfdb.miners.pruning._LEAST_WORK", 0 if seed % 4 else 10**6)
        monkeypatch.setattr("qpfdb.miners.pruning._WORK_PER_OCCURRENCE", 0)
        case, windows, _ = random_stream(seed, random_case, (model,))
        shop, keywords, naive = measured(case, seed, most=2)
        expected, drifts, name, keep = {}, {}, f"r{seed}", (None, None, 3)[seed % 3]
        try:
            by_segment = {
                segment: list(
                    enumerate(oracle.stream(shop.baskets, case.times, passes=naive, **windows, **criteria), 1)
                )
                for segment, criteria in shop.oracle_criteria().items()
            }
        except ValueError as error:
            assert "the period rounds down to 0" in str(error)
            continue
        for segment, snapshots in by_segment.items():
            for number, each in snapshots[-(keep or 0) :]:
                drifts[number] = each.first_tid, each.drift
                for items, own in each.patterns.items():
                    columns = comparable(naive.columns[(each.first_tid, each.last_tid), segment, items])
                    expected[number, segment, items] = columns | own._asdict()
        half, miner = len(case.baskets) // 2, "qpf-growth" if seed % 5 == 0 else "eclat"
        live = repo.load([], name).stream(run=name, keep=keep, miner=miner, **windows, **keywords)
        live.push(shop.data(0, half), **shop.inputs)
        repo.stream(name).push(shop.data(half), **shop.inputs)
        rows = repo.sql("from patterns where run = ?", [name])
        assert_rows(rows, expected, seed, lambda row: (row["snapshot"], row["segment"], tuple(row["items"])))
        assert {each.snapshot: (each.first_tid, each.drift) for each in live.snapshots()} == drifts, seed
        for (number, segment, items), own in list(expected.items())[-2:]:
            explained = live.explain(items, snapshot=number, segment=segment)
            assert (explained.failures, explained.measures.get("weighted_support")) == ([], own["weighted_support"])
        seen.update(patterns=len(expected), dropped=sum((first or 1) > 1 for first, _ in drifts.values()))
    assert seen["patterns"] > 100 and seen["dropped"] > 3 and repo.check() == []


@pytest.mark.parametrize("options", [{}, {"closed": True}, {"miner": "qpf-growth"}, {"top": 2}])
def test_the_search_prunes_by_weight(repo, stored, monkeypatch, options):
    random, searched, level = Random(0), [], bounded.BoundedSearch._level
    monkeypatch.setattr(bounded.BoundedSearch, "_level", lambda *given: searched.append(len(given[1])) or level(*given))
    # The large baskets never have 6% of the weight, but by their count alone 2^30 itemsets could.
    items = [f"i{number}" for number in range(30)]
    data = [random.sample(items, 2 if tid % 33 else 29) for tid in range(600)]
    settings = {"window": "damped", "decay": 0.01, "window_size": 200, "pane_size": 200, "min_support": "6%"}
    repo.load(data).stream(run="r", **settings, **options)
    assert_matches(repo, stored, "r", oracle.stream(data, **settings, **options))
    assert sum(searched) < 500 and (searched or "top" in options)


@pytest.mark.parametrize(
    "options", [{}, {"maximal": True}, {"require": "b"}, {"max_length": 3}, {"max_period": 5, "min_ratio": 0.6}]
)
def test_closed_patterns_of_a_faded_window(repo, stored, options):
    random = Random(1)
    data = [random.sample("abcdefghi", random.choice((2, 6, 7))) for _ in range(24)]
    settings = {"window": "damped", "decay": 0.2, "window_size": 12, "pane_size": 4, "min_support": "5%"}
    repo.load(data).stream(run="r", **settings, closed=True, **options)
    assert_matches(repo, stored, "r", oracle.stream(data, **settings, closed=True, **options))


def test_answers_go_by_weight(repo, tmp_path):
    data = [["tea", "jam"]] * 4 + [["coffee", "milk"]] * 2
    live = repo.load(data).stream(run="r", **DAMPED, min_support="1/2")
    assert [(row["support"], row["weighted_support"]) for row in live.patterns()] == [(2, 4 / 7)] * 3
    assert live.explain("tea").failures == ["its weighted_support 0.4286 fails --min-support 1/2"]
    assert {(row["lhs"], row["support"], row["lift"]) for row in live.rules(1)} == {("coffee", 2, 3), ("milk", 2, 3)}
    tea = next(row for row in live.changes(alpha=0.5) if row["pattern"] == "tea")
    assert (tea["previous_weighted_support"], tea["weighted_support"]) == (1, 3 / 7)
    assert (tea["status"], tea["trend"]) == ("lost", "fell")
    for view in ("latest_patterns", "pattern_changes"):
        rows = repo.sql(f"select weighted_support from {view} where pattern = 'milk'")
        assert list(rows) == [{"weighted_support": 4 / 7}]
    live.report(tmp_path / "r.html")
    assert "older ones weighing less" in (tmp_path / "r.html").read_text()


def test_the_advice_for_an_empty_damped_run_is_a_share(repo):
    live = repo.load(DRINKS).stream(run="r", **DAMPED, min_support="90%")
    assert "0.571" in live.advice()


def test_a_damped_overflow_names_a_share_that_fits(repo, caplog):
    shop = repo.load([["a", "b", "c"], ["a"]])
    assert shop.stream(run="r", **DAMPED, min_support="10%", max_patterns=2).snapshot().overflowed
    [share] = re.findall(r"It fits with min_support ([\d.]+%)", caplog.text)
    assert shop.stream(run="r", replace=True, **DAMPED, min_support=share, max_patterns=2).snapshot().patterns == 1


def test_a_report_names_an_adaptive_window(repo, tmp_path):
    repo.load(DRINKS).stream(run="r", window="adaptive", max_drift=0.4, **SIZES, min_support=1).report(
        tmp_path / "r.html"
    )
    assert "its drift passes 0.4" in (tmp_path / "r.html").read_text()


def test_an_adaptive_window_outlasts_overflows_and_a_lower_limit(repo):
    settings = {"window": "adaptive", "max_drift": 0.4, **SIZES, "min_support": "30%", "max_patterns": 3, "keep": 1}
    panes, found = ["abc", "", "", "ab", "ab", "x", "x"], []
    for number, items in enumerate(panes):
        found += repo.stream("r", **settings | {"max_patterns": 3 if number < 6 else 2}).push([list(items)] * 2)
    assert [(each.overflowed, each.first_tid, each.drift) for each in found] == [
        *[(True, 1, None)] * 3,
        (False, 1, None),
        (False, 1, 0),
        (False, 1, 0),
        (True, 1, None),
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("damped --decay 0.9 --min-support 20", "is a count"),
        ("damped --min-support 1%", "needs --decay"),
        ("damped --decay 1 --min-support 1%", "above 0 and below 1"),
        ("damped --decay 0 --min-support 1%", "above 0 and below 1"),
        ("sliding --decay 0.9 --min-support 1%", "only with --window damped"),
        ("adaptive --min-support 1%", "needs --max-drift"),
        ("adaptive --max-drift 1.5 --min-support 1%", "from 0 to 1"),
        ("damped --decay 0.9 --max-drift 0.5 --min-support 1%", "only with --window adaptive"),
    ],
)
def test_bad_settings_are_named(cli, tmp_path, options, message):
    (tmp_path / "a.txt").write_text("a b\n")
    arguments = shlex.split(f"stream s.duckdb a.txt --run r --window-size 2 --pane-size 2 --window {options}")
    assert message in cli(*arguments, status=2).err
    assert not (tmp_path / "s.duckdb").exists()


def test_resuming_compares_the_decay_by_its_value(repo):
    repo.load(DRINKS).stream(run="r", **DAMPED, top=1)
    assert repo.stream("r", decay="50%").push(DRINKS[:2])[0].patterns == 1
    with pytest.raises(qpfdb.InputError, match=r"decay 0\.5, but now decay 0\.6"):
        repo.stream("r", decay=0.6)
