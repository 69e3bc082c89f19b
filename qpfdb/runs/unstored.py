"""Mining transactions in memory, into an Arrow table."""

from __future__ import annotations

import numpy as np
import pyarrow as pa

from qpfdb.core import compute as pc
from qpfdb.core.patterns import POSITION_NAMES, PatternTable, pattern_texts, quoted_names
from qpfdb.core.ragged import pooled
from qpfdb.core.transactions import Transactions
from qpfdb.miners.engine import Method
from qpfdb.runs.automatic_support import with_min_support
from qpfdb.runs.categories import at_level
from qpfdb.runs.definition import Definition, check_prices
from qpfdb.runs.memory import MemoryLedger
from qpfdb.runs.refusals import explained
from qpfdb.runs.searching import Search
from qpfdb.runs.snapshots import period_ticks
from qpfdb.runs.windows import Range


def mine_table(transactions: Transactions, definition: Definition, bounds: Range, threads: int) -> pa.Table:
    criteria, measured = definition.criteria, definition.columns
    ledger = at_level(MemoryLedger(transactions, threads), criteria.level)
    check_prices(definition.measures, ledger)
    selection = bounds.selection(ledger, criteria)
    criteria = with_min_support(criteria, ledger, selection, threads)
    search = Search(ledger, selection, criteria, period_ticks(criteria, ledger, selection.window), threads)
    method = Method(definition.miner.instance(), definition.measures, ("uncovered_ticks", *POSITION_NAMES))
    named = "name" in transactions.lines and criteria.level == "item"
    names = quoted_names(pc.coalesce(ledger.descriptions("name"), ledger.names.cast(pa.string()))) if named else None

    def as_arrow(patterns: PatternTable) -> pa.RecordBatch:
        # Items are dictionary-encoded, so that no text is copied.
        items = pa.DictionaryArray.from_arrays(patterns.items.values, ledger.names, safe=False)
        columns = {
            "items": pa.ListArray.from_arrays(patterns.items.offsets.astype(np.int32), items),
            "support": patterns.support,
        }
        if patterns.is_periodic:
            columns |= {name: patterns[name] for name in ("interesting_periods", "periods")}
            ratios = pooled(len(patterns), np.float64)
            columns["periodic_ratio"] = np.divide(patterns["interesting_periods"], patterns["periods"], out=ratios)
            columns["periodicity"] = patterns["periodicity"]
        columns |= {column.name: column.to_arrow(patterns[column.name]) for column in measured}
        if names is not None:
            columns["names"] = pattern_texts(patterns.items, names)
        if criteria.by:
            columns["segment"] = search.segmentation.texts.take(patterns["segment"])
        return pa.record_batch(columns)

    if batches := [as_arrow(patterns) for patterns in explained(search, method)]:
        return pa.Table.from_batches(batches)
    empty = {column.name: np.empty(0, column.dtype) for column in measured} | {"segment": np.empty(0, np.int64)}
    return pa.Table.from_batches([as_arrow(PatternTable.none(criteria.max_period is not None).with_columns(empty))])
