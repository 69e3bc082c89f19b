"""Stores as a crash or a failing disk leaves them."""

import io

import duckdb

from qpfdb.store import torn
from qpfdb.store.files import wal_of

from .stores import change, contents

UNCLEAN = "PRAGMA disable_checkpoint_on_shutdown"


def leave_log(store):
    """Commit, and exit without a checkpoint."""
    rename = "UPDATE qpfdb_private.datasets SET name = 'acknowledged'"
    change(store, f"{UNCLEAN}; {rename}; CREATE OR REPLACE TABLE own AS SELECT 1")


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
    # Depending on the file's layout, a checkpoint may write only fresh blocks. A later one then rewrites some.
    for _ in range(5):
        old, new = interrupt_checkpoint(store)
        for place, free in torn.metadata_blocks(io.BytesIO(old)).items():
            if free and new[place : place + 8] != old[place : place + 8]:
                expected = contents(store)
                store.write_bytes(old[:place] + new[place : place + 4096] + old[place + 4096 :])
                return expected
        change(store, "CHECKPOINT")
    raise AssertionError("No checkpoint rewrote a metadata block.")


def flip(content, place, bit=0):
    return content[:place] + bytes([content[place] ^ 1 << bit]) + content[place + 1 :]
