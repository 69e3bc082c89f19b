"""Partitioned runs against the oracle."""

import json
import os
from collections import Counter
from dataclasses import replace
from datetime import UTC, datetime, timedelta, timezone
from random import Random

import pyarrow as pa
import pytest

import qpfdb
from qpfdb.core.ragged import Ragged
from qpfdb.measures import Column, Measure, Option, parse_count
from qpfdb.measures.registry import registry
from qpfdb.testing import long_case, oracle, random_case
from tests.api.test_streams import assert_matches, random_stream
from tests.measures.test_built_in import assert_rows, assert_seasons, batch, long_patterns
from tests.shops import Shop, measures_by_pattern

# More seeds, for a change to the partitions: QPFDB_SEEDS=10 pytest tests/partitions
SEEDS = int(os.environ.get("QPFDB_SEEDS", 1))


def test_periods_narrowing_and_selections(squeeze):
    for seed in range(90 * SEEDS):
        case = (long_case if seed % 15 == 0 else random_case)(seed)
        shop = Shop.of(case, seed, selecting=seed % 3 == 0)
        squeeze(shop.case.baskets, seed)
        found = qpfdb.mine(shop.data(), threads=1 + seed % 2, **shop.inputs, **shop.case.criteria, **case.bounds)
        expected = {key: each._replace(first_tid=None, last_tid=None) for key, each in shop.expected().items()}
        assert measures_by_pattern(found.to_pylist()) == expected, seed
    assert min(squeeze.seen[kind] for kind in ("heads", "both", "several")) >= 10


def test_every_measure(squeeze):
    passed = Counter()
    for seed in range(1, 80 * SEEDS):
        shop, keywords, expected, _ = batch(seed)
        squeeze(shop.case.baskets, seed)
        assert_rows(qpfdb.mine(shop.data(), **shop.inputs, **keywords).to_pylist(), expected, seed)
        passed.update(keywords["measure"] if expected else ())
    assert len(passed) == 8 and min(squeeze.seen[kind] for kind in ("heads", "both", "several")) >= 10


@pytest.mark.parametrize("options", ['{"min_lift": 1.3}', '{"measure": ["lift", "p_value"]}'])
def test_the_splits_of_long_patterns(squeeze, monkeypatch, options):
    monkeypatch.setattr("qpfdb.measures.splitting._FEW_SUBSETS", 0)
    monkeypatch.setattr("qpfdb.partitions.splits._BLOCK_ENTRIES", 20_000)
    baskets, expected = long_patterns(options)
    squeeze(baskets)
    rows = qpfdb.mine(baskets, min_support=1, min_length=3, **json.loads(options)).to_pylist()
    assert_rows(rows, {key: own for key, own in expected.items() if len(key[1]) >= 3}, 0)
    assert squeeze.seen["plans"]


def test_stored_runs_with_their_tids_and_seasons(repo, squeeze):
    listed = 0
    for seed in [seed for seed in range(1, 36 * SEEDS) if "season_length" in batch(seed)[1]]:
        shop, keywords, expected, seasons = batch(seed)
        dataset = repo.load(shop.data(), f"d{seed}", **shop.inputs)
        squeeze(shop.case.baskets, seed)
        run = dataset.mine(**keywords)
        assert_rows(repo.sql("from latest_patterns where run = ?", [run.name]), expected, seed)
        listed += assert_seasons(repo, run.name, shop.case.times, {(1, *key): own for key, own in seasons.items()})
    assert listed > 20 and squeeze.seen["plans"] and repo.check() == []


def rows_of(repo, view, run):
    return sorted(map(str, repo.sql(f"select * exclude (run) from {view} where run = ?", [run.name])))


def test_snapshots_rules_and_explanations_are_those_of_a_whole_run(repo, squeeze, monkeypatch):
    rules = 0
    for seed in range(200, 200 + 8 * SEEDS):
        shop = Shop.of(random_case(seed), seed)
        dataset, answers = repo.load(shop.data(), f"d{seed}", **shop.inputs), []
        for is_squeezed in (False, True):
            monkeypatch.setattr("qpfdb.partitions.budget.room", lambda: 10**9)
            if is_squeezed:
                squeeze(shop.case.baskets, seed)
            run = dataset.mine(**shop.case.criteria, **shop.case.bounds)
            assert measures_by_pattern(repo.sql("from patterns where run = ?", [run.name])) == shop.expected(), seed
            rules += len(run.rules(0.5, max_rhs=2))
            explained = [run.explain(items, segment=segment) for segment, items in list(shop.expected())[-1:]]
            answers.append([rows_of(repo, "rules", run), [replace(each, context="") for each in explained]])
            snapshots = [run.snapshot(), *(run.segments() if "by" in run.criteria else ())]
            answers[-1].append([replace(each, run="") for each in snapshots])
        assert answers[0] == answers[1], seed
    assert rules > 20 and squeeze.seen["plans"]


def same_when_squeezed(squeeze, baskets, data=None, **options):
    def mined():
        return sorted(map(str, qpfdb.mine(baskets if data is None else data, **options).to_pylist()))

    whole = mined()
    squeeze(baskets, share=0.3)
    assert mined() == whole and len(whole) > 5 and squeeze.seen["plans"]


def sparse(count=400, items=40):
    random = Random(0)
    return [[f"i{item}" for item in range(items) if random.random() < 0.7 / (1 + item / 3)] for _ in range(count)]


@pytest.mark.parametrize(
    "options", [{}, {"top": 30, "measure": "typical_gap"}, {"min_support": 3, "closed": True, "require": "i2"}]
)
def test_sparse_data_the_top_k_and_the_automatic_support(squeeze, options):
    same_when_squeezed(squeeze, sparse(), **options)


@pytest.mark.parametrize("period", [{"max_period": "2h"}, {"max_period": "1d", "skip_idle": True}])
def test_clocks_that_change(squeeze, period):
    baskets, start = sparse(200, 8), datetime(2026, 10, 20, tzinfo=UTC)
    zones = [timezone(timedelta(hours=2 if row < 90 else -9)) for row in range(200)]
    times = [(start + timedelta(hours=row * row / 150)).astimezone(zone).isoformat() for row, zone in enumerate(zones)]
    options = {"time": "time", "start": "2026-10-20T09:00", "end": "2026-10-30", "measure": "typical_gap"}
    data = pa.table({"items": pa.array(baskets, pa.list_(pa.string())), "time": times})
    same_when_squeezed(squeeze, baskets, data, min_support=4, min_ratio=0.1, **period, **options)


class Missed(Measure):
    """Reads both its own occurrences and the support of a subset, which other partitions hold."""

    columns = (Column("missed", int),)
    options = (Option("min_missed", "a floor", parse_count),)

    def compute(self, found):
        rest = [sorted(items)[1:] or items for items in found.items]
        last = found.calendar.ticks[found.positions.values[found.positions.offsets[1:] - 1]]
        return {"missed": (found.support_of(Ragged.of(rest)) - found.support) * found.transactions + last}


@pytest.mark.parametrize("options", [{}, {"min_missed": 20_000}])
def test_a_plugin_that_needs_the_whole_window(squeeze, monkeypatch, request, options):
    monkeypatch.setattr("qpfdb.measures.registry._given", [])
    request.addfinalizer(registry.cache_clear)
    same_when_squeezed(squeeze, sparse(), min_support=25, measure=Missed, **options)


def test_a_correction_is_mined_in_partitions(repo, squeeze, stored):
    baskets = sparse(120, 8)
    dataset = repo.load(baskets)
    run = dataset.mine(min_support=9, max_period=12, min_ratio=0.5)
    squeeze(baskets, share=0.4)
    dataset.delete("length = 3")
    kept = [basket for basket in baskets if len(basket) != 3]
    assert stored(repo, run.name)[1] == oracle.mine(kept, None, min_support=9, max_period=12, min_ratio=0.5)
    assert squeeze.seen["plans"]


@pytest.mark.parametrize("model", ["sliding", "landmark", "damped", "adaptive"])
def test_a_stream_whose_windows_do_not_fit(repo, squeeze, stored, monkeypatch, model):
    monkeypatch.setattr("qpfdb.streams.recent._READ_AHEAD", 2)
    for seed in range(2 * SEEDS):
        case, windows, expected = random_stream(seed, random_case, (model,))
        dataset = repo.load(case.data(), f"d{seed}", **case.inputs)
        squeeze(case.baskets, seed, share=0.15)
        dataset.stream(run=f"r{seed}", **windows, **case.criteria)
        assert_matches(repo, stored, f"r{seed}", expected)
    assert squeeze.seen["plans"]


def test_timed_damped_segments_when_the_oldest_transactions_make_way(repo, squeeze, monkeypatch):
    monkeypatch.setattr("qpfdb.streams.recent._READ_AHEAD", 2)
    baskets = sparse(60, 4)
    times = [datetime(2026, 1, 1) + timedelta(hours=5 * row) for row in range(60)]
    table = {"items": pa.array(baskets, pa.list_(pa.string())), "time": times, "till": ["a", "b", "b"] * 20}
    dataset = repo.load(pa.table(table), time="time", attribute="till")
    for number, model in enumerate([{"window": "sliding"}, {"window": "damped", "decay": 0.5, "by": "till"}]):
        options = {"window_size": "8d", "pane_size": "2d", "min_support": "20%", "max_period": "2d", "min_ratio": 0.5}
        monkeypatch.setattr("qpfdb.partitions.budget.room", lambda: 10**9)
        whole = dataset.stream(run=f"whole{number}", **model, **options)
        squeeze(baskets, share=0.2)
        parts = dataset.stream(run=f"parts{number}", **model, **options)
        assert rows_of(repo, "patterns", whole) == rows_of(repo, "patterns", parts) != []
        assert not parts._runner.ledger.holds(parts.snapshot().window)


def test_roots_whose_order_in_the_window_is_not_their_order_beside_a_required_item(squeeze, monkeypatch):
    random = Random(0)
    # The later an item, the commoner it is with "r" and the rarer it is in all.
    baskets = [["r", *(f"i{item}" for item in range(30) if random.random() < (item + 1) / 150)] for _ in range(1500)]
    baskets += [[f"i{item}" for item in range(30) if row < 20 * (30 - item)] for row in range(600)]
    options = {"min_support": 3, "require": "r", "max_period": 50, "min_ratio": 0.1, "threads": 1}
    whole = sorted(map(str, qpfdb.mine(baskets, **options).to_pylist()))
    squeeze(baskets)
    monkeypatch.setattr("qpfdb.partitions.planning.packed", lambda costs, space: [(0, 1), (1, len(costs))])
    assert sorted(map(str, qpfdb.mine(baskets, **options).to_pylist())) == whole and squeeze.seen["several"]
