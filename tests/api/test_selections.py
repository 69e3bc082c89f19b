"""--where, --by, --level and --min-count, against the oracle."""

import csv
import re
import shlex
from random import Random

import pytest

import qpfdb
from qpfdb.testing import long_case, oracle, random_case
from tests.shops import Shop, measures_by_pattern

from .test_streams import always_incremental, random_stream  # noqa: F401

ORDERS = """order,item,name,country,aisle
1,t,Tea,FR,drinks
1,j,"Jam, red",FR,food
2,t,Tea,FR,drinks
2,j,"Jam, red",FR,food
3,t,Tea,UK,drinks
3,o,,UK,food
4,t,Tea,UK,drinks
5,o,,,food
"""


@pytest.fixture
def shop(repo, tmp_path):
    (tmp_path / "orders.csv").write_text(ORDERS)
    columns = {"transaction": "order", "item": "item", "item_name": "name", "attribute": "country", "category": "aisle"}
    return repo.load(tmp_path / "orders.csv", **columns)


@pytest.fixture(autouse=True)
def every_result_is_large(monkeypatch):
    monkeypatch.setattr("qpfdb.store.pattern_queries._FEW_PATTERNS", 0)


def assert_results_match_the_view(repo, run, snapshot):
    found = run.patterns(snapshot=snapshot).to_arrow()
    view = repo.sql(
        f"select {', '.join(found.column_names)} from patterns where run = ? and snapshot = ? "
        "order by support desc, length, items, segment",
        [run.name, snapshot],
    ).to_arrow()
    assert found.equals(view)
    assert run.patterns(snapshot=snapshot).head(3).to_arrow().equals(view[:3])
    holding = [row for row in view.to_pylist() if {"a", "b"} <= set(row["items"])]
    assert list(run.patterns(snapshot=snapshot, contains=["a", "b"])) == holding


@pytest.mark.parametrize("miner", ["eclat", "qpf-growth"])
def test_mining_in_memory(miner):
    for seed in range(120):
        shop = Shop.of((long_case if seed % 20 == 0 else random_case)(seed), seed)
        found = qpfdb.mine(shop.data(), miner=miner, **shop.inputs, **shop.case.criteria, **shop.case.bounds)
        expected = {key: each._replace(first_tid=None, last_tid=None) for key, each in shop.expected().items()}
        assert measures_by_pattern(found.to_pylist()) == expected, seed


def test_stored_runs_with_their_tids_rules_and_explanations(repo):
    segmented = 0
    for seed in range(200, 240):
        shop = Shop.of(random_case(seed), seed)
        case, expected = shop.case, shop.expected()
        run = repo.load(shop.data(), f"d{seed}", **shop.inputs).mine(**case.criteria, **case.bounds)
        assert measures_by_pattern(repo.sql("from patterns where run = ?", [run.name])) == expected, seed
        assert_results_match_the_view(repo, run, 1)
        for (segment, items), measures in list(expected.items())[::9]:
            explained = run.explain(items, segment=segment)
            assert (explained.support, explained.failures) == (measures.support, []), seed
            tids = repo.sql("from pattern_tids(?, 1, ?, segment := ?)", [run.name, list(items), segment])
            assert [row["tid"] for row in tids] == explained.tids, seed
            segmented += segment is not None
        rules = {
            (segment, *sides): rule.confidence
            for segment, criteria in shop.oracle_criteria().items()
            for sides, rule in oracle.rules(
                shop.baskets, case.times, min_confidence=0.6, **case.bounds, **criteria
            ).items()
        }
        found = {
            (row.get("segment"), tuple(row["lhs_items"]), tuple(row["rhs_items"])): row["confidence"]
            for row in run.rules(0.6)
        }
        assert found == rules, seed
    assert segmented > 10
    assert repo.check() == []


@pytest.mark.parametrize("incremental", [False, True])
def test_streams_in_pieces_and_across_restarts(repo, request, incremental):
    updates = request.getfixturevalue("always_incremental") if incremental else None
    for seed in range(18):
        case, windows, _ = random_stream(seed, random_case)
        shop, random, name, done = Shop.of(case, seed), Random(seed), f"r{seed}", 0
        try:
            by_segment = {
                segment: oracle.stream(shop.baskets, case.times, **windows, **criteria)
                for segment, criteria in shop.oracle_criteria().items()
            }
        except ValueError:  # The first window is too short for the period.
            continue
        live = repo.load([], name).stream(run=name, **windows, **shop.case.criteria)
        while done < len(case.baskets):
            stop = done + random.randint(1, 1 + len(case.baskets) // 2)
            live.push(shop.data(done, stop), **shop.inputs)
            done, live = stop, live if random.random() < 0.6 else repo.stream(name)
        for snapshot in live.snapshots()[-2:]:
            assert_results_match_the_view(repo, live, snapshot.snapshot)
        snapshots, patterns, changes = {}, {}, {}
        for segment, expected in by_segment.items():
            before = {}
            for number, each in enumerate(expected, 1):
                lost = before.keys() - each.patterns.keys()
                if segment is None or each.transactions or lost:
                    snapshots[number, segment] = (*each[:4], len(each.patterns), len(lost))
                patterns |= {((number, segment), items): measures for items, measures in each.patterns.items()}
                changes |= {(number, segment, "lost"): len(lost)} if lost else {}
                before = each.patterns
        rows = repo.sql(
            "select snapshot, segment, first_tid, last_tid, transactions, min_count, patterns, lost_patterns "
            "from snapshots where run = ?",
            [name],
        )
        assert {values[:2]: values[2:] for values in (tuple(row.values()) for row in rows)} == snapshots, seed
        rows = repo.sql("from patterns where run = ?", [name])
        assert measures_by_pattern(row | {"segment": (row["snapshot"], row["segment"])} for row in rows) == patterns
        rows = repo.sql(
            "select snapshot, segment, status, count(*) as n from pattern_changes "
            "where run = ? and status = 'lost' group by all",
            [name],
        )
        assert {(row["snapshot"], row["segment"], row["status"]): row["n"] for row in rows} == changes, seed
    assert updates is None or updates
    assert repo.check() == []


def test_unselected_transactions_do_not_wait_for_a_pane(repo, shop):
    live = shop.stream(run="r", window="sliding", window_size=3, pane_size=3, min_support=1, where="country = 'UK'")
    assert (live.pending, live.snapshots()) == (2, [])


def test_names_stand_beside_items_and_follow_later_loads(repo, shop, tmp_path):
    run = shop.mine(min_support=1, min_length=2)
    assert {row["pattern"]: row["names"] for row in run.patterns()} == {"j, t": '"Jam, red", Tea', "o, t": "o, Tea"}
    assert {(row["lhs_names"], row["rhs_names"]) for row in run.rules(1)} == {('"Jam, red"', "Tea")}
    assert "j (Jam, red) + t (Tea)" in run.explain(["j", "t"]).to_text()
    with pytest.raises(qpfdb.InputError, match="give its code: 't'"):
        run.explain("tea")
    (tmp_path / "more.csv").write_text("order,item,name\n6,o,Oats\n")
    shop.append(tmp_path / "more.csv", transaction="order", item="item", item_name="name")
    assert [row["names"] for row in run.patterns(contains="o")] == ["Oats, Tea"]
    assert "Oats, Tea" in shop.mine(min_support=2).changes().to_text()


def test_reading_one_segment_and_comparing_two(shop):
    run = shop.mine(min_support="100%", by="country")
    assert [(part.segment, part.transactions, part.patterns) for part in run.segments()] == [("FR", 2, 3), ("UK", 2, 1)]
    assert [row["pattern"] for row in run.patterns(segment="UK")] == ["t"]
    changes = run.changes(segment="UK", against_segment="FR")
    assert [(row["pattern"], row["status"], row["support"]) for row in changes] == [
        ("j", "lost", 0),
        ("j, t", "lost", 0),
    ]
    with pytest.raises(qpfdb.InputError, match="Choose one with segment: 'FR', 'UK'"):
        run.explain("t")
    with pytest.raises(qpfdb.InputError, match="no segment 'DE'"):
        run.patterns(segment="DE")


@pytest.mark.parametrize(
    ("criteria", "message"),
    [
        ({"where": "contry = 'FR'"}, r"'contry'.*The columns are .*'country'"),
        ({"where": "length in (select 1 from 'orders.csv')"}, "subquery"),
        ({"by": "till"}, "The attributes are 'country'"),
        ({"level": "aisle"}, "one of item, category"),
    ],
)
def test_a_wrong_selection_is_named_and_stores_nothing(repo, shop, criteria, message):
    with pytest.raises(qpfdb.InputError, match=message):
        shop.mine(min_support=1, **criteria)
    with pytest.raises(qpfdb.InputError, match=message):
        shop.stream(run="r", window="landmark", window_size=99, pane_size=1, min_support=1, **criteria)
    assert repo.runs() == []


def test_categories_must_exist(repo):
    with pytest.raises(qpfdb.InputError, match="needs categories"):
        repo.load([["a"]]).mine(min_support=1, level="category")


def wholesale(cli, tmp_path):
    random = Random(1)
    baskets = [random.sample(range(60), 3) for _ in range(400)] + [range(60)] * 3
    (tmp_path / "shop.dat").write_text("".join(" ".join(f"i{item}" for item in basket) + "\n" for basket in baskets))
    cli("load", "s.duckdb", "shop.dat")


def test_huge_baskets_that_cause_a_result_or_an_explosion_are_named_with_the_cure(cli, tmp_path):
    wholesale(cli, tmp_path)
    for criteria, status in ((["--min-support", 4, "--max-length", 2], 0), (["--min-support", 3], 2)):
        said = cli("mine", "s.duckdb", *criteria, status=status).err
        assert "3 baskets of more than 50 items" in said
        cure = shlex.split(re.search(r'use (--where ".*?")', said)[1])
        assert cure == ["--where", "length <= 50"]
        assert "baskets of" not in cli("mine", "s.duckdb", *criteria, *cure).err


def test_pattern_tids_reads_items_as_contains_does(repo):
    run = repo.load([["caf\u00e9"], ["tea"], ["caf\u00e9"]]).mine(min_support=1)
    assert [row["tid"] for row in repo.sql("from pattern_tids(?, 1, ?)", [run.name, ["cafe\u0301"]])] == [1, 3]


def test_the_reference_counts_of_a_real_shop(cli, shared):
    rows = csv.DictReader((shared / "expected/measures.csv").read_text().splitlines())
    for number, row in enumerate(row for row in rows if row["file"] == "online-retail"):
        cli("mine", f"{number}.duckdb", shared / "data" / row["file"], *shlex.split(row["options"]))
        printed = cli("sql", f"{number}.duckdb", "select count(*), sum(support) from patterns", "--format", "csv").out
        assert printed.splitlines()[1].replace('"', "") == f"{row['rows']},{row['sum_of_supports']}"
    assert number == 3
