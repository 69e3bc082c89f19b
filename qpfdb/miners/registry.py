"""Finding miners through the `qpfdb.miners` entry point group."""

from __future__ import annotations

import inspect
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib.metadata import EntryPoint, distributions

from qpfdb.core.errors import InputError, MinerError
from qpfdb.miners.protocol import Miner

DEFAULT_MINER = "eclat"


@dataclass(frozen=True)
class MinerInfo:
    """An installed miner. `problem` says why it cannot be used, if it cannot."""

    name: str
    package: str
    description: str
    problem: str | None


@cache
def _entry_points() -> dict[str, EntryPoint]:
    found: dict[str, EntryPoint] = {}
    for distribution in distributions():
        # One package's malformed metadata must not stop the others.
        with suppress(Exception):
            for entry in distribution.entry_points.select(group="qpfdb.miners"):
                # No plugin can take the name of one of qpfdb's own.
                if entry.name not in found or _package(entry) == "qpfdb":
                    found[entry.name] = entry
    return found


def _package(entry: EntryPoint) -> str:
    return entry.dist.name if entry.dist else entry.module


def load_miner(miner: str | Miner | None) -> tuple[str, Miner]:
    """The name and an instance of a miner given by name, as a class or instance, or not at all."""
    if miner is not None and not isinstance(miner, str):
        instance = _instance(miner, repr(miner))
        return type(instance).__name__, instance
    name = miner or DEFAULT_MINER
    if name not in _entry_points():
        _entry_points.cache_clear()
    if name not in _entry_points():
        raise InputError(f"There is no miner {name!r}. Choose one of: {', '.join(sorted(_entry_points()))}.")
    entry = _entry_points()[name]
    try:
        return name, _instance(entry.load(), name)
    except (Exception, SystemExit) as error:
        raise MinerError(
            f"The miner {name!r} does not load ({type(error).__name__}: {error}). "
            f"Repair or uninstall the package {_package(entry)}, or choose another --miner."
        ) from error


def _instance(miner: object, name: str) -> Miner:
    instance = miner() if inspect.isclass(miner) else miner
    if not callable(getattr(instance, "mine", None)):
        raise InputError(f"{name} is not a miner: it needs a method mine(source, criteria).")
    return instance  # type: ignore[return-value]


def installed_miners() -> list[MinerInfo]:
    """Every registered miner, broken ones too."""
    _entry_points.cache_clear()
    found = []
    for name, entry in sorted(_entry_points().items()):
        try:
            description, problem = (type(load_miner(name)[1]).__doc__ or "").strip().partition("\n")[0], None
        except MinerError as error:
            description, problem = "", str(error)
        found.append(MinerInfo(name, _package(entry), description, problem))
    return found
