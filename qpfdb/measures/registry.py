"""The measures that are installed in the `qpfdb.measures` entry point group, or were given as classes."""

from __future__ import annotations

import re
from functools import cache

from qpfdb.core import plugins
from qpfdb.core.columns import TYPE_NAMES, Column
from qpfdb.core.criteria import CRITERIA_OPTIONS
from qpfdb.core.errors import InputError
from qpfdb.core.options import Option
from qpfdb.core.patterns import COUNT_NAMES
from qpfdb.core.plugins import PluginInfo
from qpfdb.measures.protocol import Measure

_NAME = re.compile(r"[a-z][a-z0-9_]*")
# The other columns of patterns, and the other keywords of the calls that take criteria.
_RESERVED_COLUMNS = {
    *COUNT_NAMES, "run", "snapshot", "segment", "pattern", "items", "names", "length", "relative_support",
    "periodic_ratio", "first_tid", "last_tid", "first_time", "last_time", "first_step", "last_step",
}  # fmt: skip
_RESERVED_OPTIONS = {option.name for option in CRITERIA_OPTIONS} | {
    "measure", "run", "dataset", "replace", "miner", "start", "end", "threads", "scheduler", "window", "window_size",
    "pane_size", "keep", "publish",
}  # fmt: skip


class Registry:
    """Measures by the names of their columns and options, no two of which may be the same."""

    def __init__(self) -> None:
        self.measures: list[type[Measure]] = []
        self.by_column: dict[str, type[Measure]] = {}
        self.options: dict[str, Option] = {}
        self.installed: list[tuple[PluginInfo, tuple[Column, ...]]] = []

    def add(self, measure: type[Measure]) -> None:
        if problem := self._problem(measure):
            raise InputError(f"The measure {getattr(measure, '__name__', measure)!r} cannot be used: {problem}.")
        self.measures.append(measure)
        self.by_column |= dict.fromkeys((column.name for column in measure.columns), measure)
        self.options |= {option.name: option for option in measure.options}

    def _problem(self, measure: type[Measure]) -> str | None:
        if not (isinstance(measure, type) and issubclass(measure, Measure)):
            return "it must be a subclass of qpfdb.measures.Measure"
        if not measure.columns or any(column.type not in TYPE_NAMES for column in measure.columns):
            return "it needs one or more `columns`, each of type float, int, Decimal or datetime"
        for kind, own, taken in (
            ("column", measure.columns, _RESERVED_COLUMNS | self.by_column.keys()),
            ("option", measure.options, _RESERVED_OPTIONS | self.options.keys()),
        ):
            for name in (each.name for each in own):
                if name in taken or not _NAME.fullmatch(name):
                    return f"its {kind} {name!r} needs another name, in lower case, that nothing else has"
        return None


# Classes that were given in place of a name. Later calls in this process, such as `explain`, find them here.
_given: list[type[Measure]] = []


@cache
def registry() -> Registry:
    found = Registry()
    for name, entry in plugins.entry_points("qpfdb.measures").items():
        package = plugins.package_of(entry)
        try:
            found.add(measure := entry.load())
            found.installed.append(
                (PluginInfo(name, package, plugins.summary_of(measure), measure.options), measure.columns)
            )
        except (Exception, SystemExit) as error:
            problem = f"It does not load ({type(error).__name__}: {error}). Repair or uninstall the package {package}."
            found.installed.append((PluginInfo(name, package, problem=problem), ()))
    for measure in _given:
        if measure.columns[0].name not in found.by_column:
            found.add(measure)
    return found


def refreshed_registry() -> Registry:
    plugins.rescan()
    registry.cache_clear()
    return registry()


def register(measure: type[Measure]) -> list[str]:
    """Make a class usable without installing it, and return the names of its columns.

    It takes the place of any earlier such class with one of those columns, as when a notebook cell is run again.
    """
    if measure not in registry().measures:
        Registry().add(measure)
        names = {column.name for column in measure.columns}
        _given[:] = [earlier for earlier in _given if names.isdisjoint(column.name for column in earlier.columns)]
        registry.cache_clear()
        registry().add(measure)
        _given.append(measure)
    return [column.name for column in measure.columns]
