"""Which files a dataset has read, what was in them, and what must not be read again."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass

import numpy as np
import pyarrow as pa
from sqlalchemy import delete, insert

from qpfdb.core import compute as pc
from qpfdb.core.ragged import Longs, Mask, offsets_of
from qpfdb.store import tables
from qpfdb.store.session import Session
from qpfdb.store.tables import sources

# The source id of a transaction that came from one of several files, if it is not known which.
UNKNOWN = 0
REWRITTEN = "-rewritten"


@dataclass(frozen=True)
class SourceRecord:
    """A file as it was last read.

    `location` holds hashes of the places where it has been, the newest last, with `REWRITTEN` after one where another
    version has taken its place. `digest` hashes the input options and its content, once it has been read to its end.
    `start_digest` hashes the options and its `size` bytes, so that it is known after it has grown. `end_digest`
    hashes the last of those bytes alone, so that a file with labels is also known under other options.
    `transactions` counts those read; it is None for a file from an older format. The files that such a format loaded
    together have their marks in one further source, which has no location.
    """

    dataset_id: int
    source_id: int
    name: str | None = None
    location: str = ""
    digest: str | None = None
    size: int | None = None
    start_digest: str | None = None
    transactions: int | None = 0
    end_digest: str | None = None

    @property
    def is_spare(self) -> bool:
        """Whether it only records a file that had no transactions, or whose place another took."""
        return self.transactions == 0 and self.name is None

    @property
    def path_marks(self) -> list[str]:
        """The hash of each path in `location`."""
        return [place.rpartition(":")[2].removesuffix(REWRITTEN) for place in self.location.split()]


def find(session: Session, dataset_id: int) -> list[SourceRecord]:
    """The dataset's sources, oldest first."""
    rows = session.arrow(f"FROM {sources} WHERE dataset_id = {dataset_id} ORDER BY source_id")
    return list(map(SourceRecord, *(column.to_pylist() for column in rows.columns)))


def file_names(session: Session, dataset_id: int, source_ids: pa.Array) -> pa.Array:
    """The file name of each of these sources; null for none, or for an unknown one."""
    rows = session.arrow(f"SELECT source_id, name FROM {sources} WHERE dataset_id = ?", [dataset_id])
    return rows["name"].combine_chunks().take(pc.index_in(source_ids, rows["source_id"].combine_chunks()))


def next_id(session: Session) -> int:
    return session.next_id(sources.c.source_id)


def save(session: Session, source: SourceRecord) -> None:
    session.execute(delete(sources).filter_by(source_id=source.source_id))
    session.execute(insert(sources).values(asdict(source)))


def tids_from(session: Session, source: SourceRecord, newest: int | None = None) -> Longs:
    """The tids of the source's stored transactions, or of only so many of the newest, ascending."""
    query = f"SELECT tid::BIGINT FROM {tables.transactions} WHERE source_id = {source.source_id} ORDER BY tid DESC"
    return session.arrow(query if newest is None else f"{query} LIMIT {newest}")[0].to_numpy()[::-1].copy()


def unlabelled_from_unknown(session: Session, dataset_id: int) -> Longs:
    """The ascending tids of the transactions that have no label, and came from one of several files."""
    query = f"""SELECT tid::BIGINT FROM {tables.transactions}
        WHERE dataset_id = {dataset_id} AND source_id = {UNKNOWN} AND label IS NULL ORDER BY tid"""
    return session.arrow(query)[0].to_numpy()


def count_from(session: Session, dataset_id: int) -> int:
    """How many of the dataset's transactions came from files."""
    query = f"SELECT count(source_id) FROM {tables.transactions} WHERE dataset_id = {dataset_id}"
    return session.arrow(query)[0][0].as_py()


def read_marks(session: Session, source: SourceRecord, start: int = 0, stop: int = 2**31 - 1) -> Longs:
    stop = max(start, min(stop, source.transactions or 0))
    marks = np.empty(stop - start, np.int64)
    query = f"""SELECT position, mark FROM {tables.marks}
        WHERE source_id = {source.source_id} AND position >= {start} AND position < {stop}"""
    for rows in session.batches(query):
        marks[rows[0].to_numpy() - start] = rows[1].to_numpy()
    return marks


def all_marks(session: Session, dataset_id: int) -> dict[int, Longs]:
    """The marks (a hash for each transaction read) of each of the dataset's sources, by source id."""
    known = [source for source in find(session, dataset_id) if source.transactions]
    ids = np.array([source.source_id for source in known])
    offsets = offsets_of(np.array([source.transactions for source in known], np.int64))
    marks = np.empty(offsets[-1], np.int64)
    query = f"SELECT source_id, position, mark FROM {tables.marks} WHERE dataset_id = {dataset_id}"
    for rows in session.batches(query):
        marks[offsets[ids.searchsorted(rows[0].to_numpy())] + rows[1].to_numpy()] = rows[2].to_numpy()
    return dict(zip(ids.tolist(), np.split(marks, offsets[1:-1]), strict=False))


def were_read(session: Session, dataset_id: int, marks: Longs, apart_from: Sequence[int]) -> Mask:
    """Which of these marks the dataset's sources have, apart from those with these ids."""
    others = ", ".join(map(str, (UNKNOWN, *apart_from)))
    with session.holding(pa.table({"mark": marks})) as wanted:
        rows = session.arrow(
            f"""SELECT mark FROM {tables.marks} SEMI JOIN {wanted} USING (mark)
            WHERE dataset_id = {dataset_id} AND source_id NOT IN ({others})"""
        )
    return np.isin(marks, rows[0].to_numpy())


def write_marks(session: Session, source: SourceRecord, start: int, parts: Iterable[tuple[int, Longs]]) -> None:
    """Replace the source's marks from this position on. Each part follows its own first position."""
    if start < (source.transactions or 0):
        session.driver.execute(
            f"DELETE FROM {tables.marks} WHERE source_id = {source.source_id} AND position >= {start}"
        )
    for first, marks in parts:
        rows = {"position": np.arange(first, first + len(marks), dtype=np.int32), "mark": marks}
        session.insert(tables.marks, rows, dataset_id=source.dataset_id, source_id=source.source_id)


def read_contributions(session: Session, dataset_id: int, identities: Longs) -> pa.Table:
    """What each source gave to the merged transactions among those with these identities."""
    with session.holding(pa.table({"identity": identities})) as wanted:
        return session.arrow(
            f"""SELECT * EXCLUDE (dataset_id) FROM {tables.contributions} SEMI JOIN {wanted} USING (identity)
            WHERE dataset_id = {dataset_id}"""
        )


def add_contributions(session: Session, dataset_id: int, rows: pa.Table) -> None:
    session.insert(tables.contributions, rows, dataset_id=dataset_id)


def forget_contributions(session: Session, dataset_id: int, identities: Longs) -> None:
    if len(identities):
        with session.holding(pa.table({"identity": identities})) as gone:
            session.driver.execute(
                f"DELETE FROM {tables.contributions} WHERE dataset_id = {dataset_id} AND identity IN (FROM {gone})"
            )


def read_deleted(session: Session, dataset_id: int) -> tuple[Longs, Longs]:
    """The hashes of the identity and of the content of each deleted transaction that had a label."""
    rows = session.arrow(f"SELECT identity, content FROM {tables.deleted} WHERE dataset_id = {dataset_id}")
    return rows[0].to_numpy(), rows[1].to_numpy()


def add_deleted(session: Session, dataset_id: int, identities: Longs, contents: Longs) -> None:
    session.insert(tables.deleted, {"identity": identities, "content": contents}, dataset_id=dataset_id)
