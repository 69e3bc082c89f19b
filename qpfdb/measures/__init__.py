"""Measures, one to a file, and what is written once around them. A plugin needs only the names exported here."""

from qpfdb.core.columns import MISSING, Column
from qpfdb.core.options import Option
from qpfdb.core.ragged import Ragged
from qpfdb.core.ratios import Ratios
from qpfdb.core.thresholds import parse_count, parse_number, parse_share, parse_whole
from qpfdb.measures.occurrences import Occurrences
from qpfdb.measures.protocol import Measure, Weights

__all__ = [
    "MISSING",
    "Column",
    "Measure",
    "Occurrences",
    "Option",
    "Ragged",
    "Ratios",
    "Weights",
    "parse_count",
    "parse_number",
    "parse_share",
    "parse_whole",
]
