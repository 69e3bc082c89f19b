"""Choosing a run's measures from its options."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from qpfdb.core.columns import Column
from qpfdb.core.criteria import CRITERIA_OPTIONS, Criteria
from qpfdb.core.errors import InputError
from qpfdb.core.options import Option, option_text, written_options
from qpfdb.measures.judging import blamed
from qpfdb.measures.protocol import Measure
from qpfdb.measures.registry import refreshed_registry, register, registry
from qpfdb.measures.weighted_support import WeightedSupport


def _parse_measures(given: tuple[Any, ...]) -> tuple[str, ...]:
    names = [name for each in given for name in ([each] if isinstance(each, str) else register(each))]
    for name in names:
        if name not in registry().by_column and name not in refreshed_registry().by_column:
            raise InputError(
                f"There is no measure {name!r}. Choose from {', '.join(registry().by_column)}, or install the "
                "package that has it. `qpfdb measures` shows what is installed, and what does not load."
            )
    return tuple(sorted(set(names)))


MEASURE = Option(
    "measure", "add this column, with no threshold; see `qpfdb measures`", _parse_measures, metavar="X", repeated=True
)


def measure_options() -> tuple[Option, ...]:
    return (MEASURE, *registry().options.values())


def written_criteria(given: Mapping[str, Any]) -> dict[str, Any]:
    """The criteria and measures' options that were given and are not off, checked and in their stored form."""
    MEASURE.parsed(given.get("measure"))  # A class that it names brings options of its own.
    if not {option.name for option in (*CRITERIA_OPTIONS, *measure_options())}.issuperset(given):
        refreshed_registry()
    return written_options(given, (*CRITERIA_OPTIONS, *measure_options()))


def parse_criteria(given: Mapping[str, Any], weighted: bool = False) -> tuple[Criteria, list[Measure]]:
    """A run's criteria and measures, from keywords or from its stored settings. A damped window is `weighted`."""
    written = written_criteria(given)
    named = {registry().by_column[name] for name in written.get("measure", ())}
    measures = []
    for kind in registry().measures:
        own = {option.name: written[option.name] for option in kind.options if option.name in written}
        if (own or kind in named) and "period" in kind.needs and "max_period" not in written:
            raise InputError(f"{asked_for(kind, own)} needs --max-period, which says how long a period may be.")
        if own or kind in named or (kind.always and "max_period" in written):
            with blamed(kind):
                measures.append(kind(**own))
                if defaults := measures[-1].defaults():
                    written = written_criteria(defaults) | written
    criteria = Criteria.parse(written, weighted)
    return criteria, [WeightedSupport(criteria.min_support), *measures] if weighted else measures


def asked_for(kind: type[Measure], given: Mapping[str, Any]) -> str:
    """The options that brought a measure into a run, as they were typed."""
    return " ".join(option_text(*each) for each in given.items()) or f"--measure {kind.columns[0].name}"


def columns_of(measures: Sequence[Measure]) -> list[Column]:
    return [column for measure in measures for column in measure.columns]


def meaning_of(measure: Measure) -> tuple[object, ...]:
    """What a measure's options mean, however they were written."""
    return measure.columns, *(getattr(measure, option.name) for option in measure.options)
