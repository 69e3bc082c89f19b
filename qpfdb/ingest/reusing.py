"""Finding the dataset that already holds some data, so that mining it again loads nothing."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from qpfdb.core.errors import InputError
from qpfdb.core.records import DatasetRecord
from qpfdb.ingest import loading, readers
from qpfdb.ingest.comparing import holds_exactly
from qpfdb.store import datasets, lookup, sources
from qpfdb.store.session import Session


def dataset_made_from(
    session: Session, data: Any, name: str | None, options: Mapping[str, Any]
) -> DatasetRecord | None:
    """The dataset that is this data and no more, or None if it can be loaded. A name that is taken is refused."""
    wanted = name or loading.default_dataset(session, data, extending=False)
    taken, problem = lookup.find_dataset(session, wanted), "was made from other content or with other input options"
    if not (stored := datasets.all_datasets(session)):
        return None
    if paths := loading.data_paths(data):
        given = dict.fromkeys(readers.fingerprint(path, options) for path in paths)
        for dataset in sorted(stored, key=lambda dataset: dataset.name != wanted):
            known = sources.find(session, dataset.dataset_id)
            held = [source.digest for source in known if source.location and not source.is_spare]
            spare = {source.digest for source in known if source.is_spare}.difference(held)
            digests = [digest for digest in given if digest not in spare]
            if name not in (None, dataset.name) or not digests or held[: len(digests)] != digests:
                continue
            if held == digests and sources.count_from(session, dataset.dataset_id) == dataset.transactions:
                return dataset
            if dataset == taken:
                problem = f"holds more than {'this file' if len(paths) == 1 else 'these files'}"
    elif taken and holds_exactly(session, taken, loading.read_data(data, options).pieces):
        return taken
    if taken:
        raise InputError(
            f"The dataset {taken.name!r} {problem}. Leave out the {'file' if paths else 'query'} to mine it as "
            "stored, choose another --dataset, or use `qpfdb load --replace`."
        )
    return None
