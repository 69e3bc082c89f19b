"""A refusal that shows the first rows and each way to read them, with what that way gives."""

from __future__ import annotations

import shlex
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, islice

import pyarrow as pa

from qpfdb.core.display import counted, inert, time_text
from qpfdb.core.errors import InputError, LimitError
from qpfdb.core.options import several
from qpfdb.core.progress import silenced
from qpfdb.core.records import user_time
from qpfdb.core.spelling import flag_of, with_keywords
from qpfdb.core.transactions import AMOUNT_SCALE, Transactions
from qpfdb.ingest.options import INPUT_OPTIONS
from qpfdb.ingest.readers.batches import AMOUNTS, Batch
from qpfdb.ingest.readers.jobs import Job
from qpfdb.ingest.readers.notes import Choice, Doubt

Assemble = Callable[[Iterable[Batch], Job], Transactions]
_MOST_READINGS = 5
_MOST_STEPS = 4  # One choice may lead to another doubt, as the separator does to the header.
_SHOWN_ROWS, _SHOWN_ITEMS, _WIDTH = 4, 5, 110


@dataclass(frozen=True)
class Alternative:
    """Options to add, and what the input then gives."""

    options: Choice
    outcome: str

    @property
    def arguments(self) -> list[str]:
        words: list[str] = []
        for name, given in self.options.items():
            flag = flag_of(name)
            for value in several(given):
                text = str(value)
                words += [flag] if value is True else [f"{flag}={text}"] if text.startswith("-") else [flag, text]
        return words

    def command(self, typed: Sequence[str]) -> str:
        """The user's command, with these options in place of any of the same name."""
        end = typed.index("--") if "--" in typed else len(typed)
        replaced = {option.flag: option for option in INPUT_OPTIONS if option.name in self.options}
        kept, words = [], iter(typed[:end])
        for word in words:
            if word.partition("=")[0] not in replaced:
                kept.append(word)
            elif word in replaced and not replaced[word].is_switch:
                next(words, None)
        return shlex.join(["qpfdb", *kept, *self.arguments, *typed[end:]])


class UnclearInputError(InputError):
    """The input can be read in several ways. `alternatives` has those that work, the likeliest first."""

    def __init__(self, problem: str, rows: Sequence[str] = (), alternatives: Sequence[Alternative] = ()) -> None:
        self.problem, self.rows, self.alternatives = problem, rows, alternatives
        super().__init__(self._text(problem, "add", lambda alternative: shlex.join(alternative.arguments)))

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return type(self), (self.problem, self.rows, self.alternatives)

    def repeating(self, options: Choice) -> UnclearInputError:
        """The same, where --format would drop these options unless they are given again."""
        complete = [
            Alternative(options | each.options, each.outcome) if "format" in each.options else each
            for each in self.alternatives
        ]
        return UnclearInputError(self.problem, self.rows, complete)

    def __str__(self) -> str:
        def keywords(alternative: Alternative) -> str:
            return ", ".join(f"{name}={value!r}" for name, value in alternative.options.items())

        return self._text(with_keywords(self.problem), "add", keywords)

    def for_terminal(self, arguments: Sequence[str]) -> str:
        return self._text(self.problem, "run", lambda alternative: alternative.command(arguments))

    def _text(self, problem: str, verb: str, spelled: Callable[[Alternative], str]) -> str:
        lines = [problem]
        if self.rows:
            lines += ["It starts:", *(f"  {_short(row)}" for row in self.rows)]
        if self.alternatives:
            lines.append(f"To read it, {verb}{' one of these' if self.alternatives[1:] else ''}:")
        for alternative in self.alternatives:
            lines += [f"  {spelled(alternative)}", f"      {alternative.outcome}"]
        return "\n".join(lines)


@contextmanager
def explaining(job: Job, assemble: Assemble) -> Iterator[None]:
    """Turns a Doubt into a refusal with its alternatives, and an overflow in Arrow into a LimitError."""
    try:
        yield
    except Doubt as doubt:
        with silenced():
            found = list(islice(_distinct(_alternatives(doubt, {}, job, assemble, _MOST_STEPS)), _MOST_READINGS))
        rows = job.starts[-1].first_rows()[:_SHOWN_ROWS] if job.starts else []
        raise UnclearInputError(doubt.message, rows, found) from None
    except (pa.ArrowCapacityError, pa.ArrowInvalid) as error:
        if not isinstance(error, pa.ArrowCapacityError) and not any(
            words in str(error) for words in ("overflow", "too large")
        ):
            raise
        raise LimitError(
            "The keys, the distinct items or an attribute hold more than 2 GiB of text. "
            "Load the data in parts, with --append."
        ) from None


def _alternatives(doubt: Doubt, chosen: Choice, job: Job, assemble: Assemble, steps: int) -> Iterator[Alternative]:
    """Each choice that works on the start of the input, completed with whatever more it needs."""
    for choice in doubt.choices:
        options = chosen | {name: value for name, value in choice.items() if job.given.get(name) != value}
        if options == chosen:
            continue
        try:
            trial = Job({**job.given, **options})
            found = assemble(chain.from_iterable(start.read(trial) for start in job.starts), trial)
        except Doubt as further:
            inner = _alternatives(further, options, job, assemble, steps - 1) if steps else iter(())
            if further.later_rows_may_settle and not job.holds_everything:
                inner = (Alternative(options, alternative.outcome) for alternative in islice(inner, 1))
            yield from inner
        except InputError:
            continue
        else:
            start = "gives" if job.holds_everything else "gives, from the first rows,"
            if len(found):
                yield Alternative(options, f"{start} {_outcome(found)}")


def _distinct(alternatives: Iterable[Alternative]) -> Iterator[Alternative]:
    """Two choices may be completed to the same options."""
    seen: list[Alternative] = []
    for alternative in alternatives:
        if alternative not in seen:
            seen.append(alternative)
            yield alternative


def _outcome(found: Transactions) -> str:
    found = found.canonical()
    # The example is the first of the early transactions that has the most items.
    row = int(found.baskets.lengths[:_SHOWN_ROWS].clip(max=2).argmax())
    items = found.names.take(found.baskets[row]).to_pylist()
    example = "{" + ", ".join([*items[:_SHOWN_ITEMS], "..."][: len(items)]) + "}"
    if found.times is not None:
        example += f" at {time_text(user_time(int(found.times[row]), found.time_kind))}"
    amounts = [
        f"a total {name} of {sum(found.lines[name].to_pylist()) / AMOUNT_SCALE:,.10g}"
        for name in AMOUNTS
        if name in found.lines
    ]
    size = f"{counted(len(found), 'transaction')} with {counted(len(found.names), 'item')}"
    return f"{' and '.join([size, *amounts])}, such as {_short(example)}"


def _short(text: str) -> str:
    text = inert(text[: _WIDTH + 1])
    return text if len(text) <= _WIDTH else text[: _WIDTH - 3] + "..."
