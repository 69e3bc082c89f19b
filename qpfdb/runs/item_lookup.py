"""Finding the items that a user names."""

from __future__ import annotations

from collections.abc import Sequence
from difflib import get_close_matches

from qpfdb.core.criteria import item_ids
from qpfdb.core.errors import InputError
from qpfdb.runs.ledger import Ledger

# Spelling suggestions look at no more than this many items.
_COMPARED = 100_000


def known_ids(dataset: str, ledger: Ledger, items: Sequence[str]) -> tuple[int, ...]:
    """The ids of the items. An unknown one is refused, with those that may have been meant."""
    ids = item_ids(items, ledger.names)
    if -1 not in ids:
        return ids
    item = items[ids.index(-1)]
    if -1 not in item_ids(parts := item.split(", "), ledger.names):
        raise InputError(f"{item!r} is a pattern's text. Give its items separately: {' '.join(map(repr, parts))}.")
    keys = ledger.names[:_COMPARED].to_pylist()
    names = ledger.descriptions("name")[:_COMPARED].to_pylist()
    # The user may have typed the item's name instead of its code.
    spellings = {text.casefold(): key for texts in (names, keys) for text, key in zip(texts, keys, strict=True) if text}
    shown = {key: f"{key!r} ({name})" if name else repr(key) for key, name in zip(keys, names, strict=True)}
    near = dict.fromkeys(shown[spellings[match]] for match in get_close_matches(item.casefold(), spellings))
    hint = f"Did you mean {' or '.join(near)}?" if near else "The view items has its items; give each one separately."
    raise InputError(f"The dataset {dataset!r} has no item {item!r}. {hint}")
