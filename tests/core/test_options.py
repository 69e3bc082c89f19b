import pytest

from qpfdb.core.errors import InputError
from qpfdb.core.options import Option
from qpfdb.core.thresholds import parse_count, parse_share


@pytest.mark.parametrize(
    ("option", "given", "stored"),
    [
        (Option("size", "", parse_count), " 3", 3),
        (Option("weeks", "", lambda weeks: parse_count(weeks) * 7), 2, "2"),
        (Option("share", "", parse_share), 5 / 6, "5/6"),
        (Option("tags", "", lambda tags: tuple(sorted(tags)), repeated=True), ["b", "a"], ["a", "b"]),
        (Option("tags", "", lambda tags: tuple(f"#{tag}" for tag in tags), repeated=True), "a", ["a"]),
        (Option("total", "", lambda parts: sum(map(int, parts)), repeated=True), ["1", "2"], ["1", "2"]),
    ],
)
def test_the_stored_form_means_what_was_given(option, given, stored):
    assert option.written(given) == stored
    assert option.parsed(stored) == option.parsed(given)


def test_text_is_no_value_for_a_switch():
    with pytest.raises(InputError, match="closed must be True or False, not 'no'"):
        Option("closed", "").parsed("no")
