"""From the rows of complete transactions to what was sold in each."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from qpfdb.core.errors import LimitError
from qpfdb.core.ragged import Longs, Ragged, offsets_of, pooled
from qpfdb.core.transactions import AMOUNT_SCALE, basket_order, code_point_ranks
from qpfdb.ingest.readers.amounts import MAX_AMOUNT, TOO_LARGE
from qpfdb.ingest.readers.batches import AMOUNTS, Batch, without_few
from qpfdb.ingest.readers.headings import TOTAL, reference, sql_names
from qpfdb.ingest.readers.items import mask_of, one_array
from qpfdb.ingest.readers.jobs import Job
from qpfdb.ingest.readers.notes import Choice, Doubt, Notes, shown
from qpfdb.ingest.readers.samples import EVIDENCE_ROWS, has_digit

# Baskets are summed in slices of about this many rows, whose working arrays fit in the cache.
_SLICE_ROWS = 2**17
REPEATS = "merged {n} repeat{s} of an item within its transaction"


def sold(batch: Batch, job: Job) -> Batch:
    """Without returns and ignored items. If there are details, each basket has each item once."""
    if batch.details and len(batch):
        batch = _netted(batch, job.notes)
    if job.options.ignore_item:
        ignored = mask_of(pc.is_in(batch.names, pa.array(job.options.ignore_item, pa.string())))[batch.baskets.values]
        job.notes.count(np.count_nonzero(ignored), "left out {n} item{s} named by --ignore-item")
        batch = batch.keep_items(~ignored)
    return batch


def _netted(batch: Batch, notes: Notes) -> Batch:
    """Items come in canonical order, so they need not be sorted again."""
    names, ranks, offsets = batch.names.sort(), code_point_ranks(batch.names), batch.baskets.offsets

    def net(start: int, stop: int) -> tuple[Batch, Longs]:
        """What was sold in these baskets, and how many distinct items each had before."""
        details = {name: one_array(column[offsets[start] : offsets[stop]]) for name, column in batch.details.items()}
        part = _summed(Batch(names, batch.baskets.slice(start, stop).mapped(ranks), details=details))
        distinct = part.baskets.lengths
        if "quantity" in details:
            part = part.keep_items(part.details["quantity"].to_numpy() > 0)
        if "value" in details:
            part = replace(part, details={**part.details, "value": pc.max_element_wise(part.details["value"], 0)})
        return part, distinct

    starts = np.unique(np.searchsorted(offsets[:-1], np.arange(0, offsets[-1] + 1, _SLICE_ROWS)))
    # Each part is copied to its place and freed, as fresh memory costs more than the sums do.
    items, size = pooled(int(offsets[-1]), np.int32), 0
    amounts = {name: pooled(len(items), np.int64) for name in batch.details if name in AMOUNTS}
    texts: dict[str, list[pa.Array]] = {name: [] for name in batch.details if name not in AMOUNTS}
    lengths = []
    with ThreadPoolExecutor(2) as threads:
        run: Callable[..., Iterable[tuple[Batch, Longs]]] = threads.map if len(starts) > 1 else map
        for part, distinct in run(net, starts, [*starts[1:], len(batch)]):
            place = slice(size, size := size + len(part.baskets.values))
            items[place] = part.baskets.values
            for name in amounts:
                amounts[name][place] = part.details[name].to_numpy()
            for name in texts:
                texts[name].append(part.details[name])
            lengths.append((distinct, part.baskets.lengths))
    before, after = np.concatenate(lengths, axis=1)
    details = {name: pa.array(column[:size]) for name, column in amounts.items()}
    details |= {name: pa.concat_arrays(parts) for name, parts in texts.items()}
    is_return = (after == 0) & (before > 0)
    notes.count(offsets[-1] - before.sum(), REPEATS)
    notes.count(is_return.sum(), "left out {n} return{s}, in which no item's quantity adds up to more than 0")
    notes.count(
        (before - after)[~is_return].sum(),
        "left out {n} item{s} of other transactions whose quantity adds up to 0 or less",
    )
    # A return has no items left, so without it the items and their details are still the same.
    kept = np.flatnonzero(~is_return)
    return replace(batch.with_rows(kept, Ragged(offsets_of(after[kept]), items[:size]), details), names=names)


def _summed(batch: Batch) -> Batch:
    """Each basket sorted, with the rows of each item as one."""
    baskets = batch.baskets
    if (order := basket_order(baskets)) is None:
        return batch
    baskets = replace(baskets, values=baskets.values.take(order))
    is_first = np.ones(len(order) + 1, np.bool_)
    np.not_equal(baskets.values[1:], baskets.values[:-1], out=is_first[1:-1])
    is_first[baskets.offsets] = True
    is_first = is_first[:-1]
    repeats = np.flatnonzero(~is_first)
    # Repeats are few, so each is added to the item's first row.
    firsts, later, targets = order[is_first], order[repeats], repeats - np.arange(1, len(repeats) + 1)
    details = {
        name: (_sums if name in AMOUNTS else _commonest)(column, firsts, later, targets)
        for name, column in batch.details.items()
    }
    return replace(batch, baskets=without_few(baskets, is_first), details=details)


def _sums(column: pa.Array, firsts: Longs, later: Longs, targets: Longs) -> pa.Array:
    amounts = column.to_numpy()
    sums = amounts.take(firsts)
    merged, groups = np.unique(targets, return_inverse=True)
    if (abs(sums[merged] + np.bincount(groups, amounts[later])) >= MAX_AMOUNT * AMOUNT_SCALE).any():
        raise LimitError(f"Summed within its transaction, {TOO_LARGE}")
    np.add.at(sums, targets, amounts[later])
    return pa.array(sums)


def _commonest(column: pa.DictionaryArray, firsts: Longs, later: Longs, targets: Longs) -> pa.Array:
    """Ties go to code-point order."""
    codes = column.indices.fill_null(-1).to_numpy()
    chosen, merged = codes.take(firsts), np.unique(targets)
    rows, votes = np.append(merged, targets), np.append(chosen[merged], codes[later]).astype(np.int64)
    pairs, counts = np.unique((rows << 32 | votes)[votes >= 0], return_counts=True)
    rows, votes = pairs >> 32, pairs & (2**32 - 1)
    ranked = np.lexsort((code_point_ranks(column.dictionary)[votes], -counts, rows))
    winners = ranked[np.unique(rows[ranked], return_index=True)[1]]
    chosen[rows[winners]] = votes[winners]
    return pa.DictionaryArray.from_arrays(pa.array(chosen, mask=chosen < 0), column.dictionary, safe=False)


def first_on_several_days(batch: Batch, job: Job) -> int | None:
    """A key that the user did not name, and that has rows on several days, may be a number that is used again."""
    if not (batch.times and with_date_in_key(job)):
        return None
    return min(np.flatnonzero(batch.times.on_several_days()).tolist(), key=batch.line, default=None)


def check_one_day_each(batch: Batch, job: Job) -> None:
    if job.plan and (row := first_on_several_days(batch, job)) is not None:
        raise Doubt(
            f"The key {shown(batch.label(row))} has rows on different days. Its number may be used again each "
            "day, or it may be one transaction.",
            [*with_date_in_key(job), {"transaction": reference(job.plan.names, job.plan.key[0])}],
        )


def with_date_in_key(job: Job) -> list[Choice]:
    plan = job.plan
    if not plan or job.options.transaction or job.clock.kind != "timestamp" or not plan.grouped:
        return []
    return [{"transaction": [reference(plan.names, at) for at in (*plan.key, plan.time[0])]}]


def check_no_footer(batch: Batch, job: Job) -> None:
    """The last row of a long table may be a total, with a word for its key and a count for its item."""
    plan, last = job.plan, len(batch) - 1
    if not (plan and batch.long and len(batch) and len(plan.key) == 1) or job.options.format:
        return
    key, items = batch.label(last), batch.names.take(batch.baskets[last]).to_pylist()
    # Among a few numbered keys, one word is odd only beside a count.
    odd = plan.keys_have_digits and not has_digit(key) and (len(batch) > EVIDENCE_ROWS or any(map(has_digit, items)))
    if len(items) == 1 and (odd or re.match(TOTAL, key)):
        column, text = sql_names(plan.names)[plan.key[0]].replace('"', '""'), key.replace("'", "''")
        condition = f"\"{column}\" <> '{text}'"
        condition = f"({job.options.filter}) and {condition}" if job.options.filter else condition
        raise Doubt(
            f"{batch.place(last)}: the last key, {shown(key)}, looks like a footer, but its row has an item.",
            [{"filter": condition}, {"format": plan.shape}],
        )
