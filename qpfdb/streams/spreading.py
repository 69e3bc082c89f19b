"""Mining the windows of a replay side by side on a cluster, each on one worker."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import replace
from itertools import chain, islice, takewhile

from qpfdb.core.errors import LimitError
from qpfdb.core.patterns import PatternTable
from qpfdb.core.selection import Selection
from qpfdb.miners.engine import Method
from qpfdb.partitions import budget, workspace
from qpfdb.runs.refusals import with_remedies
from qpfdb.runs.searching import Search

_WINDOWS_PER_THREAD = 4


class Spreader:
    """Mines a round of windows at a time, and keeps their patterns until they are asked for."""

    def __init__(self, method: Method) -> None:
        self._method = method
        self._found: dict[Selection, list[PatternTable] | LimitError] = {}

    def patterns(self, search: Search, upcoming: Iterable[Selection]) -> list[PatternTable] | None:
        """The window's patterns, or None if there is no cluster or the window is better divided among its workers."""
        if search.selection not in self._found and workspace.current().cluster:
            self._found = {}
            self._mine(chain([search], (replace(search, selection=selection) for selection in upcoming)))
        if isinstance(found := self._found.pop(search.selection, None), LimitError):
            raise with_remedies(found, search, self._method, in_stream=True)
        return found

    def _mine(self, searches: Iterable[Search]) -> None:
        space, method = workspace.current(), self._method
        assert space.cluster is not None
        room, most = space.room, _WINDOWS_PER_THREAD * space.cluster.threads
        chosen = list(takewhile(lambda search: search.bytes_to_mine(method) <= room, islice(searches, most)))
        if len(chosen := [search for search in chosen if len(search.selection.window)]) < 2:
            return
        with ExitStack() as folders:
            calls = (search.sent(method, folders.enter_context(space.folder())).result for search in chosen)
            held = 0
            for search, found in zip(
                chosen, workspace.in_order(space.cluster, calls, len(chosen), "Mining"), strict=True
            ):
                self._found[search.selection] = found
                held += 0 if isinstance(found, LimitError) else sum(patterns.nbytes for patterns in found)
                if held > budget.room():
                    return
