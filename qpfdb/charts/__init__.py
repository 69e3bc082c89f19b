"""Charts and the report page. The only place that imports plotly."""

from typing import TYPE_CHECKING

from qpfdb.core.lazy import lazy_modules

if TYPE_CHECKING:
    from qpfdb.charts import notebook as notebook
else:
    __getattr__ = lazy_modules(__name__)
