"""Files and frames -> transactions."""

from qpfdb.ingest.readers.feeding import feed
from qpfdb.ingest.readers.files import (
    Fingerprint,
    data_files,
    default_name,
    file_name,
    fingerprint,
    is_pipe,
    options_hash,
    paths_of,
)
from qpfdb.ingest.readers.frames import KeptRows
from qpfdb.ingest.readers.notes import Notes
from qpfdb.ingest.readers.reading import NoTransactionsError, Reading, read
from qpfdb.ingest.readers.refusals import UnclearInputError
from qpfdb.ingest.readers.shared_keys import Parts

__all__ = [
    "Fingerprint",
    "KeptRows",
    "NoTransactionsError",
    "Notes",
    "Parts",
    "Reading",
    "UnclearInputError",
    "data_files",
    "default_name",
    "feed",
    "file_name",
    "fingerprint",
    "is_pipe",
    "options_hash",
    "paths_of",
    "read",
]
