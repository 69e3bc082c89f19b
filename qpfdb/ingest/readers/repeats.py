"""Overlaps between files without labels that no store records one by one, such as the members of an archive."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import groupby

import numpy as np

from qpfdb.core.display import counted
from qpfdb.core.errors import InputError
from qpfdb.core.ragged import Longs, Mask
from qpfdb.ingest import overlaps
from qpfdb.ingest.marks import marks_of
from qpfdb.ingest.overlaps import FileRows
from qpfdb.ingest.pieces import Piece, rows_by_owner
from qpfdb.ingest.readers.jobs import Job
from qpfdb.ingest.readers.shared_keys import REPEATED
from qpfdb.ingest.spill import drained


def without_repeats(pieces: list[Piece], job: Job, compare_paths: bool) -> list[Piece]:
    """Skip the overlaps that are certain, and refuse those in doubt. The list is used up.

    Without `compare_paths`, only the members of the same archive are compared.
    """
    numbers = range(len(job.files))
    groups = [list(own) for _, own in groupby(numbers, lambda number: compare_paths or job.files[number].path_number)]
    if len(groups) == len(numbers) or not pieces or pieces[0].transactions.labels is not None:
        return pieces
    files = [FileRows(labelled=False) for _ in numbers]
    for piece in pieces:
        marks = marks_of(new := piece.transactions)
        for number, rows in _rows_by_file(piece, job):
            files[number].append(new, marks, rows)
    repeated = {number: rows for group in groups for number, rows in _repeated(files, group, job)}
    if not repeated:
        return pieces
    job.notes.count(sum(map(np.count_nonzero, repeated.values())), REPEATED)
    kept = list[Piece]()
    for piece in drained(pieces):
        stays = np.ones(len(piece), np.bool_)
        for number, rows in _rows_by_file(piece, job):
            if number in repeated:
                stays[rows], repeated[number] = ~repeated[number][: len(rows)], repeated[number][len(rows) :]
        kept += piece.parts([np.flatnonzero(stays)] if stays.any() else [])
    return kept


def _rows_by_file(piece: Piece, job: Job) -> list[tuple[int, Longs]]:
    starts = np.array([file.first_basket for file in job.files])
    return rows_by_owner(starts.searchsorted(piece.places, "right") - 1, len(starts))


def _repeated(files: list[FileRows], group: list[int], job: Job) -> Iterator[tuple[int, Mask]]:
    """Each file of the group that repeats earlier ones, and the rows that do."""
    for number, found in zip(group, overlaps.among([files[number] for number in group]), strict=True):
        if not found:
            continue
        rows = overlaps.covered(len(files[number].marks), [each for each in found if each.is_certain and each.is_whole])
        doubts = [each for each in found if not rows[each.start : each.stop].all()]
        if doubts and job.on_conflict != "keep-both":
            earlier = group[doubts[0].source_id]
            if job.on_conflict != "merge":
                raise InputError(
                    f"{job.files[number].name} has {counted(doubts[0].stop - doubts[0].start, 'transaction')} in a row "
                    f"that {job.files[earlier].name} has too. Without labels it cannot be told whether it repeats that "
                    "file. Use load with --on-conflict keep-both if all of it is new, or merge to store only the rest."
                )
            rows |= overlaps.in_doubt(files[number].marks.whole(), files[earlier].marks.whole(), doubts)[0]
        yield number, rows
