import pytest


@pytest.fixture(params=["eclat", "bounded", "qpf-growth"])
def miner(request, monkeypatch):
    """Each miner's name. The default one comes twice, the second time always with the bounded search."""
    if request.param != "bounded":
        return request.param
    monkeypatch.setattr("qpfdb.miners.pruning._PATTERN_WORK", 10**9)
    return "eclat"
