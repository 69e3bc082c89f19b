"""The looser values that each of a run's options could take."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from decimal import Decimal
from fractions import Fraction
from functools import cache
from typing import Any, NamedTuple

from qpfdb.core.criteria import CRITERIA_OPTIONS
from qpfdb.core.errors import InputError
from qpfdb.core.options import Option
from qpfdb.measures.registry import registry
from qpfdb.runs.searching import Search


class Relaxation(NamedTuple):
    """Values for one option, the nearest to its own first. None leaves the option out, along with `dependents`."""

    name: str
    values: Sequence[Any]
    dependents: tuple[str, ...] = ()

    def change(self, place: int) -> dict[str, Any]:
        return {self.name: self.values[place], **dict.fromkeys(self.dependents)}


def relaxations(search: Search) -> list[Relaxation]:
    """Every way to loosen one option, apart from a minimum support that comes down to a count."""
    ways = (*_of_period(search), *_of_measures(search), *_of_narrowing(search), *_of_weights(search))
    return [each for each in ways if each.values]


def idle_ticks(search: Search) -> int:
    """How many of the window's ticks `--skip-idle` would leave out."""
    if search.unit is None or search.criteria.skip_idle:
        return 0
    return search.population.span - search.ledger.span(search.selection.window, search.unit, True)


def _of_period(search: Search) -> Iterator[Relaxation]:
    criteria = search.criteria
    if criteria.max_period is None or search.period is None:
        return
    yield Relaxation("skip_idle", [True] if idle_ticks(search) else [])
    unit = "" if criteria.max_period.is_share else criteria.max_period.text.lstrip("0123456789 ")
    longer = [ticks for ticks in _round_numbers(True) if search.period < ticks < search.population.span]
    yield Relaxation("max_period", [f"{ticks}{unit}" for ticks in (*longer, search.population.span)])
    yield Relaxation("min_ratio", _numbers(_CRITERIA["min_ratio"], criteria.min_ratio, lower=True))


def _of_measures(search: Search) -> Iterator[Relaxation]:
    written = search.criteria.written
    for kind in registry().measures:
        given = [option for option in kind.options if option.name in written]
        for option in given:
            value = option.parsed(written[option.name])
            if option.is_switch:
                yield Relaxation(option.name, [None], tuple(other.name for other in given if other is not option))
            elif isinstance(value, int | float | Fraction | Decimal):
                # Unless its name says which way is looser, both are tried.
                for lower in {"min": [True], "max": [False]}.get(option.name.partition("_")[0], [True, False]):
                    yield Relaxation(option.name, _numbers(option, value, lower))


def _of_weights(search: Search) -> Iterator[Relaxation]:
    criteria = search.criteria
    if criteria.is_weighted:
        yield Relaxation("min_count", range(criteria.min_count - 1, 0, -1))
        if criteria.min_support.is_share:
            yield Relaxation("min_support", _numbers(_CRITERIA["min_support"], criteria.min_support.value, lower=True))


def _of_narrowing(search: Search) -> Iterator[Relaxation]:
    criteria = search.criteria
    yield Relaxation("min_length", range(criteria.min_length - 1, 0, -1))
    for name in ("max_length", "require", "exclude", "screen_nulls"):
        yield Relaxation(name, [None] if name in criteria.written else [])


_CRITERIA = {option.name: option for option in CRITERIA_OPTIONS}


def _numbers(option: Option, value: Any, lower: bool) -> list[str]:
    """The round numbers below or above a value that the option takes, the nearest first."""

    def takes(number: Decimal | str) -> bool:
        try:
            option.parsed(str(number))
        except InputError:
            return False
        return True

    own = Decimal(Fraction(value).numerator) / Fraction(value).denominator
    numbers = _round_numbers(not takes("0.5") and not takes("1.5"))
    beyond = [each for each in reversed(numbers) if each < own] if lower else [each for each in numbers if each > own]
    # The values that an option accepts form one range, so bisect for its end.
    low, high = 0, len(beyond)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if takes(beyond[middle]) else (low, middle)
    return [str(each) for each in beyond[:low]]


@cache
def _round_numbers(whole: bool) -> list[Decimal]:
    """The numbers of three significant digits up to 10^13, ascending. A count of 0 would ask for nothing."""
    exact = [Decimal(digits).scaleb(power) for power in range(-6, 11) for digits in range(100, 1000)]
    numbers = [Decimal(f"{each.normalize():f}") for each in exact if not whole or each == each.to_integral()]
    return numbers if whole else [Decimal(0), *numbers]
