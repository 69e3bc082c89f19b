"""Creating a stream run, or checking that a call fits the one that is stored."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from qpfdb.core.criteria import Criteria, CriteriaOptions, option_text, written_criteria
from qpfdb.core.errors import InputError
from qpfdb.core.records import RunRecord
from qpfdb.core.thresholds import whole_number
from qpfdb.core.windows import Window, WindowModel
from qpfdb.miners.protocol import Miner
from qpfdb.miners.registry import DEFAULT_MINER
from qpfdb.store import datasets, lookup, runs
from qpfdb.store.files import PathLike, resolved
from qpfdb.store.session import Session

_WINDOW_OPTIONS = ("window", "window_size", "pane_size")


class StreamOptions(CriteriaOptions, total=False):
    """`keep="all"` and `publish=""` undo an earlier setting."""

    window: str | None
    window_size: int | str | None
    pane_size: int | str | None
    miner: str | Miner | None
    keep: int | str | None
    publish: PathLike | None
    threads: int | None


class StreamSettings:
    """What one call said about a stream run. All of it may be left out when the run is resumed."""

    def __init__(self, options: Mapping[str, Any], miner: str | None, store: Path | None) -> None:
        given = {
            name: value for name, value in options.items() if value is not None and name not in ("miner", "threads")
        }
        self._windows = {name: str(given.pop(name)).strip() for name in _WINDOW_OPTIONS if name in given}
        self._changes: dict[str, Any] = {"miner": miner} if miner else {}
        if (keep := given.pop("keep", None)) is not None:
            self._changes["keep"] = None if keep == "all" else whole_number(keep, "--keep")
        if (publish := given.pop("publish", None)) is not None:
            # Relative to the store, so that the folder can move and no path is given away.
            self._changes["publish"] = _relative(resolved(publish), store) if str(publish) else None
        self._written = written_criteria(given)
        self._turned_off = [name for name, value in given.items() if value is False]
        if "max_patterns" in self._written:
            self._changes["max_patterns"] = self._written.pop("max_patterns")

    def check(self, session: Session, name: str, dataset: str | None) -> RunRecord | None:
        """The run if it is stored and these settings fit it; None if they can make a new one."""
        run = lookup.find_run(session, name)
        if run is None:
            if len(self._windows) < len(_WINDOW_OPTIONS):
                known = [repr(other.name) for other in runs.find(session) if other.window_model]
                raise InputError(
                    f"There is no run {name!r} yet, so give its criteria, --window, --window-size and --pane-size."
                    + (f" To resume a stream, name one of: {', '.join(known)}." if known else "")
                )
            Criteria.parse(self._written)
            WindowModel.parse(*self._windows.values())
        elif run.window_model is None:
            raise InputError(f"The run {name!r} is a batch run, not a stream. Choose another --run.")
        elif differences := self._differences(run, lookup.dataset_of(session, run).name, dataset):
            raise InputError(
                f"The run {name!r} was started with other settings: {'; '.join(differences)}. "
                "Leave them out to resume it, or choose another --run, or remove this one with `qpfdb drop`."
            )
        return run

    def _differences(self, run: RunRecord, own_dataset: str, dataset: str | None) -> list[str]:
        stored = run.written | dict(
            zip(_WINDOW_OPTIONS, (run.window_model, run.window_size, run.pane_size), strict=True)
        )
        given: dict[str, Any] = self._written | self._windows | dict.fromkeys(self._turned_off)
        if {"min_support", "top"} & self._written.keys() and len(self._windows) == len(_WINDOW_OPTIONS):
            # A whole definition: what it leaves out is off, and not "as before".
            given = dict.fromkeys(run.written.keys() - {"max_patterns"}) | given
        differences = [
            f"{option_text(name, stored.get(name))}, but now {option_text(name, value)}"
            for name, value in sorted(given.items())
            if _meaning(stored | {name: value}) != _meaning(stored)
        ]
        if dataset not in (None, own_dataset):
            differences.append(f"--dataset {own_dataset!r}, but now --dataset {dataset!r}")
        return differences

    def store(self, session: Session, name: str, dataset: str | None, new_dataset: str | None) -> None:
        """Create the run, or save what may change. A new run uses `new_dataset`, making it if need be."""
        run = self.check(session, name, dataset)
        if run is None:
            if new_dataset and not lookup.find_dataset(session, new_dataset):
                datasets.create(session, lookup.checked_name(new_dataset, "dataset"))
            record = lookup.dataset_named(session, new_dataset or dataset)
            model, size, pane = self._windows.values()
            run = runs.create(
                session,
                name,
                record.dataset_id,
                DEFAULT_MINER,
                self._written,
                window_model=model,
                window_size=size,
                pane_size=pane,
            )
            if record.transactions:
                run.check_times(record.time_kind)
                if run.windows and run.windows.is_timed:
                    run.windows.check_gaps(datasets.read_times(session, record, Window(1, record.transactions)))
        if self._changes:
            runs.amend(session, run, self._changes)

    def publish_path(self, run: RunRecord | None, store: Path | None) -> Path | None:
        path = self._changes.get("publish", run.publish if run else None)
        return None if path is None else resolved(store.parent / path if store else path)


def _relative(path: Path, store: Path | None) -> str:
    return os.path.relpath(path, store.parent) if store and store.anchor == path.anchor else str(path)


def _meaning(settings: Mapping[str, Any]) -> object:
    """What settings mean, so that 1% equals 0.01. Those that cannot work together equal nothing."""
    try:
        criteria = Criteria.parse({name: value for name, value in settings.items() if name not in _WINDOW_OPTIONS})
        return criteria, WindowModel.parse(*(settings[name] for name in _WINDOW_OPTIONS))
    except InputError:
        return None
