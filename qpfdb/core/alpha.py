"""The level of a significance test, as an option."""

from __future__ import annotations

from fractions import Fraction

from qpfdb.core.options import Option
from qpfdb.core.thresholds import Number, parse_share


def parse_alpha(value: Number) -> Fraction:
    alpha = parse_share(value)
    if not 0 < alpha < 1:
        raise ValueError("Give a number above 0 and below 1, such as 0.05.")
    return alpha


ALPHA = Option(
    "alpha",
    "the share of significant rows that may be chance (default: 0.05)",
    parse_alpha,
    metavar="A",
    default=Fraction(1, 20),
)
