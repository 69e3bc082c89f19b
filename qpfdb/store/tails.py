"""Cutting off a dataset's tail, and clearing away what no transaction uses once it has been written again."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import pyarrow as pa

from qpfdb.core.descriptions import DESCRIPTIONS
from qpfdb.core.ragged import Ints, Ragged
from qpfdb.core.records import DatasetRecord
from qpfdb.core.windows import Window
from qpfdb.store import datasets, lines
from qpfdb.store import tables as t
from qpfdb.store.session import Session


def truncate(session: Session, dataset: DatasetRecord, kept: int) -> DatasetRecord:
    """Delete all but the first `kept` transactions. Items and their descriptions wait for `tidy`."""
    own = f"dataset_id = {dataset.dataset_id}"
    tail = f"{own} AND tid > {kept}"
    session.memory.clear()
    session.driver.execute(
        f"""UPDATE {t.descriptions} d SET lines = d.lines - gone.lines FROM (
            SELECT id, count(*) AS lines FROM (
                SELECT unnest(name) AS id FROM {t.lines} WHERE {tail}
                UNION ALL SELECT unnest(category) FROM {t.lines} WHERE {tail}) GROUP BY id
        ) gone WHERE {own} AND d.description_id = gone.id;
        DELETE FROM {t.descriptions} WHERE {own} AND lines = 0;
        DELETE FROM {t.lines} WHERE {tail};
        DELETE FROM {t.attributes} WHERE {tail};
        DELETE FROM {t.transactions} WHERE {tail};
        INSERT INTO {t.tidlists} BY NAME
        SELECT dataset_id, item_id, first_tid, {kept} AS last_tid, len(tids) AS support, tids FROM (
            SELECT * REPLACE (list_filter(tids, lambda tid: tid <= {kept}) AS tids) FROM {t.tidlists}
            WHERE {own} AND first_tid <= {kept} AND last_tid > {kept}
        ) WHERE len(tids) > 0;
        DELETE FROM {t.tidlists} WHERE {own} AND last_tid > {kept}"""
    )
    cut = replace(dataset, transactions=kept, revision=dataset.revision + 1, last_moment=None, last_offset=None)
    if kept:
        last = Window(kept, kept)
        moment, offset = (
            datasets.read_column(session, cut, last, name)[0].as_py() for name in ("moment", "utc_offset")
        )
        cut = replace(cut, last_moment=moment, last_offset=offset)
    cut = replace(
        cut,
        first_moment=dataset.first_moment if kept else None,
        first_offset=None if cut.last_offset is None else dataset.first_offset,
    )
    return datasets.save(session, dataset, cut)


def tidy(session: Session, dataset: DatasetRecord, lost_items: Ints) -> DatasetRecord:
    """After transactions with these item ids were removed, forget the items and file names that only they had."""
    own, tidied = f"dataset_id = {dataset.dataset_id}", dataset
    with session.holding(pa.table({"item_id": lost_items})) as lost:
        query = f"SELECT item_id FROM {lost} ANTI JOIN (FROM {t.tidlists} WHERE {own}) USING (item_id) ORDER BY item_id"
        unused = session.arrow(query)[0].to_numpy()
    if len(unused):
        tidied = replace(dataset, items=dataset.items - len(unused))
        _drop_items(session, dataset, unused)
    for kind in DESCRIPTIONS:
        tidied = lines.describe_items(session, tidied, kind)
    session.driver.execute(
        f"""UPDATE {t.sources} SET name = NULL WHERE {own} AND name IS NOT NULL
            AND source_id NOT IN (SELECT source_id FROM {t.transactions} WHERE {own} AND source_id IS NOT NULL)"""
    )
    return datasets.save(session, dataset, tidied)


def _drop_items(session: Session, dataset: DatasetRecord, unused: Ints) -> None:
    """Item ids have no gaps, so the newest items take the ids that become free."""
    own, size = f"dataset_id = {dataset.dataset_id}", dataset.items - len(unused)
    session.memory.clear()
    with session.holding(pa.table({"item_id": unused})) as gone:
        session.driver.execute(f"DELETE FROM {t.items} WHERE {own} AND item_id IN (FROM {gone})")
    moved, free = np.setdiff1d(np.arange(size, dataset.items), unused), unused[unused < size]
    if not len(moved):
        return
    rows = session.arrow(
        f"""SELECT tid, item_ids FROM {t.transactions}
        WHERE {own} AND tid IN (SELECT unnest(tids) FROM {t.tidlists} WHERE {own} AND item_id >= {size})"""
    )
    ids = np.arange(dataset.items)
    ids[moved] = free
    baskets = Ragged.from_arrow(rows["item_ids"]).mapped(ids).to_arrow()
    with session.holding(pa.table({"tid": rows["tid"], "item_ids": baskets})) as new:
        session.driver.execute(
            f"UPDATE {t.transactions} o SET item_ids = n.item_ids FROM {new} n WHERE {own} AND o.tid = n.tid"
        )
    with session.holding(pa.table({"moved": moved, "free": free})) as moves:
        for table in (t.items, t.tidlists, t.descriptions):
            session.driver.execute(f"UPDATE {table} SET item_id = free FROM {moves} WHERE {own} AND item_id = moved")
