"""Fisher's exact test on many two-by-two tables at once.

Of `total` transactions, `left` have one property, `right` have another and `both` have the two. By chance alone,
`both` is hypergeometric. `scipy.stats` takes half a second to import, and over 100 microseconds for each tail at
100,000 transactions. So the probabilities come from `math.lgamma`, and a tail is summed only until it converges.
"""

from __future__ import annotations

import math
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from qpfdb.kernels.jit import Longs, OutReals, Reals, helper, kernel, unsigned

# Probabilities whose logarithms are this close count as equal, as in R's `fisher.test`.
_TIE = 1e-7
# A tail is complete once a term adds less than this share of it.
_NEGLIGIBLE = 1e-14
_MOST_TABULATED = 2**18


class Tables(NamedTuple):
    both: Longs
    left: Longs
    right: Longs
    total: Longs
    # The logarithms of the first factorials.
    logs: Reals


def exactly(both: ArrayLike, left: ArrayLike, right: ArrayLike, total: ArrayLike) -> Reals:
    """The chance of exactly `both` transactions in common, which must be possible."""
    return one_sided(both, left, right, total, exact_up_to=-1)


def one_sided(
    both: ArrayLike, left: ArrayLike, right: ArrayLike, total: ArrayLike, exact_up_to: ArrayLike = 1
) -> Reals:
    """The chance of at least `both` transactions in common. Arguments are whole numbers, or 1-D arrays of them.

    To save work, where the chance of exactly `both` is already above `exact_up_to`, that chance is given.
    """
    tables = _tables(both, left, right, total)
    chances = np.full(len(tables.both), exact_up_to, np.float64)
    _one_sided(tables, chances)
    return chances


def two_sided(count: ArrayLike, size: ArrayLike, other_count: ArrayLike, other_size: ArrayLike) -> Reals:
    """The p-value of `count` in `size` against `other_count` in `other_size`: the chance of any table as unlikely."""
    right, total = np.add(np.asarray(count, np.int64), other_count), np.add(np.asarray(size, np.int64), other_size)
    tables = _tables(count, size, right, total)
    chances = np.empty(len(tables.both))
    _two_sided(tables, chances)
    return chances


def _tables(*arguments: ArrayLike) -> Tables:
    shape = np.broadcast(*map(np.atleast_1d, arguments)).shape
    both, left, right, total = (
        np.ascontiguousarray(each, np.int64) if np.shape(each) == shape else np.full(shape, each, np.int64)
        for each in arguments
    )
    tabulated = min(1 << int(total.max(initial=0)).bit_length(), _MOST_TABULATED)
    return Tables(both, left, right, total, _log_factorials(tabulated))


@cache
def _log_factorials(count: int) -> Reals:
    # Compiled code rounds `lgamma` differently. With this table, kernels give the same p-values compiled or not.
    return np.fromiter(map(math.lgamma, range(1, count + 1)), np.float64, count)


@helper
def _log_factorial(count: int, logs: Reals) -> float:
    return logs[unsigned(count)] if count < len(logs) else math.lgamma(count + 1.0)


@helper
def _log_divisor(both: int, left: int, right: int, total: int, logs: Reals) -> float:
    """The logarithm of the product of the cells' factorials. It is summed so that mirrored tables round alike."""
    on_diagonal = _log_factorial(both, logs) + _log_factorial(total - left - right + both, logs)
    return on_diagonal + (_log_factorial(left - both, logs) + _log_factorial(right - both, logs))


@helper
def _exactly(both: int, left: int, right: int, total: int, logs: Reals) -> float:
    rows = _log_factorial(left, logs) + _log_factorial(total - left, logs)
    columns = _log_factorial(right, logs) + _log_factorial(total - right, logs)
    return math.exp(rows + columns - _log_factorial(total, logs) - _log_divisor(both, left, right, total, logs))


@helper
def _falling_tail(both: int, left: int, right: int, total: int, logs: Reals) -> float:
    """The chance of at least `both`, which is above the mean."""
    if both > min(left, right):
        return 0.0
    first = _exactly(both, left, right, total, logs)
    # The latest term and the sum so far are multiples of the first term.
    term, tail = 1.0, 1.0
    while first > 0 and term > _NEGLIGIBLE * tail:
        term *= (left - both) * (right - both) / ((both + 1) * (total - left - right + both + 1))
        both, tail = both + 1, tail + term
    return tail * first


@helper
def _at_least(both: int, left: int, right: int, total: int, logs: Reals) -> float:
    if both * total > left * right:
        return min(_falling_tail(both, left, right, total, logs), 1.0)
    # Terms must fall, so below the mean the other tail is summed.
    return max(1 - _falling_tail(right - both + 1, total - left, right, total, logs), 0.0)


@kernel
def _one_sided(tables: Tables, chances: OutReals) -> None:
    """`chances` starts with each table's `exact_up_to`."""
    logs = tables.logs
    for row in range(len(chances)):
        both, left, right, total = tables.both[row], tables.left[row], tables.right[row], tables.total[row]
        least = min(_exactly(both, left, right, total, logs), 1.0) if chances[row] < 1 else 0.0
        chances[row] = least if least > chances[row] else _at_least(both, left, right, total, logs)


@kernel
def _two_sided(tables: Tables, chances: OutReals) -> None:
    logs = tables.logs
    for row in range(len(chances)):
        both, left, right, total = tables.both[row], tables.left[row], tables.right[row], tables.total[row]
        # Look from the side with the higher share, so that its own tail is the upper one.
        if both * total < left * right:
            both, left = right - both, total - left
        own = _log_divisor(both, left, right, total, logs) - _TIE
        # Bisect for the highest count below it that is no likelier. `low` is such a count, or is below all that can be.
        low, high = max(left + right - total, 0) - 1, min((left + 1) * (right + 1) // (total + 2) + 1, both)
        while high - low > 1:
            middle = (low + high) // 2
            low, high = (middle, high) if _log_divisor(middle, left, right, total, logs) >= own else (low, middle)
        tails = _at_least(both, left, right, total, logs) + _at_least(right - low, total - left, right, total, logs)
        chances[row] = min(tails, 1.0) if low + 1 < both else 1.0
