import pytest


@pytest.fixture(params=["eclat", "qpf-growth"])
def miner(request):
    return request.param


@pytest.fixture
def threaded(monkeypatch):
    """Use the thread pool however small the input."""
    monkeypatch.setattr("qpfdb.counting.workers.SMALL_WORK", 0)
