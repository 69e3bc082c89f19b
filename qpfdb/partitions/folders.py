"""Temporary folders of Parquet files, on a disk or at a URL."""

from __future__ import annotations

import os
import secrets
import shutil
import stat
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from filelock import FileLock
from numpy.typing import NDArray
from pyarrow import fs

from qpfdb.core.errors import InputError

Arrays = Mapping[str, NDArray[Any]]

_PREFIX = "qpfdb-partitions-"
# A folder has this file for as long as its run goes on.
_MARKER = "in-use"
# A row group has a row for each array. Parquet copies packed bytes far faster than it encodes numbers.
_SCHEMA = pa.schema(
    {"name": pa.string(), "type": pa.string(), "packed_type": pa.string(), "base": pa.int64(), "packed": pa.binary()}
)


@dataclass(frozen=True)
class Folder:
    """One run's own folder. It is plain data, so a worker can use it too. `location` is where it was made."""

    filesystem: Any
    path: str
    location: str

    def write(self, name: str, groups: Iterable[Arrays]) -> None:
        """Write a file with a row group for each set of arrays."""
        path, plain = f"{self.path}/{name}.parquet", {"use_dictionary": False, "write_statistics": False}
        with _failures_explained("write partitions in", self.location):
            # A worker that was given up for dead may still be writing the same file.
            draft = f"{path}.{secrets.token_hex(4)}" if self.filesystem.type_name == "local" else path
            with (
                self.filesystem.open_output_stream(draft) as file,
                pq.ParquetWriter(file, _SCHEMA, compression="none", store_schema=False, **plain) as writer,
            ):
                for arrays in groups:
                    writer.write_table(_row_group(arrays))
            if draft != path:
                self.filesystem.move(draft, path)
            if not self.is_in_use:
                self.filesystem.delete_file(path)
                raise FileNotFoundError("the run has ended")

    def read(self, name: str, group: int = 0) -> dict[str, NDArray[Any]]:
        with (
            _failures_explained("read partitions in", self.location),
            self.filesystem.open_input_file(f"{self.path}/{name}.parquet") as file,
        ):
            rows = pq.ParquetFile(file).read_row_group(group, use_threads=False)
        details = rows.drop_columns("packed").to_pylist()
        return {row["name"]: _unpacked(row, data) for row, data in zip(details, rows["packed"], strict=True)}

    @property
    def is_in_use(self) -> bool:
        return self.filesystem.get_file_info(f"{self.path}/{_MARKER}").is_file


def _row_group(arrays: Arrays) -> pa.Table:
    bases, packed = zip(*map(_packed, arrays.values()), strict=True)
    types = [[each.dtype.str for each in own] for own in (arrays.values(), packed)]
    buffers = ([None, pa.py_buffer(np.array([0, each.nbytes], np.int32)), pa.py_buffer(each)] for each in packed)
    data = pa.chunked_array([pa.Array.from_buffers(pa.binary(), 1, own) for own in buffers])
    return pa.table([list(arrays), *types, list(bases), data], schema=_SCHEMA)


def _packed(array: NDArray[Any]) -> tuple[int, NDArray[Any]]:
    """Whole numbers are stored as their distance from the lowest, in as few bytes as that takes."""
    base, packed = 0, np.ascontiguousarray(array)
    if array.dtype.kind == "i" and len(array):
        low, high = int(array.min()), int(array.max())
        if (kind := np.min_scalar_type(high - low)).itemsize < array.itemsize:
            base, packed = low, np.subtract(array, low, out=np.empty(len(array), kind), casting="unsafe")
    return base, packed


def _unpacked(row: Mapping[str, Any], data: pa.Scalar) -> NDArray[Any]:
    array = np.frombuffer(data.as_buffer(), row["packed_type"]).astype(row["type"])
    if row["base"]:
        array += row["base"]
    return array


@contextmanager
def _failures_explained(action: str, location: str) -> Iterator[None]:
    try:
        yield
    except (OSError, pa.ArrowInvalid) as error:
        cause = os.strerror(code) if (code := getattr(error, "errno", None)) else str(error).rstrip(".")
        raise InputError(
            f"Cannot {action} {location!r} ({cause}). Check that it exists and has free space, "
            "or name another folder with --partition-folder."
        ) from error


@contextmanager
def temporary_folder(location: str, is_shared: bool = False) -> Iterator[Folder]:
    """A new folder inside an existing one, deleted with all that it holds when the block ends.

    Only its owner may look in it, unless it `is_shared` with workers, which may run as other users.
    """
    with ExitStack() as stack:
        with _failures_explained("write partitions in", location):
            filesystem, parent = fs.FileSystem.from_uri(location if "://" in location else Path(location).resolve())
            folder = Folder(filesystem, f"{parent.rstrip('/')}/{_PREFIX}{secrets.token_hex(8)}", location)
            is_local = filesystem.type_name == "local"
            if is_local:
                _delete_abandoned(Path(parent))
                Path(folder.path).mkdir(stat.S_IRWXU)
                if is_shared:
                    with suppress(OSError):
                        Path(folder.path).chmod(_shared_mode(Path(parent).stat().st_mode))
            stack.callback(_delete, folder)
            if is_local:
                stack.enter_context(_lock_of(Path(folder.path)))
            filesystem.open_output_stream(f"{folder.path}/{_MARKER}").close()
        yield folder


def _shared_mode(parent: int) -> int:
    """Open to those who may write in the parent, as a worker must. A sticky folder such as /tmp keeps users apart."""
    if parent & stat.S_ISVTX:
        return stat.S_IRWXU
    group, others = stat.S_IRWXG * bool(parent & stat.S_IWGRP), stat.S_IRWXO * bool(parent & stat.S_IWOTH)
    return stat.S_IRWXU | parent & (group | others | stat.S_ISGID)


def _lock_of(folder: Path) -> FileLock:
    return FileLock(folder / "lock", blocking=False, thread_local=False)


def _delete(folder: Folder) -> None:
    # Without the marker a worker stops, and deletes what it was writing. Until then it may add a file.
    with suppress(OSError):
        folder.filesystem.delete_file(f"{folder.path}/{_MARKER}")
    for _ in range(3):
        with suppress(OSError):
            folder.filesystem.delete_dir(folder.path)
            return


def _delete_abandoned(parent: Path) -> None:
    """Delete the folders of runs that were killed. A live run holds its lock."""
    for marker in parent.glob(f"{_PREFIX}*/{_MARKER}"):
        with suppress(OSError), _lock_of(marker.parent):
            shutil.rmtree(marker.parent)
