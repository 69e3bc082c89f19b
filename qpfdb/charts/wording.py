"""Numbers and names as the charts and the page spell them."""

from __future__ import annotations

import html
import textwrap
from collections.abc import Sequence

from qpfdb.charts.content import Names, Stretches
from qpfdb.core.display import counted, inert
from qpfdb.core.ticks import unit_noun

_LINE = 56
# Plotly reads a few HTML tags, `%{...}` as a template and, in notebooks, `$...$` as TeX.
_PLOTLY_MARKS = str.maketrans({"%": "&#37;", "$": "&#36;"})


def chart_text(text: str, limit: int) -> str:
    """Users' text for plotly to show as it is, in lines, with an ellipsis past `limit` characters."""
    text = inert(text)
    lines = textwrap.wrap(text if len(text) <= limit else text[: limit - 1] + "…", _LINE)
    return "<br>".join(html.escape(line, quote=False).translate(_PLOTLY_MARKS) for line in lines)


def item_label(item: str, names: Names) -> str:
    return f"{names[item]} ({item})" if item in names else item


def pattern_label(items: Sequence[str], names: Names) -> str:
    return ", ".join(item_label(item, names) for item in items)


def ratio_text(ratio: float) -> str:
    """Only a strictly periodic pattern reads 1.000."""
    return f"{ratio if ratio == 1 else min(ratio, 0.999):.3f}"


def share_text(share: float) -> str:
    if share < 0.01:
        return f"{share * 100:.2g}%"
    return f"{share if share == 1 else min(share, 0.999):.1%}"


def leading_text(shown: int, total: int, noun: str) -> str:
    if shown < total:
        return f"The leading {shown:,} of {counted(total, noun)}"
    return f"The one {noun}" if total == 1 else f"All {counted(total, noun)}"


def stretch_labels(stretches: Stretches) -> list[str]:
    return [first if first == last else f"{first} to {last}" for first, last in stretches.bounds]


def stretch_size(stretches: Stretches) -> str:
    def ticks(amount: int) -> str:
        return f"{amount:,} {unit_noun(stretches.unit, amount)}"

    rest = stretches.ticks % stretches.width
    return ticks(stretches.width) + (f" (the last, {ticks(rest)})" if rest else "")
