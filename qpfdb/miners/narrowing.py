"""Narrowing any miner's patterns: require, lengths, closed and maximal."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

import numpy as np

from qpfdb.core.criteria import NO_MAX_LENGTH, ResolvedCriteria
from qpfdb.core.errors import LimitError
from qpfdb.core.limits import DEFAULT_MAX_PATTERNS, WORK_UNIT
from qpfdb.core.patterns import PatternTable
from qpfdb.core.ragged import Longs, offsets_of
from qpfdb.counting.itemsets import uncovered
from qpfdb.miners.families import Families

_REDUCE_EVERY = 1_000_000


class TooManyPatternsError(LimitError):
    """A search would find more patterns than `max_patterns`."""


def _present_support(criteria: ResolvedCriteria) -> str:
    return "" if criteria.is_weighted else f" (now a count of {criteria.min_count:,})"


def too_many_patterns(criteria: ResolvedCriteria) -> LimitError:
    ways = [f"a higher --min-support{_present_support(criteria)}"]
    ways.append("--max-length" if criteria.max_length == NO_MAX_LENGTH else "a lower --max-length")
    ways += [f"--{name}" for name in ("closed", "maximal", "top") if not getattr(criteria, name)]
    return TooManyPatternsError(
        f"This run would find more than {criteria.max_patterns:,} patterns (--max-patterns). "
        f"Narrow it with {', '.join(ways[:-1])} or {ways[-1]}, or raise --max-patterns."
    )


def too_much_work(criteria: ResolvedCriteria, estimate: float | None = None) -> LimitError:
    # The estimate is the lowest of several.
    about = f", and probably over {float(f'{estimate:.1g}'):,.0f} billion" if estimate else ""
    return LimitError(
        f"This search would take more than {criteria.max_work // WORK_UNIT:,} billion steps (--max-work){about}. "
        f"Narrow it with a higher --min-support{_present_support(criteria)} or --max-length, "
        "or raise --max-work."
    )


def candidate_limit(criteria: ResolvedCriteria) -> int:
    """How many patterns a run may look at on the way to its own."""
    return max(criteria.max_patterns, DEFAULT_MAX_PATTERNS)


def too_many_candidates(criteria: ResolvedCriteria) -> LimitError:
    return LimitError(
        f"This run would have to measure or compare more than {candidate_limit(criteria):,} patterns. Raise "
        f"--min-support{_present_support(criteria)} or --max-patterns, give a --max-length, lower any "
        "--min-length, and leave out any --miner: the default compares the fewest."
    )


def check_candidates(count: int, criteria: ResolvedCriteria) -> None:
    if count > candidate_limit(criteria):
        raise too_many_candidates(criteria)


def narrowed(batches: Iterable[Families], criteria: ResolvedCriteria) -> Iterator[Families]:
    """Apply every criterion after the thresholds except top k."""
    kept: list[tuple[PatternTable, Longs]] = []
    seen = unreduced = 0
    for batch in batches:
        batch = _constrained(batch, criteria)
        if batch.reduced or not (criteria.closed or criteria.maximal):
            yield batch
            continue
        # Within a family only the longest members can lack a superset.
        batch = batch.within(batch.longest, NO_MAX_LENGTH)
        seen += batch.count
        check_candidates(seen, criteria)
        patterns = batch.expand()
        kept.append((patterns, np.full(len(patterns), batch.task)))
        unreduced += batch.count
        if unreduced > max(_REDUCE_EVERY, len(kept[0][0])):
            kept, unreduced = [_reduced(kept, criteria)], 0
    if kept:
        yield Families.of(_reduced(kept, criteria)[0])


def _constrained(batch: Families, criteria: ResolvedCriteria) -> Families:
    if criteria.require:
        items = batch.rows.items
        required = offsets_of(np.isin(items.values, criteria.require))
        starts = items.offsets[:-1]
        batch = batch.take(required[starts + batch.fixed] - required[starts] == len(criteria.require))
    if criteria.min_length > 1 or criteria.max_length < NO_MAX_LENGTH:
        batch = batch.within(criteria.min_length, criteria.max_length)
        batch = batch.take(batch.members > 0)
    return batch


def _reduced(parts: list[tuple[PatternTable, Longs]], criteria: ResolvedCriteria) -> tuple[PatternTable, Longs]:
    """The closed or maximal patterns and their tasks, in task order so that threads cannot change it."""
    patterns, tasks = PatternTable.concat([part[0] for part in parts]), np.concatenate([part[1] for part in parts])
    # A maximal pattern is closed, so one pass serves when both are asked for.
    groups = np.zeros(len(patterns), np.int64) if criteria.maximal else patterns.support
    rows = np.flatnonzero(uncovered(patterns.items, groups))
    rows = rows[np.argsort(tasks[rows], kind="stable")]
    return patterns.take(rows), tasks[rows]
