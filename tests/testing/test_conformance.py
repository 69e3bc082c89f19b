from dataclasses import replace

import pytest

from qpfdb.miners.eclat import Eclat
from qpfdb.testing import check_miner, long_case, random_case


class MissesLongPatterns:
    def mine(self, source, criteria):
        return Eclat().mine(
            source, replace(criteria, max_length=min(criteria.max_length, 3), closed=False, maximal=False)
        )


class MissesTheBoundary:
    def mine(self, source, criteria):
        return Eclat().mine(source, replace(criteria, min_count=criteria.min_count + 1))


class Raises:
    def mine(self, source, criteria):
        raise RuntimeError("out of ideas")


@pytest.mark.parametrize(
    ("miner", "message"),
    [(MissesLongPatterns, "found nothing"), (MissesTheBoundary(), "found nothing"), (Raises, "out of ideas")],
)
def test_a_wrong_miner_fails_with_the_input(miner, message):
    with pytest.raises(AssertionError, match=rf"(?s){message}.*Input: Case\(baskets=\["):
        check_miner(miner)


def test_a_right_miner_passes_by_name():
    check_miner("qpf-growth", cases=20, seed=1000)


def test_cases_repeat_reach_every_option_and_mostly_have_patterns():
    cases = [random_case(seed) for seed in range(150)]
    assert (random_case(7), long_case(7)) == (cases[7], long_case(7))
    used = {name for case in cases for name in case.criteria | case.bounds}
    thresholds = {"min_support", "max_period", "min_ratio", "screen_nulls", "skip_idle", "start", "end"}
    thresholds |= {"min_count", "min_coverage", "max_coverage"}
    assert used == thresholds | {"min_length", "max_length", "require", "exclude", "closed", "maximal", "top"}
    assert sum(bool(case.expected()) for case in cases) > len(cases) / 2
