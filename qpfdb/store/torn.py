"""The one kind of damage that a kill can do to a DuckDB file. This reads the format that `STORAGE_VERSION` pins.

A checkpoint puts new metadata in the free slots of a block that also holds live metadata, and rewrites that block in
place. A kill can cut the write short. The live slots are the same before and after, so only the checksum is wrong,
but DuckDB then refuses the block.
"""

from __future__ import annotations

import struct
from collections.abc import Iterator
from typing import BinaryIO

import numpy as np

from qpfdb.store.wal import Log

_HEADER, _BLOCK, _SLOT = 4096, 262_144, 4088
_NONE = 2**64 - 1
_FACTOR = np.uint64(0xBF58476D1CE4E5B9)


def is_checksum_error(message: str) -> bool:
    return "does not match stored checksum" in message


def is_torn(file: BinaryIO, log: Log) -> bool:
    """Whether a block is damaged, and an interrupted checkpoint provably explains it."""
    if log.checkpoint in (None, _header(file)[1]):
        return False  # No checkpoint was begun, or it was finished.
    blocks = metadata_blocks(file)
    damaged = [place for place in blocks if _mismatch(file, place)]
    # Blocks are written one at a time, and a full one is never rewritten.
    return len(damaged) == 1 and bool(blocks[damaged[0]]) and not _is_one_bit_off(file, damaged[0])


def reseal(file: BinaryIO) -> None:
    """Make the checksums of the metadata blocks fit their content, be that right or wrong."""
    for place in metadata_blocks(file):
        if mismatch := _mismatch(file, place):
            checksum = int(_words(file, place)[0]) ^ mismatch
            file.seek(place)
            file.write(struct.pack("<Q", checksum))


def metadata_blocks(file: BinaryIO) -> dict[int, int]:
    """The place of each metadata block, with a bit set for each free slot. Empty if their list is unreadable."""
    try:
        # The list holds free blocks, shared blocks and metadata blocks, each kind after its count.
        listing, at = b"".join(_slots(file, _header(file)[2])), 0
        for width in (8, 12):
            at += 8 + width * struct.unpack_from("<Q", listing, at)[0]
        end = at + 8 + 16 * struct.unpack_from("<Q", listing, at)[0]
        return {_place(block): free for block, free in struct.iter_unpack("<2Q", listing[at + 8 : end])}
    except (struct.error, OverflowError):
        return {}


def _header(file: BinaryIO) -> tuple[int, ...]:
    """The live header: its iteration, its first metadata, and its free list."""
    return max(struct.unpack("<3Q", _read(file, place + 8, 24)) for place in (_HEADER, 2 * _HEADER))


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
    """Zeros stand in for what lies past the end."""
    file.seek(min(place, file.seek(0, 2)))
    return file.read(size).ljust(size, b"\0")


def _words(file: BinaryIO, place: int) -> np.ndarray:
    """A block's stored checksum, followed by its content."""
    return np.frombuffer(_read(file, place, _BLOCK), "<u8")


def _mismatch(file: BinaryIO, place: int) -> int:
    """The bits in which a block's stored checksum differs from that of its content. Zero if it is past the end."""
    if place + _BLOCK > file.seek(0, 2):
        return 0
    words = _words(file, place)
    return int(words[0]) ^ 5381 ^ int(np.bitwise_xor.reduce(words[1:] * _FACTOR))


def _is_one_bit_off(file: BinaryIO, place: int) -> bool:
    """Whether one flipped bit explains the mismatch, which points to the disk and not to a write."""
    words, mismatch = _words(file, place)[1:], np.uint64(_mismatch(file, place))
    return any(((words ^ np.uint64(1 << bit)) * _FACTOR == (words * _FACTOR) ^ mismatch).any() for bit in range(64))
