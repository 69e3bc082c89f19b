"""The conformance suite: a miner, run through `qpfdb.mine`, must agree with the oracle."""

from __future__ import annotations

from typing import Any

import qpfdb
from qpfdb.testing.cases import Case, long_case, random_case

_MEASURES = ("support", "interesting_periods", "periods", "periodicity", "coverage")
_SHORT_CASES_PER_LONG = 15


def check_miner(miner: Any, *, cases: int = 150, seed: int = 0) -> None:
    """Raise AssertionError, showing the input, unless a miner gives the oracle's result in each case.

    Args:
        miner: A name, a class or an instance.
        cases: How many seeded inputs to try.
        seed: The first seed.
    """
    seeds = range(seed, seed + cases)
    # Short cases go first, because their failures are easier to read.
    for short in sorted(map(random_case, seeds), key=lambda case: len(case.baskets)):
        check_case(short, miner)
    for long in map(long_case, seeds[::_SHORT_CASES_PER_LONG]):
        check_case(long, miner)


def check_case(case: Case, miner: Any = None, *, threads: int | None = None) -> None:
    """Raise AssertionError unless `qpfdb.mine` gives the oracle's patterns and measures for one case.

    Args:
        case: The input and its criteria.
        miner: The default is "eclat".
        threads: The default is one for each core.
    """
    options = case.inputs | case.bounds | case.criteria
    try:
        rows = qpfdb.mine(case.data(), miner=miner, threads=threads, **options).to_pylist()
    except qpfdb.QpfdbError as error:
        raise AssertionError(f"{error}\nInput: {case!r}") from error
    found = {tuple(row["items"]): tuple(map(row.get, _MEASURES)) for row in rows}
    expected = {items: (*measures[:4], measures.coverage) for items, measures in case.expected().items()}
    faults = [
        f"{list(items)}: expected {expected.get(items, 'nothing')}, found {found.get(items, 'nothing')}"
        for items in sorted(expected.keys() | found.keys())
        if expected.get(items) != found.get(items)
    ]
    if len(found) < len(rows):
        faults.append("a pattern is there twice")
    if not faults and case.criteria.get("top") and list(found) != list(expected):
        faults.append(f"the order is {list(found)}, not {list(expected)}")
    if faults:
        heading = f"The result differs from the definitions. Measures are ({', '.join(_MEASURES)})."
        raise AssertionError("\n".join([heading, *faults[:10], f"Input: {case!r}"]))
