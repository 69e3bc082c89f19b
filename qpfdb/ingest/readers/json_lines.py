"""JSON Lines -> batches. Each line is a list of items, or an object that is a row of a table."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import Any

import pyarrow as pa

from qpfdb.core.transactions import clean_item
from qpfdb.ingest.readers.batches import Batch, no_baskets
from qpfdb.ingest.readers.frames import column_of, table_plan
from qpfdb.ingest.readers.grids import BLANK_LINES
from qpfdb.ingest.readers.jobs import Job
from qpfdb.ingest.readers.layout import BASKETS
from qpfdb.ingest.readers.lines import parsed_lines
from qpfdb.ingest.readers.lists import decode_json
from qpfdb.ingest.readers.notes import shown
from qpfdb.ingest.readers.plans import Plan
from qpfdb.ingest.readers.tables import Block, converted


def find_json_plan(sample: bytes, name: str, job: Job) -> Plan:
    records = []
    for line in filter(str.strip, sample.decode().split("\n")):
        try:
            records.append(decode_json(line))
        except (ValueError, RecursionError):  # Reported when the line is read.
            break
    if not records or not isinstance(records[0], dict):
        if records:
            job.options.refuse_columns(f"{name} is lists of items, and")
        return BASKETS
    objects = [record for record in records if isinstance(record, dict)]
    fields = list(dict.fromkeys(chain.from_iterable(objects)))
    columns = [column_of([_outline(record.get(field)) for record in objects]) for field in fields]
    return table_plan(pa.table(columns, names=fields), name, job)


def _outline(value: Any) -> Any:
    return [] if isinstance(value, list) else value


def json_batches(
    texts: Iterable[bytes], plan: Plan, name: str, job: Job, decode: Callable[[str], Any]
) -> Iterator[Batch]:
    def parse(line: str) -> list[Any] | None:
        if line.strip():
            return _cells(decode(line), plan)
        job.notes.count(1, BLANK_LINES)
        return None

    for rows, lines in parsed_lines(texts, parse, name, "Write one JSON object or list of items a line."):
        if not rows:
            yield no_baskets()
            continue
        columns = dict(zip(plan.used, map(column_of, zip(*rows, strict=True)), strict=True))
        yield from converted(Block(columns, f"{name}, line", lines), plan, job)


def _cells(record: Any, plan: Plan) -> list[Any]:
    """The values of the plan's columns."""
    if plan is BASKETS and isinstance(record, list):
        fields = {plan.names[0]: record}
    elif plan is not BASKETS and isinstance(record, dict):
        fields = {clean_item(key): value for key, value in record.items()}
    else:
        raise ValueError(f"expected {'a list' if plan is BASKETS else 'an object'}")
    if plan.shape in ("onehot", "attributes") and (unknown := fields.keys() - plan.names):
        raise ValueError(f"the first lines don't have the item {shown(min(unknown))}")
    if plan.names[plan.items[0]] not in fields and fields.keys() - plan.names:
        raise ValueError(f"expected the field {shown(plan.names[plan.items[0]])}, as on the first lines")
    cells: list[Any] = [fields.get(plan.names[at]) for at in plan.used]
    for at, cell in zip(plan.used, cells, strict=True):
        is_basket = isinstance(cell, list) and plan.shape == "baskets" and plan.items == (at,)
        for value in cell if is_basket else [cell]:
            if isinstance(value, list | dict):
                raise ValueError(f"expected text or a number, not {shown(value)}")
            if isinstance(value, str):
                value.encode()  # JSON can spell half a surrogate pair.
    return cells
