"""Telling what a stream did with its input."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence

from qpfdb.core.progress import note
from qpfdb.ingest.loading import count_notes
from qpfdb.ingest.readers import Notes

_ROUTINE = ("seen", "deleted")
_NAMED_FILES = 3


def note_counts(subject: str, counts: Mapping[str, int], notes: Sequence[str] = ()) -> None:
    if words := "; ".join([*notes, *count_notes(counts)]):
        note(f"{subject}: {words}.")


class Receipt:
    """Adds up the routine notes on many files. A correction is noted at once, with its file."""

    def __init__(self) -> None:
        self._clear()

    def _clear(self) -> None:
        self._subjects: list[str] = []
        self._empty: list[str] = []
        self._notes, self._counts = Notes(), Counter[str]()

    def add(self, subject: str, notes: Notes, counts: Mapping[str, int]) -> None:
        self._subjects.append(subject)
        self._notes.add(notes)
        self._counts.update({reason: counts.get(reason, 0) for reason in _ROUTINE})
        note_counts(subject, {reason: number for reason, number in counts.items() if reason not in _ROUTINE})

    def add_empty(self, subject: str, notes: Notes) -> None:
        self._empty.append(subject)
        self.add(subject, notes, {})

    def tell(self) -> None:
        """Note what has been added since the last call."""
        subjects, empty = self._subjects, self._empty
        note_counts(
            subjects[0] if len(subjects) == 1 else f"{len(subjects):,} files", self._counts, self._notes.lines()
        )
        if empty:
            more = f" and {len(empty) - _NAMED_FILES:,} more" if len(empty) > _NAMED_FILES else ""
            note(f"There are no transactions in {', '.join(empty[-_NAMED_FILES:])}{more}.")
        self._clear()
