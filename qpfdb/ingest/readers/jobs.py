"""What lasts through the reading of one input, which may be several files."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from qpfdb.core.ragged import Ints
from qpfdb.ingest.readers.batches import Batch
from qpfdb.ingest.readers.notes import Notes
from qpfdb.ingest.readers.options import checked
from qpfdb.ingest.readers.plans import Plan
from qpfdb.ingest.readers.samples import Row
from qpfdb.ingest.readers.times import Clock

TRIED_ROWS = 50_000  # How much of a frame or a sheet a refusal tries other options on.
_KEPT_STARTS = 4


@dataclass
class Start:
    """The start of a file or a frame, kept so that a refusal can show it and try other options on it."""

    read: Callable[[Job], Iterable[Batch]]
    first_rows: Callable[[], list[str]]
    is_whole: bool = True


class File(NamedTuple):
    """A file or a member of an archive, which of the given paths it came from, and where it starts in the input."""

    name: str
    path_number: int
    first_basket: int


class Job:
    def __init__(self, given: Mapping[str, Any], on_conflict: str | None = None) -> None:
        self.given, self.options, self.on_conflict = given, checked(given), on_conflict
        self.files: list[File] = []
        self.notes, self.clock = Notes(), Clock(self.options.date_format)
        self.plan: Plan | None = None  # That of the table being read.
        self.starts: deque[Start] = deque(maxlen=_KEPT_STARTS)
        self.sources = 0
        self.has_unread_files = self.lacks_items = False

    def begin(self, start: Start) -> Start:
        self.starts.append(start)
        self.sources += 1
        return start

    def path_numbers(self) -> Ints:
        return np.array([file.path_number for file in self.files], np.int32)

    @property
    def holds_everything(self) -> bool:
        """Whether `starts` has all of the input."""
        whole = all(start.is_whole for start in self.starts)
        return whole and self.sources == len(self.starts) and not self.has_unread_files


def row_texts(rows: Iterable[Row]) -> list[str]:
    return [", ".join(row) for row in rows if row]
