"""After Ctrl-C, the status and the message say whether the change was stored."""

import signal

import pytest
from sqlalchemy import Connection

import qpfdb
from qpfdb.cli.terminal import Terminal
from qpfdb.store import copies, schema

from .old_formats import make_old
from .stores import baskets, contents, query

REPLACE = ["--run", "batch", "--replace", "--min-support", 1]
THRESHOLD = "SELECT min_support FROM runs WHERE run = 'batch'"


@pytest.fixture
def interrupt(monkeypatch):
    """Press Ctrl-C whenever a function is entered."""

    def before(owner, name, when=lambda *_: True):
        function = getattr(owner, name)

        def interrupted(*arguments):
            if when(*arguments):
                signal.raise_signal(signal.SIGINT)
            return function(*arguments)

        monkeypatch.setattr(owner, name, interrupted)

    return before


def once():
    turns = iter([True])
    return lambda *_: next(turns, False)


def test_before_the_commit_nothing_is_stored(cli, store, interrupt):
    before = contents(store)
    interrupt(Terminal, "progress", lambda _, text, share: text == "Committing")
    assert "Nothing was stored" in cli("mine", store, *REPLACE, status=1).err
    assert contents(store) == before


def test_during_the_commit_the_command_finishes(cli, store, interrupt):
    committing = []
    interrupt(Terminal, "progress", lambda _, text, share: text == "Committing" and committing.append(True))
    interrupt(Connection, "commit", lambda _: committing and committing.pop())
    done = cli("mine", store, *REPLACE)
    assert "came after the change was stored" in done.err and "batch" in done.out
    assert query(store, THRESHOLD) == [("1",)]


def test_a_second_one_stops_the_output_and_says_so(cli, store, interrupt):
    interrupt(Terminal, "result")
    assert "already stored" in cli("mine", store, *REPLACE, status=1).err
    assert query(store, THRESHOLD) == [("1",)]


def test_a_query_is_no_change(cli, store, interrupt):
    interrupt(Terminal, "result")
    assert "Nothing was stored" in cli("sql", store, "--write", "select 1", status=1).err


def test_publishing_finishes_once_the_copy_is_being_renamed(cli, store, interrupt):
    interrupt(copies, "put_in_place")
    assert "Published" in cli("publish", store, "copy.duckdb").out


def test_an_upgrade_finishes_once_it_is_committed(cli, tmp_path, interrupt):
    make_old(store := tmp_path / "old.duckdb", schema.revisions()[0])
    interrupt(Connection, "commit", once())
    assert "Upgraded" in cli("upgrade", store).out


def test_a_stream_goes_on_after_one_during_its_commit(repo, interrupt):
    options = {"window": "sliding", "window_size": 8, "pane_size": 2, "min_support": 2}
    live, data = repo.stream("live", dataset="shop", **options), baskets(30)
    live.push(data[:10])
    with pytest.raises(KeyboardInterrupt):
        interrupt(Connection, "commit", once())
        live.push(data[10:20])
    live.push(data[len(repo.dataset()) :])
    rows = "select snapshot, pattern, support from patterns order by all"
    with qpfdb.connect() as calm:
        calm.stream("live", dataset="shop", **options).push(data)
        assert list(repo.sql(rows)) == list(calm.sql(rows))
