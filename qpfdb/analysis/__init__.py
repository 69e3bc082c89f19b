"""Questions about stored runs: explanations, changes, rules, advice and reports."""

from typing import TYPE_CHECKING

from qpfdb.core.lazy import lazy_modules

if TYPE_CHECKING:
    from qpfdb.analysis import advice as advice
    from qpfdb.analysis import changes as changes
    from qpfdb.analysis import checks as checks
    from qpfdb.analysis import explain as explain
    from qpfdb.analysis import recommend as recommend
    from qpfdb.analysis import report as report
    from qpfdb.analysis import rules as rules
else:
    __getattr__ = lazy_modules(__name__)
