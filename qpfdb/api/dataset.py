"""A stored dataset."""

from __future__ import annotations

from datetime import datetime
from typing import TYPE_CHECKING, Any, Unpack

from qpfdb.api.run import Run
from qpfdb.api.sources import fetched
from qpfdb.core.criteria import Criteria, CriteriaOptions
from qpfdb.core.display import counted, time_text
from qpfdb.core.records import DatasetRecord, user_time
from qpfdb.core.windows import Bound
from qpfdb.store import lookup
from qpfdb.store.database import Database

if TYPE_CHECKING:
    from qpfdb.api.stream import Stream
    from qpfdb.ingest.loading import LoadReport
    from qpfdb.miners import Miner
    from qpfdb.streams.settings import StreamOptions


class Dataset:
    """A named, append-only sequence of transactions. `len` counts them.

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
        record = self._record()
        return user_time(record.first_moment, record.time_kind)

    @property
    def last_time(self) -> datetime | int | None:
        record = self._record()
        return user_time(record.last_moment, record.time_kind)

    def append(self, data: Any, **options: Any) -> LoadReport:
        """Add transactions from anything that `Repository.load` takes: all of them, or none.

        Args:
            data: Files, folders, baskets, a table or a query's result. Its columns may differ from earlier loads'.
            **options: The input options, such as `transaction`, `item` and `time`.
        """
        from qpfdb.ingest.loading import add_data

        with self._database.transaction(write=True) as session:
            report = add_data(session, lookup.dataset_named(session, self.name), fetched(session, data), options)
        self.report = report
        return report

    def mine(
        self,
        *,
        run: str | None = None,
        replace: bool = False,
        miner: str | Miner | None = None,
        start: Bound | None = None,
        end: Bound | None = None,
        threads: int | None = None,
        scheduler: Any = None,
        **criteria: Any,
    ) -> Run:
        """Mine the dataset, or the part from `start` to `end`, and store the run: whole, or not at all.

        `run` names it; without one a fresh name is made up. `scheduler` is a Dask address or client.
        """
        from qpfdb.api.mining import chosen_miner
        from qpfdb.counting.workers import thread_count
        from qpfdb.runs.batch import claim_run_name, store_run

        parsed, threads = Criteria.parse(criteria), thread_count(threads)
        with chosen_miner(miner, scheduler) as chosen, self._database.transaction(write=True) as session:
            dataset = lookup.dataset_named(session, self.name)
            name = claim_run_name(session, self.name, run, replace)
            store_run(session, dataset, name, parsed, chosen, (start, end), threads)
        return Run(self._database, name)

    def stream(self, *, run: str, **options: Any) -> Stream:
        """Create or resume a stream run, and take the snapshots that the stored transactions allow.

        A new run needs its criteria, `window` ("landmark" or "sliding"), `window_size` and `pane_size`.
        """
        from qpfdb.api.stream import Stream

        stream = Stream(self._database, run, self.name, options)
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
