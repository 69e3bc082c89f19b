"""Applying measures to patterns, and checking what they return."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from qpfdb.core.errors import MinerError, QpfdbError
from qpfdb.core.patterns import PatternTable
from qpfdb.core.ragged import Mask, Ragged
from qpfdb.core.ratios import Ratios
from qpfdb.measures.occurrences import Occurrences
from qpfdb.measures.protocol import Measure, Weights

if TYPE_CHECKING:
    from qpfdb.counting.population import Population


class Verdict(NamedTuple):
    """One measure's columns and tests for some patterns. A test that was not asked for is true throughout."""

    columns: dict[str, NDArray[Any]]
    passes: Mask
    bound: Mask
    branch_bound: Mask
    # Only if the bounds were asked for and the positions were given.
    weights: Weights | None = None


@contextmanager
def blamed(kind: type[Measure]) -> Iterator[None]:
    """Report a failure as the measure's, so that the user knows which package to look at."""
    try:
        yield
    except (QpfdbError, MemoryError):
        raise
    except (Exception, SystemExit) as error:
        raise MinerError(
            f"The measure {kind.__name__} failed ({type(error).__name__}: {error}). Its result was discarded; "
            "leave out its options, or test it with qpfdb.testing.check_measure."
        ) from error


def judge(
    measure: Measure,
    patterns: PatternTable,
    population: Population,
    with_bounds: bool = False,
    positions: Ragged | None = None,
    drops_failures: bool = False,
) -> Verdict:
    """Apply a measure, in batches of bounded size. `positions` are the patterns' own, if they are known.

    With `drops_failures`, the columns are right only where a pattern passes.
    """
    if positions is not None or not measure.reads_positions or not len(patterns):
        return _judge_batch(measure, Occurrences(patterns, population, positions, drops_failures), with_bounds)
    parts = [
        _judge_batch(measure, Occurrences(*listed, drops_failures), with_bounds)._replace(weights=None)
        for listed in population.listed(patterns)
    ]
    columns, passes, bound, branch_bound, _ = zip(*parts, strict=True)
    joined = {name: np.concatenate([part[name] for part in columns]) for name in columns[0]}
    return Verdict(joined, np.concatenate(passes), np.concatenate(bound), np.concatenate(branch_bound))


def _judge_batch(measure: Measure, found: Occurrences, with_bounds: bool) -> Verdict:
    def checked(values: Any, dtype: Any, what: str) -> NDArray[Any]:
        array = values.to_floats() if isinstance(values, Ratios) else np.asarray(values)
        if array.shape != (len(found),) or not np.can_cast(array.dtype, dtype, "same_kind"):
            raise ValueError(f"{what} must give an array of {np.dtype(dtype)} with a value for each pattern")
        return np.ascontiguousarray(array, dtype)

    true = np.ones(len(found), np.bool_)
    if not len(found):
        return Verdict({column.name: np.empty(0, column.dtype) for column in measure.columns}, true, true, true)
    with blamed(type(measure)):
        values = measure.compute(found)
        columns = {each.name: checked(values[each.name], each.dtype, each.name) for each in measure.columns}
        asked = [measure.passes, measure.bound, measure.branch_bound][: measure.has_threshold * (1 + 2 * with_bounds)]
        tests = [checked(test(found, values), np.bool_, test.__name__) for test in asked]
        weights = measure.weights(found, values) if with_bounds and measure.has_threshold else None
        if weights is not None:
            each = np.ascontiguousarray(weights.each, np.int64)
            weights = Weights(each, int(np.int64(weights.least)), bool(weights.is_additive))
            if weights.each.shape != found.positions.values.shape:
                raise ValueError("weights must give a weight for each position of each pattern")
    passes, bound, branch_bound = tests + [true] * (3 - len(tests))
    return Verdict(columns, passes, bound, branch_bound, weights)


def screened(measures: Sequence[Measure], patterns: PatternTable, population: Population) -> Mask:
    """False where a cheap test shows that a pattern fails one of these measures' thresholds."""
    possible = np.ones(len(patterns), np.bool_)
    for measure in measures if len(patterns) else ():
        with blamed(type(measure)):
            possible &= measure.screen(Occurrences(patterns, population))
    return possible


def is_measured(patterns: PatternTable, measure: Measure) -> bool:
    return measure.columns[0].name in patterns.columns


def with_measures(patterns: PatternTable, measures: Sequence[Measure], population: Population) -> PatternTable:
    """The patterns with the columns of those measures that they lack."""
    for measure in measures:
        if not is_measured(patterns, measure):
            patterns = patterns.with_columns(judge(measure, patterns, population).columns)
    return patterns
