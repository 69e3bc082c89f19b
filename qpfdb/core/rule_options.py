"""Which association rules are wanted."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

from qpfdb.core.alpha import ALPHA
from qpfdb.core.errors import InputError
from qpfdb.core.limits import DEFAULT_MAX_PATTERNS
from qpfdb.core.options import declared_options, option, written_options
from qpfdb.core.thresholds import parse_count, parse_number, parse_share


@dataclass(frozen=True)
class RuleOptions:
    """The options of `rules`, parsed. `written` holds them as they were given."""

    min_confidence: Fraction = option("from 0 to 1, such as 0.6 or 60%", parse_share, metavar="C")
    min_lift: Fraction = option("such as 1.5", parse_number, metavar="L", default=Fraction(0))
    max_rhs: int = option("the most items in a consequent (default: 1)", parse_count, metavar="N", default=1)
    rhs: tuple[str, ...] = option(
        "only consequents made of these items; can be repeated", tuple, metavar="ITEM", repeated=True, default=()
    )
    non_redundant: bool = option("no rule that one with fewer items on the left matches in confidence")
    significant: bool = option("only rules that chance does not explain")
    alpha: Fraction = option(ALPHA.help, ALPHA.parse, metavar=ALPHA.metavar, default=ALPHA.default)
    max_rules: int = option(
        "refuse more rules than this (default: 50 million)", parse_count, metavar="N", default=DEFAULT_MAX_PATTERNS
    )
    written: Mapping[str, Any] = field(default_factory=dict, compare=False)

    @classmethod
    def parse(cls, given: Mapping[str, Any]) -> RuleOptions:
        """From keywords, or from their stored form."""
        written = written_options(given, RULE_OPTIONS)
        if "min_confidence" not in written:
            raise InputError("Finding rules needs --min-confidence, such as 0.5.")
        if "alpha" in written and "significant" not in written:
            raise InputError("--alpha is the level of --significant. Add that, or leave it out.")
        return cls(**{each.name: each.parsed(written.get(each.name)) for each in RULE_OPTIONS}, written=written)


RULE_OPTIONS = declared_options(RuleOptions)
