"""A run's criteria, measures and miner, built from a caller's keywords or from a stored run."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from qpfdb.core.columns import Column
from qpfdb.core.criteria import Criteria
from qpfdb.core.errors import InputError
from qpfdb.core.records import RunRecord
from qpfdb.measures.chosen import asked_for, columns_of, parse_criteria
from qpfdb.measures.protocol import Measure
from qpfdb.measures.registry import refreshed_registry, registry
from qpfdb.measures.weighted_support import WeightedSupport
from qpfdb.miners.protocol import Miner
from qpfdb.miners.registry import DEFAULT_MINER, ChosenMiner, find_miner
from qpfdb.runs.ledger import Ledger


@dataclass(frozen=True)
class Definition:
    criteria: Criteria
    measures: Sequence[Measure]
    miner: ChosenMiner

    @classmethod
    def parse(
        cls,
        given: Mapping[str, Any],
        miner: str | Miner | type | None = None,
        *,
        batch: bool = False,
        weighted: bool = False,
    ) -> Definition:
        """From the criteria, the measures' options and the miner's own. Only a `batch` run may have no threshold."""
        chosen, rest = find_miner(miner).taking(given)
        criteria, measures = parse_criteria(rest, weighted)
        has_others = "min_count" in criteria.written or criteria.min_ratio or any(m.has_threshold for m in measures)
        if not criteria.bounds_support and (has_others or not batch):
            raise InputError(
                "Give --min-support (such as 50 or 1%), or --top for just the most frequent patterns. "
                "The support is chosen for you only by `mine` with no threshold at all."
            )
        return cls(criteria, measures, chosen)

    @classmethod
    def of(cls, run: RunRecord, miner: ChosenMiner | None = None) -> Definition:
        """The definition of a stored run. If its miner is not installed, give the class or an instance as `miner`."""
        chosen = replace(miner or find_miner(run.miner), written=run.miner_options)
        return cls(run.criteria, measures_of(run), chosen)

    @property
    def columns(self) -> list[Column]:
        return columns_of(self.measures)


def check_scheduler(miner: str, scheduler: Any) -> None:
    if scheduler is not None and miner != DEFAULT_MINER:
        raise InputError(f"--scheduler runs only the default miner, not {miner!r}. Leave out one of them.")


def measures_of(run: RunRecord) -> list[Measure]:
    """The measures of a stored run, which must still be installed to compute anything for it."""
    names = [column.name for column in run.columns]
    for name in set(names) - {WeightedSupport.columns[0].name}:
        if name not in registry().by_column and name not in refreshed_registry().by_column:
            raise InputError(
                f"The run {run.name!r} has the measure {name!r}, which is not installed or does not load. Its patterns "
                "can still be read. For anything else, install its package; `qpfdb measures` shows what is there."
            )
    measures = parse_criteria(run.written, run.criteria.is_weighted)[1]
    measures = [measure for measure in measures if measure.columns[0].name in names]
    if {(each.name, each.type) for each in columns_of(measures)} != {(each.name, each.type) for each in run.columns}:
        raise InputError(
            f"A measure's columns have changed since the run {run.name!r} was made. Its patterns can still be read. "
            "For anything else, make the run again with --replace."
        )
    return measures


def check_prices(measures: Sequence[Measure], ledger: Ledger) -> None:
    for measure in measures:
        if "prices" in measure.needs and ledger.last_tid and not ledger.has_values:
            raise InputError(
                f"{asked_for(type(measure), measure.given)} needs prices, and this data has none. "
                "Load it with --price, which names their column."
            )
