"""Thresholds as users write them, and their exact values."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass, field
from decimal import Decimal
from fractions import Fraction

from qpfdb.core.errors import InputError

Number = int | float | str | Decimal | Fraction

_DECIMAL = re.compile(r"(\d{1,40}\.?\d{0,40}|\.\d{1,40})([eE][-+]?\d{1,2})?|\d{1,40}/[1-9]\d{0,40}", re.ASCII)
_WHOLE = re.compile(r"\d{1,18}", re.ASCII)
# No pattern has more periods than this, so finer ratios decide nothing.
_MAX_PERIODS = 2**31 - 1


def number_text(value: object) -> str:
    """A threshold as text. The float 5/6 is a little above five sixths, which is what was meant."""
    text = str(value).strip()
    if isinstance(value, float) and len(text) > 15 and 0 < value < 1000:
        simple = Fraction(value).limit_denominator(10**7)
        return str(simple) if float(simple) == value else text
    return text


def exact_share(text: str) -> Fraction | None:
    """The exact value of `0.07` or `7%`; None if the text is neither."""
    digits = text.removesuffix("%").strip()
    if not _DECIMAL.fullmatch(digits):
        return None
    return Fraction(digits) / (100 if text.endswith("%") else 1)


def is_whole(text: str) -> bool:
    return _WHOLE.fullmatch(text) is not None


def whole_number(value: object, option: str) -> int:
    text = str(value).strip()
    if not is_whole(text) or int(text) < 1:
        raise InputError(f"{option} must be a whole number from 1, not {text!r}.")
    return int(text)


@dataclass(frozen=True)
class MinSupport:
    """A count, or a share of the window's transactions."""

    text: str = field(compare=False)
    value: Fraction
    is_share: bool

    @classmethod
    def parse(cls, value: Number) -> MinSupport:
        text = str(value).strip()
        amount, is_share = exact_share(text), not is_whole(text)
        if not amount or (is_share and amount > 1):
            raise InputError(
                f"--min-support {text!r} is not possible. Give a count from 1 (50), "
                "or a share above 0 and up to 1 (0.01 or 1%)."
            )
        return cls(text, amount, is_share)

    def count(self, transactions: int) -> int:
        """The least support that qualifies; 1 in an empty window."""
        if not transactions:
            return 1
        return math.ceil(self.value * transactions) if self.is_share else int(self.value)


def parse_share(value: Number, option: str) -> Fraction:
    share = exact_share(number_text(value))
    if share is None or share > 1:
        raise InputError(f"{option} {str(value)!r} is not possible. Give a number from 0 to 1 (0.8 or 80%).")
    return share


def small_ratio(ratio: Fraction) -> Fraction:
    """The least fraction with 31-bit terms that is at least `ratio`: it accepts just the same patterns."""
    near = ratio.limit_denominator(_MAX_PERIODS)
    if near >= ratio:
        return near
    # The next fraction in the Farey sequence.
    top, bottom = near.as_integer_ratio()
    denominator = -pow(top, -1, bottom) % bottom
    denominator += (_MAX_PERIODS - denominator) // bottom * bottom
    return Fraction((top * denominator + 1) // bottom, denominator)
