"""What a store's log shows about the last crash. This reads the format that `STORAGE_VERSION` pins.

After a header, each entry is its size, its checksum and its content, which starts with its type.
"""

from __future__ import annotations

import struct
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

from qpfdb.store.files import wal_of

_HEADER = bytes.fromhex("6400 62 6500 02 ffff")
_CHECKPOINT = bytes.fromhex("6400 63 6500 6400")  # Type 99. The pointer to the checkpoint's metadata follows.
_COMMIT = bytes.fromhex("e7fe7d722fed3d5e 6400 64 ffff")  # The checksum and content of type 100, which ends a commit.


@dataclass(frozen=True)
class Log:
    """`checkpoint` points to the metadata of a checkpoint that began after the last commit.

    A log `is_broken` if commits lie beyond a damaged entry. DuckDB would take that for the end, and drop them.
    """

    checkpoint: int | None = None
    is_broken: bool = False


def read_log(store: Path) -> Log:
    try:
        log = wal_of(store).read_bytes()
    except (FileNotFoundError, PermissionError):  # DuckDB reports a log that it may not read.
        return Log()
    if not log.startswith(_HEADER):
        # A header that differs in one byte is damaged. Any other is from another version of the format.
        return Log(is_broken=_COMMIT in log and sum(a != b for a, b in zip(log, _HEADER, strict=False)) == 1)
    at, checkpoint = len(_HEADER), None
    while at + 16 <= len(log) and (end := at + 16 + struct.unpack_from("<Q", log, at)[0]) <= len(log):
        if log.startswith(_CHECKPOINT, at + 16):
            checkpoint = _varint(log[at + 16 + len(_CHECKPOINT) : end])
        elif not log.startswith(_COMMIT, at + 8):
            checkpoint = None
        at = end
    return Log(checkpoint, is_broken=log.find(_COMMIT, at) >= 0)


def _varint(content: bytes) -> int:
    """Seven bits to a byte, lowest first. The last byte has its top bit clear."""
    length = len(list(takewhile(lambda byte: byte & 0x80, content))) + 1
    return sum((byte & 0x7F) << 7 * place for place, byte in enumerate(content[:length]))
