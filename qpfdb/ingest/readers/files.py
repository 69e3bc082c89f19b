"""Files by name: which there are, what kind each is, and what identifies it."""

from __future__ import annotations

import gzip
import hashlib
import json
import os
import zlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any, BinaryIO

from qpfdb.core.errors import InputError
from qpfdb.core.inputs import InputOptions
from qpfdb.core.limits import MAX_LINE_BYTES
from qpfdb.ingest.readers.columns import folded
from qpfdb.ingest.readers.options import Options, checked

PARQUET = (".parquet", ".pq")
WORKBOOK = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
JSON_LINES = (".jsonl", ".ndjson", ".json")
DELIMITED = {".csv": ",", ".tsv": "\t", ".tab": "\t"}
_SUFFIXES = {*PARQUET, *WORKBOOK, *JSON_LINES, *DELIMITED, ".txt", ".dat", ".data", ".basket", ".spmf"}


def paths_of(data: object) -> list[Path]:
    """The files that `data` names; none if it is not a path or a list of paths."""
    parts: Sequence[Any] = data if isinstance(data, list | tuple) else [data]
    return list(map(Path, parts)) if all(isinstance(part, str | os.PathLike) for part in parts) else []


def data_files(path: Path) -> list[Path]:
    files = sorted(file for file in path.iterdir() if suffix_of(file.name) in _SUFFIXES) if path.is_dir() else [path]
    if not files:
        raise InputError(f"{path} holds no data files. Check the path.")
    return files


def suffix_of(name: str) -> str:
    return Path(name.lower().removesuffix(".gz")).suffix


def default_name(path: str | os.PathLike[str]) -> str:
    """The file's name without .gz and the suffix of its format."""
    path = Path(path)
    if path.suffix.lower() == ".gz":
        path = Path(path.stem)
    return path.stem if path.suffix.lower() in _SUFFIXES else path.name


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


def fingerprint(path: str | os.PathLike[str], options: InputOptions) -> str:
    """A hash of the file's unzipped content and of the options, however they were spelled. A pipe is always new."""
    if is_pipe(Path(path)):
        return os.urandom(32).hex()
    # Defaults are left out, so that a new option doesn't change the fingerprints in existing stores.
    defaults = asdict(Options())
    settings = {key: value for key, value in asdict(checked(options)).items() if value != defaults[key]}
    for key in settings.keys() & {"transaction", "item", "time"}:
        settings[key] = [folded(str(column)) for column in settings[key]]
    digest = hashlib.sha256(json.dumps(settings, sort_keys=True).encode())
    # The reader reports a broken archive or an endless line, so neither needs to be read on here.
    with open_file(Path(path)) as file, suppress(gzip.BadGzipFile, EOFError, zlib.error):
        zipped = Path(path).suffix.lower() == ".gz"
        content = gzip.GzipFile(fileobj=file) if zipped else file
        while data := content.read(MAX_LINE_BYTES + 1):
            digest.update(data)
            if zipped and len(data) > MAX_LINE_BYTES and b"\n" not in data and b"\r" not in data:
                break
    return digest.hexdigest()
