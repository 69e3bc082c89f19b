"""Measures of every kind that the protocol allows, against the oracle."""

import inspect
from datetime import datetime
from decimal import Decimal
from fractions import Fraction
from random import Random

import numpy as np
import pyarrow as pa
import pytest

import qpfdb
from qpfdb.core.reserved import RESERVED_COLUMNS, RESERVED_OPTIONS
from qpfdb.ingest.options import INPUT_OPTIONS
from qpfdb.measures import (
    MISSING,
    Column,
    Measure,
    Option,
    Ratios,
    Weights,
    parse_count,
    parse_number,
    parse_share,
    registry,
)
from qpfdb.store import tables
from qpfdb.streams.settings import STREAM_OPTIONS
from qpfdb.testing import check_measure, long_case, random_case
from tests.shops import Shop, measures_by_pattern


@pytest.fixture(autouse=True)
def forget_classes():
    yield
    registry._given.clear()
    registry.registry.cache_clear()


def reduced(operation, values, rows):
    return operation.reduceat(values, rows.offsets[:-1])


class Reach(Measure):
    """Depends only on the transactions, and prunes supersets."""

    columns = (Column("reach", int),)
    options = (Option("min_reach", "", parse_count),)
    depends_on_items = False

    def compute(self, found):
        positions = found.positions
        if found.span:  # Positions are renumbered within a segment, so only ticks are comparable.
            return {
                "reach": found.ticks[positions.values[positions.offsets[1:] - 1]]
                - found.ticks[positions.values[positions.offsets[:-1]]]
            }
        return {"reach": found.support - 1}

    def bound(self, found, values):
        return self.passes(found, values)

    @staticmethod
    def naive(items, setting):
        tids = setting.holding(items)
        return setting.ticks[tids[-1]] - setting.ticks[tids[0]] if setting.max_period else len(tids) - 1


class Rarity(Measure):
    """Depends on the items, and prunes only within a branch."""

    columns = (Column("rarity"),)
    options = (Option("min_rarity", "", parse_share),)

    def compute(self, found):
        return {
            "rarity": Ratios(found.support, reduced(np.minimum, found.item_supports[found.items.values], found.items))
        }

    def branch_bound(self, found, values):
        return self.passes(found, values)

    @staticmethod
    def naive(items, setting):
        return Fraction(len(setting.holding(items)), min(len(setting.holding([item])) for item in items))


class Spend(Measure):
    """Reads prices, has no bound, and has no value for one item."""

    columns = (Column("spend", Decimal),)
    options = (Option("max_spend", "", parse_number),)
    needs = ("prices",)

    def compute(self, found):
        baskets, values = found.lines
        totals = [
            sum(
                values[at]
                for position in positions
                for at in range(*baskets.offsets[position : position + 2])
                if baskets.values[at] in items
            )
            for items, positions in zip(found.items, found.positions, strict=True)
        ]
        return {"spend": np.where(found.items.lengths > 1, np.array(totals) + found.transactions * 10_000, MISSING)}

    @staticmethod
    def naive(items, setting):
        total = sum(setting.baskets[tid][item] for tid in setting.holding(items) for item in items)
        return total + len(setting.baskets) if len(items) > 1 else None


THRESHOLDS = {
    Reach: ("min_reach", [2, 6, 12]),
    Rarity: ("min_rarity", ["0.5", "2/3", "0.9"]),
    Spend: ("max_spend", ["60", "200.5"]),
}


def measured_shop(seed):
    """A shop, keywords that choose some measures, and the patterns to expect with those measures' values."""
    random = Random(seed)
    shop = Shop.of((long_case if seed % 25 == 0 else random_case)(seed), seed, selecting=seed % 2)
    chosen = random.sample([Reach, Rarity] if seed % 25 == 0 else list(THRESHOLDS), random.randint(1, 2))
    limits = {kind: random.choice(THRESHOLDS[kind][1]) for kind in chosen if random.random() < 0.8}
    values = {}

    def passes(items, setting):
        own = {kind: kind.naive(items, setting) for kind in chosen}
        values[setting.criteria.get("segment"), items] = [
            float(own[kind]) if kind is Rarity else own[kind] for kind in chosen
        ]
        return all(
            own[kind] is not None and (own[kind] <= Fraction(limit) if kind is Spend else own[kind] >= Fraction(limit))
            for kind, limit in limits.items()
        )

    expected = {key: (measures.support, values[key]) for key, measures in shop.expected(passes=passes).items()}
    keywords = {"measure": chosen} | {THRESHOLDS[kind][0]: limit for kind, limit in limits.items()}
    return shop, keywords | shop.case.criteria | shop.case.bounds, expected


def found_in(rows, measures):
    rows = list(rows)
    assert len(measures_by_pattern(rows)) == len(rows)
    return {
        (row.get("segment"), tuple(row["items"])): (row["support"], [row[kind.columns[0].name] for kind in measures])
        for row in rows
    }


def test_measures_mix_with_each_other_narrowing_and_selections(miner):
    for seed in range(200):
        shop, keywords, expected = measured_shop(seed)
        found = qpfdb.mine(shop.data(), miner=miner, **shop.inputs, **keywords)
        assert found_in(found.to_pylist(), keywords["measure"]) == expected, seed


def test_the_smallest_batches(monkeypatch):
    monkeypatch.setattr("qpfdb.miners.pruning._PATTERN_WORK", 10**9)
    monkeypatch.setattr("qpfdb.miners.bounded._BATCH_ENTRIES", 1)
    monkeypatch.setattr("qpfdb.counting.counter._BATCH_POSITIONS", 9)
    for seed in range(201, 250):
        shop, keywords, expected = measured_shop(seed)
        assert found_in(qpfdb.mine(shop.data(), **shop.inputs, **keywords).to_pylist(), keywords["measure"]) == expected


def test_stored_values_keep_their_types(repo):
    for seed in range(301, 316):
        shop, keywords, expected = measured_shop(seed)
        run = repo.load(shop.data(), f"d{seed}", **shop.inputs).mine(**keywords)
        assert found_in(run.patterns(), keywords["measure"]) == expected, seed
        name = keywords["measure"][0].columns[0].name
        rows = repo.sql("select value from pattern_measures where run = ? and measure = ?", [run.name, name])
        firsts = [None if values[0] is None else float(values[0]) for _, values in expected.values()]
        assert sorted((row["value"] for row in rows), key=str) == sorted(firsts, key=str)


def test_a_bound_makes_a_hopeless_search_quick():
    baskets = [[f"i{item}" for item in range(60) if item != lacking] for lacking in range(60)]
    assert len(qpfdb.mine(baskets, min_support=1, measure=Reach, min_reach=57)) == 60 + 60 * 59 // 2


def test_a_column_of_times(repo):
    class Birthday(Measure):
        columns = (Column("birthday", datetime),)

        def compute(self, found):
            return {"birthday": np.where(found.support > 1, 86_400 * 10**6, MISSING)}

    expected = [datetime(1970, 1, 2), None]
    assert qpfdb.mine([["a"], ["a"], ["b"]], top=2, measure=Birthday)["birthday"].to_pylist() == expected
    assert [
        row["birthday"] for row in repo.load([["a"], ["a"], ["b"]]).mine(top=2, measure=Birthday).patterns()
    ] == expected


def test_a_measure_that_lacks_what_it_needs_says_what_to_add():
    with pytest.raises(qpfdb.InputError, match=r"max_spend 5 needs prices.*with price"):
        qpfdb.mine([["a"]], min_support=1, measure=Spend, max_spend=5)
    with pytest.raises(qpfdb.InputError, match=r"min_coverage 0.5 needs max_period"):
        qpfdb.mine([["a"]], min_support=1, min_coverage=0.5)
    with pytest.raises(qpfdb.InputError, match=r"no measure 'covrage'. Choose from .*coverage"):
        qpfdb.mine([["a"]], min_support=1, measure="covrage")


@pytest.mark.parametrize(
    ("compute", "message"),
    [
        (lambda self, found: 1 / 0, "ZeroDivisionError"),
        (lambda self, found: {"reach": np.zeros(7, int)}, "a value for each pattern"),
        (lambda self, found: {"reach": found.support / 2}, "array of int64"),
    ],
)
def test_a_faulty_measure_is_named_and_stores_nothing(repo, compute, message):
    faulty = type("Faulty", (Reach,), {"compute": compute})
    with pytest.raises(qpfdb.MinerError, match=f"Faulty failed.*{message}"):
        repo.load([["a"]]).mine(min_support=1, measure=faulty)
    assert repo.runs() == []


@pytest.mark.parametrize("name", ["support", "coverage", 'x"; drop table y', "Reach"])
def test_a_column_needs_a_plain_name_of_its_own(name):
    with pytest.raises(qpfdb.InputError, match="needs another name"):
        qpfdb.mine([["a"]], min_support=1, measure=type("Named", (Reach,), {"columns": (Column(name, int),)}))


def test_the_conformance_suite_passes_sound_measures():
    check_measure(Reach, min_reach=6, cases=30)
    check_measure(Rarity, min_rarity=0.6, cases=30)
    check_measure("coverage", min_coverage=0.6, cases=30)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"bound": Rarity.branch_bound}, "`bound` is unsound"),
        ({"branch_bound": lambda self, found, values: found.items.lengths < 2}, "`branch_bound` is unsound"),
        (
            {"weights": lambda self, found, values: Weights(np.ones_like(found.positions.values), 3)},
            "`weights` is unsound",
        ),
        (
            {"compute": lambda self, found: {"rarity": np.full(len(found), 1.0 - found.drops_failures)}},
            "when `drops_failures` is true",
        ),
        (
            {"weights": lambda self, found, values: Weights(found.items.lengths.repeat(found.support) ** 2, 1)},
            "weighs more than its parts",
        ),
        ({"screen": lambda self, found: found.items.lengths < 2}, "`screen` is unsound"),
        ({"tighten": lambda self, criteria, span: type(criteria)(min_count=3)}, "`tighten` is unsound"),
        ({"depends_on_items": False}, "`depends_on_items` must be True"),
        ({"compute": lambda self, found: {"rarity": np.arange(len(found)) / 9}}, "other values alone|unsound"),
    ],
)
def test_the_conformance_suite_catches_a_broken_promise(changes, message):
    with pytest.raises(AssertionError, match=message):
        check_measure(type("Broken", (Rarity,), changes), min_rarity=0.6)


def test_the_conformance_suite_refuses_a_threshold_that_tests_nothing():
    with pytest.raises(qpfdb.InputError, match="all pass or all fail"):
        check_measure(Rarity, min_rarity=0, cases=5)


def test_plugins_cannot_take_a_keyword_or_a_column_of_ours():
    calls = [qpfdb.mine, qpfdb.Dataset.mine, qpfdb.Dataset.stream, qpfdb.Repository.stream, qpfdb.Repository.explain]
    parameters = [each for call in calls for each in inspect.signature(call).parameters.values()]
    keywords = {each.name for each in parameters if each.kind != each.VAR_KEYWORD} - {"self"}
    assert keywords | {option.name for option in (*INPUT_OPTIONS, *STREAM_OPTIONS)} <= RESERVED_OPTIONS
    shown = qpfdb.connect().sql("from patterns").to_arrow().column_names
    columns = {*shown, *tables.new_patterns.columns.keys(), *tables.later_measures.columns.keys()}
    assert columns - registry.registry().by_column.keys() <= RESERVED_COLUMNS


@pytest.mark.parametrize("name", ["min_support", "min_coverage", "price"])
def test_a_miner_cannot_take_another_option(name):
    greedy = type("Greedy", (), {"options": (Option(name, "", str),), "mine": lambda self, source, criteria: ()})
    with pytest.raises(qpfdb.InputError, match=f"option '{name}' needs another name"):
        qpfdb.mine([["a"]], top=1, miner=greedy)


@pytest.mark.parametrize("shared", ["support", "item_supports", "item_ranks", "ticks"])
def test_a_measure_cannot_change_what_it_is_given(shared):
    vandal = type("Vandal", (Reach,), {"compute": lambda self, found: getattr(found, shared).fill(9)})
    with pytest.raises(qpfdb.MinerError, match="read-only"):
        qpfdb.mine([["a"]], min_support=1, max_period=1, measure=vandal)


def test_a_segment_keeps_the_lines_of_its_rare_items():
    class Basket(Measure):
        columns = (Column("basket", Decimal),)
        needs = ("prices",)

        def compute(self, found):
            totals = np.add.reduceat(found.lines.values, found.lines.baskets.offsets[:-1])
            return {"basket": reduced(np.add, totals[found.positions.values], found.positions)}

    lines = pa.table({"order": list("1122"), "item": list("abac"), "price": [1, 10, 1, 100], "shop": list("xxxx")})
    inputs = {"transaction": "order", "item": "item", "price": "price", "attribute": "shop"}
    assert qpfdb.mine(lines, min_support=2, by="shop", measure=Basket, **inputs)["basket"].to_pylist() == [112]


def test_thresholds_come_from_limits_and_not_from_other_options():
    class Day(Measure):
        columns = (Column("day", datetime),)
        options = (
            Option("min_day", "", datetime.fromisoformat, default=datetime(1970, 1, 3)),
            Option("stretch", "", parse_count, default=1),
        )

        def compute(self, found):
            return {"day": found.support * self.stretch * 86_400 * 10**6}

    baskets = [["a"], ["a"], ["b"]]
    assert qpfdb.mine(baskets, min_support=1, measure=Day)["items"].to_pylist() == [["a"]]
    assert len(qpfdb.mine(baskets, min_support=1, measure=Day, stretch=2)) == 2
    assert not type("Plain", (Day,), {"options": Day.options[1:]})(stretch=2).has_threshold
    with pytest.raises(qpfdb.InputError, match=r"min_coverage 0.6 is above max_coverage 0.5"):
        qpfdb.mine(baskets, min_support=1, max_period=1, min_coverage=0.6, max_coverage=0.5)


def test_a_run_whose_measure_has_changed_its_type_is_only_read(repo):
    run = repo.load([["a"]]).mine(min_support=1, measure=Reach)
    registry.register(type("Reach", (Reach,), {"columns": (Column("reach", float),)}))
    assert len(run.patterns()) == 1
    with pytest.raises(qpfdb.InputError, match="columns have changed"):
        run.explain("a")
