"""Searches that pause, outgrow their workspace or find too much."""

from collections import Counter
from inspect import signature

import pytest

import qpfdb
from qpfdb.kernels import eclat, qpf_tree
from qpfdb.miners import engine
from qpfdb.testing import Case, check_case, long_case, random_case

SEARCHES = {"eclat": (eclat, "search"), "qpf-growth": (qpf_tree, "grow")}
STACK_ARGUMENT = list(signature(eclat.search).parameters).index("stack")


@pytest.fixture
def statuses(miner, monkeypatch):
    """How often the miner's kernel has paused or asked for room."""
    module, name = SEARCHES[miner]
    search, seen = getattr(module, name), Counter()

    def counted(*arguments):
        status = search(*arguments)
        seen[{module.DONE: "done", module.PAUSED: "paused", module.NEEDS_ROOM: "cramped"}[status]] += 1
        return status

    monkeypatch.setattr(module, name, counted)
    return seen


def check_cases(miner, threads=1):
    for seed in range(300, 340):
        check_case(random_case(seed), miner, threads=threads)
    for seed in range(300, 312):
        check_case(long_case(seed), miner, threads=threads)


@pytest.mark.parametrize("threads", [1, 2])
def test_pausing_after_every_row(miner, statuses, threaded, monkeypatch, threads):
    monkeypatch.setattr("qpfdb.miners.eclat_tasks._STEP_ROWS", 1)
    monkeypatch.setattr("qpfdb.miners.qpf_growth._STEP_ROWS", 1)
    check_cases(miner, threads)
    assert statuses["paused"] > 100


@pytest.mark.parametrize("miner", ["qpf-growth"])
def test_trees_with_the_least_budget_and_room(miner, statuses, monkeypatch):
    monkeypatch.setattr("qpfdb.miners.qpf_growth._STEP_WORK", 1)
    monkeypatch.setattr("qpfdb.miners.qpf_growth._FIRST_ROOM", 0)
    check_cases(miner)
    assert statuses["paused"] > 100
    assert statuses["cramped"] > 20


@pytest.mark.parametrize("period", [{}, {"max_period": 30, "min_ratio": 0.5}])
def test_a_dense_explosion_is_refused(miner, period):
    # Each basket lacks one item, so no two patterns share their transactions.
    items = [f"{number:02}" for number in range(60)]
    baskets = [[item for item in items if item != lacking] for lacking in items]
    with pytest.raises(qpfdb.LimitError):
        qpfdb.mine(baskets, miner=miner, min_support=1, max_patterns=1000, **period)


@pytest.mark.parametrize("miner", ["eclat"])
def test_bitsets_resume_in_a_larger_workspace(miner, statuses, monkeypatch):
    search, limit = eclat.search, 3

    def cramped(*arguments):
        nonlocal limit
        arguments = list(arguments)
        stack = arguments[STACK_ARGUMENT]
        arguments[STACK_ARGUMENT] = stack._replace(nodes=stack.nodes[:limit])
        status = search(*arguments)
        limit = 3 if status == eclat.DONE else 2 * limit
        return status

    monkeypatch.setattr(eclat, "search", cramped)
    check_cases(miner)
    assert statuses["cramped"] > 20


def test_huge_families_are_split(miner, monkeypatch):
    monkeypatch.setattr(engine, "_PIECE_ENTRIES", 7)
    baskets = [list("abcdefghi"), list("abcdefg"), list("hi")]
    for lengths in ({}, {"min_length": 3, "max_length": 5}):
        check_case(Case(baskets, None, {"min_support": 1} | lengths), miner)
    assert max(map(len, qpfdb.mine(baskets, miner=miner, min_support=1).to_batches())) < 15


def test_a_result_too_large_to_hold_is_found_twice(miner, statuses, monkeypatch):
    case = Case([list("abc"), list("ab"), list("bc")], None, {"min_support": 1})
    check_case(case, miner)
    monkeypatch.setattr(engine, "_HELD_BYTES", 0)
    check_case(case, miner)
    assert statuses["done"] == 3
    check_cases(miner)


def test_closed_and_maximal_sets_reduced_on_the_way(miner, monkeypatch):
    monkeypatch.setattr("qpfdb.miners.narrowing._REDUCE_EVERY", 1)
    monkeypatch.setattr("qpfdb.miners.eclat_tasks._STEP_ROWS", 3)
    monkeypatch.setattr("qpfdb.miners.qpf_growth._STEP_ROWS", 3)
    for seed in range(20):
        reduction = {"closed" if seed % 2 else "maximal": True}
        criteria = {"min_support": 2, "max_period": 3, "min_ratio": 0.5} | reduction
        check_case(Case(random_case(seed).baskets, None, criteria), miner)


def test_max_patterns_is_inclusive(miner):
    baskets = [list("abcd"), list("ab"), list("e")]
    assert len(qpfdb.mine(baskets, miner=miner, min_support=1, max_patterns=16)) == 16
    with pytest.raises(qpfdb.LimitError, match="more than 15 patterns"):
        qpfdb.mine(baskets, miner=miner, min_support=1, max_patterns=15)


def test_one_long_basket_is_refused_unless_narrowed(miner):
    baskets = [[f"item{number}" for number in range(60)]]
    with pytest.raises(qpfdb.LimitError, match="max_length"):
        qpfdb.mine(baskets, miner=miner, min_support=1)
    assert len(qpfdb.mine(baskets, miner=miner, min_support=1, max_length=2)) == 60 + 60 * 59 // 2
    assert len(qpfdb.mine(baskets, miner=miner, min_support=1, closed=True)) == 1
    assert len(qpfdb.mine(baskets, miner=miner, top=70)) == 70
