"""Numbers, dates and names as the charts and the page spell them."""

from __future__ import annotations

import html
import textwrap
from collections.abc import Sequence
from datetime import datetime

from qpfdb.charts.content import Names, Stretches, Tick
from qpfdb.core.display import counted, inert
from qpfdb.core.records import Snapshot
from qpfdb.core.ticks import as_datetime, unit_noun

_LINE = 56
# Plotly reads a few HTML tags, `%{...}` as a template and, in notebooks, `$...$` as TeX.
_PLOTLY_MARKS = str.maketrans({"%": "&#37;", "$": "&#36;"})
# Spelled here, because strftime would follow the locale.
MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")


def chart_text(text: str, limit: int) -> str:
    """Users' text for plotly to show as it is, in lines, with an ellipsis past `limit` characters."""
    text = inert(text)
    lines = textwrap.wrap(text if len(text) <= limit else text[: limit - 1] + "…", _LINE)
    return "<br>".join(html.escape(line, quote=False).translate(_PLOTLY_MARKS) for line in lines)


def pattern_label(items: Sequence[str], names: Names) -> str:
    return ", ".join(f"{names[item]} ({item})" if item in names else item for item in items)


def share_text(share: float) -> str:
    if share < 0.01:
        return f"{share * 100:.2g}%"
    return f"{share if share == 1 else min(share, 0.999):.1%}"


def lift_text(lift: float) -> str:
    return f"{lift:,.{2 if lift < 2 else 1 if lift < 100 else 0}f}"


def amount_text(amount: float) -> str:
    return f"{amount:,.2f}"


def leading_text(shown: int, total: int, noun: str) -> str:
    if shown < total:
        return f"The leading {shown:,} of {counted(total, noun)}"
    return f"The one {noun}" if total == 1 else f"All {counted(total, noun)}"


def tick_text(tick: Tick, unit: str) -> str:
    if not isinstance(tick, datetime):
        return f"transaction {tick:,}" if unit == "tid" else f"step {tick}"
    month = f"{MONTHS[tick.month - 1]} {tick.year}"
    if unit in ("month", "week", "day"):
        return {"month": month, "week": f"the week of {tick.day} {month}", "day": f"{tick.day} {month}"}[unit]
    return f"{tick.day} {month} {tick:%H:%M}" + (f":{tick:%S}" if unit == "second" else "")


def span_text(first: Tick, last: Tick, unit: str) -> str:
    start, end = tick_text(first, unit), tick_text(last, unit)
    if start == end:
        return start
    if unit in ("day", "week") and start[-4:] == end[-4:]:
        start = start[:-5]
    return f"{start} to {end.removeprefix('transaction ').removeprefix('step ')}"


def window_ends(snapshot: Snapshot) -> tuple[Tick, Tick, str]:
    """The first and last tick of a snapshot's window, and the unit in which to spell them."""
    window = snapshot.window
    start = snapshot.first_moment if window.start is None else window.start
    end = snapshot.last_moment if window.end is None else window.end
    if start is None or end is None:
        return window.first_tid, window.last_tid, "tid"
    if snapshot.time_kind != "timestamp":
        return start, end, "step"
    first, last = as_datetime(start), as_datetime(end)
    whole_days = first.time() == datetime.min.time() and last.time() in (datetime.min.time(), datetime.max.time())
    return first, last, "day" if whole_days or (last - first).days >= 3 else "minute"


def window_text(snapshot: Snapshot) -> str:
    first, last, unit = window_ends(snapshot)
    return "no transactions" if unit == "tid" and not len(snapshot.window) else span_text(first, last, unit)


def stretch_labels(stretches: Stretches) -> list[str]:
    return [span_text(first, last, stretches.unit) for first, last in stretches.bounds]


def duration_text(amount: int, unit: str) -> str:
    return f"{amount:,} {unit_noun(unit, amount).removeprefix('ISO ')}"


def stretch_size(stretches: Stretches) -> str:
    rest = stretches.ticks % stretches.width
    size = duration_text(stretches.width, stretches.unit)
    size += " with transactions" * stretches.skips_idle
    return size + (f" (the last, {duration_text(rest, stretches.unit)})" if rest else "")


def stretches_noun(stretches: Stretches) -> str:
    """What to call several stretches."""
    if stretches.width == 1:
        return unit_noun(stretches.unit).removeprefix("ISO ")
    if (stretches.width, stretches.unit) == (7, "day") and not stretches.skips_idle:
        return "weeks"
    return f"stretches of {duration_text(stretches.width, stretches.unit)}"
