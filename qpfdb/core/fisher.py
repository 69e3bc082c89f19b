"""Fisher's exact test on many two-by-two tables at once.

Of `total` transactions, `left` have one property, `right` have another and `both` have the two. By chance alone,
`both` is hypergeometric. `scipy.stats` takes half a second to import, and over 100 microseconds for each tail at
100,000 transactions. So the probabilities come from `scipy.special`, and a tail is summed only until it converges.
"""

from __future__ import annotations

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Reals = NDArray[np.float64]

# Probabilities whose logarithms are this close count as equal, as in R's `fisher.test`.
_TIE = 1e-7
# A tail is complete once a term adds less than this share of it.
_NEGLIGIBLE = 1e-14
_TABULATED = 2**18


def exactly(both: ArrayLike, left: ArrayLike, right: ArrayLike, total: ArrayLike) -> Reals:
    """The chance of exactly `both` transactions in common, which must be possible."""
    both, left, right, total = _as_arrays(both, left, right, total)
    margins = (
        _log_factorial(left) + _log_factorial(total - left) + _log_factorial(right) + _log_factorial(total - right)
    )
    return np.exp(margins - _log_factorial(total) - _log_divisor(both, left, right, total))


def one_sided(both: ArrayLike, left: ArrayLike, right: ArrayLike, total: ArrayLike, exact_up_to: Any = 1) -> Reals:
    """The chance of at least `both` transactions in common. Arguments are whole numbers, or 1-D arrays of them.

    To save work, a chance above `exact_up_to` may be understated, though it stays above that.
    """
    both, left, right, total = _as_arrays(both, left, right, total)
    chances = exactly(both, left, right, total)
    rows = np.flatnonzero(chances <= exact_up_to)
    chances[rows] = _at_least(both[rows], left[rows], right[rows], total[rows])
    return np.minimum(chances, 1)


def two_sided(count: ArrayLike, size: ArrayLike, other_count: ArrayLike, other_size: ArrayLike) -> Reals:
    """The p-value of `count` in `size` against `other_count` in `other_size`: the chance of any table as unlikely."""
    count, size, other_count, other_size = _as_arrays(count, size, other_count, other_size)
    right, total = count + other_count, size + other_size
    # Look from the side with the higher share, so that its own tail is the upper one.
    higher = count * other_size >= other_count * size
    both, left = np.where(higher, count, other_count), np.where(higher, size, other_size)
    own = _log_divisor(both, left, right, total) - _TIE
    # Bisect for the highest count below it that is no likelier. `low` is such a count, or is below all that can be.
    low = np.maximum(left + right - total, 0) - 1
    high = np.minimum((left + 1) * (right + 1) // (total + 2) + 1, both)
    while len(rows := np.flatnonzero(high - low > 1)):
        middle = (low[rows] + high[rows]) // 2
        unlikely = _log_divisor(middle, left[rows], right[rows], total[rows]) >= own[rows]
        low[rows[unlikely]], high[rows[~unlikely]] = middle[unlikely], middle[~unlikely]
    tails = _at_least(both, left, right, total) + _at_least(right - low, total - left, right, total)
    return np.where(low + 1 < both, np.minimum(tails, 1), 1)


def _as_arrays(*arguments: ArrayLike) -> tuple[NDArray[np.int64], ...]:
    return tuple(np.broadcast_arrays(*(np.atleast_1d(np.asarray(each, np.int64)) for each in arguments)))


@cache
def _log_factorials() -> Reals:
    from scipy.special import gammaln

    return gammaln(np.arange(_TABULATED) + 1.0)


def _log_factorial(counts: Any) -> Reals:
    from scipy.special import gammaln

    return _log_factorials().take(counts) if counts.max(initial=0) < _TABULATED else gammaln(counts + 1.0)


def _log_divisor(both: Any, left: Any, right: Any, total: Any) -> Reals:
    """The logarithm of the product of the cells' factorials. It is summed so that mirrored tables round alike."""
    on_diagonal = _log_factorial(both) + _log_factorial(total - left - right + both)
    return on_diagonal + (_log_factorial(left - both) + _log_factorial(right - both))


def _at_least(both: Any, left: Any, right: Any, total: Any) -> Reals:
    # Terms must fall, so below the mean the other tail is summed.
    upper = both * total > left * right
    tail = _falling_tail(np.where(upper, both, right - both + 1), np.where(upper, left, total - left), right, total)
    return np.clip(np.where(upper, tail, 1 - tail), 0, 1)


def _falling_tail(both: Any, left: Any, right: Any, total: Any) -> Reals:
    """The chance of at least `both`, which is above the mean."""
    tails, rows = np.zeros(len(both)), np.flatnonzero(both <= np.minimum(left, right))
    both, left, right, total = (each[rows] for each in (both, left, right, total))
    first_terms = np.zeros(len(tails))
    first_terms[rows], term = exactly(both, left, right, total), np.ones(len(rows))
    # The four cells of each table, its latest term and the sum so far. Those two are multiples of its first term.
    state = np.stack([both, total - left - right + both, left - both, right - both, term, term])
    steps = 4
    while len(rows):
        both, neither, only_left, only_right, term, tail = state
        for _ in range(steps):
            state[:2] += 1
            term *= only_left * only_right / (both * neither)
            state[2:4] -= 1
            tail += term
        tails[rows], unfinished = tail, term > _NEGLIGIBLE * tail
        rows, state, steps = rows[unfinished], state[:, unfinished], min(2 * steps, 64)
    return tails * first_terms
