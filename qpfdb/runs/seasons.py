"""Storing the seasons of a snapshot's patterns."""

from __future__ import annotations

import numpy as np

from qpfdb.core.patterns import PatternTable
from qpfdb.core.ragged import Longs
from qpfdb.core.records import RunRecord, Snapshot
from qpfdb.counting.counter import Counter, position_batches
from qpfdb.measures.seasons import list_seasons
from qpfdb.runs.searching import Search
from qpfdb.store import tables
from qpfdb.store.patterns import RowBuffer
from qpfdb.store.session import Session


class SeasonWriter:
    """Stores each pattern's seasons. It does nothing in a run that does not measure them."""

    def __init__(self, run: RunRecord) -> None:
        self._season_length = run.written.get("season_length")
        self._rows = RowBuffer(tables.seasons, run_id=run.run_id)

    def add(self, session: Session, snapshot: Snapshot, search: Search, patterns: PatternTable, ids: Longs) -> None:
        """Add the seasons of these patterns, as the search found them, under their stored ids."""
        if self._season_length is None or not len(patterns):
            return
        source, by_segment = search.population.source, search.selection.by is not None
        assert source.timeline is not None and search.period is not None
        counter, patterns = Counter(source, patterns.items.values, None), patterns.with_columns({"pattern_id": ids})
        if by_segment:
            # The counter lists an itemset's positions in all segments.
            patterns = patterns.with_columns({"support": counter.supports(patterns.items)})
        for batch in position_batches(patterns):
            positions = counter.positions(batch)
            if by_segment:
                own = search.segmentation.of_position[positions.values] == batch["segment"].repeat(batch.support)
                positions = positions.keep_values(own)
            seasons = list_seasons(positions, source.timeline.ticks, search.period, self._season_length)
            if not len(seasons.rows):
                continue
            tids = np.stack([seasons.first_positions, seasons.last_positions]) + snapshot.window.first_tid
            columns = {
                "snapshot": np.full(len(seasons.rows), snapshot.snapshot, np.int32),
                "pattern_id": batch["pattern_id"][seasons.rows],
                "season": seasons.numbers,
                "first_tid": tids[0],
                "last_tid": tids[1],
                "support": seasons.support,
            }
            if (times := search.ledger.moments(tids.ravel())) is not None:
                columns["first_moment"], columns["last_moment"] = times.reshape(2, -1)
            self._rows.add(session, columns)

    def flush(self, session: Session) -> None:
        self._rows.flush(session)
