"""Trying a search again with other options, to choose or to advise a threshold."""

from __future__ import annotations

import time
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import replace
from typing import Any

from qpfdb.core.errors import QpfdbError
from qpfdb.core.progress import checking, progress, silenced
from qpfdb.measures.chosen import parse_criteria
from qpfdb.miners.eclat import Eclat
from qpfdb.miners.engine import Method
from qpfdb.partitions import workspace
from qpfdb.runs.searching import Search
from qpfdb.runs.snapshots import period_ticks

# A longer pause between two steps of a search is the compiler at work, and counts as only this long.
_LONGEST_STEP = 0.15
# The passes of a search in partitions take about so long, and so much longer for each byte of `bytes_to_mine`.
_PASS_SECONDS, _PASS_SECONDS_PER_BYTE = 1.0, 2e-8


class _OutOfTimeError(QpfdbError):
    pass


@contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    """Leave the block early if its searches take longer than this, or one is refused."""
    spent, last = 0.0, time.monotonic()

    def check() -> None:
        nonlocal spent, last
        now = time.monotonic()
        spent, last = spent + min(now - last, _LONGEST_STEP), now
        if spent > seconds:
            raise _OutOfTimeError("The trials took too long.")

    progress("Trying other settings")
    with suppress(QpfdbError), silenced(), checking(check):
        yield


def trying(search: Search, method: Method | None = None) -> AbstractContextManager[object]:
    """For a series of trials: in this machine's memory if they fit, which is quickest, or else on one copy."""
    return workspace.without_cluster() if search.has_room(method) else search.shared(method)


def pass_seconds(search: Search, method: Method | None = None) -> float:
    """How much longer a trial may take because it is made in partitions."""
    return 0 if search.has_room(method) else _PASS_SECONDS + _PASS_SECONDS_PER_BYTE * search.bytes_to_mine(method)


def varied(search: Search, given: Mapping[str, Any]) -> tuple[Search, Method]:
    """A search of the same window with only these options, and the default miner and measures to run it with."""
    criteria, measures = parse_criteria(given, search.criteria.is_weighted)
    selection = criteria.selection(search.selection.window, search.selection.segment)
    selection = replace(selection, fading=search.selection.fading)
    same_period = criteria.max_period == search.criteria.max_period
    period = search.period if same_period else period_ticks(criteria, search.ledger, selection.window)
    other = replace(search, criteria=criteria, selection=selection, period=period)
    if same_period and selection == search.selection and criteria.skip_idle == search.criteria.skip_idle:
        other = other.sharing(search)
    return other, Method(Eclat(), [measure for measure in measures if measure.has_threshold])
