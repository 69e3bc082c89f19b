"""Finding installed miners and measures through their entry points."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib.metadata import Distribution, EntryPoint, distributions

from qpfdb.core.options import Option


@dataclass(frozen=True)
class PluginInfo:
    """An installed miner or measure. `problem` says why it cannot be used, if it cannot."""

    name: str
    package: str
    description: str = ""
    options: tuple[Option, ...] = ()
    problem: str | None = None


@cache
def _scan() -> tuple[EntryPoint, ...]:
    found: list[EntryPoint] = []
    for distribution in distributions():
        # One package's malformed metadata must not stop the others.
        with suppress(Exception):
            found += [entry for entry in distribution.entry_points if entry.group.startswith("qpfdb.")]
    return tuple(found)


def rescan() -> None:
    """Notice packages that were installed since the first look."""
    _scan.cache_clear()
    entry_points.cache_clear()


@cache
def entry_points(group: str) -> dict[str, EntryPoint]:
    """A group's entry points by name. qpfdb's own come first, and no plugin can take one of their names."""
    found: dict[str, EntryPoint] = {}
    for entry in sorted(_scan(), key=lambda entry: not entry.module.startswith("qpfdb.")):
        if entry.group == group:
            found.setdefault(entry.name, entry)
    return found


def package_of(entry: EntryPoint) -> str:
    return _name_of(entry.dist) if entry.dist else entry.module


@cache
def _name_of(distribution: Distribution) -> str:
    """Reading it parses all of the package's metadata."""
    return distribution.name


def summary_of(plugin: type) -> str:
    """The first line of a class's docstring."""
    return (plugin.__doc__ or "").strip().partition("\n")[0]
