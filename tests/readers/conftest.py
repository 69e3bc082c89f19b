import re

import pytest

from qpfdb.core.errors import InputError
from qpfdb.ingest.readers import read


def _rows(*parts):
    rows = []
    for part in parts:
        names = part.names.to_pylist()
        for at, basket in enumerate(part.baskets):
            row = [[names[code] for code in basket]]
            if part.times is not None:
                time = part.times[at]
                row.insert(0, int(time) if part.time_kind == "integer" else str(time.astype("M8[us]").item()))
            if part.labels is not None:
                row.insert(0, part.labels[at].as_py())
            rows.append(tuple(row) if len(row) > 1 else row[0])
    return rows


@pytest.fixture
def rows():
    """Transactions as plain values: the items, after the label and the time if there are any."""
    return _rows


@pytest.fixture
def refused():
    """Expects an InputError whose message, as the command line spells it, matches."""

    def refused(pattern):
        return pytest.raises(InputError, check=lambda error: bool(re.search(pattern, error.message, re.S)))

    return refused


@pytest.fixture
def save(tmp_path):
    def save(content, name="data.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def load(save):
    """The rows of an object, or of a file with this content."""

    def load(data, name="data.csv", **options):
        return _rows(read(save(data, name) if isinstance(data, str | bytes) else data, options).transactions)

    return load
