"""What a run looks for: as the user wrote it, and resolved to numbers for one window."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

import pyarrow as pa

from qpfdb.core import compute as pc
from qpfdb.core.errors import InputError
from qpfdb.core.fading import FULL_WEIGHT
from qpfdb.core.limits import DEFAULT_MAX_PATTERNS, DEFAULT_MAX_WORK, WORK_UNIT
from qpfdb.core.options import declared_options, option, several
from qpfdb.core.selection import Selection
from qpfdb.core.thresholds import MinSupport, parse_count, parse_share, small_ratio
from qpfdb.core.ticks import MaxPeriod
from qpfdb.core.transactions import TimeKind, clean_item
from qpfdb.core.windows import Window

Items = str | int | Iterable[str | int]
NO_MAX_LENGTH = 2**30


def item_names(items: Items | None) -> list[str]:
    """One item or several, as stored names in code-point order."""
    return sorted({clean_item(item) for item in several(items)})


def item_ids(items: Iterable[str], names: pa.Array) -> tuple[int, ...]:
    """The positions of items in `names`; -1 for one that is not there."""
    return tuple(pc.index(names, item).as_py() for item in items)


def _parse_items(items: Items) -> tuple[str, ...]:
    return tuple(item_names(items))


def _parse_text(text: object) -> str:
    if not isinstance(text, str) or not text.strip():
        raise ValueError("Give some text.")
    return text.strip()


@dataclass(frozen=True)
class ResolvedCriteria:
    """What a miner is asked for. It must honour `min_count`; the rest only lets it skip work."""

    min_count: int
    max_period: int | None = None
    min_ratio: Fraction = Fraction(0)
    # The most ticks that may be further than `max_period` from the occurrence before them.
    max_uncovered: int | None = None
    min_length: int = 1
    max_length: int = NO_MAX_LENGTH
    require: tuple[int, ...] = ()
    exclude: tuple[int, ...] = ()
    closed: bool = False
    maximal: bool = False
    top: int | None = None
    max_patterns: int = DEFAULT_MAX_PATTERNS
    threads: int = 1
    # In steps.
    max_work: int = DEFAULT_MAX_WORK * WORK_UNIT
    # In a damped window, patterns must have a share of the weight. `min_count` is then only what that takes at best.
    is_weighted: bool = False


@dataclass(frozen=True)
class Criteria:
    """The options that every run has. `written` holds them as given, with those of its measures."""

    min_support: MinSupport = option(
        "a count (50), a share (0.01) or a percentage (1%)", MinSupport.parse, metavar="S", default=MinSupport.parse(1)
    )
    min_count: int = option(
        "a floor under a share, for quiet days and small segments", parse_count, metavar="N", default=1
    )
    max_period: MaxPeriod | None = option(
        "the longest regular gap: 5, 5tx, 0.5%, 6h, 2d, 1w or 1mo", MaxPeriod.parse, metavar="P"
    )
    min_ratio: Fraction = option(
        "the share of gaps that must be regular (default: 1)", parse_share, metavar="R", default=Fraction(0)
    )
    skip_idle: bool = option("do not count ticks without any transaction, such as closed days")
    screen_nulls: bool = option("count only transactions with two or more items")
    where: str | None = option(
        'count only the transactions for which this SQL condition is true, such as "length <= 200"',
        _parse_text,
        metavar="EXPR",
    )
    by: str | None = option("mine each value of this attribute on its own", _parse_text, metavar="ATTRIBUTE")
    level: str = option("mine items, or their categories (default: item)", choices=("item", "category"), default="item")
    exclude: tuple[str, ...] = option(
        "no pattern with this item", _parse_items, metavar="ITEM", repeated=True, default=()
    )
    require: tuple[str, ...] = option(
        "only patterns with this item", _parse_items, metavar="ITEM", repeated=True, default=()
    )
    min_length: int = option("the fewest items in a pattern", parse_count, metavar="N", default=1)
    max_length: int = option("the most items in a pattern", parse_count, metavar="N", default=NO_MAX_LENGTH)
    closed: bool = option("no pattern that has a superset with the same support")
    maximal: bool = option("no pattern that has a superset among the results")
    top: int | None = option("the K most frequent; needs no --min-support", parse_count, metavar="K")
    max_patterns: int = option(
        "refuse more patterns than this (default: 50 million)", parse_count, metavar="N", default=DEFAULT_MAX_PATTERNS
    )
    max_work: int = option(
        "refuse a search of more billions of steps than this (default: 1000, some five minutes of one core)",
        parse_count,
        metavar="N",
        default=DEFAULT_MAX_WORK,
    )
    written: Mapping[str, Any] = field(default_factory=dict, compare=False)
    # In a damped window, `min_support` is a share of the weight and not of the transactions.
    is_weighted: bool = False

    @classmethod
    def parse(cls, written: Mapping[str, Any], weighted: bool = False) -> Criteria:
        """From options in their stored form."""
        given = {"min_ratio": 1, **written} if "max_period" in written else written
        criteria = cls(
            **_DEFAULTS | {name: _BY_NAME[name].parsed(given[name]) for name in given.keys() & _DEFAULTS},
            written=written,
            is_weighted=weighted,
        )
        for name, flag in (("min_ratio", "--min-ratio"), ("skip_idle", "--skip-idle")):
            if name in written and criteria.max_period is None:
                raise InputError(f"{flag} needs --max-period, which says how long a period may be.")
        if criteria.min_length > criteria.max_length and "max_length" in written:
            raise InputError(
                f"--min-length {criteria.min_length} is above --max-length {criteria.max_length}. Change one of them."
            )
        if both := sorted(set(criteria.require) & set(criteria.exclude)):
            raise InputError(f"{both[0]!r} is in both --require and --exclude. Take it out of one.")
        return criteria

    @property
    def kind(self) -> str:
        if not self.min_ratio:
            return "frequent"
        return "periodic-frequent" if self.min_ratio == 1 else "quasi-periodic-frequent"

    @property
    def bounds_support(self) -> bool:
        """Whether it was given a minimum support, or something that takes its place."""
        return "min_support" in self.written or self.top is not None

    @property
    def selects_in_python(self) -> bool:
        """Whether it takes more than a transaction's stored length to tell if it counts."""
        return bool(self.where or self.by or (self.screen_nulls and self.level == "category"))

    def tick_unit(self, time_kind: TimeKind) -> str | None:
        return self.max_period.unit(time_kind) if self.max_period else None

    def selection(self, window: Window, segment: str | None = None) -> Selection:
        return Selection(window, self.screen_nulls, self.where, self.by, segment)

    def least_support(self, transactions: int) -> int:
        """The support that a pattern needs among so many transactions."""
        return self.min_count if self.is_weighted else max(self.min_support.count(transactions), self.min_count)

    def least_support_for(self, total_weight: int) -> int:
        """In a damped window of this weight, the support that a pattern needs even if it is all at full weight."""
        share = self.min_support.value if self.min_support.is_share else 0
        return max(math.ceil(share * total_weight / FULL_WEIGHT), self.min_count)

    def resolve(self, transactions: int, period: int | None, names: pa.Array, threads: int) -> ResolvedCriteria:
        """For a window that counts this many transactions, with its period already in ticks."""
        return ResolvedCriteria(
            min_count=self.least_support(transactions),
            max_period=period,
            min_ratio=small_ratio(self.min_ratio),
            min_length=min(self.min_length, NO_MAX_LENGTH),
            max_length=min(self.max_length, NO_MAX_LENGTH),
            require=item_ids(self.require, names),
            exclude=tuple(item for item in item_ids(self.exclude, names) if item >= 0),
            closed=self.closed,
            maximal=self.maximal,
            top=self.top,
            max_patterns=self.max_patterns,
            threads=threads,
            max_work=self.max_work * WORK_UNIT,
            is_weighted=self.is_weighted,
        )


CRITERIA_OPTIONS = declared_options(Criteria)
_BY_NAME = {each.name: each for each in CRITERIA_OPTIONS}
_DEFAULTS = {each.name: each.parsed(None) for each in CRITERIA_OPTIONS}
# These act on the patterns that meet the thresholds, in this order.
NARROWING_OPTIONS = CRITERIA_OPTIONS[CRITERIA_OPTIONS.index(_BY_NAME["exclude"]) :]
# These change no result, so a stream may be resumed with others.
LIMIT_NAMES = ("max_patterns", "max_work")
