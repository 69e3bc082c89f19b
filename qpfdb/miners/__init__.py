"""Miners, and what is written once around them. A plugin needs only the names exported here."""

from qpfdb.core.criteria import ResolvedCriteria
from qpfdb.core.options import Option
from qpfdb.core.ragged import Ragged
from qpfdb.counting.source import Source
from qpfdb.miners.protocol import Miner, PatternBatch

__all__ = ["Miner", "Option", "PatternBatch", "Ragged", "ResolvedCriteria", "Source"]
