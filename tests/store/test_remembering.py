"""What a connection remembers of the small tables never outlasts a change."""

import pytest

import qpfdb

from .stores import change

SLIDING = {"window": "sliding", "window_size": 2, "pane_size": 1, "min_support": 1}


def names(repository):
    return [dataset.name for dataset in repository.datasets()]


def test_a_users_sql_and_another_connection_are_noticed(store):
    with qpfdb.connect(store) as repository:
        assert names(repository) == ["shop"]
        repository.sql("UPDATE qpfdb_private.datasets SET name = 'mine'")
        assert names(repository) == ["mine"]
        repository.release()
        change(store, "UPDATE qpfdb_private.datasets SET name = 'theirs'")
        assert names(repository) == ["theirs"]


def test_what_is_rolled_back_is_forgotten(repo):
    live = repo.load([["a"], ["b"]], "shop").stream(run="r", **SLIDING)
    with pytest.raises(ZeroDivisionError), repo.atomic():
        live.push([["c"]])
        assert live.stored == 3
        raise ZeroDivisionError
    assert (live.stored, live.snapshot().snapshot) == (2, 1)
    live.push([["d"]])
    assert sorted(row["pattern"] for row in live.patterns()) == ["b", "d"]


def test_streams_that_take_turns_share_their_terms(repo):
    one, two = (repo.load([["a"], ["b"]], name).stream(run=name, **SLIDING) for name in ("one", "two"))
    for item in "cde":
        one.push([[item]])
        two.push([[item.upper()]])
        repo.dataset("one").mine(min_support=1)
    assert [sorted(row["pattern"] for row in live.patterns()) for live in (one, two)] == [["d", "e"], ["D", "E"]]
    assert repo.check() == []
