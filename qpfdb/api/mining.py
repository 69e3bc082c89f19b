"""One batch run over a ledger, and `qpfdb.mine`, which needs no store."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from qpfdb.core.criteria import Criteria, ResolvedCriteria
from qpfdb.core.errors import InputError
from qpfdb.core.options import split_options
from qpfdb.core.patterns import Patterns
from qpfdb.core.windows import Bound, Window
from qpfdb.ingest import readers
from qpfdb.ingest.options import INPUT_OPTIONS
from qpfdb.miners.engine import find_patterns
from qpfdb.miners.protocol import Miner
from qpfdb.miners.registry import DEFAULT_MINER, load_miner
from qpfdb.counting.source import Source
from qpfdb.counting.workers import thread_count
from qpfdb.runs.ledger import Ledger, MemoryLedger


@dataclass(frozen=True)
class Plan:
    """A batch run with everything resolved."""

    window: Window
    source: Source
    criteria: ResolvedCriteria
    unit: str | None

    @classmethod
    def of(cls, ledger: Ledger, criteria: Criteria, start: Bound | None, end: Bound | None, threads: int) -> Plan:
        unit = criteria.tick_unit(ledger.time_kind) if ledger.last_tid else None
        window = ledger.window_between(start, end, criteria)
        source = ledger.source(window, criteria.screen_nulls, unit, criteria.skip_idle)
        period = criteria.max_period.ticks(source.timeline.span) if criteria.max_period and source.timeline else None
        return cls(window, source, criteria.resolve(source.transactions, period, ledger.names, threads), unit)

    def patterns(self, miner: Miner) -> Iterator[Patterns]:
        return find_patterns(miner, self.source, self.criteria)


@contextmanager
def chosen_miner(miner: str | Miner | None, scheduler: Any) -> Iterator[tuple[str, Miner]]:
    """The miner's name and an instance, connected to the cluster if there is one."""
    name, instance = load_miner(miner)
    if scheduler is None:
        yield name, instance
    elif name != DEFAULT_MINER:
        raise InputError(f"--scheduler runs only the default miner, not {name!r}. Leave out one of them.")
    else:
        from qpfdb.miners.cluster import cluster_miner

        with cluster_miner(scheduler) as instance:
            yield name, instance


def mine(
    baskets: Any,
    *,
    miner: str | Miner | None = None,
    start: Bound | None = None,
    end: Bound | None = None,
    threads: int | None = None,
    scheduler: Any = None,
    **options: Any,
) -> pa.Table:
    """Mine `baskets` without a store.

    `baskets` is a path, lists of items, an Arrow list array or a data frame. `options` are the input options
    (`transaction`, `item`, `time`, ...) and the criteria (`min_support`, `max_period`, `min_ratio`, ...).

    Returns the columns `items` and `support` and, with a period, `interesting_periods`, `periods`,
    `periodic_ratio` and `periodicity`. Rows are in the miner's order; with `top`, the best come first.
    """
    inputs, written = split_options(options, INPUT_OPTIONS)
    criteria, threads = Criteria.parse(written), thread_count(threads)
    with chosen_miner(miner, scheduler) as (_, instance):
        ledger = MemoryLedger(readers.read(baskets, inputs).transactions, threads)
        found = Plan.of(ledger, criteria, start, end, threads).patterns(instance)
        batches = [patterns.to_arrow(ledger.names) for patterns in found]
    return pa.Table.from_batches(batches or [Patterns.none(criteria.max_period is not None).to_arrow(ledger.names)])
