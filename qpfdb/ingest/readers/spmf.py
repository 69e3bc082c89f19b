"""SPMF text -> batches: lines of item numbers, after lines such as @ITEM=7=milk that name them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa

from qpfdb.core.errors import InputError
from qpfdb.core.ragged import Ragged
from qpfdb.ingest.readers.batches import Batch, no_baskets
from qpfdb.ingest.readers.grids import BLANK_LINES
from qpfdb.ingest.readers.items import encoded, named
from qpfdb.ingest.readers.notes import first_true, shown
from qpfdb.ingest.readers.options import WHITESPACE
from qpfdb.ingest.readers.rows import split
from qpfdb.ingest.readers.tables import Job

_REMARK = re.compile(rb"(?m)^([@#%].*\n)")


def spmf_batches(texts: Iterable[bytes], name: str, job: Job) -> Iterator[Batch]:
    names: dict[str, str] = {}
    line = 1
    for text in texts:
        if not text:
            yield no_baskets()
        for part in filter(None, _REMARK.split(text)):
            if not _REMARK.match(part):
                yield from _baskets(part, names, f"{name}, line", line, job)
            elif naming := re.match(r"@ITEM=\s*(\d+)\s*=(.*\S)", part.decode()):
                names[naming[1]] = naming[2]
                job.notes.count(1, "read {n} @ITEM name{s}")
            else:
                job.notes.count(1, "skipped {n} comment line{s}")
            line += part.count(b"\n")


def _baskets(text: bytes, names: dict[str, str], origin: str, line: int, job: Job) -> Iterator[Batch]:
    rows = split(text.replace(b'"', b"'"), WHITESPACE, line)[0]
    filled = rows.filled().lengths > 0
    job.notes.count(np.count_nonzero(~filled), BLANK_LINES)
    rows = rows.take(filled)
    numbers, codes = encoded(rows.texts())
    cells = Ragged(rows.cells.offsets, codes)
    bad = first_true(np.array([not number.isdecimal() for number in numbers.to_pylist()], np.bool_)[codes])
    good = len(rows) if bad is None else int(cells.row_numbers()[bad])
    if good:
        texts = pa.array([names.get(number, number) for number in numbers.to_pylist()], pa.string())
        yield Batch(*named(texts, cells.slice(0, good), job.options.ignore_item, job.notes), origin, rows.lines[:good])
    if bad is not None:
        raise InputError(
            f"{origin} {rows.lines[good]}: {shown(numbers[codes[bad]].as_py())} is not an item number. "
            "Of SPMF's formats only transactions are read, not sequences or utilities."
        )
