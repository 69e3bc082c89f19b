"""Thresholds as users write them, and their exact values."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass, field
from decimal import Decimal
from fractions import Fraction

from qpfdb.core.options import number_text, parsed_value

Number = int | float | str | Decimal | Fraction

_DECIMAL = re.compile(r"(\d{1,40}\.?\d{0,40}|\.\d{1,40})([eE][-+]?\d{1,2})?|\d{1,40}/[1-9]\d{0,40}", re.ASCII)
_WHOLE = re.compile(r"\d{1,18}", re.ASCII)
# No pattern has more periods than this, so a more precise ratio would not change any result.
_MAX_PERIODS = 2**31 - 1


def exact_share(text: str) -> Fraction | None:
    """The exact value of `0.07` or `7%`; None if the text is neither."""
    digits = text.removesuffix("%").strip()
    if not _DECIMAL.fullmatch(digits):
        return None
    return Fraction(digits) / (100 if text.endswith("%") else 1)


def is_whole(text: str) -> bool:
    return _WHOLE.fullmatch(text) is not None


def parse_count(value: object) -> int:
    """A whole number from 1."""
    text = str(value).strip()
    if not is_whole(text) or int(text) < 1:
        raise ValueError("Give a whole number from 1.")
    return int(text)


def parse_whole(value: object) -> int:
    """A whole number from 0."""
    if not is_whole(text := str(value).strip()):
        raise ValueError("Give a whole number from 0.")
    return int(text)


def whole_number(value: object, flag: str) -> int:
    """The value of a plain argument that must be a whole number from 1."""
    return parsed_value(flag, parse_count, value)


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
            raise ValueError("Give a count from 1 (50), or a share above 0 and up to 1 (0.01 or 1%).")
        return cls(text, amount, is_share)

    def count(self, transactions: int) -> int:
        """The least support that qualifies; 1 in an empty window."""
        if not transactions:
            return 1
        return math.ceil(self.value * transactions) if self.is_share else int(self.value)


def parse_number(value: Number) -> Fraction:
    """The exact value of a number from 0, such as 1.5 or 3/2."""
    number = exact_share(number_text(value))
    if number is None:
        raise ValueError("Give a number from 0, such as 1.5.")
    return number


def parse_share(value: Number) -> Fraction:
    """The exact value of a number from 0 to 1, such as 0.8, 4/5 or 80%."""
    share = exact_share(number_text(value))
    if share is None or share > 1:
        raise ValueError("Give a number from 0 to 1 (0.8 or 80%).")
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
