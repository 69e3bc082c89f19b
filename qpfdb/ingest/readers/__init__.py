"""Files and frames -> transactions."""

from qpfdb.ingest.readers.feeding import feed
from qpfdb.ingest.readers.files import data_files, default_name, fingerprint, is_pipe, paths_of
from qpfdb.ingest.readers.reading import Reading, read

__all__ = ["Reading", "data_files", "default_name", "feed", "fingerprint", "is_pipe", "paths_of", "read"]
