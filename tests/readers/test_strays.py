import pytest

from qpfdb import InputError
from qpfdb.readers import read


def test_a_stray_quote_between_words_swallows_no_basket(tmp_path):
    (path := tmp_path / "shop.dat").write_text('x y\n"a b\nc d\ne f"\ng h\n')
    with pytest.raises(InputError, match="line 2: a quote"):
        read(path, {})


def test_a_field_that_changes_its_name_is_not_an_empty_basket(tmp_path):
    (path := tmp_path / "shop.jsonl").write_text('{"items": ["a"]}\n' * 300 + '{"products": ["a"]}\n')
    with pytest.raises(InputError, match="line 301: expected the field 'items'"):
        read(path, {})


def test_words_that_may_be_ids_are_items_with_a_note(tmp_path):
    (path := tmp_path / "shop.dat").write_text("".join(f"T{number} tea\n" for number in range(30)))
    reading = read(path, {})
    assert len(reading.transactions.names) == 31 and "--transaction 1" in reading.notes[0]
