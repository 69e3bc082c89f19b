"""Options, each declared once. The command line, Python's keywords and a run's stored settings come from them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import KW_ONLY, dataclass, field, fields
from fractions import Fraction
from typing import Any

from qpfdb.core.errors import InputError
from qpfdb.core.spelling import flag_of, remember_option


@dataclass(frozen=True)
class Option:
    """A setting that is a flag on the command line and a keyword in Python.

    Args:
        name: The Python keyword, such as "min_support". The flag is `--min-support`.
        help: One line for `--help` and for docstrings.
        parse: Turns what the user gave into a value, or raises ValueError with what to give instead.
            Without it, and without `choices`, the option is a switch.
        metavar: What `--help` calls the value.
        default: The value when the option is not given.
        choices: The only texts that are allowed.
        repeated: Whether it can be given several times. `parse` then gets a tuple of all the values.
    """

    name: str
    help: str
    parse: Callable[[Any], Any] | None = None
    _: KW_ONLY
    metavar: str = "X"
    default: Any = None
    choices: tuple[str, ...] = ()
    repeated: bool = False

    def __post_init__(self) -> None:
        remember_option(self.name, self.is_switch, self.choices)

    @property
    def flag(self) -> str:
        return flag_of(self.name)

    @property
    def is_switch(self) -> bool:
        return self.parse is None and not self.choices

    def parsed(self, given: Any) -> Any:
        """The option's value. None means that it was not given."""
        if self.is_switch:
            if isinstance(given, str):
                raise InputError(f"{self.name} must be True or False, not {given!r}.")
            return bool(given)
        if given is None:
            return self.default
        if self.choices and given not in self.choices:
            raise InputError(f"{self.flag} must be one of {', '.join(self.choices)}, not {given!r}.")
        if self.parse is None:
            return given
        return parsed_value(self.flag, self.parse, several(given) if self.repeated else given)

    def written(self, given: Any) -> Any:
        """What was given, checked, in a form that JSON can store and `parsed` can read. None if it is off."""
        if given is None:
            return None
        value = self.parsed(given)
        if self.is_switch:
            return value or None
        # The parsed value is the tidier one to store, but only if parsing it again changes nothing.
        if self.repeated:
            tidy = _texts(value) if isinstance(value, tuple | list) else None
            return (tidy if self._parses_as(tidy, value) else _texts(several(given))) or None
        return value if isinstance(value, int | str) and self._parses_as(value, value) else number_text(given)

    def _parses_as(self, stored: Any, value: Any) -> bool:
        try:
            return stored is not None and bool(self.parsed(stored) == value)
        except InputError:
            return False


def _texts(values: Iterable[Any]) -> list[int | str]:
    return [each if isinstance(each, int) else str(each) for each in values]


def parsed_value(flag: str, parse: Callable[[Any], Any], given: Any) -> Any:
    """What a parser makes of a value, or an error that names the option."""
    try:
        return parse(given)
    except InputError:
        raise
    except (ValueError, TypeError, ArithmeticError) as error:
        raise InputError(f"{flag} {str(given)!r} is not possible. {error}") from None


def option(help: str, parse: Callable[[Any], Any] | None = None, **details: Any) -> Any:
    """A dataclass field that is also an `Option`, of the same name."""
    return field(metadata={"option": lambda name: Option(name, help, parse, **details)})


def declared_options(kind: Any) -> tuple[Option, ...]:
    """The options of a dataclass's `option` fields."""
    return tuple(each.metadata["option"](each.name) for each in fields(kind) if "option" in each.metadata)


def several(given: Any) -> tuple[Any, ...]:
    """One value or many, as a tuple."""
    if given is None:
        return ()
    return tuple(given) if isinstance(given, Iterable) and not isinstance(given, str) else (given,)


def split_options(given: Mapping[str, Any], options: Iterable[Option]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The keywords that belong to these options, and the rest."""
    names = {option.name for option in options}
    own = {name: value for name, value in given.items() if name in names}
    return own, {name: value for name, value in given.items() if name not in names}


def written_options(given: Mapping[str, Any], options: Iterable[Option]) -> dict[str, Any]:
    """The stored form of each keyword that was given and is not off. An unknown keyword is refused."""
    known = {option.name: option for option in options}
    for name in given:
        if name not in known:
            raise InputError(f"There is no option {name!r}. The options are: {', '.join(known)}.")
    return {name: stored for name, value in given.items() if (stored := known[name].written(value)) is not None}


def option_text(name: str, value: object) -> str:
    """An option as it would be typed; "no --option" if it is not given."""
    flag = flag_of(name)
    if value is None or value is False:
        return f"no {flag}"
    if isinstance(value, list):
        return " ".join(f"{flag} {each!r}" for each in value)
    if isinstance(value, str) and any(mark.isspace() or mark in "'<>" for mark in value):
        return f"{flag} {value!r}"
    return flag if value is True else f"{flag} {value}"


def number_text(value: object) -> str:
    """A number as text. The float 5/6 is a little above five sixths, which is what was meant."""
    text = str(value).strip()
    if isinstance(value, float) and len(text) > 15 and 0 < value < 1000:
        simple = Fraction(value).limit_denominator(10**7)
        return str(simple) if float(simple) == value else text
    return text
