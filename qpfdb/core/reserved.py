"""The names that a plugin may not take for a column or an option, because qpfdb has them."""

from __future__ import annotations

import re
from collections.abc import Container, Iterable

from qpfdb.core.criteria import CRITERIA_OPTIONS
from qpfdb.core.patterns import COUNT_NAMES

_NAME = re.compile(r"[a-z][a-z0-9_]*")

# The other columns of patterns, in results and in the store's tables. A test keeps both sets complete.
RESERVED_COLUMNS = frozenset({
    *COUNT_NAMES, "run", "snapshot", "segment", "pattern", "items", "names", "length", "relative_support",
    "periodic_ratio", "first_tid", "last_tid", "first_time", "last_time", "first_step", "last_step", "run_id",
    "pattern_id", "segment_id", "term_ids", "first_moment", "last_moment", "integers", "reals", "previous_support",
    "previous_ratio", "weighted_support",
})  # fmt: skip

# The other keywords of the calls that take criteria.
RESERVED_OPTIONS = frozenset({
    *(option.name for option in CRITERIA_OPTIONS), "measure", "baskets", "items", "run", "dataset", "segment",
    "replace", "miner", "start", "end", "threads", "scheduler", "window", "window_size", "pane_size", "keep", "publish",
    "on_conflict", "accept_leap", "through", "reopen", "memory", "partition_folder", "decay", "max_drift",
    "format", "transaction", "item", "time", "no_time", "quantity", "no_quantity", "price", "item_name", "category",
    "attribute", "filter", "ignore_item", "header", "no_header", "skip_rows", "sheet", "separator", "decimal_mark",
    "date_format", "encoding",
})  # fmt: skip


def name_problem(kind: str, names: Iterable[str], *taken: Container[str]) -> str | None:
    """What is wrong with the first of a plugin's columns or options that has an unusable name."""
    for name in names:
        if not _NAME.fullmatch(name) or any(name in each for each in taken):
            return f"its {kind} {name!r} needs another name, in lower case, that nothing else has"
    return None
