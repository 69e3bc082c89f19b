"""Quantities and prices as people write them -> exact integers."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import ROUND_HALF_UP, Context, Decimal
from functools import lru_cache
from itertools import repeat
from math import gcd
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from qpfdb.core.errors import LimitError
from qpfdb.core.ragged import Ints, Longs, Mask
from qpfdb.core.transactions import AMOUNT_SCALE
from qpfdb.ingest.readers.items import encoded
from qpfdb.ingest.readers.notes import BadRow, Doubt, first_true, shown

MAX_AMOUNT = 10**14  # So that it fits a DECIMAL(18, 4).
TOO_LARGE = f"a quantity or a value must be below {MAX_AMOUNT:,}. Correct it, or leave the row out with --filter."
# Numbers are read to this many places, and only a product is rounded to four.
PLACES = 9
ONE = 10**PLACES
MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "\\n", "-"}
_EXACT = Context(prec=200, rounding=ROUND_HALF_UP)
_CURRENCY = re.compile(r"(?i)(us|r|a|c)?[$€£¥₹₩₽₺₪฿]|\b(usd|eur|gbp|chf|jpy|cny|inr|cad|aud|kr|zł)\b\.?")
_SPELLINGS = {
    mark: re.compile(rf"(\d{{1,40}}|[1-9]\d{{0,2}}([{groups}]\d{{2,3}}){{0,9}}[{groups}]\d{{3}}|(?={sign}\d))"
                     rf"({sign}\d{{0,60}})?([eE][+-]?\d\d?)?")
    for mark, sign, groups in (("point", r"\.", ",' \xa0\u202f\u2019"), ("comma", ",", ".' \xa0\u202f\u2019"))
}  # fmt: skip


def _readings(text: str) -> dict[str, int]:
    """The number times ONE, for each decimal mark with which the text is a number."""
    text = _CURRENCY.sub("", text).replace("\u2212", "-").strip()
    # Accounts write a negative number as (5) or 5-.
    negative = re.fullmatch(r"-(.*)|\((.*)\)|(.*)-", text)
    text = (negative[negative.lastindex or 0] if negative else text.removeprefix("+")).strip()
    found = {}
    for mark, spelling in _SPELLINGS.items():
        if parts := spelling.fullmatch(text):
            number = Decimal(re.sub(r"\D", "", parts[1]) + (parts[3] or "").replace(",", ".") + (parts[4] or ""))
            found[mark] = int(_EXACT.to_integral_value(_EXACT.scaleb(number, PLACES))) * (-1 if negative else 1)
    return found


@lru_cache(maxsize=2**16)
def _number(text: str, mark: str | None) -> tuple[int | None, bool, bool]:
    """The number times ONE, whether this is text that is no number, and whether the other mark might be meant."""
    found = _readings(text)
    number = found.get(mark or "point", next(iter(found.values()), None))
    return number, not found and text.strip().lower() not in MISSING, not mark and len(set(found.values())) > 1


def is_amount(text: str) -> bool:
    return not _number(text, None)[1]


def decimal_mark_of(samples: Iterable[Sequence[str]]) -> str | None:
    """The mark, if some numbers allow only that one and none allows only the other."""
    marks = {next(iter(found)) for sample in samples for found in map(_readings, sample) if len(found) == 1}
    return marks.pop() if len(marks) == 1 else None


@dataclass(frozen=True)
class Numbers:
    """A column as its distinct numbers times ONE, with None for an empty cell, and each row's position among them."""

    distinct: Sequence[int | None]
    codes: Ints
    strays: Mask  # For each of `distinct`: whether it is text that is no number.
    texts: list[str]

    @classmethod
    def of(cls, column: pa.Array, mark: str | None, commas_likely: bool) -> Numbers:
        """Without a `mark`, 1,234 is refused, and so is 1.234 where decimal commas are likely."""
        kind = getattr(column.type, "value_type", column.type)
        if pa.types.is_floating(kind) or pa.types.is_decimal(kind):
            mark = "point"
        coded, codes = encoded(column)
        texts = coded.to_pylist()
        distinct, strays, doubtful = zip(*map(_number, texts, repeat(mark)), strict=True)
        for code in np.flatnonzero(doubtful) if any(doubtful) else ():
            if ("," in texts[code] or commas_likely) and (row := first_true(codes == code)) is not None:
                problem = f"{shown(texts[code])} could have decimals or thousands, so it needs a --decimal-mark."
                marks = ("comma", "point") if commas_likely else ("point", "comma")
                raise BadRow(row, Doubt(problem, [{"decimal_mark": at} for at in marks]))
        return cls(distinct, codes, np.array(strays, np.bool_), texts)

    def check(self, heading: str, advice: str) -> None:
        if self.strays.any() and (row := first_true(self.strays[self.codes])) is not None:
            raise BadRow(row, f"{heading} holds {shown(self.texts[self.codes[row]])}, which is not a number. {advice}")

    def count_empty(self) -> int:
        if None not in self.distinct:
            return 0
        return int(np.count_nonzero(np.array([number is None for number in self.distinct])[self.codes]))

    def fractions(self, default: int) -> tuple[list[int], int]:
        """The distinct numbers as numerators over their lowest common denominator."""
        numbers = [default * ONE if number is None else number for number in self.distinct]
        common = gcd(ONE, *numbers)
        return [number // common for number in numbers], ONE // common


def quantities_of(numbers: Numbers) -> Longs:
    """In units of 1 / AMOUNT_SCALE. An empty cell counts 1, and a sale never rounds to nothing."""
    numerators, denominator = numbers.fractions(1)
    distinct = np.array(numerators, object)
    scaled = _scaled(distinct, denominator)
    return _checked(np.where(scaled == 0, np.sign(distinct), scaled), numbers.codes)


def values_of(prices: Numbers, quantities: Numbers | None) -> Longs:
    """Quantity times price, in units of 1 / AMOUNT_SCALE. An empty price counts 0."""
    numerators, denominator = prices.fractions(0)
    if quantities is None:
        return _checked(_scaled(np.array(numerators, object), denominator), prices.codes)
    counts, count_denominator = quantities.fractions(1)
    denominator *= count_denominator
    largest = max(1, *map(abs, numerators)) * max(1, *map(abs, counts))
    kind = np.int64 if largest * AMOUNT_SCALE + denominator < 2**62 else object
    products = np.array(numerators, kind).take(prices.codes) * np.array(counts, kind).take(quantities.codes)
    return _checked(_scaled(products, denominator))


def _scaled(numerators: NDArray[Any], denominator: int) -> NDArray[Any]:
    """Fractions times AMOUNT_SCALE, with halves rounded away from 0."""
    if AMOUNT_SCALE % denominator == 0:
        return numerators * (AMOUNT_SCALE // denominator)
    return np.sign(numerators) * ((abs(numerators) * AMOUNT_SCALE + denominator // 2) // denominator)


def _checked(amounts: NDArray[Any], codes: Ints | None = None) -> Longs:
    too_large = abs(amounts) >= MAX_AMOUNT * AMOUNT_SCALE
    if too_large.any():
        if (row := first_true(too_large if codes is None else too_large[codes])) is not None:
            raise BadRow(row, LimitError(TOO_LARGE))
        amounts = np.where(too_large, 0, amounts)
    amounts = amounts.astype(np.int64, copy=False)
    return amounts if codes is None else amounts.take(codes)
