"""The measures that are installed in the `qpfdb.measures` entry point group, or were given as classes."""

from __future__ import annotations

from functools import cache

from qpfdb.core import plugins
from qpfdb.core.columns import TYPE_NAMES, Column
from qpfdb.core.errors import InputError
from qpfdb.core.options import Option
from qpfdb.core.plugins import PluginInfo
from qpfdb.core.reserved import RESERVED_COLUMNS, RESERVED_OPTIONS, name_problem
from qpfdb.measures.protocol import Measure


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
        columns, options = [column.name for column in measure.columns], [option.name for option in measure.options]
        return name_problem("column", columns, RESERVED_COLUMNS, self.by_column) or name_problem(
            "option", options, RESERVED_OPTIONS, self.options
        )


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
