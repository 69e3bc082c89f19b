"""Names and categories: an item takes the commonest one that its lines give."""

from __future__ import annotations

import numpy as np
import pyarrow as pa

from qpfdb.core import compute as pc
from qpfdb.core.ragged import Ints

DESCRIPTIONS = ("name", "category")


def tally(item_ids: Ints, texts: pa.DictionaryArray) -> tuple[pa.Table, pa.Array]:
    """How many `lines` give each `item_id` each `text`, and each line's row in that table, or null without a text."""
    spellings = texts.dictionary.cast(pa.string())
    distinct = pc.if_else(pc.equal(spellings, ""), None, spellings).dictionary_encode()
    size = max(len(distinct.dictionary), 1)
    pairs = pc.add(pa.array(item_ids.astype(np.int64) * size), distinct.indices.take(texts.indices)).dictionary_encode()
    items, spelling = np.divmod(pairs.dictionary.to_numpy(), size)
    lines = np.bincount(pairs.indices.drop_null().to_numpy(), minlength=len(items))
    table = pa.table({"item_id": items.astype(np.int32), "text": distinct.dictionary.take(spelling), "lines": lines})
    return table, pairs.indices


def commonest(tallies: pa.Table, items: int) -> pa.Array:
    """For each item id below `items`, its text with the most lines, ties going to code-point order."""
    ranked = tallies.sort_by([("item_id", "ascending"), ("lines", "descending"), ("text", "ascending")])
    described, firsts = np.unique(ranked["item_id"].to_numpy(), return_index=True)
    rows = np.full(items, -1)
    rows[described] = firsts
    return ranked["text"].combine_chunks().take(pa.array(rows, mask=rows < 0))
