"""Finding datasets, runs and snapshots by the names and defaults that users give."""

from __future__ import annotations

from collections.abc import Sequence

from qpfdb.core.errors import InputError
from qpfdb.core.records import DatasetRecord, RunRecord, Snapshot
from qpfdb.core.thresholds import whole_number
from qpfdb.core.transactions import clean_item
from qpfdb.store import datasets, runs
from qpfdb.store.session import Session

_LISTED = 10


def checked_name(name: object, kind: str) -> str:
    if not isinstance(name, str) or not name.strip() or not name.isprintable():
        raise InputError(f"{name!r} cannot name a {kind}. Give some printable text.")
    return name


def _choices(names: Sequence[str]) -> str:
    more = f" and {len(names) - _LISTED:,} more" if len(names) > _LISTED else ""
    return ", ".join(map(repr, names[-_LISTED:])) + more


def find_dataset(session: Session, name: str) -> DatasetRecord | None:
    return next((dataset for dataset in datasets.all_datasets(session) if dataset.name == name), None)


def dataset_named(session: Session, name: str | None) -> DatasetRecord:
    """The dataset with this name or, without a name, the store's only one."""
    stored = datasets.all_datasets(session)
    found = [dataset for dataset in stored if name in (None, dataset.name)]
    if len(found) == 1:
        return found[0]
    if not stored:
        raise InputError("The store has no dataset yet. Give a file, or load one with `qpfdb load`.")
    problem = "The store has several datasets" if name is None else f"There is no dataset {name!r}"
    raise InputError(f"{problem}. Choose one with --dataset: {_choices([dataset.name for dataset in stored])}.")


def dataset_of(session: Session, run: RunRecord) -> DatasetRecord:
    return next(dataset for dataset in datasets.all_datasets(session) if dataset.dataset_id == run.dataset_id)


def find_run(session: Session, name: str) -> RunRecord | None:
    return next(iter(runs.find(session, name=checked_name(name, "run"))), None)


def run_named(session: Session, name: str | None) -> RunRecord:
    """The run with this name or, without a name, the newest."""
    if name is not None and (run := find_run(session, name)):
        return run
    stored = runs.find(session)
    if not stored:
        raise InputError("The store has no run yet. Make one with `qpfdb mine` or `qpfdb stream`.")
    if name is None:
        return stored[-1]
    raise InputError(f"There is no run {name!r}. Choose one with --run: {_choices([run.name for run in stored])}.")


def snapshot_of(
    session: Session, run: RunRecord, number: int | None, segment: str | None = None, segment_required: bool = False
) -> Snapshot:
    """A snapshot of the run. The defaults are the newest one, and all segments together."""
    whole, attribute = _whole_snapshot(session, run, number), run.criteria.by
    if segment is None and not (attribute and segment_required):
        return whole
    if attribute is None:
        raise InputError(f"The run {run.name!r} has no segments. Leave out --segment, or mine with --by.")
    if segment is not None and (
        found := runs.snapshots(session, run, whole.time_kind, snapshot=whole.snapshot, segment=clean_item(segment))
    ):
        return found[0]
    parts = sorted(runs.segments(session, run, whole), key=lambda part: part.transactions)
    problem = (
        f"has a result for each {attribute}" if segment is None else f"has no segment {segment!r} in this snapshot"
    )
    known = f"Choose one with --segment: {_choices([part.segment or '' for part in parts])}"
    raise InputError(
        f"The run {run.name!r} {problem}. {known if parts else 'No transaction there has that attribute'}."
    )


def complete_before(session: Session, run: RunRecord, number: int) -> int | None:
    """The snapshot to compare this one with: the newest kept one before it that did not overflow."""
    return runs.kept_numbers(session, run, number - 1)[1] or None


def overflow_words(snapshot: Snapshot) -> str:
    return (
        f"Snapshot {snapshot.snapshot} of the run {snapshot.run!r} overflowed: it passed --max-patterns, so it has no "
        "patterns. Choose another --snapshot, or make the run again with --replace and narrower criteria."
    )


def check_complete(snapshot: Snapshot) -> None:
    """Refuse a snapshot that overflowed, since it would look like an empty result."""
    if snapshot.overflowed:
        raise InputError(overflow_words(snapshot))


def _whole_snapshot(session: Session, run: RunRecord, number: int | None) -> Snapshot:
    newest = runs.checkpoint(session, run).snapshot
    if not newest:
        raise InputError(f"The run {run.name!r} has no snapshot yet. Its first comes when its window has filled.")
    time_kind = dataset_of(session, run).time_kind
    wanted = newest if number is None else whole_number(number, "--snapshot")
    if found := runs.snapshots(session, run, time_kind, snapshot=wanted):
        return found[0]
    oldest = runs.snapshots(session, run, time_kind)[0].snapshot
    kept = f"only snapshot {newest}" if oldest == newest else f"snapshots {oldest} to {newest}"
    raise InputError(f"The run {run.name!r} has no snapshot {wanted}. It has {kept}.")
