"""Finding the items that a user names."""

from __future__ import annotations

from collections.abc import Sequence
from difflib import get_close_matches

from qpfdb.core.criteria import item_ids
from qpfdb.core.errors import InputError
from qpfdb.runs.ledger import Ledger

# Suggestions look at no more than this many items, and name no more than this many.
_COMPARED, _SUGGESTED = 100_000, 3


def known_ids(ledger: Ledger, items: Sequence[str]) -> tuple[int, ...]:
    """The ids of the items. Unknown ones are refused, with those that may have been meant."""
    if -1 in (ids := item_ids(items, ledger.names)):
        raise InputError(about_unknown(ledger, items))
    return ids


def about_unknown(ledger: Ledger, items: Sequence[str], purpose: str = "", noun: str = "item") -> str:
    """Which of these items the dataset lacks, and what may have been meant; or "" if it has them all."""
    unknown = [item for item, found in zip(items, item_ids(items, ledger.names), strict=True) if found < 0]
    lacking = [f"The dataset has no {noun} {item!r}{purpose and ' '}{purpose}." for item in unknown]
    # Each hint is a search of all the names, and a basket can be long.
    hints = [_hint(ledger, item) for item in unknown[:_SUGGESTED]]
    return " ".join([*(f"{said} {hint}" for said, hint in zip(lacking, hints, strict=False)), *lacking[len(hints) :]])


def _hint(ledger: Ledger, item: str) -> str:
    if -1 not in item_ids(parts := item.split(", "), ledger.names):
        return f"That is a pattern's text. Give its items separately: {' '.join(map(repr, parts))}."
    keys = ledger.names[:_COMPARED].to_pylist()
    names = dict(zip(keys, ledger.descriptions("name")[:_COMPARED].to_pylist(), strict=True))
    typed = item.casefold()
    if named := [key for key, name in names.items() if name and name.casefold() == typed]:
        return f"That is a name, so give its code: {' or '.join(map(repr, named[:_SUGGESTED]))}."
    spellings = {name.casefold(): key for key, name in names.items() if name} | {key.casefold(): key for key in keys}
    containing = sorted((text for text in spellings if typed in text), key=len)
    near = [*dict.fromkeys(spellings[text] for text in containing or get_close_matches(typed, spellings))]
    shown = [f"{key!r} ({names[key]})" if names[key] else repr(key) for key in near[:_SUGGESTED]]
    return f"Did you mean {' or '.join(shown)}?" if near else "The view items has its items; give each one separately."
