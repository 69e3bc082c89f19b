"""Lines of text -> batches. The first lines settle how all are read."""

from __future__ import annotations

import re
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain

from qpfdb.core.errors import InputError
from qpfdb.core.limits import MAX_LINE_BYTES
from qpfdb.ingest.readers.batches import Batch, no_baskets
from qpfdb.ingest.readers.files import DELIMITED, JSON_LINES, suffix_of
from qpfdb.ingest.readers.grids import first_rows, grid_batches
from qpfdb.ingest.readers.json_lines import find_json_plan, json_batches
from qpfdb.ingest.readers.layout import BASKETS, SAMPLE_ROWS, Layout, TooFewRows, find_layout, find_separator
from qpfdb.ingest.readers.lines import IDLE_SECONDS, count_lines, whole_lines
from qpfdb.ingest.readers.options import SEPARATOR_NAMES, WHITESPACE
from qpfdb.ingest.readers.rows import split, split_lines
from qpfdb.ingest.readers.spmf import spmf_batches
from qpfdb.ingest.readers.tables import Job

_SAMPLE_BYTES = 2**20
_SAMPLE = re.compile(rb"(?:\s*+[^\n]++\n){1,%d}" % SAMPLE_ROWS)
_ENOUGH_TO_REFUSE = 5
_PLAIN = Layout(BASKETS)


@dataclass(frozen=True)
class Dialect:
    syntax: str
    layout: Layout = _PLAIN
    separator: str = WHITESPACE
    first_line: int = 1

    def __str__(self) -> str:
        if self.syntax != "delimited":
            return self.syntax if self.layout.plan is BASKETS else f"{self.layout.plan} ({self.syntax})"
        return f"{self.layout} (separator: {SEPARATOR_NAMES.get(self.separator, self.separator)})"


@dataclass
class _Head:
    """The start of the input, up to a size that doesn't depend on how it arrives."""

    text: bytes = b""
    sample: bytes = b""
    full: bool = False

    def add(self, text: bytes) -> None:
        self.text += text
        match = _SAMPLE.match(self.text)
        end = match.end() if match else 0
        cut = self.text.find(b"\n", _SAMPLE_BYTES, end) + 1
        self.sample = self.text[: cut or end]
        self.full = bool(cut or self.text[end:].strip()) or len(self.text) > 2 * MAX_LINE_BYTES


def text_batches(chunks: Iterable[bytes], name: str, job: Job, live: bool) -> Iterator[Batch]:
    """`live` input is settled on the lines that are there after a moment, and checked once there are more."""
    texts = whole_lines(chunks, name, job.options.encoding)
    head = _Head()
    dialect = fault = began = None
    try:
        for text in texts:
            head.add(text)
            if head.full:
                break
            began = began or (time.monotonic() if head.sample else None)
            if live and began and (not text or time.monotonic() - began > IDLE_SECONDS):
                dialect = _early_dialect(head.sample, name, job)
                if dialect:
                    break
            if not text:
                yield no_baskets()
    except InputError as error:
        fault = error
    if dialect:
        texts = _confirming(texts, head, dialect, name, job)
    elif head.sample or head.full:
        try:
            dialect = _dialect(head.sample, name, job, more=False)
        except InputError as error:
            raise fault or error from None
    if dialect:
        job.notes.layouts.append(str(dialect))
        yield from _batches(chain([head.text], texts), dialect, name, job)
    if fault:
        raise fault


def _early_dialect(sample: bytes, name: str, job: Job) -> Dialect | None:
    try:
        return _dialect(sample, name, job, more=True)
    except TooFewRows:
        return None
    except InputError:
        if sample.count(b"\n") >= _ENOUGH_TO_REFUSE:
            raise
        return None  # These may be title rows.


def _confirming(texts: Iterator[bytes], head: _Head, dialect: Dialect, name: str, job: Job) -> Iterator[bytes]:
    for text in texts:
        head.add(text)
        if head.full:
            break
        yield text
    else:
        text = b""
    later = _dialect(head.sample, name, job, more=False)
    if later != dialect:
        raise InputError(
            f"{name}: the first lines were read as {dialect}, but later ones show {later}. "
            "Say which with --format, --separator and the column options."
        )
    yield text
    yield from texts


def _dialect(sample: bytes, name: str, job: Job, more: bool) -> Dialect:
    options, suffix = job.options, suffix_of(name)
    unstated = options.format is None and not options.columns
    if options.format == "spmf" or (unstated and re.search(rb"(?m)^@(ITEM=|CONVERTED_FROM)|^\d.* -1 -2 *$", sample)):
        return Dialect("SPMF")
    if suffix in JSON_LINES or (not options.separator and re.match(rb'\s*(\{ *"|\[ *("|-?\d+ *[],]|\]))', sample)):
        return Dialect("JSON Lines", Layout(find_json_plan(sample, name, job)))
    hint = re.match(rb'"?sep=(.)"?\n', sample)  # Written for Excel.
    sample = sample[hint.end() :] if hint else sample
    try:
        separator = options.separator or (hint and hint[1].decode())
        separator = separator or find_separator(sample.decode().split("\n"), DELIMITED.get(suffix))
        rows = first_rows(split(sample, separator, 1)[0])
        if more and not rows:
            raise TooFewRows("There are no rows.")
        layout = find_layout(rows, separator, options, job.notes, more) if rows else _PLAIN
    except InputError as error:
        raise type(error)(f"{name}: {error.message}") from None
    return Dialect("delimited", layout, separator, 2 if hint else 1)


def _batches(texts: Iterator[bytes], dialect: Dialect, name: str, job: Job) -> Iterator[Batch]:
    if dialect.syntax == "SPMF":
        return spmf_batches(texts, name, job)
    if dialect.syntax == "JSON Lines":
        return json_batches(texts, dialect.layout.plan, name, job)
    if dialect.first_line > 1:
        texts = chain([next(texts).partition(b"\n")[2]], texts)
    if dialect.separator == WHITESPACE and not job.options.separator:
        texts = _without_other_separators(texts, name)
    rows = split_lines(texts, dialect.separator, name, dialect.first_line)
    return grid_batches(rows, dialect.layout, f"{name}, line", job)


def _without_other_separators(texts: Iterable[bytes], name: str) -> Iterator[bytes]:
    """Spaces were taken to part the items because the first lines had no other separator."""
    line = 1
    for text in texts:
        if any(sign in text for sign in b",;|"):
            for match in re.finditer(rb'(?m)^# .*|"[^"\n]*"|([,;|])', text):
                if match[1]:
                    good = text[: text.rfind(b"\n", 0, match.start()) + 1]
                    yield good
                    line += count_lines(good)
                    sign = match[1].decode()
                    raise InputError(
                        f"{name}, line {line}: this has {sign!r}, but earlier lines were split at spaces. "
                        f"Add --separator space or --separator {SEPARATOR_NAMES[sign]}."
                    )
        yield text
        line += count_lines(text)
