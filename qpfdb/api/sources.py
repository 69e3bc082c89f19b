"""Making a query's result ready to load."""

from __future__ import annotations

from typing import Any

from qpfdb.api.results import Result
from qpfdb.store import queries
from qpfdb.store.session import Session


def fetched(session: Session, data: Any) -> Any:
    """The rows of a query, with zoned times in UTC. Other data stays as it is."""
    if not isinstance(data, Result):
        return data
    with queries.in_utc(session):
        return data.to_arrow()
