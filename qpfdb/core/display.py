"""Rows as text for terminals and notebooks. Users' text stays inert in both."""

from __future__ import annotations

import html
import re
import unicodedata
from collections.abc import Sequence
from datetime import datetime
from decimal import Decimal
from typing import Any

# Control characters, and the marks that reorder text.
_ACTIVE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
# A little below this, a float loses its digits and then becomes 0.
_LEAST_P_VALUE = 1e-300


def inert(text: str, keep: str = "") -> str:
    """Text with whatever a terminal would act on spelled out, except the characters in `keep`."""
    return _ACTIVE.sub(lambda found: found[0] if found[0] in keep else found[0].encode("unicode_escape").decode(), text)


def time_text(time: datetime | int | None) -> str:
    return str(time).removesuffix(" 00:00:00")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def cell_text(value: Any, column: str = "") -> str:
    if value is None:
        return ""
    if column == "p_value" and isinstance(value, float) and 0 <= value < _LEAST_P_VALUE:
        return f"<{_LEAST_P_VALUE}"
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return f"{value:.4g}" if abs(value) < 1000 else f"{value:.2f}"
    if isinstance(value, list):
        return f"[{', '.join(map(cell_text, value))}]"
    return time_text(value) if isinstance(value, datetime) else inert(str(value))


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(0 if unicodedata.combining(char) else 1 + (unicodedata.east_asian_width(char) in "WF") for char in text)


def text_table(header: Sequence[str], columns: Sequence[Sequence[Any]]) -> str:
    padded = []
    for name, values in zip(header, columns, strict=True):
        cells = [inert(name), *(cell_text(value, name) for value in values)]
        gaps = [_width(cell) for cell in cells]
        width = max(gaps)
        numeric = any(isinstance(value, int | float | Decimal) and not isinstance(value, bool) for value in values)
        spaces = (" " * (width - used) for used in gaps)
        cells = [space + cell if numeric else cell + space for cell, space in zip(cells, spaces, strict=True)]
        padded.append([cells[0], "-" * width, *cells[1:]])
    return "\n".join("  ".join(row).rstrip() for row in zip(*padded, strict=True))


def html_table(header: Sequence[str], columns: Sequence[Sequence[Any]], caption: str) -> str:
    def row(tag: str, values: Sequence[Any]) -> str:
        cells = map(cell_text, values, header)
        return "<tr>" + "".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in cells) + "</tr>"

    body = "".join(row("td", values) for values in zip(*columns, strict=True))
    head = f"<caption>{html.escape(caption)}</caption><thead>{row('th', header)}</thead>"
    return f"<table>{head}<tbody>{body}</tbody></table>"
