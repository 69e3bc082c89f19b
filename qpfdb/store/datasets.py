"""Datasets: their items, transactions and tidlists."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import asdict, replace
from itertools import pairwise

import numpy as np
import pyarrow as pa
from sqlalchemy import delete

from qpfdb.core import compute as pc
from qpfdb.core.descriptions import DESCRIPTIONS
from qpfdb.core.progress import progress
from qpfdb.core.ragged import Ints, Longs, Ragged, offsets_of
from qpfdb.core.records import DatasetRecord
from qpfdb.core.ticks import DAY
from qpfdb.core.transactions import Transactions
from qpfdb.core.windows import Window
from qpfdb.store import attributes, lines, tables, terms
from qpfdb.store.session import Session
from qpfdb.store.window_rows import window_rows

# Transactions are written in stretches of about so many items, which bounds the memory of a load.
_STRETCH_ENTRIES = 4_000_000
# A stream reads what it has just added, so up to so many new items, or entries of new baskets, stay in memory.
_REMEMBERED = 100_000
NO_NAMES = pa.nulls(0, pa.string())
_DATASET_TABLES = (
    tables.datasets, tables.sources, tables.items, tables.transactions, tables.tidlists, tables.lines,
    tables.descriptions, tables.attributes, tables.marks, tables.contributions, tables.deleted,
)  # fmt: skip


def all_datasets(session: Session) -> list[DatasetRecord]:
    rows = session.records(tables.datasets)
    records = [DatasetRecord(attribute_names=tuple(row.pop("attribute_names")), **row) for row in rows]
    return sorted(records, key=lambda dataset: dataset.dataset_id)


def create(session: Session, name: str) -> DatasetRecord:
    dataset = DatasetRecord(session.next_id(tables.datasets.c.dataset_id), name)
    session.add_records(tables.datasets, [asdict(dataset)])
    return dataset


def drop(session: Session, dataset: DatasetRecord) -> None:
    for table in _DATASET_TABLES:
        session.execute(delete(table).where(table.c.dataset_id == dataset.dataset_id))
    terms.forget(session, dataset)


def item_names(session: Session, dataset: DatasetRecord, known: pa.Array = NO_NAMES) -> pa.Array:
    """The dataset's item names by id. Within one revision items are only added, so those `known` are not read again."""
    if len(known) == dataset.items:
        return known
    wanted = dataset.dataset_id, len(known), dataset.items
    if (newest := session.memory.get(tables.items)) and newest[0] == wanted:
        return pa.concat_arrays([known, newest[1].cast(pa.string())])
    rows = session.arrow(
        f"SELECT item FROM {tables.items} WHERE dataset_id = ? AND item_id >= ? ORDER BY item_id",
        [dataset.dataset_id, len(known)],
    )
    return pa.concat_arrays([known, *rows["item"].chunks])


def append(
    session: Session,
    dataset: DatasetRecord,
    names: pa.Array,
    used: pa.Array,
    parts: Iterable[tuple[Transactions, pa.Array | None]],
    total: int,
) -> DatasetRecord:
    """Store `total` canonical transactions after the dataset's own, whose item names are `names`.

    They come in parts, each with its source ids. `used` has the item names of all parts, in code-point order.
    """
    ids = pc.index_in(used, names).fill_null(-1).to_numpy().copy()
    fresh = ids < 0
    ids[fresh] = np.arange(len(names), len(names) + np.count_nonzero(fresh))
    new_names = used.filter(fresh)
    session.insert(tables.items, {"item_id": ids[fresh], "item": new_names}, dataset_id=dataset.dataset_id)
    if len(new_names) <= _REMEMBERED:
        session.memory[tables.items] = (dataset.dataset_id, len(names), len(names) + len(new_names)), new_names
    grown, kinds = dataset, set[str]()
    for added, source_ids in parts:
        own_ids = ids if len(added.names) == len(used) else ids[pc.index_in(added.names, used).to_numpy()]
        offsets = added.baskets.offsets
        cuts = np.searchsorted(offsets, np.arange(0, offsets[-1], _STRETCH_ENTRIES))
        for start, stop in pairwise(sorted({0, len(added), *cuts.tolist()})):
            progress("Storing transactions", (grown.transactions - dataset.transactions) / total)
            sources = None if source_ids is None else source_ids[start:stop]
            grown = _append_stretch(session, grown, added.slice(start, stop), own_ids, sources)
        kinds |= added.lines.keys()
    for kind in filter(kinds.__contains__, DESCRIPTIONS):
        grown = lines.describe_items(session, grown, kind)
    return save(session, dataset, replace(grown, items=dataset.items + int(np.count_nonzero(fresh))))


def _append_stretch(
    session: Session, dataset: DatasetRecord, added: Transactions, ids: Ints, source_ids: pa.Array | None
) -> DatasetRecord:
    _write_stretch(session, dataset.dataset_id, dataset.transactions + 1, added, ids, source_ids)
    grown = replace(
        attributes.append(session, lines.append(session, dataset, added, ids), added),
        time_kind=added.time_kind,
        transactions=dataset.transactions + len(added),
    )
    if added.times is not None:
        first = int(added.times[0]) if dataset.first_moment is None else dataset.first_moment
        grown = replace(grown, first_moment=first, last_moment=int(added.times[-1]))
    if added.utc_offsets is not None:
        first = int(added.utc_offsets[0]) if dataset.first_offset is None else dataset.first_offset
        grown = replace(grown, first_offset=first, last_offset=int(added.utc_offsets[-1]))
    return grown


def save(session: Session, stored: DatasetRecord, changed: DatasetRecord) -> DatasetRecord:
    changes = {name: value for name, value in vars(changed).items() if value != getattr(stored, name)}
    session.update(tables.datasets, changes, dataset_id=stored.dataset_id)
    return changed


def _write_stretch(
    session: Session, dataset_id: int, first_tid: int, stretch: Transactions, ids: Ints, source_ids: pa.Array | None
) -> None:
    baskets = stretch.baskets.mapped(ids)
    columns = {
        "tid": np.arange(first_tid, first_tid + len(stretch), dtype=np.int32),
        "label": stretch.labels,
        "moment": stretch.times,
        "size": stretch.baskets.lengths,
        "item_ids": baskets.to_arrow(),
        "utc_offset": stretch.utc_offsets,
        "source_id": source_ids,
    }
    session.insert(tables.transactions, columns, dataset_id=dataset_id)
    if len(baskets.values) <= _REMEMBERED:
        session.memory[tables.transactions] = (dataset_id, first_tid, first_tid + len(stretch) - 1), baskets
    tidlists = stretch.baskets.inverted(len(ids))
    supports = tidlists.lengths
    used = supports > 0
    tids = Ragged(offsets_of(supports[used]), tidlists.values + first_tid)
    session.insert(
        tables.tidlists,
        {"item_id": ids[used], "support": supports[used], "tids": tids.to_arrow()},
        dataset_id=dataset_id,
        first_tid=first_tid,
        last_tid=first_tid + len(stretch) - 1,
    )


def _window_columns(session: Session, dataset: DatasetRecord, window: Window, columns: str) -> pa.Table:
    return window_rows(session, tables.transactions, dataset, window, columns)


def read_transactions(session: Session, dataset: DatasetRecord, window: Window, names: pa.Array) -> Transactions:
    """The window's transactions with all that describes them. Each basket's items are in code-point order."""
    rows = _window_columns(session, dataset, window, "item_ids, moment, label")
    baskets = Ragged.from_arrow(rows["item_ids"])
    columns = {kind: lines.read(session, dataset, window, kind, baskets.lengths) for kind in lines.KINDS}
    return Transactions(
        names,
        baskets,
        rows["label"].combine_chunks(),
        None if dataset.time_kind == "none" else rows["moment"].to_numpy(),
        dataset.time_kind,
        read_utc_offsets(session, dataset, window),
        {name: attributes.read(session, dataset, window, name) for name in dataset.attribute_names},
        {kind: column for kind, column in columns.items() if column.null_count < len(column)},
    )


def first_tid_after(session: Session, dataset: DatasetRecord, instant: int) -> int:
    """The first transaction that is later than this instant, or else the next tid."""
    offset = dataset.first_offset or 0
    found = session.arrow(
        f"""SELECT min(tid) FROM {tables.transactions} WHERE dataset_id = ? AND moment > ?
            AND moment - 1000000 * coalesce(utc_offset, {offset})::BIGINT > ?""",
        [dataset.dataset_id, instant - (0 if dataset.first_offset is None else DAY), instant],
    )
    return found[0][0].as_py() or dataset.transactions + 1


def namesakes(session: Session, dataset: DatasetRecord, labels: pa.Array, days: Longs | None) -> tuple[Longs, Longs]:
    """Each pair of a position in `labels` and a tid with that label, on the day that starts at that time."""
    wanted, same_day = {"position": np.arange(len(labels)), "label": labels}, ""
    if days is not None:
        wanted["day"] = days
        same_day = f"""AND moment - (moment % {DAY} + {DAY}) % {DAY} = w.day
            AND moment BETWEEN {days.min()} AND {days.max() + DAY}"""
    with session.holding(pa.table(wanted)) as held:
        rows = session.arrow(
            f"""SELECT w.position, t.tid::BIGINT FROM {tables.transactions} t, {held} w
            WHERE dataset_id = {dataset.dataset_id} AND t.label = w.label {same_day} ORDER BY ALL"""
        )
    return rows[0].to_numpy(), rows[1].to_numpy()


def read_baskets(session: Session, dataset: DatasetRecord, window: Window) -> Ragged:
    wanted = dataset.dataset_id, window.first_tid, window.last_tid
    if (newest := session.memory.get(tables.transactions)) and newest[0] == wanted:
        return newest[1]
    return Ragged.from_arrow(_window_columns(session, dataset, window, "item_ids")["item_ids"])


def count_entries(session: Session, dataset: DatasetRecord, window: Window) -> int:
    """How many items the window's transactions hold in all."""
    query = f"SELECT sum(size)::BIGINT FROM {tables.transactions} WHERE dataset_id = ? AND tid BETWEEN ? AND ?"
    return session.arrow(query, [dataset.dataset_id, window.first_tid, window.last_tid])[0][0].as_py() or 0


def read_column(session: Session, dataset: DatasetRecord, window: Window, column: str) -> pa.Array:
    """The `label`, `size`, `utc_offset` or `source_id` of each of the window's transactions."""
    return _window_columns(session, dataset, window, column)[column].combine_chunks()


def read_utc_offsets(session: Session, dataset: DatasetRecord, window: Window) -> Ints | None:
    if dataset.first_offset is None:
        return None
    return read_column(session, dataset, window, "utc_offset").fill_null(dataset.first_offset).to_numpy()


def read_times(session: Session, dataset: DatasetRecord, window: Window) -> Longs:
    return _window_columns(session, dataset, window, "moment")["moment"].to_numpy()


def read_column_at(session: Session, dataset: DatasetRecord, column: str, tids: Longs) -> pa.ChunkedArray:
    """The `moment` or `label` of each of these tids, which must be ascending and distinct."""
    with session.holding(pa.table({"tid": tids})) as wanted:
        return session.arrow(
            f"""SELECT {column} FROM {tables.transactions} SEMI JOIN {wanted} USING (tid)
            WHERE dataset_id = ? AND tid BETWEEN ? AND ? ORDER BY tid""",
            [dataset.dataset_id, int(tids.min(initial=2**31)), int(tids.max(initial=0))],
        )[column]


class StoredTidlists:
    """A window's tidlists, read for just the items that are asked for."""

    def __init__(self, session: Session, dataset: DatasetRecord, window: Window) -> None:
        self._session, self._dataset, self._window = session, dataset, window
        self._overlapping = (
            f"dataset_id = {dataset.dataset_id} AND last_tid >= {window.first_tid} AND first_tid <= {window.last_tid}"
        )
        self._bounds: Longs | None = None
        self._all_inside = False

    def support_bounds(self) -> Longs:
        if self._bounds is None:
            rows = self._session.arrow(
                f"""SELECT item_id, sum(support)::BIGINT AS support,
                    min(first_tid) >= {self._window.first_tid} AND max(last_tid) <= {self._window.last_tid} AS inside
                FROM {tables.tidlists} WHERE {self._overlapping} GROUP BY item_id"""
            )
            self._all_inside = bool(rows["inside"].to_numpy().all())
            self._bounds = np.zeros(self._dataset.items, np.int64)
            self._bounds[rows["item_id"].to_numpy()] = rows["support"].to_numpy()
        return self._bounds

    def has_exact_bounds(self) -> bool:
        """A stored stretch of a tidlist counts whole, even if part of it lies outside the window."""
        self.support_bounds()
        return self._all_inside

    def read(self, items: Ints) -> Ragged:
        with self._session.holding(pa.table({"item_id": items})) as wanted:
            rows = self._session.arrow(
                f"""SELECT item_id, first_tid, last_tid, tids FROM {tables.tidlists} SEMI JOIN {wanted} USING (item_id)
                WHERE {self._overlapping}"""
            )
        place = np.zeros(self._dataset.items, np.int64)
        place[items] = np.arange(len(items))
        places, firsts, lasts = (
            place[rows["item_id"].to_numpy()],
            rows["first_tid"].to_numpy(),
            rows["last_tid"].to_numpy(),
        )
        order = np.lexsort((firsts, places))
        stretches = Ragged.from_arrow(rows["tids"])
        del rows
        stretches = stretches.take(order)
        positions = stretches.values
        positions -= self._window.first_tid
        tidlists = Ragged(stretches.offsets[np.searchsorted(places[order], np.arange(len(items) + 1))], positions)
        if (firsts < self._window.first_tid).any() or (lasts > self._window.last_tid).any():
            return tidlists.keep_values((positions >= 0) & (positions < len(self._window)))
        return tidlists
