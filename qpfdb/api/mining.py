"""`qpfdb.mine`, which needs no store."""

from __future__ import annotations

from os import PathLike
from typing import Any

import pyarrow as pa

from qpfdb.api.keywords import documents
from qpfdb.core.options import split_options
from qpfdb.core.windows import Bound
from qpfdb.counting.workers import thread_count
from qpfdb.ingest import readers
from qpfdb.ingest.options import INPUT_OPTIONS
from qpfdb.miners.protocol import Miner
from qpfdb.partitions.workspace import working_in
from qpfdb.runs.definition import Definition, check_scheduler
from qpfdb.runs.unstored import mine_table
from qpfdb.runs.windows import Range


@documents("criteria", "input")
def mine(
    baskets: Any,
    *,
    miner: str | Miner | type | None = None,
    start: Bound | None = None,
    end: Bound | None = None,
    threads: int | None = None,
    scheduler: Any = None,
    partition_folder: str | PathLike[str] | None = None,
    **options: Any,
) -> pa.Table:
    """Find the patterns of some data, without a store.

    With no threshold, the minimum support is the lowest count from 2 at which at most 1,000 itemsets of two or more
    items are frequent. The logger "qpfdb" gets a note of it.

    Args:
        baskets: A file or a folder, lists of items, an Arrow array or table, or a data frame.
        miner: An installed miner's name, or a class or an instance. The default is "eclat".
        start: The first tid or time to mine.
        end: The last one. A date means its whole day.
        threads: The default is one for each core.
        scheduler: A Dask scheduler's address, or a client, to search on.
        partition_folder: A folder or a URL that its workers share with this process. The default is the temporary one.
        **options: The criteria and input options below, and the miner's own.

    Returns:
        The columns `items` and `support`. A period adds `interesting_periods`, `periods`, `periodic_ratio`,
        `periodicity` and `coverage`, and each measure adds its own. Named items add `names`, and `by` adds
        `segment`. Rows are in the miner's order; with `top`, the best come first.

    Example:
        >>> import qpfdb
        >>> baskets = [["bread", "milk"], ["bread"], ["bread", "milk", "tea"], ["tea"]]
        >>> qpfdb.mine(baskets, min_support="50%", min_length=2).to_pylist()
        [{'items': ['bread', 'milk'], 'support': 2}]
    """
    inputs, criteria = split_options(options, INPUT_OPTIONS)
    threads = thread_count(threads)
    definition = Definition.parse(criteria, miner, batch=True)
    check_scheduler(definition.miner.name, scheduler)
    with working_in(None, partition_folder, scheduler):
        return mine_table(readers.read(baskets, inputs).transactions, definition, Range(start, end), threads)
