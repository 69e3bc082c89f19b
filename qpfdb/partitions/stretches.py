"""Transactions in order, read a stretch at a time: from a dataset, or from a folder."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from qpfdb.core.ragged import Ints
from qpfdb.counting.population import Population
from qpfdb.counting.workers import SMALL_WORK, Threads
from qpfdb.partitions.rows import Frame, Needs, Rows
from qpfdb.partitions.workspace import Workspace, in_order, local_workers

if TYPE_CHECKING:
    from qpfdb.partitions.folders import Folder

Result = TypeVar("Result")

# One task of a pass takes at most so many stretches, and fewer if the workers would otherwise lack tasks.
_STRETCHES_PER_TASK = 4


class Stretch(NamedTuple):
    """Consecutive transactions. `positions` has the place in the window of each of the population's own."""

    population: Population
    positions: Ints
    # Gives those that count.
    rows: Callable[[Needs], Rows]


class Stretches(ABC):
    frame: Frame

    @abstractmethod
    def __iter__(self) -> Iterator[Stretch]: ...

    @abstractmethod
    def __len__(self) -> int: ...

    def scan(self, doing: str, function: Callable[..., Result], *arguments: Any) -> Iterator[Result]:
        """Make one pass. `function` is called with each run of stretches and the arguments, and results keep order."""
        yield function(self, *arguments)


@dataclass(frozen=True)
class Spilled(Stretches):
    """One row group of each of some numbered files. A copy that is sent to a worker has no workspace."""

    folder: Folder
    numbers: range
    group: int
    frame: Frame
    space: Workspace | None = None
    threads: int = 1

    def __len__(self) -> int:
        return len(self.numbers)

    def __iter__(self) -> Iterator[Stretch]:
        return (_stretch_of(rows, self.frame) for _, rows in self.numbered())

    def numbered(self) -> Iterator[tuple[int, Rows]]:
        return ((number, Rows.from_arrays([self._read(number)])) for number in self.numbers)

    def _read(self, number: int) -> dict[str, Any]:
        return self.folder.read(str(number), self.group)

    @property
    def detached(self) -> Spilled:
        return replace(self, space=None, threads=1)

    def scan(self, doing: str, function: Callable[..., Result], *arguments: Any) -> Iterator[Result]:
        if self.space is None:
            return super().scan(doing, function, *arguments)
        workers = self.space.workers(self.threads)
        step = max(min(len(self) // workers.in_flight, _STRETCHES_PER_TASK), 1)
        shares = [replace(self.detached, numbers=self.numbers[at : at + step]) for at in range(0, len(self), step)]
        return in_order(workers, (partial(function, share, *arguments) for share in shares), len(shares), doing)

    def load(self, threads: int) -> Rows:
        """All of it at once."""
        return Rows.from_arrays(list(Threads(threads, SMALL_WORK * (len(self) - 1)).map(self._read, self.numbers)))

    def divided(self, folder: Folder, divide: Callable[[Rows], Iterable[Rows]], count: int) -> list[Spilled]:
        """Write `count` partitions to another folder. `divide` gives each one's share of a stretch."""
        for _ in self.scan("Writing partitions", _write_shares, folder, divide):
            pass
        return [replace(self, folder=folder, group=group) for group in range(count)]


def _stretch_of(rows: Rows, frame: Frame) -> Stretch:
    return Stretch(rows.population(frame, 1), rows.positions, lambda _: rows)


def _write_shares(stretches: Spilled, folder: Folder, divide: Callable[[Rows], Iterable[Rows]]) -> None:
    for number, rows in stretches.numbered():
        folder.write(str(number), (share.to_arrays() for share in divide(rows)))


def spill(stretches: Stretches, needs: Needs, folder: Folder, space: Workspace, threads: int) -> Spilled:
    """Copy the transactions that count to a folder. This thread reads them while others write."""

    def write(number: int, rows: Rows) -> None:
        folder.write(str(number), [rows.to_arrays()])

    calls = (partial(write, number, stretch.rows(needs)) for number, stretch in enumerate(stretches))
    for _ in in_order(local_workers(threads), calls, len(stretches), "Copying transactions"):
        pass
    return Spilled(folder, range(len(stretches)), 0, stretches.frame, space, threads)
