"""Running a miner and checking what it yields, so that a faulty plugin cannot store a wrong pattern."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from qpfdb.core.criteria import ResolvedCriteria
from qpfdb.core.errors import MinerError, QpfdbError
from qpfdb.core.ragged import Ragged
from qpfdb.counting.counter import Counter, meets
from qpfdb.counting.source import Source
from qpfdb.miners.eclat import Eclat
from qpfdb.miners.families import Families
from qpfdb.miners.protocol import Miner, PatternBatch
from qpfdb.miners.qpf_growth import QpfGrowth


def checked_families(miner: Miner, source: Source, criteria: ResolvedCriteria) -> Iterator[Families]:
    """What the miner finds that has the minimum support and ratio, with its counts."""
    # Only these very classes are trusted to count. A subclass could change anything.
    if type(miner) is Eclat or type(miner) is QpfGrowth:
        yield from miner.families(source, criteria)
        return
    try:
        checker = _Checker(source, criteria)
        for batch in miner.mine(source, criteria):
            yield checker.counted(batch)
        checker.check_distinct()
    except (QpfdbError, MemoryError):
        raise
    except (Exception, SystemExit) as error:
        fault = str(error) if isinstance(error, _FaultError) else f"failed ({type(error).__name__}: {error})"
        raise MinerError(
            f"The miner {type(miner).__name__} {fault}. Its result was discarded; choose another --miner, "
            "or test this one with qpfdb.testing.check_miner."
        ) from error


class _FaultError(Exception):
    pass


class _Checker:
    def __init__(self, source: Source, criteria: ResolvedCriteria) -> None:
        self._names, self._criteria = source.names, criteria
        items, _ = source.tidlists(criteria.min_count)
        self._frequent = np.zeros(len(source.names), np.bool_)
        self._frequent[items] = True
        self._counter = Counter(source, items, criteria.max_period)
        # An itemset's code is the sum of its items' 128 random bits, which is far smaller than the itemset.
        self._item_codes = np.random.default_rng(0).integers(0, 2**64, (len(source.names), 2), np.uint64)
        self._codes = [np.empty((0, 2), np.uint64)]

    def counted(self, batch: object) -> Families:
        items, support = self._arrays(batch)
        patterns = self._counter.count(items)
        wrong = np.flatnonzero((patterns.support != support) | (patterns.support < self._criteria.min_count))
        if len(wrong):
            row = wrong[0]
            raise _FaultError(
                f"gave {self._names.take(items[row]).to_pylist()} the support {support[row]}, but it is "
                f"{patterns.support[row]} and the minimum is {self._criteria.min_count}"
            )
        if len(items):
            self._codes.append(np.add.reduceat(self._item_codes[items.values], items.offsets[:-1]))
        return Families.of(patterns.take(meets(patterns, self._criteria)))

    def _arrays(self, batch: object) -> tuple[Ragged, np.ndarray]:
        if not isinstance(batch, PatternBatch) or not isinstance(batch.items, Ragged):
            raise _FaultError(f"yielded a {type(batch).__name__} that is not a PatternBatch of Ragged items")
        offsets, values, support = (
            np.asarray(batch.items.offsets),
            np.asarray(batch.items.values),
            np.asarray(batch.support),
        )
        integers = all(array.ndim == 1 and array.dtype.kind in "iu" for array in (offsets, values))
        if not integers or support.shape != (len(offsets) - 1,) or offsets[0] != 0 or offsets[-1] != len(values):
            raise _FaultError("yielded a batch whose arrays do not fit together")
        if len(values) and (values.min() < 0 or values.max() >= len(self._names) or not self._frequent[values].all()):
            raise _FaultError("yielded an item id that is unknown or not frequent")
        items = Ragged(offsets.astype(np.int64), values.astype(np.int32))
        if (items.lengths < 1).any() or len(items.sorted_sets().values) < len(values):
            raise _FaultError("yielded a pattern that is empty or repeats an item")
        return items, support

    def check_distinct(self) -> None:
        codes = np.concatenate(self._codes)
        codes = codes[np.lexsort(codes.T)]
        if (codes[1:] == codes[:-1]).all(axis=1).any():
            raise _FaultError("yielded the same pattern twice")
