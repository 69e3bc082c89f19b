"""Keeping the parts of a large input: in memory while there is room under the cap, and then on disk.

Spill files have no name, so the system removes them however the process ends.
"""

from __future__ import annotations

import math
import pickle
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Any, Generic, TypeVar
from weakref import WeakSet

import numpy as np
import pyarrow as pa

from qpfdb.core.errors import StoreError
from qpfdb.core.ragged import Longs, offsets_of

T = TypeVar("T")

# The shares of the cap for the piece that is worked on, which takes several times its size, and for those that wait.
PIECE_SHARE = 1 / 32
WAITING_SHARE = 1 / 8
# Small pieces are quicker, as each reuses the memory of the last. Regrouping many of them is slower.
_QUICKEST_BYTES, _FEW_PIECES = 2**25, 32
# Cutting each of many pieces into as many parts takes quadratic time. Beyond this, it is done in two rounds.
_MOST_WAYS = 128
# A new file is started after so many bytes, so that the disk is freed as parts are used up.
_FILE_BYTES = 2**26


class _File:
    """It closes, and so vanishes, with the last value that it holds."""

    def __init__(self, folder: Path) -> None:
        self.size = 0
        self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115

    def write(self, value: object) -> int:
        start = self._file.seek(self.size)
        pickle.dump(value, self._file, protocol=5)
        self._file.flush()
        self.size = self._file.tell()
        return start

    def read(self, start: int) -> Any:
        self._file.seek(start)
        return pickle.load(self._file)

    def close(self) -> None:
        # On a full disk, closing tries again to write. There is no file if the folder refused one.
        with suppress(OSError, AttributeError):
            self._file.close()

    __del__ = close


class _Spill:
    def __init__(self, folder: Path, cap: int) -> None:
        self.folder, self.piece_bytes, self.room = folder, max(int(cap * PIECE_SHARE), 1), int(cap * WAITING_SHARE)
        self.files: WeakSet[_File] = WeakSet()
        self._newest: _File | None = None
        self._written = 0

    def write(self, value: object) -> tuple[_File, int]:
        try:
            # Files grow with the input, so that few are open at once.
            if self._newest is None or self._newest.size > max(_FILE_BYTES, self._written // 16):
                self._written += self._newest.size if self._newest else 0
                self.files.add(newest := _File(self.folder))
                self._newest = newest
            return self._newest, self._newest.write(value)
        except OSError as error:
            raise StoreError(
                f"The input does not fit in memory, and cannot be spilled to {self.folder} ({error.strerror}). "
                "Free some space there, or give more --memory. Nothing of it was stored."
            ) from None


_spill: ContextVar[_Spill | None] = ContextVar("spill", default=None)


@contextmanager
def spilling(folder: Path, cap: int) -> Iterator[None]:
    """Let what is kept inside go to this folder. Outside, everything stays in memory, as one piece."""
    if _spill.get():
        yield
        return
    token = _spill.set(spill := _Spill(folder, cap))
    try:
        yield
    finally:
        _spill.reset(token)
        for file in list(spill.files):
            file.close()


def piece_bytes(total: int = 0) -> int:
    """How much to work on at once, of an input of this size."""
    if not (spill := _spill.get()):
        return sys.maxsize
    return min(spill.piece_bytes, max(_QUICKEST_BYTES, total // _FEW_PIECES))


def first_round(count: int) -> int:
    """Into how many parts to cut each piece at first, on the way to so many."""
    return count if count <= _MOST_WAYS else math.isqrt(count)


def in_groups(parts: list[T], sizes: Sequence[int]) -> list[list[T]]:
    """Neighbours with these sizes, in groups that each make about a piece. The list is used up."""
    groups: list[list[T]] = []
    most, room = piece_bytes(sum(sizes)), 0
    for part, size in zip(drained(parts), sizes, strict=True):
        if size > room or not groups:
            groups.append([])
            room = most
        groups[-1].append(part)
        room -= size
    return groups


def size_of(value: object) -> int:
    """The bytes of the arrays in a value."""
    if isinstance(value, np.ndarray | pa.Array | pa.ChunkedArray | pa.RecordBatch):
        return value.nbytes
    if isinstance(value, tuple):
        return sum(map(size_of, value))
    parts = value if isinstance(value, dict) else getattr(value, "__dict__", {})
    return sum(map(size_of, parts.values()))


class Kept(Generic[T]):
    """A value for later. An Arrow slice is written with all of the array that it was cut from, so keep copies."""

    _held_in: _Spill | None = None

    def __init__(self, value: T) -> None:
        spill = _spill.get()
        self.size = size_of(value) if spill else 0
        self._file: _File | None = None
        if spill and self.size > spill.room:
            self._file, self._start = spill.write(value)
            return
        self._value = value
        if spill:
            self._held_in, spill.room = spill, spill.room - self.size

    def get(self) -> T:
        return self._value if self._file is None else self._file.read(self._start)

    def __del__(self) -> None:
        if self._held_in:
            self._held_in.room += self.size


def drained(values: list[T]) -> Iterator[T]:
    """Each value in turn, taken out of the list so that its memory or disk is freed."""
    values.reverse()
    while values:
        yield values.pop()


class KeptColumn:
    """A number for each transaction of a file, kept in parts."""

    def __init__(self, parts: Sequence[Longs] = ()) -> None:
        self._parts = [Kept(part) for part in parts]
        self._lengths = [len(part) for part in parts]

    def append(self, part: Longs) -> None:
        self._parts.append(Kept(part))
        self._lengths.append(len(part))

    def __len__(self) -> int:
        return sum(self._lengths)

    def __getitem__(self, row: int) -> int:
        return int(next(self.parts_from(row))[1][0])

    def parts_from(self, row: int) -> Iterator[tuple[int, Longs]]:
        """The numbers from this row on, each part after the row at which it starts."""
        offsets = offsets_of(np.array(self._lengths, np.int64)).tolist()
        for part, start, stop in zip(self._parts, offsets, offsets[1:], strict=False):
            if stop > row:
                yield max(start, row), part.get()[max(row - start, 0) :]

    def whole(self) -> Longs:
        if len(self._parts) == 1:
            return self._parts[0].get()
        numbers = np.empty(len(self), np.int64)
        for start, part in self.parts_from(0):
            numbers[start : start + len(part)] = part
        return numbers
