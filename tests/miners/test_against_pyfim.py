import pytest

import qpfdb


@pytest.mark.parametrize("reduction", ["closed", "maximal"])
@pytest.mark.parametrize(("name", "support"), [("mushroom", 1200), ("chess", 2400), ("bms1", 90)])
def test_reductions_agree_on_real_files(shared, miner, name, support, reduction):
    fim = pytest.importorskip("fim", reason="pyfim is not installed")
    path = shared / "data" / f"{name}.dat"
    baskets = [line.split() for line in path.read_text().splitlines() if line.strip()]
    expected = {frozenset(items): n for items, n in fim.eclat(baskets, target=reduction[0], supp=-support)}
    table = qpfdb.mine(path, miner=miner, min_support=support, **{reduction: True}).to_pydict()
    found = dict(zip(map(frozenset, table["items"]), table["support"], strict=True))
    assert len(found) == len(table["items"]) > 100
    # pyfim leaves out the itemset that is in every transaction.
    assert {items: n for items, n in found.items() if n < len(baskets)} == expected
