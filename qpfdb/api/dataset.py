"""A stored dataset."""

from __future__ import annotations

from datetime import datetime
from typing import TYPE_CHECKING, Any

from qpfdb import api, ingest, partitions, runs
from qpfdb.api.keywords import documents
from qpfdb.api.run import Run
from qpfdb.api.sources import fetched, loading_within
from qpfdb.core.display import counted, time_text
from qpfdb.core.errors import InputError
from qpfdb.core.records import DatasetRecord, user_time
from qpfdb.core.windows import Bound
from qpfdb.store import lookup
from qpfdb.store.database import Database
from qpfdb.store.engine import spill_folder, within_memory
from qpfdb.store.files import PathLike
from qpfdb.store.scrubbing import scrub

if TYPE_CHECKING:
    from qpfdb.api.stream import Stream
    from qpfdb.ingest.deleting import DeleteReport
    from qpfdb.ingest.loading import LoadReport
    from qpfdb.miners import Miner


class Dataset:
    """A named sequence of transactions. `len` counts them.

    `report` tells what the `load` or `append` through this object added.
    """

    def __init__(self, database: Database, name: str, report: LoadReport | None = None) -> None:
        self._database, self.name, self.report = database, name, report

    def _record(self) -> DatasetRecord:
        with self._database.transaction() as session:
            return lookup.dataset_named(session, self.name)

    def __len__(self) -> int:
        return self._record().transactions

    @property
    def first_time(self) -> datetime | int | None:
        """The time of its first transaction."""
        record = self._record()
        return user_time(record.first_moment, record.time_kind)

    @property
    def last_time(self) -> datetime | int | None:
        """The time of its last transaction."""
        record = self._record()
        return user_time(record.last_moment, record.time_kind)

    @documents("input")
    def append(
        self,
        data: Any,
        *,
        on_conflict: str | None = None,
        accept_leap: bool = False,
        memory: str | int | None = None,
        **options: Any,
    ) -> LoadReport:
        """Add transactions from anything that `Repository.load` takes: all of them, or none.

        Those seen before are skipped. Late ones take their place in time, and the runs are revised.

        Args:
            data: Files, folders, baskets, a table or a query's result. Its columns may differ from earlier loads'.
            on_conflict: "replace", "merge" or "keep-both", where a stored transaction comes again with other content.
                The default refuses the input.
            accept_leap: Accept a leap in time that a stream would take for a mistyped date.
            memory: As for `Repository.load`.
            **options: The input options, listed below.
        """
        consent = ingest.plans.Consent(on_conflict, accept_leap)
        with loading_within(self._database, memory), self._database.transaction(write=True) as session:
            report = ingest.loading.add_data(
                session, lookup.dataset_named(session, self.name), fetched(session, data), options, consent
            )
        self.report = report
        return report

    def delete(self, where: str, *, dry_run: bool = False) -> DeleteReport:
        """Delete transactions for good, and revise the runs.

        The store and its streams' published copies are then written afresh, so that no trace is left in them.

        Args:
            where: A DuckDB expression over `label`, `time`, `step`, `length`, `items`, `source` and the attributes.
            dry_run: Only report what would be deleted.

        Example:
            >>> import qpfdb
            >>> qpfdb.connect().load([["tea", "jam"], ["tea"]]).delete("list_contains(items, 'jam')")
            1 transaction
        """
        if not dry_run and self._database.in_transaction:
            raise InputError("A deletion rewrites the store, so it cannot be part of a larger transaction.")
        with loading_within(self._database, None), self._database.transaction(write=not dry_run) as session:
            report = ingest.deleting.delete(session, lookup.dataset_named(session, self.name), where, dry_run)
        if not dry_run:
            # Even if nothing matched: an earlier deletion may have been cut short after its commit.
            scrub(self._database)
        return report

    @documents("criteria")
    def mine(
        self,
        *,
        run: str | None = None,
        replace: bool = False,
        miner: str | Miner | type | None = None,
        start: Bound | None = None,
        end: Bound | None = None,
        threads: int | None = None,
        memory: str | int | None = None,
        scheduler: Any = None,
        partition_folder: PathLike | None = None,
        **criteria: Any,
    ) -> Run:
        """Mine the dataset, or a part of it, and store the run: whole, or not at all.

        Args:
            run: The run's name. The default is a fresh one.
            replace: Replace the batch run of that name.
            miner: An installed miner's name, or a class or an instance. The default is "eclat".
            start: The first tid or time to mine.
            end: The last one. A date means its whole day.
            threads: The default is one for each core.
            memory: Work within about this much memory, such as "1GB". The default is half of the machine's.
                A window that does not fit is mined in partitions, with the same result.
            scheduler: A Dask scheduler's address, or a client, to search on.
            partition_folder: A folder or a URL for the partitions, which all workers must see. The default is the
                store's own folder.
            **criteria: The criteria, listed below, and the miner's own options.

        Example:
            >>> import qpfdb
            >>> sales = qpfdb.connect().load([["tea", "jam"], ["tea"], ["tea", "jam"], ["tea"]], "sales")
            >>> sales.mine(min_support=2, max_period=2, run="regular")
            <Run 'regular': on 'sales', 3 periodic-frequent patterns>
        """
        definition = runs.definition.Definition.parse(criteria, miner, batch=True)
        runs.definition.check_scheduler(definition.miner.name, scheduler)
        with (
            within_memory(memory),
            partitions.workspace.working_in(spill_folder(self._database.path), partition_folder, scheduler),
            self._database.transaction(write=True) as session,
        ):
            dataset = lookup.dataset_named(session, self.name)
            name = runs.batch.claim_run_name(session, self.name, run, replace)
            runs.batch.store_run(session, dataset, name, definition, runs.windows.Range(start, end), threads)
        return Run(self._database, name)

    @documents("criteria")
    def stream(self, *, run: str, **options: Any) -> Stream:
        """Create or resume a stream run, and take the snapshots that the stored transactions allow.

        Args:
            run: The run's name.
            **options: As for `Repository.stream`. A new run needs its criteria, `window`, `window_size` and
                `pane_size`.

        Example:
            >>> import qpfdb
            >>> sales = qpfdb.connect().load([["tea", "jam"], ["tea"], ["tea", "jam"]])
            >>> live = sales.stream(run="live", window="sliding", window_size=3, pane_size=1, min_support=2)
            >>> live.push([["jam"]])
            [<Run 'live', snapshot 2: tids 2 to 4: 2 patterns, 0 new, 1 lost>]
        """
        stream = api.stream.Stream(self._database, run, self.name, options)
        for _ in stream.catch_up():
            pass
        return stream

    def __repr__(self) -> str:
        if self._database.closed:
            return f"<Dataset {self.name!r} of a closed repository>"
        record = self._record()
        span = "" if record.first_moment is None else f", {time_text(self.first_time)} to {time_text(self.last_time)}"
        size = f"{counted(record.transactions, 'transaction')}, {counted(record.items, 'item')}"
        return f"<Dataset {self.name!r}: {size}{span}>"
