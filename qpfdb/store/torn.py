"""Mending the one kind of damage that a kill can do to a DuckDB file.

A checkpoint puts new metadata in the free slots of a block that also holds live metadata, and rewrites that block in
place. A kill can cut the write short. The live slots are the same before and after, so only the checksum is wrong,
but DuckDB then refuses the block. This reads the storage format that `STORAGE_VERSION` pins.
"""

from __future__ import annotations

import re
import struct
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from qpfdb.store.files import wal_of

_HEADER, _BLOCK, _SLOT = 4096, 262_144, 4088
_NONE = 2**64 - 1


def is_checksum_error(message: str) -> bool:
    return "does not match stored checksum" in message


def mend(path: Path, message: str) -> bool:
    """Reseal the block that DuckDB's message names, if it is such a block. This process must not hold the file."""
    found = re.search(r"computed checksum (\d+) does not match stored checksum \d+ in block at location (\d+)", message)
    if not found:
        return False
    checksum, location = map(int, found.groups())
    with suppress(OSError, struct.error), path.open("r+b") as file:
        if sys.platform != "win32":
            import fcntl

            fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        if not _was_interrupted(path, file):
            return False
        # The block may have changed between DuckDB's reading it and this lock.
        if location in rewritable_blocks(file) and _checksum(_read(file, location + 8, _BLOCK - 8)) == checksum:
            file.seek(location)
            file.write(struct.pack("<Q", checksum))
            return True
    return False


def _header(file: BinaryIO) -> tuple[int, ...]:
    """The live header: its iteration, its first metadata, its free list, and the number of blocks."""
    return max(struct.unpack("<4Q", _read(file, place + 8, 32)) for place in (_HEADER, 2 * _HEADER))


def _was_interrupted(path: Path, file: BinaryIO) -> bool:
    """A checkpoint that was cut short leaves its log, or blocks past the end. Without either, it is plain damage."""
    return wal_of(path).exists() or path.stat().st_size > _place(_header(file)[3])


def rewritable_blocks(file: BinaryIO) -> dict[int, int]:
    """The place of each metadata block that has free slots, with a bit set for each of those."""
    pointer = _header(file)[2]
    # The list holds free blocks, shared blocks and metadata blocks, each kind after its count.
    listing, at = b"".join(_slots(file, pointer)), 0
    for width in (8, 12):
        at += 8 + width * struct.unpack_from("<Q", listing, at)[0]
    end = at + 8 + 16 * struct.unpack_from("<Q", listing, at)[0]
    return {_place(block): free for block, free in struct.iter_unpack("<2Q", listing[at + 8 : end]) if free}


def _slots(file: BinaryIO, pointer: int) -> Iterator[bytes]:
    seen = {_NONE}
    while pointer not in seen:
        seen.add(pointer)
        index, block = divmod(pointer, 2**56)
        slot = _read(file, _place(block) + 8 + index * _SLOT, _SLOT)
        yield slot[8:]
        (pointer,) = struct.unpack_from("<Q", slot)


def _place(block: int) -> int:
    return 3 * _HEADER + block * _BLOCK


def _read(file: BinaryIO, place: int, size: int) -> bytes:
    file.seek(min(place, 2**62))
    return file.read(size)


def _checksum(content: bytes) -> int:
    checksum = 5381
    for (word,) in struct.iter_unpack("<Q", content):
        checksum ^= word * 0xBF58476D1CE4E5B9 & _NONE
    return checksum
