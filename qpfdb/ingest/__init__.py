"""Reading data, and adding it to a dataset."""

from typing import TYPE_CHECKING

from qpfdb.core.lazy import lazy_modules

if TYPE_CHECKING:
    from qpfdb.ingest import deleting as deleting
    from qpfdb.ingest import loading as loading
    from qpfdb.ingest import plans as plans
    from qpfdb.ingest import readers as readers
    from qpfdb.ingest import reusing as reusing
    from qpfdb.ingest import spill as spill
else:
    __getattr__ = lazy_modules(__name__)
