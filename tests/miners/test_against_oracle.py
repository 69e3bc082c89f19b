from dataclasses import replace
from itertools import product

import pyarrow as pa
import pytest

import qpfdb
from qpfdb.testing import Case, check_case, long_case, random_case

TIME_KINDS = ["none", "integer", "timestamp"]


@pytest.mark.parametrize("time_kind", TIME_KINDS)
def test_short_inputs(miner, time_kind):
    for seed in range(150):
        check_case(random_case(seed, time_kind=time_kind), miner, threads=1)


@pytest.mark.parametrize("time_kind", TIME_KINDS)
def test_long_inputs(miner, time_kind):
    for seed in range(30):
        check_case(long_case(seed, time_kind=time_kind), miner, threads=1)


def test_two_threads(miner, threaded):
    for seed in range(200, 220):
        check_case(random_case(seed), miner, threads=2)
        check_case(long_case(seed), miner, threads=2)


@pytest.mark.parametrize("period", [{}, {"max_period": "3tx", "min_ratio": 0.7}])
def test_every_combination_of_narrowing(miner, period):
    rows = "abcde/abcd/a/abce/bcde/abde//abcde/acd/abcf/abcdf/c/abdef/bcf/abcdef/ade"
    baskets = [list(row) for row in rows.split("/")]
    options = {"min_length": 2, "max_length": 3, "require": ["b"], "exclude": ["e"], "top": 4}
    options |= {"closed": True, "maximal": True, "screen_nulls": True}
    for chosen in product((False, True), repeat=len(options)):
        narrowing = {name: options[name] for name, used in zip(options, chosen, strict=True) if used}
        check_case(Case(baskets, None, {"min_support": 3} | period | narrowing), miner)


@pytest.mark.parametrize("time_kind", ["none", "integer"])
def test_measures_of_every_frequent_pattern_across_long_holes(miner, time_kind):
    for seed, period in enumerate([1, 2, 3, 5, 9, 17, 33, 65, 130, 300] * 2):
        case = long_case(seed, time_kind=time_kind, bounded=False)
        check_case(replace(case, criteria={"min_support": 2, "max_period": period, "min_ratio": 0}), miner)


def test_first_and_last_occurrences(miner, repo, stored):
    for seed in range(15):
        case = replace(
            long_case(seed, bounded=False), criteria={"min_support": 2, "max_period": "9tx", "min_ratio": 0.4}
        )
        run = repo.load(case.data(), f"d{seed}", **case.inputs).mine(miner=miner, **case.criteria)
        assert stored(repo, run.name).get(1, {}) == case.expected()


def test_a_burst_on_one_tick_can_still_be_periodic(miner):
    # Dividing mai by support + 1 would prune these: they have 4 periods, not 31.
    case = Case([["a", "b"]] * 30 + [["a"]], [1] * 10 + [2] * 10 + [3] * 11, {"min_support": 30, "max_period": 1})
    assert len(case.expected()) == 3
    check_case(case, miner)


def test_row_order_is_the_same_for_any_thread_count(miner, threaded, monkeypatch):
    # Tasks that pause take turns, so their batches arrive interleaved.
    monkeypatch.setattr("qpfdb.miners.eclat_tasks._STEP_ROWS", 2)
    monkeypatch.setattr("qpfdb.miners.qpf_growth._STEP_ROWS", 2)

    def rows(case, threads):
        options = case.inputs | case.bounds | case.criteria
        return qpfdb.mine(case.data(), miner=miner, threads=threads, **options).to_pylist()

    cases = list(map(long_case, range(20)))
    cases += [Case(case.baskets, None, {"min_support": 2, "closed": True}) for case in cases[:5]]
    for case in cases:
        assert rows(case, 1) == rows(case, 2) == rows(case, 3)


def test_arrow_baskets_may_repeat_items(miner):
    baskets = pa.array([["a", "a", "b"], ["a", "a"]])
    found = qpfdb.mine(baskets, miner=miner, min_support=1, screen_nulls=True).to_pydict()
    assert sorted(zip(*found.values(), strict=True)) == [(["a"], 1), (["a", "b"], 1), (["b"], 1)]
