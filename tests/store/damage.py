"""Stores as a crash or a failing disk leaves them."""

import io

import duckdb

from qpfdb.store import torn
from qpfdb.store.files import wal_of

from .stores import change, contents

UNCLEAN = "PRAGMA disable_checkpoint_on_shutdown"


def leave_log(store):
    """Commit, and exit without a checkpoint."""
    change(store, f"{UNCLEAN}; UPDATE qpfdb_private.datasets SET name = 'acknowledged'; CREATE TABLE own AS SELECT 1")


def interrupt_checkpoint(store):
    """Leave the log as it is once a checkpoint has begun. Returns the store's bytes from before and after that."""
    leave_log(store)
    old = store.read_bytes()
    with duckdb.connect(store, config={"storage_compatibility_version": "v1.0.0"}) as connection:
        connection.execute("SET debug_checkpoint_abort = 'before_header'")
        try:
            connection.execute("CHECKPOINT")
        except duckdb.FatalException:
            log = wal_of(store).read_bytes()
    change(store, "CHECKPOINT")
    new = store.read_bytes()
    store.write_bytes(old)
    wal_of(store).write_bytes(log)
    return old, new


def tear(store):
    """Leave a metadata block new only in its first page. Returns what the store held."""
    old, new = interrupt_checkpoint(store)
    expected = contents(store)
    blocks = torn.metadata_blocks(io.BytesIO(old))
    place = next(place for place, free in blocks.items() if free and new[place : place + 8] != old[place : place + 8])
    store.write_bytes(old[:place] + new[place : place + 4096] + old[place + 4096 :])
    return expected


def flip(content, place, bit=0):
    return content[:place] + bytes([content[place] ^ 1 << bit]) + content[place + 1 :]
