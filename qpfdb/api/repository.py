"""A store, and the way into it."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, Unpack

from qpfdb.api.dataset import Dataset
from qpfdb.api.results import Result
from qpfdb.api.run import Run
from qpfdb.core.criteria import CriteriaOptions, Items, item_names
from qpfdb.core.display import counted
from qpfdb.core.errors import InputError
from qpfdb.core.records import DatasetRecord
from qpfdb.store import copies, datasets, lookup, queries, runs, schema, sources
from qpfdb.store.database import Database
from qpfdb.store.files import PathLike, resolved
from qpfdb.store.session import Parameters, Session

if TYPE_CHECKING:
    from qpfdb.api.stream import Stream
    from qpfdb.core.explanation import Explanation
    from qpfdb.streams.settings import StreamOptions


def connect(path: PathLike | None = None, *, read_only: bool = False, create: bool = True) -> Repository:
    """Open the store at `path`, or one in memory.

    Unless it is `read_only`, an older store is upgraded, and a missing one is made if `create` allows.
    Several processes can read a store at once, but one that writes has it alone.
    """
    return Repository(Database(path, read_only, create))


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

    def load(
        self,
        data: Any,
        name: str | None = None,
        *,
        append: bool = False,
        replace: bool = False,
        drop_runs: bool = False,
        **options: Any,
    ) -> Dataset:
        """Store transactions as the dataset `name`: all of them, or none.

        `data` is a path, several paths, lists of items, an Arrow array or table, a data frame, or the result
        of `sql`. The name defaults to the file's stem. An existing dataset needs `append` or `replace`.
        """
        from qpfdb.ingest.loading import add_data, default_dataset

        if append and replace:
            raise InputError("--append and --replace cannot be combined. Give one of them.")
        with self._database.transaction(write=True) as session:
            name = (
                default_dataset(session, data, extending=append)
                if name is None
                else lookup.checked_name(name, "dataset")
            )
            dataset = (
                lookup.dataset_named(session, name)
                if append and datasets.all_datasets(session)
                else lookup.find_dataset(session, name)
            )
            if dataset and replace:
                # The query may read the very dataset that it replaces.
                data = Result(self._database, data.to_arrow()) if isinstance(data, Result) else data
                _drop_dataset(session, dataset, drop_runs)
            elif dataset and not append:
                raise InputError(
                    f"The dataset {name!r} already exists. Add to it with --append, start afresh with --replace, "
                    "or choose another name with --dataset."
                )
            report = add_data(session, dataset if dataset and append else datasets.create(session, name), data, options)
        return Dataset(self._database, name, report)

    def load_once(self, path: PathLike, name: str | None = None, **options: Any) -> Dataset:
        """The dataset that was made from this file with these options, loading it if there is none."""
        from qpfdb.ingest import readers
        from qpfdb.ingest.loading import data_paths

        if len(paths := data_paths(path)) != 1:
            raise InputError("load_once takes the path of one file. For other data, use load.")
        digest, stem = readers.fingerprint(paths[0], options), readers.default_name(paths[0])
        with self._database.transaction() as session:
            whole = [source for source in sources.find(session, digest=digest) if source.opening]
            made = {source.dataset_id: source.transactions for source in whole if source.stretches[0].first_tid == 1}
            for dataset in sorted(datasets.all_datasets(session), key=lambda dataset: dataset.name != stem):
                if made.get(dataset.dataset_id) == dataset.transactions and name in (None, dataset.name):
                    return Dataset(self._database, dataset.name)
            if taken := lookup.find_dataset(session, name or stem):
                other = "was made from other content or with other input options"
                raise InputError(
                    f"The dataset {taken.name!r} {'holds more than this file' if taken.dataset_id in made else other}. "
                    "Leave out the file to mine it as stored, choose another --dataset, or use `qpfdb load --replace`."
                )
        return self.load(path, name, **options)

    def dataset(self, name: str | None = None) -> Dataset:
        """A stored dataset; with no name, the only one."""
        with self._database.transaction() as session:
            return Dataset(self._database, lookup.dataset_named(session, name).name)

    def datasets(self) -> list[Dataset]:
        """Every dataset, oldest first."""
        with self._database.transaction() as session:
            return [Dataset(self._database, dataset.name) for dataset in datasets.all_datasets(session)]

    def run(self, name: str | None = None) -> Run:
        """A stored run; with no name, the newest."""
        with self._database.transaction() as session:
            return Run(self._database, lookup.run_named(session, name).name)

    def runs(self) -> list[Run]:
        """Every run, oldest first."""
        with self._database.transaction() as session:
            return [Run(self._database, run.name) for run in runs.find(session)]

    def stream(self, run: str, *, dataset: str | None = None, **options: Unpack[StreamOptions]) -> Stream:
        """A stream run, to `feed`, `push` or `catch_up`. It and its dataset are stored when first used."""
        from qpfdb.api.stream import Stream

        return Stream(self._database, run, dataset, options)

    def explain(self, items: Items, *, dataset: str | None = None, **criteria: Unpack[CriteriaOptions]) -> Explanation:
        """Like `Run.explain`, over a whole dataset and against any thresholds, with no run needed."""
        from qpfdb.analysis.explain import explain_in_dataset

        with self._database.transaction() as session:
            return explain_in_dataset(session, dataset, item_names(items), criteria)

    def sql(self, query: str, parameters: Parameters = None) -> Result:
        """Run SQL, with values for its `?` or `$name` marks. A lone SELECT runs when its rows are asked for."""
        with self._database.transaction(write=not self._database.read_only) as session:
            return Result(self._database, queries.run_statements(session, query, parameters, self._database.read_only))

    def drop_run(self, name: str) -> None:
        """Delete a run with its snapshots and rules."""
        with self._database.transaction(write=True) as session:
            runs.drop(session, lookup.run_named(session, lookup.checked_name(name, "run")))

    def drop_dataset(self, name: str, *, drop_runs: bool = False) -> None:
        """Delete a dataset. One that has runs needs `drop_runs`."""
        with self._database.transaction(write=True) as session:
            _drop_dataset(session, lookup.dataset_named(session, lookup.checked_name(name, "dataset")), drop_runs)

    def publish(self, path: PathLike) -> None:
        """Write a compact, consistent copy for BI tools. Only an earlier such copy is overwritten."""
        copies.publish(self._database, resolved(path))

    def compact(self) -> tuple[int, int]:
        """Return free space to the disk. Gives the file's bytes before and after."""
        return copies.compact(self._database)

    def restore_views(self) -> None:
        """Make qpfdb's views anew, should one have been dropped."""
        with self._database.transaction(write=True) as session:
            schema.install_views(session.connection)

    def check(self) -> list[str]:
        """Verify transactions, tidlists, checkpoints and patterns against each other. Returns the faults."""
        from qpfdb.analysis.checks import faults

        with self._database.transaction() as session:
            return faults(session)

    @contextmanager
    def atomic(self) -> Iterator[None]:
        """Make the calls inside one transaction."""
        with self._database.transaction(write=True):
            yield

    def release(self) -> None:
        """Let other processes have the file until this repository is next used."""
        self._database.release()

    def close(self, *, discard_if_new: bool = False) -> None:
        """Let go of the store. With `discard_if_new`, one that this call's `connect` made is deleted if still empty."""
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
