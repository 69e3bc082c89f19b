"""Bytes, from a file or a pipe -> text in whole lines."""

from __future__ import annotations

import codecs
import gzip
import io
import os
import select
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO
from zipfile import ZipFile

import numpy as np

from qpfdb.core.errors import InputError, LimitError
from qpfdb.core.limits import MAX_LINE_BYTES
from qpfdb.core.progress import progress
from qpfdb.core.ragged import Longs
from qpfdb.ingest.readers.files import open_file, unpacking
from qpfdb.ingest.readers.notes import Doubt

CHUNK_BYTES = 2**22
IDLE_SECONDS = 0.2
_TAIL_BYTES = 4096
_UTF_16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
# In the iterators here, an empty chunk means that nothing has arrived for a while.


def file_chunks(path: Path, follow: bool) -> Iterator[bytes]:
    with open_file(path) as file:
        zipped = path.suffix.lower() == ".gz"
        if not zipped and not path.is_file():
            yield from stream_chunks(file)
            return
        source = gzip.GzipFile(fileobj=file) if zipped else file
        opened = os.fstat(file.fileno())
        tail = b""
        while True:
            with unpacking(path):
                data = source.read(CHUNK_BYTES)
            if data:
                if follow:
                    _check_same_file(path, opened, file.tell() - len(data), tail)
                    tail = (tail + data)[-_TAIL_BYTES:]
                if opened.st_size > CHUNK_BYTES:
                    progress(f"Reading {path.name}", min(1, file.tell() / opened.st_size))
            elif follow:
                time.sleep(IDLE_SECONDS)
                _check_same_file(path, opened, file.tell(), tail)
            else:
                return
            yield data


def member_chunks(archive: ZipFile, member: str, name: str) -> Iterator[bytes]:
    with unpacking(name), archive.open(member) as file:
        source = gzip.GzipFile(fileobj=file) if member.lower().endswith(".gz") else file
        while data := source.read(CHUNK_BYTES):
            yield data


def _check_same_file(path: Path, opened: os.stat_result, position: int, tail: bytes) -> None:
    """The bytes last read must still stand just before `position`."""
    with suppress(OSError), path.open("rb") as file:
        file.seek(position - len(tail))
        if os.path.samestat(os.fstat(file.fileno()), opened) and file.read(len(tail)) == tail:
            return
    raise InputError(f"{path} was shortened, rewritten, replaced or removed. --follow needs a file that only grows.")


def stream_chunks(stream: BinaryIO) -> Iterator[bytes]:
    # read1 returns what has arrived, and for so large a size leaves nothing behind in the stream's buffer.
    read = getattr(stream, "read1", stream.read)
    while True:
        parts: list[bytes] = []
        size = 0
        while size < CHUNK_BYTES and _is_ready(stream, 0 if parts else IDLE_SECONDS, unknown=not parts):
            data = read(CHUNK_BYTES)
            if not data:
                yield from [b"".join(parts)] * bool(parts)
                return
            parts.append(data)
            size += len(data)
        yield b"".join(parts)


def _is_ready(stream: BinaryIO, seconds: float, unknown: bool) -> bool:
    try:
        return bool(select.select([stream], [], [], seconds)[0])
    except (OSError, ValueError, TypeError):  # No descriptor to wait on, or a pipe on Windows.
        return unknown


def whole_lines(chunks: Iterable[bytes], name: str, encoding: str, ended: bool = True) -> Iterator[bytes]:
    """The input as UTF-8, cut after line ends, which become \\n. Good lines come before any error.

    Unless the input has `ended` with these chunks, an unfinished last line is left out.
    """
    codec = codecs.getincrementaldecoder(encoding)
    # Escaping keeps the text before a bad byte; encoding it again then shows where that byte is.
    decoder = io.IncrementalNewlineDecoder(codec("surrogateescape"), translate=True)
    rest, line = b"", 1
    for chunk in chain(chunks, [None] * ended):
        text = ""
        try:
            # Files that were joined have a byte-order mark at each joint.
            text = decoder.decode(chunk or b"", final=chunk is None).replace("\ufeff", "")
            data = text.encode()
        except UnicodeError as error:
            data = text[: getattr(error, "start", 0)].encode() + b"\0"
        data, fault, _ = (rest + data).partition(b"\0")
        if chunk is None and data and not fault and not data.endswith(b"\n"):
            data += b"\n"
        check_line_length(data.find(b"\n") if b"\n" in data else len(data), f"{name}, line {line}")
        cut = data.rfind(b"\n") + 1
        data, rest = data[:cut], data[cut:]
        if data or chunk == b"":
            yield data
        line += count_lines(data)
        if fault:
            raise Doubt(
                f"{name}, line {line}: this is not {encoding.upper()} text. If it is text, name its --encoding. "
                "Parquet, xlsx, zip and gz files need their suffix.",
                [{"encoding": "utf-16" if chunk and chunk.startswith(_UTF_16_MARKS) else "cp1252"}],
            )


def parsed_lines(
    texts: Iterable[bytes], parse: Callable[[str], list[Any] | None], name: str, advice: str
) -> Iterator[tuple[list[list[Any]], Longs]]:
    """For each text, the rows that its lines give, and their numbers. A ValueError is reported after the good rows."""
    number = 0
    for text in texts:
        rows, numbers, problem = [], [], None
        for line in text.decode().split("\n")[:-1]:
            number += 1
            try:
                row = parse(line)
            except (ValueError, RecursionError) as error:
                problem = getattr(error, "msg", error)
                break
            if row is not None:
                rows.append(row)
                numbers.append(number)
        if rows or not text:
            yield rows, np.array(numbers)
        if problem:
            raise InputError(f"{name}, line {number}: {problem}. {advice}")


def count_lines(text: bytes) -> int:
    # Several times as fast as bytes.count.
    return int(np.count_nonzero(np.frombuffer(text, np.uint8) == ord("\n")))


def check_line_length(length: int, place: str) -> None:
    if length > MAX_LINE_BYTES:
        raise LimitError(
            f"{place}: the line is longer than {MAX_LINE_BYTES // 2**20} MiB. "
            "Check that lines end and that quotes are closed."
        )
