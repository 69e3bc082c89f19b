"""What a measure is."""

from __future__ import annotations

import math
from collections.abc import Mapping
from datetime import date
from decimal import Decimal
from fractions import Fraction
from typing import Any, ClassVar, NamedTuple

import numpy as np

from qpfdb.core.columns import MISSING, Column
from qpfdb.core.criteria import ResolvedCriteria
from qpfdb.core.errors import InputError
from qpfdb.core.options import Option, option_text
from qpfdb.core.ragged import Longs, Mask
from qpfdb.core.ratios import Ratios
from qpfdb.core.transactions import AMOUNT_SCALE
from qpfdb.measures.occurrences import Occurrences

# An array or `Ratios` for each column, and anything else that `passes` or a bound wants to reuse.
Values = Mapping[str, Any]


class Weights(NamedTuple):
    """A weight from 0 for each entry of `Occurrences.positions.values`, and the total that a pattern needs."""

    each: Longs
    least: int
    # False promises that a transaction weighs the same for every pattern, which prunes far more.
    is_additive: bool = True


class Measure:
    """A class registered in the `qpfdb.measures` entry point group. Its docstring's first line describes it.

    A subclass declares `columns` and defines `compute`. Each of its options becomes an attribute, and one named
    `min_X` or `max_X` is a threshold on the column X. Defining `bound` lets that threshold prune the search.
    """

    columns: ClassVar[tuple[Column, ...]] = ()
    options: ClassVar[tuple[Option, ...]] = ()
    # "period" if it reads ticks, and "prices" if it reads the values of lines.
    needs: ClassVar[tuple[str, ...]] = ()
    # False promises that patterns with the same transactions get the same values, so they are measured only once.
    depends_on_items: ClassVar[bool] = True
    # False promises that it never reads `positions` or anything by position, so it can be given larger batches.
    reads_positions: ClassVar[bool] = True
    # True puts it in every run that has a period.
    always: ClassVar[bool] = False

    def __init__(self, **given: Any) -> None:
        self.given = given
        for option in self.options:
            setattr(self, option.name, option.parsed(given.get(option.name)))
        for column in self.columns:
            least, most = self._limits(column)
            if least is not None and most is not None and least > most:
                options = (
                    option_text(name, given.get(name, "")) for name in (f"min_{column.name}", f"max_{column.name}")
                )
                raise InputError(f"{' is above '.join(options)}, so nothing could pass. Change one of them.")

    def _limits(self, column: Column) -> tuple[Any, Any]:
        return getattr(self, f"min_{column.name}", None), getattr(self, f"max_{column.name}", None)

    @property
    def has_threshold(self) -> bool:
        """Whether a pattern can fail: a column has a limit, or an option was given and `passes` is its own."""
        limited = any(limit is not None for column in self.columns for limit in self._limits(column))
        return limited or (bool(self.given) and type(self).passes is not Measure.passes)

    def compute(self, found: Occurrences) -> Values:
        """Each column's values for a batch of patterns. NaN, `MISSING` or a `Ratios` bottom of 0 mean no value."""
        raise NotImplementedError

    def passes(self, found: Occurrences, values: Values) -> Mask:
        """Which patterns meet the thresholds. One without a value fails."""
        passing = np.ones(len(found), np.bool_)
        for column in self.columns:
            for sign, threshold in zip((1, -1), self._limits(column), strict=True):
                if threshold is not None:
                    passing &= _reaches(values[column.name], column, _as_number(threshold), sign)
        return passing

    def bound(self, found: Occurrences, values: Values) -> Mask:
        """False where neither the pattern nor any superset of it can pass."""
        return np.ones(len(found), np.bool_)

    def branch_bound(self, found: Occurrences, values: Values) -> Mask:
        """False where no superset can pass that adds only items ranked before all of the pattern's own."""
        return np.ones(len(found), np.bool_)

    def weights(self, found: Occurrences, values: Values) -> Weights | None:
        """Weights whose sum over a pattern's transactions must reach `least` for it to pass.

        In any transaction, a union of itemsets may weigh no more than they do together. The search sums weights as
        it counts, and skips the extensions that cannot reach `least`. It asks only a measure that has a bound.
        """
        return None

    def screen(self, found: Occurrences) -> Mask:
        """False where a pattern is sure to fail, judged cheaply and without `positions`. It is then not computed."""
        return np.ones(len(found), np.bool_)

    @property
    def prunes(self) -> bool:
        own = type(self)
        return self.has_threshold and (own.bound is not Measure.bound or own.branch_bound is not Measure.branch_bound)

    def defaults(self) -> dict[str, Any]:
        """Criteria that change their default beside this measure's options, such as `{"min_ratio": 0}`."""
        return {}

    def tighten(self, criteria: ResolvedCriteria, span: int) -> ResolvedCriteria:
        """The criteria, raised to what any passing pattern must meet in a window of `span` ticks."""
        return criteria


def _as_number(threshold: Any) -> Fraction:
    """A threshold in its column's terms. A time is microseconds since 1970."""
    return Fraction(int(np.datetime64(threshold, "us").astype(np.int64)) if isinstance(threshold, date) else threshold)


def _reaches(values: Any, column: Column, threshold: Fraction, sign: int) -> Mask:
    """Where the values are at least the threshold or, if `sign` is -1, at most."""
    if isinstance(values, Ratios):
        return values >= threshold if sign > 0 else values <= threshold
    values = np.asarray(values)
    if column.type is float:
        return sign * values >= sign * float(threshold)
    scaled = threshold * (AMOUNT_SCALE if column.type is Decimal else 1)
    return (values != MISSING) & (values >= math.ceil(scaled) if sign > 0 else values <= math.floor(scaled))
