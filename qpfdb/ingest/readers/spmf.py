"""SPMF text -> batches: lines of item numbers, perhaps with utilities, after lines such as @ITEM=7=milk."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from qpfdb.core.errors import InputError
from qpfdb.ingest.readers.amounts import Numbers, values_of
from qpfdb.ingest.readers.batches import Batch, no_baskets
from qpfdb.ingest.readers.grids import BLANK_LINES, COMMENT_LINES
from qpfdb.ingest.readers.items import is_empty, mask_of
from qpfdb.ingest.readers.jobs import Job
from qpfdb.ingest.readers.notes import BadRow, Notes, first_true, shown
from qpfdb.ingest.readers.tables import Block, list_cells

_REMARK = re.compile(rb"(?m)^([@#%].*\n)")
_ITEMS = r"\d+([ \t]+\d+)*"
_UTILITY = r"-?\d+(\.\d+)?"
_UTILITIES = rf"{_ITEMS}[ \t]*:[ \t]*{_UTILITY}[ \t]*:[ \t]*{_UTILITY}([ \t]+{_UTILITY})*"
_SEQUENCE = r"\s-1\s+-2\b"


def is_spmf(sample: str, suffix: str) -> bool:
    """Whether the first lines have what only SPMF writes."""
    if re.search(rf"(?m)^@(ITEM=|CONVERTED_FROM)|^[<\d].*{_SEQUENCE}", sample):
        return True
    lines = [line.strip() for line in sample.split("\n") if line.strip() and line[0] not in "@#%"]
    if lines and re.fullmatch(_UTILITIES, lines[0]):
        items, total, utilities = lines[0].split(":")
        return len(items.split()) > 1 or total == utilities  # 12:30:45 is a time.
    remarks = suffix == ".spmf" or re.search("(?m)^[@%]", sample)
    return bool(remarks) and all(re.fullmatch(r"[\d ]+", line) for line in lines)


def spmf_batches(texts: Iterable[bytes], name: str, job: Job) -> Iterator[Batch]:
    job.options.refuse_columns("SPMF text")
    names: dict[str, str] = {}
    line, utilities = 1, None
    for text in texts:
        if not text:
            yield no_baskets()
        for part in filter(None, _REMARK.split(text)):
            if not _REMARK.match(part):
                rows = pc.ascii_trim_whitespace(pc.split_pattern(pa.array([part[:-1].decode()]), "\n").values)
                filled = np.flatnonzero(~is_empty(rows))
                job.notes.count(len(rows) - len(filled), BLANK_LINES)
                if len(filled):
                    utilities = b":" in part.lstrip().partition(b"\n")[0] if utilities is None else utilities
                    block = Block({0: rows.take(filled)}, f"{name}, line", line + filled)
                    yield from block.up_to_fault(partial(_batch, names=names, utilities=utilities, notes=job.notes))
            elif naming := re.match(r"@ITEM=\s*(\d+)\s*=(.*\S)", part.decode()):
                names[naming[1]] = naming[2]
                job.notes.count(1, "read {n} @ITEM name{s}")
            else:
                job.notes.count(1, COMMENT_LINES)
            line += part.count(b"\n")


def _batch(block: Block, names: dict[str, str], utilities: bool, notes: Notes) -> Batch:
    rows = block.columns[0]
    fits = mask_of(pc.match_substring_regex(rows, f"^{_UTILITIES if utilities else _ITEMS}$"))
    if (row := first_true(~fits)) is not None:
        raise BadRow(row, _problem(rows[row].as_py(), utilities))
    parts = pc.split_pattern(rows, ":")
    numbers, baskets = list_cells(_words(pc.list_element(parts, 0)))
    details = {}
    if utilities:
        values = _words(pc.list_element(parts, 2))
        if (row := first_true(pc.list_value_length(values).to_numpy() != baskets.lengths)) is not None:
            raise BadRow(row, "the line has not as many utilities as items. Give one for each item.")
        try:
            details["value"] = pa.array(values_of(Numbers.of(values.flatten(), "point", commas_likely=False), None))
        except BadRow as bad:
            bad.row = int(baskets.row_numbers()[bad.row])
            raise
    texts = pa.array([names.get(number, number) for number in numbers.to_pylist()], pa.string())
    return Batch(texts, baskets, block.origin, block.lines, details=details).named(notes)


def _words(texts: pa.Array) -> pa.Array:
    return pc.ascii_split_whitespace(pc.ascii_trim_whitespace(texts))


def _problem(line: str, utilities: bool) -> InputError:
    if re.search(_SEQUENCE, line):
        return InputError(
            "these are sequences, in which -1 ends an itemset and -2 a sequence. qpfdb mines transactions, not "
            "sequences: write each itemset on a line of its own."
        )
    expected = "item numbers, their total and their utilities, as in 1 2:7:4 3" if utilities else "item numbers"
    return InputError(f"expected {expected}, not {shown(line)}. Correct it, or give another --format.")
