"""What the page says, in plain words: what it covers, what was found, and how far it reaches."""

from __future__ import annotations

from dataclasses import dataclass

from qpfdb.charts.content import Report, Row, Season
from qpfdb.charts.wording import (
    amount_text,
    duration_text,
    lift_text,
    pattern_label,
    share_text,
    span_text,
    stretch_size,
    stretches_noun,
    tick_text,
    window_text,
)
from qpfdb.core.display import counted
from qpfdb.core.options import option_text, several
from qpfdb.core.ticks import parse_amount
from qpfdb.counting.splits import SHORT_LENGTH

_LISTED_SEASONS = 3
# The options that `definition` puts into words.
_WORDED = {"min_support", "min_count", "max_period", "min_ratio", "skip_idle", "by", "where", "screen_nulls", "level"}
_WORDED |= {"max_length", "min_length", "max_patterns", "max_work", "measure"}
# The conditions that are not a plain limit on a column.
_CONDITIONS = {
    "require": "they hold {}",
    "exclude": "they hold none of {}",
    "closed": "no larger pattern is in just the same transactions",
    "maximal": "they are part of no larger pattern",
    "top": "they are among the {} commonest",
    "significant": "they are more than chance",
    "alpha": "the risk of any chance pattern is at most {}",
    "season_length": "a season takes at least {} occurrences, with only regular gaps",
    "min_seasons": "their number of seasons is at least {}",
}


@dataclass(frozen=True)
class Card:
    """One kind of finding: its leading rows with a sentence each, out of `total`. `empty` is said if there are none.

    `among` says which patterns were examined for it, unless all were.
    """

    kind: str
    title: str
    meaning: str
    empty: str
    total: int
    entries: list[tuple[Row, str]]
    among: str = ""


def notices(report: Report) -> list[str]:
    """What a reader must know before trusting the figures."""
    snapshot, later, said = report.selection.snapshot, report.later_transactions, []
    if snapshot.overflowed:
        said.append(
            "This window overflowed: it had too many patterns to store, so it shows none. Stream again with "
            "--replace and stricter thresholds."
        )
    if snapshot.patterns and report.advice:
        said.append(report.advice)
    if not report.is_newest:
        said.append("This is not the stream's newest window.")
    if later:
        why = ": the next window is not complete yet" if report.history and report.is_newest else ""
        newest = "transaction is" if later == 1 else f"{later:,} transactions are"
        said.append(f"The newest {newest} left out{why}.")
    if skipped := [each for each in report.history.snapshots[:-1] if each.overflowed] if report.history else []:
        said.append(
            f"{counted(len(skipped), 'earlier window')} overflowed, with too many patterns to store: "
            f"{'; '.join(map(window_text, skipped))}. Comparisons and charts skip such windows."
        )
    return said


def definition(report: Report) -> list[str]:
    """What was counted, and what it takes to be a pattern."""
    run, snapshot, criteria = report.run, report.selection.snapshot, report.run.criteria
    thing = "category" if criteria.level == "category" else "item"
    share = f" ({criteria.min_support.text})" if criteria.min_support.text.endswith("%") else ""
    least = counted(snapshot.min_count, "transaction") + (share if snapshot.min_count > criteria.min_count else "")
    floor = f", and never fewer than {criteria.min_count:,}" if criteria.min_count > 1 else ""
    if criteria.by and snapshot.segment is None:
        given = criteria.min_support.text
        least = ("" if given.isdigit() or share else "a share of ") + f"{given} of a segment's transactions"
        least += floor
    if criteria.is_weighted and criteria.min_support.is_share:
        least = f"{float(criteria.min_support.value) * 100:.10g}% of the transactions, with older ones weighing less"
        least += floor
    said = [f"A pattern is one {thing}, or several in the same transaction, found in at least {least}."]
    if criteria.by:
        only = f"Only transactions whose {criteria.by} is {snapshot.segment} count."
        said.append(f"Each {criteria.by} is a segment, and is mined on its own." if snapshot.segment is None else only)
    said += [f"Only transactions with {criteria.where} count."] if criteria.where else []
    said += ["Transactions with fewer than two items do not count."] if criteria.screen_nulls else []
    if period := period_text(report):
        needed = f"At least {float(criteria.min_ratio) * 100:.10g}%" if criteria.min_ratio < 1 else "All"
        said.append(
            f"A gap between two occurrences is regular if it is at most {period}"
            + (", not counting times without any transaction. " if criteria.skip_idle else ". ")
            + (
                f"{needed} of a pattern's gaps must be regular."
                if criteria.min_ratio
                else "Patterns need not be regular."
            )
        )
    lengths = (("at least", "min_length"), ("at most", "max_length"))
    if limits := [f"{words} {getattr(criteria, name)}" for words, name in lengths if name in run.written]:
        said.append(f"The number of items in a pattern is {' and '.join(limits)}.")
    if others := [_condition_text(report, name) for name in run.written if name not in _WORDED]:
        said.append(f"Patterns are kept only if {'; and '.join(others)}.")
    if run.window_model:
        size, pane = (_size_text(run.window_options[name]) for name in ("window_size", "pane_size"))
        covered = {
            "sliding": f"the last {size}",
            "landmark": "everything so far",
            "damped": f"the past, whose weight is multiplied by {run.window_options.get('decay')} each time",
            "adaptive": f"the recent past, cut short when its drift passes {run.window_options.get('max_drift')}",
        }.get(run.window_model)
        said.append(
            f"The patterns are found again every {pane}, each time in a window of "
            f"{covered or f'the kind “{run.window_model}”'}. This page shows window {snapshot.snapshot:,}."
        )
    return said


def _condition_text(report: Report, option: str) -> str:
    given = report.run.written[option]
    if option in _CONDITIONS:
        names = report.selection.names if option in ("require", "exclude") else {}
        return _CONDITIONS[option].format(pattern_label([str(each) for each in several(given)], names))
    limit, _, column = option.partition("_")
    if limit in ("min", "max"):
        return f"their {column.replace('_', ' ')} is at {'least' if limit == 'min' else 'most'} {given}"
    return f"they pass {option_text(option, given)}"


def period_text(report: Report) -> str:
    snapshot = report.selection.snapshot
    return duration_text(snapshot.max_period_ticks, snapshot.tick_unit or "") if snapshot.max_period_ticks else ""


def _size_text(size: object) -> str:
    amount, unit = parse_amount(str(size).strip()) or (0, None)
    return duration_text(amount, unit or "tid")


def reach(report: Report) -> list[str]:
    """Which patterns the findings and the search cover."""
    rows, total = report.selection.leading, report.selection.total
    if len(rows) == total:
        said = [f"The search covers every pattern: {total:,} in all."]
    else:
        said = [
            f"The search covers {len(rows):,} of the {total:,} patterns: the commonest single items and pairs first, "
            "then longer ones. Pick an item to see how many of its patterns are here."
        ]
    if empty := report.segment_count - report.segments_with_patterns:
        said.append(f"{empty:,} of the {report.segment_count:,} segments {'has' if empty == 1 else 'have'} no pattern.")
    if len(report.segments) < report.segments_with_patterns:
        examined = f"{len(report.segments)} of the {report.segments_with_patterns:,} segments"
        said.append(f"Findings were sought in {examined} that have patterns: the largest.")
    tested = sum("findings" in row and 1 < row["length"] <= SHORT_LENGTH for row in rows)
    traced = sum("timeline" in row for row in rows)
    longer = f" of up to {SHORT_LENGTH} items" if any(row["length"] > SHORT_LENGTH for row in rows) else ""
    said.append(f"{counted(tested, 'combination')}{longer} {'was' if tested == 1 else 'were'} tested against chance.")
    which = "every pattern" if traced == total else f"{traced:,} patterns: the strongest combinations and the commonest"
    values = ", and values added up," if "value" in rows[0] else ""
    said.append(f"Timelines were drawn{values} for {which}.")
    said += ["Only those can be called steady, seasonal or stopped."] if traced < total else []
    return said


def timeline_key(report: Report) -> str:
    stretches, said = report.selection.stretches, []
    if report.selection.snapshot.time_kind == "none":
        said.append("The data has no times, so timelines follow the order of its transactions.")
    said.append(f"Each bar of a timeline counts the pattern in {stretch_size(stretches)}, on its own scale.")
    if stretches.unit in ("week", "month"):
        said.append(f"The first and last {stretches.unit} may be incomplete.")
    said.append("Seasons are shaded yellow, and a black bar is too tall to fit. Tap or point at a bar for its figure.")
    return " ".join(said)


def cards(report: Report) -> list[Card]:
    rows, unit, mined = report.selection.leading, report.selection.stretches.unit, "season_length" in report.run.written
    parts = stretches_noun(report.selection.stretches)

    def together(row: Row) -> str:
        return f"{lift_text(row['lift'])} times as often as chance. Together in {_amount(row)}."

    def steady(row: Row) -> str:
        present, busy = row["stretches_present"], row["busy_stretches"]
        return f"In {'all' if present == busy else f'{present} of the'} {busy} active {parts}: {_amount(row)}."

    def season_text(season: Season) -> str:
        if season.last_stretch == len(report.selection.stretches.bounds) - 1:
            return f"from {tick_text(season.first, unit)} on"
        return span_text(season.first, season.last, unit)

    def seasonal(row: Row) -> str:
        spans = [season_text(season) for season in row["season_spans"]]
        when = "; ".join(spans[:_LISTED_SEASONS]) + (
            f"; and {more} more" if (more := len(spans[_LISTED_SEASONS:])) else ""
        )
        otherwise = share_text(row["share_off_season"]) if row["share_off_season"] else "none"
        return (
            f"Season: {when}. In {share_text(row['share_in_season'])} of transactions then, and {otherwise} otherwise."
        )

    def stopped(row: Row) -> str:
        return (
            f"Last seen{' together' * (row['length'] > 1)}: {tick_text(row['last_seen'], unit)}. "
            f"Until then in {_amount(row, with_share=False)}, and in none of the {row['transactions_since']:,} since."
        )

    kinds = [
        (
            together,
            "What goes together",
            "Items that share a transaction far more often than their own popularity explains.",
            no_association(report),
        ),
        (
            steady,
            "What is steady",
            f"Found in at least nine out of ten active {parts} (those with any transaction), with no long slump.",
            "Nothing was found to be steady.",
        ),
        (
            seasonal,
            "What is in season, and when",
            "At least four times as common in season as out of it" + (", by the run's own seasons." if mined else "."),
            "No clear season was found.",
        ),
        (
            stopped,
            "What has stopped",
            "Absent for over three times its longest earlier gap, and for longer than chance explains.",
            "Nothing was found to have stopped.",
        ),
    ]
    found = []
    for say, title, meaning, empty in kinds if rows else []:
        kind = say.__name__
        total = sum(kind in row.get("findings", ()) for row in rows)
        examined = sum(("findings" if say is together else "timeline") in row for row in rows)
        among = f" among the {examined:,} patterns examined" if examined < report.selection.total else ""
        entries = [(row, say(row)) for row in report.findings[kind]]
        found.append(Card(kind, title, meaning, empty, total, entries, among))
    return [*_changes_card(report), *found]


def no_association(report: Report, segment: str | None = None) -> str:
    """What to say if nothing goes together, in all the page's patterns or in one segment's."""
    rows = [row for row in report.selection.leading if segment in (None, row.get("segment"))]
    if any("lift" in row and row["lift"] is not None for row in rows):
        return "No combination that was tested is clearly beyond chance."
    return "No combination of items was tested."


def _amount(row: Row, with_share: bool = True) -> str:
    text = counted(row["support"], "transaction") + (f" ({share_text(row['relative_support'])})" if with_share else "")
    return text if row.get("value") is None else f"{text}, worth {amount_text(row['value'])}"


def _changes_card(report: Report) -> list[Card]:
    comparison = report.comparison
    if comparison is None or comparison.before is None:
        return []
    entries = []
    for row in report.findings["changed"]:
        before, now = row["previous_relative_support"], row["relative_support"]
        counts = f"from {row['previous_support']:,} to {row['support']:,}"
        entries.append((row, f"From {share_text(before)} of transactions to {share_text(now)} ({counts})."))
    meaning = f"Shares that moved by more than chance explains, since the window of {window_text(comparison.before)}."
    return [Card("changed", "What changed", meaning, "No change is beyond noise.", comparison.significant, entries)]


def direction(row: Row) -> str:
    """Whether a change is a rise, a fall, or neither. It goes by shares, because windows differ in size."""
    if row["trend"] is None:
        return "untested"
    if not row["significant"]:
        return "noise"
    return "rose" if row["relative_support"] > row["previous_relative_support"] else "fell"


def changes_note(report: Report) -> str:
    comparison, snapshot = report.comparison, report.selection.snapshot
    if comparison is None:
        if snapshot.overflowed:
            return "This window overflowed, so it cannot be compared."
        first = "the first window" if snapshot.snapshot == 1 else "the first window that did not overflow"
        return f"This is {first}, so there is nothing to compare it with."
    if not comparison.total:
        return (
            f"No pattern is {'new, lost or changed' if comparison.before else 'new or lost'} since the window before."
        )
    if comparison.before is None:
        return (
            "The window before is no longer kept (--keep). So these are only the new and lost patterns, each counted "
            "only where it was a pattern, and none is tested against noise."
        )
    before = comparison.before
    overlap = before.window.last_tid >= snapshot.window.first_tid > before.window.first_tid
    return (
        f"Before is {window_text(before)}, with {counted(before.transactions, 'transaction')}. "
        f"Now is {window_text(snapshot)}, with {snapshot.transactions:,}. Changes beyond noise come first."
        + " The windows overlap, so noise is judged by comparing the transactions that left with those that came."
        * overlap
    )
