"""Which of a user's SQL may run.

DuckDB's read-only mode protects only its tables: SQL can still write any file, the store's own included. So reading
SQL must be of a kind that is known only to read, and other SQL must name plainly each file that it writes.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import NoReturn

import duckdb

from qpfdb.core.errors import InputError
from qpfdb.store.files import resolved

_QUERIES = {"select", "from", "with", "values", "table", "("}
_QUERIES |= {"describe", "desc", "show", "summarize", "pivot", "pivot_wider", "unpivot", "pivot_longer", "call"}
_CHANGES = {"insert", "update", "delete", "merge", "truncate"}
_SCOPES = ("global", "session", "local")
_OPENINGS = (("as", "("), ("materialized", "("))
_READING_PRAGMAS = {"table_info", "show", "show_tables", "show_tables_expanded", "show_databases", "database_list"}
_READING_PRAGMAS |= {"database_size", "storage_info", "metadata_info", "version", "platform", "functions", "collations"}
_READING_PRAGMAS |= {"user_agent", "disable_progress_bar"}
# These change what SQL means. qpfdb's own SQL shares the connection, so they are reset when the user's is over.
_SCRIPT_SETTINGS = {"search_path", "schema", "default_order", "default_null_order", "null_order", "default_collation"}
_SCRIPT_SETTINGS |= {"integer_division", "ieee_floating_point_ops", "preserve_insertion_order"}
_READING_SETTINGS = {"memory_limit", "max_memory", "threads", "worker_threads", "timezone", "time", "calendar"}
_READING_SETTINGS |= {"variable", "explain_output", "enable_progress_bar", "max_temp_directory_size", *_SCRIPT_SETTINGS}
# These run SQL that cannot be seen here, write where their arguments say, or change what a path or a statement means.
_NEVER = re.compile(
    r"query|\w+_execute\w*|enable_(logging|profiling)|\w+_external_resource(_type)?|\w+_grammar_extension"
    r"|import(_database)?|home_directory|current_dialect|active_grammar_extensions"
)
_WRITING_FUNCTIONS = re.compile(r"(force_)?checkpoint|disable_\w+|truncate_duckdb_logs|write_log|nextval|setval")
_PATH_SETTINGS = re.compile(r"(profile|profiling|logging)_output|\w+_(path|directory)")
_NO_PATH_SETTINGS = {"search_path", "file_search_path"}
# DuckDB's parser takes these for spaces, and its tokenizer does not.
_ODD_SPACES = re.compile("[\u00a0\u2000-\u200f\u202f\u205f\u2060\u3000\ufeff]")
_CREATES_TEMPORARY = re.compile(
    r"create (?:or replace )?temp(?:orary)? (?:table|view|macro|function) (?:if not exists )?(?:\S+ \. )*(\S+)"
)
_TOKEN = re.compile(r"""'(?:[^']|'')*'|"(?:[^"]|"")*"|[\w$\x80-\U0010ffff]+|.""", re.DOTALL)


@dataclass(frozen=True)
class Statement:
    """`tokens` are lower case, except strings. A quoted name keeps its quotes, so it equals no keyword."""

    text: str
    tokens: tuple[str, ...]
    offsets: tuple[int, ...]  # Of each token, in the text's UTF-8 bytes.

    @property
    def body(self) -> tuple[str, ...]:
        """The tokens after any EXPLAIN and its options, or PREPARE and its name."""
        tokens = self.tokens
        while tokens[:1] in (("explain",), ("prepare",)):
            tokens = tokens[tokens.index("as") + 1 if tokens[0] == "prepare" and "as" in tokens else 1 :]
            while tokens[:1] in (("analyze",), ("analyse",), ("verbose",)):
                tokens = tokens[1:]
            if tokens[:1] == ("(",) and ")" in tokens and tokens[1] not in _QUERIES:
                tokens = tokens[tokens.index(")") + 1 :]
        return tokens or ("",)

    @property
    def inner(self) -> Statement:
        """The body as a statement of its own."""
        return next(iter(split(self.text.encode()[self.offsets[-len(self.body)] :].decode())), self)

    @property
    def runs_query(self) -> bool:
        """Whether running it may evaluate a query."""
        first, *rest = self.body
        kinds = {"create": "table", "set": "variable"}
        return self.tokens[0] != "prepare" and (first in {*_QUERIES, *_CHANGES, "copy"} or kinds.get(first) in rest[:4])

    @property
    def is_query(self) -> bool:
        """Whether it is a query that changes no table. DuckDB 2 lets a WITH clause hold a change."""
        return self.body[0] in _QUERIES and not _changes_rows(self.body)

    @property
    def temporary_name(self) -> str | None:
        """The name of the temporary table, view or macro that it creates."""
        found = _CREATES_TEMPORARY.match(" ".join(self.body))
        return found[1].strip('"') if found else None

    @property
    def reset(self) -> str | None:
        """The SQL that undoes it, if it changes what later SQL means."""
        first, *rest = body = self.body
        name = _setting(body) if first in ("set", "pragma") else "search_path" if first == "use" else None
        if name not in _SCRIPT_SETTINGS:
            return None
        return f"RESET {rest[0] if first == 'set' and rest[0] in _SCOPES else ''} {name}"


def split(text: str) -> list[Statement]:
    encoded = text.encode(errors="replace")
    plain = _ODD_SPACES.sub(lambda space: " " * len(space[0].encode()), encoded.decode())
    starts, content = [start for start, _ in duckdb.tokenize(plain)], plain.encode()
    statements: list[Statement] = []
    tokens: dict[int, str] = {}
    begin = 0
    for start, end in pairwise([*starts, len(content), len(content)]):
        piece = content[start:end].decode(errors="replace")
        if piece.startswith(";") or start == len(content):
            if tokens:
                statements.append(Statement(encoded[begin:start].decode(), tuple(tokens.values()), tuple(tokens)))
            tokens, begin = {}, start + 1
        elif not piece.startswith(("--", "/*")) and (token := _TOKEN.match(piece)):
            tokens[start - begin] = token[0] if piece[0] == "'" else token[0].lower()
    return statements


def check_reads(statement: Statement) -> None:
    """Refuse all but what is known only to read."""
    first, *rest = body = statement.body
    for function in _functions(body):
        check_operator(function, read_only=True)
    if first == "attach":
        options = body[body.index("(") :] if "(" in body else ()
        flags = {word for word, after in pairwise(options) if after in (",", ")", "true")}
        if "read_only" not in flags or any(re.search("write|false", word) for word in options):
            raise InputError("This SQL may only read. Write the attachment as: ATTACH 'file' AS name (READ_ONLY).")
    elif not (
        statement.is_query
        or (first in ("set", "reset", "pragma") and _setting(body) in _READING_SETTINGS)
        or (first == "pragma" and _setting(body) in _READING_PRAGMAS)
        or first in ("detach", "use")
        or (first == "load" and re.fullmatch(r"'?\w+'?", "".join(rest)))
        or statement.temporary_name
    ) or _changes_rows(body):
        _refuse_writing(first if first not in _QUERIES else "a change inside a query")
    if _copy_targets(body):
        _refuse_writing("copy")


def check_writes(statement: Statement, check: Callable[[Path, bool], None]) -> None:
    """Give `check` each file that the statement would write, and whether it would be replaced or only added to."""
    first, *rest = body = statement.body
    for function in _functions(body):
        check_operator(function, read_only=False)
    name = _setting(body) if first in ("set", "pragma") else first
    if _NEVER.fullmatch(name):
        _refuse_always(name)
    targets = _copy_targets(body)
    if first in ("attach", "export") or (_PATH_SETTINGS.fullmatch(name) and name not in _NO_PATH_SETTINGS):
        filler = {"or", "replace", "if", "not", "exists", "database", *_SCOPES, "=", "to", name}
        rest = rest[rest.index("to") :] if first == "export" and "to" in rest else rest
        targets.append(next((tuple(rest[at:]) for at, word in enumerate(rest) if word not in filler), ()))
    for target in targets:
        for path in _paths(target):
            check(path, first != "attach" and not name.endswith("_directory"))


def check_operator(name: str, read_only: bool) -> None:
    """Refuse a function, or a step of a query's plan, by its name."""
    if _NEVER.fullmatch(name):
        _refuse_always(name)
    if read_only and (_WRITING_FUNCTIONS.fullmatch(name) or name.endswith("copy_to_file")):
        _refuse_writing(name)


def _functions(tokens: Sequence[str]) -> Iterator[str]:
    """The names that are called. One after AS, WITH or the like is being defined."""
    for before, name, after in zip(["", *tokens], tokens, tokens[1:], strict=False):
        if after == "(" and before not in ("as", "with", "recursive", "table", "view", "into") and name[0] != "'":
            yield name.strip('"')


def _setting(tokens: Sequence[str]) -> str:
    return next((word.strip('"') for word in tokens[1:] if word not in _SCOPES), "")


def _changes_rows(tokens: Sequence[str]) -> bool:
    """Whether a change starts after a bracket, which is where WITH admits one. Columns can have these names too."""
    for at in range(1, len(tokens) - 1):
        if tokens[at] in _CHANGES and (tokens[at - 1] == ")" or tokens[at - 2 : at] in _OPENINGS):
            follows = {"insert": ("into", "or"), "delete": ("from",), "merge": ("into",)}.get(tokens[at])
            if tokens[at + 1] in follows if follows else tokens[at + 1] not in (",", ")", "from"):
                return True
    return False


def _copy_targets(tokens: tuple[str, ...]) -> list[tuple[str, ...]]:
    """The tokens that follow the TO of each COPY ... TO, at the start or after a bracket. Elsewhere it is a name."""
    targets = []
    for start in (at for at, word in enumerate(tokens) if word == "copy" and (not at or tokens[at - 1] in ("(", ")"))):
        depth = 0
        for at in range(start + 1, len(tokens)):
            depth += (tokens[at] == "(") - (tokens[at] == ")")
            if depth < 0 or (not depth and tokens[at] in ("from", "to") and tokens[at - 1] != "."):
                if tokens[at] == "to":
                    targets.append(tokens[at + 1 :])
                break
    return targets


def _paths(tokens: Sequence[str]) -> list[Path]:
    """What DuckDB may take the string at the start to mean. It reads a prefix such as `file:` or `duckdb:`."""
    if not tokens or not re.fullmatch("'.*'", tokens[0], re.DOTALL) or re.match(r"['|:\[.]", "".join(tokens[1:2])):
        raise InputError("Give the file that this SQL writes as one plain string, such as 'out.csv'.")
    text = tokens[0][1:-1].replace("''", "'")
    return [resolved(name) for name in {text, re.sub(r"^(\w\w+:)+(//localhost)?", "", text).partition("?")[0]} if name]


def _refuse_writing(what: str) -> NoReturn:
    raise InputError(
        f"This SQL may only read, so {what if ' ' in what else what.upper()} is refused. To change the store, use "
        "`qpfdb sql --write` or connect without read_only. To export rows, use `--output` or the result's `write`."
    )


def _refuse_always(name: str) -> NoReturn:
    raise InputError(f"{name} is refused, because it could overwrite the store unseen. Run it in a DuckDB client.")
