"""What cannot work is refused by name, with nothing stored. The fixtures check that no partition is left."""

import re
from contextlib import contextmanager

import pytest

import qpfdb
from qpfdb.core.progress import listening
from qpfdb.partitions import budget
from qpfdb.partitions.folders import temporary_folder

BASKETS = [[item for item in range(12) if (tid * (item + 7)) % 97 < 30] for tid in range(3000)]


@contextmanager
def files_of_at_most(size):
    resource = pytest.importorskip("resource")
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def test_a_cap_that_is_too_small(cli, tmp_path):
    (tmp_path / "b.dat").write_text("a b\n")
    refusal = cli("mine", "s.duckdb", "b.dat", "--memory", "10MB", status=2).err
    assert "--memory '10MB'" in refusal and not (tmp_path / "s.duckdb").exists()
    cli("mine", "s.duckdb", "b.dat", "--memory", re.search(r"at least (\w+)", refusal)[1])


def test_a_full_disk(repo, squeeze, tmp_path):
    dataset = repo.load(BASKETS)
    squeeze(BASKETS)
    with pytest.raises(qpfdb.InputError, match=f"Cannot write partitions in '{tmp_path}'"), files_of_at_most(2000):
        dataset.mine(min_support=50, partition_folder=tmp_path)
    assert repo.runs() == [] and not list(tmp_path.iterdir())
    assert len(dataset.mine(min_support=50, partition_folder=tmp_path).patterns()) > 12


@pytest.mark.parametrize("folder", ["absent", "b.dat", "nonsense://x"])
def test_a_folder_that_is_none(cli, tmp_path, folder):
    (tmp_path / "b.dat").write_text("a b\n")
    refusal = cli("mine", "s.duckdb", "b.dat", "--partition-folder", folder, status=2).err
    assert f"Cannot write partitions in {folder!r}" in refusal and not (tmp_path / "s.duckdb").exists()


@pytest.mark.parametrize("phase", ["Copying transactions", "Writing partitions", "Mining partitions"])
def test_an_interrupted_run(tmp_path, squeeze, phase):
    def interrupt(text, share):
        if text == phase and share:
            assert list(tmp_path.glob("store/qpfdb-partitions-*/*.parquet"))
            raise KeyboardInterrupt

    (tmp_path / "store").mkdir()
    with qpfdb.connect(tmp_path / "store/s.duckdb") as repo:
        dataset = repo.load(BASKETS)
        squeeze(BASKETS)
        with listening(interrupt), pytest.raises(KeyboardInterrupt):
            dataset.mine(min_support=50, threads=2)
        assert repo.runs() == [] and not list(tmp_path.glob("store/qpfdb-partitions-*"))


def test_the_next_run_deletes_what_a_killed_one_left(tmp_path):
    (left := tmp_path / "qpfdb-partitions-0").mkdir()
    (left / "in-use").touch()
    with temporary_folder(str(tmp_path)) as live, temporary_folder(str(tmp_path)):
        assert not left.exists() and live.is_in_use


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"miner": "qpf-growth"}, "only the default miner works in partitions"),
        ({"measure": "typical_gap"}, "A measure needs all .* occurrences"),
    ],
)
def test_a_step_that_cannot_be_divided_names_a_cap_that_works(repo, monkeypatch, options, cause):
    # As if each transaction were 10,000.
    monkeypatch.setattr(budget, "_TRANSACTION_BYTES", 400_000)
    dataset = repo.load(BASKETS)
    with pytest.raises(qpfdb.InputError, match=cause) as refusal:
        dataset.mine(min_support=900, memory="500MB", **options)
    assert repo.runs() == []
    enough = re.search(r"--memory (\S+) or more", refusal.value.message)[1]
    assert len(dataset.mine(min_support=900, memory=enough, **options).patterns()) > 3


def test_too_many_itemsets_to_count_on_disk(repo, monkeypatch):
    monkeypatch.setattr(budget, "_TRANSACTION_BYTES", 400_000)
    monkeypatch.setattr("qpfdb.partitions.head._CANDIDATE_BYTES", 10**8)
    dataset = repo.load(BASKETS)
    with pytest.raises(qpfdb.InputError, match="too many itemsets to count on disk") as refusal:
        dataset.mine(min_support=200, memory="500MB")
    enough = re.search(r"--memory (\S+) or more", refusal.value.message)[1]
    assert len(dataset.mine(min_support=200, memory=enough).patterns()) > 12
