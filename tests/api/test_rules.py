import csv
import re
import shlex
from random import Random

import pyarrow as pa
import pytest

import qpfdb
from qpfdb.runs.rules import recompute_rules
from qpfdb.store import lookup, tables
from qpfdb.testing import oracle
from tests import naive_answers as naive
from tests.store.old_formats import make_old
from tests.store.stores import change


def by_sides(rows, column="p_value"):
    return {(tuple(row["lhs_items"]), tuple(row["rhs_items"])): row[column] for row in rows}


def test_p_values_and_filters_match_their_definitions(repo):
    dropped = {"significant": 0, "non_redundant": 0}
    for seed in range(16):
        random = Random(seed)
        baskets = naive.random_baskets(random, 50)
        # A narrowed run lacks the rules between a general one and a special one.
        criteria = {"min_support": 3} | random.choice([{}, {"closed": True}, {"min_length": 3}])
        run, size = repo.load(baskets, f"d{seed}").mine(**criteria), random.choice([1, 2])
        wanted = random.choice([(), ("b",), ("c", "d")])
        strong = oracle.rules(baskets, min_confidence=0.5, max_consequent=size, **criteria)
        p_values = {
            rule: naive.rule_p_value(baskets, *rule) for rule in strong if set(rule[1]) <= set(wanted or rule[1])
        }
        kept = {
            "significant": naive.discoveries(p_values, "0.11"),
            "non_redundant": naive.non_redundant(baskets, p_values),
        }
        for filters in ([], ["significant"], ["non_redundant"], list(kept)):
            options = dict.fromkeys(filters, True) | ({"alpha": 0.11} if "significant" in filters else {})
            expected = {rule: float(p) for rule, p in p_values.items() if all(rule in kept[name] for name in filters)}
            assert by_sides(run.rules(0.5, max_rhs=size, rhs=wanted, **options)) == pytest.approx(expected), seed
        for name in dropped:
            dropped[name] += 0 < len(kept[name]) < len(p_values)
    assert min(dropped.values()) > 8


def test_the_published_counts_of_rules(cli, shared):
    with (shared / "expected/measures.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if "; rules" in row["options"]]
    assert len(rows) == 3
    for row in rows:
        mining, rules = map(shlex.split, row["options"].split("; rules"))
        cli("mine", "s.duckdb", shared / "data" / row["file"], *mining, "--run", "r", "--replace")
        cli("rules", "s.duckdb", *rules, "--limit", 0)
        totals = cli("sql", "s.duckdb", "select count(*), sum(support) from rules", "--format", "csv").out
        assert totals.split()[-1] == f"{row['rows']},{row['sum_of_supports']}"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"min_confidence": 0.5, "alpha": 0.1}, "level of significant"),
        ({"min_confidence": 0.5, "significant": True, "alpha": 1}, "below 1"),
        ({"min_confidence": 0.5, "rhs": "tee"}, "Did you mean 'tea'"),
        ({"significant": True}, "needs min_confidence"),
    ],
)
def test_bad_options_leave_the_stored_rules(repo, options, message):
    run = repo.load([["tea", "jam"]]).mine(min_support=1)
    run.rules(1)
    with pytest.raises(qpfdb.InputError, match=message):
        run.rules(**options)
    assert len(run.rules()) == 2


def test_the_limit_is_on_the_rules_that_are_kept(repo):
    run = repo.load([list("abcd")]).mine(min_support=1)
    assert len(run.rules(1)) > len(run.rules(1, non_redundant=True, max_rules=12)) == 12
    with pytest.raises(qpfdb.LimitError, match="more than 11 rules"):
        run.rules(1, non_redundant=True, max_rules=11)


def found_again(repo, name):
    """The run's rules after they have been deleted and recomputed."""
    with repo._database.transaction(write=True) as session:
        session.execute(tables.rules.delete())
        recompute_rules(session, lookup.run_named(session, name), 1)
    return list(repo.run(name).rules())


def test_reading_rules_never_pairs_each_side_with_every_other(repo):
    random = Random(0)
    orders = pa.table({"items": [random.sample(range(300), 2) for _ in range(2000)], "customer": range(2000)})
    sales = repo.load(orders, attribute="customer")
    # So many segments make DuckDB expect almost no rows from any join on the segment.
    sales.mine(min_support=2, by="customer")
    run = sales.mine(min_support=1, max_length=2, run="whole")
    for confidence in (0.1, 0.05, 0.2):
        run.rules(confidence)
        stored = sum(len(repo.sql(f"from {table}")) for table in (tables.rules, tables.rule_sides, tables.snapshots))
        [row] = repo.sql("explain (analyze, format json) from rules where run = 'whole' and snapshot = 1")
        counts = re.findall(r'"(?:operator_cardinality|intermediate_rows)": (\d+)', row["explain_value"])
        assert 0 < max(map(int, counts)) <= stored


def test_rules_are_found_again_from_each_segments_options(repo):
    baskets = naive.random_baskets(Random(1), 90)
    run = repo.load(**naive.order_lines(baskets, shop=["x", "y", "z"] * 30)).mine(min_support=4, by="shop")
    assert found_again(repo, run.name) == []
    run.rules(0.2, segment="z")
    run.rules(0.7, non_redundant=True)
    run.rules(0.9, rhs="b", segment="y")
    before = list(run.rules())
    assert {row["rhs"] for row in before if row["segment"] == "y"} == {"b"}
    assert min(row["confidence"] for row in before if row["segment"] == "z") >= 0.7
    assert found_again(repo, run.name) == before


@pytest.mark.parametrize("with_lift", [False, True])
def test_an_upgrade_infers_options_that_find_the_same_rules(tmp_path, with_lift):
    make_old(tmp_path / "old.duckdb", "0002")
    if with_lift:
        # What a minimum lift of 1.6 would have left.
        side = f"(SELECT support FROM {tables.rule_sides} s WHERE s.side = r.{{}})"
        lift = f"r.support * 12 / ({side.format('lhs')} * {side.format('rhs')})"
        change(tmp_path / "old.duckdb", f"DELETE FROM {tables.rules} r WHERE {lift} < 1.7")
    with qpfdb.connect(tmp_path / "old.duckdb") as repo:
        rules = list(repo.run("batch").rules())
        assert len(rules) == (4 if with_lift else 8) and all(0 < row["p_value"] < 1 for row in rules)
        assert ("min_lift" in next(iter(repo.sql(f"from {tables.rule_sets}")))["options"]) == with_lift
        assert found_again(repo, "batch") == rules


def test_recommendations_match_their_definition(repo):
    offered = 0
    for seed in range(10):
        random = Random(seed)
        baskets, shops = naive.random_baskets(random, 60), ["x", "y"] * 30
        run = repo.load(name=f"d{seed}", **naive.order_lines(baskets, shop=shops)).mine(min_support=3, by="shop")
        run.rules(0.3, max_rhs=1 + seed % 2)
        basket, everywhere = random.sample("abcdef", 1 + seed % 3), []
        for place, shop in enumerate("xy"):
            own = baskets[place::2]
            rules = oracle.rules(own, min_confidence=0.3, max_consequent=1 + seed % 2, min_support=3)
            rows = list(run.recommend(basket, segment=shop))
            expected = {item: float(sure) for item, sure in naive.recommended(own, rules, basket).items()}
            assert {row["item"]: row["confidence"] for row in rows} == expected and len(rows) == len(expected)
            assert [row["confidence"] for row in rows] == sorted(expected.values(), reverse=True)
            everywhere += rows
        in_sql = repo.sql("select * exclude (name, lhs_names) from recommend(?, 1, ?)", [run.name, basket])
        assert list(in_sql) == list(run.recommend(basket)) and len(in_sql) == len(everywhere)
        offered += len(everywhere)
    assert offered > 30


def test_recommend_shows_names_and_says_what_is_missing(cli):
    lines = {"order": [1, 1, 2, 2, 3], "item": list("tjtjo"), "name": ["Tea", "Jam", "Tea", "Jam", "Oats"]}
    with qpfdb.connect("s.duckdb") as repo:
        repo.load(pa.table(lines), transaction="order", item="item", item_name="name").mine(min_support=1, run="my run")
    fix = cli("recommend", "s.duckdb", "t", status=2).err.split("`")[1]
    cli(*shlex.split(fix.replace("STORE", "s.duckdb"))[1:])
    assert cli("recommend", "s.duckdb", "t").out.splitlines()[2].split() == ["j", "Jam", "1", "1.5", "2", "t", "Tea"]
    assert "No stored rule" in cli("recommend", "s.duckdb", "o").err
    with_unknown = cli("recommend", "s.duckdb", "t", "oats", "--limit", 1)
    assert "Jam" in with_unknown.out and "give its code: 'o'" in with_unknown.err
