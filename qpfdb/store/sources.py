"""Which files a dataset's transactions came from."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import groupby

import pyarrow as pa
from sqlalchemy import insert, select, update

from qpfdb.core import compute as pc
from qpfdb.core.windows import Window
from qpfdb.store.session import Session
from qpfdb.store.tables import sources

# The source id of a transaction that came from one of several files, if it is not known which.
UNKNOWN = 0


@dataclass(frozen=True)
class SourceRecord:
    """A file, and the stretches of tids that hold it, in the file's order.

    Files that were loaded together share their stretch, and have no `opening`.
    """

    dataset_id: int
    source_id: int
    name: str
    location: str
    digest: str | None
    opening: str | None
    stretches: tuple[Window, ...]

    @property
    def transactions(self) -> int:
        return sum(map(len, self.stretches))


def find(session: Session, location: str = "", **wanted: object) -> list[SourceRecord]:
    """The sources with these column values, oldest first. A file that has moved is at each of its locations."""
    query = select(sources).filter_by(**wanted).where(sources.c.location.contains(location))
    rows = session.rows(query.order_by("source_id", "first_tid"))
    found = []
    for _, group in groupby(rows, lambda row: row["source_id"]):
        stretches = [dict(row) for row in group]
        windows = tuple(Window(row.pop("first_tid"), row.pop("last_tid")) for row in stretches)
        found.append(SourceRecord(**stretches[0], stretches=windows))
    return found


def file_names(session: Session, dataset_id: int, source_ids: pa.Array) -> pa.Array:
    """The file name of each of these sources; null for none, or for an unknown one."""
    rows = session.arrow(f"SELECT DISTINCT source_id, name FROM {sources} WHERE dataset_id = ?", [dataset_id])
    return rows["name"].combine_chunks().take(pc.index_in(source_ids, rows["source_id"].combine_chunks()))


def next_id(session: Session) -> int:
    return session.next_id(sources.c.source_id)


def add(session: Session, dataset_id: int, source_id: int, stretch: Window, **facts: str | None) -> None:
    tids = {"first_tid": stretch.first_tid, "last_tid": stretch.last_tid}
    session.execute(insert(sources).values(dataset_id=dataset_id, source_id=source_id, **tids, **facts))


def extend(session: Session, source: SourceRecord, stretch: Window) -> None:
    last = source.stretches[-1]
    if last.last_tid + 1 == stretch.first_tid:
        own = update(sources).filter_by(source_id=source.source_id, first_tid=last.first_tid)
        session.execute(own.values(last_tid=stretch.last_tid))
    else:
        facts = {column.name: getattr(source, column.name) for column in sources.c if not column.name.endswith("_tid")}
        session.execute(insert(sources).values(first_tid=stretch.first_tid, last_tid=stretch.last_tid, **facts))


def amend(session: Session, source: SourceRecord, **facts: str) -> None:
    session.execute(update(sources).filter_by(source_id=source.source_id).values(facts))
