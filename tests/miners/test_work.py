"""The limit of work, estimates of a search's size, and what a refusal advises."""

import re
from random import Random

import pytest

import qpfdb
from qpfdb.cli import terminal
from qpfdb.core.progress import listening
from qpfdb.miners import eclat, work


def dense(items, size, share, seed=0):
    random = Random(seed)
    return [[item for item in range(items) if random.random() < share] or [0] for _ in range(size)]


@pytest.fixture
def small_steps(monkeypatch):
    """Count the limit in thousands of steps, and estimate a search almost at once."""
    monkeypatch.setattr("qpfdb.core.criteria.WORK_UNIT", 1000)
    monkeypatch.setattr("qpfdb.miners.eclat_tasks._STEP_WORK", 200_000)
    monkeypatch.setattr(work, "_FIRST_ESTIMATE", 2_000_000)


@pytest.mark.parametrize(
    "criteria", [{}, {"closed": True}, {"maximal": True}, {"max_period": 6, "min_ratio": 0.7}, {"min_length": 4}]
)
def test_estimates_are_near_the_truth(monkeypatch, criteria):
    def compared(batches, criteria, _, index):
        batches, found = list(batches), work.estimate(index(), criteria, 1, 50_000_000)
        patterns = sum(batch.within(criteria.min_length, criteria.max_length).count for batch in batches)
        ratios.extend([found.work / sum(batch.work for batch in batches), found.patterns / patterns])
        return batches

    ratios = []
    monkeypatch.setattr(eclat, "within_limits", compared)
    qpfdb.mine(dense(24, 300, 0.7), min_support=40, **criteria)
    assert len(ratios) == 2 and all(2 / 3 < ratio < 1.5 for ratio in ratios)


@pytest.mark.parametrize("criteria", [{"maximal": True}, {"max_period": 40, "min_ratio": 0.99, "min_length": 50}])
def test_an_endless_search_is_refused_with_a_support_that_fits(miner, monkeypatch, criteria):
    monkeypatch.setattr(work, "_FIRST_ESTIMATE", 0)
    baskets = dense(90, 500, 0.9)
    with pytest.raises(qpfdb.LimitError, match="more than") as refusal:
        qpfdb.mine(baskets, miner=miner, min_support=5, **criteria)
    support, nothing = re.search(r"It fits with min_support (\d+)(, but then)?", str(refusal.value)).groups()
    assert (len(qpfdb.mine(baskets, miner=miner, min_support=support, **criteria)) == 0) == bool(nothing)


@pytest.mark.parametrize("criteria", [{}, {"top": 10**6}, {"min_support": 1, "min_all_confidence": 0.2}])
def test_the_limit_of_work_can_be_raised(miner, small_steps, criteria):
    criteria, baskets = {"min_support": 40, "miner": miner} | criteria, dense(16, 300, 0.7)
    with pytest.raises(qpfdb.LimitError, match=r"steps \(max_work\).*or raise max_work.*It fits with"):
        qpfdb.mine(baskets, max_work=100, **criteria)
    assert len(qpfdb.mine(baskets, max_work=10**9, **criteria)) > 1000


def test_estimates_refuse_nothing_that_fits_and_show_progress(small_steps):
    baskets, shares = dense(24, 300, 0.7), []
    count = len(qpfdb.mine(baskets, min_support=25, max_work=10**9))
    with listening(lambda text, share: shares.append(share) if text == "Mining" else None):
        assert len(qpfdb.mine(baskets, min_support=25, max_work=10**9, max_patterns=count, threads=1)) == count
    assert len(shares) > 50 and 0.3 < shares[len(shares) // 2] < 0.7 and shares[-1] > 0.8


def test_searching_again_to_write_a_large_result_is_one_step_of_progress(small_steps, monkeypatch):
    monkeypatch.setattr("qpfdb.miners.engine._HELD_BYTES", 0)
    steps = []
    with listening(lambda text, _: steps.append(text.split()[0])):
        qpfdb.mine(dense(20, 300, 0.7), min_support=40, max_work=10**9, threads=1)
    assert steps.count("Writing") > 1 and "Mining" not in steps[steps.index("Writing") :]


def test_the_advised_support_is_nearly_the_lowest_that_fits(repo):
    sales = repo.load(dense(14, 400, 0.6))
    with pytest.raises(qpfdb.LimitError) as refusal:
        sales.mine(min_support=2, max_patterns=500)
    support = int(re.search(r"It fits with min_support (\d+)\.", str(refusal.value))[1])
    assert 100 < len(sales.mine(min_support=support, max_patterns=500).patterns()) <= 500
    with pytest.raises(qpfdb.LimitError):
        sales.mine(min_support=int(support * 0.9), max_patterns=500)


@pytest.mark.parametrize(
    ("seconds", "share", "text"),
    [(1, 0.1, ""), (9, None, ""), (9, 0, ""), (10, 0.25, ", about 30 s left"), (60, 0.1, ", about 9 min left")],
)
def test_the_time_left(seconds, share, text):
    assert terminal._time_left(seconds, share) == text
