"""Window models, incremental maintenance and resuming a stream run."""

from typing import TYPE_CHECKING

from qpfdb.core.lazy import lazy_modules

if TYPE_CHECKING:
    from qpfdb.streams import revising as revising
else:
    __getattr__ = lazy_modules(__name__)
