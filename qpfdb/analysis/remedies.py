"""Finding, by trial, the nearest settings with which an empty run would find patterns."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager
from itertools import islice
from typing import Any

from qpfdb.analysis.relaxations import Relaxation, relaxations
from qpfdb.core.errors import LimitError
from qpfdb.core.patterns import PatternTable
from qpfdb.miners.narrowing import TooManyPatternsError
from qpfdb.runs.searching import Search
from qpfdb.runs.trials import pass_seconds, time_limit, trying, varied

# Options and their new values. None leaves an option out.
Change = dict[str, Any]

# The trials of one option give up after this many seconds of searching.
_SECONDS = 2.0
# In partitions they also get the time for the passes of so many trials.
_TRIALS_IN_PARTITIONS = 2
# These options never leave a run empty, and without them a trial can stop at its second pattern.
_ANY_PATTERN: Change = {"closed": None, "maximal": None, "top": None, "max_patterns": 1}
_TOP_IF_TOO_MANY = 100


def remedies(search: Search) -> list[Change]:
    """Each change of one option that finds patterns or, if there is none, one change of several.

    In partitions each trial takes passes, so the first change that works will do.
    """
    with trying(search):
        ways = relaxations(search)
        found = list(islice(filter(None, _single_changes(search, ways)), None if search.fits else 1))
        return (
            _that_fit(search, found)
            or _that_fit(search, _together(search, ways))
            or _that_fit(search, _with_short_patterns(search, ways))
        )


def _that_fit(search: Search, changes: list[Change]) -> list[Change]:
    return [fitting for change in changes if (fitting := _within_limit(search, change))]


def _with_short_patterns(search: Search, ways: list[Relaxation]) -> list[Change]:
    """For a run in which every value that is loose enough makes the search too large."""
    criteria = search.criteria
    if (length := max(criteria.min_length, len(criteria.require), 2)) >= criteria.max_length:
        return []
    changes = (_nearest(search, {"max_length": length}, way) for way in ways if way.name != "max_length")
    return list(islice(filter(None, changes), 1))


def _single_changes(search: Search, ways: list[Relaxation]) -> Iterator[Change | None]:
    yield from (_nearest(search, {}, way) for way in ways)
    yield _with_lower_support(search, {})


def _time_limit(search: Search) -> AbstractContextManager[None]:
    return time_limit(_SECONDS + _TRIALS_IN_PARTITIONS * pass_seconds(search))


def _nearest(search: Search, others: Change, way: Relaxation) -> Change | None:
    """`others` with the nearest of the option's values that finds patterns, if any does."""
    working = []

    def loose_enough(place: int) -> bool:
        try:
            found = _finds(search, others | way.change(place))
        except LimitError:
            # This value is too loose to search with, so any that works is nearer.
            return True
        if found:
            working.append(place)
        return found

    with _time_limit(search):
        # The loosest value can still fail: a period as long as the window leaves no room for seasons.
        last = len(way.values) - 1
        probes = sorted({min(4**power - 1, last) for power in range(9)}) if way.name == "max_period" else [last]
        if (farthest := next(filter(loose_enough, probes), None)) is not None:
            bisect_left(range(farthest), True, key=loose_enough)
    return others | way.change(min(working)) if working else None


def _with_lower_support(search: Search, others: Change) -> Change | None:
    """`others` with the highest minimum support that finds patterns, if any does."""
    criteria = search.criteria
    if criteria.is_weighted:
        return None
    lowest = {"min_support": 1, "min_count": None, "top": 1, "max_patterns": None}
    with _time_limit(search):
        transactions = varied(search, {**criteria.written, **others})[0].population.transactions
        if criteria.least_support(transactions) > 1 and (best := _first(search, others | _ANY_PATTERN | lowest)):
            support = int(best.support[0])
            asked = {"min_support": criteria.min_support.count(transactions), "min_count": criteria.min_count}
            return others | {name: support for name, count in asked.items() if count > support}
    return None


def _together(search: Search, ways: list[Relaxation]) -> list[Change]:
    """Loosen every option as far as it goes, then tighten each again as far as the rest allow."""
    # If it is unknown which direction is looser, try lower values.
    ways = list({way.name: way for way in reversed(ways)}.values())
    loosest = {name: value for way in ways for name, value in way.change(-1).items()}
    # The longest period can work against other thresholds.
    starts = [loosest, {name: value for name, value in loosest.items() if name != "max_period"}]
    working = (start if _works(search, start) else _with_lower_support(search, start) for start in starts)
    if (change := next(filter(None, working), None)) is None:
        return []
    # Restore dropped options first: users would rather loosen a threshold than give up a required item.
    for way in sorted(ways, key=lambda way: way.values[0] is not None):
        others = {name: value for name, value in change.items() if name not in way.change(0)}
        if others != change:
            change = others if _works(search, others) else _nearest(search, others, way) or change
    return [change] if change else []


def _within_limit(search: Search, change: Change) -> Change | None:
    """The change, with `--top` if it would find too many patterns. None if it would be refused for another reason."""
    with _time_limit(search):
        try:
            _first(search, change)
        except TooManyPatternsError:
            return change | {"top": min(_TOP_IF_TOO_MANY, search.criteria.max_patterns)}
        except LimitError:
            return None
    return change


def _works(search: Search, change: Change) -> bool:
    with _time_limit(search):
        return _finds(search, change)
    return False


def _finds(search: Search, change: Change) -> bool:
    try:
        return _first(search, change | _ANY_PATTERN) is not None
    except TooManyPatternsError:
        return True


def _first(search: Search, change: Mapping[str, Any]) -> PatternTable | None:
    """The first piece of the result with these options changed, or None if the result is empty."""
    trial, method = varied(search, {**search.criteria.written, **change})
    return next(filter(len, trial.patterns_as_one(method)), None)
