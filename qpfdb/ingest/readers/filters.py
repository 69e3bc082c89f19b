"""--filter: the rows of a table for which a SQL expression is true."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from itertools import combinations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from qpfdb.core.errors import InputError
from qpfdb.core.ragged import Mask
from qpfdb.ingest.readers.amounts import MISSING, ONE, PLACES, Numbers, decimal_mark_of, is_amount
from qpfdb.ingest.readers.headings import sql_names
from qpfdb.ingest.readers.items import as_text, coded_text
from qpfdb.ingest.readers.notes import BadRow, shown
from qpfdb.ingest.readers.options import Options
from qpfdb.ingest.readers.samples import Sample, mostly
from qpfdb.ingest.readers.times import Clock, looks_like_date

_FLAG = "--filter"
_TEXT_TYPES = (pa.string(), pa.large_string())


@dataclass(frozen=True)
class RowFilter:
    """A column of text whose first rows are numbers or dates is given that type, if the expression can take it.

    So `price > 0` compares numbers, while `code LIKE '5%'` and `code = 'A1'` compare text.
    """

    expression: str
    names: list[str]
    columns: tuple[int, ...]
    decimal_marks: Mapping[int, str | None]  # For the columns of numbers.
    clocks: Mapping[int, Clock]  # For the columns of dates.
    text: tuple[int, ...] = ()

    @classmethod
    def of(cls, headings: Sequence[str], samples: Sequence[Sample], options: Options) -> RowFilter | None:
        if not options.filter:
            return None
        from qpfdb.store.expressions import columns_used  # Mining without a store needs no DuckDB otherwise.

        names = sql_names(headings)
        columns = tuple(map(names.index, columns_used(options.filter, names, _FLAG)))
        cells = {at: samples[at] or () for at in columns}
        numbers = [at for at in columns if mostly(cells[at], is_amount) or not any(cells[at])]
        codes = [at for at in numbers if any(re.match(r"0\d", cell) for cell in cells[at])]
        marks = {at: options.decimal_mark or decimal_mark_of([cells[at]]) for at in numbers if at not in codes}
        dates = [at for at in columns if mostly(cells[at], looks_like_date)]
        return cls(options.filter, names, columns, marks, {at: Clock(options.date_format) for at in dates})

    def with_text(self, columns: tuple[int, ...]) -> RowFilter:
        """The same filter, with these columns always as text."""
        return replace(self, text=columns)

    def kept(self, columns: Mapping[int, pa.Array], size: int, commas_likely: bool) -> Mask:
        plain, typed, strays = {}, {}, {}
        for at in self.columns:
            column = columns[at]
            if pa.types.is_dictionary(column.type):
                column = column.dictionary_decode()
            if column.type not in _TEXT_TYPES and (at not in self.text or pa.types.is_nested(column.type)):
                plain[at] = pc.local_timestamp(column) if getattr(column.type, "tz", None) else column
                continue
            coded = coded_text(column)
            plain[at] = coded.dictionary_decode()
            if at in self.decimal_marks and at not in self.text:
                typed[at], strays[at] = _as_numbers(Numbers.of(coded, self.decimal_marks[at], commas_likely))
            elif at in self.clocks and at not in self.text:
                typed[at], strays[at] = _as_times(coded, self.clocks[at], self.names[at])
        keep = self._evaluated(plain, typed, size)
        # A cell that is unlike the rest of its column is compared as the text that it is.
        kinds = sum((stray.astype(np.int64) << bit for bit, stray in enumerate(strays.values())), np.zeros(size, int))
        for kind in np.unique(kinds[kinds > 0]):
            rows = np.flatnonzero(kinds == kind)
            first = int(rows[0])
            fitting = {at: column.take(rows) for at, column in typed.items() if not strays[at][first]}
            try:
                keep[rows] = self._evaluated(
                    {at: column.take(rows) for at, column in plain.items()}, fitting, len(rows)
                )
            except InputError:
                at = next(at for at in typed if at not in fitting)
                raise BadRow(
                    first,
                    f"{shown(self.names[at])} holds {shown(as_text(plain[at])[first].as_py())}, which {_FLAG} can't "
                    "compare as a number or a date. Correct it, or use try_cast in the expression.",
                ) from None
        return keep

    def _evaluated(self, plain: dict[int, pa.Array], typed: dict[int, pa.Array], size: int) -> Mask:
        """With as many of the typed columns as the expression can take."""
        from qpfdb.store.expressions import evaluate_condition

        errors = []
        for count in range(len(typed), -1, -1):
            for chosen in combinations(typed, count):
                rows = {self.names[at]: typed[at] if at in chosen else column for at, column in plain.items()}
                try:
                    return evaluate_condition(
                        self.expression, pa.table(rows or {"": pa.nulls(size)}), _FLAG, self.names
                    )
                except InputError as error:
                    errors.append(error)
        raise errors[0]


def _as_numbers(numbers: Numbers) -> tuple[pa.Array, Mask]:
    """The numbers, and where a cell is none or is too long for one."""
    too_long = np.array([abs(number or 0) >= 2**63 * ONE for number in numbers.distinct], np.bool_)
    distinct = [None if long else number for number, long in zip(numbers.distinct, too_long, strict=True)]
    if all(number is None or number % ONE == 0 for number in distinct):
        values = pa.array([number and number // ONE for number in distinct], pa.int64())
    else:
        decimals = [None if number is None else Decimal(number).scaleb(-PLACES) for number in distinct]
        values = pa.array(decimals, pa.decimal128(38, PLACES))
    return values.take(numbers.codes), (numbers.strays | too_long)[numbers.codes]


def _as_times(coded: pa.DictionaryArray, clock: Clock, heading: str) -> tuple[pa.Array, Mask]:
    """The wall-clock times, and where a cell is no date."""
    texts = coded.dictionary.to_pylist()
    codes = coded.indices.fill_null(len(texts)).to_numpy()
    is_date = np.array([*map(looks_like_date, texts), False])
    times = np.zeros(len(is_date), np.int64)
    if is_date.any():
        try:
            times[is_date] = clock.resolved(clock.read([coded.dictionary.filter(is_date[:-1])], heading)).wall_clock
        except BadRow as bad:
            bad.row = int(np.argmax(codes == np.flatnonzero(is_date)[bad.row]))
            raise
    missing = np.array([*(text.lower() in MISSING for text in texts), True])
    return pa.array(times, pa.timestamp("us"), mask=~is_date).take(codes), ~(is_date | missing)[codes]
