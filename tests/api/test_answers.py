from datetime import date, datetime, timedelta

import pyarrow as pa
import pytest
from mlxtend.frequent_patterns import association_rules

import qpfdb
from qpfdb.testing import oracle, random_case


def test_rules_match_the_oracle(repo):
    total = 0
    for seed in range(30):
        case = random_case(seed)
        run = repo.load(case.data(), f"d{seed}", **case.inputs).mine(**case.criteria, **case.bounds)
        wanted = {"min_confidence": (0, 0.6, "80%")[seed % 3], "min_lift": (None, 1, 1.1, None)[seed % 4]}
        size = 1 + 2 * (seed % 2)
        expected = oracle.rules(case.baskets, case.times, **wanted, max_consequent=size, **case.criteria, **case.bounds)
        rows = list(run.rules(**wanted, max_rhs=size))
        found = {
            (tuple(row["lhs_items"]), tuple(row["rhs_items"])): [row[name] for name in oracle.Rule._fields]
            for row in rows
        }
        assert len(rows) == len(expected)
        assert found == {sides: pytest.approx(list(rule)) for sides, rule in expected.items()}, seed
        total += len(rows)
    assert total > 300


@pytest.mark.parametrize("narrowing", [{}, {"max_period": 300, "min_ratio": 0.9, "min_length": 3}])
def test_rules_agree_with_mlxtend(repo, shared, narrowing):
    run = repo.load(shared / "data/groceries.csv").mine(min_support="0.5%", **narrowing)
    frame = run.patterns().to_mlxtend()
    patterns = set(frame["itemsets"][frame["is_pattern"]])
    assert (len(patterns) < len(frame)) == bool(narrowing)
    measures = ["confidence", "lift", "leverage", "conviction"]
    theirs = {
        (row["antecedents"], row["consequents"]): pytest.approx([row[name] for name in measures])
        for _, row in association_rules(frame, metric="confidence", min_threshold=0.3001).iterrows()
        if row["antecedents"] | row["consequents"] in patterns
    }
    rules = run.rules(0.3001, max_rhs=9)
    assert {
        (frozenset(row["lhs_items"]), frozenset(row["rhs_items"])): [row[name] for name in measures] for row in rules
    } == theirs
    assert len(theirs) > 50


def test_too_many_rules_leave_the_stored_ones(repo):
    run = repo.load([["a", "b", "c"]]).mine(min_support=1)
    assert len(run.rules(1)) == 9
    with pytest.raises(qpfdb.LimitError, match="max_rules"):
        run.rules(0, max_rules=5)
    assert len(repo.sql("from rules")) == 9


def test_explain_and_pattern_tids_match_the_oracle(repo):
    verdicts = set()
    for seed in range(25):
        case = random_case(seed)
        run = repo.load(case.data(), f"d{seed}", **case.inputs).mine(**case.criteria, **case.bounds)
        loose = {
            name: case.criteria[name] for name in ("max_period", "screen_nulls", "skip_idle") if name in case.criteria
        }
        loose |= {"min_ratio": 0} if "max_period" in loose else {}
        everything = oracle.mine(case.baskets, case.times, min_support=1, **loose, **case.bounds)
        for items, measures in list(everything.items())[:: len(everything) // 3 + 1]:
            found = run.explain(items)
            assert (found.support, found.is_pattern) == (measures.support, items in case.expected()), seed
            if measures.periods:
                assert (
                    found.interesting_periods,
                    found.periods,
                    found.periodicity,
                    found.tids[0],
                    found.tids[-1],
                    found.coverage,
                ) == measures[1:7]
            assert [row["tid"] for row in repo.sql("from pattern_tids(?, 1, ?)", [run.name, list(items)])] == found.tids
            verdicts.add(found.is_pattern)
    assert verdicts == {True, False}


def test_explain_shows_an_ending_that_the_ratio_hides(repo):
    rows = [(f"#{day}", "gone" if day < 80 else "other", date(2026, 1, 1) + timedelta(day)) for day in range(162)]
    table = pa.table(list(zip(*rows, strict=True)), names=["order", "item", "time"])
    repo.load(table, transaction="order", item="item", time="time")
    found = repo.explain("gone", max_period="1d", min_ratio=0.995)
    assert (found.periodic_ratio, found.coverage, found.current_gap.ticks) == (80 / 81, 80 / 162, 82)
    assert found.longest_gap.after.time == found.last_seen.time == datetime(2026, 3, 21)
    assert found.labels[:2] == ["#0", "#1"] and "below --min-ratio 0.995" in found.failures[0]
    assert "82 days" in repr(found) and "·" * 27 in repr(found)
    assert repo.explain(["gone", "other"]).support == 0
    with pytest.raises(qpfdb.InputError, match="Did you mean 'gone'"):
        repo.explain("Gone")


def month(**counts):
    return [[item for item, count in counts.items() if tid < count] for tid in range(100)]


def test_noise_looks_different_from_a_collapse(repo):
    before, after = (
        month(slips=21, dies=60, grows=30, same=50, edges=19),
        month(slips=19, grows=55, same=50, edges=20, born=33),
    )
    criteria = {"min_support": 20, "max_length": 1}
    live = repo.load(before + after).stream(run="r", window="sliding", window_size=100, pane_size=100, **criteria)
    expected = [
        ("dies", "lost", "collapsed", 60, 0),
        ("born", "new", "emerged", 0, 33),
        ("grows", "changed", "up", 30, 55),
        ("slips", "lost", "noise", 21, 19),
        ("edges", "new", "noise", 19, 20),
    ]
    old, new = (repo.load(data, name).mine(**criteria) for data, name in ((before, "old"), (after, "new")))
    for changes in (live.changes(), new.changes(against=old)):
        columns = ["pattern", "status", "trend", "previous_support", "support"]
        assert [tuple(row[name] for name in columns) for row in changes] == expected
    assert len(live.changes().only("lost")) == 2
    with pytest.raises(qpfdb.InputError, match="against"):
        new.changes()


def test_a_significant_change_is_named_by_its_size(repo):
    before, after = month(slips=22, falls=30, edges=18, rises=12), month(slips=18, falls=15, edges=21, rises=21)
    shop = repo.load(before * 100 + after * 100)
    shop.mine(min_support="20%", max_length=1, end=10_000)
    changes = shop.mine(min_support="20%", max_length=1, start=10_001).changes()
    assert trends(changes) == {"slips": "slipped", "falls": "fell", "edges": "edged in", "rises": "rose"}


def test_changes_between_runs_measure_periods_on_both_sides(repo):
    shop = repo.load([["a"] if tid < 10 or tid % 5 == 0 else [] for tid in range(20)])
    shop.mine(min_support=1, max_period=1, end=10)
    [row] = shop.mine(min_support=1, max_period=1, start=11).changes()
    assert (row["previous_periodic_ratio"], row["periodic_ratio"], row["support"]) == (1, 1 / 3, 2)


def trends(changes):
    return {row["pattern"]: row["trend"] for row in changes}


def test_an_ending_looks_different_from_one_missed_tick(repo):
    data = [["dead"] * (tid < 140) + ["blip"] * (tid != 150) for tid in range(168)]
    settings = {"window_size": 140, "pane_size": 28, "min_support": 5, "max_period": 1, "max_length": 1}
    changes = repo.load(data).stream(run="r", window="landmark", **settings).changes()
    assert trends(changes) == {"dead": "stopped", "blip": "slipped"}
    assert {row["pattern"]: row["current_gap"] for row in changes} == {"dead": 28, "blip": 0}


def test_trends_tell_the_data_from_the_criteria(repo):
    shop = repo.load(month(a=50, b=40, c=39) + month(a=1, b=40, c=41))
    shop.mine(top=2, max_length=1, end=100)
    assert trends(shop.mine(top=1, max_length=1, start=101).changes()) == {
        "a": "collapsed",
        "b": "narrowed out",
        "c": "narrowed in",
    }
    shop.mine(min_support=5, max_length=1)
    assert trends(shop.mine(min_support=60, max_length=1).changes()) == {"a": "criteria differ"}


def test_a_result_that_was_replaced_says_so(repo):
    shop = repo.load([["a", "b"], ["a"]])
    run = shop.mine(min_support=1, run="r")
    patterns, rules = run.patterns(), run.rules(0.5)
    assert (len(run.rules(1)), len(run.rules()), len(patterns)) == (1, 1, 3)
    with pytest.raises(qpfdb.InputError, match="replaced"):
        len(rules)
    shop.mine(min_support=2, run="r", replace=True)
    with pytest.raises(qpfdb.InputError, match="replaced"):
        patterns.to_arrow()
