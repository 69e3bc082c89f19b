"""Conditions that users write in DuckDB's SQL, such as a filter or a selection.

A condition is stored and evaluated again later, perhaps by someone else, so its value may depend on nothing but
the row. It runs on a private connection that sees no store and no file.
"""

from __future__ import annotations

import json
import os
import re
import threading
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import duckdb
import numpy as np
import pyarrow as pa

from qpfdb.core.errors import InputError
from qpfdb.core.ragged import Longs, Mask

Node = dict[str, Any]

_ROW_EXPRESSIONS = {
    "BETWEEN", "CASE", "CAST", "COLLATE", "COLUMN_REF", "COMPARISON", "CONJUNCTION", "CONSTANT", "FUNCTION", "LAMBDA",
    "OPERATOR", "TYPE",
}  # fmt: skip
_EXPRESSION_WORDS = {
    "SUBQUERY": "a subquery",
    "WINDOW": "a window function",
    "STAR": "* or COLUMNS",
    "POSITIONAL_REFERENCE": "a column's position",
}
# DuckDB's catalog calls these consistent, but they read the clock, the session or the installation.
_SESSION_FUNCTIONS = {
    "age", "current_catalog", "current_localtime", "current_localtimestamp", "current_role", "current_setting",
    "current_user", "getenv", "getvariable", "json_serialize_plan", "session_user", "user", "vector_type", "version",
}  # fmt: skip
# The parser takes these for columns.
_CLOCK_KEYWORDS = {"current_date", "current_time", "current_timestamp"}
_UNSTABLE = "{}, which can differ from one run to the next. Write a fixed value in its place"
_NOT_PER_ROW = "{}, but may only use the columns of one row at a time"

_local = threading.local()


def check_expression(expression: str, flag: str) -> None:
    """Refuse anything but one deterministic expression over a single row."""
    _names_in(expression, flag, ())


def columns_used(expression: str, columns: list[str], flag: str) -> list[str]:
    """Those of the columns that the expression reads, in their own order. Names are case-insensitive."""
    required, possible = _names_in(expression, flag, tuple(columns))
    known = [column.lower() for column in columns]
    for name in required:
        if name.lower() not in known:
            problem = f"names the column {name!r}, which does not exist. Text goes in 'single quotes'"
            raise _refusal(expression, flag, problem, tuple(columns))
    wanted = {name.lower() for name in required + possible}
    used = [column for column in columns if column.lower() in wanted]
    for column in used:
        if known.count(column.lower()) > 1:
            problem = f"names {column!r}, but several columns have that name. Rename one of them"
            raise _refusal(expression, flag, problem, tuple(columns))
    return used


def evaluate_condition(expression: str, rows: pa.Table, flag: str, columns: list[str] | None = None) -> Mask:
    """Where the expression is true; NULL is false. If `rows` has only the used columns, `columns` lists them all."""
    columns = columns or rows.column_names
    used = columns_used(expression, columns, flag)
    connection = _connection()
    connection.register("input", rows.select(used) if used else pa.table({"row": np.zeros(len(rows), np.bool_)}))
    try:
        result = connection.sql(f"SELECT ({expression}\n) FROM input").to_arrow_table()[0]
    except duckdb.Error as error:
        cause = str(error).partition("\n")[0].rstrip(".")
        if "VARCHAR" in cause and "explicit" in cause:
            cause += ". Compare text with text in 'single quotes', or write try_cast(column as double) for a number"
        raise _refusal(expression, flag, f"cannot be evaluated: {cause}", tuple(columns)) from None
    finally:
        connection.unregister("input")
    if result.type != pa.bool_():
        problem = 'is not true or false. Compare it with something, as in "... > 0" or "... = \'text\'"'
        raise _refusal(expression, flag, problem, tuple(columns))
    return np.array(result.fill_null(False).to_numpy(), np.bool_)


def hashes_of(texts: pa.Array) -> Longs:
    """A hash of each text, from 0 to 2^63. It may differ between versions of DuckDB, so it must not be stored."""
    rows = _connection().from_arrow(pa.table({"text": texts}))
    return rows.project("(hash(text) >> 1)::BIGINT").to_arrow_table()[0].to_numpy()


def _refusal(expression: str, flag: str, problem: str, columns: tuple[str, ...]) -> InputError:
    listed = f" The columns are {', '.join(map(repr, columns))}." if columns else ""
    return InputError(f"{flag} {expression!r} {problem}.{listed}")


def _connection() -> Any:
    """This thread's connection. It starts no threads, and a forked child leaves its parent's alone."""
    by_process = _local.__dict__
    if (process := str(os.getpid())) not in by_process:
        config: dict[str, Any] = {
            "threads": 1,
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "python_enable_replacements": False,
            "temp_directory": "",
        }
        connection = duckdb.connect(":memory:", config=config)
        connection.execute(
            """SET TimeZone = 'UTC'; SET Calendar = 'gregorian'; SET lambda_syntax = 'ENABLE_SINGLE_ARROW';
            SET enable_progress_bar = false; SET enable_external_access = false; SET lock_configuration = true"""
        ).fetchall()
        by_process[process] = connection
    return by_process[process]


class _RefusedError(Exception):
    """What is wrong with an expression, as the rest of a sentence about it."""


@lru_cache(maxsize=256)
def _names_in(expression: str, flag: str, columns: tuple[str, ...]) -> tuple[list[str], list[str]]:
    """The names that must be columns, and those that may be. `columns` is for the error message."""
    required: list[str] = []
    possible: list[str] = []
    try:
        tree = _parse(expression)
        _parse(f"({expression}\n)")
        for node, variables in _walk(tree, frozenset()):
            _check_node(node)
            if node["class"] == "COLUMN_REF" and node["column_names"][0].lower() not in variables:
                required.append(node["column_names"][0])
            elif node["class"] == "FUNCTION" and node.get("schema"):
                # In `country.lower()`, the parser takes the column for a schema.
                possible.append(node.get("catalog") or node["schema"])
    except _RefusedError as problem:
        raise _refusal(expression, flag, str(problem), columns) from None
    except RecursionError:
        raise _refusal(expression, flag, "is nested too deeply. Use IN for a list of values", columns) from None
    return required, possible


def _parse(expression: str) -> Node:
    if re.search(r"[\0\ud800-\udfff]", expression):
        raise _RefusedError("holds a character that is not text. Write it in UTF-8")
    query = "SELECT json_serialize_sql(?, skip_null := true, skip_empty := true)"
    answer = json.loads(_connection().execute(query, [f"SELECT {expression}"]).fetchall()[0][0])
    if answer["error"]:
        cause = answer["error_message"].partition("\n")[0]
        raise _RefusedError(
            f"is not a SQL expression: {cause}. Text goes in 'single quotes', and a name with spaces in "
            '"double quotes"'
        )
    select = answer["statements"][0]["node"]
    clauses = {name for name, value in select.items() if value} - {"type", "from_table", "aggregate_handling"}
    if (
        len(answer["statements"]) != 1
        or clauses != {"select_list"}
        or select["from_table"]["type"] != "EMPTY"
        or len(select["select_list"]) != 1
        or select["select_list"][0].get("alias")
    ):
        raise _RefusedError(
            'must be one expression. Join conditions with AND or OR, and put a name with spaces in "double quotes"'
        )
    return select["select_list"][0]


def _walk(tree: Any, variables: frozenset[str]) -> Iterator[tuple[Node, frozenset[str]]]:
    """Each expression in a parse tree, outermost first, with the lambda parameters that it can see."""
    if isinstance(tree, list):
        for branch in tree:
            yield from _walk(branch, variables)
    elif isinstance(tree, dict):
        if "class" in tree:
            yield tree, variables
        # Elsewhere an arrow is JSON's operator, whose left side is a column.
        takes_lambda = "function_name" in tree and _takes_lambda(tree["function_name"].lower())
        for key, branch in tree.items():
            if takes_lambda and key in ("children", "arguments"):
                for argument in branch:
                    yield from _walk(argument, variables | _parameters(argument.get("expression", argument)))
            else:
                yield from _walk(branch, variables)


def _parameters(argument: Node) -> set[str]:
    if argument["class"] != "LAMBDA":
        return set()
    nodes = _walk(argument["lhs"], frozenset())
    return {node["column_names"][0].lower() for node, _ in nodes if "column_names" in node}


def _check_node(node: Node) -> None:
    kind = node["class"]
    if kind not in _ROW_EXPRESSIONS:
        raise _RefusedError("uses " + _NOT_PER_ROW.format(_EXPRESSION_WORDS.get(kind, f"a {kind.lower()}")))
    if kind == "COLUMN_REF" and node["column_names"][-1].lower() in _CLOCK_KEYWORDS:
        raise _RefusedError("uses " + _UNSTABLE.format(node["column_names"][-1]))
    if kind == "FUNCTION" and (problem := _function_problem(node["function_name"].lower())):
        raise _RefusedError("uses " + problem.format(f"{node['function_name']}()"))


@lru_cache(maxsize=1)
def _catalog() -> dict[str, list[Node]]:
    """The overloads of each function."""
    rows = _connection().sql(
        """SELECT lower(function_name) AS name, schema_name, function_type, stability, macro_definition,
            contains(parameter_types, 'LAMBDA') AS takes_lambda
        FROM duckdb_functions() GROUP BY ALL"""
    )
    overloads: dict[str, list[Node]] = {}
    for row in rows.to_arrow_table().to_pylist():
        overloads.setdefault(row["name"], []).append(row)
    return overloads


def _takes_lambda(function: str) -> bool:
    return any(overload["takes_lambda"] for overload in _catalog().get(function, []))


@lru_cache(maxsize=1024)
def _function_problem(function: str) -> str | None:
    """Why the function is not allowed, with {} for its name."""
    if function in _SESSION_FUNCTIONS:
        return _UNSTABLE
    if function not in _catalog():
        return "{}, which is no function of DuckDB. Check its spelling"
    overloads = [overload for overload in _catalog()[function] if overload["function_type"] in ("scalar", "macro")]
    if not overloads:
        return _NOT_PER_ROW
    # DuckDB 2 marks each overload for zoned times as unstable, since it reads the time zone. Ours is fixed.
    if not any(overload["stability"] in ("CONSISTENT", None) for overload in overloads):
        return _UNSTABLE
    for overload in overloads:
        if overload["schema_name"] != "main" or overload["stability"] == "VOLATILE":
            return _UNSTABLE
        if overload["function_type"] == "macro":
            try:
                for node, _ in _walk(_parse(overload["macro_definition"]), frozenset()):
                    _check_node(node)
            except _RefusedError:
                return "{}, whose value depends on more than one row's columns"
    return None
