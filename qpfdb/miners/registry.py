"""Finding miners through the `qpfdb.miners` entry point group."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from qpfdb.core import plugins
from qpfdb.core.errors import InputError, MinerError, QpfdbError
from qpfdb.core.options import Option, split_options, written_options
from qpfdb.core.plugins import PluginInfo
from qpfdb.core.reserved import RESERVED_OPTIONS, name_problem
from qpfdb.measures.registry import registry
from qpfdb.miners.protocol import Miner

DEFAULT_MINER = "eclat"
_GROUP = "qpfdb.miners"


@dataclass(frozen=True)
class ChosenMiner:
    """A miner's name, its class or a ready instance, and its own options in their stored form."""

    name: str
    plugin: Any
    written: dict[str, Any] = field(default_factory=dict)

    @property
    def options(self) -> tuple[Option, ...]:
        """A class's own options. An instance was set up by whoever made it."""
        return tuple(getattr(self.plugin, "options", ())) if isinstance(self.plugin, type) else ()

    def taking(self, given: Mapping[str, Any]) -> tuple[ChosenMiner, dict[str, Any]]:
        """The miner with those keywords that are its own, and the other keywords."""
        own, rest = split_options(given, self.options)
        return ChosenMiner(self.name, self.plugin, written_options(self.written | own, self.options)), rest

    def instance(self) -> Miner:
        if not isinstance(self.plugin, type):
            return self.plugin
        try:
            return self.plugin(**{each.name: each.parsed(self.written.get(each.name)) for each in self.options})
        except QpfdbError:
            raise
        except (Exception, SystemExit) as error:
            raise MinerError(
                f"The miner {self.name!r} does not start ({type(error).__name__}: {error}). Choose another --miner."
            ) from error


def find_miner(miner: str | Miner | type | None) -> ChosenMiner:
    """A miner that is given by name, as a class or an instance, or not at all."""
    if miner is None or isinstance(miner, str):
        name = miner or DEFAULT_MINER
        chosen = ChosenMiner(name, _load(name))
    else:
        chosen = ChosenMiner((miner if isinstance(miner, type) else type(miner)).__name__, miner)
    if not callable(getattr(chosen.plugin, "mine", None)):
        raise InputError(f"{miner!r} is not a miner: it needs a method mine(source, criteria).")
    names = [option.name for option in chosen.options]
    if names and (problem := name_problem("option", names, RESERVED_OPTIONS, registry().options)):
        raise InputError(f"The miner {chosen.name!r} cannot be used: {problem}.")
    return chosen


def _load(name: str) -> Any:
    if name not in plugins.entry_points(_GROUP):
        plugins.rescan()
    installed = plugins.entry_points(_GROUP)
    if name not in installed:
        raise InputError(f"There is no miner {name!r}. Choose one of: {', '.join(sorted(installed))}.")
    try:
        return installed[name].load()
    except (Exception, SystemExit) as error:
        raise MinerError(
            f"The miner {name!r} does not load ({type(error).__name__}: {error}). "
            f"Repair or uninstall the package {plugins.package_of(installed[name])}, or choose another --miner."
        ) from error


def installed_miners() -> list[PluginInfo]:
    """Every registered miner, broken ones too."""
    plugins.rescan()
    found = []
    for name, entry in sorted(plugins.entry_points(_GROUP).items()):
        package = plugins.package_of(entry)
        try:
            chosen = find_miner(name)
            found.append(PluginInfo(name, package, plugins.summary_of(type(chosen.instance())), chosen.options))
        except QpfdbError as error:
            found.append(PluginInfo(name, package, problem=error.message))
    return found
