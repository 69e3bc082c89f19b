"""The store's terms: the items and categories that its patterns are made of.

Patterns hold term ids. These run from 1 without gaps, over the whole store, so that a view can turn them into text
by indexing one list, with no join. A term that is no longer needed is blanked, and its id is used again.
"""

from __future__ import annotations

import numpy as np
import pyarrow as pa
from sqlalchemy import update

from qpfdb.core import compute as pc
from qpfdb.core.ragged import Ints, Ragged
from qpfdb.core.records import DatasetRecord
from qpfdb.store import tables
from qpfdb.store.session import Session


class Terms:
    """Gives term ids to one dataset's items, or to its categories. `flush` it before each commit."""

    def __init__(self, dataset: DatasetRecord, level: str) -> None:
        self._dataset, self._level = dataset, level
        # The term id of each item id, or 0.
        self._ids = np.zeros(0, np.int32)
        # The blank ids, the highest id, the highest that is written, and the items whose terms are not written.
        self._blank: Ints = np.zeros(0, np.int32)
        self._highest = self._stored = 0
        self._added: list[np.ndarray] = []
        self._names = pa.nulls(0, pa.string())

    def ids_of(self, session: Session, itemsets: Ragged, names: pa.Array) -> Ragged:
        """The same itemsets as term ids. Their item ids are positions in `names`, which may only ever grow."""
        if len(self._ids) < len(names):
            self._ids = np.pad(self._ids, (0, len(names) - len(self._ids)))
        terms = itemsets.mapped(self._ids)
        if terms.values.all():
            return terms
        if not self._added and session.memory.get(tables.terms) is not self:
            self._read(session, names)
            terms = itemsets.mapped(self._ids)
        missing = np.zeros(len(names), np.bool_)
        missing[itemsets.values[terms.values == 0]] = True
        self._add(np.flatnonzero(missing), names)
        return itemsets.mapped(self._ids)

    def item_ids(self, session: Session, terms: Ragged, names: pa.Array) -> Ragged:
        return item_ids_of(session, self._dataset, self._level, terms, names)

    def _read(self, session: Session, names: pa.Array) -> None:
        """Learn the terms that other runs have added."""
        rows = _all_terms(session, self._dataset, self._level)
        self._ids = pc.add(pc.index_in(names, rows["text"]), 1).fill_null(0).to_numpy().astype(np.int32)
        self._blank = np.flatnonzero(rows["is_blank"].to_numpy()).astype(np.int32) + 1
        self._highest = self._stored = len(rows)
        session.memory[tables.terms] = self  # Until someone else changes the table.

    def _add(self, items: np.ndarray, names: pa.Array) -> None:
        reused, self._blank = self._blank[: len(items)], self._blank[len(items) :]
        fresh = np.arange(len(items) - len(reused)) + self._highest + 1
        self._ids[items], self._highest = np.concatenate([reused, fresh]), self._highest + len(fresh)
        if len(items):
            self._added.append(items)
            self._names = names

    def flush(self, session: Session, dataset: DatasetRecord) -> None:
        """Write the new terms. `dataset` is the record as it is now, which says whether items have names."""
        added, self._added = self._added, []
        if not added:
            return
        items = np.concatenate(added)
        rows = pa.table({"term_id": self._ids[items], "text": self._names.take(items)})
        if self._ids[items].min() <= self._stored:
            with session.holding(rows) as reused:
                session.driver.execute(f"DELETE FROM {tables.terms} WHERE term_id IN (SELECT term_id FROM {reused})")
        rows = rows.append_column("level", pa.repeat(self._level, len(rows)))
        session.insert(tables.terms, rows, dataset_id=self._dataset.dataset_id)
        self._stored, session.memory[tables.terms] = self._highest, self
        copy_names(session, dataset)


def _all_terms(session: Session, dataset: DatasetRecord, level: str) -> pa.Table:
    """A row for each term id in order, with its text only if it is this dataset's."""
    rows = session.arrow(
        f"""SELECT term_id, if(dataset_id = ? AND level = ?, text, NULL) AS text, dataset_id IS NULL AS is_blank
        FROM {tables.terms}""",
        [dataset.dataset_id, level],
    )
    return rows.sort_by("term_id")


def item_ids_of(session: Session, dataset: DatasetRecord, level: str, terms: Ragged, names: pa.Array) -> Ragged:
    """Itemsets of term ids as positions in `names`; -1 for a term that is not there."""
    positions = pc.index_in(_all_terms(session, dataset, level)["text"], names).fill_null(-1).to_numpy()
    return terms.mapped(np.append(-1, positions))


def copy_names(session: Session, dataset: DatasetRecord) -> None:
    """Give the dataset's terms their items' present names. A view that joined the items would slow every query."""
    if dataset.has_names:
        session.driver.execute(
            f"""UPDATE {tables.terms} t SET name = i.name FROM {tables.items} i
            WHERE t.dataset_id = {dataset.dataset_id} AND t.level = 'item' AND i.dataset_id = t.dataset_id
                AND i.item = t.text AND i.name IS DISTINCT FROM t.name"""
        )


def forget(session: Session, dataset: DatasetRecord) -> None:
    blank = dict.fromkeys(("dataset_id", "level", "text", "name"))
    session.execute(update(tables.terms).filter_by(dataset_id=dataset.dataset_id).values(blank))


def forget_vanished(session: Session, dataset: DatasetRecord) -> None:
    """Blank the terms of items and categories that the dataset no longer has. No pattern may still hold them."""
    own = f"dataset_id = {dataset.dataset_id}"
    session.memory.pop(tables.terms, None)
    for level in ("item", "category"):
        session.driver.execute(
            f"""UPDATE {tables.terms} SET dataset_id = NULL, level = NULL, text = NULL, name = NULL
            WHERE {own} AND level = '{level}'
                AND text NOT IN (SELECT {level} FROM {tables.items} WHERE {own} AND {level} IS NOT NULL)"""
        )
