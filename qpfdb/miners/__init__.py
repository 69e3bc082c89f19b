"""Miners, and what is written once around them. A plugin needs only the names exported here."""

from qpfdb.core.criteria import ResolvedCriteria
from qpfdb.core.ragged import Ragged
from qpfdb.miners.protocol import Miner, PatternBatch
from qpfdb.miners.source import Source

__all__ = ["Miner", "PatternBatch", "Ragged", "ResolvedCriteria", "Source"]
