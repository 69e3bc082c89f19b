"""Neither a plugin nor a damaged cache is taken at its word."""

import pytest

import qpfdb
from qpfdb.kernels import compiler
from qpfdb.miners.eclat import Eclat
from qpfdb.miners.qpf_growth import QpfGrowth

BASKETS = [["a", "b"], ["a", "b"], ["a"], ["b", "c"]]


def inflated(batches):
    for batch in batches:
        batch.rows.support[:] = 999
        yield batch


class YieldsFamilies:
    def mine(self, source, criteria):
        return inflated(Eclat().families(source, criteria))


def inflating(base):
    class Inflating(base):
        def families(self, source, criteria):
            return inflated(super().families(source, criteria))

    return Inflating


@pytest.mark.parametrize(
    ("plugin", "message"),
    [(YieldsFamilies, "not a PatternBatch"), (inflating(Eclat), "support 999"), (inflating(QpfGrowth), "support 999")],
)
def test_a_wrong_support_is_never_stored(repo, plugin, message):
    dataset = repo.load(BASKETS)
    with pytest.raises(qpfdb.MinerError, match=message):
        dataset.mine(miner=plugin, min_support=1)
    with pytest.raises(qpfdb.MinerError, match=message):
        live = dataset.stream(run="live", window="sliding", window_size=4, pane_size=2, miner=plugin, min_support=1)
        live.push(BASKETS)
    assert len(repo.sql("from patterns")) == 0


@pytest.mark.parametrize("base", [Eclat, QpfGrowth])
def test_an_honest_subclass_gives_the_built_in_result(repo, stored, base):
    dataset = repo.load(BASKETS)
    for name, miner in (("base", base), ("subclass", type("Honest", (base,), {}))):
        dataset.mine(miner=miner, min_support=1, max_period=2, min_ratio=0.5, run=name)
    assert stored(repo, "subclass") == stored(repo, "base") != {}


def doubled(number: "int") -> "int":
    return 2 * number


@pytest.mark.parametrize("files", ["*.nbi", "*.nbc"], ids=["index", "data"])
@pytest.mark.parametrize("share_left", [0, 0.5])
def test_a_damaged_cache_is_rebuilt(tmp_path, monkeypatch, files, share_left):
    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path))
    compiler.compile_kernel(doubled, ())
    [file] = tmp_path.rglob(files)
    file.write_bytes(file.read_bytes()[: int(share_left * file.stat().st_size)])
    rebuilt, loaded = compiler.compile_kernel(doubled, ()), compiler.compile_kernel(doubled, ())
    assert rebuilt(21) == loaded(21) == 42
    assert not rebuilt.stats.cache_hits and loaded.stats.cache_hits
