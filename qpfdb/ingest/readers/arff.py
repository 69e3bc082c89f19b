"""Weka's ARFF -> batches: lines that declare the attributes, then a dense or a sparse row on each line."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

import pyarrow as pa

from qpfdb.ingest.readers.batches import Batch, no_baskets
from qpfdb.ingest.readers.jobs import Job
from qpfdb.ingest.readers.lines import parsed_lines
from qpfdb.ingest.readers.notes import located, shown
from qpfdb.ingest.readers.plans import Plan, find_plan
from qpfdb.ingest.readers.samples import SAMPLE_ROWS, Row, columns_of
from qpfdb.ingest.readers.tables import Block, converted

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_ATTRIBUTE = re.compile(rf"(?i)@attribute\s+({_QUOTED}|[^\s{{]+)\s*(?:\{{(.*)\}})?")
_FIELD = re.compile(rf"(?:^|,)((?:{_QUOTED}|[^,])*)")
_BEFORE_COMMENT = re.compile(rf"(?:{_QUOTED}|[^%])*")


def arff_batches(texts: Iterable[bytes], name: str, job: Job) -> Iterator[Batch]:
    names: list[str] = []
    name_only: list[int] = []
    in_data = False

    def parse(written: str) -> Row | None:
        nonlocal in_data
        line = (found[0] if "%" in written and (found := _BEFORE_COMMENT.match(written)) else written).strip()
        if line and in_data:
            return _row(line, len(names))
        if declared := _ATTRIBUTE.match(line):
            if declared[2] is not None and len(_fields(declared[2])) == 1:
                name_only.append(len(names))
            names.append(_value(declared[1]))
        elif line.lower() == "@data" and names:
            in_data = True
        elif line and not line.lower().startswith("@relation"):
            raise ValueError(f"expected @relation, @attribute or @data, not {shown(line)}")
        return None

    plan: Plan | None = None
    for rows, lines in parsed_lines(texts, parse, name, "Correct it, or give another --format."):
        if not rows:
            yield no_baskets()
            continue
        if plan is None:
            with located(name):
                plan = find_plan(names, columns_of(rows[:SAMPLE_ROWS], len(names)), replace(job.options, format="arff"))
            plan = replace(plan, name_only=tuple(name_only))
        columns = {at: pa.array([row[at] for row in rows], pa.string()) for at in plan.used}
        yield from converted(Block(columns, f"{name}, line", lines), plan, job)


def _row(line: str, width: int) -> Row:
    if line.startswith("{") and line.endswith("}"):
        row = [""] * width
        for entry in filter(str.strip, _fields(line[1:-1])):
            found = re.fullmatch(r"\s*(\d+)\s+(.+)", entry)
            if not found or int(found[1]) >= width:
                raise ValueError(f"expected an attribute's number below {width} and its value, not {shown(entry)}")
            row[int(found[1])] = _value(found[2])
        return row
    row = list(map(_value, _fields(line)))
    if len(row) != width:
        raise ValueError(f"{width} attributes are declared, but this row has {len(row)} values")
    return row


def _fields(text: str) -> list[str]:
    return _FIELD.findall(text) if "'" in text or '"' in text else text.split(",")


def _value(text: str) -> str:
    text = text.strip()
    if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"":
        return re.sub(r"\\(.)", r"\1", text[1:-1])
    return "" if text == "?" else text
