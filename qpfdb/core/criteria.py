"""What a run looks for: as the user wrote it, and resolved to numbers for one window."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, TypedDict

import pyarrow as pa

from qpfdb.core import compute as pc
from qpfdb.core.errors import InputError
from qpfdb.core.limits import DEFAULT_MAX_PATTERNS
from qpfdb.core.thresholds import MinSupport, Number, number_text, parse_share, small_ratio, whole_number
from qpfdb.core.ticks import MaxPeriod
from qpfdb.core.transactions import TimeKind, clean_item

Items = str | int | Iterable[str | int]
NO_MAX_LENGTH = 2**30


class CriteriaOptions(TypedDict, total=False):
    """The CRITERIA options. None means "not given"."""

    min_support: Number | None
    max_period: Number | None
    min_ratio: Number | None
    screen_nulls: bool | None
    skip_idle: bool | None
    min_length: int | None
    max_length: int | None
    require: Items | None
    exclude: Items | None
    closed: bool | None
    maximal: bool | None
    top: int | None
    max_patterns: int | None


def item_names(items: Items | None) -> list[str]:
    """One item or several, as stored names in code-point order."""
    if items is None:
        return []
    several = items if isinstance(items, Iterable) and not isinstance(items, str) else [items]
    return sorted({clean_item(item) for item in several})


def item_ids(items: Iterable[str], names: pa.Array) -> tuple[int, ...]:
    """The positions of items in `names`; -1 for one that is not there."""
    return tuple(pc.index(names, item).as_py() for item in items)


@dataclass(frozen=True)
class ResolvedCriteria:
    """What a miner is asked for. It must honour `min_count`; the rest only lets it skip work."""

    min_count: int
    max_period: int | None = None
    min_ratio: Fraction = Fraction(0)
    min_length: int = 1
    max_length: int = NO_MAX_LENGTH
    require: tuple[int, ...] = ()
    exclude: tuple[int, ...] = ()
    closed: bool = False
    maximal: bool = False
    top: int | None = None
    max_patterns: int = DEFAULT_MAX_PATTERNS
    threads: int = 1


@dataclass(frozen=True)
class Criteria:
    """Checked criteria. `written` holds the given options in a form that JSON can store."""

    min_support: MinSupport
    max_period: MaxPeriod | None
    min_ratio: Fraction
    screen_nulls: bool
    skip_idle: bool
    min_length: int
    max_length: int
    require: tuple[str, ...]
    exclude: tuple[str, ...]
    closed: bool
    maximal: bool
    top: int | None
    max_patterns: int
    written: dict[str, Any] = field(compare=False)

    @classmethod
    def parse(cls, options: Mapping[str, Any]) -> Criteria:
        given = written_criteria(options)
        if "min_support" not in given and "top" not in given:
            raise InputError("Give --min-support (such as 50 or 1%), or --top K for the K most frequent patterns.")
        period = MaxPeriod.parse(given["max_period"]) if "max_period" in given else None
        for name, option in (("min_ratio", "--min-ratio"), ("skip_idle", "--skip-idle")):
            if name in given and period is None:
                raise InputError(f"{option} needs --max-period, which says how long a period may be.")
        criteria = cls(
            min_support=MinSupport.parse(given.get("min_support", 1)),
            max_period=period,
            min_ratio=parse_share(given.get("min_ratio", 1 if period else 0), "--min-ratio"),
            screen_nulls="screen_nulls" in given,
            skip_idle="skip_idle" in given,
            min_length=min(given.get("min_length", 1), NO_MAX_LENGTH),
            max_length=min(given.get("max_length", NO_MAX_LENGTH), NO_MAX_LENGTH),
            require=tuple(given.get("require", ())),
            exclude=tuple(given.get("exclude", ())),
            closed="closed" in given,
            maximal="maximal" in given,
            top=given.get("top"),
            max_patterns=given.get("max_patterns", DEFAULT_MAX_PATTERNS),
            written=given,
        )
        criteria._check_narrowing()
        return criteria

    def _check_narrowing(self) -> None:
        if self.min_length > self.max_length:
            raise InputError(
                f"--min-length {self.min_length} is above --max-length {self.max_length}. Change one of them."
            )
        if both := sorted(set(self.require) & set(self.exclude)):
            raise InputError(f"{both[0]!r} is in both --require and --exclude. Take it out of one.")

    @property
    def kind(self) -> str:
        if not self.min_ratio:
            return "frequent"
        return "periodic-frequent" if self.min_ratio == 1 else "quasi-periodic-frequent"

    def tick_unit(self, time_kind: TimeKind) -> str | None:
        return self.max_period.unit(time_kind) if self.max_period else None

    def resolve(self, transactions: int, period: int | None, names: pa.Array, threads: int) -> ResolvedCriteria:
        """For a window that counts this many transactions, with its period already in ticks."""
        return ResolvedCriteria(
            min_count=self.min_support.count(transactions),
            max_period=period,
            min_ratio=small_ratio(self.min_ratio),
            min_length=self.min_length,
            max_length=self.max_length,
            require=item_ids(self.require, names),
            exclude=tuple(item for item in item_ids(self.exclude, names) if item >= 0),
            closed=self.closed,
            maximal=self.maximal,
            top=self.top,
            max_patterns=self.max_patterns,
            threads=threads,
        )


def written_criteria(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options that were given and are not off, with thresholds as text."""
    given: dict[str, Any] = {}
    for name, value in options.items():
        if name not in CriteriaOptions.__annotations__:
            known = ", ".join(CriteriaOptions.__annotations__)
            raise InputError(f"There is no option {name!r}. The criteria are: {known}.")
        if value is None:
            continue
        if name in ("min_support", "max_period", "min_ratio"):
            given[name] = number_text(value)
        elif name in ("min_length", "max_length", "top", "max_patterns"):
            given[name] = whole_number(value, option_name(name))
        elif name in ("require", "exclude"):
            if items := item_names(value):
                given[name] = items
        elif value:
            given[name] = True
    return given


def option_name(keyword: str) -> str:
    return "--" + keyword.replace("_", "-")


def option_text(keyword: str, value: object) -> str:
    """An option as it would be typed; "no --option" if it is not given."""
    name = option_name(keyword)
    if value is None or value is False:
        return f"no {name}"
    if isinstance(value, list):
        return " ".join(f"{name} {item!r}" for item in value)
    return name if value is True else f"{name} {value}"
