"""Opening a store, and what can be done with it."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from qpfdb import analysis, api, ingest
from qpfdb.api.dataset import Dataset
from qpfdb.api.keywords import documents
from qpfdb.api.results import Result
from qpfdb.api.run import Run
from qpfdb.api.sources import fetched, loading_within
from qpfdb.core.criteria import Items, item_names
from qpfdb.core.display import counted
from qpfdb.core.errors import InputError
from qpfdb.core.records import DatasetRecord
from qpfdb.store import copies, datasets, lookup, queries, runs, schema, workbooks
from qpfdb.store.database import Database
from qpfdb.store.engine import within_memory
from qpfdb.store.files import PathLike, resolved
from qpfdb.store.session import Parameters, Session

if TYPE_CHECKING:
    from qpfdb.api.stream import Stream
    from qpfdb.core.explanation import Explanation


def connect(path: PathLike | None = None, *, read_only: bool = False, create: bool = True) -> Repository:
    """Open a store. Several processes can read it at once, but one that writes has it alone.

    Args:
        path: The store's file. Without one, the store is in memory.
        read_only: Change nothing. Otherwise a store of an older format is upgraded.
        create: Make the store if it is missing.

    Example:
        >>> import qpfdb
        >>> with qpfdb.connect() as repository:
        ...     print(repository.load([["tea", "jam"], ["tea"]], "sales"))
        <Dataset 'sales': 2 transactions, 2 items>
    """
    return Repository(Database(path, read_only, create, _faults))


def repair(path: PathLike) -> Path:
    """Rebuild a damaged store from its rows, and replace it if the result passes `Repository.check`.

    Args:
        path: The store, which must not be open.

    Returns:
        Where the original is kept. If the store cannot be repaired, `StoreError` is raised and nothing changes.
    """
    database = Database(path, read_only=False, create=False, verify=_faults, rebuild=True)
    database.close()
    if database.kept_original is None:
        raise InputError("Only a store in a file can be repaired. Give its path.")
    return database.kept_original


def _faults(session: Session) -> list[str]:
    return analysis.checks.faults(session)


class Repository:
    """An open store. It can be shared between threads. Close it, or use it in a `with` statement."""

    def __init__(self, database: Database) -> None:
        self._database = database

    @property
    def path(self) -> Path | None:
        return self._database.path

    @property
    def upgraded_from(self) -> str | None:
        """The older format that the store had until this opened it, if any."""
        return self._database.upgraded_from

    @documents("input")
    def load(
        self,
        data: Any,
        name: str | None = None,
        *,
        append: bool = False,
        replace: bool = False,
        drop_runs: bool = False,
        on_conflict: str | None = None,
        accept_leap: bool = False,
        memory: str | int | None = None,
        **options: Any,
    ) -> Dataset:
        """Store transactions as the dataset `name`: all of them, or none.

        Args:
            data: A file or a folder, a list of them, lists of items, an Arrow array or table, a data frame, or the
                result of `sql`. A folder stands for its data files, in name order.
            name: The dataset. The default is the first file's stem, or the folder's name.
            append: Add to a dataset that exists, as `Dataset.append` does.
            replace: Start a dataset that exists afresh.
            drop_runs: Let `replace` delete the dataset's runs.
            on_conflict: As for `Dataset.append`.
            accept_leap: As for `Dataset.append`.
            memory: Work within about this much memory, such as "1GB". The default is half of the machine's.
            **options: The input options, listed below.
        """
        if append and replace:
            raise InputError("--append and --replace cannot be combined. Give one of them.")
        consent = ingest.plans.Consent(on_conflict, accept_leap)
        with loading_within(self._database, memory), self._database.transaction(write=True) as session:
            # A query may read the very dataset that it replaces, so it runs first.
            data = fetched(session, data)
            name = (
                ingest.loading.default_dataset(session, data, extending=append)
                if name is None
                else lookup.checked_name(name, "dataset")
            )
            dataset = (
                lookup.dataset_named(session, name)
                if append and datasets.all_datasets(session)
                else lookup.find_dataset(session, name)
            )
            if dataset and replace:
                _drop_dataset(session, dataset, drop_runs)
            elif dataset and not append:
                raise InputError(
                    f"The dataset {name!r} already exists. Add to it with --append, start afresh with --replace, "
                    "or choose another name with --dataset."
                )
            report = ingest.loading.add_data(
                session, dataset if dataset and append else datasets.create(session, name), data, options, consent
            )
        return Dataset(self._database, name, report)

    @documents("input")
    def load_once(
        self, path: Any, name: str | None = None, *, memory: str | int | None = None, **options: Any
    ) -> Dataset:
        """The dataset that was made from this data with these options, loading it if there is none.

        Args:
            path: A file, or anything else that `load` takes.
            name: The dataset. By default any that matches is reused, and a new one is named as `load` names it.
            memory: As for `load`.
            **options: The input options, listed below.
        """
        with loading_within(self._database, memory):
            with self._database.transaction() as session:
                data = fetched(session, path)
                if dataset := ingest.reusing.dataset_made_from(session, data, name, options):
                    return Dataset(self._database, dataset.name)
            return self.load(data, name, **options)

    def dataset(self, name: str | None = None) -> Dataset:
        """A stored dataset.

        Args:
            name: It may be left out if there is only one.
        """
        with self._database.transaction() as session:
            return Dataset(self._database, lookup.dataset_named(session, name).name)

    def datasets(self) -> list[Dataset]:
        """Every dataset, oldest first."""
        with self._database.transaction() as session:
            return [Dataset(self._database, dataset.name) for dataset in datasets.all_datasets(session)]

    def run(self, name: str | None = None) -> Run:
        """A stored run.

        Args:
            name: The default is the newest run.
        """
        with self._database.transaction() as session:
            return Run(self._database, lookup.run_named(session, name).name)

    def runs(self) -> list[Run]:
        """Every run, oldest first."""
        with self._database.transaction() as session:
            return [Run(self._database, run.name) for run in runs.find(session)]

    @documents("criteria")
    def stream(self, run: str, *, dataset: str | None = None, **options: Any) -> Stream:
        """A stream run, to `feed`, `push` or `catch_up`. It and its dataset are stored when first used.

        To resume a run, its name is enough. Its criteria and window are fixed; the other options may change.

        Args:
            run: The run's name.
            dataset: The default is the run's own, the first file's stem, or the only dataset.
            **options: `window` ("landmark", "sliding", "damped" with `decay`, or "adaptive" with `max_drift`);
                `window_size` and `pane_size`, as counts or as durations such as "28d";
                `keep`, the number of snapshots to keep or "all"; `publish`, a copy to keep fresh or "";
                `replace`, to start the run again with other criteria; `accept_leap`, to accept a leap in time;
                `miner` and its own options; `threads`; `memory`, `scheduler` and `partition_folder`, as for
                `Dataset.mine`; and the criteria, listed below.
        """
        return api.stream.Stream(self._database, run, dataset, options)

    @documents("criteria")
    def explain(
        self, items: Items, *, dataset: str | None = None, segment: str | None = None, **criteria: Any
    ) -> Explanation:
        """Like `Run.explain`, over a whole dataset and against any thresholds, with no run needed.

        Args:
            items: One item or several.
            dataset: It may be left out if there is only one.
            segment: With `by`, the attribute's value to look at.
            **criteria: The criteria, listed below, apart from `closed`, `maximal` and `top`.
        """
        with within_memory(None), self._database.transaction() as session:
            return analysis.explain.explain_in_dataset(session, dataset, segment, item_names(items), criteria)

    def sql(self, query: str, parameters: Parameters = None, *, read_only: bool = False) -> Result:
        """Run SQL in one transaction. A lone SELECT runs when its rows are asked for.

        Args:
            query: One or more statements. The last one gives the result.
            parameters: Values for the last statement's `?` or `$name` marks.
            read_only: Allow only what reads, as a read-only repository always does.
        """
        rows = queries.run_sql(self._database, query, parameters, read_only)
        settings: workbooks.Settings = [("query", query), *([("parameters", parameters)] if parameters else [])]
        return Result(self._database, rows, settings=lambda _: settings)

    def drop_run(self, name: str) -> None:
        """Delete a run with its snapshots and rules.

        Args:
            name: The run.
        """
        with self._database.transaction(write=True) as session:
            runs.drop(session, lookup.run_named(session, lookup.checked_name(name, "run")))

    def drop_dataset(self, name: str, *, drop_runs: bool = False) -> None:
        """Delete a dataset.

        Args:
            name: The dataset.
            drop_runs: Delete its runs too. Without this, a dataset that has runs is refused.
        """
        with self._database.transaction(write=True) as session:
            _drop_dataset(session, lookup.dataset_named(session, lookup.checked_name(name, "dataset")), drop_runs)

    def publish(self, path: PathLike) -> None:
        """Write a compact, consistent copy for BI tools.

        Args:
            path: The copy. Only an earlier such copy is overwritten.
        """
        copies.publish(self._database, resolved(path))

    def compact(self) -> tuple[int, int]:
        """Return free space to the disk. Gives the file's bytes before and after."""
        return copies.compact(self._database)

    def restore_views(self) -> None:
        """Create qpfdb's views again, which restores any that was dropped."""
        with self._database.transaction(write=True) as session:
            schema.install_views(session.connection)

    def check(self) -> list[str]:
        """Verify transactions, tidlists, checkpoints and patterns against each other. Returns the faults."""
        with self._database.transaction() as session:
            return _faults(session)

    @contextmanager
    def atomic(self) -> Iterator[None]:
        """In this `with` block, all changes are committed together, or none is."""
        with self._database.transaction(write=True):
            yield

    def release(self) -> None:
        """Let other processes have the file until this repository is next used."""
        self._database.release()

    def close(self, *, discard_if_new: bool = False) -> None:
        """Let go of the store.

        Args:
            discard_if_new: Delete the store if this repository's `connect` made it and it is still empty.
        """
        if discard_if_new and self._database.created and not self._database.closed:
            self._database.discard_if_empty()
        self._database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        where = "in memory" if self.path is None else repr(self._database.name)
        if self._database.closed:
            return f"<Repository {where}, closed>"
        return f"<Repository {where}: {counted(len(self.datasets()), 'dataset')}, {counted(len(self.runs()), 'run')}>"


def _drop_dataset(session: Session, dataset: DatasetRecord, drop_runs: bool) -> None:
    own = runs.find(session, dataset_id=dataset.dataset_id)
    if own and not drop_runs:
        raise InputError(
            f"The dataset {dataset.name!r} has {counted(len(own), 'run')}, such as {own[-1].name!r}, that would be "
            "lost with it. Add --drop-runs to go ahead."
        )
    for run in own:
        runs.drop(session, run)
    datasets.drop(session, dataset)
