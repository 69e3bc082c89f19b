"""Time columns -> integers or microseconds since 1970, with any offsets from UTC."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from qpfdb.core.errors import LimitError
from qpfdb.core.limits import MAX_INTEGER_TIME
from qpfdb.core.ragged import Ints, Longs, Mask
from qpfdb.core.transactions import TimeKind
from qpfdb.ingest.readers.items import as_text, cleaned, mask_of
from qpfdb.ingest.readers.notes import BadRow, Doubt, first_true, shown

_INVALID = np.iinfo(np.int64).min
_NO_OFFSET = np.iinfo(np.int32).min
_SECOND = 1_000_000
_DAY = 86_400 * _SECOND
_MONTHS = "january february march april may june july august september october november december"
_MONTH_WORDS = {word: number for number, name in enumerate(_MONTHS.split(), 1) for word in (name, name[:3], name[:4])}
_WORD = f"(?:{'|'.join(_MONTH_WORDS)})"
_CLOCK = (
    r"(?P<hour>\d{1,2}):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d{1,6})\d*)?)?"
    r"[ \xa0"
    "\u202f"
    r"]*(?:(?P<half>[ap])\.?m\.?)?"
    r" ?(?P<utc>z|utc|gmt)?(?P<offset>[+-](?:[01]\d|2[0-3])(?::?[0-5]\d)?)?(?:\[[\w/+-]+\])?"
)
_DATE = (
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
    rf"(?P<a>\d{{1,4}}|{_WORD})(?:st|nd|rd|th)?[-/. ]+(?P<b>\d{{1,2}}|{_WORD})(?:st|nd|rd|th)?[-/., ]+"
    rf"(?P<c>\d{{1,4}})(?:(?:t|,? +| at ){_CLOCK})?"
)
MIDNIGHT = r"[ T]0?0:00(:00(\.0+)?)?$"
_DOTTED = r"^[0-3]\d\.(0[1-9]|1[0-2])\.\d\d$"
_INTEGER = r"^[+-]?\d+(\.0*)?$"
_ORDERS = ("%d/%m/%Y", "%m/%d/%Y", "%Y/%m/%d")
_COUNTED_FROM = {"unix": (0, _SECOND), "unix-ms": (0, 1000), "excel": (-25_569 * _DAY, _DAY)}
_COUNTED_BY_DIGITS = {5: "excel", 9: "unix", 10: "unix", 13: "unix-ms"}


def looks_like_date(text: str) -> bool:
    """Strict enough that codes such as 1.2.3 and 10-20-30 stay items."""
    return bool(re.fullmatch(_DATE, text.lower()) and re.search(rf"(19|20)\d\d|[:/a-zA-Z]|{_DOTTED}", text))


def looks_like_clock(text: str) -> bool:
    return bool(re.fullmatch(_CLOCK, text.lower()))


def looks_like_unix_time(text: str) -> bool:
    """Seconds from 2001 to 2033."""
    return bool(re.fullmatch(r"1\d{9}", text))


@dataclass(frozen=True, eq=False)
class Times:
    """The earliest and latest time of some baskets. With `offsets`, the earliest's, they are instants in UTC.

    Each is a matrix with a column for each basket. It has one row, or one for each order of day, month and year
    until `Clock.resolved` can pick the right one.
    """

    earliest: Longs
    latest: Longs
    offsets: Ints | None

    @classmethod
    def concat(cls, parts: Sequence[Times]) -> Times:
        offsets = [part.offsets for part in parts if part.offsets is not None]
        return cls(
            np.concatenate([part.earliest for part in parts], axis=1),
            np.concatenate([part.latest for part in parts], axis=1),
            np.concatenate(offsets) if offsets else None,
        )

    def take(self, rows: Longs) -> Times:
        earliest = self.earliest.take(rows, axis=1)
        latest = earliest if self.latest is self.earliest else self.latest.take(rows, axis=1)
        return Times(earliest, latest, None if self.offsets is None else self.offsets[rows])

    def merged(self, starts: Longs) -> Times:
        """The times of each stretch from one of `starts` to the next."""
        earliest, offsets = np.minimum.reduceat(self.earliest, starts, axis=1), self.offsets
        if offsets is not None:
            lengths = np.diff(starts, append=len(offsets))
            is_earliest = self.earliest.max(axis=0) == np.repeat(earliest.max(axis=0), lengths)
            candidates = np.append(np.flatnonzero(is_earliest), len(offsets))
            rows = np.minimum(candidates[np.searchsorted(candidates, starts)], starts + lengths - 1)
            offsets = offsets[rows]
        return Times(earliest, np.maximum.reduceat(self.latest, starts, axis=1), offsets)

    @property
    def wall_clock(self) -> Longs:
        return self.earliest[0] if self.offsets is None else self.earliest[0] + self.offsets.astype(np.int64) * _SECOND

    def on_several_days(self) -> Mask:
        """Where a basket's rows are on different days, and not just on both sides of midnight."""
        start, span = self.wall_clock, self.latest[0] - self.earliest[0]
        return (span > _DAY // 4) & (start // _DAY != (start + span) // _DAY)


class Clock:
    """Reads the times of one input, and remembers what earlier rows have settled."""

    def __init__(self, date_format: str | None) -> None:
        self.kind: TimeKind = "none"
        self._format = date_format
        self._orders = np.arange(len(_ORDERS))
        self._has_offsets: bool | None = None

    def read(self, columns: list[pa.Array], heading: str) -> Times:
        first = columns[0]
        typed = pa.types.is_timestamp(first.type) or pa.types.is_date(first.type)
        zoned = bool(getattr(first.type, "tz", None))
        if len(columns) == 1 and typed and not first.null_count:
            wall_clock = _microseconds(pc.local_timestamp(first) if zoned else first)
            offsets = ((wall_clock - _microseconds(first)) // _SECOND).astype(np.int32) if zoned else None
            self._expect("timestamp")
            return self._times(wall_clock[None], offsets)
        texts = [as_text(column) for column in columns]
        text = texts[0]
        if len(texts) > 1:
            # Databases export a date as its midnight, even beside a column with the time of day.
            if ":" in text[0].as_py():
                text = pc.replace_substring_regex(cleaned(text), MIDNIGHT, "")
            text = pc.binary_join_element_wise(*map(cleaned, [text, *texts[1:]]), " ")
        # The rows of a transaction mostly share their time, so each run is parsed once.
        runs = pc.run_end_encode(text)
        ends = runs.run_ends.to_numpy()
        try:
            times = self._times(*self._parse(cleaned(runs.values), heading))
        except BadRow as bad:
            bad.row = int(ends[bad.row - 1]) if bad.row else 0
            raise
        return times.take(np.repeat(np.arange(len(ends)), np.diff(ends, prepend=0)))

    def resolved(self, times: Times) -> Times:
        """The one reading of these times. Raises BadRow while there are several."""
        if len(times.earliest) == 1:
            return times
        for readings in (times.earliest[self._orders], times.latest[self._orders]):
            if (row := first_true((readings != readings[0]).any(axis=0))) is not None:
                days = " or ".join(str(day) for day in readings[:, row].astype("M8[us]").astype("M8[D]"))
                choices = [{"date_format": _ORDERS[order]} for order in self._orders]
                problem = f"the date could be {days}, and no other date settles it without a --date-format."
                raise BadRow(row, Doubt(problem, choices, later_rows_may_settle=True))
        return Times(times.earliest[self._orders[:1]], times.latest[self._orders[:1]], times.offsets)

    def _expect(self, kind: TimeKind) -> None:
        if self.kind not in ("none", kind):
            raise BadRow(0, "dates and integer times are mixed. Use one kind throughout.")
        self.kind = kind

    def _times(self, wall_clock: Longs, offsets: Ints | None) -> Times:
        given = np.zeros(1, np.bool_) if offsets is None else offsets != _NO_OFFSET
        if self._has_offsets is None:
            self._has_offsets = bool(given[0])
        if (row := first_true(given != self._has_offsets)) is not None:
            raise BadRow(
                row, "times with and without an offset from UTC can't be put in order. Write all of them in one way."
            )
        if offsets is None or not self._has_offsets:
            return Times(wall_clock, wall_clock, None)
        instants = np.where(wall_clock == _INVALID, _INVALID, wall_clock - offsets.astype(np.int64) * _SECOND)
        return Times(instants, instants, offsets)

    def _parse(self, texts: pa.Array, heading: str) -> tuple[Longs, Ints | None]:
        if self._format == "integer" or (self._format is None and self._holds_integers(texts, heading)):
            self._expect("integer")
            return _integers(texts)[None], None
        orders = self._orders
        offsets: Ints | None
        if self._format and self._format not in _ORDERS:
            coded = texts.dictionary_encode()
            pairs = np.array([_formatted(text, self._format) for text in coded.dictionary.to_pylist()], np.int64)
            pairs = pairs[coded.indices.to_numpy()]
            times, offsets = pairs[None, :, 0], pairs[:, 1].astype(np.int32)
        else:
            times, offsets = _spelled_dates(texts)
            if self._format:
                times = times[[_ORDERS.index(self._format) % len(times)]]
        invalid = (times if len(times) == 1 else times[orders]) == _INVALID
        fitting = ~invalid.any(axis=1)
        if not fitting.any():
            row = int(invalid.argmax(axis=1).max())
            raise BadRow(row, self._problem(texts[row].as_py(), bool((times[:, row] != _INVALID).any())))
        if len(times) > 1:
            self._orders = orders[fitting]
        self._expect("timestamp")
        return times, offsets

    def _holds_integers(self, texts: pa.Array, heading: str) -> bool:
        if self.kind != "none":
            return self.kind == "integer"
        first = texts[0].as_py()
        whole = bool(re.match(_INTEGER, first))
        compact = re.fullmatch(r"(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d", first)
        counted = _COUNTED_BY_DIGITS.get(len(first.partition(".")[0])) if re.fullmatch(r"[\d.]+", first) else None
        if compact or (whole and "date" in heading.lower()) or (counted and not whole):
            formats = ["%Y%m%d"] if compact else [counted] * bool(counted)
            problem = f"the time {shown(first)} could be a date or a plain number, so it needs a --date-format."
            raise BadRow(0, Doubt(problem, [{"date_format": name} for name in [*formats, "integer"]]))
        return whole

    def _problem(self, text: str, fits_another_order: bool) -> str:
        if not text:
            return "the time is empty. Fill it in, leave the row out with --filter, or add --no-time."
        if self._format:
            return (
                f"the time {shown(text)} doesn't fit --date-format {self._format!r}. "
                "Correct it, or give a format such as '%d/%m/%Y' (day first) or '%m/%d/%Y' (month first)."
            )
        if fits_another_order:
            return f"{shown(text)} has day and month in another order than earlier dates. Use one order."
        return (
            f"{shown(text)} is not a date. Correct it, describe the spelling with --date-format (such as "
            "'%d.%m.%Y %H.%M', unix or excel), or add --no-time. If date and time are two columns, give --time twice."
        )


def _microseconds(times: pa.Array) -> Longs:
    return times.to_numpy(zero_copy_only=False).astype("datetime64[us]").view(np.int64)


def _integers(texts: pa.Array) -> Longs:
    if (row := first_true(~mask_of(pc.match_substring_regex(texts, _INTEGER)))) is not None:
        raise BadRow(row, f"the time {shown(texts[row].as_py())} is not a whole number. Correct it.")
    digits = pc.replace_substring_regex(texts, r"^\+|\.0*$", "")
    with suppress(pa.ArrowInvalid):
        times = digits.cast(pa.int64()).to_numpy()
        if times.min() >= -MAX_INTEGER_TIME and times.max() <= MAX_INTEGER_TIME:
            return times
    row = next(
        row for row, text in enumerate(digits.to_pylist()) if len(text) > 99 or abs(int(text)) > MAX_INTEGER_TIME
    )
    problem = f"the time {shown(texts[row].as_py())} is beyond {MAX_INTEGER_TIME:,}. Use a coarser unit."
    raise BadRow(row, LimitError(problem))


def _formatted(text: str, date_format: str) -> tuple[int, int]:
    """The wall-clock time and its offset."""
    epoch = datetime(1970, 1, 1)
    try:
        if date_format in _COUNTED_FROM:
            origin, unit = _COUNTED_FROM[date_format]
            # Floats hold such times to about a millisecond.
            moment = epoch + timedelta(microseconds=origin + 1000 * round(float(text) * (unit // 1000)))
        else:
            moment = datetime.strptime(text, date_format)
    except (ValueError, OverflowError, re.error):
        return _INVALID, _NO_OFFSET
    offset = moment.utcoffset()
    wall_clock = (moment.replace(tzinfo=None) - epoch) // timedelta(microseconds=1)
    return wall_clock, _NO_OFFSET if offset is None else int(offset.total_seconds())


def _spelled_dates(texts: pa.Array) -> tuple[Longs, Ints | None]:
    with suppress(pa.ArrowInvalid):
        texts[:1].cast(pa.timestamp("us"))  # Arrow is slow to refuse a whole array.
        return texts.cast(pa.timestamp("us")).to_numpy().view(np.int64)[None], None
    coded = texts.dictionary_encode()
    readings, offsets = _readings(coded.dictionary)
    codes = coded.indices.to_numpy()
    return readings[:, codes], offsets[codes]


def _readings(texts: pa.Array) -> tuple[Longs, Ints]:
    """Days, minutes and offsets have few distinct spellings, so `strptime` reads each of those parts once."""
    found = pc.extract_regex(pc.utf8_lower(texts), f"^{_DATE}$")
    parts = dict(zip((field.name for field in found.type), map(as_text, found.flatten()), strict=True))

    def read(parse: Callable[..., Any], *names: str) -> Longs:
        coded = pc.binary_join_element_wise(*(parts[name] for name in names), " ").dictionary_encode()
        values = [parse(*text.split(" ")) for text in coded.dictionary.to_pylist()]
        return np.array(values, np.int64)[coded.indices.to_numpy()]

    days, minutes = read(_days, "a", "b", "c").T, read(_minute_of_day, "hour", "minute", "half")
    seconds = pc.binary_join_element_wise("0", parts["second"], ".", parts["fraction"], "0", "").cast(pa.float64())
    microseconds = np.rint(seconds.to_numpy() * _SECOND).astype(np.int64)
    valid = (days != _INVALID) & (minutes != _INVALID) & (microseconds < 60 * _SECOND)
    readings = np.where(valid, days + minutes + microseconds, _INVALID)
    unambiguous = (readings == readings[0]).all()
    return readings[:1] if unambiguous else readings, read(_offset, "utc", "offset").astype(np.int32)


@lru_cache(maxsize=2**14)
def _days(first: str, second: str, third: str) -> list[int]:
    """The start of the day in each of _ORDERS."""
    text = "/".join(str(_MONTH_WORDS.get(part, part)) for part in (first, second, third))
    day_first, month_first, year_first = (
        max(_formatted(text, order)[0], _formatted(text, order.replace("%Y", "%y"))[0]) for order in _ORDERS
    )
    # A month's name or a leading full year leaves one reading, and says nothing about the other dates.
    if first in _MONTH_WORDS:
        return [_INVALID if second in _MONTH_WORDS else month_first] * len(_ORDERS)
    if len(first) == 4:
        return [year_first] * len(_ORDERS)
    return [day_first] * len(_ORDERS) if second in _MONTH_WORDS else [day_first, month_first, year_first]


@lru_cache(maxsize=2**13)
def _minute_of_day(hour: str, minute: str, half: str) -> int:
    hours = int(hour or 0)
    if half and hours <= 12:  # strptime's %p depends on the locale.
        hours = hours % 12 + (12 if half == "p" else 0)
    elif half:
        return _INVALID
    return _formatted(f"1970 {hours}:{minute or 0}", "%Y %H:%M")[0]


def _offset(utc: str, written: str) -> int:
    return _formatted(written.ljust(5, "0") if written else "Z" if utc else "", "%z")[1]
