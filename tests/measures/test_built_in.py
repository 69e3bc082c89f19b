"""The built-in measures against the oracle: with each other, narrowing, shared ticks, selections and windows."""

import csv
import json
import shlex
from collections import Counter
from dataclasses import replace
from fractions import Fraction
from functools import cache
from random import Random

import pytest

import qpfdb
from qpfdb.testing import Case, check_measure, long_case, oracle, random_case
from qpfdb.testing.naive_measures import NaiveMeasures
from tests.api.test_streams import always_incremental, random_stream  # noqa: F401
from tests.shops import Shop

# For each measure, the sets of options to choose from. Without any, it is only a column.
CHOICES = {
    "lability": [{}, {"max_lability": 0}, {"max_lability": 2}, {"max_lability": 9}],
    "seasons": [
        {"season_length": 1, "min_seasons": 3},
        {"season_length": 2, "min_seasons": 2},
        {"season_length": 3, "min_seasons": 0},
        {"season_length": 4},
    ],
    "typical_gap": [{}],
    "all_confidence": [{}, {"min_all_confidence": 0.25}, {"min_all_confidence": "2/3"}],
    "rare_share": [{}, {"min_rare_share": 0.5}, {"min_rare_share": 0.8}],
    "lift": [{}, {"min_lift": 1}, {"min_lift": 1.1}],
    "p_value": [{}, {"significant": True}, {"significant": True, "alpha": 0.9}],
    "value": [{}, {"min_value": 20}, {"min_value": "87.5"}, {"min_value": 300}],
}


def linked(case, random):
    """The case with one item copied to others, with a little noise, so that some patterns are more than chance."""
    first, *others = sorted({item for basket in case.baskets for item in basket}) or ["a"]
    copies = others[: random.randint(1, 3)]
    baskets = [
        [item for item in basket if item not in copies]
        + [item for item in copies if (first in basket) != (random.random() < 0.04)]
        for basket in case.baskets
    ]
    return replace(case, baskets=baskets)


def measured(case, seed, most=3, including=()):
    """A shop, all the keywords of a run with some measures, and the oracle's side of those."""
    random = Random(seed)
    possible = list(CHOICES)[0 if "max_period" in case.criteria else 2 :]
    chosen = {*random.sample(possible, random.randint(1, most)), *including}
    options = {"measure": [name for name in possible if name in chosen]}
    for name in options["measure"]:
        options |= random.choice(CHOICES[name])
    shop = Shop.of(linked(case, random) if {"lift", "p_value"} & set(options["measure"]) else case, seed, seed % 2)
    naive, keywords = NaiveMeasures(case.times, **options), shop.case.criteria | options
    return replace(shop, case=replace(shop.case, criteria=naive.defaults | shop.case.criteria)), keywords, naive


def comparable(columns):
    """The oracle's columns as qpfdb gives them. Only a p-value is inexact."""
    floats = {name: float(value) if isinstance(value, Fraction) else value for name, value in columns.items()}
    return floats | ({"p_value": pytest.approx(floats["p_value"], rel=1e-9)} if columns.get("p_value") else {})


@cache
def batch(seed):
    """A shop, a run's keywords, and by (segment, items) the columns and the seasons to expect."""
    case = long_case(seed) if seed % 40 == 0 else random_case(seed)
    if seed % 40 == 0:
        case = replace(case, criteria=case.criteria | {"max_length": 3, "min_length": 1})
    shop, keywords, naive = measured(case, seed)
    patterns = shop.expected(passes=naive)
    columns = {key[1:]: own for key, own in naive.columns.items()}
    expected = {key: {"support": each.support} | comparable(columns[key]) for key, each in patterns.items()}
    seasons = {key[1:]: own for key, own in naive.seasons.items() if key[1:] in patterns}
    return shop, keywords | case.bounds, expected, seasons


def assert_rows(rows, expected, seed, key=lambda row: (row.get("segment"), tuple(row["items"]))):
    names = next(iter(expected.values()), ())
    assert {key(row): {name: row[name] for name in names} for row in rows} == expected, seed
    assert len(rows) == len(expected), seed


def assert_seasons(repo, run, times, expected):
    """`expected` has the tids of each season by (snapshot, segment, items)."""
    rows = repo.sql(
        "select s.*, items from pattern_seasons s left join patterns p on (s.run, s.snapshot, s.pattern) = "
        "(p.run, p.snapshot, p.pattern) and s.segment is not distinct from p.segment where s.run = ?",
        [run],
    )
    kind = "step" if times and isinstance(times[0], int) else "time"
    names = ("season", "first_tid", "last_tid", "support", f"first_{kind}", f"last_{kind}")
    found = Counter((row["snapshot"], row["segment"], tuple(row["items"]), *map(row.get, names)) for row in rows)
    assert found == Counter(
        (*key, number, tids[0], tids[-1], len(tids), *(times and times[tids[end] - 1] for end in (0, -1)))
        for key, seasons in expected.items()
        for number, tids in enumerate(seasons, 1)
    )
    return len(rows)


def test_measures_in_memory(miner):
    passed = Counter()
    for seed in range(1, 400):
        shop, keywords, expected, _ = batch(seed)
        assert_rows(qpfdb.mine(shop.data(), miner=miner, **shop.inputs, **keywords).to_pylist(), expected, seed)
        passed.update(keywords.keys() if expected else ())
    assert min(passed[name] for choices in CHOICES.values() for options in choices for name in options) >= 3


def test_the_smallest_batches(miner, monkeypatch):
    for name in ("miners.bounded._BATCH_ENTRIES", "counting.splits._MEMO_NODES", "measures.splitting.SHORT_LENGTH"):
        monkeypatch.setattr(f"qpfdb.{name}", 1)
    monkeypatch.setattr("qpfdb.counting.counter._BATCH_POSITIONS", 9)
    monkeypatch.setattr("qpfdb.miners.gating._PIECE_ENTRIES", 20)
    for seed in range(1, 80):
        shop, keywords, expected, _ = batch(seed)
        assert_rows(qpfdb.mine(shop.data(), miner=miner, **shop.inputs, **keywords).to_pylist(), expected, seed)


def test_the_views_of_batch_runs(repo):
    listed, every = 0, {*CHOICES, "next_due", "next_due_step"}
    for seed in range(1, 60):
        shop, keywords, expected, seasons = batch(seed)
        run = repo.load(shop.data(), f"d{seed}", **shop.inputs).mine(**keywords)
        padded = {key: dict.fromkeys(every) | columns for key, columns in expected.items()}
        assert_rows(repo.sql("from latest_patterns where run = ?", [run.name]), padded, seed)
        listed += assert_seasons(repo, run.name, shop.case.times, {(1, *key): own for key, own in seasons.items()})
    assert listed > 50
    assert repo.check() == []


@pytest.mark.parametrize("incremental", [False, True])
def test_streams(repo, request, incremental):
    updates = request.getfixturevalue("always_incremental") if incremental else None
    listed = 0
    for seed in range(100 * incremental, 100 * incremental + 16):
        case, windows, _ = random_stream(seed, random_case)
        shop, keywords, naive = measured(case, seed, most=2, including=["seasons"] * (seed % 2))
        expected, seasons, name = {}, {}, f"r{seed}"
        try:
            for segment, criteria in shop.oracle_criteria().items():
                for number, each in enumerate(
                    oracle.stream(shop.baskets, case.times, passes=naive, **windows, **criteria), 1
                ):
                    for items, measures in each.patterns.items():
                        key = (each.first_tid, each.last_tid), segment, items
                        expected[number, segment, items] = comparable(naive.columns[key]) | {"support": measures[0]}
                        seasons[number, segment, items] = naive.seasons.get(key, [])
        except ValueError as error:
            assert "the period rounds down to 0" in str(error)
            continue
        half = len(case.baskets) // 2
        repo.load([], name).stream(run=name, **windows, **keywords).push(shop.data(0, half), **shop.inputs)
        repo.stream(name).push(shop.data(half), **shop.inputs)
        rows = repo.sql("from patterns where run = ?", [name])
        assert_rows(rows, expected, seed, lambda row: (row["snapshot"], row["segment"], tuple(row["items"])))
        listed += assert_seasons(repo, name, case.times, seasons)
    assert listed > 10
    assert updates is None or updates
    assert repo.check() == []


@pytest.mark.parametrize("options", [{"min_lift": 1.3}, {"significant": True}, {"measure": ["lift", "p_value"]}])
@pytest.mark.parametrize("narrowing", [{}, {"min_length": 8}])
@pytest.mark.parametrize("few_subsets", [0, 2**21])
def test_long_patterns(miner, monkeypatch, options, narrowing, few_subsets):
    monkeypatch.setattr("qpfdb.measures.splitting._FEW_SUBSETS", few_subsets)
    baskets, expected = long_patterns(json.dumps(options))
    rows = qpfdb.mine(baskets, miner=miner, min_support=1, **options, **narrowing).to_pylist()
    assert_rows(rows, {key: own for key, own in expected.items() if len(key[1]) >= narrowing.get("min_length", 1)}, 0)
    assert max(len(row["items"]) for row in rows) >= 8


@cache
def long_patterns(options):
    """Two groups of items that each go together, but not with each other."""
    random, baskets = Random(0), []
    for _ in range(70):
        groups = [group for group in ("abcdefgh", "x") if random.random() < 0.5]
        baskets.append([item for group in groups for item in group if random.random() < 0.97])
    naive = NaiveMeasures(None, **json.loads(options))
    patterns = Case(baskets, None, {"passes": naive}).expected()
    return baskets, {key[1:]: comparable(own) for key, own in naive.columns.items() if key[2] in patterns}


@pytest.mark.parametrize(
    ("measure", "options"),
    [
        ("lability", {"max_lability": 3}),
        ("seasons", {"season_length": 2, "min_seasons": 2}),
        ("typical_gap", {}),
        ("all_confidence", {"min_all_confidence": 0.4}),
        ("rare_share", {"min_rare_share": 0.6}),
        ("lift", {"min_lift": 1.05}),
        ("p_value", {"significant": True, "alpha": 0.9}),
        ("value", {"min_value": 60}),
    ],
)
def test_each_measure_keeps_its_promises(measure, options):
    check_measure(measure, cases=45, **options)


@pytest.mark.parametrize("number", range(10))
def test_the_reference_counts(cli, shared, miner, number):
    rows = csv.DictReader((shared / "expected/measures.csv").read_text().splitlines())
    rows = [row for row in rows if row["file"] != "online-retail" and "rules" not in row["options"]]
    assert len(rows) == 10
    row = rows[number]
    reading = "--no-header --transaction 3 --item 4 --time 1 --time 2" if row["file"] == "bakery.csv" else ""
    options = shlex.split(f"--miner {miner} {reading} {row['options']}")
    cli("mine", "s.duckdb", shared / "data" / row["file"], *options)
    printed = cli("sql", "s.duckdb", "select count(*), sum(support) from patterns", "--format", "csv").out
    assert printed.splitlines()[1].replace('"', "") == f"{row['rows']},{row['sum_of_supports']}"
