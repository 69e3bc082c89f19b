"""Transactions whose lines came from several files or pushes.

The store records what each of those *contributed*: its items as hashes, with their amounts. So lines that come again
are not added twice, and a file that has changed takes back only its own.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from qpfdb.core.ragged import Ints, Longs, Mask
from qpfdb.core.records import DatasetRecord
from qpfdb.core.transactions import AMOUNT_SCALE, Transactions
from qpfdb.ingest.comparing import stored_at
from qpfdb.ingest.editing import NO_TIDS
from qpfdb.ingest.marks import identities_of, item_marks, marks_of, outlines_of
from qpfdb.ingest.pieces import Piece
from qpfdb.ingest.plans import FilePlan, Plan
from qpfdb.ingest.readers import Parts
from qpfdb.ingest.spill import Kept
from qpfdb.ingest.splicing import joined, merged, taken
from qpfdb.store import datasets, sources
from qpfdb.store.session import Session

_NUMBERS = pa.large_list(pa.int64())
_COLUMNS = pa.schema(
    [(name, pa.int64()) for name in ("identity", "source_id", "mark", "outline")]
    + [(name, _NUMBERS) for name in ("items", "quantity", "value")]
)


@dataclass(frozen=True, eq=False)
class Contribution:
    """`mark` and `outline` are those of the lines as they were read. The three lists run side by side."""

    identity: int
    source_id: int
    mark: int
    outline: int
    items: list[int]
    quantity: list[int | None]
    value: list[int | None]

    def agrees_with(self, other: Contribution) -> bool:
        """An amount that only one of the two has is not compared."""
        pairs = zip(self.quantity + self.value, other.quantity + other.value, strict=True)
        is_alike = (self.outline, self.items) == (other.outline, other.items)
        return is_alike and all(None in pair or pair[0] == pair[1] for pair in pairs)

    def without(self, items: set[int]) -> Contribution:
        kept = [place for place, item in enumerate(self.items) if item not in items]
        lists = ([own[place] for place in kept] for own in (self.items, self.quantity, self.value))
        return Contribution(self.identity, self.source_id, self.mark, self.outline, *lists)  # type: ignore[arg-type]


def _table(given: Transactions, identities: Longs, source_ids: Ints | Longs) -> pa.Table:
    """Canonical transactions as contributions."""
    items = pa.array(item_marks(given))
    amounts = (given.lines.get(kind, pa.nulls(len(items), pa.int64())) for kind in ("quantity", "value"))
    lists = [pa.LargeListArray.from_arrays(given.baskets.offsets, column) for column in (items, *amounts)]
    return pa.table([identities, source_ids, marks_of(given), outlines_of(given), *lists], schema=_COLUMNS)


def _listed(table: pa.Table) -> list[Contribution]:
    return [Contribution(**row) for row in table.to_pylist()]


def _by_identity(*tables: pa.Table) -> defaultdict[int, list[Contribution]]:
    found = defaultdict(list)
    for table in tables:
        for each in _listed(table):
            found[each.identity].append(each)
    return found


def merged_identities(parts: Sequence[Kept[Parts]]) -> Longs:
    """Those of an input's transactions that were put together from several of its files."""
    return np.unique(np.concatenate([NO_TIDS, *(own.wholes[own.is_merged] for own in map(Kept.get, parts))]))


class Merger:
    """Adds an input's lines to stored transactions, and keeps the record of contributions."""

    def __init__(
        self, session: Session, dataset: DatasetRecord, files: Sequence[FilePlan], parts: Sequence[Kept[Parts]]
    ) -> None:
        self._session, self._dataset, self._parts = session, dataset, parts
        self._source_ids = np.array([file.source_id for file in files], np.int64)
        self._earlier_readings = {file.source_id: file.earlier_readings for file in files}
        self._vanished = {(file.source_id, mark) for file in files for mark in file.vanished.tolist()}
        self._from_several = merged_identities(parts)
        # For each tid that is merged into: the contributions that its stored lines keep, and the new ones.
        self._kept: dict[int, list[Contribution]] = {}
        self._gained: list[Contribution] = []
        self._lessened: set[int] = set()
        self._added: list[tuple[Transactions, Longs]] = []
        self._new_from_several = [NO_TIDS]

    def settle_known(self, plan: Plan, rows: Longs, tids: Longs, on_conflict: str | None) -> None:
        """Skip the rows that these stored transactions already contain, and update those whose own lines changed."""
        if not len(rows):
            return
        identities = identities_of(plan.new)[rows]
        recorded = sources.read_contributions(self._session, self._dataset.dataset_id, identities)["identity"]
        chosen = np.isin(identities, recorded.to_numpy()) | np.isin(identities, self._from_several)
        rows, tids = rows[chosen], tids[chosen]
        is_seen, is_updated = np.zeros((2, len(rows)), np.bool_)
        for place, (held, given) in enumerate(self._contributions(plan, rows, tids)):
            own = [old for old in held if any(self._is_read_again(old, new) for new in given)]
            # To replace a transaction with one of its parts is a correction, unless that file is merely read again.
            known = [old for old in (own if on_conflict == "replace" else held) if any(map(old.agrees_with, given))]
            outdated = [old for old in held if (old.source_id, old.mark) in self._vanished]
            outdated += own if on_conflict == "replace" else []
            if all(any(map(new.agrees_with, known)) for new in given):
                is_seen[place] = True
            elif known or outdated:
                is_updated[place] = True
                self._take_in(int(tids[place]), held, given, dropped=known + outdated)
        plan.skip(rows[is_seen], "seen")
        self._add(plan, rows[is_updated], tids[is_updated], "superseded")

    def merge(self, plan: Plan, rows: Longs, tids: Longs) -> None:
        """Add these rows to the stored transactions as further lines, less any that were read before."""
        marks = marks_of(taken(plan.new, rows))
        was_read = sources.were_read(self._session, self._dataset.dataset_id, marks, self._source_ids.tolist())
        plan.skip(rows[was_read], "seen")
        rows, tids = rows[~was_read], tids[~was_read]
        for tid, (held, given) in zip(tids.tolist(), self._contributions(plan, rows, tids), strict=True):
            self._take_in(tid, held, given, dropped=[])
        self._add(plan, rows, tids, "merged")

    def note_added(self, plan: Plan) -> None:
        """The plan's wanted rows are stored as they are, each in the place of any that it replaces."""
        replaces = plan.wanted & (plan.places <= self._dataset.transactions)
        if replaces.any() or len(self._from_several):
            identities = identities_of(plan.new)
            sources.forget_contributions(self._session, self._dataset.dataset_id, identities[replaces])
            self._new_from_several.append(np.intersect1d(identities[plan.wanted], self._from_several))

    def finish(self) -> tuple[list[Piece], Longs]:
        """Record the contributions. Returns the merged transactions, and the tids whose place they take."""
        session, dataset = self._session, self._dataset
        for table in self._parts_of(np.concatenate(self._new_from_several)):
            sources.add_contributions(session, dataset.dataset_id, table)
        if not self._added:
            return [], NO_TIDS
        tids, groups = np.unique(np.concatenate([own for _, own in self._added]), return_inverse=True)
        stored = stored_at(session, dataset, tids)
        every = [*(old for kept in self._kept.values() for old in kept), *self._gained]
        sources.forget_contributions(session, dataset.dataset_id, identities_of(stored))
        sources.add_contributions(session, dataset.dataset_id, pa.Table.from_pylist(list(map(vars, every)), _COLUMNS))
        both = joined(self._what_stays(stored, tids), *(part for part, _ in self._added))
        source_ids = datasets.read_column_at(session, dataset, "source_id", tids).combine_chunks()
        whole = merged(both, np.concatenate([np.arange(len(tids)), groups])).canonical()
        return [Piece(whole, tids, source_ids)], tids

    def _contributions(
        self, plan: Plan, rows: Longs, tids: Longs
    ) -> Iterator[tuple[list[Contribution], list[Contribution]]]:
        """For each pair of a row and a tid: those of the stored transaction, and those of the row."""
        if not len(rows):
            return
        session, dataset = self._session, self._dataset
        new = taken(plan.new, rows)
        identities, (distinct, places) = identities_of(new), np.unique(tids, return_inverse=True)
        stored_ids = datasets.read_column_at(session, dataset, "source_id", distinct).fill_null(sources.UNKNOWN)
        new_ids = np.full(len(rows), sources.UNKNOWN) if plan.source_ids is None else plan.source_ids[rows]
        # A transaction that was never put together is its own only contribution.
        stored = _listed(_table(stored_at(session, dataset, tids), identities, stored_ids.to_numpy()[places]))
        recorded = _by_identity(sources.read_contributions(session, dataset.dataset_id, identities))
        parts = _by_identity(*self._parts_of(np.intersect1d(identities, self._from_several)))
        for tid, old, own in zip(tids.tolist(), stored, _listed(_table(new, identities, new_ids)), strict=True):
            yield self._kept.get(tid, recorded[old.identity] or [old]), parts[own.identity] or [own]

    def _parts_of(self, identities: Longs) -> Iterator[pa.Table]:
        """What the input's files contributed to those of its transactions that have these identities."""
        for parts in map(Kept.get, self._parts if len(identities) else ()):
            rows = np.flatnonzero(parts.is_merged & np.isin(parts.wholes, identities))
            ids = self._source_ids[parts.paths[rows]] if len(self._source_ids) else np.full(len(rows), sources.UNKNOWN)
            yield _table(taken(parts.transactions, rows), parts.wholes[rows], ids)

    def _is_read_again(self, old: Contribution, new: Contribution) -> bool:
        """Whether the old one came from an earlier reading of the new one's file."""
        return old.source_id in self._earlier_readings.get(new.source_id, ())

    def _take_in(
        self, tid: int, held: list[Contribution], given: list[Contribution], dropped: list[Contribution]
    ) -> None:
        kept = [old for old in held if old not in dropped]
        for new in given:
            # What a file says about an item now takes the place of what it said before.
            kept = [old.without(set(new.items)) if self._is_read_again(old, new) else old for old in kept]
        self._kept[tid] = [old for old in kept if old.items]
        self._gained += given
        if kept != held:
            self._lessened.add(tid)

    def _add(self, plan: Plan, rows: Longs, tids: Longs, reason: str) -> None:
        if len(rows):
            self._added.append((taken(plan.new, rows), tids))
            plan.skip(rows, reason)

    def _what_stays(self, stored: Transactions, tids: Longs) -> Transactions:
        """The stored transactions with only the lines of the contributions that they keep."""
        if not self._lessened:
            return stored
        items, offsets = item_marks(stored).tolist(), stored.baskets.offsets
        stays: Mask = np.ones(len(items), np.bool_)
        amounts = {kind: stored.lines[kind].to_pylist() for kind in ("quantity", "value") if kind in stored.lines}
        for row in np.flatnonzero(np.isin(tids, list(self._lessened))).tolist():
            totals = defaultdict[int, dict[str, int]](dict)
            for old in self._kept[int(tids[row])]:
                for item, quantity, value in zip(old.items, old.quantity, old.value, strict=True):
                    own = totals[item]
                    own["quantity"] = own.get("quantity", 0) + (AMOUNT_SCALE if quantity is None else quantity)
                    own |= {} if value is None else {"value": own.get("value", 0) + value}
            for line in range(offsets[row], offsets[row + 1]):
                stays[line] = items[line] in totals
                for kind, column in amounts.items():
                    column[line] = totals.get(items[line], {}).get(kind)
        lines = {**stored.lines, **{kind: pa.array(column, pa.int64()) for kind, column in amounts.items()}}
        lines = {kind: column.filter(stays) for kind, column in lines.items()}
        return replace(stored, baskets=stored.baskets.keep_values(stays), lines=lines)
