"""What has been read before is not stored again, whatever has happened to its file or to the dataset since.

The store keeps a mark of each transaction that it read from a file. A file *continues* the source whose bytes or
marks it starts with, and then takes the place of that reading. Any other file is a new source, less its overlaps.
"""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from qpfdb.core.display import counted
from qpfdb.core.errors import InputError
from qpfdb.core.progress import silenced
from qpfdb.core.ragged import Longs
from qpfdb.core.records import DatasetRecord
from qpfdb.ingest import overlaps, readers, versions
from qpfdb.ingest.comparing import stored_hashes
from qpfdb.ingest.editing import NO_TIDS
from qpfdb.ingest.marks import common_start, found_in, marks_of
from qpfdb.ingest.overlaps import FileRows
from qpfdb.ingest.plans import FilePlan
from qpfdb.ingest.spill import KeptColumn
from qpfdb.store import sources
from qpfdb.store.session import Session
from qpfdb.store.sources import REWRITTEN, SourceRecord
from qpfdb.store.targets import location_of

_CHUNK_BYTES = 2**22
_END_BYTES = 2**16


def known_sources(session: Session, dataset: DatasetRecord) -> list[SourceRecord]:
    """The dataset's sources. Those from an older format get their marks first, from what is stored."""
    known = sources.find(session, dataset.dataset_id)
    unmarked = [(source, sources.tids_from(session, source)) for source in known if source.transactions is None]
    if not unmarked:
        return known
    if len(tids := sources.unlabelled_from_unknown(session, dataset.dataset_id)):
        unmarked.append((SourceRecord(dataset.dataset_id, sources.next_id(session)), tids))
    for source, tids in unmarked:
        if len(tids):
            sources.write_marks(session, source, 0, [(0, stored_hashes(session, dataset, tids, marks_of))])
        sources.save(session, replace(source, transactions=len(tids)))
    return sources.find(session, dataset.dataset_id)


def _complete(
    session: Session,
    dataset: DatasetRecord,
    readings: Sequence[SourceRecord],
    plan: FilePlan,
    start: int,
    new: Longs,
    old: Longs,
) -> None:
    """For a file with labels that has grown: skip what it had before, and take back what it now has in another form.

    `new` and `old` are the marks of this reading and of the earlier one from `start`, where they begin to differ.
    `readings` are the source that it continues and then its earlier versions, which keep what has not changed since.
    """
    is_old = np.isin(new, old)
    plan.seen[start:] |= is_old
    plan.vanished = old[~np.isin(old, new[is_old])]
    tids = sources.tids_from(session, readings[0], newest=len(old))
    for version in readings[1:] if len(plan.vanished) else ():
        tids = np.union1d(tids, sources.tids_from(session, version))
    plan.removed = tids[np.isin(stored_hashes(session, dataset, tids, marks_of), plan.vanished)]
    plan.counts["superseded"] = len(plan.removed)


class FileCursor:
    """One reading of a file: whole, or part after part if it is followed. Several streams can share a file."""

    def __init__(self, path: Path, options: Mapping[str, Any], follow: bool = False) -> None:
        self.path, self.name, self._options, self._follow = path, readers.file_name(path), options, follow
        self._fingerprint = readers.Fingerprint(path, options)
        # Paths are hashed, so that a shared store gives none away. The inode stays when a file is renamed.
        status = path.stat()
        self._path_mark, self._size = location_of(path), self._fingerprint.size
        self._inode_mark = hashlib.sha256(f"{status.st_dev} {status.st_ino}".encode()).hexdigest()[:16]
        self._start_digest: str | None = None
        self._source_id: int | None = None
        self._position, self._may_differ, self._is_correction = 0, False, False
        self._overlapping = np.zeros(0, np.bool_)

    @property
    def digest(self) -> str:
        return self._fingerprint.digest

    def stored_as(self, session: Session, known: Sequence[SourceRecord]) -> SourceRecord | None:
        """The source with this very content, if any. The store then learns where the file is now."""
        source = next((source for source in reversed(known) if source.digest == self.digest), None)
        if source and self._path_mark + REWRITTEN in source.location:
            return None  # An edit was undone, which is one more edit.
        if source and not source.location.endswith(self._path_mark):
            sources.save(session, self._moved_here(source))
        return source

    def record_empty(self, session: Session, dataset: DatasetRecord) -> None:
        """Note where a file without transactions is, so that no export overwrites it."""
        if not any(self._path_mark in source.location for source in sources.find(session, dataset.dataset_id)):
            sources.save(session, self._moved_here(SourceRecord(dataset.dataset_id, sources.next_id(session))))

    def _moved_here(self, source: SourceRecord) -> SourceRecord:
        elsewhere = [place for place in source.location.split() if not place.endswith(self._path_mark)]
        return replace(source, location=" ".join([*elsewhere, f"{self._inode_mark}:{self._path_mark}"]))

    def plan(
        self,
        session: Session,
        dataset: DatasetRecord,
        known: Sequence[SourceRecord],
        rows: FileRows,
        on_conflict: str | None,
    ) -> FilePlan:
        """Decide on the file's next transactions."""
        # Only a file that may repeat an earlier one needs all of its marks at once.
        marks, size = cache(rows.marks.whole), len(rows.marks)
        plan = FilePlan(size)
        if self._source_id is None:
            source = self._recognise(session, dataset, known, marks, rows, on_conflict)
            if source is None and rows.labelled and not self._follow and self._were_here(known):
                self._follow_versions(session, dataset, plan, rows.marks)
            if source and source.digest not in (None, self.digest) and not self._was_at(source):
                # The earlier file may still lie beside this one, and must not be taken for new when it is read again.
                sources.save(session, SourceRecord(dataset.dataset_id, sources.next_id(session), digest=source.digest))
            source = source or SourceRecord(dataset.dataset_id, sources.next_id(session))
            if rows.labelled and on_conflict in ("merge", "replace"):
                plan.earlier_readings.update(self._starts_with(each for each in known if each != source))
        else:
            source = next((each for each in known if each.source_id == self._source_id), None)
            if source is None or (source.transactions or 0) < self._position:
                raise self._changed(dataset)
        start, stop, had = self._position, self._position + size, source.transactions or 0
        old = sources.read_marks(session, source, start, stop if self._follow else had) if had > start else NO_TIDS
        same = common_start(old, marks()) if len(old) else 0
        plan.source_id, plan.continued = source.source_id, bool(had)
        overlapping = self._overlapping[start:stop]
        np.copyto(plan.seen[: len(overlapping)], True, where=overlapping)
        plan.seen[:same] = True
        if same < len(old):
            if not self._may_differ or start + len(old) < had:
                raise self._changed(dataset)
            if rows.labelled:
                _complete(
                    session, dataset, [source, *versions.before(source, known)], plan, same, marks()[same:], old[same:]
                )
            else:
                self._supersede(session, dataset, source, plan, same, marks()[same:], old[same:])
        if same < max(len(old), size):
            parts = ((start + first, part) for first, part in rows.marks.parts_from(same))
            sources.write_marks(session, source, start + same, parts)
            source = replace(source, transactions=stop, digest=None, size=self._size, start_digest=self._start_digest)
            source = replace(source, end_digest=self._end_digest(self._size) if rows.labelled else None)
        source = replace(source, digest=source.digest if self._follow else self.digest)
        name = source.name or (None if plan.seen.all() else self.name)
        sources.save(session, replace(self._moved_here(source), name=name))
        self._source_id, self._position = source.source_id, stop
        return plan

    def _starts_with(self, known: Iterable[SourceRecord]) -> list[int]:
        """The ids of the sources whose bytes the file starts with, whatever options they were read with."""
        return [
            source.source_id
            for source in known
            if source.end_digest and source.size and source.end_digest == self._end_digest(source.size)
        ]

    def _end_digest(self, size: int) -> str | None:
        """A digest of the last bytes before this size. Hashing all of them a second time would slow every load."""
        if readers.is_pipe(self.path) or size > self._size:
            return None
        with suppress(OSError), self.path.open("rb") as file:
            start = file.seek(max(size - _END_BYTES, 0))
            return hashlib.sha256(file.read(size - start)).hexdigest()[:16]
        return None

    def _was_at(self, source: SourceRecord) -> bool:
        """Whether the source was read at this path, or from this very file under another name."""
        return self._path_mark in source.location or self._inode_mark in source.location

    def _were_here(self, known: Sequence[SourceRecord]) -> list[SourceRecord]:
        return [source for source in known if self._path_mark in source.location and not source.is_spare]

    def _follow_versions(self, session: Session, dataset: DatasetRecord, plan: FilePlan, marks: KeptColumn) -> None:
        """Take the place of the file that was last read at this path, unless that has moved elsewhere."""
        # An earlier file of the same input may just have moved it.
        here = self._were_here(known := sources.find(session, dataset.dataset_id))
        if here and here[-1].location.endswith(self._path_mark):
            earlier = dict.fromkeys([*versions.before(here[-1], known), *here[:-1]])
            versions.compare(session, dataset, [*earlier, here[-1]], plan, marks)
            sources.save(session, replace(here[-1], location=here[-1].location + REWRITTEN))

    def _supersede(
        self,
        session: Session,
        dataset: DatasetRecord,
        source: SourceRecord,
        plan: FilePlan,
        start: int,
        new: Longs,
        old: Longs,
    ) -> None:
        """Without labels, put the rest of this reading, from `start`, in the place of the rest of the earlier one."""
        tids = sources.tids_from(session, source, newest=len(old))
        stored = stored_hashes(session, dataset, tids, marks_of)
        superseded = found_in(stored[::-1], old)[::-1]
        tids, stored = tids[superseded], stored[superseded]
        # What was read but is not stored was deleted, corrected or skipped, and stays so.
        plan.seen[start:] |= found_in(new, old[~found_in(old, stored)])
        wanted = ~plan.seen[start:]
        plan.rewritten[start:][wanted] = found_in(new if wanted.all() else new[wanted], stored)
        plan.counts["seen"] = unchanged = int(np.count_nonzero(plan.rewritten))
        plan.counts["superseded"], plan.removed = len(tids) - unchanged, tids
        replaced = np.full(np.count_nonzero(wanted), tids[-1] if self._is_correction and len(tids) else 0, np.int32)
        replaced[: len(tids)] = tids[: len(replaced)]
        plan.replaced_tids[start:][wanted] = replaced

    def _recognise(
        self,
        session: Session,
        dataset: DatasetRecord,
        known: Sequence[SourceRecord],
        marks: Callable[[], Longs],
        rows: FileRows,
        on_conflict: str | None,
    ) -> SourceRecord | None:
        """The source that this file continues or corrects, if any. Refuses the file if that cannot be told."""
        labelled, times = rows.labelled, rows.times
        if self._follow and known and len(every := (preview := self._preview()).marks.whole()) > len(rows.marks):
            # The last one may be unfinished.
            marks, times = lambda: every[:-1], preview.times
        starts, grown = self._digests_at({source.size for source in known if source.size}), None
        for source in reversed(known):
            if self._path_mark + REWRITTEN in source.location:
                continue
            has_grown = source.size is not None and starts.get(source.size) == source.start_digest
            was_here = self._was_at(source)
            if has_grown or (was_here and not labelled):
                same, had = common_start(sources.read_marks(session, source), marks()), source.transactions or 0
                agrees = has_grown or (same > 0 and same in (had, len(marks()) if self._follow else had))
                # Elsewhere, a file with labels is one of its own unless it completes what was caught half written.
                if agrees and (was_here or (labelled and 0 < same < had)):
                    self._may_differ = has_grown
                    return source
                grown = grown or (source if has_grown else None)
        if labelled or not known or not len(marks()):
            return None
        return self._by_overlaps(session, dataset, known, marks(), times, grown, on_conflict)

    def _by_overlaps(
        self,
        session: Session,
        dataset: DatasetRecord,
        known: Sequence[SourceRecord],
        marks: Longs,
        times: KeptColumn | None,
        grown: SourceRecord | None,
        on_conflict: str | None,
    ) -> SourceRecord | None:
        by_id = {source.source_id: source for source in known}
        earlier = {own: old for own, old in sources.all_marks(session, dataset.dataset_id).items() if own in by_id}
        found = overlaps.find(marks, times, earlier)
        certain = [each for each in found if each.is_certain and (each.is_whole or by_id[each.source_id] == grown)]
        self._overlapping = overlaps.covered(len(marks), certain)
        for each in certain:
            source = by_id[each.source_id]
            continues = each.start == each.position == 0 and (source == grown or each.stop == source.transactions)
            if continues and not self._overlapping[each.stop :].any():
                self._may_differ = source == grown
                return source
        doubts = [each for each in found if not self._overlapping[each.start : each.stop].all()]
        suspect = by_id[doubts[0].source_id] if doubts else self._replaced_here(dataset, known, times, certain)
        if suspect is None or on_conflict == "keep-both":
            return None
        old = earlier.get(suspect.source_id, marks[:0])
        repeated, is_version = overlaps.in_doubt(marks, old, doubts)
        can_replace = is_version and bool(suspect.location) and not self._follow
        if on_conflict == "replace" and can_replace:
            self._may_differ = self._is_correction = True
            self._overlapping[:] = False
            return suspect
        if on_conflict == "merge" and len(old):
            self._overlapping |= repeated
            return None
        raise self._doubt(dataset, suspect, doubts, can_replace)

    def _replaced_here(
        self,
        dataset: DatasetRecord,
        known: Sequence[SourceRecord],
        times: KeptColumn | None,
        certain: list[overlaps.Overlap],
    ) -> SourceRecord | None:
        """The file that was last seen at this path, unless this one plainly comes after it."""
        source = next(reversed(self._were_here(known)), None)
        if source is None or not source.location.endswith(self._path_mark):
            return None
        is_later = times is not None and dataset.last_moment is not None and times[0] > dataset.last_moment
        return None if is_later or any(each.source_id == source.source_id for each in certain) else source

    def _digests_at(self, sizes: set[int]) -> dict[int, str]:
        """The digest of the options with each of these numbers of the file's first bytes."""
        if readers.is_pipe(self.path):
            return {}
        self._size = self.path.stat().st_size if self._follow else self._size
        if self._fingerprint.is_of_bytes and not self._follow and all(size >= self._size for size in sizes):
            self._start_digest = self.digest
            return {self._size: self.digest}
        digest, done, found = readers.options_hash(self._options), 0, {}
        with self.path.open("rb") as file:
            for size in sorted(size for size in sizes | {self._size} if size <= self._size):
                while done < size and (data := file.read(min(size - done, _CHUNK_BYTES))):
                    digest.update(data)
                    done += len(data)
                found[size] = digest.hexdigest()
        self._start_digest = found[self._size]
        return found

    def _preview(self) -> FileRows:
        """All that a followed file holds by now."""
        rows = FileRows(labelled=False)
        with silenced(), suppress(InputError):
            for part in filter(len, readers.feed(self.path, self._options)):
                rows.append(part, marks_of(part.canonical()), np.arange(len(part)))
        return rows

    def _changed(self, dataset: DatasetRecord) -> InputError:
        return InputError(
            f"{self.path} no longer starts with what the dataset {dataset.name!r} read from it. "
            "Stream it once without --follow, which compares all of it."
        )

    def _doubt(
        self, dataset: DatasetRecord, source: SourceRecord, doubts: list[overlaps.Overlap], can_replace: bool
    ) -> InputError:
        if doubts:
            shared, name = counted(doubts[0].stop - doubts[0].start, "transaction"), source.name or "an earlier file"
            cause = f"{self.path} has {shared} in a row that the dataset {dataset.name!r} read from {name}"
            cause += ", which may be chance." if doubts[0].is_whole else ", and then differs from it."
        else:
            cause = (
                f"The dataset {dataset.name!r} read an earlier version of {self.path}, and the file no longer starts "
                "with that: it was edited or rotated, or the input options differ. After a rotation, name the old "
                "file first."
            )
        ways = ["keep-both if all of it is new"]
        ways += ["merge to store only what was not read before"] * bool(source.transactions)
        ways += ["replace if it corrects the earlier file"] * can_replace
        # `mine` reads files too, and has no --on-conflict.
        return InputError(
            f"{cause} Without labels that cannot be told. Load or stream it with --on-conflict {', or '.join(ways)}."
        )
