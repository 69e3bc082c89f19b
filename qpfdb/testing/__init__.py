"""For testing qpfdb and its plugins: a naive oracle, seeded cases and the conformance suites."""

from qpfdb.testing import oracle
from qpfdb.testing.cases import Case, long_case, random_case
from qpfdb.testing.conformance import check_case, check_miner
from qpfdb.testing.measures import check_measure

__all__ = ["Case", "check_case", "check_measure", "check_miner", "long_case", "oracle", "random_case"]
