"""Putting each pattern's change into one word."""

from __future__ import annotations

from enum import IntEnum

import numpy as np
import pyarrow as pa

from qpfdb.analysis.sides import Reals, Side
from qpfdb.core.ragged import Longs, Mask

# A value is near a level if it is at least 80% of it, and far if under 50%. The slack absorbs rounding errors.
_NEAR, _FAR = 0.8 - 1e-12, 0.5 - 1e-12
# A pattern has stopped if it has been absent this many times longer than both its longest gap and the period.
_TIMES_LONGER = 3


class _Reason(IntEnum):
    """Why an itemset is no pattern on one side. `_LOST` and `_NEW` have the words, in this order."""

    FAR_BELOW, BELOW, NEAR_MISS, NARROWED, CRITERIA, NOISE, STOPPED = range(7)


_LOST = pa.array(["collapsed", "fell", "slipped", "narrowed out", "criteria differ", "noise", "stopped"])
_NEW = pa.array(["emerged", "rose", "edged in", "narrowed in", "criteria differ", "noise"])
_CHANGED = pa.array(["level", "noise", "up", "down"])


def trends_of(old: Side, new: Side, significant: Mask) -> tuple[pa.Array, Reals]:
    """Each itemset's trend, and the size of its change."""
    same_period = old.period == new.period
    # Scale a change in ratio by the pattern's share, so that it can be ranked beside changes in share.
    steadier = np.nan_to_num(new.ratio - old.ratio) * same_period * np.maximum(old.share, new.share)
    rise = new.share - old.share
    in_share = np.abs(rise) >= np.abs(steadier)
    change = np.where(in_share, rise, steadier)
    changed = np.select([change == 0, in_share & ~significant, change > 0], [0, 1, 2], 3)
    overdue = new.current_gap > _TIMES_LONGER * np.maximum(old.periodicity, new.snapshot.max_period_ticks or 0)
    lost = np.where(overdue & (new.share > 0) & same_period, _Reason.STOPPED, _reasons(new, old, significant))
    gained = _reasons(old, new, significant)
    places = np.select([~new.stored, ~old.stored], [lost, len(_LOST) + gained], len(_LOST) + len(_NEW) + changed)
    return pa.concat_arrays([_LOST, _NEW, _CHANGED]).take(places), change


def _reasons(absent: Side, present: Side, significant: Mask) -> Longs:
    """A `_Reason` for each itemset, supposing that it is a pattern only on the side `present`."""
    same_period, meets = absent.period == present.period, absent.meets(absent.criteria)
    support = absent.support_reached(absent.criteria)
    with np.errstate(divide="ignore", invalid="ignore"):
        kept = absent.weighted_share / present.weighted_share
        kept = np.fmin(kept, absent.ratio / present.ratio if same_period else np.nan)
        reached = np.fmin(support, absent.ratio / float(absent.criteria.min_ratio))
    near_miss = ~meets & (reached >= _NEAR)
    by_criteria = absent.meets(present.criteria) | ~near_miss | (not same_period)
    reasons = np.select(
        [(kept < _FAR) & ~near_miss & significant, kept < _NEAR, meets, by_criteria],
        [_Reason.FAR_BELOW, _Reason.BELOW, _Reason.NARROWED, _Reason.CRITERIA],
        _Reason.NEAR_MISS,
    )
    # The test is of shares, so it says nothing about an itemset that is frequent but misses the ratio.
    only_irregular = (support >= 1) & ~meets
    return np.where((reasons <= _Reason.NEAR_MISS) & ~significant & ~only_irregular, _Reason.NOISE, reasons)
