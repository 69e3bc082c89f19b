"""Files and frames -> transactions."""

from qpfdb.readers.feeding import feed
from qpfdb.readers.files import default_name, fingerprint, is_pipe, paths_of
from qpfdb.readers.reading import Reading, read

__all__ = ["Reading", "default_name", "feed", "fingerprint", "is_pipe", "paths_of", "read"]
