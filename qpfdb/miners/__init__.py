"""Miners, and what is written once around them. A plugin needs only the names exported here."""

from qpfdb.miners.protocol import Miner, PatternBatch
from qpfdb.miners.source import Source
from qpfdb.model.criteria import ResolvedCriteria
from qpfdb.model.ragged import Ragged

__all__ = ["Miner", "PatternBatch", "Ragged", "ResolvedCriteria", "Source"]
