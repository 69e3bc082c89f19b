from itertools import product

import numpy as np
import pytest
from scipy.stats import fisher_exact

from qpfdb.counting import fisher


def tables():
    """Every small table, and large ones near and far from independence, some with sides of equal size."""
    yield from product(range(5), repeat=4)
    random = np.random.default_rng(0)
    for size in random.choice([30, 1000, 50_000, 300_000], 200).tolist():
        other, share = random.choice([size, size // 3]), random.choice([0.001, 0.05, 0.5, 0.99])
        count, other_count = random.binomial([size, other], [share, share * random.choice([1, 1, 0.97, 0.5])])
        yield count, size - count, other_count, other - other_count


@pytest.mark.parametrize("alternative", ["greater", "two-sided"])
def test_p_values_agree_with_scipy(alternative):
    a, b, c, d = cells = np.array(list(tables())).T
    if alternative == "greater":
        found = fisher.one_sided(a, a + b, a + c, a + b + c + d)
    else:
        found = fisher.two_sided(a, a + b, c, c + d)
    expected = [fisher_exact(table.reshape(2, 2), alternative=alternative).pvalue for table in cells.T]
    assert found.tolist() == pytest.approx(expected, rel=1e-6, abs=1e-290)


def test_a_p_value_above_the_cutoff_stays_above_it():
    a, b, c, d = np.array(list(tables())).T
    full, quick = (fisher.one_sided(a, a + b, a + c, a + b + c + d, exact_up_to) for exact_up_to in (1, 0.01))
    assert np.array_equal(np.minimum(full, 0.01), np.minimum(quick, 0.01))
    assert (quick < full).any()


def test_no_tables_and_plain_numbers():
    assert fisher.one_sided([], [], [], 9).tolist() == fisher.two_sided([], 4, [], 5).tolist() == []
    assert fisher.one_sided(2, 2, 2, 4).tolist() == pytest.approx([1 / 6])
