"""Lists written as text by JSON, Python, NumPy, DuckDB, PostgreSQL or R."""

from __future__ import annotations

import ast
import csv
import json
import re
import warnings
from contextlib import suppress
from typing import Any

from qpfdb.ingest.readers.items import value_text
from qpfdb.ingest.readers.notes import shown
from qpfdb.ingest.readers.samples import is_list_literal

# Numbers stay as they were written, so that 1.10 is not 1.1.
decode_json = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None).decode


def list_items(text: str) -> list[str]:
    """The items of a list in brackets or braces. Raises ValueError for anything else."""
    text = text.strip()
    if text in ("", "set()"):
        return []
    if not is_list_literal(text):
        raise ValueError(f"{shown(text)} is not a list in brackets")
    items = [value_text(value) for value in _values(text)]
    "".join(items).encode()  # An escape can spell half a surrogate pair.
    return items


def _values(text: str) -> list[Any]:
    inner = text[1:-1].strip()
    with suppress(ValueError, RecursionError):
        return decode_json(f"[{inner}]")
    if inner.startswith(("'", '"')):
        with suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            # NumPy writes no commas, and Python would then join the items into one.
            return ast.literal_eval("[" + re.sub(r"(?<=['\"])\s+(?=['\"])", ",", inner) + "]")
    if re.fullmatch(r"[\d\s]+", inner):
        return inner.split()
    quote = "'" if text.startswith("[") else '"'
    try:
        bare = next(csv.reader([inner], quotechar=quote, escapechar="\\", skipinitialspace=True, strict=True))
    except csv.Error:
        raise ValueError(f"{shown(text)} is not a list in brackets") from None
    return [value for value in bare if value not in ("NULL", "nan")]
