"""The commands that look after a store."""

from __future__ import annotations

from argparse import Namespace
from importlib import metadata

from qpfdb.api.repository import connect
from qpfdb.api.repository import repair as repair_store
from qpfdb.cli.common import writing
from qpfdb.cli.terminal import Terminal
from qpfdb.core.errors import InputError, StoreError
from qpfdb.core.records import revision_notes

_DAMAGED = "The store is damaged. Restore a copy (first move any .wal file aside), or make these again:"
_DATASETS = """
    SELECT dataset, transactions, items, coalesce(first_time::VARCHAR, first_step::VARCHAR) AS first_time,
        coalesce(last_time::VARCHAR, last_step::VARCHAR) AS last_time,
        date_trunc('second', complete_through) AS complete_through
    FROM datasets ORDER BY dataset"""
_RUNS = """
    SELECT run, dataset, concat_ws(' ', window_model, window_size || ' by ' || pane_size, 'decay ' || decay,
            'max drift ' || max_drift) AS "window", miner,
        min_support, max_period, min_ratio, coalesce(snapshots, 0) AS snapshots, patterns,
        pending_transactions AS pending, up_to
    FROM runs
    LEFT JOIN (SELECT run, count(*) AS snapshots, arg_max(patterns, snapshot) AS patterns, max(reach) AS up_to FROM (
            SELECT run, snapshot, sum(patterns)::BIGINT AS patterns,
                date_trunc('second', max(coalesce(window_end, last_time))) AS reach
            FROM snapshots GROUP BY run, snapshot
        ) GROUP BY run) USING (run)
    LEFT JOIN checkpoints USING (run)
    ORDER BY created_at"""
# A row for each stretch of snapshots that overflowed, or that one correction revised.
_MISHAPS = """
    SELECT run, min(snapshot) AS first_snapshot, max(snapshot) AS last_snapshot, status,
        date_trunc('second', revised_at) AS revised_at_utc
    FROM (
        SELECT *, snapshot - row_number() OVER (PARTITION BY run, status, revised_at ORDER BY snapshot) AS stretch
        FROM (SELECT DISTINCT run, snapshot, status, revised_at FROM snapshots)
        WHERE status = 'overflow' OR revised_at IS NOT NULL)
    GROUP BY run, status, revised_at, stretch ORDER BY run, first_snapshot"""


def info(options: Namespace, terminal: Terminal) -> None:
    with connect(options.store, read_only=True) as repository:
        for query, nothing in ((_DATASETS, "No datasets."), (_RUNS, "No runs.")):
            rows = repository.sql(query)
            terminal.result((rows.to_text() if len(rows) else nothing) + "\n")
        if len(mishaps := repository.sql(_MISHAPS)):
            terminal.result(f"Snapshots that overflowed or were revised:\n{mishaps.to_text()}\n")
        if options.check:
            terminal.progress("Checking", None)
            if faults := repository.check():
                raise StoreError(
                    "\n".join(
                        [
                            _DAMAGED,
                            *faults,
                        ]
                    )
                )
            terminal.result("Check passed: transactions, tidlists, checkpoints and patterns agree.")


def delete(options: Namespace, terminal: Terminal) -> None:
    with connect(options.store, read_only=True) if options.dry_run else writing(options.store, create=False) as store:
        dataset = store.dataset(options.dataset)
        report = dataset.delete(options.where, dry_run=bool(options.dry_run))
        verb = "Would delete" if options.dry_run else "Deleted"
        terminal.result(f"{verb} {report}. The dataset {dataset.name!r} holds {len(dataset):,}.")
        for line in revision_notes(report.revised):
            terminal.note(line)


def drop(options: Namespace, terminal: Terminal) -> None:
    if options.drop_runs and options.run:
        raise InputError("--drop-runs goes with --dataset. To delete one run, --run is enough.")
    with writing(options.store, create=False) as repository:
        if options.run is not None:
            repository.drop_run(options.run)
        else:
            repository.drop_dataset(options.dataset, drop_runs=bool(options.drop_runs))
    dropped = f"dataset {options.dataset!r}" if options.run is None else f"run {options.run!r}"
    terminal.result(f"Dropped the {dropped}. `qpfdb compact` returns its space to the disk.")


def publish(options: Namespace, terminal: Terminal) -> None:
    with connect(options.store, read_only=True) as repository:
        terminal.progress("Copying", None)
        repository.publish(options.file)
    terminal.result(f"Published {options.file}. Open it read-only.")


def compact(options: Namespace, terminal: Terminal) -> None:
    with writing(options.store, create=False) as repository:
        terminal.progress("Compacting", None)
        before, after = repository.compact()
    terminal.result(f"Compacted {options.store} from {before / 1e6:,.1f} MB to {after / 1e6:,.1f} MB.")


def repair(options: Namespace, terminal: Terminal) -> None:
    kept = repair_store(options.store)
    terminal.result(f"Rebuilt {options.store}, and it passed the check. The original is kept as {kept}.")
    terminal.note("The check cannot vouch for names, times, settings or your own tables and views. Look those over.")


def upgrade(options: Namespace, terminal: Terminal) -> None:
    with writing(options.store, create=False) as repository:
        older = repository.upgraded_from
        repository.restore_views()
    terminal.result(f"Upgraded {options.store} from format {older}." if older else f"{options.store} is up to date.")


def version(_: Namespace, terminal: Terminal) -> None:
    terminal.result(f"qpfdb {metadata.version('qpfdb')}, DuckDB {metadata.version('duckdb')}")
