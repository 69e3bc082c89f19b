"""Mining categories in place of items."""

from __future__ import annotations

import numpy as np
import pyarrow as pa

from qpfdb.core.errors import InputError
from qpfdb.core.ragged import Longs, Ragged
from qpfdb.core.windows import Window
from qpfdb.counting.source import TidlistReader, tidlists_in
from qpfdb.runs.ledger import Ledger, LedgerView


def at_level(ledger: Ledger, level: str) -> Ledger:
    return CategoryLedger(ledger) if level == "category" else ledger


class CategoryLedger(LedgerView):
    """Each transaction is the set of its items' categories. `--where` still sees the items."""

    def __init__(self, base: Ledger) -> None:
        self._look_at(base)
        # Numbered by first use, a category keeps its id when items are added.
        categories = base.descriptions("category").dictionary_encode()
        self.names, self._of_item = categories.dictionary, categories.indices.fill_null(-1).to_numpy()
        self._latest: tuple[Window, Ragged] | None = None
        if len(base.names) and not len(self.names):
            raise InputError(
                "--level category needs categories, and this data has none. Name their column with --category."
            )

    def baskets(self, window: Window) -> Ragged:
        if self._latest is None or self._latest[0] != window:
            categories = self.base.baskets(window).mapped(self._of_item)
            self._latest = window, categories.keep_values(categories.values >= 0).sorted_sets()
        return self._latest[1]

    def lengths(self, window: Window) -> Longs:
        return self.baskets(window).lengths

    def entries(self, window: Window) -> int:
        return self.base.entries(window)

    def tidlists(self, window: Window) -> TidlistReader:
        return tidlists_in(self.baskets(window), len(self.names), 1)

    def descriptions(self, kind: str) -> pa.Array:
        return pa.nulls(len(self.names), pa.string())

    def line_values(self, window: Window) -> tuple[Ragged, Longs] | None:
        if (lines := self.base.line_values(window)) is None:
            return None
        own, baskets = lines[0].mapped(self._of_item), self.baskets(window)
        known, values = own.values >= 0, np.zeros(len(baskets.values), np.int64)
        np.add.at(values, np.searchsorted(_keys(baskets), _keys(own)[known]), lines[1][known])
        return baskets, values


def _keys(rows: Ragged) -> Longs:
    return rows.row_numbers().astype(np.int64) << 32 | rows.values
