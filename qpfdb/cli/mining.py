"""The commands that take data in and mine it."""

from __future__ import annotations

import os
import shlex
import sys
from argparse import Namespace
from dataclasses import replace
from pathlib import Path
from typing import Any

from qpfdb import partitions, runs
from qpfdb.api.dataset import Dataset
from qpfdb.api.repository import Repository
from qpfdb.api.results import Result
from qpfdb.api.run import Run
from qpfdb.cli.common import picked, writing
from qpfdb.cli.terminal import Terminal
from qpfdb.core.display import counted, time_text
from qpfdb.core.errors import InputError
from qpfdb.core.records import revision_notes
from qpfdb.ingest.options import CONSENT_NAMES, INPUT_NAMES
from qpfdb.store.engine import spill_folder, within_memory

_TOP_ROWS = 10
_LOADING = ("qpfdb.ingest.loading", "qpfdb.ingest.reusing", "qpfdb.ingest.readers.reading", "numpy.ma")
_MINING = ("qpfdb.kernels.compiler", "qpfdb.runs.batch", "qpfdb.analysis.advice")


def _has_source(options: Namespace) -> bool:
    if options.files and options.query:
        raise InputError("Files and --query cannot be combined. Give one or the other.")
    return bool(options.files or options.query)


def _data(options: Namespace, repository: Repository) -> Result | list[Path]:
    return repository.sql(options.query, read_only=True) if options.query else [Path(name) for name in options.files]


def load(options: Namespace, terminal: Terminal) -> None:
    if not _has_source(options):
        raise InputError(
            "Give one or more files to load, or else --query. The store comes first: qpfdb load STORE FILE."
        )
    with within_memory(options.memory), writing(options.store, create=True, needs=_LOADING) as repository:
        given = picked(options, ["append", "replace", "drop_runs", *CONSENT_NAMES, *INPUT_NAMES])
        dataset = repository.load(_data(options, repository), options.dataset, **given)
        total = f", which now has {len(dataset):,}" if options.append else ""
        terminal.result(f"Loaded {dataset.report} into the dataset {dataset.name!r}{total}.")
        _note_reading(dataset, terminal)


def _note_reading(dataset: Dataset, terminal: Terminal) -> None:
    if dataset.report:
        terminal.note("\n".join(f"  {line}" for line in [f"read as {dataset.report.layout}", *dataset.report.notes]))
        for line in revision_notes(dataset.report.revised):
            terminal.note(line)


def _workers(options: Namespace) -> dict[str, Any]:
    if options.scheduler:
        # Dask would log a traceback before each of our messages. It sets up its loggers when it is imported.
        os.environ.setdefault("DASK_LOGGING", str(dict.fromkeys(["distributed", "distributed.client"], "critical")))
    return picked(options, ["threads", "scheduler", "partition_folder"])


def mine(options: Namespace, terminal: Terminal) -> None:
    criteria, inputs = picked(options, options.keywords), picked(options, INPUT_NAMES)
    runs.definition.Definition.parse(criteria, options.miner, batch=True)
    has_source = _has_source(options)
    if inputs and not has_source:
        raise InputError("Input options say how to read a file, and none is given. Add the file, or leave them out.")
    with (
        within_memory(options.memory),
        writing(options.store, create=has_source, needs=_MINING + _LOADING * has_source) as repository,
    ):
        with repository.atomic():
            if has_source:
                dataset = repository.load_once(_data(options, repository), options.dataset, **inputs)
            else:
                dataset = repository.dataset(options.dataset)
            run = dataset.mine(
                **criteria, **_workers(options), **picked(options, ["run", "replace", "miner", "start", "end"])
            )
            terminal.progress("Committing", None)
        if dataset.report:
            terminal.note(f"Loaded {dataset.report} into the dataset {dataset.name!r}.")
            _note_reading(dataset, terminal)
        elif has_source:
            one_file = len(options.files) == 1 and Path(options.files[0]).is_file()
            origin = "this file" if one_file else "the same data"
            terminal.note(
                f"Reused the dataset {dataset.name!r}, made from {origin}: {counted(len(dataset), 'transaction')}."
            )
        _summarise(run, options, terminal)


def _summarise(run: Run, options: Namespace, terminal: Terminal) -> None:
    store, total = options.store, run.snapshot().patterns
    terminal.result("\n  ".join([str(run), *run.describe()]))
    if not total:
        with partitions.workspace.working_in(spill_folder(Path(store)), options.partition_folder, options.scheduler):
            terminal.result(f"\nNo patterns. {run.advice()}")
        return
    terminal.result(f"\n{run.patterns().head(_TOP_ROWS).to_text()}")
    if advice := run.advice():
        terminal.note(f"\n{advice}")
    query = "select * from patterns where run = '{}'".format(run.name.replace("'", "''"))
    terminal.note(
        f"\n{'For the rest' if total > _TOP_ROWS else 'To query them'}:\n"
        f"  qpfdb patterns {shlex.quote(store)} --run {shlex.quote(run.name)}\n"
        f"  qpfdb sql {shlex.quote(store)} " + (shlex.quote(query) if set(query) & set('"$`\\!') else f'"{query}"')
    )


def stream(options: Namespace, terminal: Terminal) -> None:
    with (
        within_memory(options.memory),
        writing(options.store, create=_has_source(options), needs=_LOADING) as repository,
    ):
        files = [sys.stdin.buffer if name == "-" else name for name in options.files]
        sources = [repository.sql(options.query, read_only=True)] if options.query else files
        settings = picked(options, ["dataset", "miner", "replace", "accept_leap", *options.keywords])
        live = repository.stream(options.run, **settings, **_workers(options))
        reading = picked(options, ["follow", "through", "reopen", "on_conflict", *INPUT_NAMES])
        described = False
        try:
            for snapshot in live.feed(*sources, **reading):
                if not described:
                    terminal.note(
                        "\n  ".join([f"Run {live.name!r}", *live.describe(replace(snapshot, status="complete"))[1:]])
                    )
                    described = True
                terminal.result(str(snapshot))
        except KeyboardInterrupt:
            if not options.follow:
                raise
            live.flush()
        except InputError:
            if stored := live.stored:
                live.flush()
                terminal.note(f"The stream stops here. The dataset keeps its {counted(stored, 'transaction')}.")
            raise
        pending = live.pending
        waiting = (
            "1 transaction waits for its pane" if pending == 1 else f"{pending:,} transactions wait for their pane"
        )
        last = repository.dataset(live.dataset_name).last_time
        reach = "" if last is None else f", up to {time_text(last)}"
        terminal.note(f"{waiting}; the dataset holds {live.stored:,}{reach}.")
