"""Coverage: how much of the time a pattern is current."""

from __future__ import annotations

import math
from dataclasses import replace
from fractions import Fraction
from typing import Any

from qpfdb.core.columns import Column
from qpfdb.core.criteria import ResolvedCriteria
from qpfdb.core.options import Option
from qpfdb.core.ratios import Ratios
from qpfdb.core.thresholds import parse_share
from qpfdb.measures.occurrences import Occurrences
from qpfdb.measures.protocol import Measure, Values


class Coverage(Measure):
    """How much of the window a pattern keeps occurring through.

    The periodic ratio counts gaps whatever their length, so a short season can score high on it. Coverage weighs
    them. The searches count uncovered ticks along with the periods, and prune by them.
    """

    columns = (Column("coverage", float, "the share of ticks with an occurrence within the period up to them"),)
    options = (
        Option(
            "min_coverage", "the least share of the time through which it keeps occurring", parse_share, metavar="C"
        ),
        Option("max_coverage", "the most, to find what occurs only at times", parse_share, metavar="C"),
    )
    needs = ("period",)
    depends_on_items = reads_positions = False
    always = True

    min_coverage: Fraction | None

    def compute(self, found: Occurrences) -> Values:
        return {"coverage": Ratios(found.span - found.patterns["uncovered_ticks"], found.span)}

    def defaults(self) -> dict[str, Any]:
        return {"min_ratio": 0} if self.has_threshold else {}

    def tighten(self, criteria: ResolvedCriteria, span: int) -> ResolvedCriteria:
        if self.min_coverage is None:
            return criteria
        return replace(criteria, max_uncovered=span - math.ceil(self.min_coverage * span))
