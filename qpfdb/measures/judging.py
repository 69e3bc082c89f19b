"""Applying measures to patterns, and checking what they return."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from qpfdb.core.errors import MinerError, QpfdbError
from qpfdb.core.patterns import PatternTable
from qpfdb.core.ragged import Mask, Ragged
from qpfdb.core.ratios import Ratios
from qpfdb.measures.occurrences import Occurrences
from qpfdb.measures.protocol import Measure

if TYPE_CHECKING:
    from qpfdb.counting.population import Population

# A batch lists at most about so many positions.
_BATCH_POSITIONS = 2**22


class Verdict(NamedTuple):
    """One measure's columns and tests for some patterns. A test that was not asked for is true throughout."""

    columns: dict[str, NDArray[Any]]
    passes: Mask
    bound: Mask
    branch_bound: Mask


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
) -> Verdict:
    """Apply a measure, in batches of bounded size. `positions` are the patterns' own, if they are known."""
    total = int(patterns.support.sum()) if measure.reads_positions and positions is None else 0
    if total <= _BATCH_POSITIONS:
        return _judge_batch(measure, Occurrences(patterns, population, positions), with_bounds)
    cuts = np.searchsorted(np.cumsum(patterns.support), np.arange(_BATCH_POSITIONS, total, _BATCH_POSITIONS))
    parts = [
        _judge_batch(measure, Occurrences(patterns.slice(start, stop), population), with_bounds)
        for start, stop in pairwise(sorted({0, len(patterns), *cuts.tolist()}))
    ]
    columns, *tests = zip(*parts, strict=True)
    return Verdict(
        {name: np.concatenate([part[name] for part in columns]) for name in columns[0]}, *map(np.concatenate, tests)
    )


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
    return Verdict(columns, *tests, *[true] * (3 - len(tests)))


def is_measured(patterns: PatternTable, measure: Measure) -> bool:
    return measure.columns[0].name in patterns.columns


def with_measures(patterns: PatternTable, measures: Sequence[Measure], population: Population) -> PatternTable:
    """The patterns with the columns of those measures that they lack."""
    for measure in measures:
        if not is_measured(patterns, measure):
            patterns = patterns.with_columns(judge(measure, patterns, population).columns)
    return patterns
