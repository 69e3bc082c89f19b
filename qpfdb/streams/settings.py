"""Creating a stream run, or checking that a call fits the one that is stored."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from qpfdb.core.criteria import LIMIT_NAMES
from qpfdb.core.errors import InputError, MinerError
from qpfdb.core.options import Option, option_text, split_options, written_options
from qpfdb.core.records import RunRecord
from qpfdb.core.thresholds import parse_count
from qpfdb.core.windows import Window
from qpfdb.measures.chosen import meaning_of, parse_criteria, written_criteria
from qpfdb.miners.registry import DEFAULT_MINER, ChosenMiner, find_miner
from qpfdb.runs.definition import Definition
from qpfdb.store import datasets, lookup, runs
from qpfdb.store.files import resolved
from qpfdb.store.session import Session
from qpfdb.streams.windows import WINDOW_OPTIONS, window_model

KEEP = Option(
    "keep",
    "keep only the newest N snapshots (default: all)",
    lambda value: value if value == "all" else parse_count(value),
    metavar="N",
)
PUBLISH = Option("publish", "keep this copy fresh for BI tools ('' stops that)", os.fspath, metavar="FILE")
STREAM_OPTIONS = (*WINDOW_OPTIONS, KEEP, PUBLISH)
_REQUIRED = {"window", "window_size", "pane_size"}
_READ_TIMES = 2**20


class StreamSettings:
    """What one call said about a stream run. All of it may be left out when the run is resumed."""

    def __init__(self, options: Mapping[str, Any], store: Path | None, stored: RunRecord | None) -> None:
        given = {name: value for name, value in options.items() if value is not None}
        self.miner: ChosenMiner | None = None
        self._changes: dict[str, Any] = {}
        # `replace` is turned off once the run has been replaced.
        self.replace, self.accept_leap = bool(given.pop("replace", False)), bool(given.pop("accept_leap", False))
        if "miner" in given:
            self.miner, given = find_miner(given.pop("miner")).taking(given)
        elif stored and not self.replace and (miner := _miner_with_options_in(given, stored)):
            self.miner, given = miner.taking(given)
        if "keep" in given:
            self._changes["keep"] = None if (keep := KEEP.parsed(given.pop("keep"))) == "all" else keep
        if "publish" in given:
            # Relative to the store, so that the folder can move and no path is given away.
            publish = PUBLISH.parsed(given.pop("publish"))
            self._changes["publish"] = _relative(resolved(publish), store) if publish else None
        windows, given = split_options(given, WINDOW_OPTIONS)
        self._windows, self._written = written_options(windows, WINDOW_OPTIONS), written_criteria(given)
        self._turned_off = [name for name, value in given.items() if value is False]
        self._limit = {name: self._written.pop(name) for name in LIMIT_NAMES if name in self._written}

    def check(self, session: Session, name: str, dataset: str | None) -> RunRecord | None:
        """The run if it is stored and these settings fit it; None if they can make a new one."""
        run = lookup.find_run(session, name)
        if self.replace and (run is None or run.window_model):
            if _REQUIRED - self._windows.keys():
                raise InputError(
                    "--replace starts the run again, so give its criteria, --window, --window-size and --pane-size."
                )
            self._definition()
        elif run is None:
            if _REQUIRED - self._windows.keys():
                known = [repr(other.name) for other in runs.find(session) if other.window_model]
                raise InputError(
                    f"There is no run {name!r} yet, so give its criteria, --window, --window-size and --pane-size."
                    + (f" To resume a stream, name one of: {', '.join(known)}." if known else "")
                )
            self._definition()
        elif run.window_model is None:
            raise InputError(f"The run {name!r} is a batch run, not a stream. Choose another --run.")
        elif differences := self._differences(run, lookup.dataset_of(session, run).name, dataset):
            raise InputError(
                f"The run {name!r} was started with other settings: {'; '.join(differences)}. "
                "Leave them out to resume it, add --replace to start it again, or choose another --run."
            )
        return run

    def _definition(self) -> Definition:
        """That of a new run, if its window and its criteria work together."""
        is_weighted = window_model(self._windows["window"], self._windows).is_weighted
        definition = Definition.parse(self._written, weighted=is_weighted)
        if is_weighted and "min_support" in self._written and not definition.criteria.min_support.is_share:
            raise InputError(
                f"--min-support {self._written['min_support']} is a count, but in a damped window it is a share of the "
                "weight. Give a share, such as 2%. To ask for a number of transactions as well, add --min-count."
            )
        return definition

    def _differences(self, run: RunRecord, own_dataset: str, dataset: str | None) -> list[str]:
        stored = run.written | run.window_options | {"window": run.window_model}
        given: dict[str, Any] = self._written | self._windows | dict.fromkeys(self._turned_off)
        if self._windows.keys() >= _REQUIRED and (whole := _whole_definition(self._written)) is not None:
            # What a whole definition leaves out is off, and not "as before".
            given = dict.fromkeys(run.written.keys() - LIMIT_NAMES) | given | whole
        differences = [
            f"{option_text(name, stored.get(name))}, but now {option_text(name, value)}"
            for name, value in sorted(given.items())
            if value != stored.get(name) and _meaning(stored | {name: value}) != _meaning(stored)
        ]
        if dataset not in (None, own_dataset):
            differences.append(f"--dataset {own_dataset!r}, but now --dataset {dataset!r}")
        return differences

    def store(self, session: Session, name: str, dataset: str | None, new_dataset: str | None) -> None:
        """Create the run, or save what may change. A new run uses `new_dataset`, making it if need be."""
        run, inherited = self.check(session, name, dataset), {}
        if run and self.replace:
            runs.drop(session, run)
            inherited = {"inputs": run.inputs, "publish": run.publish}
            new_dataset = dataset or lookup.dataset_of(session, run).name
            run = None
        run = run or self._create(session, name, dataset, new_dataset)
        changes = inherited | self._changes | ({"criteria": run.written | self._limit} if self._limit else {})
        if self.miner:
            earlier = run.miner_options if run.miner == self.miner.name else {}
            changes |= {"miner": self.miner.name, "miner_options": earlier | self.miner.written}
        if changes:
            runs.amend(session, run, changes)

    def _create(self, session: Session, name: str, dataset: str | None, new_dataset: str | None) -> RunRecord:
        if new_dataset and not lookup.find_dataset(session, new_dataset):
            datasets.create(session, lookup.checked_name(new_dataset, "dataset"))
        record, definition = lookup.dataset_named(session, new_dataset or dataset), self._definition()
        options = {name: value for name, value in self._windows.items() if name != "window"}
        window = {"window_model": self._windows["window"], "window_options": options}
        run = runs.create(session, name, record, definition.criteria, definition.columns, DEFAULT_MINER, **window)
        if record.transactions:
            run.check_times(record.time_kind)
            if run.sizes and run.sizes.is_timed:
                windows = Window(1, record.transactions).chunks(_READ_TIMES)
                times = [run.sizes.pane_ends(datasets.read_times(session, record, window)) for window in windows]
                run.sizes.check_leaps(None, np.concatenate(times), self.accept_leap)
        return run

    def publish_path(self, run: RunRecord | None, store: Path | None) -> Path | None:
        path = self._changes.get("publish", run.publish if run else None)
        return None if path is None else resolved(store.parent / path if store else path)


def _miner_with_options_in(given: Mapping[str, Any], run: RunRecord) -> ChosenMiner | None:
    """The run's own miner, if some of its options are given."""
    try:
        miner = find_miner(run.miner)
    except (InputError, MinerError):
        return None  # That is reported once the miner is needed.
    return miner if any(option.name in given for option in miner.options) else None


def _relative(path: Path, store: Path | None) -> str:
    return os.path.relpath(path, store.parent) if store and store.anchor == path.anchor else str(path)


def _whole_definition(written: Mapping[str, Any]) -> dict[str, Any] | None:
    """The criteria with what they imply, if they are enough to start a run."""
    try:
        return dict(Definition.parse(written).criteria.written)
    except InputError:
        return None


def _meaning(settings: Mapping[str, Any]) -> object:
    """What settings mean, so that 1% equals 0.01. Those that cannot work together equal nothing."""
    windows, rest = split_options(settings, WINDOW_OPTIONS)
    try:
        criteria, measures = parse_criteria(rest)
        return criteria, [meaning_of(each) for each in measures], window_model(windows["window"], windows).meaning
    except InputError:
        return None
