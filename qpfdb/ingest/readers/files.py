"""Files by name: which there are, what kind each is, and what identifies it."""

from __future__ import annotations

import gzip
import hashlib
import json
import os
import re
import sys
import threading
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict
from io import BufferedIOBase
from pathlib import Path, PurePosixPath
from typing import IO, Any, BinaryIO
from zipfile import BadZipFile, ZipFile

from qpfdb.core.errors import InputError
from qpfdb.core.limits import MAX_LINE_BYTES
from qpfdb.ingest.readers.headings import folded
from qpfdb.ingest.readers.options import COLUMN_OPTIONS, Options, checked

PARQUET = (".parquet", ".pq")
WORKBOOK = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
JSON_LINES = (".jsonl", ".ndjson", ".json")
DELIMITED = {".csv": ",", ".tsv": "\t", ".tab": "\t"}
_SUFFIXES = {*PARQUET, *WORKBOOK, *JSON_LINES, *DELIMITED, ".txt", ".dat", ".data", ".basket", ".spmf", ".arff"}
_PACKED = (".gz", ".zip")
_HASHED_BYTES = 2**20  # So little stays in the cache between the read and the hash.
_THREAD_BYTES = 2**24
_spare_thread = threading.Lock()
# Hidden files, Office's lock files, and the notes that come with published data.
_NOT_DATA = re.compile(r"(?i)\.|~\$|(readme|licen[cs]e)\b")


def paths_of(data: object) -> list[Path]:
    """The files that `data` names; none if it is not a path or a list of paths."""
    parts: Sequence[Any] = data if isinstance(data, list | tuple) else [data]
    return list(map(Path, parts)) if all(isinstance(part, str | os.PathLike) for part in parts) else []


def data_files(path: str | os.PathLike[str]) -> list[Path]:
    """The data files directly inside a folder, in name order. Any other path stands for itself."""
    path = Path(path)
    if not os.path.isdir(path):  # noqa: PTH112 (never raises)
        return [path]
    with unpacking(path):
        names = [entry.name for entry in path.iterdir() if entry.is_file()]
    return [path / name for name in _data_names(names, path)]


def data_members(archive: ZipFile, path: Path) -> list[str]:
    """The data files in a zip file, in name order. A file that is alone in it may have any name."""
    names = [name for name in archive.namelist() if not name.endswith("/")]
    return names if len(names) == 1 else _data_names(names, path)


def _data_names(names: Iterable[str], holder: Path) -> list[str]:
    files = {name: PurePosixPath(name.lower()) for name in names}
    found = [
        name for name, file in files.items() if file.suffix in (*_SUFFIXES, *_PACKED) and not _NOT_DATA.match(file.name)
    ]
    if not found:
        raise InputError(
            f"{holder} has no data file, such as .csv, .txt, .parquet or .xlsx, directly inside it. "
            "Name the files to read."
        )
    return sorted(found)


def file_name(path: Path) -> str:
    """The name as text that can be stored, whatever its bytes."""
    return path.name.encode(errors="replace").decode()


def suffix_of(name: str) -> str:
    return Path(name.lower().removesuffix(".gz")).suffix


def default_name(path: str | os.PathLike[str]) -> str:
    """A folder's name, or a file's without .gz, .zip and the suffix of its format."""
    path = Path(path)
    if os.path.isdir(path):  # noqa: PTH112 (never raises)
        return Path(os.path.abspath(path)).name  # noqa: PTH100 (a link keeps its own name)
    if path.suffix.lower() in _PACKED:
        path = Path(path.stem)
    return path.stem if path.suffix.lower() in _SUFFIXES else path.name


@contextmanager
def unpacking(name: object) -> Iterator[None]:
    """Turns the errors of a broken, encrypted or unreadable file into an InputError."""
    try:
        yield
    except (OSError, EOFError, zlib.error, BadZipFile, RuntimeError) as error:
        raise InputError(f"{name} can't be read: {error}. Check that it is whole and rightly named.") from None


def open_file(path: Path) -> BinaryIO:
    try:
        if path.is_dir():
            raise InputError(f"{path} is a folder. Name the files inside it.")
        return path.open("rb")
    except FileNotFoundError:
        raise InputError(f"{path}: no such file. Check the path.") from None
    except (OSError, ValueError) as error:
        raise InputError(f"{path} can't be read: {getattr(error, 'strerror', error)}.") from None


def is_pipe(path: Path) -> bool:
    """Whether it can be read only once."""
    return os.path.exists(path) and (path.is_fifo() or path.is_char_device())  # noqa: PTH110 (never raises)


def options_hash(options: Mapping[str, Any]) -> Any:
    """A hash that has taken in the options, and is ready for a file's content."""
    # Defaults are left out, so that a new option doesn't change the fingerprints in existing stores.
    defaults = asdict(Options())
    settings = {key: value for key, value in asdict(checked(options)).items() if value != defaults[key]}
    for key in settings.keys() & COLUMN_OPTIONS:
        settings[key] = [folded(str(column)) for column in settings[key]]
    return hashlib.sha256(json.dumps(settings, sort_keys=True).encode())


class Fingerprint:
    """A hash of the file's unzipped content and of the options, however they were spelled. A pipe is always new.

    A large plain file is hashed in another thread, as far as it reached now, so that it can be read meanwhile.
    """

    def __init__(self, path: Path, options: Mapping[str, Any]) -> None:
        self._path, self._hash, self._thread = path, options_hash(options), None
        self.size, self.is_of_bytes = 0, not is_pipe(path) and path.suffix.lower() not in _PACKED
        if is_pipe(path):
            self._hash.update(os.urandom(32))
            return
        file = open_file(path)
        self.size = os.fstat(file.fileno()).st_size
        if self.is_of_bytes and self.size > _THREAD_BYTES and _spare_thread.acquire(blocking=False):
            self._thread = threading.Thread(target=self._read_beside, args=[file], daemon=True)
            self._thread.start()
        else:
            self._read(file)

    @property
    def digest(self) -> str:
        if self._thread:
            self._thread.join()
        return self._hash.hexdigest()

    def _read_beside(self, file: BinaryIO) -> None:
        try:
            self._read(file)
        finally:
            _spare_thread.release()

    def _read(self, file: BinaryIO) -> None:
        # The reader reports a broken archive or an endless line, so neither needs to be read on here.
        with file, suppress(InputError), unpacking(self._path):
            for content in _contents(file, self._path):
                since_line_end, left = 0, self.size if content is file else sys.maxsize
                while since_line_end <= MAX_LINE_BYTES and (data := content.read(min(left, _HASHED_BYTES))):
                    self._hash.update(data)
                    ends_line = content is file or b"\n" in data or b"\r" in data
                    since_line_end, left = 0 if ends_line else since_line_end + len(data), left - len(data)


def fingerprint(path: str | os.PathLike[str], options: Mapping[str, Any]) -> str:
    return Fingerprint(Path(path), options).digest


def _contents(file: BinaryIO, path: Path) -> Iterator[IO[bytes] | BufferedIOBase]:
    if path.suffix.lower() == ".zip":
        archive = ZipFile(file)
        yield from map(archive.open, data_members(archive, path))
    else:
        yield gzip.GzipFile(fileobj=file) if path.suffix.lower() == ".gz" else file
