"""Time columns -> integers or wall-clock microseconds."""

from __future__ import annotations

import re
from contextlib import suppress
from datetime import datetime, timedelta

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from qpfdb.core.errors import LimitError
from qpfdb.core.limits import MAX_INTEGER_TIME
from qpfdb.core.ragged import Longs
from qpfdb.core.transactions import TimeKind
from qpfdb.ingest.readers.items import as_text, cleaned, mask_of
from qpfdb.ingest.readers.notes import BadRow, first_true, shown

_INVALID = np.iinfo(np.int64).min
_SECOND = 1_000_000
_DAY = 86_400 * _SECOND
_MONTHS = "january february march april may june july august september october november december"
_MONTH_WORDS = {word: number for number, name in enumerate(_MONTHS.split(), 1) for word in (name, name[:3], name[:4])}
_WORD = f"(?:{'|'.join(_MONTH_WORDS)})"
_CLOCK = (
    r"(?P<hour>\d{1,2}):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d{1,6})\d*)?)?"
    r"[ \xa0"
    "\u202f"
    r"]*(?:(?P<half>[ap])\.?m\.?)? ?(?:z|utc|gmt)?(?:[+-]\d\d(?::?\d\d)?)?"
)
_DATE = (
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
    rf"(?P<a>\d{{1,4}}|{_WORD})(?:st|nd|rd|th)?[-/. ]+(?P<b>\d{{1,2}}|{_WORD})(?:st|nd|rd|th)?[-/., ]+"
    rf"(?P<c>\d{{1,4}})(?:(?:t|,? +| at ){_CLOCK})?"
)
MIDNIGHT = r"[ T]0?0:00(:00(\.0+)?)?$"
_DOTTED = r"^[0-3]\d\.(0[1-9]|1[0-2])\.\d\d$"
_INTEGER = r"^[+-]?\d+(\.0*)?$"
# Where the year, month and day stand in a date such as 01/02/03.
_ORDERS = {"%d/%m/%Y": (2, 1, 0), "%m/%d/%Y": (2, 0, 1), "%Y/%m/%d": (0, 1, 2)}
_COUNTED_FROM = {"unix": (0, _SECOND), "unix-ms": (0, 1000), "excel": (-25_569 * _DAY, _DAY)}


def looks_like_date(text: str) -> bool:
    """Strict enough that codes such as 1.2.3 and 10-20-30 stay items."""
    return bool(re.fullmatch(_DATE, text.lower()) and re.search(rf"(19|20)\d\d|[:/a-zA-Z]|{_DOTTED}", text))


def looks_like_clock(text: str) -> bool:
    return bool(re.fullmatch(_CLOCK, text.lower()))


class Clock:
    """Reads the times of one input, and remembers what earlier rows have settled.

    Times come as a matrix with a column for each row of input. It has one row, or one for each order of day,
    month and year if that matters; `resolved` picks the right one once the data has ruled out the others.
    """

    def __init__(self, date_format: str | None) -> None:
        self.kind: TimeKind = "none"
        self._format = date_format
        self._orders = np.arange(len(_ORDERS))

    def read(self, columns: list[pa.Array], heading: str) -> Longs:
        first = columns[0]
        typed = pa.types.is_timestamp(first.type) or pa.types.is_date(first.type)
        if len(columns) == 1 and typed and not first.null_count:
            local = pc.local_timestamp(first) if getattr(first.type, "tz", None) else first
            stamps = local.to_numpy(zero_copy_only=False).astype("datetime64[us]")
            return self._of_kind("timestamp", stamps.view(np.int64)[None])
        texts = [as_text(column) for column in columns]
        text = texts[0]
        if len(texts) > 1:
            # Databases export a date as its midnight, even beside a column with the time of day.
            if len(text) and ":" in text[0].as_py():
                text = pc.replace_substring_regex(cleaned(text), MIDNIGHT, "")
            text = pc.binary_join_element_wise(*map(cleaned, [text, *texts[1:]]), " ")
        if not len(text):
            return np.zeros((1, 0), np.int64)
        # The rows of a transaction mostly share their time, so each run is parsed once.
        runs = pc.run_end_encode(text)
        ends = runs.run_ends.to_numpy()
        try:
            times = self._parse(cleaned(runs.values), heading)
        except BadRow as bad:
            bad.row = int(ends[bad.row - 1]) if bad.row else 0
            raise
        return np.repeat(times, np.diff(ends, prepend=0), axis=1)

    def resolved(self, times: Longs) -> Longs:
        """The one reading of these times. Raises BadRow while there are several."""
        if len(times) > 1:
            times = times[self._orders]
            if (row := first_true((times != times[0]).any(axis=0))) is not None:
                days = " or ".join(str(day) for day in times[:, row].astype("M8[us]").astype("M8[D]"))
                formats = " or ".join(f"'{list(_ORDERS)[order]}'" for order in self._orders)
                raise BadRow(
                    row,
                    f"the date could be {days}, and no other date settles it. Add --date-format {formats}.",
                )
        return times[0]

    def _of_kind(self, kind: TimeKind, times: Longs) -> Longs:
        if self.kind not in ("none", kind):
            raise BadRow(0, "dates and integer times are mixed. Use one kind throughout.")
        self.kind = kind
        return times

    def _parse(self, texts: pa.Array, heading: str) -> Longs:
        if self._format == "integer" or (self._format is None and self._holds_integers(texts, heading)):
            return self._of_kind("integer", _integers(texts)[None])
        orders = self._orders
        if self._format in _ORDERS:
            times = _spelled_dates(texts)
            times = times[[list(_ORDERS).index(self._format) % len(times)]]
        elif self._format:
            times = np.array([[_formatted(text, self._format) for text in texts.to_pylist()]], np.int64)
        else:
            times = _spelled_dates(texts)
        invalid = (times if len(times) == 1 else times[orders]) == _INVALID
        fitting = ~invalid.any(axis=1)
        if not fitting.any():
            row = int(invalid.argmax(axis=1).max())
            raise BadRow(row, self._problem(texts[row].as_py(), bool((times[:, row] != _INVALID).any())))
        if len(times) > 1:
            self._orders = orders[fitting]
        return self._of_kind("timestamp", times)

    def _holds_integers(self, texts: pa.Array, heading: str) -> bool:
        if self.kind != "none":
            return self.kind == "integer"
        first = texts[0].as_py()
        if not re.match(_INTEGER, first):
            return False
        if re.fullmatch(r"(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d", first) or "date" in heading.lower():
            raise BadRow(
                0,
                f"the time {shown(first)} could be a date or a plain number. Add --date-format '%Y%m%d', "
                "or --date-format with integer, unix (seconds since 1970), unix-ms or excel (serial days).",
            )
        return True

    def _problem(self, text: str, fits_another_order: bool) -> str:
        if not text:
            return "the time is empty. Fill it in, or remove the row."
        if self._format:
            return (
                f"the time {shown(text)} doesn't fit --date-format {self._format!r}. "
                "Correct it, or give a format such as '%d/%m/%Y' (day first) or '%m/%d/%Y' (month first)."
            )
        if fits_another_order:
            return f"{shown(text)} has day and month in another order than earlier dates. Use one order."
        return (
            f"{shown(text)} is not a date. Correct it, or describe the spelling with --date-format "
            "(such as '%d.%m.%Y %H.%M', unix or excel). If date and time are two columns, give --time twice."
        )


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
    raise BadRow(row, problem, LimitError)


def _formatted(text: str, date_format: str) -> int:
    epoch = datetime(1970, 1, 1)
    try:
        if date_format in _COUNTED_FROM:
            origin, unit = _COUNTED_FROM[date_format]
            # Floats hold such times to about a millisecond.
            moment = epoch + timedelta(microseconds=origin + 1000 * round(float(text) * (unit // 1000)))
        else:
            moment = datetime.strptime(text, date_format).replace(tzinfo=None)
    except (ValueError, OverflowError, re.error):
        return _INVALID
    return (moment - epoch) // timedelta(microseconds=1)


def _spelled_dates(texts: pa.Array) -> Longs:
    with suppress(pa.ArrowInvalid):
        return texts.cast(pa.timestamp("us")).to_numpy().view(np.int64)[None]
    coded = texts.dictionary_encode()
    return _readings(coded.dictionary)[:, coded.indices.to_numpy()]


def _readings(texts: pa.Array) -> Longs:
    found = pc.extract_regex(pc.utf8_lower(texts), f"^{_DATE}$")
    parts = dict(zip((field.name for field in found.type), map(as_text, found.flatten()), strict=True))
    parts["fraction"] = pc.utf8_rpad(parts["fraction"], 6, "0")
    hour, minute, second, fraction = (_numbers(parts[name]) for name in ("hour", "minute", "second", "fraction"))
    am, pm = (mask_of(pc.equal(parts["half"], half)) for half in "ap")
    valid = mask_of(found.is_valid()) & (hour < np.where(am | pm, 13, 24)) & (minute < 60) & (second < 60)
    hour = np.where(am | pm, hour % 12 + 12 * pm, hour)
    clock = ((hour * 60 + minute) * 60 + second) * _SECOND + fraction

    values = np.array([_numbers(parts[name]) for name in "abc"])
    words = np.array([mask_of(pc.ascii_is_alpha(parts[name])) for name in "abc"])
    widths = np.array([pc.binary_length(parts[name]).to_numpy() for name in "abc"]) * ~words
    readings = np.full((len(_ORDERS), len(texts)), _INVALID)
    for reading, (y, m, d) in zip(readings, _ORDERS.values(), strict=True):
        year = values[y] + np.where(widths[y] == 2, np.where(values[y] < 69, 2000, 1900), 0)
        month = ((year - 1970) * 12 + values[m] - 1).astype("M8[M]")
        day = month.astype("M8[D]") + (values[d] - 1)
        fits = valid & np.isin(widths[y], (2, 4)) & np.isin(widths[d], (1, 2)) & (widths[m] <= 2) & (year > 0)
        fits &= (values[m] >= 1) & (values[m] <= 12) & (day.astype("M8[M]") == month)
        if y == 0:
            fits &= ~words[m] | (widths[y] == 4)  # 30-Oct-16 is never year first.
        reading[fits] = (day.view(np.int64) * _DAY + clock)[fits]
    # A month's name or a leading full year leaves one reading, and says nothing about the other dates.
    plain = words.any(axis=0) | (widths[0] == 4)
    readings[:, plain] = readings[:, plain].max(axis=0)
    return readings[:1] if plain.all() else readings


def _numbers(texts: pa.Array) -> Longs:
    coded = texts.dictionary_encode()
    numbers = [_MONTH_WORDS.get(text) or int(text or 0) for text in coded.dictionary.to_pylist()]
    return np.array(numbers, np.int64)[coded.indices.to_numpy()]
