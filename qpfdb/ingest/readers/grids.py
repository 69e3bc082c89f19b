"""Rows of cells, from text or a sheet -> batches, by a settled layout."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from qpfdb.core.errors import InputError
from qpfdb.core.ragged import Longs, Mask
from qpfdb.ingest.readers.batches import Batch, no_baskets
from qpfdb.ingest.readers.items import cleaned, is_empty, mask_of, may_have_at_edge
from qpfdb.ingest.readers.jobs import Job
from qpfdb.ingest.readers.layout import BASKETS, Layout
from qpfdb.ingest.readers.notes import first_true
from qpfdb.ingest.readers.rows import Rows
from qpfdb.ingest.readers.samples import SAMPLE_ROWS, Row, filled, is_comment
from qpfdb.ingest.readers.tables import Block, converted

BLANK_LINES = "skipped {n} blank line{s}"
COMMENT_LINES = "skipped {n} comment line{s}"


def first_rows(rows: Rows) -> list[Row]:
    """The sample from which a layout is found. Blank rows between the others are empty lists."""
    used = np.flatnonzero(~_blank(rows, cleaned(rows.column(0))))[:SAMPLE_ROWS]
    sample: list[Row] = []
    for at, row in enumerate(rows.take(used).to_lists()):
        sample += [[], row] if at and used[at] > used[at - 1] + 1 else [row]
    return sample


def split_ahead(blocks: Iterator[Rows], layout: Layout) -> Iterator[Rows]:
    """The same blocks. While one is converted, another thread reads the next and takes out its columns."""

    def prepared() -> Rows | None:
        if rows := next(blocks, None):
            for at in () if layout.ragged else (0, *layout.plan.used):
                rows.column(at)
        return rows

    context = copy_context()  # So that the thread's progress is heard.
    with ThreadPoolExecutor(1) as thread:
        coming = thread.submit(context.run, prepared)
        while (rows := coming.result()) is not None:
            coming = thread.submit(context.run, prepared)
            yield rows


def grid_batches(blocks: Iterable[Rows], layout: Layout, origin: str, job: Job, separator: str = "") -> Iterator[Batch]:
    plan, notes = layout.plan, job.notes
    notes.count(layout.titles, "skipped {n} title row{s} above the data")
    notes.count(layout.header, "read {n} header row{s}")
    above = layout.titles + layout.header
    for rows in blocks:
        if not len(rows):
            yield no_baskets()
            continue
        first = cleaned(rows.column(0))
        skipped = _blank(rows, first)
        notes.count(skipped.sum(), BLANK_LINES)
        if above:
            top = np.flatnonzero(~skipped)[:above]
            skipped[top] = True
            above -= len(top)
        if (comments := _comments(rows, first) & ~skipped).any():
            notes.count(comments.sum(), COMMENT_LINES)
            skipped |= comments
        if layout.header and plan is not BASKETS:
            repeats = _repeated_headers(
                rows, np.flatnonzero(mask_of(pc.equal(first, plan.names[0])) & ~skipped), plan.names
            )
            notes.count(len(repeats), "skipped {n} repeat{s} of the header")
            skipped[repeats] = True
        if skipped.any():
            rows, first = rows.take(~skipped), first.filter(~skipped)
        misfit = _first_misfit(rows, layout)
        good = rows if misfit is None else rows.take(np.arange(misfit))
        if len(good):
            columns = _columns(good, first[: len(good)], layout)
            yield from converted(Block(columns, origin, good.lines, commas_likely=separator == ";"), plan, job)
        if misfit is not None:
            raise InputError(
                f"{origin} {rows.lines[misfit]}: the table has {len(plan.names)} columns, but this row has "
                f"{rows.cells.lengths[misfit]}. Correct it, and quote any cell with the separator in it."
            )


def _blank(rows: Rows, first: pa.Array) -> Mask:
    blank = is_empty(first)
    if blank.any():
        blank[blank] = rows.take(blank).filled().lengths == 0
    return blank


def _comments(rows: Rows, first: pa.Array) -> Mask:
    """With more cells after it, "# 10 envelope" is an item."""
    comments = may_have_at_edge(first, b"#`", end=False) & ~is_empty(first)
    if comments.any():
        lines = map(filled, rows.take(comments).to_lists())
        comments[comments] = [line[0] == "#" or (len(line) == 1 and is_comment(line[0])) for line in lines]
    return comments


def _repeated_headers(rows: Rows, candidates: Longs, names: tuple[str, ...]) -> Longs:
    for at, name in enumerate(names):
        if len(candidates):
            candidates = candidates[mask_of(pc.equal(cleaned(rows.take(candidates).column(at)), name))]
    return candidates


def _first_misfit(rows: Rows, layout: Layout) -> int | None:
    """A row with cells beyond the header, or a long-form row that ends before its key, item or time."""
    plan = layout.plan
    if layout.ragged:
        return None
    lengths = rows.cells.lengths
    misfits = lengths > len(plan.names)
    if misfits.any():
        places = rows.take(misfits).filled()
        misfits[misfits] = places.keep_values(places.values >= len(plan.names)).lengths > 0
    if plan.shape != "baskets":
        misfits |= lengths <= max(plan.needed)
    return first_true(misfits)


def _columns(rows: Rows, first: pa.Array, layout: Layout) -> dict[int, pa.Array]:
    plan = layout.plan
    columns = {at: rows.column(at) if at else first for at in plan.used}
    item = plan.items[0]
    if layout.ragged:
        lists = pa.LargeListArray.from_arrays(rows.cells.offsets, rows.texts())
        columns[item] = pc.list_slice(lists, item) if item else lists
    return columns
