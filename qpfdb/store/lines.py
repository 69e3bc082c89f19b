"""Order lines: each item's quantity, value, name and category within a transaction."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import pyarrow as pa

from qpfdb.core import compute as pc
from qpfdb.core.descriptions import DESCRIPTIONS, commonest, tally
from qpfdb.core.ragged import Ints, Longs
from qpfdb.core.records import DatasetRecord
from qpfdb.core.transactions import Transactions
from qpfdb.core.windows import Window
from qpfdb.store import tables, terms
from qpfdb.store.session import Session
from qpfdb.store.window_rows import has_row, spread, window_rows

KINDS = ("quantity", "value", *DESCRIPTIONS)


def append(session: Session, dataset: DatasetRecord, added: Transactions, ids: Ints) -> DatasetRecord:
    """Store the lines of transactions that follow the dataset's own. `ids` are those of their items, all stored.

    Returns the dataset with its new `has_values`. Call `describe_items` after the last of them.
    """
    if not added.lines:
        return dataset
    columns = dict(added.lines)
    for kind in DESCRIPTIONS:
        if kind in columns:
            tallies, rows = tally(ids[added.baskets.values], columns[kind])
            columns[kind] = _add_tallies(session, dataset, kind, tallies).take(rows)
    lists = {kind: pa.LargeListArray.from_arrays(added.baskets.offsets, column) for kind, column in columns.items()}
    tids = np.arange(dataset.transactions + 1, dataset.transactions + 1 + len(added), dtype=np.int32)
    session.insert(tables.lines, {"tid": tids, **lists}, dataset_id=dataset.dataset_id)
    return replace(dataset, has_values=dataset.has_values or "value" in columns)


def describe_items(session: Session, dataset: DatasetRecord, kind: str) -> DatasetRecord:
    """Give each item its commonest name or category. Returns the dataset with `has_names` and `category_version`."""
    changed = _choose_commonest(session, dataset, kind)
    if kind == "name" and len(changed):
        terms.copy_names(session, dataset := replace(dataset, has_names=True))
    if kind == "category" and (changed < dataset.items).any():
        dataset = replace(dataset, category_version=dataset.category_version + 1)
    return dataset


def _add_tallies(session: Session, dataset: DatasetRecord, kind: str, tallies: pa.Table) -> pa.Array:
    """Count these lines in, and return the description id of each row."""
    own = f"d.dataset_id = {dataset.dataset_id}"
    match = f"{own} AND d.kind = '{kind}' AND d.item_id = n.item_id AND d.text = n.text"
    with session.holding(tallies.append_column("position", pa.array(np.arange(len(tallies))))) as new:
        session.driver.execute(
            f"UPDATE {tables.descriptions} d SET lines = d.lines + n.lines FROM {new} n WHERE {match}"
        )
        session.driver.execute(
            f"""INSERT INTO {tables.descriptions} BY NAME
            SELECT {dataset.dataset_id} AS dataset_id, '{kind}' AS kind, item_id, text, lines,
                (SELECT coalesce(max(description_id), 0) FROM {tables.descriptions} d WHERE {own})
                    + row_number() OVER (ORDER BY position) AS description_id
            FROM {new} n ANTI JOIN {tables.descriptions} d ON {match}"""
        )
        query = f"SELECT description_id FROM {new} n JOIN {tables.descriptions} d ON {match} ORDER BY position"
        return session.arrow(query)[0].combine_chunks()


def _choose_commonest(session: Session, dataset: DatasetRecord, kind: str) -> Longs:
    """Bring the items' names or categories in line with the tallies. Returns the ids of those that changed."""
    tallies = session.arrow(
        f"SELECT item_id, text, lines FROM {tables.descriptions} WHERE dataset_id = ? AND kind = ?",
        [dataset.dataset_id, kind],
    )
    before = read_descriptions(session, dataset, kind)
    after = commonest(tallies, len(before))
    changed = np.flatnonzero(pc.not_equal(before.fill_null(""), after.fill_null("")).to_numpy(zero_copy_only=False))
    if len(changed):
        with session.holding(pa.table({"item_id": changed, "text": after.take(changed)})) as new:
            session.driver.execute(
                f"""UPDATE {tables.items} i SET {kind} = n.text FROM {new} n
                WHERE i.dataset_id = {dataset.dataset_id} AND i.item_id = n.item_id"""
            )
    return changed


def has_quantities(session: Session, dataset: DatasetRecord) -> bool:
    # Every push asks, so the answer is remembered.
    known = session.memory.setdefault(tables.lines, {})
    if dataset.dataset_id not in known:
        query = f"SELECT 1 FROM {tables.lines} WHERE dataset_id = {dataset.dataset_id} AND quantity IS NOT NULL LIMIT 1"
        known[dataset.dataset_id] = bool(len(session.arrow(query)))
    return known[dataset.dataset_id]


def read_descriptions(session: Session, dataset: DatasetRecord, kind: str) -> pa.Array:
    """The "name" or the "category" of each item by id, null where it has none."""
    query = f"SELECT {kind} FROM {tables.items} WHERE dataset_id = ? ORDER BY item_id"
    return session.arrow(query, [dataset.dataset_id])[0].combine_chunks()


def read(session: Session, dataset: DatasetRecord, window: Window, kind: str, lengths: Longs) -> pa.Array:
    """One column of `Transactions.lines` for a window whose baskets have these lengths, null where none was loaded."""
    rows = window_rows(session, tables.lines, dataset, window, kind, f"{kind} IS NOT NULL")
    column = spread(pc.list_flatten(rows[kind]).combine_chunks(), np.repeat(has_row(rows, window), lengths))
    if kind not in DESCRIPTIONS:
        return column
    texts = session.arrow(
        f"SELECT description_id, text FROM {tables.descriptions} WHERE dataset_id = ?", [dataset.dataset_id]
    )
    positions = pc.index_in(column, texts["description_id"].combine_chunks())
    return pa.DictionaryArray.from_arrays(positions, texts["text"].combine_chunks())
