"""Lines of text -> batches. The first lines settle how all are read."""

from __future__ import annotations

import re
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice

from qpfdb.core.errors import InputError
from qpfdb.core.limits import MAX_LINE_BYTES
from qpfdb.ingest.options import SEPARATOR_NAMES, WHITESPACE
from qpfdb.ingest.readers.arff import arff_batches
from qpfdb.ingest.readers.batches import Batch, no_baskets
from qpfdb.ingest.readers.delimited import split, split_lines, unwrapped
from qpfdb.ingest.readers.files import DELIMITED, JSON_LINES, suffix_of
from qpfdb.ingest.readers.grids import first_rows, grid_batches, split_ahead
from qpfdb.ingest.readers.jobs import Job, Start
from qpfdb.ingest.readers.json_lines import find_json_plan, json_batches
from qpfdb.ingest.readers.layout import BASKETS, Layout, TooFewRows, find_layout
from qpfdb.ingest.readers.lines import IDLE_SECONDS, whole_lines
from qpfdb.ingest.readers.lists import decode_json, list_items
from qpfdb.ingest.readers.notes import located
from qpfdb.ingest.readers.samples import SAMPLE_ROWS, is_list_literal
from qpfdb.ingest.readers.separators import find_separator, inner_separator, without_other_separators
from qpfdb.ingest.readers.spmf import is_spmf, spmf_batches

_SAMPLE_BYTES = 2**20
_SAMPLE = re.compile(rb"(?:\s*+[^\n]++\n){1,%d}" % SAMPLE_ROWS)
_SHOWN_BYTES = 2**16
_ENOUGH_TO_REFUSE = 5
_PLAIN = Layout(BASKETS)


@dataclass(frozen=True)
class Dialect:
    syntax: str
    layout: Layout = _PLAIN
    separator: str = WHITESPACE
    first_line: int = 1
    # Where each whole line is quoted, the separator within it.
    inner: str | None = None

    def __str__(self) -> str:
        if self.syntax != "delimited":
            return self.syntax if self.layout.plan is BASKETS else f"{self.layout.plan} ({self.syntax})"
        separator = self.inner or self.separator
        return f"{self.layout} (separator: {SEPARATOR_NAMES.get(separator, separator)})"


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
    kept: list[bytes] = []

    def again(trial: Job) -> Iterator[Batch]:
        return _line_batches(whole_lines(kept, name, trial.options.encoding, start.is_whole), name, trial, False)

    def first_lines() -> list[str]:
        text = b"".join(kept)[:_SHOWN_BYTES].decode(job.options.encoding, "replace").replace("\ufeff", "")
        return [] if "\0" in text else [line.expandtabs() for line in text.splitlines() if line.strip()]

    def keeping() -> Iterator[bytes]:
        size = left_out = 0
        for chunk in chunks:
            if size > _SAMPLE_BYTES:
                left_out += len(chunk)
            elif chunk:
                kept.append(chunk)
                size += len(chunk)
            yield chunk
        start.is_whole = not left_out

    start = job.begin(Start(again, first_lines, is_whole=False))
    rest = keeping()
    # A small file is read to its end, so that a refusal can say what all of it gives.
    ahead = [] if live else list(islice(rest, 2))
    return _line_batches(whole_lines(chain(ahead, rest), name, job.options.encoding), name, job, live)


def _line_batches(texts: Iterator[bytes], name: str, job: Job, live: bool) -> Iterator[Batch]:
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
        yield from _batches(
            chain([head.text], texts), dialect, name, job, ahead=len(head.text) > _SAMPLE_BYTES and not live
        )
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
    options, suffix, text = job.options, suffix_of(name), sample.decode()
    if options.sheet:
        raise InputError(f"{name} is not a workbook. Leave out --sheet.")
    declared = re.match(r"(?i)(\s*+%.*+\n)*+\s*@(relation|attribute)\s", text)
    if options.format == "arff" or (options.format in (None, "attributes") and (suffix == ".arff" or declared)):
        return Dialect("ARFF")
    if options.format == "spmf" or (not options.format and not options.columns and is_spmf(text, suffix)):
        return Dialect("SPMF")
    lines = [line.strip() for line in text.split("\n") if line.strip()]
    records = re.match(r'\s*\{ *"(?:[^"\\\n]|\\.)*" *:', text)
    lists = lines and all(map(is_list_literal, lines)) and not any("],[" in line for line in lines)
    if lists and not (records or suffix in JSON_LINES or options.separator):
        options.refuse_columns(f"{name} is lists of items, and")
        return Dialect("lists in brackets")
    if suffix in JSON_LINES or (not options.separator and (records or re.match(r'\s*\[ *("|-?\d+ *[],]|\])', text))):
        return Dialect("JSON Lines", Layout(find_json_plan(sample, name, job)))
    hint = re.match(rb'"?sep=(.)"?\n', sample)  # Written for Excel.
    sample = sample[hint.end() :] if hint else sample
    with located(name):
        separator = options.separator or (hint and hint[1].decode())
        separator = separator or find_separator(sample.decode().split("\n")[options.skip_rows :], DELIMITED.get(suffix))
        rows = split(sample, separator, 1)[0]
        if inner := inner_separator([row for row in first_rows(rows) if row], options):
            rows = unwrapped(rows, inner, "line")
        if more and not first_rows(rows):
            raise TooFewRows("There are no rows.")
        cells = inner or separator
        layout = find_layout(first_rows(rows), cells == WHITESPACE, cells == "\t", options, more)
    return Dialect("delimited", layout, separator, 2 if hint else 1, inner)


def _batches(texts: Iterator[bytes], dialect: Dialect, name: str, job: Job, ahead: bool) -> Iterator[Batch]:
    if dialect.syntax == "ARFF":
        return arff_batches(texts, name, job)
    if dialect.syntax == "SPMF":
        return spmf_batches(texts, name, job)
    if dialect.syntax != "delimited":
        decode = decode_json if dialect.syntax == "JSON Lines" else list_items
        return json_batches(texts, dialect.layout.plan, name, job, decode)
    if dialect.first_line > 1:
        texts = chain([next(texts).partition(b"\n")[2]], texts)
    if dialect.separator == WHITESPACE and not job.options.separator:
        texts = without_other_separators(texts, name)
    origin, blocks = f"{name}, line", split_lines(texts, dialect.separator, name, dialect.first_line)
    if inner := dialect.inner:
        blocks = (unwrapped(rows, inner, origin) for rows in blocks)
    blocks = split_ahead(blocks, dialect.layout) if ahead else blocks
    return grid_batches(blocks, dialect.layout, origin, job, dialect.inner or dialect.separator)
