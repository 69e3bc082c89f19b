"""The time up to which a dataset is complete, which closes windows before the next transaction comes."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

import numpy as np

from qpfdb.core.display import counted
from qpfdb.core.errors import InputError
from qpfdb.core.progress import note
from qpfdb.core.records import DatasetRecord
from qpfdb.core.ticks import DAY, as_datetime
from qpfdb.core.windows import Bound, parse_bound
from qpfdb.ingest import editing
from qpfdb.ingest.plans import Consent
from qpfdb.store import datasets
from qpfdb.store.session import Session
from qpfdb.streams import revising


def through_time(through: Bound) -> int:
    with suppress(InputError):
        is_time, time = parse_bound(through, "--through", "timestamp")
        if is_time:
            return time
    raise InputError(
        f"--through {str(through)!r} is not possible. Give a date (2026-01-31) or a time (2026-01-31T22:00)."
    )


def mark_complete(
    session: Session, dataset: DatasetRecord, through: Bound, consent: Consent, reopen: bool = False
) -> None:
    time = through_time(through)
    if dataset.transactions and dataset.time_kind != "timestamp":
        raise InputError(f"--through needs dates, and the dataset {dataset.name!r} has none. Leave it out.")
    if dataset.complete_through is None or time > dataset.complete_through:
        if dataset.last_moment is not None and time > dataset.last_moment:
            editing.check_leaps(session, dataset, lambda: [np.array([time])], consent.accept_leap)
        datasets.save(session, dataset, replace(dataset, complete_through=time))
    elif time < dataset.complete_through and reopen:
        for name, lost in revising.reopen(session, dataset, time).items():
            note(f"Took back {counted(lost, 'snapshot')} of the run {name!r}.")
    elif dataset.complete_through // DAY > max(time, dataset.last_moment or time) // DAY:
        day = as_datetime(dataset.complete_through).date()
        note(
            f"An earlier --through has closed the windows up to {day}, after the last transaction. "
            "If that was a mistake, add --reopen."
        )
