"""Mining a window that does not fit in memory, or on a cluster. docs/cluster.md describes the method."""

from typing import TYPE_CHECKING

from qpfdb.core.lazy import lazy_modules

if TYPE_CHECKING:
    from qpfdb.partitions import cluster as cluster
    from qpfdb.partitions import folders as folders
    from qpfdb.partitions import workspace as workspace
else:
    __getattr__ = lazy_modules(__name__)
