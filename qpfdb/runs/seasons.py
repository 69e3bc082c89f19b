"""Storing the seasons of a snapshot's patterns."""

from __future__ import annotations

import numpy as np

from qpfdb.core.patterns import PatternTable
from qpfdb.core.ragged import Longs
from qpfdb.core.records import RunRecord, Snapshot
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
        population, by_segment = search.population.of_items(patterns.items.values), search.selection.by is not None
        patterns = patterns.with_columns({"pattern_id": ids})
        if by_segment:
            # An itemset's positions are listed in all segments.
            patterns = patterns.with_columns({"support": population.supports_of(patterns.items)})
        for batch, part, listed in population.listed(patterns):
            positions, timeline = part.counter.positions(batch) if listed is None else listed, part.source.timeline
            assert timeline is not None and search.period is not None
            if by_segment:
                own = search.makeup.segments_at(part.in_window(positions.values)) == batch["segment"].repeat(
                    batch.support
                )
                positions = positions.keep_values(own)
            seasons = list_seasons(positions, timeline.ticks, search.period, self._season_length)
            if not len(seasons.rows):
                continue
            tids = (
                part.in_window(np.stack([seasons.first_positions, seasons.last_positions])) + snapshot.window.first_tid
            )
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
