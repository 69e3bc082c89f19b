"""Keys that have rows in several files of one input.

What one file has for a key is a *part*. A later part repeats an earlier one, continues it, or conflicts with it.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from copy import copy
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from qpfdb.core.display import counted
from qpfdb.core.errors import InputError
from qpfdb.core.ragged import Ints, Longs, Mask, Ragged
from qpfdb.core.transactions import Transactions
from qpfdb.ingest.marks import identities_of, item_marks, line_marks, marks_of
from qpfdb.ingest.readers.batches import AMOUNTS, Batch
from qpfdb.ingest.readers.grouping import gathered, rows_by_key
from qpfdb.ingest.readers.items import one_array
from qpfdb.ingest.readers.jobs import Job
from qpfdb.ingest.readers.notes import Notes, shown
from qpfdb.ingest.readers.sales import sold
from qpfdb.ingest.spill import Kept, drained

REPEATED = "skipped {n} transaction{s} that an earlier file has too"
_COUNT_WORDS = {
    "repeated": REPEATED,
    "replace": "replaced {n} transaction{s} with what a later file has",
    "keep-both": "kept {n} transaction{s} beside others with the same label in an earlier file",
}


class Parts(NamedTuple):
    """What files gave, each as if it were read alone, where that did not become a transaction of its own.

    `paths` numbers their files as they were given. Where `is_merged`, `wholes` has the identity that a part joined.
    """

    transactions: Transactions
    paths: Longs
    is_merged: Mask
    wholes: Longs


class _Comparison(NamedTuple):
    """Each part beside those of earlier files that have the same identity. `first` is the earliest of them all."""

    first: Longs
    comes_again: Mask
    is_same: Mask
    shares_an_item: Mask
    shares_a_line: Mask
    has_a_new_item: Mask


class SharedKeys:
    """Holds these keys back until all of the input is read, since only then is it known which files overlap."""

    def __init__(self, job: Job) -> None:
        self._job, self.found_any = job, False
        self.parts: list[Kept[Parts]] = []
        self._waiting: list[Kept[Batch]] = []
        # For each file, how many of its transactions an earlier file has too: at all, the same, and with other items.
        self._again, self._same, self._apart = Counter[int](), Counter[int](), Counter[int]()
        self._counts = Counter[str]()
        self._examples: list[tuple[int, str]] = []

    def set_aside(self, runs: Batch, by_key: Ragged) -> Batch:
        """The runs whose key is in one file only. `runs` must have all runs of each of its keys."""
        assert runs.files is not None
        files = runs.files[by_key.values]
        is_shared = (files[by_key.offsets[:-1]] != files[by_key.offsets[1:] - 1]).repeat(by_key.lengths)
        if not is_shared.any():
            return runs
        runs = replace(runs, details={name: one_array(column) for name, column in runs.details.items()})
        shared = runs.take(by_key.values[is_shared].astype(np.int64)).compacted()
        stretches = shared.merged(self._stretch_starts(shared))
        compared = self._compare(stretches)
        self._again.update(_files(stretches)[compared.comes_again].tolist())
        self._same.update(_files(stretches)[compared.is_same].tolist())
        self._apart.update(_files(stretches)[compared.comes_again & ~compared.shares_an_item].tolist())
        self._waiting.append(Kept(shared))
        self.found_any = True
        return runs.take(np.sort(by_key.values[~is_shared]).astype(np.int64))

    def settled(self) -> Iterator[Batch]:
        """One basket for each transaction that was set aside. A conflict without --on-conflict is refused."""
        # Where most of the shared labels have other content, the few that agree do so by chance.
        overlapping = [file for file, same in self._same.items() if 2 * same >= self._again[file]]
        scattered = [file for file, apart in self._apart.items() if 2 * apart > self._again[file]]
        for runs in drained(self._waiting):
            yield self._settle(runs.get(), overlapping, scattered)
        if self._examples:
            raise InputError(
                f"The files disagree on {counted(self._counts['refused'], 'transaction')}, such as "
                f"{min(self._examples)[1]}. Use load with --on-conflict replace if the later file corrects the "
                "earlier one, merge if it has further lines, or keep-both if the labels are used again for other "
                "transactions."
            )
        for reason, words in _COUNT_WORDS.items():
            self._job.notes.count(self._counts[reason], words)

    def _settle(self, runs: Batch, overlapping: list[int], scattered: list[int]) -> Batch:
        """The `overlapping` files mostly repeat earlier transactions, and the `scattered` ones mostly add to them."""
        starts, way = self._stretch_starts(runs), self._job.on_conflict
        stretches, numbers = runs.merged(starts), np.arange(len(starts))
        compared, overlaps = self._compare(stretches), np.isin(_files(stretches), overlapping)
        first, repeated = compared.first, compared.is_same & overlaps
        if not runs.long:
            # Baskets are whole, so a label that comes again in a file that does not overlap is merely used again.
            in_doubt = np.full(len(starts), way is not None)
        elif way is None and not _has_amounts(runs):
            # Among rows that are spread over the files, an item that comes twice can double nothing.
            in_doubt = compared.shares_an_item & ~np.isin(_files(stretches), scattered)
        else:
            in_doubt = compared.shares_an_item
        conflicts = compared.comes_again & ~repeated & (overlaps | in_doubt)
        stays, groups = ~repeated, _first_equal(_key_numbers(stretches)) if runs.long else numbers.copy()
        lines = _lines(runs).copy()
        if way == "replace":
            # The last file has the last word, even if it goes back to what the first one said.
            conflicts |= repeated & np.isin(first, first[conflicts])
            repeated, last = repeated & ~conflicts, np.zeros_like(first)
            np.maximum.at(last, first[conflicts], numbers[conflicts])
            stays = ~repeated & (numbers >= last[first])
            self._counts[way] += len(np.unique(first[conflicts]))
            lines[starts[conflicts]] = lines[starts[first[conflicts]]]
        elif way == "merge":
            groups[conflicts] = groups[first[conflicts]]
        elif way == "keep-both":
            groups[conflicts] = numbers[conflicts]
        elif conflicts.any():
            self._refuse(stretches, first, np.flatnonzero(conflicts))
        if way != "replace":
            self._counts["keep-both"] += int(np.count_nonzero(compared.comes_again & stays & (groups == numbers)))
        self._counts["repeated"] += int(np.count_nonzero(repeated))
        # The basket that each run joins, or -1.
        targets = np.full(len(starts), -1, np.int32)
        targets[stays] = np.unique(groups[stays], return_inverse=True)[1]
        targets = targets.repeat(np.diff(starts, append=len(runs)))
        members = Ragged.singles(targets + 1).inverted(targets.max() + 2).slice(1, targets.max() + 2)
        wholes = gathered(replace(runs, lines=lines), members, self._job.notes)
        self._keep_parts(runs, targets, identities_of(wholes.transactions(self._job.clock.kind)))
        return wholes

    def _stretch_starts(self, runs: Batch) -> Longs:
        """Where each part starts, unless it only goes on with the transaction with which the last file ended."""
        starts, lines = _part_starts(runs), _lines(runs)
        if not runs.long:
            return starts
        keys = _key_numbers(runs)
        goes_on = np.append(False, (keys[1:] == keys[:-1]) & (np.diff(lines) == 1))[starts]
        compared = self._compare(runs.merged(starts), np.cumsum(~goes_on))
        # An export that overlaps the last by a few rows looks much the same, and its amounts must not be added.
        may_repeat = compared.is_same | (_has_amounts(runs) & (compared.shares_a_line | ~compared.has_a_new_item))
        return starts[~goes_on | may_repeat]

    def _compare(self, parts: Batch, identities: Longs | None = None) -> _Comparison:
        rows, files = parts.transactions(self._job.clock.kind), _files(parts)
        identities = identities_of(rows) if identities is None else identities
        first, owners = _first_equal(identities), rows.baskets.row_numbers()

        def count_known(marks: Longs) -> Longs:
            """How many of each part's rows an earlier file has."""
            is_known = files[owners[_first_equal(marks + identities[owners])]] != files[owners]
            return np.bincount(owners[is_known], minlength=len(parts))

        items, lines = count_known(item_marks(rows)), count_known(line_marks(rows))
        is_same = files[_first_equal(marks_of(rows) + identities)] != files
        return _Comparison(first, files[first] != files, is_same, items > 0, lines > 0, items < rows.baskets.lengths)

    def _refuse(self, stretches: Batch, first: Longs, rows: Longs) -> None:
        self._counts["refused"] += len(np.unique(first[rows]))
        row = int(rows[_lines(stretches)[rows].argmin()])
        earlier, later = (self._job.files[file].name for file in _files(stretches)[[first[row], row]])
        self._examples.append((stretches.line(row), f"{shown(stretches.label(row))} in {earlier} and {later}"))

    def _keep_parts(self, runs: Batch, targets: Ints, identities: Longs) -> None:
        starts, scratch = _part_starts(runs), copy(self._job)
        scratch.notes, targets = Notes(), targets[starts]
        is_merged = (targets >= 0) & (np.bincount(targets + 1)[targets + 1] > 1)
        parts = replace(runs.merged(starts), lines=np.arange(len(starts)))
        if len(parts := sold(parts.take(np.flatnonzero(is_merged | (targets < 0))), scratch)):
            rows, paths = _lines(parts), self._job.path_numbers()[_files(parts)].astype(np.int64)
            own = parts.transactions(self._job.clock.kind).canonical()
            self.parts.append(Kept(Parts(own, paths, is_merged[rows], identities[targets[rows]])))


def whole_baskets(sections: Iterator[Batch], shared: SharedKeys, notes: Notes) -> Iterator[Batch]:
    """One basket for each transaction. Each section must have all runs of each of its keys."""
    for runs in sections:
        by_key = rows_by_key(runs.keys) if runs.keys is not None and runs.may_share_keys else None
        if by_key is not None and runs.files is not None and (rest := shared.set_aside(runs, by_key)) is not runs:
            runs, by_key = rest, rows_by_key(rest.keys)
        if len(runs):
            yield gathered(runs, by_key, notes) if runs.long else runs
    yield from shared.settled()


def _part_starts(runs: Batch) -> Longs:
    """Where each part starts, among runs that are ordered by key."""
    if not runs.long:
        return np.arange(len(runs))
    return np.flatnonzero(np.diff(_key_numbers(runs), prepend=-1) | np.diff(_files(runs), prepend=-1))


def _has_amounts(batch: Batch) -> bool:
    return any(name in AMOUNTS for name in batch.details)


def _first_equal(values: Longs) -> Longs:
    """For each value, the position at which it first comes."""
    _, firsts, kinds = np.unique(values, return_index=True, return_inverse=True)
    return firsts[kinds]


def _key_numbers(batch: Batch) -> Longs:
    assert batch.keys is not None
    return batch.keys.dictionary_encode().indices.to_numpy()


def _files(batch: Batch) -> Ints:
    assert batch.files is not None
    return batch.files


def _lines(batch: Batch) -> Longs:
    assert batch.lines is not None
    return batch.lines
