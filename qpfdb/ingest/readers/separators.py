"""Which sign parts the cells of a text file."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from qpfdb.ingest.options import SEPARATOR_NAMES, WHITESPACE
from qpfdb.ingest.readers.headings import BASKET, heads, usual_headings
from qpfdb.ingest.readers.lines import count_lines
from qpfdb.ingest.readers.notes import Choice, Doubt, shown
from qpfdb.ingest.readers.options import Options
from qpfdb.ingest.readers.samples import SIGNS, Row, filled, is_comment, is_list_literal, never_repeats

_QUOTED = re.compile(r'(?<![^\s;|,])"(?:[^"]|"")*+"')


def find_separator(lines: Sequence[str], expected: str | None) -> str:
    """`expected` is what the file's suffix promises."""
    bare = [_QUOTED.sub('""', line).strip(" ") for line in lines if line.strip() and not is_comment(line)]
    bare = [line.rstrip("\t") if expected is None else line for line in bare]

    def fit(sign: str) -> tuple[int, int]:
        counts = Counter(line.count(sign) for line in bare if sign in line)
        return counts.total(), max(counts.values(), default=0)

    best = "\t" if expected == "\t" and fit("\t")[0] else max(SIGNS, key=fit)
    spaced = [line for line in bare if " " in line and best not in line]
    numbers = sum(bool(re.fullmatch(r"[-\d\s]+", line)) for line in spaced)
    if best == "\t" and any(" " in line for line in bare) and all(re.fullmatch(r"[\d\s]+", line) for line in bare):
        return WHITESPACE
    if fit(best)[0] and _are_words_under_headings(bare, best):
        raise _spaces_or(best, f"The headings in {shown(bare[0])} are parted by spaces, but later lines have {best!r}")
    if fit(best)[0] and (len(spaced) <= fit(best)[0] or (expected and not numbers)):
        return best
    if not fit(best)[0] and (not expected or (spaced and numbers == len(spaced))):
        return WHITESPACE
    if not fit(best)[0] and expected and not spaced:
        return expected
    raise _spaces_or(best if fit(best)[0] else expected or ",", f"{shown(spaced[0])} may be one item or several")


def _are_words_under_headings(lines: Sequence[str], sign: str) -> bool:
    names = lines[0].split(" ")
    are_headings = sign not in lines[0] and usual_headings(names) == len(names) > 1
    return are_headings and all(len(line.split(" ")) == len(names) for line in lines)


def inner_separator(rows: Sequence[Row], options: Options) -> str | None:
    """The separator within the cells, where whole lines were quoted or put into a sheet's first column."""
    cells = [row[0] for row in rows]
    if len(rows) < 2 or any(filled(row[1:]) for row in rows) or any(map(is_list_literal, cells)):
        return None
    sign = max(options.separator or SIGNS, key=lambda sign: sum(sign in cell for cell in cells))
    several = sum(sign in cell for cell in cells)
    if sign not in SIGNS or not several:
        return None
    if options.separator:
        return sign if 2 * several >= len(cells) and options.format != "baskets" else None
    # Names such as "tea, green" have a fixed number of parts, and baskets don't.
    parts = [[part.strip() for part in cell.split(sign)] for cell in dict.fromkeys(cells)]
    shared = not never_repeats([part for line in parts for part in line])
    if usual_headings(parts[0]) > 1 or ((shared or heads(BASKET, cells[0])) and len(set(map(len, parts))) > 2):
        return sign
    if options.format or options.wants_table or options.header or 2 * several < len(cells):
        return None
    separator: Choice = {"separator": SEPARATOR_NAMES[sign]}
    raise Doubt(
        "Each row is one cell that seems to hold several.",
        [separator, {"format": "baskets", "item": 1}, {"format": "baskets"} | separator],
    )


def without_other_separators(texts: Iterable[bytes], name: str) -> Iterator[bytes]:
    """Spaces were taken to part the items because the first lines had no other separator."""
    line = 1
    for text in texts:
        if any(sign in text for sign in b",;|"):
            for match in re.finditer(rb'(?m)^# .*|"[^"\n]*"|([,;|])', text):
                if match[1]:
                    good = text[: text.rfind(b"\n", 0, match.start()) + 1]
                    yield good
                    line += count_lines(good)
                    sign = match[1].decode()
                    raise _spaces_or(
                        sign, f"{name}, line {line}: this has {sign!r}, but earlier lines have only spaces"
                    )
        yield text
        line += count_lines(text)


def _spaces_or(sign: str, problem: str) -> Doubt:
    choices = [{"separator": "space"}, {"separator": SEPARATOR_NAMES[sign]}]
    return Doubt(f"{problem}, so the file needs a --separator.", choices)
