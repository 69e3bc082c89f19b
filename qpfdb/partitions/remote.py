"""The search of a partition on a worker, which leaves what it finds in a folder."""

from __future__ import annotations

import secrets
import time
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from typing import NamedTuple

from qpfdb.core.errors import MinerError
from qpfdb.core.patterns import PatternTable
from qpfdb.core.progress import checking
from qpfdb.core.ragged import Ragged, offsets_of
from qpfdb.miners.families import Families
from qpfdb.partitions.attempts import Attempt, Finished, PutOff
from qpfdb.partitions.folders import Arrays, Folder

_FILE_BYTES = 16 * 2**20
# A search that stopped early goes so many times further when it is run again.
_GROWTH = 16


class Found(NamedTuple):
    """A file of families."""

    name: str
    reduced: bool

    @classmethod
    def write(cls, folder: Folder, batches: Sequence[Families]) -> Found:
        found = cls(f"found-{secrets.token_hex(8)}", all(batch.reduced for batch in batches))
        folder.write(found.name, [_to_arrays(Families.concat(batches))])
        return found

    def read(self, folder: Folder) -> Families:
        # No measure's column starts with a dot.
        arrays = folder.read(self.name)
        items = Ragged(offsets_of(arrays.pop(".length")), arrays.pop(".items"))
        fixed, shortest, longest = (arrays.pop(name) for name in (".fixed", ".shortest", ".longest"))
        return Families(PatternTable(items, arrays), fixed, shortest, longest, self.reduced)


def _to_arrays(batch: Families) -> Arrays:
    own = {".fixed": batch.fixed, ".shortest": batch.shortest, ".longest": batch.longest}
    return {".length": batch.rows.items.lengths, ".items": batch.rows.items.values, **own, **batch.rows.columns}


@dataclass(frozen=True)
class Remote:
    """The worker stops after `enough` patterns, in case the caller then wants no more."""

    attempt: Attempt
    folder: Folder
    enough: int

    def step(self) -> tuple[list[Found | Finished | PutOff], Remote | None]:
        """The files and then how the attempt ended, or else the files and the rest of the attempt."""
        files: list[Found | Finished | PutOff] = []
        waiting: list[Families] = []
        rows, patterns, held = self.attempt.done, 0, 0

        def written() -> list[Found | Finished | PutOff]:
            return [*files, Found.write(self.folder, waiting)] if waiting else files

        with while_in_use(self.folder):
            for batch in self.attempt.steps(1):
                if not isinstance(batch, Families):
                    return [*written(), batch], None
                waiting.append(batch)
                rows, patterns, held = rows + len(batch), patterns + batch.count, held + batch.nbytes
                if patterns > self.enough:
                    break
                if held > _FILE_BYTES:
                    files, waiting, held = written(), [], 0
        return written(), Remote(replace(self.attempt, done=rows), self.folder, patterns * _GROWTH)


def while_in_use(folder: Folder) -> AbstractContextManager[None]:
    """Stop a worker's search soon after its run has ended. Dask cannot stop a task."""
    checked = time.monotonic()

    def check() -> None:
        nonlocal checked
        if time.monotonic() - checked > 1:
            checked = time.monotonic()
            if not folder.is_in_use:
                raise MinerError("The run has ended.")

    return checking(check)
