"""Taking and storing snapshots, the same way for batch runs and streams."""

from typing import TYPE_CHECKING

from qpfdb.core.lazy import lazy_modules

if TYPE_CHECKING:
    from qpfdb.runs import batch as batch
    from qpfdb.runs import definition as definition
    from qpfdb.runs import partitioned as partitioned
    from qpfdb.runs import rules as rules
    from qpfdb.runs import stored as stored
    from qpfdb.runs import upgrading as upgrading
    from qpfdb.runs import windows as windows
else:
    __getattr__ = lazy_modules(__name__)
